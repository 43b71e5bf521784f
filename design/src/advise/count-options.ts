/** Which bucket count a table should have, and when its present one has to go. */
import { formatBytes } from '#shared/values/format';
import {
  BUCKETS_PER_BACKEND,
  bucketCountIn,
  countRange,
  MAX_TABLET_BYTES,
  rebuildBucketCount,
  TOO_MANY,
} from '../estimate/bucket-counts.ts';
import type { Study } from '../measure/study.ts';
import type { TableFacts } from '../workload/tables.ts';

/** A table is rebuilt for its tablets' size alone only when they are this far off, since sizes are rarely exact. */
const TOO_LARGE = 2;
/** Tiny tablets cost little, so they are worth mending only where the copy takes moments. */
const MAX_CHEAP_BYTES = 2 ** 30;
/** Where the size is not stated, the data may be a sample of anything. */
const UNSIZED_BUCKETS_PER_BACKEND = BUCKETS_PER_BACKEND / 2;

/** For a table that is rebuilt anyway: its present count, or the nearest that suits its size and gives every backend work. */
export function preferredBucketCount({ workload, planner, rules }: Study, table: TableFacts): number {
  const { backendCount } = workload;
  const size = planner.sizeOf(table);
  if (size.isStated) return rebuildBucketCount(workload.schema.tableAt(table.id), size, backendCount);
  if (!table.isAutoBucketed && table.bucketCount >= backendCount) return table.bucketCount;
  return backendCount * (rules.isNegligible(size.rows) ? 1 : UNSIZED_BUCKETS_PER_BACKEND);
}

/** With fewer, the table's tablets would be too large. */
export function leastBucketCount({ workload, planner }: Study, table: TableFacts): number {
  const size = planner.sizeOf(table);
  return size.isStated && !size.isPartitionCountGuessed ? countRange(size, workload.backendCount).least : 1;
}

export interface Recount {
  readonly bucketCount: number;
  readonly reason: string;
}

/** The count that must take the place of the table's own, whatever the queries gain. */
export function neededRecount(studied: Study, table: TableFacts): Recount | undefined {
  const { workload, planner, rules, sample } = studied;
  const { backendCount, schema } = workload;
  const size = planner.sizeOf(table);
  const count = bucketCountIn(schema.tableAt(table.id), size);
  const idle = `its ${count === 1 ? 'one bucket leaves' : `${count} buckets leave`} some of the ${backendCount} backends without work`;
  if (!size.isStated) {
    const isIdle = sample !== undefined && count < backendCount && !rules.isNegligible(size.rows);
    return isIdle ? { bucketCount: preferredBucketCount(studied, table), reason: idle } : undefined;
  }
  if (size.isPartitionCountGuessed || (table.isAutoBucketed && schema.tableAt(table.id).partitionRule))
    return undefined;
  const { suited, most } = countRange(size, backendCount);
  const tabletBytes = size.largestPartitionBytes / count;
  const sized = { bucketCount: suited, reason: `its tablets hold ${formatBytes(Math.round(tabletBytes))} each` };
  if (tabletBytes > MAX_TABLET_BYTES * TOO_LARGE) return sized;
  // Outside a group, the partitions' buckets lie on different backends.
  const placeCount = table.group === undefined ? count * size.filledCount : count;
  if (placeCount * 2 <= backendCount && suited >= backendCount) return { bucketCount: suited, reason: idle };
  return count > most * TOO_MANY &&
    size.bytes <= MAX_CHEAP_BYTES &&
    table.group === undefined &&
    size.partitionCount === 1
    ? sized
    : undefined;
}
