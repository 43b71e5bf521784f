/** Where a write's rows go. */
import type { Column } from '#shared/plan/expr';
import type { TableSink, TargetTablet } from '#shared/plan/load';
import { goodReplicas, type Partition, type Table, type Tablet } from '../schema/model.ts';

/** While a tablet moves, its old replicas are written too, so that some replica is always whole. */
export function targetOf(isAlive: (backendId: number) => boolean, tablet: Tablet): TargetTablet {
  return {
    id: tablet.id,
    backendIds: [...new Set([...tablet.backendIds, ...goodReplicas(tablet)])].filter(isAlive),
  };
}

export function tableSink(
  isAlive: (backendId: number) => boolean,
  table: Table,
  partitions: readonly Partition[],
  sources: readonly Column[],
): TableSink {
  return {
    kind: 'table',
    columns: table.columns.map(({ name, type, isNullable }) => ({ name, type, isNullable })),
    sources,
    keyCount: table.keyCount,
    keepsLastPerKey: table.model === 'unique',
    partitionColumns: table.partitionColumns,
    bucketColumns: table.bucketColumns,
    partitions: partitions.map(({ bounds, tablets }) => ({
      bounds,
      tablets: tablets.map((tablet) => targetOf(isAlive, tablet)),
    })),
    isStrict: true,
  };
}
