/** Adding to dates, and the differences between them. */
import { refused } from '../errors.ts';
import { BIGINT, BOOLEAN, DATE, DATETIME, DATETIME_MICROS, DOUBLE, INT, type SqlType, STRING } from '../types.ts';
import { civilDate, daysInMonth, microsOfDays, weekday } from '../values/calendar.ts';
import { ENGLISH_NAMES } from '../values/calendar-names.ts';
import { absolute } from '../values/decimal.ts';
import { excerpt } from '../values/format.ts';
import { fullYear } from '../values/parse-time.ts';
import {
  addMonths,
  asResult,
  checkedResult,
  isBelowDay,
  keepingDates,
  type Moment,
  monthsApart,
  takesMoment,
  toMicros,
  UNIT_MICROS,
  UNIT_MONTHS,
  UNITS,
} from './dates.ts';
import { type ScalarFunction, takes } from './definition.ts';

const ALIASES: Readonly<Record<string, string[]>> = {
  days_add: ['date_add', 'adddate'],
  days_sub: ['date_sub', 'subdate'],
  months_add: ['add_months'],
};

function shiftedType(moment: SqlType, unit: string): SqlType {
  if (unit === 'microsecond' || unit === 'millisecond') return DATETIME_MICROS;
  return isBelowDay(unit) && moment.kind === 'date' ? DATETIME : moment;
}

function adder(unit: string, suffix: 'add' | 'sub'): ScalarFunction {
  const name = `${unit}s_${suffix}`;
  return {
    names: [name, ...(ALIASES[name] ?? [])],
    resolve: keepingDates(takesMoment([BIGINT], (moment) => shiftedType(moment, unit))),
    evaluate: ([moment, amount]: [Moment, bigint], { result }) => {
      const count = suffix === 'add' ? amount : -amount;
      const months = UNIT_MONTHS[unit];
      const micros = toMicros(moment);
      return asResult(months ? addMonths(micros, Number(count) * months) : micros + count * UNIT_MICROS[unit]!, result);
    },
  };
}

/** How the amount of each is written. Its sign is that of the first field. */
const COMPOUND_FORMS: Readonly<Record<string, string>> = {
  day_hour: 'day hour',
  day_second: 'day hour:minute:second',
  minute_second: 'minute:second',
  second_microsecond: 'second.microsecond',
};
export const COMPOUND_UNITS: readonly string[] = Object.keys(COMPOUND_FORMS);
const MAX_AMOUNT_LENGTH = 200;

function compoundAdder(unit: string): ScalarFunction {
  const [name, form] = [`${unit}_add`, COMPOUND_FORMS[unit]!];
  const units = form.split(/\W/);
  const pattern = new RegExp(`^${form.replace('.', '\\.').replace(/\w+/g, String.raw`\s*([+-]?\d+)\s*`)}$`);
  const sizeOf = (field: string, index: number): bigint =>
    units[index] === 'microsecond'
      ? BigInt(field.replace(/^[+-]/, '').padEnd(6, '0'))
      : absolute(BigInt(field)) * UNIT_MICROS[units[index]!]!;
  return {
    names: [name],
    resolve: takesMoment([STRING], (moment) => shiftedType(moment, units.at(-1)!)),
    evaluate: ([moment, amount]: [Moment, string], { result }) => {
      const fields = amount.length > MAX_AMOUNT_LENGTH ? undefined : pattern.exec(amount)?.slice(1);
      if (!fields) throw refused(`An INTERVAL of ${unit.toUpperCase()} is written '${form}', not '${excerpt(amount)}'`);
      const size = fields.reduce((sum, field, index) => sum + sizeOf(field, index), 0n);
      return checkedResult(toMicros(moment) + (BigInt(fields[0]!) < 0n ? -size : size), result, name);
    },
  };
}

function wholeMonthsBetween(earlier: bigint, later: bigint): number {
  if (later < earlier) return -wholeMonthsBetween(later, earlier);
  const { months, lead } = monthsApart(earlier, later);
  return months - (lead < 0n ? 1 : 0);
}

function differ(unit: string): ScalarFunction {
  return {
    names: [`${unit}s_diff`],
    resolve: takes([DATETIME_MICROS, DATETIME_MICROS], BIGINT),
    evaluate: ([end, start]: [bigint, bigint]) => {
      const months = UNIT_MONTHS[unit];
      return months ? BigInt(Math.trunc(wholeMonthsBetween(start, end) / months)) : (end - start) / UNIT_MICROS[unit]!;
    },
  };
}

/** A day counts as 1/31 of a month, except between the last days of two months. */
function monthsBetween([end, start, rounds = true]: [number, number, boolean?]): number {
  const [to, from] = [civilDate(end), civilDate(start)];
  const areLastDays = [to, from].every(({ year, month, day }) => day === daysInMonth(year, month));
  const months = (to.year - from.year) * 12 + to.month - from.month + (areLastDays ? 0 : (to.day - from.day) / 31);
  return rounds ? Number(months.toFixed(8)) : months;
}

function nextDay(days: number, name: string): number {
  const spellings = (day: string): string[] => [day, day.slice(0, 3), day.slice(0, 2)];
  const wanted = ENGLISH_NAMES.days.findIndex((day) => spellings(day.toLowerCase()).includes(name.toLowerCase()));
  if (wanted < 0) throw refused(`next_day takes the name of a weekday, not '${excerpt(name)}'`);
  return days + ((wanted - weekday(days) + 6) % 7) + 1;
}

const periodYear = (year: bigint): bigint => (year < 100n ? BigInt(fullYear(Number(year))) : year);

/** A period is a month that is written as YYYYMM or YYMM. */
function monthsOfPeriod(period: bigint): bigint {
  const month = period % 100n;
  if (month < 1n || month > 12n) throw refused(`${period} is not a period such as 202401`);
  return periodYear(period / 100n) * 12n + month - 1n;
}

export const DATE_ARITHMETIC: readonly ScalarFunction[] = [
  ...UNITS.flatMap((unit) => [adder(unit, 'add'), adder(unit, 'sub'), differ(unit)]),
  ...COMPOUND_UNITS.map(compoundAdder),
  {
    names: ['datediff'],
    resolve: takes([DATE, DATE], INT),
    evaluate: ([end, start]: [number, number]) => BigInt(end - start),
  },
  { names: ['months_between'], resolve: takes([DATE, DATE, BOOLEAN], DOUBLE, 1), evaluate: monthsBetween },
  {
    names: ['next_day'],
    resolve: takes([DATE, STRING], DATE),
    evaluate: ([days, name]: [number, string]) => checkedResult(microsOfDays(nextDay(days, name)), DATE, 'next_day'),
  },
  {
    names: ['period_add'],
    resolve: takes([BIGINT, BIGINT], BIGINT),
    evaluate: ([period, count]: [bigint, bigint]) => {
      // As in Doris and MySQL, a month before the year 0 wraps around.
      const months = BigInt.asUintN(64, monthsOfPeriod(period) + count);
      return BigInt.asIntN(64, periodYear(months / 12n) * 100n + (months % 12n) + 1n);
    },
  },
  {
    names: ['period_diff'],
    resolve: takes([BIGINT, BIGINT], BIGINT),
    evaluate: ([end, start]: [bigint, bigint]) => monthsOfPeriod(end) - monthsOfPeriod(start),
  },
];
