/** Moves a date or time to the start or the end of its period. */
import { refused } from '../errors.ts';
import { DATE, INT, isTemporal, isText, type SqlType, STRING, type Value } from '../types.ts';
import { civilDate, daysFromCivil, daysOfMicros, floorDivide, microsOfDays, weekday } from '../values/calendar.ts';
import { excerpt } from '../values/format.ts';
import { readDateTime } from '../values/parse-time.ts';
import {
  addMonths,
  asResult,
  checkedResult,
  dateTimeOf,
  INTERVAL_UNITS,
  isBelowDay,
  isWrittenDate,
  type Moment,
  monthsApart,
  takesMoment,
  toMicros,
  UNIT_MICROS,
  UNIT_MONTHS,
} from './dates.ts';
import { type Resolver, type ScalarFunction, takes } from './definition.ts';

type Direction = 'floor' | 'ceil';

/** Periods are counted from here unless a call gives an origin. It is a Monday. */
const DEFAULT_ORIGIN = microsOfDays(daysFromCivil(1, 1, 1));

function roundToPeriod(
  micros: bigint,
  unit: string,
  direction: Direction,
  count = 1n,
  origin = DEFAULT_ORIGIN,
): bigint | undefined {
  const toMultiple = (value: bigint, size: bigint): bigint =>
    (direction === 'floor' ? floorDivide(value, size) : -floorDivide(-value, size)) * size;
  const unitMonths = UNIT_MONTHS[unit];
  if (!unitMonths) return origin + toMultiple(micros - origin, count * UNIT_MICROS[unit]!);
  const { months, lead } = monthsApart(origin, micros);
  const whole = months + (direction === 'floor' ? -Number(lead < 0n) : Number(lead > 0n));
  return addMonths(origin, Number(toMultiple(BigInt(whole), count * BigInt(unitMonths))));
}

/** The time, then how many units make a period, then the origin. Either of those two may be left out. */
function takesPeriod(unit: string): Resolver {
  return (types, constants) => {
    if (types.length < 1 || types.length > 3) return undefined;
    const [second, written] = [types[1], constants[1]];
    const isOrigin =
      types.length === 2 &&
      (isTemporal(second!) || (isText(second!) && (typeof written !== 'string' || readDateTime(written))));
    const times = [...types.keys()].filter((at) => at !== 1 || isOrigin);
    const isDate = (at: number): boolean => types[at]!.kind === 'date';
    const areDates = times.some(isDate) && times.every((at) => isDate(at) || isWrittenDate(constants[at]));
    const result = areDates && !isBelowDay(unit) ? DATE : dateTimeOf(types, constants, ...times);
    return { args: types.map((_, at): SqlType => (times.includes(at) ? result : INT)), result };
  };
}

function rounder(unit: string, direction: Direction): ScalarFunction {
  const name = `${unit}_${direction}`;
  return {
    names: [name],
    resolve: takesPeriod(unit),
    evaluate: ([moment, ...others]: [Moment, ...Moment[]], { args, result }) => {
      const count = args[1]?.kind === 'int' ? (others.shift() as bigint) : 1n;
      if (count < 1n) throw refused(`The period of ${name} must be positive, not ${count}`);
      const origin = others[0] === undefined ? undefined : toMicros(others[0]);
      return checkedResult(roundToPeriod(toMicros(moment), unit, direction, count, origin), result, name);
    },
  };
}

function truncate(moment: Moment, unit: string, result: SqlType): Value {
  if (!INTERVAL_UNITS.includes(unit))
    throw refused(`date_trunc takes one of ${INTERVAL_UNITS.join(', ')}, not '${excerpt(unit)}'`);
  const months = UNIT_MONTHS[unit];
  if (!months) return asResult(roundToPeriod(toMicros(moment), unit, 'floor'), result);
  // Reports run this on every row, so it is spared the origin's arithmetic.
  const { year, month } = civilDate(daysOfMicros(toMicros(moment)));
  return asResult(microsOfDays(daysFromCivil(year, month - ((month - 1) % months), 1)), result);
}

export const ROUNDING_UNITS: readonly string[] = INTERVAL_UNITS.filter((unit) => unit !== 'microsecond');

export const DATE_ROUNDING: readonly ScalarFunction[] = [
  ...ROUNDING_UNITS.flatMap((unit) => [rounder(unit, 'floor'), rounder(unit, 'ceil')]),
  {
    // The unit may come first or second.
    names: ['date_trunc'],
    resolve: (types, constants) => {
      const resolve = takesMoment([STRING], (moment) => moment);
      if (!INTERVAL_UNITS.includes(String(constants[0]).toLowerCase())) return resolve(types, constants);
      const swapped = resolve(types.toReversed(), constants.toReversed());
      return swapped && { ...swapped, args: swapped.args.toReversed() };
    },
    evaluate: (args: (Moment | string)[], { result }) => {
      const [moment, unit] = (typeof args[0] === 'string' ? args.toReversed() : args) as [Moment, string];
      return truncate(moment, unit.toLowerCase(), result);
    },
  },
  {
    names: ['to_monday'],
    resolve: takes([DATE], DATE),
    // In Doris the first week of 1970 starts on its Thursday.
    evaluate: ([days]: [number]) => (days >= 0 && days < 4 ? 0 : asResult(microsOfDays(days - weekday(days)), DATE)),
  },
  {
    names: ['last_day'],
    resolve: takes([DATE], DATE),
    evaluate: ([days]: [number]) => {
      const { year, month } = civilDate(days);
      return daysFromCivil(year, month + 1, 0);
    },
  },
];
