/** Doris's rule for BUCKETS AUTO, on backends with disk to spare. */

import { sumOf } from '#shared/collections';
import { volumeBytes } from '../syntax/parse-properties.ts';
import { livePartitions, type Table, tabletTotal } from './model.ts';

const [MB, GB] = [2 ** 20, 2 ** 30];
const ONE_BUCKET_BYTES = 100 * MB;
const BYTES_PER_BUCKET = 5 * GB;
const MAX_AUTO_BUCKETS = 128;
/** By how much Doris takes raw data to shrink. */
export const ASSUMED_COMPRESSION = 5;
/** How many of the latest partitions tell the size of the next. */
const SIZED_PARTITIONS = 7;

/** For a partition that stores so many bytes. */
export function bucketsBySize(bytes: number): number {
  if (bytes <= ONE_BUCKET_BYTES) return 1;
  return bytes <= GB ? 2 : Math.ceil(bytes / BYTES_PER_BUCKET);
}

export const autoBucketCount = (bytes: number): number => Math.min(MAX_AUTO_BUCKETS, bucketsBySize(bytes));

/** From `estimate_partition_size`, if the table has that. */
export function estimatedBucketCount(properties: Table['properties']): number | undefined {
  const bytes = volumeBytes(properties.get('estimate_partition_size') ?? '');
  return bytes === undefined ? undefined : autoBucketCount(bytes / ASSUMED_COMPRESSION);
}

/** For a partition that a rule makes. A count below half of the last partition's is taken for a lull, and not used. */
export function nextBucketCount(table: Table, stated: number): number {
  if (!table.isAutoBucketed || table.partitionKind !== 'range') return stated;
  const latest = livePartitions(table)
    .filter(({ version }) => version > 1)
    .slice(-SIZED_PARTITIONS);
  const lastCount = latest.at(-1)?.tablets.length;
  if (lastCount === undefined) return stated;
  const count = autoBucketCount(sumOf(latest, ({ tablets }) => tabletTotal(tablets, 'bytes')) / latest.length);
  return count < lastCount / 2 ? lastCount : count;
}
