/**
 * The SQL that picks a sample. A row is taken if the MD5 of its key's text, as a fraction, is below the share.
 *
 * Doris and Colo agree on that hash, equal values have it in every table, and it has nothing to do with the CRC-32 that
 * picks a bucket. A smaller share picks a subset of what a larger one does.
 */
import { quoteName, quoteString } from '#shared/values/format';
import type { Key, SourceTable } from './sample-keys.ts';

const HEX_DIGITS = 12;

export function hashSql(key: Key): string {
  const texts = key.map((name) => `ifnull(CAST(${quoteName(name)} AS STRING), '')`);
  return `md5(${texts.length === 1 ? texts[0] : `concat(${texts.join(", ',', ")})`})`;
}

export const hashIn = (key: Key, hashes: readonly string[]): string =>
  `${hashSql(key)} IN (${hashes.map((hash) => quoteString(hash)).join(', ')})`;

/** The rows of each of the `hot` values are picked one by one, and so are all rows if `key` is empty. */
export function pickSql(table: SourceTable, key: Key, hot: readonly string[], share: number): string {
  const limit = Math.floor(share * 16 ** HEX_DIGITS)
    .toString(16)
    .padStart(HEX_DIGITS, '0');
  const ofRow = hashSql(table.columns.map(({ name }) => name));
  if (key.length === 0) return `${ofRow} < '${limit}'`;
  return `${hot.length === 0 ? hashSql(key) : `if(${hashIn(key, hot)}, ${ofRow}, ${hashSql(key)})`} < '${limit}'`;
}

/** The rows whose `key` is `otherKey` of one of the rows that `condition` takes from `other`. */
export function matchSql(key: Key, other: string, otherKey: Key, condition: string | undefined): string {
  const [own, others] = [key, otherKey].map((names) => (names.length === 1 ? quoteName(names[0]!) : hashSql(names)));
  return `${own} IN (SELECT ${others} FROM ${quoteName(other)}${condition ? ` WHERE ${condition}` : ''})`;
}
