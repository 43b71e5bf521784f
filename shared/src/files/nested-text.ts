/** Lists, structs and maps as JSON text, in which every number keeps the digits that it has in a column of its own. */
import { type Cell, NOT_FINITE, NOT_UTF8 } from './cell-text.ts';
import type { FileColumn } from './columnar.ts';

/** JSON text, in which null is spelled out. */
export type Json = NonNullable<Cell>;

/** JSON has no NaN or Infinity, so they become strings. */
export function scalarJson(cell: Cell, { type, isLiteral }: Pick<FileColumn, 'type' | 'isLiteral'>): Json {
  if (cell === null || cell === NOT_UTF8) return cell ?? 'null';
  if (type.kind === 'boolean') return String(cell === '1');
  return isLiteral && !NOT_FINITE.test(cell) ? cell : JSON.stringify(cell);
}

export const listJson = (items: readonly Json[]): Json => (items.includes(NOT_UTF8) ? NOT_UTF8 : `[${items.join()}]`);

/** Keys keep their order, and may repeat. One that is no string is put in quotes. */
export function objectJson(entries: readonly (readonly [key: Json, value: Json])[]): Json {
  const members: string[] = [];
  for (const [key, value] of entries) {
    if (key === NOT_UTF8 || value === NOT_UTF8) return NOT_UTF8;
    members.push(`${key.startsWith('"') ? key : JSON.stringify(key)}:${value}`);
  }
  return `{${members.join()}}`;
}
