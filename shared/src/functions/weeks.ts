/** Week numbers in MySQL's eight modes. Mode 0 is the default, and mode 3 is ISO 8601's. */
import { civilDate, daysFromCivil, weekday } from '../values/calendar.ts';

export const ISO_MODE = 3;
const [STARTS_ON_MONDAY, HAS_NO_WEEK_ZERO] = [1, 2];
/** In these, week 1 is the first with four days in the year. In the others it is the first with all seven. */
const FOUR_DAY_MODES = [1, 3, 4, 6];

export function firstWeekStart(year: number, mode: number): number {
  const dayWithin = daysFromCivil(year, 1, FOUR_DAY_MODES.includes(mode) ? 4 : 7);
  return dayWithin - ((weekday(dayWithin) + (mode & STARTS_ON_MONDAY ? 0 : 1)) % 7);
}

/** The days before week 1 belong to the last week of the year before. */
export function yearAndWeek(days: number, mode: number): { year: number; week: number } {
  let year = civilDate(days).year + 1;
  while (firstWeekStart(year, mode) > days) year--;
  return { year, week: Math.floor((days - firstWeekStart(year, mode)) / 7) + 1 };
}

export function weekNumber(days: number, mode: number): number {
  if (mode & HAS_NO_WEEK_ZERO) return yearAndWeek(days, mode).week;
  return Math.floor((days - firstWeekStart(civilDate(days).year, mode)) / 7) + 1;
}
