/** How evenly a key spreads a table's rows over a number of buckets, by Doris's hash. */
import { MIN_VALUES_PER_BUCKET } from '#compiler/schema/layout-advice';
import { range, sumOf } from '#shared/collections';
import type { TableFacts } from '../workload/tables.ts';

const MAX_LARGEST_OVER_MEAN = 1.5;
const MIN_VALUES = 32;
/** In a sample so small, a key needs only one value for this many rows of the largest table. */
const SAMPLE_ROWS_PER_VALUE = 20;
/** In standard deviations: what chance alone may do to a few rows. */
const CHANCE = 3.5;

export interface KeyProfile {
  readonly rows: number;
  readonly distinct: number;
  /** As `distinct`, unless the key's values are shared out among the partitions. */
  readonly distinctPerPartition: number;
  /** Those with a NULL in any column of the key. */
  readonly nullRows: number;
  readonly hottest: readonly { readonly values: readonly (string | null)[]; readonly rows: number }[];
  readonly hashes: readonly { readonly hash: number; readonly rows: number }[];
}

export type Flaw = 'few-values' | 'crc-pattern' | 'skew';

export function guessedProfile(table: TableFacts, key: readonly number[], rows: number, distinct: number): KeyProfile {
  const isPartitionKey = key.every((position) => table.partitionColumns.includes(position));
  const filled = table.partitions.filter(({ bucketRows }) => table.rows === 0 || bucketRows.some(Boolean));
  const distinctPerPartition = isPartitionKey ? Math.ceil(distinct / Math.max(1, filled.length)) : distinct;
  return { rows, distinct, distinctPerPartition, nullRows: 0, hottest: [], hashes: [] };
}

export function bucketRowsOf({ rows, hashes }: KeyProfile, bucketCount: number): number[] {
  const others = rows - sumOf(hashes, (value) => value.rows);
  const buckets = new Array<number>(bucketCount).fill(others / bucketCount);
  for (const value of hashes) buckets[value.hash % bucketCount]! += value.rows;
  return buckets;
}

/** Rows by bucket number, over all partitions. */
export function histogramOf({ partitions, bucketCount }: TableFacts): number[] {
  const width = Math.max(
    ...partitions.map(({ bucketRows }) => bucketRows.length),
    partitions.length > 0 ? 1 : bucketCount,
  );
  return range(width).map((bucket) => sumOf(partitions, ({ bucketRows }) => bucketRows[bucket] ?? 0));
}

export const emptyCount = (buckets: readonly number[]): number => buckets.filter((rows) => rows === 0).length;
export const largestOverMean = (buckets: readonly number[]): number =>
  (Math.max(...buckets) * buckets.length) / sumOf(buckets, Number) || 1;

export function isSkewed(buckets: readonly number[]): boolean {
  const byChance = 1 + CHANCE * Math.sqrt(buckets.length / sumOf(buckets, Number));
  return largestOverMean(buckets) > Math.max(MAX_LARGEST_OVER_MEAN, byChance);
}

/** Judges keys for one cluster and one set of tables. */
export class SpreadRules {
  readonly backendCount: number;
  readonly #largestRows: number;

  constructor(backendCount: number, largestRows: number) {
    this.backendCount = backendCount;
    this.#largestRows = largestRows;
  }

  /** Such a table is no load on any backend, however it lies. */
  isNegligible(rows: number): boolean {
    return rows <= Math.min(100_000, this.#largestRows / 100);
  }

  flawsOf(profile: KeyProfile, bucketCount: number): Flaw[] {
    const { rows, distinct, distinctPerPartition } = profile;
    const enough = Math.max(
      MIN_VALUES_PER_BUCKET * bucketCount,
      Math.min(MIN_VALUES, this.#largestRows / SAMPLE_ROWS_PER_VALUE),
    );
    const buckets = bucketRowsOf(profile, bucketCount);
    // CRC32 is linear, so regular values can miss the same low bits, which only an even count looks at alone.
    const emptyShare = (1 - 1 / bucketCount) ** distinct;
    const emptyByChance = bucketCount * emptyShare + CHANCE * Math.sqrt(bucketCount * emptyShare * (1 - emptyShare));
    const found: [Flaw, boolean][] = [
      // A key that is nearly unique has as many values as the table can give it.
      ['few-values', distinctPerPartition < enough && rows > 0 && distinct <= rows / 2],
      ['crc-pattern', bucketCount % 2 === 0 && emptyCount(buckets) > emptyByChance + 1],
      ['skew', isSkewed(buckets)],
    ];
    return found.flatMap(([flaw, isFound]) => (isFound ? [flaw] : []));
  }

  /** Counts to try in place of `preferred`, the nearest first. A hot key must not be hidden by merging buckets. */
  countsNear(preferred: number, distinct: number): number[] {
    const fewest = Math.max(2 * this.backendCount, Math.floor(Math.min(preferred / 2, distinct / MIN_VALUES)));
    const most = Math.min(4096, Math.ceil(preferred * 1.125) + this.backendCount);
    // A multiple of the backend count gives each backend the same share.
    const distance = (count: number): number =>
      count === preferred ? 0 : Math.abs(count - preferred) + (count % this.backendCount === 0 ? 0 : this.backendCount);
    return range(most + 1)
      .filter((count) => count >= Math.min(fewest, preferred))
      .sort((a, b) => distance(a) - distance(b));
  }
}
