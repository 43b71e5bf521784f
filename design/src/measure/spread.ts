/** How evenly a key spreads a table's rows over a number of buckets, by Doris's hash. */
import { MAX_EVEN_SKEW, MIN_VALUES_PER_BUCKET } from '#compiler/schema/layout-advice';
import { range, sumOf } from '#shared/collections';
import type { TableFacts } from '../workload/tables.ts';

const MIN_VALUES = 32;
/** In a sample so small, a key needs only one value for this many rows of the largest table. */
const SAMPLE_ROWS_PER_VALUE = 20;
/** In standard deviations: what chance alone may do to a few rows. */
const CHANCE = 3.5;
/** With the hashes of this share of the rows, the buckets are as good as counted. */
const LISTED_SHARE = 0.9;

/** Of a table at its full size. */
export interface KeyProfile {
  readonly rows: number;
  readonly rowsPerPartition: number;
  /** The rows that the shares were counted in, which says how much of an unevenness may be chance. */
  readonly countedRows: number;
  readonly distinct: number;
  /** What is certain of `distinct`: the most that one of the key's columns is known to have. */
  readonly leastDistinct: number;
  /** As `distinct`, unless the key's values are shared out among the partitions. */
  readonly distinctPerPartition: number;
  /** What the partitions' bounds allow, whatever the data. */
  readonly mostPerPartition: number;
  /** Set when a column of the key probably follows the partition column, and no data has settled that. */
  readonly ifFollowing?: { readonly condition: string; readonly distinctPerPartition: number };
  /** Set when neither data nor statistics tell of the key. */
  readonly isGuessed: boolean;
  /** Those with a NULL in any column of the key. */
  readonly nullRows: number;
  readonly hottest: readonly { readonly values: readonly (string | null)[]; readonly rows: number }[];
  readonly hashes: readonly { readonly hash: number; readonly rows: number }[];
}

export type Flaw = 'few-values' | 'crc-pattern' | 'skew';

/** The profile if the key does follow the partition column. A new key is judged by this one. */
export const atWorst = (profile: KeyProfile): KeyProfile =>
  profile.ifFollowing ? { ...profile, distinctPerPartition: profile.ifFollowing.distinctPerPartition } : profile;

export function bucketRowsOf({ rows, hashes }: KeyProfile, bucketCount: number): number[] {
  // Less than a row is what is left over from rounding.
  const others = Math.max(0, Math.floor(rows - sumOf(hashes, (value) => value.rows)));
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

/** How far above the mean chance alone may take a bucket. */
export const skewByChance = (bucketCount: number, countedRows: number): number =>
  1 + CHANCE * Math.sqrt(bucketCount / countedRows);

export const isSkewed = (buckets: readonly number[], countedRows = sumOf(buckets, Number)): boolean =>
  largestOverMean(buckets) > Math.max(MAX_EVEN_SKEW, skewByChance(buckets.length, countedRows));

/**
 * Values fall into buckets by chance, so a few of them make uneven buckets even if all are equally frequent. This is the
 * expected largest over the mean, for a key whose values are not known one by one or differ between partitions.
 */
function lumpinessOf(profile: KeyProfile, values: number, bucketCount: number): number {
  const isListed =
    values >= profile.distinct && sumOf(profile.hashes, ({ rows }) => rows) > profile.rows * LISTED_SHARE;
  if (isListed || values > profile.rowsPerPartition / 2) return 1;
  return Math.min(bucketCount, 1 + Math.sqrt((2 * Math.log(bucketCount) * bucketCount) / values));
}

/** The largest tablet of a partition over the mean. A partition with fewer values than buckets leaves some empty. */
export function skewOf(profile: KeyProfile, bucketCount: number): number {
  const values = profile.isGuessed ? profile.mostPerPartition : profile.distinctPerPartition;
  const isCrowded = values <= profile.rowsPerPartition / 2;
  return Math.max(
    largestOverMean(bucketRowsOf(profile, bucketCount)),
    isCrowded ? bucketCount / values : 1,
    lumpinessOf(profile, values, bucketCount),
  );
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
    const { rows, rowsPerPartition, countedRows, distinct, distinctPerPartition } = profile;
    const enough = Math.max(
      MIN_VALUES_PER_BUCKET * bucketCount,
      Math.min(MIN_VALUES, this.#largestRows / SAMPLE_ROWS_PER_VALUE),
    );
    const buckets = bucketRowsOf(profile, bucketCount);
    // CRC32 is linear, so regular values can miss the same low bits, which only an even count looks at alone.
    const emptyShare = (1 - 1 / bucketCount) ** distinct;
    const emptyByChance = bucketCount * emptyShare + CHANCE * Math.sqrt(bucketCount * emptyShare * (1 - emptyShare));
    const hasTooFew =
      distinctPerPartition < enough || lumpinessOf(profile, distinctPerPartition, bucketCount) > MAX_EVEN_SKEW;
    const found: [Flaw, boolean][] = [
      // A key that is nearly unique has as many values as the table can give it.
      ['few-values', hasTooFew && rows > 0 && distinctPerPartition <= rowsPerPartition / 2],
      ['crc-pattern', bucketCount % 2 === 0 && emptyCount(buckets) > emptyByChance + 1],
      ['skew', isSkewed(buckets, countedRows)],
    ];
    return found.flatMap(([flaw, isFound]) => (isFound ? [flaw] : []));
  }

  /** Those that hold even if the statistics are guessed, which is only what the partitions' bounds make certain. */
  knownFlawsOf(profile: KeyProfile, bucketCount: number): Flaw[] {
    if (!profile.isGuessed) return this.flawsOf(profile, bucketCount);
    const best = { ...profile, distinct: profile.rows, distinctPerPartition: profile.mostPerPartition };
    return this.flawsOf(best, bucketCount);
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
