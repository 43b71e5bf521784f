/** Numbers as text. `heap` has `room` bytes for each. */
import { MINUS, POINT, ZERO } from './ascii';
import { at, fitsInt64, loadInteger, setByte, storeText } from './lanes';

/** A double is printed by its shortest digits if they take no more characters than this. */
const SHORT_LENGTH = 15;

/** Writes backwards from `end`. */
function writeDecimal(view: usize, end: usize, size: u64, scale: i32, isNegative: bool): void {
  let start = end;
  let rest = size;
  for (let digits = 0; rest != 0 || digits <= scale; digits++) {
    if (digits == scale && scale > 0) store<u8>(--start, POINT);
    store<u8>(--start, ZERO + <i32>(rest % 10));
    rest /= 10;
  }
  if (isNegative) store<u8>(--start, MINUS);
  storeText(view, start, <i32>(end - start));
}

/** Integers and decimals of up to 64 bits. Returns `needsReference`. */
export function exactToText(
  lane: i32,
  values: usize,
  count: i32,
  scale: i32,
  heap: usize,
  room: i32,
  out: usize,
): bool {
  for (let i = 0; i < count; i++) {
    if (!fitsInt64(lane, values, i)) return true;
    const value = loadInteger(lane, values, i);
    writeDecimal(at(out, i, 16), at(heap, i + 1, room), <u64>abs(value), scale, value < 0);
  }
  return false;
}

/** Doubles that a few digits without an exponent stand for. Flags the others in `undecided`, and counts them. */
export function doublesToText(values: usize, count: i32, heap: usize, room: i32, out: usize, undecided: usize): i32 {
  let undecidedCount = 0;
  for (let i = 0; i < count; i++) {
    const value = load<f64>(at(values, i, 8));
    const size = abs(value);
    // All the digits that fit beside one whole digit and the point, and then one fewer for each further character.
    let scale = SHORT_LENGTH - 2 - <i32>(value < 0);
    let unit: f64 = value < 0 ? 1e12 : 1e13;
    for (let bound: f64 = 10; size >= bound && scale > 0; bound *= 10) {
      scale--;
      unit /= 10;
    }
    const scaled = nearest(size * unit);
    const isShort = scaled / unit == size && size < 1e14 && (size >= 1e-4 || size == 0);
    setByte(undecided, i, <i32>!isShort);
    undecidedCount += <i32>!isShort;
    let digits: u64 = isShort ? <u64>scaled : 0;
    for (; scale > 0 && digits % 10 == 0; scale--) digits /= 10;
    writeDecimal(at(out, i, 16), at(heap, i + 1, room), digits, scale, value < 0);
  }
  return undecidedCount;
}
