/** Why a layout that would colocate a join may cost more than it gains. */
import { minBy } from '#shared/collections';
import { formatCount } from '#shared/values/format';
import {
  MAX_EVEN_SKEW,
  MAX_TOLERATED_SKEW,
  MIN_VALUES_PER_BUCKET,
  valuesPerPartition,
} from '../schema/layout-advice.ts';
import type { LayoutChange } from '../schema/migration.ts';
import { effectiveBucketCount, livePartitions } from '../schema/model.ts';
import { MAX_TABLETS } from '../schema/partition-set.ts';
import { mayFollowPartitions, valuesIfFollowing } from '../statistics/partition-followers.ts';
import type { Statistics } from '../statistics/statistics.ts';

const MIN_ROWS_PER_CROWDED_VALUE = 20;
/** A smaller table is no load on any backend, however it lies. */
const MIN_ROWS_TO_SKEW = 100_000;
/** Even narrow rows then fill more than the 10 GB that Doris advises at most for a tablet. */
const MAX_ROWS_PER_TABLET = 1e9;

export interface Objection {
  readonly text: string;
  /** Set when the harm is too sure for the layout to be offered as SQL. */
  readonly isDecisive: boolean;
}

/** The key crowds the table, or each of its partitions, into a few buckets. */
function crowdingOf(
  { table, bucketColumns, bucketCount }: LayoutChange,
  statistics: Statistics,
): Objection | undefined {
  const { rows, columns } = statistics(table);
  const distinctAt = (position: number): number => Math.max(1, columns[position]?.distinct ?? Infinity);
  const product = (count: (position: number) => number): number =>
    bucketColumns.reduce((all, position) => all * count(position), 1);
  const inTable = product(distinctAt);
  const inPartition = product((position) => Math.min(distinctAt(position), valuesPerPartition(table, position)));
  const isFew = (values: number): boolean => bucketCount > 1 && values < MIN_VALUES_PER_BUCKET * bucketCount;
  const textOf = (where: string, values: number): string =>
    `that key has too few values in ${where} (about ${Math.round(values)}) for ${bucketCount} buckets`;
  if (inPartition < inTable && isFew(inPartition))
    return { text: textOf(`each partition of ${table.name}`, inPartition), isDecisive: inPartition < bucketCount };
  const isCrowded = isFew(inTable) && inTable <= rows / MIN_ROWS_PER_CROWDED_VALUE;
  return isCrowded ? { text: textOf(table.name, inTable), isDecisive: false } : undefined;
}

/** The key's most frequent value, or NULL, puts far more than its share of a large table into one bucket. */
function hotKeyOf({ table, bucketColumns, bucketCount }: LayoutChange, statistics: Statistics): Objection | undefined {
  const { rows, columns } = statistics(table);
  if (rows < MIN_ROWS_TO_SKEW || bucketColumns.length === 0) return undefined;
  const hottest = bucketColumns.map((position) => {
    const { hotValues = [], nulls = 0 } = columns[position] ?? {};
    return minBy([{ value: null, share: nulls / rows }, ...hotValues], ({ share }) => -share)!;
  });
  const share = hottest.reduce((all, one) => all * one.share, 1);
  const skew = share * bucketCount + 1 - share;
  if (skew <= MAX_EVEN_SKEW) return undefined;
  const subject = hottest.every(({ value }) => value === null) ? 'NULL' : 'one value';
  return {
    text: `${subject} in that key has ${Math.round(share * 100)}% of the rows of ${table.name}, which makes one bucket ${skew.toFixed(1)} times the mean`,
    isDecisive: skew > MAX_TOLERATED_SKEW,
  };
}

/** Without rows to count, this stays a doubt. */
function followerOf(
  { table, bucketColumns, bucketCount }: LayoutChange,
  statistics: Statistics,
): Objection | undefined {
  const { columns } = statistics(table);
  const partitionCount = livePartitions(table).length;
  if (partitionCount < 2 || !bucketColumns.every((position) => mayFollowPartitions(table, position, columns)))
    return undefined;
  const values = bucketColumns.reduce(
    (all, position) =>
      all * valuesIfFollowing(table, position, columns[position]?.distinct ?? Infinity, partitionCount),
    1,
  );
  const text = `that key seems to move with the partition column of ${table.name}, which leaves it too few values in each partition for ${bucketCount} buckets`;
  return bucketCount > 1 && values < MIN_VALUES_PER_BUCKET * bucketCount ? { text, isDecisive: false } : undefined;
}

/** The other table's bucket count does not suit this one's size. */
function misfitOf({ table, bucketCount, rows }: LayoutChange, statistics: Statistics): Objection | undefined {
  const isEnough = bucketCount >= (statistics(table).rebuildBucketCount ?? Infinity);
  const [oldCount, tabletCount] = [
    effectiveBucketCount(table),
    bucketCount * Math.max(1, livePartitions(table).length),
  ];
  const outcome =
    !isEnough && (table.isAutoBucketed || bucketCount < oldCount) && rows / tabletCount > MAX_ROWS_PER_TABLET
      ? `${formatCount(Math.round(rows / tabletCount))} rows in each tablet`
      : bucketCount > oldCount && tabletCount > MAX_TABLETS && `${formatCount(tabletCount)} tablets`;
  return outcome ? { text: `${bucketCount} buckets would give ${table.name} ${outcome}`, isDecisive: true } : undefined;
}

/** For a table that has to be rebuilt. */
export const objectionsTo = (change: LayoutChange, statistics: Statistics): Objection[] =>
  [crowdingOf, hotKeyOf, followerOf, misfitOf]
    .map((objectionOf) => objectionOf(change, statistics))
    .filter((objection) => objection !== undefined);
