/** What the families of date functions share: units, and how a DATE or DATETIME is taken and given. */
import { ColoError } from '../errors.ts';
import { DATE, isTemporal, type SqlType, type Value } from '../types.ts';
import {
  civilTime,
  daysFromCivil,
  daysInMonth,
  daysOfMicros,
  MICROS_PER_DAY,
  MICROS_PER_SECOND,
  microsFromCivil,
  microsOfDays,
  withinCalendar,
} from '../values/calendar.ts';
import { readDateTime, writtenScale } from '../values/parse-time.ts';
import { type Resolver, secondDigits } from './definition.ts';

/** A DATE's days or a DATETIME's microseconds. */
export type Moment = number | bigint;

export const UNIT_MICROS: Readonly<Record<string, bigint>> = {
  microsecond: 1n,
  millisecond: 1000n,
  second: MICROS_PER_SECOND,
  minute: 60n * MICROS_PER_SECOND,
  hour: 3600n * MICROS_PER_SECOND,
  day: MICROS_PER_DAY,
  week: 7n * MICROS_PER_DAY,
};
export const UNIT_MONTHS: Readonly<Record<string, number>> = { month: 1, quarter: 3, year: 12 };
export const UNITS: readonly string[] = [...Object.keys(UNIT_MICROS), ...Object.keys(UNIT_MONTHS)];
/** Those that may follow INTERVAL. */
export const INTERVAL_UNITS: readonly string[] = UNITS.filter((unit) => unit !== 'millisecond');

export const isBelowDay = (unit: string): boolean => (UNIT_MICROS[unit] ?? MICROS_PER_DAY) < MICROS_PER_DAY;

export const toMicros = (moment: Moment): bigint => (typeof moment === 'number' ? microsOfDays(moment) : moment);

/** NULL outside the years 0 to 9999. */
export function asResult(micros: bigint | undefined, type: SqlType): Value {
  if (micros === undefined || withinCalendar(micros) === undefined) return null;
  return type.kind === 'date' ? daysOfMicros(micros) : micros;
}

/** An error outside the years 0 to 9999. */
export function checkedResult(micros: bigint | undefined, type: SqlType, name: string): Value {
  const result = asResult(micros, type);
  if (result === null) throw new ColoError('outOfRange', `The result of ${name} is out of range`);
  return result;
}

/** Text in quotes has as many digits of a second as it is written with. */
export const scaleOfArgument = (type: SqlType, constant?: Value): number =>
  typeof constant === 'string' ? writtenScale(constant) : secondDigits(type);

/** The DATETIME that holds the arguments at these positions. */
export function dateTimeOf(
  types: readonly SqlType[],
  constants: readonly (Value | undefined)[],
  ...positions: number[]
): SqlType {
  return { kind: 'datetime', scale: Math.max(...positions.map((at) => scaleOfArgument(types[at]!, constants[at]))) };
}

const MAX_DATE_LENGTH = 'YYYY-MM-DD'.length;

export const isWrittenDate = (constant?: Value): boolean =>
  typeof constant === 'string' && constant.trim().length <= MAX_DATE_LENGTH && readDateTime(constant) !== undefined;

/** A DATE or DATETIME, then other parameters, of which the last `optional` may be left out. */
export function takesMoment(
  others: readonly SqlType[],
  resultOf: (moment: SqlType) => SqlType,
  optional = 0,
): Resolver {
  return (types, constants) => {
    if (types.length > others.length + 1 || types.length < others.length + 1 - optional) return undefined;
    const moment = isTemporal(types[0]!) ? types[0]! : dateTimeOf(types, constants, 0);
    return { args: [moment, ...others].slice(0, types.length), result: resultOf(moment) };
  };
}

/** A date in quotes, with no time, is a DATE to this function. */
export const keepingDates =
  (resolve: Resolver): Resolver =>
  (types, constants) =>
    resolve(isWrittenDate(constants[0]) ? types.with(0, DATE) : types, constants);

/** A day that the month lacks becomes its last. */
export function addMonths(micros: bigint, count: number): bigint | undefined {
  const time = civilTime(micros);
  const months = time.year * 12 + time.month - 1 + count;
  const [year, month] = [Math.floor(months / 12), (months % 12) + 1];
  const { hour, minute, second, microsecond } = time;
  const day = Math.min(time.day, daysInMonth(year, month));
  return microsFromCivil({ year, month, day, hour, minute, second, microsecond });
}

/** The months from the start of one month to that of another, and how much further into its month `to` is. */
export function monthsApart(from: bigint, to: bigint): { months: number; lead: bigint } {
  const [start, end] = [civilTime(from), civilTime(to)];
  const monthStarts = microsOfDays(daysFromCivil(end.year, end.month, 1) - daysFromCivil(start.year, start.month, 1));
  return { months: (end.year - start.year) * 12 + end.month - start.month, lead: to - from - monthStarts };
}
