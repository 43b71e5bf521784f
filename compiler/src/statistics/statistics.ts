/** What the planner knows of the data: plain numbers per table and column, whoever counted or stated them. */
import { sumOf } from '#shared/collections';
import type { Value } from '#shared/types';
import { livePartitions, type Partition, type Table, type Tablet } from '../schema/model.ts';

/** A figure that is left out is not known. */
export interface ColumnFigures {
  readonly distinct?: number;
  readonly nulls?: number;
  readonly min?: Value;
  readonly max?: Value;
  /** Of all the column's values together. */
  readonly bytes?: number;
  /** Values that are far more frequent than the others, each with its share of the rows. */
  readonly hotValues?: readonly { readonly value: NonNullable<Value>; readonly share: number }[];
}

export interface TableStatistics {
  readonly rows: number;
  /** In the order of the table's columns. */
  readonly columns: readonly (ColumnFigures | undefined)[];
  /** By tablet id. Without it, the rows count as evenly spread over the partitions, and over each one's buckets. */
  readonly tabletRows?: Pick<ReadonlyMap<number, number>, 'get'>;
  /** By partition id, where only that much is known. */
  readonly partitionRows?: ReadonlyMap<number, number>;
  /** What suits the table if it is rebuilt anyway, where its stored size is known. */
  readonly rebuildBucketCount?: number;
}

export type Statistics = (table: Table) => TableStatistics;

/** How many rows some tablets of a partition hold. */
export function rowsIn(
  { rows, tabletRows, partitionRows }: TableStatistics,
  table: Table,
): (partition: Partition, tablets: readonly Tablet[]) => number {
  if (tabletRows) return (_, tablets) => sumOf(tablets, ({ id }) => tabletRows.get(id) ?? 0);
  const perPartition = rows / Math.max(1, livePartitions(table).length);
  return (partition, tablets) =>
    ((partitionRows?.get(partition.id) ?? perPartition) * tablets.length) / partition.tablets.length;
}

/** The same table with more or fewer rows. A column whose values hardly repeat gains and loses values with them. */
export function scaled({ rows, columns, tabletRows, partitionRows }: TableStatistics, factor: number): TableStatistics {
  const times = (figure: number | undefined): number | undefined => figure && figure * factor;
  const distinctOf = (distinct: number): number =>
    distinct > rows / 2 ? distinct * factor : Math.min(distinct, rows * factor);
  return {
    rows: rows * factor,
    columns: columns.map(
      (one) =>
        one && {
          ...one,
          distinct: one.distinct && distinctOf(one.distinct),
          nulls: times(one.nulls),
          bytes: times(one.bytes),
        },
    ),
    tabletRows: tabletRows && { get: (id) => times(tabletRows.get(id)) },
    partitionRows: partitionRows && new Map([...partitionRows].map(([id, count]) => [id, count * factor])),
  };
}
