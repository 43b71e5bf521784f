/** What EXPLAIN's fixes and the design tools agree on when they propose a layout. */
import { median } from '#shared/collections';
import type { PartitionBounds } from '#shared/plan/load';
import { isMaxBound } from '#shared/plan/partitions';
import { isInteger, isTemporal } from '#shared/types';
import { MICROS_PER_DAY } from '#shared/values/calendar';
import { columnsNamedIn } from './columns.ts';
import { listedPartitions, type Table, type TimeUnit } from './model.ts';

/** A key with fewer values cannot fill its buckets evenly. */
export const MIN_VALUES_PER_BUCKET = 2;

/** The largest bucket over the mean, up to which a spread counts as even. */
export const MAX_EVEN_SKEW = 1.5;
/** Beyond this, a key is not worth any join that it colocates. */
export const MAX_TOLERATED_SKEW = 2;

const MAX_GROUP_NAME_LENGTH = 48;

/** A name for a new group, such as `by_user_id`, that needs no quoting anywhere. */
export function groupNameFor(names: readonly string[]): string {
  const words = names.join('_').match(/[a-z\d]+/gi) ?? ['key'];
  return ['by', ...words].join('_').slice(0, MAX_GROUP_NAME_LENGTH);
}

const DAYS_IN: Partial<Record<TimeUnit, number>> = { year: 365, quarter: 91, month: 30, week: 7 };

/** `index` counts among the partition columns. `step` is the distance between two values that count as different. */
function valuesWithin(bounds: PartitionBounds, index: number, step: number): number {
  if (bounds.kind === 'list') return new Set(bounds.keys.map((key) => key[index])).size;
  if (bounds.kind === 'all' || index > 0 || step === 0) return Infinity;
  const [lower = null, upper = null] = [bounds.lower[0], bounds.upper[0]];
  const isOpen = lower === null || upper === null || isMaxBound(lower) || isMaxBound(upper);
  return isOpen ? Infinity : Math.max(1, Math.ceil((Number(upper) - Number(lower)) / step));
}

function inTypicalPartition(table: Table, index: number, step: number): number {
  const rule = table.partitionRule;
  if (rule?.unit) return step > 0 ? (DAYS_IN[rule.unit] ?? 1) : Infinity;
  if (rule?.kind === 'automatic') return 1;
  const counts = listedPartitions(table).map(({ bounds }) => valuesWithin(bounds, index, step));
  // The partitions at the two ends are often open, and say nothing of the others.
  const bounded = counts.filter(Number.isFinite);
  return bounded.length > 0 && 2 * bounded.length >= counts.length ? median(bounded) : Infinity;
}

/** Infinity unless the table is partitioned by time. */
export function daysPerPartition(table: Table): number {
  const type = table.columns[table.partitionColumns[0] ?? -1]?.type;
  if (!type || !(isTemporal(type) || table.partitionRule?.unit)) return Infinity;
  return inTypicalPartition(table, 0, type.kind === 'datetime' ? Number(MICROS_PER_DAY) : 1);
}

/** The positions of the columns that a generated column is computed from. Empty for any other. */
export function sourcesOf({ columns }: Table, position: number): number[] {
  const { generatedBy } = columns[position]!;
  return generatedBy === undefined ? [] : columnsNamedIn(generatedBy, columns).map((source) => columns.indexOf(source));
}

/** How many values of a column a typical partition has room for. Each partition is spread over its buckets by itself. */
export function valuesPerPartition(table: Table, position: number): number {
  const [index, { type }] = [table.partitionColumns.indexOf(position), table.columns[position]!];
  if (index >= 0) return inTypicalPartition(table, index, Number(type.kind === 'date' || isInteger(type)));
  const sources = sourcesOf(table, position);
  if (sources.length === 0) return Infinity;
  const combinations = sources.reduce((count, source) => count * valuesPerPartition(table, source), 1);
  const isDateOfPartition = type.kind === 'date' && sources.every((source) => source === table.partitionColumns[0]);
  return Math.min(combinations, isDateOfPartition ? daysPerPartition(table) : Infinity);
}
