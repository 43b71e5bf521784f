/** What it costs to give a table another layout, in bytes, so that it can be held against what the queries save. */
import type { LayoutChange } from '#compiler/schema/migration';
import { needsRebuild } from '#compiler/schema/migration';
import { sumOf } from '#shared/collections';
import { isGlobalGroupName } from '#shared/values/bucket-hash';
import type { Study } from '../measure/study.ts';
import type { AssumedLayout } from '../plan/what-if.ts';
import { type Layout, replicaCountOf, type TableFacts } from '../workload/tables.ts';
import type { Trial } from './trial.ts';

/** A change must save what it rewrites within this many runs of the workload: a quarter of a year, for a daily job. */
export const PAYBACK_RUNS = 100;
/** A lookup that cannot skip buckets opens every tablet. This is a low guess at that, as bytes sent in the same time. */
const OPENING_BYTES = 8 * 1024;
/** Enough to keep a layout when another gains nothing. */
const LEAST_COST = 1;

export const positionsOf = (table: TableFacts, { columns }: Layout): number[] =>
  columns.map((name) => table.columns.findIndex((column) => column.name === name));

/** A group's name holds only within its database. */
export const groupKey = ({ database }: TableFacts, group: string | undefined): string | undefined =>
  group === undefined || isGlobalGroupName(group) ? group : `${database} ${group}`;

export const assumedOf = (table: TableFacts, layout: Layout): AssumedLayout => ({
  bucketColumns: positionsOf(table, layout),
  bucketCount: layout.buckets,
  group: groupKey(table, layout.group),
});

export function changeOf({ workload, planner }: Study, table: TableFacts, layout: Layout): LayoutChange {
  return {
    table: workload.schema.tableAt(table.id),
    ...{ bucketColumns: positionsOf(table, layout), bucketCount: layout.buckets, group: layout.group },
    rows: planner.knownOf(table).rows,
  };
}

/** With all replicas. */
export const storedBytesOf = ({ workload, planner }: Study, table: TableFacts): number =>
  Math.round(planner.sizeOf(table).bytes * replicaCountOf(workload.schema.tableAt(table.id)));

/** A table that only joins a group is not copied, but its tablets move to the group's backends: at worst all of them. */
export function bytesToChange(studied: Study, table: TableFacts, layout: Layout): { rewritten: number; moved: number } {
  const bytes = storedBytesOf(studied, table);
  if (needsRebuild(changeOf(studied, table, layout))) return { rewritten: bytes, moved: 0 };
  return { rewritten: 0, moved: layout.group !== undefined && layout.group !== table.group ? bytes : 0 };
}

/** For each run of the workload: a part of the bytes that the change writes, and the tablets that lookups no longer skip. */
export function costPerRun(trial: Trial, table: TableFacts, key: readonly number[], writtenBytes: number): number {
  const { bytes, filledCount } = trial.planner.sizeOf(table);
  const perPartition = Math.min(table.bucketCount * OPENING_BYTES, bytes / filledCount);
  const lookups = sumOf(trial.runs, ({ query, plan }) => {
    const unpruned = plan.scans.filter(
      (scan) =>
        scan.table === table.id &&
        scan.skipsBuckets &&
        !(key.length > 0 && key.every((at) => scan.pinned.includes(at))),
    );
    return query.weight * sumOf(unpruned, ({ partitionCount }) => Math.min(partitionCount, filledCount) * perPartition);
  });
  return LEAST_COST + writtenBytes / PAYBACK_RUNS + lookups;
}
