/** What one table stores, in how many tablets, and whether its bucket count suits that. */
import { sumOf } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import { type Label, labelOf } from '../estimate/basis.ts';
import { bucketCountIn, countRange, MAX_TABLETS_PER_BACKEND, tabletCountOf } from '../estimate/bucket-counts.ts';
import type { Study } from '../measure/study.ts';
import { type Finding, warningAt } from '../workload/findings.ts';
import { replicaCountOf, type TableFacts } from '../workload/tables.ts';

export interface TabletSizes extends Label {
  readonly rows: number;
  /** As stored, for one replica. */
  readonly bytes: number;
  readonly replicas: number;
  readonly partitions: number;
  /** Of a new partition. Under BUCKETS AUTO, what Doris's rule gives it. */
  readonly buckets: number;
  readonly isAutoBucketed: boolean;
  /** Without their replicas. */
  readonly tablets: number;
  /** The mean in the largest partition. */
  readonly tabletBytes: number;
  /** The count that suits that partition. It is left out unless the table's size is stated. */
  readonly suitedBuckets?: number;
  readonly flaw?: 'too-few' | 'idle' | 'too-many';
}

function flawOf(
  { workload, planner, rules, sample, tables }: Study,
  table: TableFacts,
  count: number,
): TabletSizes['flaw'] {
  const { backendCount } = workload;
  const size = planner.sizeOf(table);
  if (!size.isStated) return sample && count < backendCount && !rules.isNegligible(size.rows) ? 'idle' : undefined;
  if (size.isPartitionCountGuessed) return undefined;
  const { least, suited, most } = countRange(size, backendCount);
  if (count < least) return 'too-few';
  // Outside a group, the partitions' buckets lie on different backends.
  if (count * (table.group === undefined ? size.filledCount : 1) < backendCount && suited >= backendCount)
    return 'idle';
  // A group's count is chosen for its largest table.
  const isFollower = (other: TableFacts): boolean =>
    other.group === table.group && planner.sizeOf(other).largestPartitionBytes > size.largestPartitionBytes;
  return count > most && !(table.group !== undefined && tables.some(isFollower)) ? 'too-many' : undefined;
}

export function tabletSizes(studied: Study, table: TableFacts): TabletSizes {
  const { workload, planner } = studied;
  const [definition, size] = [workload.schema.tableAt(table.id), planner.sizeOf(table)];
  const buckets = bucketCountIn(definition, size);
  return {
    ...{ rows: size.rows, bytes: Math.round(size.bytes), replicas: replicaCountOf(definition) },
    ...{ partitions: size.partitionCount, buckets, isAutoBucketed: table.isAutoBucketed },
    tablets: tabletCountOf(definition, size),
    tabletBytes: Math.round(size.largestPartitionBytes / buckets),
    suitedBuckets: size.isStated ? countRange(size, workload.backendCount).suited : undefined,
    flaw: flawOf(studied, table, buckets),
    ...labelOf(size.guesses),
  };
}

export function sizeWarning(name: string, sizes: TabletSizes, backendCount: number): string | undefined {
  const { flaw, buckets, partitions, tabletBytes, suitedBuckets, isAutoBucketed, basis, rows } = sizes;
  const has = `${counted(buckets, 'bucket')}${isAutoBucketed ? ' from BUCKETS AUTO' : ''}`;
  const cure = suitedBuckets === undefined ? '' : `; BUCKETS ${suitedBuckets} would suit it`;
  const tablets = `${formatCount(rows)} rows in ${partitions > 1 ? `${formatCount(partitions)} partitions of ` : ''}${has} make tablets of ${formatBytes(tabletBytes)} (${basis})`;
  if (flaw === 'idle') return `${name} has ${has} for ${backendCount} backends, so some of them get no work${cure}`;
  if (flaw === 'too-few') return `${name} has too few buckets: ${tablets}, and Doris advises at most 10 GB${cure}`;
  return flaw && `${name} has too many buckets: ${tablets}${cure}`;
}

/** With their replicas. */
export const tabletsPerBackend = (all: readonly TabletSizes[], backendCount: number): number =>
  Math.round(sumOf(all, ({ tablets, replicas }) => tablets * replicas) / backendCount);

/** `all` is in the order of the study's tables. */
export function crowdingWarnings({ workload, tables }: Study, all: readonly TabletSizes[]): Finding[] {
  const count = tabletsPerBackend(all, workload.backendCount);
  if (count <= MAX_TABLETS_PER_BACKEND) return [];
  const counts = all.map(({ tablets, replicas }) => tablets * replicas);
  const most = tables[counts.indexOf(Math.max(...counts))]!;
  const message = `each of ${counted(workload.backendCount, 'backend')} would hold ${formatCount(count)} tablet replicas, and more than ${formatCount(MAX_TABLETS_PER_BACKEND)} slow its reports and compaction; ${most.name} has the most`;
  return [warningAt(workload.schema.sourceOf(most.id), message)];
}
