/** Day numbers and calendar dates. Years here start on 1 March, which puts the leap day last. */
import { at, getInt, INT32, setInt } from './lanes';

export const MICROS_PER_DAY: i64 = 86400000000;
/** The start of the year 0, and of the year 10000. */
export const MIN_MICROS: i64 = -719528 * MICROS_PER_DAY;
export const END_MICROS: i64 = 2932897 * MICROS_PER_DAY;
const DAYS_PER_CYCLE = 146097;
/** From 1 March of the year -400 to 1970, so that every supported date counts from before itself. */
const EPOCH_OFFSET = 719468 + DAYS_PER_CYCLE;

/** year × 512 + month × 32 + day, which is also how Doris stores a DATE. */
export function packDate(days: i32): i32 {
  const quarterDays = <u32>(days + EPOCH_OFFSET) * 4 + 3;
  const century = quarterDays / DAYS_PER_CYCLE;
  const inCentury = (quarterDays % DAYS_PER_CYCLE) | 3;
  const dayOfYear = (inCentury % 1461) / 4;
  const monthsFromMarch = (dayOfYear * 5 + 2) / 153;
  const day = dayOfYear - (monthsFromMarch * 153 + 2) / 5 + 1;
  const isNextYear = <u32>(monthsFromMarch >= 10);
  const year = century * 100 + inCentury / 1461 + isNextYear - 400;
  return <i32>((year << 9) | ((monthsFromMarch + 3 - 12 * isNextYear) << 5) | day);
}

export function daysOfDate(year: i32, month: i32, day: i32): i32 {
  const years = year + 400 - <i32>(month <= 2);
  const monthsFromMarch = month <= 2 ? month + 9 : month - 3;
  return years * 365 + years / 4 - years / 100 + years / 400 + (monthsFromMarch * 153 + 2) / 5 + day - 1 - EPOCH_OFFSET;
}

export function daysOfMicros(micros: i64): i32 {
  return <i32>(micros / MICROS_PER_DAY) - <i32>(micros % MICROS_PER_DAY < 0);
}

export function yearOf(packed: i32): i32 {
  return (packed >> 9) & 0x3fff;
}

export function monthOf(packed: i32): i32 {
  return (packed >> 5) & 0xf;
}

export function dayOf(packed: i32): i32 {
  return packed & 0x1f;
}

export function daysInMonth(year: i32, month: i32): i32 {
  return month == 12 ? 31 : daysOfDate(year, month + 1, 1) - daysOfDate(year, month, 1);
}

export function isWithinCalendar(micros: i64): bool {
  return micros >= MIN_MICROS && micros < END_MICROS;
}

/** A DATE or DATETIME, told apart by their lanes, as microseconds. */
export function loadMoment(lane: i32, values: usize, row: i32): i64 {
  return lane == INT32 ? <i64>getInt(values, row) * MICROS_PER_DAY : load<i64>(at(values, row, 8));
}

export function storeMoment(lane: i32, values: usize, row: i32, micros: i64): void {
  if (lane == INT32) setInt(values, row, daysOfMicros(micros));
  else store<i64>(at(values, row, 8), micros);
}
