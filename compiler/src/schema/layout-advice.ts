/** What EXPLAIN's fixes and the design tools agree on when they propose a layout. */
import { median } from '#shared/collections';
import type { PartitionBounds } from '#shared/plan/load';
import { isMaxBound } from '#shared/plan/partitions';
import { isInteger } from '#shared/types';
import { listedPartitions, type Table, type TimeUnit } from './model.ts';

/** A key with fewer values cannot fill its buckets evenly. */
export const MIN_VALUES_PER_BUCKET = 2;

const MAX_GROUP_NAME_LENGTH = 48;

/** A name for a new group, such as `by_user_id`, that needs no quoting anywhere. */
export function groupNameFor(names: readonly string[]): string {
  const words = names.join('_').match(/[a-z\d]+/gi) ?? ['key'];
  return ['by', ...words].join('_').slice(0, MAX_GROUP_NAME_LENGTH);
}

const DAYS_IN: Partial<Record<TimeUnit, number>> = { year: 365, quarter: 91, month: 30, week: 7 };

/** `index` counts among the partition columns. */
function valuesWithin(bounds: PartitionBounds, index: number, isCountable: boolean): number {
  if (bounds.kind === 'list') return new Set(bounds.keys.map((key) => key[index])).size;
  if (bounds.kind === 'all' || index > 0 || !isCountable) return Infinity;
  const [lower = null, upper = null] = [bounds.lower[0], bounds.upper[0]];
  const isOpen = lower === null || upper === null || isMaxBound(lower) || isMaxBound(upper);
  return isOpen ? Infinity : Math.max(1, Number(upper) - Number(lower));
}

/** How many values of a column a typical partition has room for. Each partition is spread over its buckets by itself. */
export function valuesPerPartition(table: Table, position: number): number {
  const index = table.partitionColumns.indexOf(position);
  if (index < 0) return Infinity;
  const [{ type }, rule] = [table.columns[position]!, table.partitionRule];
  const isCountable = type.kind === 'date' || isInteger(type);
  if (rule?.unit) return isCountable ? (DAYS_IN[rule.unit] ?? 1) : Infinity;
  if (rule?.kind === 'automatic') return 1;
  const counts = listedPartitions(table).map(({ bounds }) => valuesWithin(bounds, index, isCountable));
  // The partitions at the two ends are often open, and say nothing of the others.
  const bounded = counts.filter(Number.isFinite);
  return bounded.length > 0 && 2 * bounded.length >= counts.length ? median(bounded) : Infinity;
}
