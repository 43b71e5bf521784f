import type { RowSet } from '#compiler/bind/environment';
import { range } from '#shared/collections';
import { compareValues, formatValue } from '#shared/values/format';

/** What a SHOW statement lists. As in Doris, every cell goes out as text. */
export type Cell = string | number | boolean | undefined;

export interface Listing {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  /** The column that LIKE applies to; the first unless given. */
  readonly likeColumn?: string;
}

/** `columns` are separated by white space. */
export function listing(columns: string, rows: Listing['rows'], likeColumn?: string): Listing {
  return { columns: columns.trim().split(/\s+/), rows, likeColumn };
}

export const byName = <Item extends { name: string }>(items: readonly Item[]): Item[] =>
  items.toSorted((a, b) => compareValues(a.name, b.name));

export const textRows = ({ columns, rows }: RowSet): (string | undefined)[][] =>
  rows.map((row) => row.map((value, index) => (value === null ? undefined : formatValue(value, columns[index]!.type))));

/** As in Doris, a size takes the largest unit that it exceeds. */
export function dataSize(bytes: number): string {
  const unit = range(1, 5).filter((power) => bytes > 1024 ** power).length;
  return `${(bytes / 1024 ** unit).toFixed(3)} ${['B', 'KB', 'MB', 'GB', 'TB'][unit]}`;
}

/** A bar of one `>` per whole percent, and the percentage in Doris's spelling. */
export function graphAndPercent(part: number, whole: number): [string, string] {
  if (whole === 0) return ['', '0.00%'];
  const percent = (100 * part) / whole;
  return ['>'.repeat(Math.floor(percent)), part === whole ? '100.00%' : `${percent.toFixed(2).padStart(5, '0')} %`];
}
