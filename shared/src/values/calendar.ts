/** Dates and times in the proleptic Gregorian calendar, years 0 to 9999, without time zones. */

export const MICROS_PER_SECOND = 1_000_000n;
export const MICROS_PER_DAY = 86_400n * MICROS_PER_SECOND;
/** A TIME reaches 838:59:59 either way. */
export const MAX_TIME = 3_020_399n * MICROS_PER_SECOND;
const DAYS_PER_400_YEARS = 146_097;

export interface CivilDate {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

export interface CivilTime extends CivilDate {
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  readonly microsecond: number;
}

/** From 1 March of the year 0 to 1970. Years that start in March have their leap day last. */
const EPOCH_OFFSET = 719_468;

const daysBeforeYear = (year: number): number =>
  year * 365 + Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
const daysBeforeMonth = (monthsFromMarch: number): number => Math.floor((monthsFromMarch * 153 + 2) / 5);

/** A month or a day beyond its range runs on into the next. */
export function daysFromCivil(year: number, month: number, day: number): number {
  const months = year * 12 + month - 3;
  const years = Math.floor(months / 12);
  return daysBeforeYear(years) + daysBeforeMonth(months - years * 12) + day - 1 - EPOCH_OFFSET;
}

export const MIN_DAY = daysFromCivil(0, 1, 1);
export const MAX_DAY = daysFromCivil(9999, 12, 31);

/** The leap day of the year 0, which Doris does not count. */
const MISSING_DAY = daysFromCivil(0, 2, 29);

/** Doris's number for a day, which is 1 for 0000-01-01. */
export const dayNumber = (days: number): number => days - MIN_DAY + (days < MISSING_DAY ? 1 : 0);
export const daysOfDayNumber = (number: number): number => number + MIN_DAY - (number + MIN_DAY <= MISSING_DAY ? 1 : 0);

export function civilDate(days: number): CivilDate {
  const sinceMarch = days + EPOCH_OFFSET;
  const estimate = Math.floor(((sinceMarch + 2) * 400) / DAYS_PER_400_YEARS);
  const years = daysBeforeYear(estimate) > sinceMarch ? estimate - 1 : estimate;
  const dayOfYear = sinceMarch - daysBeforeYear(years);
  const months = Math.floor((dayOfYear * 5 + 2) / 153);
  const day = dayOfYear - daysBeforeMonth(months) + 1;
  return months < 10 ? { year: years, month: months + 3, day } : { year: years + 1, month: months - 9, day };
}

export function daysInMonth(year: number, month: number): number {
  return daysFromCivil(year, month + 1, 1) - daysFromCivil(year, month, 1);
}

/** 0 for Monday to 6 for Sunday. */
export function weekday(days: number): number {
  return (((days + 3) % 7) + 7) % 7;
}

export function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

export const daysOfMicros = (micros: bigint): number => Number(floorDivide(micros, MICROS_PER_DAY));
export const microsOfDays = (days: number): bigint => BigInt(days) * MICROS_PER_DAY;

const [MIN_MICROS, END_MICROS] = [microsOfDays(MIN_DAY), microsOfDays(MAX_DAY + 1)];

export const timeOfDay = (micros: bigint): bigint => micros - microsOfDays(daysOfMicros(micros));

export function civilTime(micros: bigint): CivilTime {
  const days = daysOfMicros(micros);
  const microsOfDay = Number(micros - microsOfDays(days));
  const seconds = Math.floor(microsOfDay / 1e6);
  // Spreading the date into the result would cost microseconds.
  const { year, month, day } = civilDate(days);
  return {
    year,
    month,
    day,
    hour: Math.floor(seconds / 3600),
    minute: Math.floor(seconds / 60) % 60,
    second: seconds % 60,
    microsecond: microsOfDay % 1e6,
  };
}

/** Undefined for a date or time that does not exist. */
export function microsFromCivil(time: CivilTime): bigint | undefined {
  const { year, month, day, hour, minute, second, microsecond } = time;
  if (year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return undefined;
  // Doris has no leap day in the year 0.
  if (year === 0 && month === 2 && day === 29) return undefined;
  if (hour > 23 || minute > 59 || second > 59) return undefined;
  return (
    microsOfDays(daysFromCivil(year, month, day)) + BigInt((hour * 3600 + minute * 60 + second) * 1e6 + microsecond)
  );
}

/** The value itself, or undefined outside the years 0 to 9999. */
export function withinCalendar(micros: bigint): bigint | undefined {
  return micros >= MIN_MICROS && micros < END_MICROS ? micros : undefined;
}

export const zeroPadded = (value: number, width = 2): string => String(value).padStart(width, '0');

export function formatDate(days: number): string {
  const { year, month, day } = civilDate(days);
  return `${zeroPadded(year, 4)}-${zeroPadded(month)}-${zeroPadded(day)}`;
}

export function formatDateTime(micros: bigint, scale: number): string {
  const { hour, minute, second, microsecond } = civilTime(micros);
  const fraction = scale === 0 ? '' : `.${zeroPadded(microsecond, 6).slice(0, scale)}`;
  return `${formatDate(daysOfMicros(micros))} ${zeroPadded(hour)}:${zeroPadded(minute)}:${zeroPadded(second)}${fraction}`;
}

/** The hours go on past 23. */
export function formatTime(micros: bigint, scale: number): string {
  const size = micros < 0n ? -micros : micros;
  const hours = zeroPadded(Number(size / (3600n * MICROS_PER_SECOND)));
  return `${micros < 0n ? '-' : ''}${hours}${formatDateTime(size, scale).slice('1970-01-01 00'.length)}`;
}

export function formatTimestampMs(epochMs: number): string {
  return formatDateTime(BigInt(Math.floor(epochMs)) * 1000n, 0);
}
