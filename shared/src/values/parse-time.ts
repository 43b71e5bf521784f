/** The spellings of dates and times that Doris reads, as text and as numbers. */
import { powerOfTen } from '../types.ts';
import { MAX_TIME, MICROS_PER_SECOND, microsFromCivil, withinCalendar } from './calendar.ts';
import { findTimeZone, type TimeZone, timeZoneOf } from './time-zone.ts';

/** A date and time as it is written, before any rounding or change of zone. */
export interface WrittenTime {
  readonly wholeSeconds: bigint;
  /** The digits after the point. */
  readonly fraction: string;
  readonly zone?: TimeZone;
}

/** Longer text is no time, and would be slow to read. */
const MAX_LENGTH = 200;
const YEAR = String.raw`(\d{4}|\d\d)`;
const PART = String.raw`(\d\d?)`;
const FRACTION = String.raw`(?:\.(\d*))?`;
const ZONE = String.raw`\s*(?:([+-][\d:]+|[A-Za-z]\S*)\s*)?`;
const ANY_SEPARATOR = '[^0-9A-Za-z]';

const TIMES = [`${PART}(?::${PART}(?::${PART}${FRACTION})?)?`, String.raw`(\d\d)(\d\d)(?:(\d\d)${FRACTION})?`];

const dateWith = (separator: string): string => [YEAR, PART, PART].join(separator);
const withOptionalTime = (date: string): string[] => TIMES.map((time) => `${date}(?:[ T]${time}${ZONE})?`);

const STRICT_FORMS = [
  ...withOptionalTime(dateWith('[-/]')),
  ...withOptionalTime(String.raw`${YEAR}(\d\d)(\d\d)`),
  String.raw`(\d{4})${String.raw`(\d\d)`.repeat(5)}${FRACTION}${ZONE}`,
];
const LENIENT_FORM = String.raw`\s*${dateWith(ANY_SEPARATOR)}(?:[ T:]${[PART, PART, PART].join(ANY_SEPARATOR)}${FRACTION}${ZONE}|\s*)`;

/** Those of a strict cast, of a plain cast, and of a value that is to be stored. Each takes all that the one before does. */
export type Spellings = 'strict' | 'lenient' | 'stored';

const compiled = (...forms: string[]): RegExp[] => forms.map((form) => new RegExp(`^${form}$`));

/** Each has the groups year, month, day, hour, minute, second, fraction and zone. */
const FORMS: Readonly<Record<Spellings, readonly RegExp[]>> = {
  strict: compiled(...STRICT_FORMS),
  lenient: compiled(...STRICT_FORMS, LENIENT_FORM),
  stored: compiled(...STRICT_FORMS, LENIENT_FORM, ...withOptionalTime(dateWith('[-/.]'))),
};

export const fullYear = (twoDigits: number): number => twoDigits + (twoDigits < 70 ? 2000 : 1900);

/** Doris takes only the offsets that zones have today. Files also hold those of the past. */
function writtenZone(text: string, spellings: Spellings): TimeZone | undefined {
  const [, hours, minutes = '00'] = /^([+-]\d\d?)(?::?(\d\d))?$/.exec(text) ?? [];
  if (hours === undefined) return /^[+-]/.test(text) ? undefined : findTimeZone(text);
  return spellings === 'stored' || /00|30|45/.test(minutes) ? findTimeZone(`${hours}:${minutes}`) : undefined;
}

export function readDateTime(text: string, spellings: Spellings = 'lenient'): WrittenTime | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  for (const form of FORMS[spellings]) {
    const match = form.exec(spellings === 'stored' ? text.trim() : text);
    if (!match) continue;
    const part = (group: number): number => Number(match[group] ?? 0);
    const wholeSeconds = microsFromCivil({
      year: match[1]!.length === 2 ? fullYear(part(1)) : part(1),
      month: part(2),
      day: part(3),
      hour: part(4),
      minute: part(5),
      second: part(6),
      microsecond: 0,
    });
    const zone = match[8] === undefined ? undefined : writtenZone(match[8], spellings);
    if (wholeSeconds !== undefined && (zone || match[8] === undefined))
      return { wholeSeconds, fraction: match[7] ?? '', zone };
  }
  return undefined;
}

/** A number such as 20240131 or 20240131235959.5. With three to five digits, its year is 2000 to 2009. */
export function readDateTimeNumber(digits: string): WrittenTime | undefined {
  const [, whole = '', fraction = ''] = /^(\d{3,6}|\d{8}|\d{14})(?:\.(\d+))?$/.exec(digits) ?? [];
  const written = readDateTime(whole.padStart(6, '0'));
  return written && { ...written, fraction };
}

/** In microseconds, rounded to `scale` digits. */
function roundedFraction(digits: string, scale: number): bigint {
  const rounded = (BigInt(digits.padEnd(scale + 1, '0').slice(0, scale + 1)) + 5n) / 10n;
  return rounded * powerOfTen(6 - scale);
}

/** A time that is written with a zone becomes the same instant in `timeZone`. */
export function resolveDateTime(written: WrittenTime, scale: number, timeZone?: string): bigint | undefined {
  const micros = written.wholeSeconds + roundedFraction(written.fraction, scale);
  return withinCalendar(written.zone ? timeZoneOf(timeZone).localTime(written.zone.instant(micros)) : micros);
}

/** Reads a year-first date with an optional time. A time with a zone is converted to UTC. */
export function parseDateTime(text: string): bigint | undefined {
  const written = readDateTime(text, 'stored');
  return written && resolveDateTime(written, 6);
}

const TIME_FORMS = [
  String.raw`(\d+):${PART}(?::${PART}${FRACTION})?`,
  String.raw`(\d*?)(\d{0,2}?)(\d{1,2})${FRACTION}`,
].map((form) => new RegExp(`^([+-]?)${form}$`));

/** `[-]H:MM[:SS[.fraction]]`, or digits that end in the minutes and seconds. */
export function parseTime(text: string, scale: number): bigint | undefined {
  const match = text.length > MAX_LENGTH ? null : (TIME_FORMS[0]!.exec(text) ?? TIME_FORMS[1]!.exec(text));
  if (!match) return undefined;
  const [hour, minute, second] = [2, 3, 4].map((group) => BigInt(match[group] ?? 0)) as [bigint, bigint, bigint];
  const size = (hour * 3600n + minute * 60n + second) * MICROS_PER_SECOND + roundedFraction(match[5] ?? '', scale);
  if (minute > 59n || second > 59n || size > MAX_TIME) return undefined;
  return match[1] === '-' ? -size : size;
}

/** The digits of a second that a time in quotes needs. */
export const writtenScale = (text: string): number =>
  Math.min(6, /(?::\d\d?|\d{6})\.(\d*[1-9])/.exec(text.slice(0, MAX_LENGTH))?.[1]?.length ?? 0);
