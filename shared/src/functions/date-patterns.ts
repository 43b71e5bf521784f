/** MySQL's `%Y-%m-%d` patterns, for printing and reading dates. */
import { refused } from '../errors.ts';
import {
  type CivilDate,
  type CivilTime,
  civilDate,
  civilTime,
  daysFromCivil,
  daysOfMicros,
  microsFromCivil,
  weekday,
  zeroPadded,
} from '../values/calendar.ts';
import { ENGLISH_NAMES } from '../values/calendar-names.ts';
import { absolute } from '../values/decimal.ts';
import { fullYear } from '../values/parse-time.ts';
import { firstWeekStart, ISO_MODE, weekNumber, yearAndWeek } from './weeks.ts';

const { months: MONTH_NAMES, days: DAY_NAMES } = ENGLISH_NAMES;

export const dayOfYear = (days: number): number => days - daysFromCivil(civilDate(days).year, 1, 1) + 1;

const twelveHour = (time: CivilTime): number => ((time.hour + 11) % 12) + 1;

/** In the order of their modes. */
const WEEK_LETTERS = 'UuVv';

type Printer = (time: CivilTime, days: number) => string | number;

const PRINTERS: Readonly<Record<string, Printer>> = {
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
  p: (time) => (time.hour % 24 < 12 ? 'AM' : 'PM'),
  j: (_, days) => zeroPadded(dayOfYear(days), 3),
  W: (_, days) => DAY_NAMES[weekday(days)]!,
  a: (_, days) => DAY_NAMES[weekday(days)]!.slice(0, 3),
  w: (_, days) => (weekday(days) + 1) % 7,
  D: ({ day }) => `${day}${(Math.floor(day / 10) !== 1 && ['', 'st', 'nd', 'rd'][day % 10]) || 'th'}`,
  ...Object.fromEntries(
    [...WEEK_LETTERS].map((letter, mode): [string, Printer] => [
      letter,
      (_, days) => zeroPadded(weekNumber(days, mode)),
    ]),
  ),
  X: (_, days) => zeroPadded(yearAndWeek(days, WEEK_LETTERS.indexOf('V')).year, 4),
  x: (_, days) => zeroPadded(yearAndWeek(days, ISO_MODE).year, 4),
};

/** Doris also accepts these three Java-style patterns. */
const JAVA_PATTERNS = new Map([
  ['yyyyMMdd', '%Y%m%d'],
  ['yyyy-MM-dd', '%Y-%m-%d'],
  ['yyyy-MM-dd HH:mm:ss', '%Y-%m-%d %H:%i:%s'],
]);

const MAX_PATTERN_LENGTH = 65_536;

const SHORTHANDS: Readonly<Record<string, string>> = { '%T': '%H:%i:%s', '%r': '%h:%i:%s %p' };

/** A pattern is nearly always a literal, so what was made of the latest one is kept. */
function keepingLatest<Result>(prepare: (pattern: string) => Result): (pattern: string) => Result {
  let latest: { readonly pattern: string; readonly result: Result } | undefined;
  return (pattern) => {
    if (latest?.pattern !== pattern) latest = { pattern, result: prepare(pattern) };
    return latest.result;
  };
}

/** Without Java's forms and the shorthands. */
export const expandPattern: (pattern: string) => string = keepingLatest((pattern) => {
  if (pattern.length > MAX_PATTERN_LENGTH)
    throw refused(
      `A pattern of date_format, from_unixtime or str_to_date cannot exceed the limit of ${MAX_PATTERN_LENGTH} characters`,
    );
  return (JAVA_PATTERNS.get(pattern) ?? pattern).replace(/%./g, (code) => SHORTHANDS[code] ?? code);
});

/** Any other character after a `%` stands for itself. */
const printersOf = keepingLatest((pattern) =>
  pattern.split(/%(.)/s).map((piece, index) => (index % 2 === 1 && PRINTERS[piece]) || piece),
);

function print(pattern: string, time: CivilTime, days: number): string {
  let text = '';
  for (const printer of printersOf(pattern)) text += typeof printer === 'string' ? printer : printer(time, days);
  return text;
}

const tokensOf = keepingLatest((pattern) => [...expandPattern(pattern).matchAll(/%(.)|\S/gs)]);

export const formatByPattern = (micros: bigint, pattern: string): string =>
  print(expandPattern(pattern), civilTime(micros), daysOfMicros(micros));

/** The year, month and day of a TIME are zeros. Undefined if the pattern asks for a name or a week. */
export function formatTimeByPattern(micros: bigint, pattern: string): string | undefined {
  const expanded = expandPattern(pattern);
  if (/%[abDjMUuVvWwXx]/.test(expanded.replaceAll('%%', ''))) return undefined;
  const { hour: hourOfDay, minute, second, microsecond } = civilTime(absolute(micros));
  const hour = daysOfMicros(absolute(micros)) * 24 + hourOfDay;
  return (
    (micros < 0n ? '-' : '') + print(expanded, { year: 0, month: 0, day: 0, hour, minute, second, microsecond }, 0)
  );
}

export const patternHasTime = (pattern: string): boolean => /%[HkhIlisSf]/.test(expandPattern(pattern));

/** What has been read, by the pattern's letter. Letters that mean the same share one. */
type Fields = Partial<Record<string, number>>;

interface Reader {
  readonly pattern: RegExp;
  readonly field?: string;
  readonly parse?: (text: string) => number;
}

const digits = (field: string, most: number, parse: (text: string) => number = Number): Reader => ({
  pattern: new RegExp(`\\d{1,${most}}`, 'y'),
  field,
  parse,
});

/** Counts from 1, and takes a name in full or its first three letters. */
const named = (field: string, names: readonly string[]): Reader => ({
  pattern: new RegExp(`(?:${[...names, ...names.map((name) => name.slice(0, 3))].join('|')})(?![a-z])`, 'iy'),
  field,
  parse: (text) => names.findIndex((name) => name.toLowerCase().startsWith(text.toLowerCase())) + 1,
});

const year = digits('Y', 4, (text) => (text.length > 2 ? Number(text) : fullYear(Number(text))));

const READERS: ReadonlyMap<string, Reader> = new Map(
  (
    [
      ['Y', year],
      ['y', digits('Y', 2, year.parse)],
      ['mc', digits('m', 2)],
      ['Mb', named('m', MONTH_NAMES)],
      ['de', digits('d', 2)],
      ['D', { pattern: /\d\d?.{0,2}/y, field: 'd', parse: Number.parseInt }],
      ['Hk', digits('H', 2)],
      ['hIl', digits('h', 2)],
      ['i', digits('i', 2)],
      ['sS', digits('s', 2)],
      ['f', { pattern: /\d+/y, field: 'f', parse: (text) => Number(text.slice(0, 6).padEnd(6, '0')) }],
      ['p', { pattern: /[ap]m/iy, field: 'p', parse: (text) => (/p/i.test(text) ? 12 : 0) }],
      ['Wa', named('w', DAY_NAMES)],
      ['w', { pattern: /[0-6]/y, field: 'w', parse: (text) => Number(text) || 7 }],
      ['j', digits('j', 3)],
      ...[...WEEK_LETTERS].map((letter) => [letter, digits(letter, 2)]),
      ...[...'Xx'].map((letter) => [letter, digits(letter, 4)]),
      ['.', { pattern: /[!-/:-@[-`{-~]*/y }],
      ['@', { pattern: /[a-z]*/iy }],
      ['#', { pattern: /\d*/y }],
      ['%', { pattern: /%/y }],
    ] as [string, Reader][]
  ).flatMap(([letters, reader]) => [...letters].map((letter) => [letter, reader] as const)),
);

const SPACES = /\s*/y;

/** Spaces count for nothing on either side, and either may end before the other. */
function readFields(text: string, pattern: string): Fields | undefined {
  const fields: Fields = {};
  let at = 0;
  const take = (expected: RegExp): string | undefined => {
    expected.lastIndex = at;
    const taken = expected.exec(text)?.[0];
    at += taken?.length ?? 0;
    return taken;
  };
  for (const [token, letter] of tokensOf(pattern)) {
    take(SPACES);
    if (at >= text.length) break;
    if (letter === undefined) {
      if (text[at++] !== token) return undefined;
      continue;
    }
    const reader = READERS.get(letter);
    const taken = reader && take(reader.pattern);
    if (taken === undefined) return undefined;
    if (reader?.field) fields[reader.field] = reader.parse!(taken);
  }
  return fields;
}

function dateOf(fields: Fields, hasTime: boolean): CivilDate | undefined {
  const mode = [...WEEK_LETTERS].findIndex((letter) => letter in fields);
  if (mode >= 0 && fields.w) {
    const [week, year] = [fields[WEEK_LETTERS[mode]!]!, fields['YYXx'[mode]!]];
    if (year === undefined || week > 53) return undefined;
    return civilDate(firstWeekStart(year, mode) + (week - 1) * 7 + (mode % 2 === 0 ? fields.w % 7 : fields.w - 1));
  }
  if (fields.j) return civilDate(daysFromCivil(fields.Y ?? 0, 1, fields.j));
  // A year or a month alone stands for its first day.
  const missing = !hasTime && fields.d === undefined && (fields.Y ?? fields.m) !== undefined ? 1 : 0;
  return { year: fields.Y ?? 0, month: fields.m ?? missing, day: fields.d ?? missing };
}

export function parseByPattern(text: string, pattern: string): bigint | undefined {
  const fields = readFields(text, pattern);
  const date = fields && dateOf(fields, patternHasTime(pattern));
  if (!fields || !date) return undefined;
  const { h, H = 0, p, i: minute = 0, s: second = 0, f: microsecond = 0 } = fields;
  if (h === undefined ? p !== undefined : h < 1 || h > 12) return undefined;
  const { year, month, day } = date;
  return microsFromCivil({
    year,
    month,
    day,
    hour: h === undefined ? H : (h % 12) + (p ?? 0),
    minute,
    second,
    microsecond,
  });
}
