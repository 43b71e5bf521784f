/** Counts, by SQL, how often each value of a key occurs in a loaded table. */
import { sumOf } from '#shared/collections';
import { quoteName } from '#shared/values/format';
import { type TableFacts, tableSql } from '../workload/tables.ts';
import type { Connection } from './cluster.ts';
import { guessedProfile, type KeyProfile } from './spread.ts';

/** The hashes of this many of the most frequent values are fetched. So many more fill the buckets evenly. */
const MAX_PROFILED_VALUES = 50_000;
const HOTTEST_VALUES = 5;

export async function measureProfile(
  connection: Connection,
  table: TableFacts,
  key: readonly number[],
): Promise<KeyProfile> {
  const columns = key.map((position) => quoteName(table.columns[position]!.name));
  const aliases = key.map((_, index) => `k${index}`);
  const counts = `SELECT ${columns.map((column, index) => `${column} AS ${aliases[index]}`).join(', ')}, count(*) AS n
    FROM ${tableSql(table)} GROUP BY ${columns.join(', ')}`;
  const frequent = await connection.query(
    `SELECT *, crc32_internal(${aliases.join(', ')}) AS h FROM (${counts} ORDER BY n DESC LIMIT ${MAX_PROFILED_VALUES}) t`,
  );
  const values = frequent
    .map((row) => ({ values: aliases.map((alias) => row[alias] ?? null), rows: Number(row.n), hash: Number(row.h) }))
    .sort((a, b) => b.rows - a.rows || a.hash - b.hash);
  const hottest = values.slice(0, HOTTEST_VALUES).map(({ values, rows }) => ({ values, rows }));
  if (values.length < MAX_PROFILED_VALUES) {
    const nullRows = sumOf(values, (value) => (value.values.includes(null) ? value.rows : 0));
    const rows = sumOf(values, (value) => value.rows);
    return { ...guessedProfile(table, key, rows, values.length), nullRows, hottest, hashes: values };
  }
  const hasNull = aliases.map((alias) => `${alias} IS NULL`).join(' OR ');
  const [totals] = await connection.query(
    `SELECT sum(n) AS r, count(*) AS d, sum(if(${hasNull}, n, 0)) AS z FROM (${counts}) t`,
  );
  // The values that tie for the last place may all come from one bucket.
  const hashes = values.filter(({ rows }) => rows > values.at(-1)!.rows);
  return {
    ...guessedProfile(table, key, Number(totals!.r), Number(totals!.d)),
    nullRows: Number(totals!.z),
    hottest,
    hashes,
  };
}
