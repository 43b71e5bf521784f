/** The stored values of Parquet and Arrow as text that converts to a column's type without loss. */
import { powerOfTen } from '../types.ts';
import {
  floorDivide,
  formatDate,
  formatDateTime,
  MAX_DAY,
  MICROS_PER_SECOND,
  MIN_DAY,
  withinCalendar,
} from '../values/calendar.ts';
import { formatDecimal } from '../values/decimal.ts';

export const NOT_UTF8: unique symbol = Symbol('not UTF-8');
export type Cell = string | null | typeof NOT_UTF8;

/** Beyond any real file's. A damaged one could ask for a billion digits. */
const MAX_SCALE = 1000;

const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function bytesText(bytes: Uint8Array): Cell {
  try {
    return decoder.decode(bytes);
  } catch {
    return NOT_UTF8;
  }
}

export function decimalText(unscaled: bigint, scale: number): string {
  if (Math.abs(scale) > MAX_SCALE) throw new Error(`a decimal has a scale of ${scale}`);
  return scale < 0 ? String(unscaled * powerOfTen(-scale)) : formatDecimal(unscaled, scale);
}

/** A day outside the calendar gets text that no date column takes. */
export function dateText(days: number): string {
  return days >= MIN_DAY && days <= MAX_DAY ? formatDate(days) : `day ${days} since 1970`;
}

/** `ticks` counts units of 10^-`digits` seconds since 1970. Nanoseconds are cut to microseconds. */
export function timestampText(ticks: bigint, digits: number): string {
  const micros = digits > 6 ? floorDivide(ticks, powerOfTen(digits - 6)) : ticks * powerOfTen(6 - digits);
  if (withinCalendar(micros) === undefined) return `microsecond ${micros} since 1970`;
  return formatDateTime(micros, micros % MICROS_PER_SECOND === 0n ? 0 : Math.min(digits, 6));
}

export const timeText = (ticks: bigint, digits: number): string =>
  timestampText(ticks, digits).slice('1970-01-01 '.length);

/** Any value without a reading of its own. Lists and structs become JSON, with integers beyond a double's as strings. */
export function otherText(value: unknown): Cell {
  if (value === NOT_UTF8) return value;
  if (value instanceof Uint8Array) return bytesText(value);
  if (typeof value !== 'object') return String(value);
  let isUtf8 = true;
  const json = JSON.stringify(value, (_: string, part: unknown): unknown => {
    if (part === NOT_UTF8) isUtf8 = false;
    if (typeof part !== 'bigint') return part;
    return Number.isSafeInteger(Number(part)) ? Number(part) : String(part);
  });
  return isUtf8 ? json : NOT_UTF8;
}
