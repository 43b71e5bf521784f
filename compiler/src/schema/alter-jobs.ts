/** The record that SHOW ALTER TABLE and SHOW BUILD INDEX read. */

import type { DdlContext } from './ddl-context.ts';
import type { AlterJob, Table } from './model.ts';

const MAX_KEPT_JOBS = 32;

export function withJob(
  { state, nowMs, isRunning }: DdlContext,
  table: Table,
  kind: AlterJob['kind'],
  name?: string,
): Table {
  if (!isRunning) return table;
  const job = { id: state.allocateId(), kind, name, atMs: nowMs };
  return { ...table, jobs: [...(table.jobs ?? []), job].slice(-MAX_KEPT_JOBS) };
}
