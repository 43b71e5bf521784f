/** The names of months and weekdays in the language that `lc_time_names` sets. Node's Intl holds them. */
import { getOrCreate, range } from '../collections.ts';

export interface CalendarNames {
  readonly months: readonly string[];
  /** From Monday on. */
  readonly days: readonly string[];
}

/** Such as `de_DE`, or undefined if there is no such locale. */
export function standardLocaleName(text: string): string | undefined {
  const [, language, region] = /^([a-z]{2})_([a-z]{2})$/i.exec(text) ?? [];
  if (!language || !region || Intl.DateTimeFormat.supportedLocalesOf(language).length === 0) return undefined;
  return `${language.toLowerCase()}_${region.toUpperCase()}`;
}

function lookUp(locale: string): CalendarNames {
  const formatOf = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat(locale.replace('_', '-'), { ...options, calendar: 'gregory', timeZone: 'UTC' });
  const [inDate, alone, weekday] = [
    formatOf({ day: 'numeric', month: 'long' }),
    formatOf({ month: 'long' }),
    formatOf({ weekday: 'long' }),
  ];
  // Doris gives the form that a month has within a date. In some languages that is a number, and not its name.
  const monthName = (time: number): string => {
    const name = inDate.formatToParts(time).find(({ type }) => type === 'month')?.value;
    return name === undefined || /^\d+$/.test(name) ? alone.format(time) : name;
  };
  // The year 2001 starts on a Monday.
  return {
    months: range(12).map((month) => monthName(Date.UTC(2001, month))),
    days: range(7).map((day) => weekday.format(Date.UTC(2001, 0, day + 1))),
  };
}

/** Intl takes milliseconds to start, which the default is spared. */
export const ENGLISH_NAMES: CalendarNames = {
  months: 'January February March April May June July August September October November December'.split(' '),
  days: 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' '),
};
export const DEFAULT_LOCALE = 'en_US';

const known = new Map([[DEFAULT_LOCALE, ENGLISH_NAMES]]);

export const calendarNames = (locale = DEFAULT_LOCALE): CalendarNames =>
  getOrCreate(known, locale, () => lookUp(locale));
