/** Timing contestants in turns, and what every suite needs around that. */
import { readFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { formatTable } from '#cli/client/result-formats';
import { type Endpoint, SqlClient } from '#cli/client/sql-client';
import { median } from '#cli/demo/strategies';
import { LocalCluster } from '#cli/launcher';

export interface Bench {
  readonly cluster: LocalCluster;
  readonly endpoint: Endpoint;
  readonly client: SqlClient;
  /** A folder for input files, removed with the cluster. */
  readonly scratchDir: string;
}

export interface Timing {
  readonly medianMs: number;
  readonly minMs: number;
  readonly maxMs: number;
}

export const DATABASE = 'bench';

export async function withBench<T>(run: (bench: Bench) => Promise<T>): Promise<T> {
  const cluster = await new LocalCluster({}).start();
  const stop = (): void => void cluster.stop().then(() => process.exit(1));
  process.once('SIGINT', stop);
  try {
    const endpoint = { host: cluster.host, user: 'root', ...cluster.ports };
    const client = await SqlClient.connect(endpoint);
    await client.query(`CREATE DATABASE ${DATABASE}`);
    await client.query(`USE ${DATABASE}`);
    return await run({ cluster, endpoint, client, scratchDir: cluster.dataDir }).finally(() => client.close());
  } finally {
    process.off('SIGINT', stop);
    await cluster.stop();
  }
}

/** In memory unless it is given a folder. */
export async function openDuckDb(dir?: string): Promise<DuckDBConnection> {
  return (await DuckDBInstance.create(dir ? join(dir, 'peer.duckdb') : ':memory:', { threads: '2' })).connect();
}

export async function duckRows(duck: DuckDBConnection, sql: string): Promise<(string | null)[][]> {
  return (await duck.runAndReadAll(sql))
    .getRows()
    .map((row) => row.map((cell) => (cell === null ? null : String(cell))));
}

/** Runs each contestant once per round, so that a slow moment of the machine hits all alike. */
export async function inTurns(
  contestants: readonly (() => Promise<unknown>)[],
  rounds: number,
  warmUpRounds = 2,
): Promise<Timing[]> {
  const times = contestants.map((): number[] => []);
  for (let round = -warmUpRounds; round < rounds; round++) {
    for (const [index, run] of contestants.entries()) {
      const startMs = performance.now();
      await run();
      if (round >= 0) times[index]!.push(performance.now() - startMs);
    }
  }
  return times.map((own) => ({ medianMs: median(own), minMs: Math.min(...own), maxMs: Math.max(...own) }));
}

export const describeTiming = ({ medianMs, minMs, maxMs }: Timing): string =>
  `${medianMs.toFixed(0)} (${minMs.toFixed(0)}-${maxMs.toFixed(0)})`;
export const ratio = (colo: Timing, peer: Timing): string => (colo.medianMs / peer.medianMs).toFixed(2);

export function printTable(headings: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  const fields = headings.map((name, index) => ({ name, isNumber: index > 0 }));
  console.log(
    formatTable(
      fields,
      rows.map((row) => row.map(String)),
    ),
  );
}

/** The most memory that a process has had resident. Linux only. */
export function peakResidentBytes(pid: number): number {
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]);
}

export function describeMachine(): string {
  return `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`;
}
