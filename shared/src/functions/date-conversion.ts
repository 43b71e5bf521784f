/** Dates to and from text and day numbers. */
import { refused } from '../errors.ts';
import { DATE, DATETIME, DATETIME_MICROS, INT, STRING, type Value } from '../types.ts';
import {
  dayNumber,
  daysFromCivil,
  daysOfDayNumber,
  formatDate,
  formatDateTime,
  microsOfDays,
} from '../values/calendar.ts';
import { readDateTime } from '../values/parse-time.ts';
import { formatByPattern, parseByPattern, patternHasTime } from './date-patterns.ts';
import { asResult, type Moment, takesMoment, toMicros } from './dates.ts';
import { type ScalarFunction, takes } from './definition.ts';
import { firstWeekStart, ISO_MODE } from './weeks.ts';

const daysAfter = (days: number, count: number): number => daysOfDayNumber(dayNumber(days) + count);

/** A calendar date, a day of a year or a day of a week. A month, day or weekday that is left out is the first. */
function parseIsoDate(text: string): bigint | undefined {
  const [, digits, rest = ''] = /^(\d{4})(.{0,6})$/.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const year = Number(digits);
  if (/^(\d{4}|(-\d\d){0,2})$/.test(rest))
    return readDateTime(digits + `${rest.replaceAll('-', '')}0101`.slice(0, 4))?.wholeSeconds;
  if (/^-?\d{3}$/.test(rest)) {
    const days = daysAfter(daysFromCivil(year, 1, 1), Number(rest.slice(-3)) - 1);
    return days < daysFromCivil(year + 1, 1, 1) ? microsOfDays(days) : undefined;
  }
  const [, , week = '0', day = '1'] = /^(-?)W(\d\d)(?:\1([1-7]))?$/.exec(rest) ?? [];
  if (Number(week) < 1 || Number(week) > 53) return undefined;
  return microsOfDays(daysAfter(firstWeekStart(year, ISO_MODE), (Number(week) - 1) * 7 + Number(day) - 1));
}

/** The patterns of a DATE, a DATETIME and a TIME. */
const STANDARD_PATTERNS: ReadonlyMap<string, readonly string[]> = new Map([
  ['USA', ['%m.%d.%Y', '%Y-%m-%d %H.%i.%s', '%h:%i:%s %p']],
  ['EUR', ['%d.%m.%Y', '%Y-%m-%d %H.%i.%s', '%H.%i.%s']],
  ['ISO', ['%Y-%m-%d', '%Y-%m-%d %H:%i:%s', '%H:%i:%s']],
  ['JIS', ['%Y-%m-%d', '%Y-%m-%d %H:%i:%s', '%H:%i:%s']],
  ['INTERNAL', ['%Y%m%d', '%Y%m%d%H%i%s', '%H%i%s']],
]);

function standardPattern([type, standard]: [string, string]): Value {
  const position = ['DATE', 'DATETIME', 'TIME'].indexOf(type);
  if (position < 0) throw refused('get_format takes DATE, DATETIME or TIME');
  return STANDARD_PATTERNS.get(standard.toUpperCase())?.[position] ?? null;
}

export const DATE_CONVERSION: readonly ScalarFunction[] = [
  {
    names: ['date', 'to_date', 'datev2', 'to_datev2'],
    resolve: takes([DATE], DATE),
    evaluate: ([days]: [number]) => days,
  },
  {
    names: ['makedate'],
    resolve: takes([INT, INT], DATE),
    evaluate: ([year, day]: [bigint, bigint]) =>
      day < 1n || year < 0n || year > 9999n
        ? null
        : asResult(microsOfDays(daysFromCivil(Number(year), 1, 1) + Number(day) - 1), DATE),
  },
  {
    names: ['from_days'],
    resolve: takes([INT], DATE),
    evaluate: ([number]: [bigint]) => asResult(microsOfDays(daysOfDayNumber(Number(number))), DATE),
  },
  {
    names: ['date_format'],
    resolve: takesMoment([STRING], () => STRING),
    evaluate: ([moment, pattern]: [Moment, string]) => formatByPattern(toMicros(moment), pattern),
  },
  {
    names: ['str_to_date'],
    resolve: (types, constants) => {
      const pattern = constants[1];
      if (typeof pattern !== 'string' || pattern.includes('%f'))
        return takes([STRING, STRING], DATETIME_MICROS)(types, constants);
      return takes([STRING, STRING], patternHasTime(pattern) ? DATETIME : DATE)(types, constants);
    },
    evaluate: ([text, pattern]: [string, string], { result }) => asResult(parseByPattern(text, pattern), result),
  },
  { names: ['get_format'], resolve: takes([STRING, STRING], STRING), evaluate: standardPattern },
  {
    names: ['to_iso8601'],
    resolve: takesMoment([], () => STRING),
    evaluate: ([moment]: [Moment]) =>
      typeof moment === 'number' ? formatDate(moment) : formatDateTime(moment, 6).replace(' ', 'T'),
  },
  {
    names: ['from_iso8601_date'],
    resolve: takes([STRING], DATE),
    evaluate: ([text]: [string]) => asResult(parseIsoDate(text), DATE),
  },
];
