/** Where a write's rows go. */
import type { Column } from '#shared/plan/expr';
import { HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { PartitionBounds, TableSink, TargetPartition, TargetTablet } from '#shared/plan/load';
import { PartitionIndex } from '#shared/plan/partitions';
import { isFloating } from '#shared/types';
import { foldedRows, scanOf } from '../bind/bind-relation.ts';
import type { BoundWrite } from '../bind/written-rows.ts';
import { Columns } from '../logical/builders.ts';
import { hiddenColumnsOf, sequenceOf } from '../schema/hidden-columns.ts';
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

/** `sources` has a column for each of the table's, and then one with its name for each hidden column that is written. */
export function tableSink(
  isAlive: (backendId: number) => boolean,
  table: Table,
  partitions: readonly Partition[],
  sources: readonly Column[],
): TableSink {
  const hidden = sources.slice(table.columns.length).map(({ name }) => ({
    ...hiddenColumnsOf(table).find((column) => column.name === name)!,
    isHidden: true,
  }));
  const hiddenSequenceAt = hidden.findIndex(({ name }) => name === HIDDEN_SEQUENCE);
  return {
    kind: 'table',
    tableId: table.id,
    columns: [...table.columns.map(({ id, name, type, isNullable }) => ({ id, name, type, isNullable })), ...hidden],
    sources,
    keyCount: table.keyCount,
    keepsLastPerKey: table.model === 'unique',
    storesLatestFirst: table.model === 'duplicate' && table.keyCount > 0,
    sequenceColumn: hiddenSequenceAt < 0 ? sequenceOf(table)?.position : table.columns.length + hiddenSequenceAt,
    partitionColumns: table.partitionColumns,
    bucketColumns: table.bucketColumns,
    partitions: partitions.map((partition) => targetPartition(isAlive, partition)),
    isStrict: true,
  };
}

const withOneTablet = ({ bounds, tablets }: TargetPartition): TargetPartition => ({
  bounds,
  tablets: [tablets[Math.floor(Math.random() * tablets.length)]!],
});

/** By the bounds of the first partition, which outlast writes to it. */
const indexes = new WeakMap<PartitionBounds, { readonly bounds: PartitionBounds[]; readonly index: PartitionIndex }>();

function indexOf(partitions: readonly Partition[]): PartitionIndex {
  const bounds = partitions.map((partition) => partition.bounds);
  const known = indexes.get(bounds[0]!);
  if (known?.bounds.length === bounds.length && known.bounds.every((one, at) => one === bounds[at])) return known.index;
  const index = new PartitionIndex(bounds);
  indexes.set(bounds[0]!, { bounds, index });
  return index;
}

/** Those that get rows, where that is certain, so that a small write does not list every tablet of a large table. */
function reachedPartitions({ partitions, partitionKeys }: BoundWrite): readonly Partition[] {
  if (!partitionKeys || partitions.length < 2) return partitions;
  const index = indexOf(partitions);
  const reached = [...new Set(partitionKeys.map((key) => partitions[index.find(key) ?? -1]))];
  // A text that no partition lists may still be cut to one that is listed.
  const isCertain = (partition?: Partition): partition is Partition =>
    partition !== undefined && partition.bounds.kind !== 'all';
  return reached.every(isCertain) ? reached : partitions;
}

/** None for a table with a SUM of FLOAT or DOUBLE: a sum of each load's sums rounds otherwise than one of all rows. */
function foldsOf(table: Table): TableSink['folds'] {
  if (table.columns.some(({ aggregation, type }) => aggregation === 'sum' && isFloating(type))) return undefined;
  const columns = new Columns();
  const rows = foldedRows(table, scanOf(table, columns, []), columns);
  return rows.kind === 'aggregate' ? rows.aggregates.map(({ foldedTable, ...fold }) => fold) : undefined;
}

export function writeSink(isAlive: (backendId: number) => boolean, write: BoundWrite): TableSink {
  const { table, partial, lineColumn, rejection, rewrite } = write;
  const sink = tableSink(isAlive, table, reachedPartitions(write), write.sources);
  const isLeftOut = (position: number): boolean =>
    partial !== undefined &&
    position < table.columns.length &&
    !partial.columnIds.includes(table.columns[position]!.id);
  const position = table.columns.findIndex(({ autoIncrementFrom }) => autoIncrementFrom !== undefined);
  return {
    ...sink,
    columns: sink.columns.map((column, index) => (isLeftOut(index) ? { ...column, isNullable: true } : column)),
    partitions: write.isToSingleTablet ? sink.partitions.map(withOneTablet) : sink.partitions,
    makesPartitions: write.makesPartitions,
    lineColumn,
    rejection,
    storesLatestFirst: sink.storesLatestFirst && !rewrite,
    ...(table.model === 'aggregate' && !rewrite && { folds: foldsOf(table) }),
    dropFlag: rewrite?.dropFlag,
    autoIncrementColumn: position < 0 || isLeftOut(position) ? undefined : position,
    isStrict: !write.isLenient,
  };
}
