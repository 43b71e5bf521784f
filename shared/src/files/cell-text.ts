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
  zeroPadded,
} from '../values/calendar.ts';
import { formatDecimal } from '../values/decimal.ts';
import { counted } from '../values/format.ts';

export const NOT_UTF8: unique symbol = Symbol('not UTF-8');
export type Cell = string | null | typeof NOT_UTF8;

export const NOT_UTF8_CAUSE = 'the text is not UTF-8';

/** As Doris reads them. No FLOAT or DOUBLE here holds one. */
export const NOT_FINITE = /^\s*[+-]?(?:nan|inf|infinity)\s*$/i;
export const NOT_FINITE_CAUSE = 'Colo stores neither NaN nor Infinity';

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

/** `ticks` counts units of 10^-`digits` seconds since 1970. */
export function timestampText(ticks: bigint, digits: number): string {
  const micros = digits > 6 ? floorDivide(ticks, powerOfTen(digits - 6)) : ticks * powerOfTen(6 - digits);
  if (withinCalendar(micros) === undefined) return `microsecond ${micros} since 1970`;
  const nanos = digits > 6 ? ticks - micros * powerOfTen(digits - 6) : 0n;
  if (nanos > 0n) return formatDateTime(micros, 6) + zeroPadded(Number(nanos), digits - 6);
  return formatDateTime(micros, micros % MICROS_PER_SECOND === 0n ? 0 : Math.min(digits, 6));
}

/** For a DATETIME, which would round the nanoseconds of a `timestampText` where Doris cuts them off. */
export const withoutNanoseconds = (text: string): string => text.replace(/(?<=\.\d{6})\d+$/, '');

/** A day's last moment may be stored as 24:00:00. */
export function timeText(ticks: bigint, digits: number): string {
  const hours = floorDivide(ticks, 3600n * powerOfTen(digits));
  return zeroPadded(Number(hours)) + timestampText(ticks, digits).slice('1970-01-01 00'.length);
}

/** Such as `14 months` or `2 days 0.500 seconds`. The units stay apart, since neither is a fixed number of the next. */
export function intervalText(months: number, days: number, ticks: bigint, digits: number): string {
  const seconds = formatDecimal(ticks, digits).replace(/\.0+$/, '');
  const parts = [months !== 0 && counted(months, 'month'), days !== 0 && counted(days, 'day')].filter(Boolean);
  if (ticks !== 0n || parts.length === 0) parts.push(seconds === '1' ? '1 second' : `${seconds} seconds`);
  return parts.join(' ');
}

export const uuidText = (bytes: Uint8Array): string =>
  Buffer.from(bytes)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
