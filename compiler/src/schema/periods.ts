/** Cuts time into the numbered periods that a partition rule makes one partition for. */

import type { PartitionBounds } from '#shared/plan/load';
import { isInteger, type SqlType, type Value } from '#shared/types';
import {
  civilDate,
  daysFromCivil,
  daysOfMicros,
  floorDivide,
  formatDate,
  formatDateTime,
  MAX_DAY,
  MICROS_PER_DAY,
  MICROS_PER_SECOND,
  MIN_DAY,
  microsOfDays,
  weekday,
  withinCalendar,
  zeroPadded,
} from '#shared/values/calendar';
import { parseDateTime } from '#shared/values/parse-time';
import type { TimeUnit } from './model.ts';

export const TIME_UNITS: readonly TimeUnit[] = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'];

export interface Periods {
  readonly unit: TimeUnit;
  readonly offsetDays: number;
}

const LENGTHS: Readonly<Record<TimeUnit, { months: number } | { micros: bigint }>> = {
  year: { months: 12 },
  quarter: { months: 3 },
  month: { months: 1 },
  week: { micros: 7n * MICROS_PER_DAY },
  day: { micros: MICROS_PER_DAY },
  hour: { micros: 3600n * MICROS_PER_SECOND },
  minute: { micros: 60n * MICROS_PER_SECOND },
  second: { micros: MICROS_PER_SECOND },
};
const FIRST_MONDAY = daysFromCivil(1970, 1, 5);

const originOf = ({ unit, offsetDays }: Periods): bigint =>
  microsOfDays(offsetDays + (unit === 'week' ? FIRST_MONDAY : 0));

/** The number of the period that holds a time, given in microseconds since 1970. */
export function periodOf(micros: bigint, periods: Periods): number {
  const [length, shifted] = [LENGTHS[periods.unit], micros - originOf(periods)];
  if ('micros' in length) return Number(floorDivide(shifted, length.micros));
  const { year, month } = civilDate(daysOfMicros(shifted));
  return Math.floor((year * 12 + month - 1) / length.months);
}

export function periodStart(period: number, periods: Periods): bigint {
  const length = LENGTHS[periods.unit];
  if ('micros' in length) return BigInt(period) * length.micros + originOf(periods);
  const months = period * length.months;
  return microsOfDays(daysFromCivil(Math.floor(months / 12), (months % 12) + 1, 1)) + originOf(periods);
}

/** Undefined for a period that starts outside the years 0 to 9999. */
export function calendarStart(period: number, periods: Periods): bigint | undefined {
  const [first, last] = [periodOf(microsOfDays(MIN_DAY), periods), periodOf(microsOfDays(MAX_DAY + 1) - 1n, periods)];
  return period < first || period > last ? undefined : withinCalendar(periodStart(period, periods));
}

/** The time that a partition column's value stands for. A dynamic rule reads an integer as the digits of a date. */
export function timeOf(value: Value, type: SqlType): bigint | undefined {
  if (value === null) return undefined;
  if (type.kind === 'date') return microsOfDays(Number(value));
  return type.kind === 'datetime' ? BigInt(value) : parseDateTime(String(value));
}

/** A time as a partition's bound on a column of this type. */
export function timeText(micros: bigint, type: SqlType): string {
  if (isInteger(type)) return formatDate(daysOfMicros(micros)).replaceAll('-', '');
  return type.kind === 'date' ? formatDate(daysOfMicros(micros)) : formatDateTime(micros, 0);
}

/** The value that stands for a time in a partition column of this type. */
export function keyAt(micros: bigint, type: SqlType): Value {
  if (type.kind === 'datetime') return micros;
  if (type.kind === 'date') return daysOfMicros(micros);
  return isInteger(type) ? BigInt(timeText(micros, type)) : timeText(micros, type);
}

/** The range of one period on a column of this type. At the ends of the calendar it is open. */
export function periodBounds(period: number, periods: Periods, type: SqlType): PartitionBounds & { kind: 'range' } {
  const [start, end] = [periodStart(period, periods), periodStart(period + 1, periods)];
  return {
    kind: 'range',
    lower: [start > microsOfDays(MIN_DAY) ? keyAt(start, type) : null],
    upper: [end < microsOfDays(MAX_DAY + 1) ? keyAt(end, type) : { isMax: true }],
  };
}

const NAME_DIGITS: Partial<Record<TimeUnit, number>> = { year: 4, month: 6, day: 8, hour: 10 };

/** A time down to its unit, as the name of a partition has it. */
export const periodDigits = (micros: bigint, unit: TimeUnit): string =>
  formatDateTime(micros, 0).replace(/\D/g, '').slice(0, NAME_DIGITS[unit]);

export const MONDAY = 0;
export const SUNDAY = 6;

/** Such as `2024_07`, where the first of January is in week 1. */
export function weekName(days: number, firstWeekday: number): string {
  const { year } = civilDate(days);
  const startOf = (day: number): number => day - ((weekday(day) - firstWeekday + 7) % 7);
  return `${year}_${zeroPadded((startOf(days) - startOf(daysFromCivil(year, 1, 1))) / 7 + 1)}`;
}
