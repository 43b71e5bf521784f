/**
 * Reads the plain spellings of numbers and dates. Any other text is flagged in `undecided` and left to
 * `convertValue`, which knows every spelling; each kernel returns how many rows it flagged.
 */
import { COLON, LETTER_E, MINUS, PLUS, POINT, SPACE, ZERO } from './ascii';
import { daysOfDate, MICROS_PER_DAY, packDate } from './calendar';
import { at, getByte, INT32, isNullAt, setByte, storeInteger, textData, textLength } from './lanes';

// The results of `readNumber` and `readMoment`.
let magnitude: u64 = 0;
let fractionDigits = 0;
let isNegative = false;
let moment: i64 = 0;

/** Whether all eight bytes are digits. */
function areDigits(word: u64): bool {
  return (((word + 0x4646464646464646) | (word - 0x3030303030303030)) & 0x8080808080808080) == 0;
}

function eightDigits(word: u64): u64 {
  const pairs = (((word & 0x0f0f0f0f0f0f0f0f) * 2561) >> 8) & 0x00ff00ff00ff00ff;
  const quads = ((pairs * 6553601) >> 16) & 0x0000ffff0000ffff;
  return (quads * 42949672960001) >> 32;
}

/** An optional minus, then up to 19 digits with at most one point among them. */
function readNumber(data: usize, length: i32): bool {
  if (length > 21) return false;
  isNegative = getByte(data, 0) == MINUS;
  let index = <i32>isNegative;
  let value: u64 = 0;
  let point = -1;
  for (; index + 8 <= length && areDigits(load<u64>(data + <usize>index)); index += 8) {
    value = value * 100000000 + eightDigits(load<u64>(data + <usize>index));
  }
  for (; index < length; index++) {
    const digit = <u32>(getByte(data, index) - ZERO);
    if (digit <= 9) value = value * 10 + <u64>digit;
    else if (getByte(data, index) == POINT && point < 0) point = index;
    else return false;
  }
  const digits = length - <i32>isNegative - <i32>(point >= 0);
  magnitude = value;
  fractionDigits = point < 0 ? 0 : length - point - 1;
  return digits > 0 && digits <= 19;
}

function decide(undecided: usize, nulls: usize, row: i32, isRead: bool): i32 {
  const flag = <i32>(!isRead && !isNullAt(nulls, row));
  setByte(undecided, row, flag);
  return flag;
}

/** `most` is the largest size that the type holds, within 64 bits. */
export function parseExact(
  views: usize,
  nulls: usize,
  count: i32,
  scale: i32,
  most: u64,
  lane: i32,
  out: usize,
  undecided: usize,
): i32 {
  let flagged = 0;
  const mostBeforeShift = most / 10;
  for (let i = 0; i < count; i++) {
    let isRead = readNumber(textData(at(views, i, 16)), textLength(at(views, i, 16))) && fractionDigits <= scale;
    let value = magnitude;
    for (let digit = fractionDigits; isRead && digit < scale; digit++) {
      isRead = value <= mostBeforeShift;
      value *= 10;
    }
    isRead = isRead && value <= most;
    storeInteger(lane, out, i, !isRead ? 0 : isNegative ? -(<i64>value) : <i64>value);
    flagged += decide(undecided, nulls, i, isRead);
  }
  return flagged;
}

/** The largest power of ten that a double holds exactly. */
const MAX_EXACT_POWER = 22;

/** The length of an exponent such as `e+7` or `e-12` at the end of the text, or 0. */
function exponentLength(data: usize, length: i32): i32 {
  const size = length > 4 && getByte(data, length - 4) == LETTER_E ? 4 : 3;
  if (length <= size || getByte(data, length - size) != LETTER_E) return 0;
  const sign = getByte(data, length - size + 1);
  return (sign == PLUS || sign == MINUS) && readDigits(data, length - size + 2, size - 2) >= 0 ? size : 0;
}

export function parseDouble(views: usize, nulls: usize, count: i32, out: usize, undecided: usize): i32 {
  let flagged = 0;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const suffix = exponentLength(data, textLength(at(views, i, 16)));
    const length = textLength(at(views, i, 16)) - suffix;
    let isRead = readNumber(data, length) && magnitude >> 53 == 0;
    const exponent = suffix == 0 ? 0 : readDigits(data, length + 2, suffix - 2);
    const power = (suffix > 0 && getByte(data, length + 1) == MINUS ? -exponent : exponent) - fractionDigits;
    isRead = isRead && abs(power) <= MAX_EXACT_POWER;
    // Both operands are exact, so the result is the nearest double.
    let unit: f64 = 1;
    for (let digit = 0; isRead && digit < abs(power); digit++) unit *= 10;
    const digits = <f64>(isNegative ? -(<i64>magnitude) : <i64>magnitude);
    store<f64>(at(out, i, 8), !isRead ? 0 : power > 0 ? digits * unit : digits / unit);
    flagged += decide(undecided, nulls, i, isRead);
  }
  return flagged;
}

export function parseBoolean(views: usize, nulls: usize, count: i32, out: usize, undecided: usize): i32 {
  let flagged = 0;
  for (let i = 0; i < count; i++) {
    // A view's first word is its length and its first four bytes: "1" or "true", "0" or "fals" + "e".
    const head = load<u64>(at(views, i, 16));
    const isTrue = head == 0x3100000001 || head == 0x6575727400000004;
    const isFalse = head == 0x3000000001 || (head == 0x736c616600000005 && getByte(at(views, i, 16), 8) == 101);
    setByte(out, i, <i32>isTrue);
    flagged += decide(undecided, nulls, i, isTrue || isFalse);
  }
  return flagged;
}

/** -1 unless there are `length` digits. */
function readDigits(data: usize, start: i32, length: i32): i32 {
  let value = 0;
  for (let index = start; index < start + length; index++) {
    const digit = <u32>(getByte(data, index) - ZERO);
    if (digit > 9) return -1;
    value = value * 10 + <i32>digit;
  }
  return value;
}

/** Adds the ` HH:MM:SS[.fraction]` after a date to `moment`. */
function readTime(data: usize, length: i32, scale: i32): bool {
  if (length < 19 || length > 20 + scale || length == 20) return false;
  if (getByte(data, 10) != SPACE || getByte(data, 13) != COLON || getByte(data, 16) != COLON) return false;
  const hour = <u32>readDigits(data, 11, 2);
  const minute = <u32>readDigits(data, 14, 2);
  const second = <u32>readDigits(data, 17, 2);
  let micros = length == 19 ? 0 : getByte(data, 19) == POINT ? readDigits(data, 20, length - 20) : -1;
  if (hour > 23 || minute > 59 || second > 59 || micros < 0) return false;
  for (let end = length; end < 26; end++) micros *= 10;
  moment += <i64>(hour * 3600 + minute * 60 + second) * 1000000 + <i64>micros;
  return true;
}

/** `YYYY-MM-DD` as days in the 32-bit lane; in the 64-bit lane as microseconds, and a time may follow. */
function readMoment(view: usize, lane: i32, scale: i32): bool {
  const data = textData(view);
  const length = textLength(view);
  if (length < 10 || getByte(data, 4) != MINUS || getByte(data, 7) != MINUS) return false;
  const year = readDigits(data, 0, 4);
  const month = readDigits(data, 5, 2);
  const day = readDigits(data, 8, 2);
  // The year 0 has a calendar of its own.
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > 31) return false;
  const days = daysOfDate(year, month, day);
  if (day > 28 && (packDate(days) & 31) != day) return false;
  moment = lane == INT32 ? <i64>days : <i64>days * MICROS_PER_DAY;
  return length == 10 || (lane != INT32 && readTime(data, length, scale));
}

export function parseMoment(
  views: usize,
  nulls: usize,
  count: i32,
  scale: i32,
  lane: i32,
  out: usize,
  undecided: usize,
): i32 {
  let flagged = 0;
  for (let i = 0; i < count; i++) {
    const isRead = readMoment(at(views, i, 16), lane, scale);
    storeInteger(lane, out, i, isRead ? moment : 0);
    flagged += decide(undecided, nulls, i, isRead);
  }
  return flagged;
}
