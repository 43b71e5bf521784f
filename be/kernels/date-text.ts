/** Dates to and from text, by patterns of MySQL's numeric codes, such as `%Y-%m-%d`. The caller checks the codes. */
import { PERCENT, ZERO } from './ascii';
import {
  dayOf,
  daysInMonth,
  daysOfDate,
  daysOfMicros,
  loadMoment,
  MICROS_PER_DAY,
  monthOf,
  packDate,
  storeMoment,
  yearOf,
} from './calendar';
import { at, getByte, isNullAt, storeText, textData, textLength } from './lanes';

const YEAR = 0x59; // Y
const SHORT_YEAR = 0x79; // y
const MONTH = 0x6d; // m
const BARE_MONTH = 0x63; // c
const DAY = 0x64; // d
const BARE_DAY = 0x65; // e
const HOUR = 0x48; // H
const BARE_HOUR = 0x6b; // k
const MINUTE = 0x69; // i
const SECOND = 0x73; // s
const FRACTION = 0x66; // f

function writePair(next: usize, value: u32): usize {
  store<u16>(next, 0x3030 + value / 10 + ((value % 10) << 8));
  return next + 2;
}

function writeBare(next: usize, value: u32): usize {
  if (value >= 10) return writePair(next, value);
  store<u8>(next, ZERO + value);
  return next + 1;
}

/** `pattern` is one view. The last `dropped` bytes of each result are left out. A code takes up to six of `heap`. */
export function formatMoments(
  lane: i32,
  moments: usize,
  count: i32,
  pattern: usize,
  dropped: i32,
  heap: usize,
  out: usize,
): void {
  const codes = textData(pattern);
  const codeCount = textLength(pattern);
  let next = heap;
  for (let i = 0; i < count; i++) {
    const micros = loadMoment(lane, moments, i);
    const days = daysOfMicros(micros);
    const date = packDate(days);
    const time = <u64>(micros - <i64>days * MICROS_PER_DAY);
    const seconds = <u32>(time / 1000000);
    const first = next;
    for (let index = 0; index < codeCount; index++) {
      if (getByte(codes, index) != PERCENT) {
        store<u8>(next++, getByte(codes, index));
        continue;
      }
      const code = getByte(codes, ++index);
      if (code == YEAR) next = writePair(writePair(next, yearOf(date) / 100), yearOf(date) % 100);
      else if (code == MONTH) next = writePair(next, monthOf(date));
      else if (code == DAY) next = writePair(next, dayOf(date));
      else if (code == HOUR) next = writePair(next, seconds / 3600);
      else if (code == MINUTE) next = writePair(next, (seconds / 60) % 60);
      else if (code == SECOND) next = writePair(next, seconds % 60);
      else if (code == SHORT_YEAR) next = writePair(next, yearOf(date) % 100);
      else if (code == BARE_MONTH) next = writeBare(next, monthOf(date));
      else if (code == BARE_DAY) next = writeBare(next, dayOf(date));
      else if (code == BARE_HOUR) next = writeBare(next, seconds / 3600);
      else if (code == FRACTION) {
        const fraction = <u32>(time % 1000000);
        next = writePair(writePair(writePair(next, fraction / 10000), (fraction / 100) % 100), fraction % 100);
      }
    }
    storeText(at(out, i, 16), first, <i32>(next - first) - dropped);
  }
}

/** For text that has every field at its full width, by the codes Y, m, d, H, i and s. Returns `needsReference`. */
export function readMoments(views: usize, nulls: usize, count: i32, pattern: usize, lane: i32, out: usize): bool {
  const codes = textData(pattern);
  for (let i = 0; i < count; i++) {
    storeMoment(lane, out, i, 0);
    if (isNullAt(nulls, i)) continue;
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    let offset = 0;
    let year = 0;
    let month = 0;
    let day = 0;
    let hour = 0;
    let minute = 0;
    let second = 0;
    for (let index = 0; index < textLength(pattern); index++) {
      if (getByte(codes, index) != PERCENT) {
        if (getByte(data, offset++) != getByte(codes, index)) return true;
        continue;
      }
      const code = getByte(codes, ++index);
      let value = 0;
      for (let left = code == YEAR ? 4 : 2; left > 0; left--) {
        const digit = getByte(data, offset++) - ZERO;
        if (<u32>digit > 9) return true;
        value = value * 10 + digit;
      }
      if (code == YEAR) year = value;
      else if (code == MONTH) month = value;
      else if (code == DAY) day = value;
      else if (code == HOUR) hour = value;
      else if (code == MINUTE) minute = value;
      else second = value;
    }
    if (offset != length || year == 0 || month < 1 || month > 12 || hour > 23 || minute > 59 || second > 59)
      return true;
    if (day < 1 || (day > 28 && day > daysInMonth(year, month))) return true;
    const time = <i64>((hour * 60 + minute) * 60 + second) * 1000000;
    storeMoment(lane, out, i, <i64>daysOfDate(year, month, day) * MICROS_PER_DAY + time);
  }
  return false;
}
