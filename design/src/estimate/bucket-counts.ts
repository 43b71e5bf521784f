/** How many buckets suit a table's size, by Doris's guidance of at most 10 GB in a tablet and its rule for BUCKETS AUTO. */

import { autoBucketCount, bucketsBySize, estimatedBucketCount } from '#compiler/schema/auto-buckets';
import { effectiveBucketCount, listedPartitions, type Table } from '#compiler/schema/model';
import { sumOf } from '#shared/collections';
import type { TableSize } from './sizes.ts';

const [MB, GB] = [2 ** 20, 2 ** 30];
export const MAX_TABLET_BYTES = 10 * GB;
/** Doris gives a partition of this size one bucket. A tenth of it is more metadata and open files than data. */
const SMALL_TABLET_BYTES = 100 * MB;
const TINY_TABLET_BYTES = SMALL_TABLET_BYTES / 10;
/** A backend of 16 cores scans this many buckets at once, so that so many are of use whatever their size. */
export const BUCKETS_PER_BACKEND = 8;
export const MAX_TABLETS_PER_BACKEND = 20_000;

/**
 * The buckets of the table's new partitions. Under BUCKETS AUTO, those that a rule makes follow the size of earlier ones.
 * Any other table gets its count once, from `estimate_partition_size` if it has that.
 */
export function bucketCountIn(table: Table, size: TableSize): number {
  if (!table.isAutoBucketed) return effectiveBucketCount(table);
  if (table.partitionRule && size.isStated) return autoBucketCount(size.bytes / size.filledCount);
  return estimatedBucketCount(table.properties) ?? effectiveBucketCount(table);
}

/** Without their replicas. */
export function tabletCountOf(table: Table, size: TableSize): number {
  const count = bucketCountIn(table, size);
  if (table.isAutoBucketed) return size.partitionCount * count;
  const listed = listedPartitions(table);
  return sumOf(listed, ({ tablets }) => tablets.length) + (size.partitionCount - listed.length) * count;
}

export interface CountRange {
  /** With fewer buckets, tablets are too large. */
  readonly least: number;
  readonly suited: number;
  /** With more, tablets are tiny, and the backends have more of them than they can scan at once. */
  readonly most: number;
}

export function countRange({ largestPartitionBytes: bytes }: TableSize, backendCount: number): CountRange {
  const perBackend = Math.min(BUCKETS_PER_BACKEND, Math.floor(bytes / backendCount / SMALL_TABLET_BYTES));
  const needed = Math.max(bucketsBySize(bytes), Math.floor(bytes / GB));
  return {
    least: Math.max(1, Math.ceil(bytes / MAX_TABLET_BYTES)),
    suited:
      perBackend > 0 ? backendCount * Math.max(perBackend, Math.ceil(bucketsBySize(bytes) / backendCount)) : needed,
    most: Math.max(backendCount * BUCKETS_PER_BACKEND, Math.floor(bytes / TINY_TABLET_BYTES)),
  };
}

/** A table is rebuilt for its tablets' number alone only when it is this far off, since sizes are rarely exact. */
export const TOO_MANY = 10;

/** For a table of stated size that is rebuilt anyway: its count, or the nearest that suits it and gives every backend work. */
export function rebuildBucketCount(table: Table, size: TableSize, backendCount: number): number {
  const count = effectiveBucketCount(table);
  const { least, suited, most } = countRange(size, backendCount);
  if (table.isAutoBucketed || count < backendCount || count < least) return Math.max(suited, backendCount);
  return count > most * TOO_MANY && !size.isPartitionCountGuessed ? most : count;
}
