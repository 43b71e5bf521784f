/** Dates and times as people write them. */
import { daysInMonth } from '#shared/values/calendar';
import { parseDateTime } from '#shared/values/parse-time';
import type { DateOrder } from './options.ts';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const ISO = /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])(?: (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)?$/;
const YEAR_FIRST = /^(\d{4})(?:[-/.]|年)(\d\d?)(?:[-/.]|月)(\d\d?)(?!\d)日?(.*)$/;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)(.*))?$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)(.*)$/;
const DAY_THEN_NAME = /^(\d\d?)\.?[- ]([a-z]{3,9})\.?,?[- ](\d{4})(?!\d)(.*)$/i;
const NAME_THEN_DAY = /^([a-z]{3,9})\.? (\d\d?),? (\d{4})(?!\d)(.*)$/i;
const TIME = /^(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;

const monthNamed = (name: string): string =>
  String(MONTHS.findIndex((month) => month.startsWith(name.toLowerCase())) + 1);

type Parts = [year: string, month: string, day: string, rest: string];

function partsOf(text: string, order: DateOrder): Parts | undefined {
  let match = YEAR_FIRST.exec(text);
  if (match) return [match[1]!, match[2]!, match[3]!, match[4]!];
  match = YEAR_LAST.exec(text);
  if (match) return [match[4]!, match[order === 'dmy' ? 3 : 1]!, match[order === 'dmy' ? 1 : 3]!, match[5]!];
  match = COMPACT.exec(text);
  if (match)
    return [match[1]!, match[2]!, match[3]!, match[4] ? ` ${match[4]}:${match[5]}:${match[6]}${match[7]}` : ''];
  match = DAY_THEN_NAME.exec(text);
  if (match) return [match[3]!, monthNamed(match[2]!), match[1]!, match[4]!];
  match = NAME_THEN_DAY.exec(text);
  return match ? [match[3]!, monthNamed(match[1]!), match[2]!, match[4]!] : undefined;
}

/** `YYYY-MM-DD`, perhaps with ` hh:mm:ss`, a fraction and an offset; undefined if `text` is no date in this order. */
export function readDate(text: string, order: DateOrder): string | undefined {
  if (ISO.test(text)) return text;
  const parts = partsOf(text, order);
  if (!parts) return undefined;
  const [year, month, day, rest] = parts;
  if (+month < 1 || +month > 12 || +day < 1 || +day > daysInMonth(+year, +month)) return undefined;
  const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  if (rest === '') return date;
  const [, hour, minute, second = '00', fraction, half, zone = ''] = TIME.exec(rest) ?? [];
  if (hour === undefined || (half && +hour > 12)) return undefined;
  const hours = half ? (+hour % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : +hour;
  const offset = /^[+-]/.test(zone) ? zone : '';
  const full = `${date} ${String(hours).padStart(2, '0')}:${minute}:${second}${fraction ? `.${fraction}` : ''}${offset}`;
  return parseDateTime(full) === undefined ? undefined : full;
}

/** The order that a date proves: `either` if it has two readings, `any` if they are the same. */
export function orderShownBy(text: string): DateOrder | 'either' | 'any' | undefined {
  if (ISO.test(text)) return 'any';
  const dayFirst = readDate(text, 'dmy');
  if (!YEAR_LAST.test(text)) return dayFirst === undefined ? undefined : 'any';
  const monthFirst = readDate(text, 'mdy');
  if (dayFirst === undefined) return monthFirst === undefined ? undefined : 'mdy';
  if (monthFirst === undefined) return 'dmy';
  return dayFirst === monthFirst ? 'any' : 'either';
}

/** Digits after the seconds' point, in a result of `readDate`, without trailing zeros. */
export const fractionDigits = (date: string): number => /\.(\d*[1-9])/.exec(date)?.[1]?.length ?? 0;
