/** The peer. It runs in the benchmark's own process. */
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance, version } from '@duckdb/node-api';
import type { Rows } from './bench.ts';
import type { Contestant } from './measure.ts';
import { cpuMs } from './processes.ts';

export const PEER_NOTE = `The peer is DuckDB ${version()} with two threads, on the same rows sorted by the same keys.`;

/** In memory unless it is given a folder. */
export async function openDuckDb(dir?: string): Promise<DuckDBConnection> {
  return (await DuckDBInstance.create(dir ? join(dir, 'peer.duckdb') : ':memory:', { threads: '2' })).connect();
}

export async function duckRows(duck: DuckDBConnection, sql: string): Promise<Rows> {
  return (await duck.runAndReadAll(sql))
    .getRows()
    .map((row) => row.map((cell) => (cell === null ? null : String(cell))));
}

export function duckQuerying(duck: DuckDBConnection, sql: string): Contestant {
  return { run: () => duckRows(duck, sql), cpuMs: () => cpuMs([process.pid]) };
}
