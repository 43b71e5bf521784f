/** The server that a suite runs on, and what suites ask of it. */
import { deepStrictEqual } from 'node:assert';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { type Endpoint, SqlClient } from '#client/connection/sql-client';
import { type LaunchOptions, LocalCluster } from '#client/launcher/launcher';
import type { Contestant } from './measure.ts';
import { cpuMs, pidsOf } from './processes.ts';

export const COLO = fileURLToPath(new URL('../cli/src/main.js', import.meta.url));
/** Longer than the FE waits before it compacts, and than one merge takes. */
const SETTLED_MS = 4000;

export type Rows = readonly (readonly (string | null)[])[];

export interface Server {
  readonly endpoint: Endpoint;
  readonly client: SqlClient;
  /** Made for the suite, and dropped afterwards. */
  readonly database: string;
  /** For input files; removed afterwards. */
  readonly scratchDir: string;
  /** Left out for somebody else's server. */
  readonly cluster?: LocalCluster;
}

export type Bench = Required<Server>;

/** What every suite is given. */
export interface SuiteOptions {
  readonly rounds: number;
  readonly config?: LaunchOptions['config'];
}

export async function withServer<T>(endpoint: Endpoint, run: (server: Server) => Promise<T>): Promise<T> {
  const client = await SqlClient.connect(endpoint);
  const database = `bench_${Date.now().toString(36)}`;
  const scratchDir = mkdtempSync(join(tmpdir(), 'colo-bench-'));
  const removeFiles = (): void => rmSync(scratchDir, { recursive: true, force: true });
  process.once('exit', removeFiles);
  try {
    await client.query(`CREATE DATABASE ${database}`);
    await client.query(`USE ${database}`);
    return await run({ endpoint, client, database, scratchDir }).finally(() =>
      client.query(`DROP DATABASE ${database} FORCE`),
    );
  } finally {
    client.close();
    process.off('exit', removeFiles);
    removeFiles();
  }
}

/** On a throwaway cluster. */
export async function withBench<T>(options: LaunchOptions, run: (bench: Bench) => Promise<T>): Promise<T> {
  const cluster = await new LocalCluster({ backends: options.backends, config: options.config }).start();
  try {
    return await withServer(cluster.endpoint, (server) => run({ ...server, cluster }));
  } finally {
    await cluster.stop();
  }
}

/** Waits until compaction has nothing more to do, so that it takes no processor time from anybody's turn. */
export async function settle({ client }: Server): Promise<void> {
  const tables = await client.firstCells('SHOW TABLES');
  let [state, sinceMs] = ['', Date.now()];
  while (Date.now() - sinceMs < SETTLED_MS) {
    const tablets = await Promise.all(tables.map((table) => client.query(`SHOW TABLETS FROM ${table}`)));
    const counts = String(tablets.flat().map((tablet) => tablet.VersionCount));
    if (counts !== state) [state, sinceMs] = [counts, Date.now()];
    await delay(250);
  }
}

/** Runs a query after some SET statements, and checks its answer. */
export function querying({ client, cluster }: Server, sql: string, expected: Rows, settings?: string): Contestant {
  return {
    prepare: async () => settings && client.query(`SET ${settings}`),
    run: async () => deepStrictEqual((await client.query(sql)).map(Object.values), expected),
    cpuMs: cluster && (() => cpuMs(pidsOf(cluster))),
  };
}

/** What one more run of the query counts. A server without Colo's counters gives only the plan. */
export async function inspect(
  { client }: Server,
  sql: string,
): Promise<{ plan: string; shuffleBytes?: number; queryMemoryBytes?: number }> {
  if ((await client.counters()).shuffle_bytes === undefined) return { plan: await client.explain(sql) };
  const plan = await client.explain(`ANALYZE ${sql}`);
  return { plan, shuffleBytes: (await client.counters()).shuffle_bytes, queryMemoryBytes: peakMemoryIn(plan) };
}

/** In bytes, from the text of EXPLAIN ANALYZE. */
export function peakMemoryIn(plan: string): number {
  const [, size, unit] = /peak memory on one backend: ([\d.]+) (\w+)/.exec(plan)!;
  return Math.round(Number(size) * 1024 ** ['B', 'KB', 'MB', 'GB'].indexOf(unit!));
}
