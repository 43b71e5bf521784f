/** JavaScript values on their way to and from the server. No digit is lost in either direction. */
import { inspect } from 'node:util';
import { isDate } from 'node:util/types';
import type { TypeCastField } from 'mysql2';
import { refused } from '#shared/errors';
import { counted, quoteString } from '#shared/values/format';
import { tokensOf } from '../connection/statements.ts';

const NUMBER_TYPES = new Set(['TINY', 'SHORT', 'LONG', 'INT24', 'FLOAT', 'DOUBLE']);

export function cellOf(field: TypeCastField): string | number | null {
  const text = field.string('utf8');
  const isNumber = NUMBER_TYPES.has(field.type) || (field.type === 'LONGLONG' && Number.isSafeInteger(Number(text)));
  return text !== null && isNumber ? Number(text) : text;
}

/** Without a time at midnight, so that it also fits a DATE. */
const dateText = (date: Date): string =>
  date
    .toISOString()
    .replace(/(T00:00:00)?\.000Z|Z/, '')
    .replace('T', ' ');

/** SQL and JSON spell these alike, apart from their strings. */
function literalOf(value: unknown, quote: (text: string) => string): string {
  if (typeof value === 'string') return quote(value);
  if (isDate(value) && !Number.isNaN(value.getTime())) return quote(dateText(value));
  if (value === null || typeof value === 'boolean' || typeof value === 'bigint' || Number.isFinite(value))
    return String(value);
  throw refused(`${inspect(value)} is not a string, a finite number, a bigint, a boolean, a Date or null`);
}

function sqlOf(value: unknown): string {
  if (!Array.isArray(value)) return literalOf(value, quoteString);
  if (value.length === 0) throw refused('A parameter is an empty array, and SQL has no empty list');
  return value.map((item) => (Array.isArray(item) ? `(${sqlOf(item)})` : sqlOf(item))).join(', ');
}

/** A `?` in quotes or in a comment is left alone. */
export function bind(sql: string, params: readonly unknown[] = []): string {
  if (!Array.isArray(params)) throw refused(`The parameters must be an array, not ${inspect(params)}`);
  const marks = tokensOf(sql).filter(({ text }) => text === '?');
  if (marks.length !== params.length)
    throw refused(
      `The SQL has ${counted(marks.length, 'placeholder')}, but got ${counted(params.length, 'parameter')}`,
    );
  let [bound, copiedTo] = ['', 0];
  for (const [index, { start }] of marks.entries()) {
    // The spaces keep `1-?` from becoming a comment.
    bound += `${sql.slice(copiedTo, start)} ${sqlOf(params[index])} `;
    copiedTo = start + 1;
  }
  return bound + sql.slice(copiedTo);
}

/** A key whose value is undefined is left out, so its column gets its default. */
export function jsonLineOf(row: unknown): string {
  if (typeof row !== 'object' || row === null || Array.isArray(row))
    throw refused(`A row must be an object whose keys are column names, not ${inspect(row)}`);
  const members = Object.entries(row).flatMap(([key, value]) =>
    value === undefined ? [] : `${JSON.stringify(key)}:${literalOf(value, JSON.stringify)}`,
  );
  return `{${members.join(',')}}\n`;
}
