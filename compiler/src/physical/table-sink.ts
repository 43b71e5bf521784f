/** Where a write's rows go. */
import type { Column } from '#shared/plan/expr';
import type { TableSink, TargetPartition, TargetTablet } from '#shared/plan/load';
import { goodReplicas, type Partition, type Table, type Tablet } from '../schema/model.ts';

/** While a tablet moves, its old replicas are written too, so that some replica is always whole. */
export function targetOf(isAlive: (backendId: number) => boolean, tablet: Tablet): TargetTablet {
  return {
    id: tablet.id,
    backendIds: [...new Set([...tablet.backendIds, ...goodReplicas(tablet)])].filter(isAlive),
  };
}

export function targetPartition(
  isAlive: (backendId: number) => boolean,
  { bounds, tablets }: Partition,
): TargetPartition {
  return { bounds, tablets: tablets.map((tablet) => targetOf(isAlive, tablet)) };
}

export function tableSink(
  isAlive: (backendId: number) => boolean,
  table: Table,
  partitions: readonly Partition[],
  sources: readonly Column[],
): TableSink {
  return {
    kind: 'table',
    tableId: table.id,
    columns: table.columns.map(({ id, name, type, isNullable }) => ({ id, name, type, isNullable })),
    sources,
    keyCount: table.keyCount,
    keepsLastPerKey: table.model === 'unique',
    partitionColumns: table.partitionColumns,
    bucketColumns: table.bucketColumns,
    partitions: partitions.map((partition) => targetPartition(isAlive, partition)),
    isStrict: true,
  };
}
