/**
 * The partitions that a write makes for keys that have none.
 *
 * They are drafted while the write runs, and join the table in the same change as its rows, so a write that fails leaves
 * none behind. Writers that meet the same new key share one draft, and whichever commits first adds it.
 */

import { refused } from '#shared/errors';
import { listPartitionName, rangePartitionName } from '#shared/functions/partition-names';
import type { Value } from '#shared/types';
import { MIN_DAY, microsOfDays } from '#shared/values/calendar';
import { formatValue } from '#shared/values/format';
import { nextBucketCount } from './auto-buckets.ts';
import type { DdlContext } from './ddl-context.ts';
import { checkFitsGroup } from './groups.ts';
import { livePartitions, type Partition, type Table, temporaryPartitions } from './model.ts';
import { freeName } from './names.ts';
import { withPartitions } from './partition-ddl.ts';
import { PartitionSet } from './partition-set.ts';
import { calendarStart, periodBounds, periodOf, timeOf } from './periods.ts';
import { Placer, placedOn } from './placement.ts';
import type { CatalogState } from './state.ts';

/** A write that names its partitions stays within them. */
export const makesPartitions = (table: Table, names: readonly string[] | undefined): boolean =>
  table.automaticPartitioning !== undefined && names === undefined;

function definitionFor(table: Table, key: readonly Value[]): Pick<Partition, 'name' | 'bounds'> {
  const types = table.partitionColumns.map((position) => table.columns[position]!.type);
  const unit = table.automaticPartitioning?.unit;
  if (!unit) {
    const texts = key.map((value, index) => (value === null ? null : formatValue(value, types[index]!)));
    return { name: listPartitionName(texts), bounds: { kind: 'list', keys: [key] } };
  }
  const periods = { unit, offsetDays: 0 };
  const period = periodOf(timeOf(key[0]!, types[0]!)!, periods);
  const start = calendarStart(period, periods) ?? microsOfDays(MIN_DAY);
  return { name: rangePartitionName(start), bounds: periodBounds(period, periods, types[0]!) };
}

/** Keys that differ only in letter case would get one name, and a person may have given that name to another partition. */
function addUnderFreeName(others: PartitionSet, draft: Partition): Partition {
  const isTaken = (name: string): boolean => others.hasName(name);
  const partition = isTaken(draft.name) ? { ...draft, name: freeName(draft.name, '_', isTaken) } : draft;
  others.add(partition);
  return partition;
}

/** The partition of each key, once: one of the table's, one of the `drafts` of running writes, or a new draft. */
export function partitionsForKeys(
  context: DdlContext,
  table: Table,
  keys: readonly (readonly Value[])[],
  drafts: readonly Partition[],
  maxCount: number,
): Partition[] {
  const known = [...livePartitions(table)];
  const others = new PartitionSet(known, temporaryPartitions(table));
  const usedIds = new Set(table.partitions.map(({ id }) => id));
  for (const draft of drafts)
    if (!usedIds.has(draft.id) && draft.version === 1 && others.bounds.overlapping(draft.bounds) === undefined)
      known.push(addUnderFreeName(others, draft));

  const [placer, group] = [new Placer(context), context.state.groupOf(table)];
  const shape = { bucketCount: nextBucketCount(table, table.bucketCount), replicaCount: table.replicaCount };
  const positionOf = (key: readonly Value[]): number => {
    const found = others.bounds.find(key);
    if (found !== undefined) return found;
    if (known.length >= maxCount)
      throw refused(`Table ${table.name} would have more than ${maxCount} partitions, its max_auto_partition_num`);
    const draft = placer.partition(definitionFor(table, key), shape, group?.sequence, context.nowMs);
    return known.push(addUnderFreeName(others, draft)) - 1;
  };
  return [...new Set(keys.map(positionOf))].map((position) => known[position]!);
}

/** Adds those of the drafts that the table lacks. Its group may have moved since they were made, and they follow it. */
export function withDrafts(state: CatalogState, table: Table, drafts: readonly Partition[]): Table {
  const usedIds = new Set(table.partitions.map(({ id }) => id));
  // One with a later version was the table's already, and has been dropped.
  const missing = drafts.filter(({ id, version }) => !usedIds.has(id) && version === 1);
  if (missing.length === 0) return table;
  const group = state.groupOf(table);
  const others = new PartitionSet(livePartitions(table), temporaryPartitions(table));
  if (group) checkFitsGroup(state, group, table, missing);
  const placed = missing.map((draft) => (group ? placedOn(draft, group.sequence) : draft));
  return withPartitions(
    table,
    placed.map((draft) => addUnderFreeName(others, draft)),
  );
}
