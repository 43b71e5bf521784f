/** From `colo up` to the first answer that a backend works out, against starting Node itself. */
import { strictEqual } from 'node:assert';
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { SqlClient } from '#client/connection/sql-client';
import { sumOf } from '#shared/collections';
import { COLO, type SuiteOptions } from './bench.ts';
import { inTurns } from './measure.ts';
import { residentBytes } from './processes.ts';
import type { Report } from './report.ts';

const IDLE_MS = 5000;

interface Ready {
  readonly queryPort: number;
  readonly frontend: { readonly pid: number };
  readonly backends: readonly { readonly pid: number }[];
}

export async function startup({ rounds }: SuiteOptions): Promise<Report> {
  const dataDir = mkdtempSync(join(tmpdir(), 'colo-bench-'));
  let launcher: ChildProcess | undefined;
  let pids: number[] = [];
  const stop = async (): Promise<void> => {
    if (launcher?.kill()) await once(launcher, 'exit');
    rmSync(dataDir, { recursive: true, force: true });
  };
  const up = async (): Promise<void> => {
    const flags = ['--json', '--data-dir', dataDir, '--query-port', '0', '--http-port', '0'];
    launcher = spawn(process.execPath, [COLO, 'up', ...flags], { stdio: ['ignore', 'pipe', 'inherit'] });
    const [line] = await once(createInterface({ input: launcher.stdout! }), 'line');
    const { queryPort, frontend, backends }: Ready = JSON.parse(line);
    pids = [launcher.pid!, ...[frontend, ...backends].map(({ pid }) => pid)];
    const client = await SqlClient.connect({ host: '127.0.0.1', queryPort, user: 'root' });
    for (const sql of ['CREATE DATABASE d', 'CREATE TABLE d.t (k INT) DISTRIBUTED BY HASH(k) BUCKETS 3'])
      await client.query(sql);
    strictEqual((await client.query('SELECT count(*) AS n FROM d.t'))[0]!.n, '0');
    client.close();
  };
  try {
    const node = { prepare: stop, run: () => promisify(execFile)(process.execPath, ['-e', '0']) };
    const [bare, cluster] = await inTurns([node, { run: up }], rounds, 1);
    await delay(IDLE_MS);
    return {
      title: 'Starting a cluster of three BEs',
      results: [
        { case: 'start', contestant: 'node -e 0', timing: bare!.timing },
        {
          case: 'start',
          contestant: 'colo up',
          timing: cluster!.timing,
          figures: { idleBytes: sumOf(pids, residentBytes) },
        },
      ],
      notes: [
        'The time includes creating a table and counting its rows on a BE.',
        'Idle memory adds up the resident sizes of the launcher, the FE and the BEs, so shared pages count five times.',
      ],
    };
  } finally {
    await stop();
  }
}
