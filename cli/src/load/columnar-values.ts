/** Typed values of Parquet and Arrow files as cells. */
import { floorDivide, formatDate, formatDateTime, MAX_DAY, MIN_DAY, withinCalendar } from '#shared/values/calendar';
import type { Cell, Row } from './source.ts';

const BATCH_ROWS = 1024;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** A value outside the calendar is left as words, which no date column takes. */
export const dateText = (days: number): string =>
  days >= MIN_DAY && days <= MAX_DAY ? formatDate(days) : `day ${days} after 1970`;

export function timestampText(count: bigint, unitsPerSecond: bigint): string {
  const micros = withinCalendar(floorDivide(count * 1_000_000n, unitsPerSecond));
  if (micros === undefined) return `second ${count / unitsPerSecond} after 1970`;
  return formatDateTime(micros, micros % 1_000_000n === 0n ? 0 : 6);
}

export const timeText = (count: bigint, unitsPerSecond: bigint): string =>
  timestampText(count, unitsPerSecond).slice('1970-01-01 '.length);

/** Any value without a reading of its own. Lists and structs become JSON. */
export function cellOf(value: unknown): Cell {
  if (typeof value === 'string') return value;
  if (value instanceof Uint8Array) return utf8.decode(value);
  if (typeof value !== 'object') return { text: String(value) };
  const exact = (_: string, part: unknown): unknown => {
    if (typeof part !== 'bigint') return part;
    return Number.isSafeInteger(Number(part)) ? Number(part) : String(part);
  };
  return { text: JSON.stringify(value, exact) };
}

/** `columns` give each one's cell in a row; `rowsBefore` is how many rows of the file came earlier. */
export function* rowBatches(
  columns: readonly ((row: number) => Cell)[],
  count: number,
  rowsBefore: number,
): Generator<Row[]> {
  for (let start = 0; start < count; start += BATCH_ROWS) {
    const rows: Row[] = [];
    for (let row = start; row < Math.min(count, start + BATCH_ROWS); row++) {
      const line = rowsBefore + row + 1;
      try {
        rows.push({ line, cells: columns.map((cellAt) => cellAt(row)) });
      } catch (error) {
        if (!(error instanceof TypeError && 'code' in error)) throw error;
        rows.push({ line, cells: [], fault: 'a binary value is not UTF-8 text' });
      }
    }
    yield rows;
  }
}
