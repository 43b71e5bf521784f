/** Counts, by SQL, how often each value of a key occurs in a loaded table, and how that would be at its full size. */
import { describeExpr } from '#compiler/explain/describe-expr';
import { listedPartitions, type Table } from '#compiler/schema/model';
import { isHot } from '#compiler/statistics/hot-values';
import { sumOf } from '#shared/collections';
import { literal } from '#shared/plan/expr';
import { isMaxBound } from '#shared/plan/partitions';
import { isTemporal } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { type TableFacts, tableSql } from '../workload/tables.ts';
import type { Connection } from './cluster.ts';
import { distinctAtFullSize } from './full-size.ts';
import { MIN_HOT_ROWS } from './loaded-statistics.ts';
import type { KeyProfile } from './spread.ts';

/** The hashes of this many of the most frequent values are fetched. So many more fill the buckets evenly. */
const MAX_PROFILED_VALUES = 50_000;
const HOTTEST_VALUES = 5;
/** Fewer pairs of rows with one key in one partition may be chance. */
const MIN_PAIRS = 20;
/** A sample that has this share of a key's values shows how they fill the buckets. */
const MOST_VALUES = 0.9;
/** For a date that is stored as the number yyyyMMdd. */
const DIGITS_BELOW: Readonly<Record<string, number>> = { month: 100, year: 10_000 };

interface Subject {
  readonly table: TableFacts;
  /** As the user has it: the cluster's table may have other partitions. */
  readonly definition: Table;
  readonly key: readonly number[];
}

/** Expressions that are equal for two rows when they are in one partition, or near enough. */
function partitionSql(table: Table): string[] {
  const names = table.partitionColumns.map((position) => quoteName(table.columns[position]!.name));
  if (table.partitionKind !== 'range') return names;
  const [name, { type }] = [names[0]!, table.columns[table.partitionColumns[0]!]!];
  const unit = table.partitionRule?.unit;
  if (unit) return [isTemporal(type) ? `date_trunc(${name}, '${unit}')` : `${name} DIV ${DIGITS_BELOW[unit] ?? 1}`];
  const uppers = listedPartitions(table).flatMap(({ bounds }) => {
    const upper = bounds.kind === 'range' ? bounds.upper[0] : undefined;
    return upper === undefined || isMaxBound(upper) ? [] : [describeExpr(literal(upper, type))];
  });
  const search = (from: number, to: number): string => {
    const middle = (from + to) >> 1;
    return from === to
      ? String(from)
      : `if(${name} < ${uppers[middle]}, ${search(from, middle)}, ${search(middle + 1, to)})`;
  };
  return uppers.length > 0 ? [search(0, uppers.length)] : [];
}

/**
 * The share of a key's values that one partition has. Two rows of one partition share a key that much more often than
 * any two rows do. Unlike a count of the values, this holds in a sample that has few rows in each partition.
 */
async function shareInPartition(
  connection: Connection,
  { table, definition, key }: Subject,
  pairs: number,
): Promise<number> {
  const parts = partitionSql(definition);
  if (parts.length === 0) return 1;
  const aliases = parts.map((_, index) => `p${index}`).join(', ');
  const keys = key.map((position) => quoteName(table.columns[position]!.name));
  const selected = [...parts.map((sql, at) => `${sql} AS p${at}`), ...keys.map((sql, at) => `${sql} AS k${at}`)];
  const [row] = await connection.query(
    `SELECT sum(same) AS same, sum(n * (n - 1)) AS every FROM (SELECT sum(n * (n - 1)) AS same, sum(n) AS n FROM
    (SELECT ${aliases}, count(*) AS n FROM (SELECT ${selected.join(', ')} FROM ${tableSql(table)}) r
    GROUP BY ${aliases}, ${keys.map((_, at) => `k${at}`).join(', ')}) k GROUP BY ${aliases}) p`,
  );
  const [same, every] = [Number(row!.same), Number(row!.every)];
  return same < MIN_PAIRS ? 1 : Math.min(1, pairs / (table.rows * (table.rows - 1)) / (same / every));
}

/** `stated` is what the statistics say. */
export async function measureProfile(
  connection: Connection,
  subject: Subject,
  stated: KeyProfile,
): Promise<KeyProfile> {
  const { table, key } = subject;
  const columns = key.map((position) => quoteName(table.columns[position]!.name));
  const aliases = key.map((_, index) => `k${index}`);
  const keySql = columns.map((column, index) => `${column} AS ${aliases[index]}`).join(', ');
  const counts = `SELECT ${keySql}, count(*) AS n FROM ${tableSql(table)} GROUP BY ${columns.join(', ')}`;
  const frequent = await connection.query(
    `SELECT *, crc32_internal(${aliases.join(', ')}) AS h FROM (${counts} ORDER BY n DESC LIMIT ${MAX_PROFILED_VALUES}) t`,
  );
  const hasNull = aliases.map((alias) => `${alias} IS NULL`).join(' OR ');
  const [totals] = await connection.query(
    `SELECT sum(n) AS r, count(*) AS d, sum(if(${hasNull}, n, 0)) AS z, sum(if(n = 1, 1, 0)) AS singles,
    sum(n * (n - 1)) AS pairs FROM (${counts}) t`,
  );
  const [countedRows, counted] = [Number(totals!.r), Number(totals!.d)];
  const isWhole = stated.rows === table.rows;
  const rows = isWhole ? countedRows : stated.rows;
  const factor = rows / countedRows || 1;
  const estimated = distinctAtFullSize(counted, Number(totals!.singles), countedRows, rows);
  const distinct = isWhole ? counted : Math.round(Math.max(estimated, stated.leastDistinct));

  const values = frequent
    .map((row) => ({ values: aliases.map((alias) => row[alias] ?? null), rows: Number(row.n), hash: Number(row.h) }))
    .sort((a, b) => b.rows - a.rows || a.hash - b.hash);
  // The values that tie for the last place may all come from one bucket.
  const listed = values.length < counted ? values.filter((value) => value.rows > values.at(-1)!.rows) : values;
  // A value that stands for many that the sample missed says nothing of its own bucket, unless it is hot.
  const isTelling = (value: { rows: number }): boolean =>
    counted >= distinct * MOST_VALUES || (value.rows >= MIN_HOT_ROWS && isHot(value.rows / countedRows, counted));
  const atFullSize = <T extends { rows: number }>(all: readonly T[]): T[] =>
    all.filter(isTelling).map((value) => ({ ...value, rows: value.rows * factor }));
  const hashes = atFullSize(listed);
  const inPartition = distinct * (await shareInPartition(connection, subject, Number(totals!.pairs)));
  // A sample by key leaves out the hot values that the statistics know, or takes them whole.
  const isStatedHotter = !isWhole && sumOf(stated.hashes, (one) => one.rows) > sumOf(hashes, (one) => one.rows);
  return {
    ...{ ...stated, rows, countedRows, distinct, isGuessed: false, nullRows: Number(totals!.z) * factor },
    ifFollowing: undefined,
    distinctPerPartition: Math.max(1, Math.round(Math.min(inPartition, stated.mostPerPartition))),
    ...(!isStatedHotter && {
      hashes,
      hottest: atFullSize(values.slice(0, HOTTEST_VALUES)).map((value) => ({
        values: value.values,
        rows: Math.round(value.rows),
      })),
    }),
  };
}
