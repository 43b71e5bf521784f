import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { start, temporaryDir } from '../support/processes.ts';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

test("CI's reporter fails a run in which anything was skipped, and names it", async () => {
  const root = temporaryDir();
  writeFileSync(
    join(root, 'some.test.js'),
    `test('runs', () => {});
    test.skipIf(true)('lacks a program', () => {});
    test('gives up', ({ skip }) => skip());
    describe.skip('lacks its data', () => {});`,
  );
  const flags = ['--root', root, '--globals', '--reporter', pathOf('../support/no-skips.js')];
  const { status, stderr } = await start(process.execPath, [
    pathOf('../../node_modules/vitest/vitest.mjs'),
    'run',
    ...flags,
  ]).ended;
  expect(stderr.match(/(?<=some\.test\.js > ).*/g)).toEqual(['lacks its data', 'lacks a program', 'gives up']);
  expect(status).toBe(1);
});
