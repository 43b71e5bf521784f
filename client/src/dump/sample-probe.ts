/** Asks the server whether a key would give a fair sample of a table. */
import { counted, formatCount, quoteName } from '#shared/values/format';
import type { SqlClient } from '../connection/sql-client.ts';
import type { Key, SourceTable } from './sample-keys.ts';
import { hashSql, pickSql } from './sample-sql.ts';

/** A value is hot if its rows alone would be this much of the sample. Taken or left whole, it would bend the sample. */
const HOT_SHARE_OF_SAMPLE = 0.01;
const MIN_HOT_ROWS = 100;
const MAX_HOT_VALUES = 1000;
/** Hot values are looked for among this many rows, so that the server never groups a whole large table. */
const SEARCHED_ROWS = 2_000_000;
const MIN_SIGHTINGS = 20;
const MIN_VALUES = 30;
/** How far the rows taken may be from the share, besides what chance does to a tiny sample. */
const TOLERANCE = 0.25;
const CHANCE_ROWS = 30;

/** `hot` are the hashes of the key's hot values. */
export type Probe = { readonly hot: readonly number[]; readonly flaw?: undefined } | { readonly flaw: string };

async function hotValues(client: SqlClient, { name, rows }: SourceTable, key: Key, share: number): Promise<number[]> {
  const searched = Math.min(1, SEARCHED_ROWS / rows);
  const hotRows = Math.max(MIN_HOT_ROWS, HOT_SHARE_OF_SAMPLE * share * rows);
  const sightings = Math.max(MIN_SIGHTINGS, Math.round(hotRows * searched));
  const hashes = await client.firstCells(
    `SELECT ${hashSql(key)} AS h FROM ${quoteName(name)} ${searched < 1 ? `WHERE rand() < ${searched.toFixed(12)}` : ''}
    GROUP BY ${key.map(quoteName).join(', ')} HAVING count(*) > ${sightings} LIMIT ${MAX_HOT_VALUES + 1}`,
  );
  return hashes.map(Number);
}

export async function probeKey(client: SqlClient, table: SourceTable, key: Key, share: number): Promise<Probe> {
  const hot = await hotValues(client, table, key, share);
  if (hot.length > MAX_HOT_VALUES) return { flaw: 'too many of its values are hot' };
  const [row] = await client.query(
    `SELECT count(*) AS taken, count(DISTINCT ${hashSql(key)}) AS kinds FROM ${quoteName(table.name)}
    WHERE ${pickSql(table, key, hot, share)}`,
  );
  const [taken, values, wanted] = [Number(row?.taken), Number(row?.kinds), Math.round(share * table.rows)];
  if (values - hot.length < Math.min(MIN_VALUES, Math.floor(wanted / 10)))
    return { flaw: `the sample would have only ${counted(values, 'value')} of it` };
  if (Math.abs(taken - wanted) > TOLERANCE * wanted + CHANCE_ROWS)
    return { flaw: `it would take ${formatCount(taken)} rows, not about ${formatCount(wanted)}` };
  return { hot };
}
