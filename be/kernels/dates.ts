/** Date functions. A moment is a DATE in the 32-bit lane or a DATETIME in the 64-bit one. */
import {
  dayOf,
  daysInMonth,
  daysOfDate,
  daysOfMicros,
  END_MICROS,
  isWithinCalendar,
  loadMoment,
  MICROS_PER_DAY,
  MIN_MICROS,
  monthOf,
  packDate,
  storeMoment,
  yearOf,
} from './calendar';
import { at, getInt, setByte, setInt } from './lanes';

const YEAR = 0;
const QUARTER = 1;
const MONTH = 2;
const DAY = 3;
const DAY_OF_YEAR = 4;
const WEEKDAY = 5;
/** Whole weeks that make every day number positive. */
const WEEKS_BEFORE = 7 * 110000;
const MONTHS_IN_CALENDAR = 120000;

export function microsToDays(micros: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) setInt(out, i, daysOfMicros(load<i64>(at(micros, i, 8))));
}

function partOf(part: i32, days: i32): i32 {
  if (part == WEEKDAY) return (days + WEEKS_BEFORE + 3) % 7;
  if (part > WEEKDAY) return ((days + WEEKS_BEFORE + 4) % 7) + 1;
  const date = packDate(days);
  if (part == YEAR) return yearOf(date);
  if (part == DAY) return dayOf(date);
  if (part == DAY_OF_YEAR) return days - daysOfDate(yearOf(date), 1, 1) + 1;
  return part == MONTH ? monthOf(date) : part == QUARTER ? (monthOf(date) + 2) / 3 : 0;
}

/** The part after `WEEKDAY` is the day of the week, which is 1 for Sunday. */
export function datePart(part: i32, days: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) setInt(out, i, partOf(part, getInt(days, i)));
}

/** How many of `unit` have passed since the latest whole `period`, which divides a day. */
export function clockPart(micros: usize, count: i32, unit: i64, period: i64, out: usize): void {
  for (let i = 0; i < count; i++)
    setInt(out, i, <i32>((<u64>(load<i64>(at(micros, i, 8)) - MIN_MICROS) % <u64>period) / <u64>unit));
}

/** Counts from January of the year 0. */
function monthNumber(date: i32): i32 {
  return yearOf(date) * 12 + monthOf(date) - 1;
}

function monthStart(month: i32): i64 {
  return <i64>daysOfDate(month / 12, (month % 12) + 1, 1) * MICROS_PER_DAY;
}

/** A day that the month lacks becomes its last. Gives `END_MICROS` for a date that does not exist. */
function addMonths(micros: i64, count: i32): i64 {
  const days = daysOfMicros(micros);
  const date = packDate(days);
  const months = monthNumber(date) + count;
  if (months < 0 || months >= MONTHS_IN_CALENDAR) return END_MICROS;
  const year = months / 12;
  const month = (months % 12) + 1;
  const day = dayOf(date) <= 28 ? dayOf(date) : min(dayOf(date), daysInMonth(year, month));
  if (months == 1 && day == 29) return END_MICROS;
  return micros + <i64>(daysOfDate(year, month, day) - days) * MICROS_PER_DAY;
}

/** Adds amounts of a signed unit, in months or else in microseconds. Flags the results outside the calendar. */
export function shiftMoments(
  fromLane: i32,
  moments: usize,
  amounts: usize,
  count: i32,
  unitMicros: i64,
  unitMonths: i32,
  lane: i32,
  out: usize,
  invalid: usize,
): void {
  const most: i64 = unitMonths != 0 ? <i64>MONTHS_IN_CALENDAR : (END_MICROS - MIN_MICROS) / abs(unitMicros);
  for (let i = 0; i < count; i++) {
    const micros = loadMoment(fromLane, moments, i);
    const amount = load<i64>(at(amounts, i, 8));
    const result = unitMonths != 0 ? addMonths(micros, <i32>amount * unitMonths) : micros + amount * unitMicros;
    const isValid = amount <= most && amount >= -most && isWithinCalendar(result);
    setByte(invalid, i, <i32>!isValid);
    storeMoment(lane, out, i, isValid ? result : 0);
  }
}

function wholeMonthsBetween(earlier: i64, later: i64): i32 {
  const from = monthNumber(packDate(daysOfMicros(earlier)));
  const to = monthNumber(packDate(daysOfMicros(later)));
  return to - from - <i32>(later - monthStart(to) < earlier - monthStart(from));
}

/** The whole units between DATETIMEs, rounded toward zero. */
export function diffMoments(
  ends: usize,
  starts: usize,
  count: i32,
  unitMicros: i64,
  unitMonths: i32,
  out: usize,
): void {
  for (let i = 0; i < count; i++) {
    const end = load<i64>(at(ends, i, 8));
    const start = load<i64>(at(starts, i, 8));
    if (unitMonths == 0) {
      store<i64>(at(out, i, 8), (end - start) / unitMicros);
    } else {
      const units = wholeMonthsBetween(min(start, end), max(start, end)) / unitMonths;
      store<i64>(at(out, i, 8), <i64>(end < start ? -units : units));
    }
  }
}

function floorTo(value: i64, size: i64): i64 {
  const rest = value % size;
  return value - rest - (rest < 0 ? size : 0);
}

/** Adds `bias`, and goes back to the start of a period, counted from 0001-01-01. Returns `needsReference`. */
export function floorMoments(
  lane: i32,
  moments: usize,
  count: i32,
  bias: i64,
  periodMicros: i64,
  periodMonths: i32,
  out: usize,
): bool {
  const origin = monthStart(12);
  for (let i = 0; i < count; i++) {
    const micros = loadMoment(lane, moments, i) + bias;
    let result: i64 = 0;
    if (periodMonths == 0) {
      result = origin + floorTo(micros - origin, periodMicros);
    } else {
      const month = 12 + <i32>floorTo(<i64>(monthNumber(packDate(daysOfMicros(micros))) - 12), <i64>periodMonths);
      if (month < 0) return true;
      result = monthStart(month);
    }
    if (!isWithinCalendar(result)) return true;
    storeMoment(lane, out, i, result);
  }
  return false;
}

/** The units since 1970, or 0 before it, for moments in a zone that is `offset` ahead of UTC. */
export function momentsToEpoch(lane: i32, moments: usize, count: i32, offset: i64, unit: i64, out: usize): void {
  for (let i = 0; i < count; i++) store<i64>(at(out, i, 8), max<i64>(0, loadMoment(lane, moments, i) - offset) / unit);
}

/** The other way. Flags the counts that are negative, or that end after the calendar. */
export function epochToMoments(counts: usize, count: i32, offset: i64, unit: i64, out: usize, invalid: usize): void {
  const most = (END_MICROS - 1 - offset) / unit;
  for (let i = 0; i < count; i++) {
    const units = load<i64>(at(counts, i, 8));
    const isValid = units >= 0 && units <= most;
    setByte(invalid, i, <i32>!isValid);
    store<i64>(at(out, i, 8), isValid ? units * unit + offset : 0);
  }
}
