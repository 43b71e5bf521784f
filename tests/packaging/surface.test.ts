// All that release 0.1.0 offered must still hold. It is reached only as users reach it, and additions are free.
// With COLO_RECORD_RELEASE set to the folder of a built release, the run writes the fixtures instead.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { start } from '../support/processes.ts';
import { flags, reports, servers } from './surface/commands.ts';
import { RELEASE_DIR } from './surface/facts.ts';
import { exported, library } from './surface/library.ts';
import { functions, listings, routes, settings } from './surface/wire.ts';

const PARTS = { flags, servers, reports, routes, listings, settings, functions, library };

let cluster;
beforeAll(async () => {
  cluster = await exported.startCluster({ backends: 2, threads: 1, config: {} });
});
afterAll(() => cluster.stop());

test.for(Object.keys(PARTS))('the release is kept: %s', async (part, { skip }) => {
  skip(part === 'servers' && process.platform === 'win32', 'it sends SIGTERM');
  const file = join(RELEASE_DIR, `${part}.txt`);
  const facts = new Set(await PARTS[part](cluster));
  if (process.env.COLO_RECORD_RELEASE) writeFileSync(file, `${[...facts].join('\n')}\n`);
  const released = readFileSync(file, 'utf8').trim().split(/\r?\n/);
  expect(released.filter((fact) => !facts.has(fact))).toEqual([]);
});

test("a program that compiles against the release's types still does", async () => {
  const tsc = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url));
  expect(await start(process.execPath, [tsc, '-p', RELEASE_DIR]).ended).toEqual({ status: 0, stdout: '', stderr: '' });
});
