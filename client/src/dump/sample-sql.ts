/**
 * The SQL that picks a sample. A row is taken if the hash of its key, as a fraction of the range, is below the share.
 *
 * The hash depends on the key's text alone, so equal values have it in every table, on Doris and on Colo. It is the
 * CRC-32 of the decimal digits of a CRC-32: a bucket is a remainder of the inner one, and the digits hide that.
 */
import { quoteName } from '#shared/values/format';
import type { Key, SourceTable } from './sample-keys.ts';

const HASH_RANGE = 2 ** 32;

function textSql(key: Key): string {
  const texts = key.map((name) => `ifnull(CAST(${quoteName(name)} AS STRING), '')`);
  return texts.length === 1 ? texts[0]! : `concat(${texts.join(", ',', ")})`;
}

export const hashSql = (key: Key): string => `crc32(CAST(crc32(${textSql(key)}) AS STRING))`;

export const hashIn = (key: Key, hashes: readonly number[]): string => `${hashSql(key)} IN (${hashes.join(', ')})`;

/** The rows of each of the `hot` values are picked one by one, and so are all rows if `key` is empty. */
export function pickSql(table: SourceTable, key: Key, hot: readonly number[], share: number): string {
  const limit = Math.round(share * HASH_RANGE);
  const ofRow = hashSql(table.columns.map(({ name }) => name));
  if (key.length === 0) return `${ofRow} < ${limit}`;
  return `${hot.length === 0 ? hashSql(key) : `if(${hashIn(key, hot)}, ${ofRow}, ${hashSql(key)})`} < ${limit}`;
}

/** The rows whose `key` is `otherKey` of one of the rows that `condition` takes from `other`. */
export function matchSql(key: Key, other: string, otherKey: Key, condition: string | undefined): string {
  const [own, others] = [key, otherKey].map((names) => (names.length === 1 ? quoteName(names[0]!) : textSql(names)));
  return `${own} IN (SELECT ${others} FROM ${quoteName(other)}${condition ? ` WHERE ${condition}` : ''})`;
}
