/**
 * How values lie in memory. The lane numbers are those of `shared/src/types.ts`.
 *
 * A text value is a 16-byte view. Most keys are short, and then hashing and comparing never leave the view:
 *
 *   up to 12 bytes:   length (4) | the bytes, zero-padded (12)
 *   longer:           length (4) | first 4 bytes | address (4) | zero (4)
 */
import { checkStopIfLong } from './stop';

export const BYTE = 0;
export const INT32 = 1;
export const INT64 = 2;
export const INT128 = 3;
export const FLOAT64 = 4;
export const TEXT = 5;

export const INLINE_BYTES = 12;

export function laneBytes(lane: i32): i32 {
  return lane == BYTE ? 1 : lane == INT32 ? 4 : lane == INT64 || lane == FLOAT64 ? 8 : 16;
}

export function at(base: usize, index: i32, width: i32): usize {
  return base + <usize>index * <usize>width;
}

/** From its halves, since the linter reads this code as JavaScript, whose numbers have only 53 bits. */
export function wideConstant(high: u32, low: u32): u64 {
  return ((<u64>high) << 32) | <u64>low;
}

export function getInt(base: usize, index: i32): i32 {
  return load<i32>(at(base, index, 4));
}

export function setInt(base: usize, index: i32, value: i32): void {
  store<i32>(at(base, index, 4), value);
}

export function getByte(base: usize, index: i32): i32 {
  return <i32>load<u8>(base + <usize>index);
}

export function setByte(base: usize, index: i32, value: i32): void {
  store<u8>(base + <usize>index, value);
}

export function isNullAt(nulls: usize, index: i32): bool {
  return nulls != 0 && getByte(nulls, index) != 0;
}

export function copyValue(width: i32, from: usize, to: usize): void {
  if (width == 1) store<u8>(to, load<u8>(from));
  else if (width == 4) store<u32>(to, load<u32>(from));
  else if (width == 8) store<u64>(to, load<u64>(from));
  else v128.store(to, v128.load(from));
}

/** An integer of any lane; of a 128-bit one, the low half. */
export function loadInteger(lane: i32, values: usize, row: i32): i64 {
  if (lane == BYTE) return <i64>getByte(values, row);
  return lane == INT32 ? <i64>getInt(values, row) : load<i64>(at(values, row, laneBytes(lane)));
}

export function storeInteger(lane: i32, values: usize, row: i32, value: i64): void {
  if (lane == BYTE) setByte(values, row, <i32>value);
  else if (lane == INT32) setInt(values, row, <i32>value);
  else store<i64>(at(values, row, laneBytes(lane)), value);
  if (lane == INT128) store<i64>(at(values, row, 16), value >> 63, 8);
}

export function fitsInt64(lane: i32, values: usize, row: i32): bool {
  return lane != INT128 || load<i64>(at(values, row, 16), 8) == load<i64>(at(values, row, 16)) >> 63;
}

export function textLength(view: usize): i32 {
  return load<i32>(view);
}

export function textData(view: usize): usize {
  return textLength(view) <= INLINE_BYTES ? view + 4 : load<usize>(view, 8);
}

/** A long value is not copied, so `data` must outlive the view. */
export function storeText(view: usize, data: usize, length: i32): void {
  if (length <= INLINE_BYTES) {
    const positions = i8x16(0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    const kept = i8x16.lt_s(positions, i8x16.splat(<i8>length));
    v128.store(view, i32x4.replace_lane(v128.and(v128.load(data - 4), kept), 0, length));
  } else {
    store<i32>(view, length);
    store<u32>(view, load<u32>(data), 4);
    store<u64>(view, <u64>data, 8);
  }
}

/** Copies in steps of 16, so it may write up to 15 bytes too many. Faster than memory.copy for short runs. */
export function copyLoosely(to: usize, from: usize, length: i32): void {
  for (let done = 0; done < length; done += 16) v128.store(to + <usize>done, v128.load(from + <usize>done));
}

export function compareBytes(a: usize, b: usize, length: i32): i32 {
  checkStopIfLong(length);
  for (let done = 0; done < length; done += 16) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(a + <usize>done), v128.load(b + <usize>done)));
    if (differing == 0) continue;
    const first = done + ctz(differing);
    return first >= length ? 0 : getByte(a, first) < getByte(b, first) ? -1 : 1;
  }
  return 0;
}

export function equalValues(lane: i32, a: usize, b: usize): bool {
  if (lane == BYTE) return load<u8>(a) == load<u8>(b);
  if (lane == INT32) return load<i32>(a) == load<i32>(b);
  if (lane == INT64) return load<i64>(a) == load<i64>(b);
  if (lane == FLOAT64) return load<f64>(a) == load<f64>(b);
  if (load<u64>(a) != load<u64>(b)) return false;
  if (load<u64>(a, 8) == load<u64>(b, 8)) return true;
  if (lane == INT128 || textLength(a) <= INLINE_BYTES) return false;
  return compareBytes(load<usize>(a, 8), load<usize>(b, 8), textLength(a)) == 0;
}

function sign<T>(a: T, b: T): i32 {
  return <i32>(a > b) - <i32>(a < b);
}

/** -1, 0 or 1. */
export function compareValues(lane: i32, a: usize, b: usize): i32 {
  if (lane == BYTE) return sign<u8>(load<u8>(a), load<u8>(b));
  if (lane == INT32) return sign<i32>(load<i32>(a), load<i32>(b));
  if (lane == INT64) return sign<i64>(load<i64>(a), load<i64>(b));
  if (lane == FLOAT64) return sign<f64>(load<f64>(a), load<f64>(b));
  if (lane == INT128) {
    const high = sign<i64>(load<i64>(a, 8), load<i64>(b, 8));
    return high != 0 ? high : sign<u64>(load<u64>(a), load<u64>(b));
  }
  const order = compareBytes(textData(a), textData(b), min(textLength(a), textLength(b)));
  return order != 0 ? order : sign<i32>(textLength(a), textLength(b));
}
