/** Date functions that queries run on every row. */
import { daysOfMicros, packDate } from './calendar';
import { at, getInt, setInt } from './lanes';

export function microsToDays(micros: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) setInt(out, i, daysOfMicros(load<i64>(at(micros, i, 8))));
}

/** Extracts bits of the packed date: the year, the month or the day. */
export function datePart(days: usize, count: i32, shift: i32, mask: i32, out: usize): void {
  for (let i = 0; i < count; i++) setInt(out, i, (packDate(getInt(days, i)) >> shift) & mask);
}
