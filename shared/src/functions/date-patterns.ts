/** MySQL's `%Y-%m-%d` patterns, for printing and reading dates. */
import { refused, unsupported } from '../errors.ts';
import {
  type CivilTime,
  civilDate,
  civilTime,
  daysFromCivil,
  daysOfMicros,
  microsFromCivil,
  weekday,
  zeroPadded,
} from '../values/calendar.ts';

export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
export const DAY_NAMES = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' ');

export const dayOfYear = (days: number): number => days - daysFromCivil(civilDate(days).year, 1, 1) + 1;

/** The Thursday of a date's ISO week, which decides the week's year. */
const isoThursday = (days: number): number => days - weekday(days) + 3;
export const isoWeek = (days: number): number => Math.ceil(dayOfYear(isoThursday(days)) / 7);
/** Weeks that start on Sunday; days before the year's first Sunday are week 0. */
export const sundayWeek = (days: number): number => Math.floor((dayOfYear(days) + 6 - ((weekday(days) + 1) % 7)) / 7);

const twelveHour = (time: CivilTime): number => ((time.hour + 11) % 12) + 1;

const PRINTERS: Readonly<Record<string, (time: CivilTime, days: number) => string | number>> = {
  Y: (time) => zeroPadded(time.year, 4),
  y: (time) => zeroPadded(time.year % 100),
  m: (time) => zeroPadded(time.month),
  c: (time) => time.month,
  M: (time) => MONTH_NAMES[time.month - 1]!,
  b: (time) => MONTH_NAMES[time.month - 1]!.slice(0, 3),
  d: (time) => zeroPadded(time.day),
  e: (time) => time.day,
  H: (time) => zeroPadded(time.hour),
  k: (time) => time.hour,
  h: (time) => zeroPadded(twelveHour(time)),
  I: (time) => zeroPadded(twelveHour(time)),
  l: twelveHour,
  i: (time) => zeroPadded(time.minute),
  s: (time) => zeroPadded(time.second),
  S: (time) => zeroPadded(time.second),
  f: (time) => zeroPadded(time.microsecond, 6),
  p: (time) => (time.hour < 12 ? 'AM' : 'PM'),
  j: (_, days) => zeroPadded(dayOfYear(days), 3),
  W: (_, days) => DAY_NAMES[weekday(days)]!,
  a: (_, days) => DAY_NAMES[weekday(days)]!.slice(0, 3),
  w: (_, days) => (weekday(days) + 1) % 7,
  U: (_, days) => zeroPadded(sundayWeek(days)),
  v: (_, days) => zeroPadded(isoWeek(days)),
  x: (_, days) => zeroPadded(civilDate(isoThursday(days)).year, 4),
  '%': () => '%',
};

/** Doris also accepts these three Java-style patterns. */
const JAVA_PATTERNS = new Map([
  ['yyyyMMdd', '%Y%m%d'],
  ['yyyy-MM-dd', '%Y-%m-%d'],
  ['yyyy-MM-dd HH:mm:ss', '%Y-%m-%d %H:%i:%s'],
]);

const MAX_PATTERN_LENGTH = 65_536;

function expand(pattern: string): string {
  if (pattern.length > MAX_PATTERN_LENGTH)
    throw refused(
      `A pattern of date_format, from_unixtime or str_to_date cannot exceed the limit of ${MAX_PATTERN_LENGTH} characters`,
    );
  const shorthands: Record<string, string> = { '%T': '%H:%i:%s', '%r': '%h:%i:%s %p' };
  return (JAVA_PATTERNS.get(pattern) ?? pattern).replace(/%./g, (code) => shorthands[code] ?? code);
}

export function formatByPattern(micros: bigint, pattern: string): string {
  const time = civilTime(micros);
  return expand(pattern).replace(/%(.)/g, (code, letter: string) => {
    const print = PRINTERS[letter];
    if (!print) throw unsupported(`${code} in a date pattern`);
    return String(print(time, daysOfMicros(micros)));
  });
}

export const patternHasTime = (pattern: string): boolean => /%[HkhIlisSf]/.test(expand(pattern));

type Fields = { -readonly [Field in keyof CivilTime]: number };
type Reader = readonly [RegExp, (fields: Fields, text: string) => void];

const digits = (field: keyof Fields, most: number): Reader => [
  new RegExp(`\\d{1,${most}}`, 'y'),
  (fields, text) => Object.assign(fields, { [field]: Number(text) }),
];
const monthName: Reader = [
  /[a-z]+/iy,
  (fields, text) => {
    const names = (name: string): string[] => [name.toLowerCase(), name.slice(0, 3).toLowerCase()];
    fields.month = MONTH_NAMES.findIndex((name) => names(name).includes(text.toLowerCase())) + 1;
  },
];

const READERS: Readonly<Record<string, Reader>> = {
  Y: digits('year', 4),
  y: [/\d\d/y, (fields, text) => Object.assign(fields, { year: Number(text) + (Number(text) < 70 ? 2000 : 1900) })],
  ...Object.fromEntries([...'mc'].map((letter) => [letter, digits('month', 2)])),
  ...Object.fromEntries([...'de'].map((letter) => [letter, digits('day', 2)])),
  ...Object.fromEntries([...'HkhIl'].map((letter) => [letter, digits('hour', 2)])),
  ...Object.fromEntries([...'sS'].map((letter) => [letter, digits('second', 2)])),
  i: digits('minute', 2),
  M: monthName,
  b: monthName,
  f: [/\d{1,6}/y, (fields, text) => Object.assign(fields, { microsecond: Number(text.padEnd(6, '0')) })],
  p: [/[ap]m/iy, (fields, text) => Object.assign(fields, { hour: (fields.hour % 12) + (/p/i.test(text) ? 12 : 0) })],
};

export function parseByPattern(text: string, pattern: string): bigint | undefined {
  const fields: Fields = { year: 0, month: 1, day: 1, hour: 0, minute: 0, second: 0, microsecond: 0 };
  let at = 0;
  for (const [token, letter] of expand(pattern).matchAll(/%([^%])|%%|[^%]/gs)) {
    if (letter === undefined) {
      if (text[at++] !== token[0]) return undefined;
      continue;
    }
    const reader = READERS[letter];
    if (!reader) throw unsupported(`${token} in the pattern of str_to_date`);
    reader[0].lastIndex = at;
    const match = reader[0].exec(text);
    if (!match) return undefined;
    reader[1](fields, match[0]);
    at += match[0].length;
  }
  return microsFromCivil(fields);
}
