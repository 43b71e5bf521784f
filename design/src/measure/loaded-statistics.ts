/** Statistics of the loaded data, counted by SQL on the measuring cluster. */
import { livePartitions, type Table } from '#compiler/schema/model';
import { isHot } from '#compiler/statistics/hot-values';
import { groupBy, sumOf } from '#shared/collections';
import { isText, type SqlType, STRING, type Value } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { quoteName } from '#shared/values/format';
import { type TableFacts, tableSql } from '../workload/tables.ts';
import type { Connection } from './cluster.ts';
import type { SampleFigures } from './full-size.ts';

/** As many as Doris keeps. */
const MAX_HOT_VALUES = 10;
/** Chance alone may give a value fewer. */
export const MIN_HOT_ROWS = 10;

export const valueIn = (text: string | null | undefined, type: SqlType): Value | undefined =>
  typeof text === 'string' ? convertValue(text, STRING, type, true) : undefined;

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
): Promise<SampleFigures> {
  const { name, type } = table.columns[position]!;
  const counts = `SELECT ${quoteName(name)} AS v, count(*) AS n FROM ${tableSql(table)} GROUP BY 1`;
  const [row] = await connection.query(
    `SELECT count(v) AS d, sum(if(v IS NULL, n, 0)) AS z, min(v) AS min, max(v) AS max, max(if(v IS NULL, 0, n)) AS most,
    sum(if(v IS NOT NULL AND n = 1, 1, 0)) AS singles, ${isText(type) ? 'sum(length(v) * n)' : 'NULL'} AS bytes FROM (${counts}) t`,
  );
  const distinct = Number(row!.d);
  const isHotCount = (rows: number): boolean => rows >= MIN_HOT_ROWS && isHot(rows / table.rows, distinct);
  const frequent = isHotCount(Number(row!.most))
    ? await connection.query(
        `SELECT * FROM (${counts}) t WHERE v IS NOT NULL ORDER BY n DESC, v LIMIT ${MAX_HOT_VALUES}`,
      )
    : [];
  return {
    ...{ distinct, singles: Number(row!.singles), nulls: Number(row!.z) },
    ...{ min: valueIn(row!.min, type), max: valueIn(row!.max, type) },
    bytes: isText(type) ? Number(row!.bytes) : undefined,
    hotValues: frequent.flatMap(({ v, n }) => {
      const value = valueIn(v, type) ?? null;
      return value !== null && isHotCount(Number(n)) ? { value, share: Number(n) / table.rows } : [];
    }),
  };
}

/** The bytes of each of those columns as text, by position. */
export async function measureWidths(
  connection: Connection,
  table: TableFacts,
  positions: readonly number[],
): Promise<Map<number, number>> {
  if (positions.length === 0) return new Map();
  const sums = positions.map((at) => `sum(length(${quoteName(table.columns[at]!.name)})) AS c${at}`);
  const [row] = await connection.query(`SELECT ${sums.join(', ')} FROM ${tableSql(table)}`);
  return new Map(positions.map((at) => [at, Number(row![`c${at}`])]));
}
