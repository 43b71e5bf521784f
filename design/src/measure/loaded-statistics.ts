/** Statistics of the loaded data, counted by SQL on the measuring cluster. */
import { livePartitions, type Table } from '#compiler/schema/model';
import { columnFiguresSql } from '#compiler/statistics/collect';
import type { ColumnFigures } from '#compiler/statistics/statistics';
import { groupBy, sumOf } from '#shared/collections';
import { isText, STRING, type Value } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { type TableFacts, tableSql } from '../workload/tables.ts';
import type { Connection } from './cluster.ts';

/** The table with the partitions that it has on the cluster, and the rows of each of their buckets. */
export async function withBucketRows(connection: Connection, table: TableFacts): Promise<TableFacts> {
  const buckets = await connection.query(`SHOW DATA SKEW FROM ${tableSql(table)}`);
  const partitions = [...groupBy(buckets, ({ PartitionName }) => PartitionName!)].map(([name, own]) => ({
    name,
    bucketRows: own.map(({ AvgRowCount }) => Number(AvgRowCount)),
  }));
  return { ...table, partitions, rows: sumOf(buckets, ({ AvgRowCount }) => Number(AvgRowCount)) };
}

/** By the ids of `real`'s tablets. Unknown if the cluster's table has other partitions than the real one. */
export function tabletRowsOf(real: Table, loaded: TableFacts): Map<number, number> | undefined {
  const byName = new Map(loaded.partitions.map(({ name, bucketRows }) => [name, bucketRows]));
  const partitions = livePartitions(real);
  const isAlike =
    partitions.length === byName.size &&
    partitions.every(({ name, tablets }) => byName.get(name)?.length === tablets.length);
  if (!isAlike) return undefined;
  return new Map(
    partitions.flatMap(({ name, tablets }) => tablets.map(({ id }, bucket) => [id, byName.get(name)![bucket]!])),
  );
}

export async function measureColumn(
  connection: Connection,
  table: TableFacts,
  position: number,
): Promise<ColumnFigures> {
  const column = table.columns[position]!;
  const { type } = column;
  const [row] = await connection.query(columnFiguresSql(tableSql(table), column));
  const { distinct, nulls, min, max, bytes } = row!;
  const boundOf = (text: string | null | undefined): Value | undefined =>
    typeof text === 'string' ? convertValue(text, STRING, type, true) : undefined;
  return {
    distinct: Number(distinct),
    nulls: Number(nulls),
    min: boundOf(min),
    max: boundOf(max),
    bytes: isText(type) ? Number(bytes) : undefined,
  };
}
