/** Statistics of the loaded data, counted by SQL on the measuring cluster. */
import { livePartitions, type Table } from '#compiler/schema/model';
import type { ColumnFigures } from '#compiler/statistics/statistics';
import { groupBy, sumOf } from '#shared/collections';
import { isText, STRING, type Value } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { quoteName } from '#shared/values/format';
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
  const { name, type } = table.columns[position]!;
  const textBytes = isText(type) ? 'sum(length(v) * n)' : 'NULL';
  const [row] = await connection.query(
    `SELECT count(v) AS d, sum(if(v IS NULL, n, 0)) AS z, min(v) AS low, max(v) AS high, ${textBytes} AS b
    FROM (SELECT ${quoteName(name)} AS v, count(*) AS n FROM ${tableSql(table)} GROUP BY 1) t`,
  );
  const { d, z, low, high, b } = row!;
  const boundOf = (text: string | null | undefined): Value | undefined =>
    typeof text === 'string' ? convertValue(text, STRING, type, true) : undefined;
  return {
    distinct: Number(d),
    nulls: Number(z),
    min: boundOf(low),
    max: boundOf(high),
    bytes: isText(type) ? Number(b) : undefined,
  };
}
