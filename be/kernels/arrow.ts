/** Between the engine's lanes and Arrow's buffers. */
import {
  at,
  copyLoosely,
  getByte,
  getInt,
  INT32,
  INT64,
  isNullAt,
  setByte,
  setInt,
  storeText,
  textData,
  textLength,
} from './lanes';

/** One bit per flag, set where the flag equals `wanted`. */
export function packFlags(flags: usize, wanted: i32, count: i32, bits: usize): void {
  for (let i = 0; i < count; i += 16) {
    let word = i8x16.bitmask(i8x16.eq(v128.load(flags + <usize>i), i8x16.splat(<i8>wanted)));
    if (count - i < 16) word &= (1 << (count - i)) - 1;
    store<u16>(bits + <usize>(i >> 3), word);
  }
}

export function unpackFlags(bits: usize, wanted: i32, count: i32, flags: usize): void {
  const flip = i8x16.splat(<i8>wanted);
  for (let i = 0; i < count; i += 16) {
    const bytes = i8x16.swizzle(v128.load16_splat(bits + <usize>(i >> 3)), i64x2(0, 0x0101010101010101));
    const isClear = i8x16.eq(v128.and(bytes, i64x2.splat(0x8040201008040201)), i8x16.splat(0));
    v128.store(flags + <usize>i, v128.xor(v128.and(isClear, i8x16.splat(1)), flip));
  }
}

/** Flags those of the rows whose bit is clear. */
export function gatherNulls(bits: usize, rows: usize, count: i32, nulls: usize): void {
  for (let i = 0; i < count; i++) {
    const row = getInt(rows, i);
    setByte(nulls, i, ~(getByte(bits, row >> 3) >> (row & 7)) & 1);
  }
}

/** 32-bit integers to 1 or 2 bytes, or doubles to 4. */
export function narrow(width: i32, values: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i += width == 4 ? 2 : 8) {
    if (width == 4) {
      v128.store64_lane(at(out, i, 4), f32x4.demote_f64x2_zero(v128.load(at(values, i, 8))), 0);
      continue;
    }
    const shorts = i16x8.narrow_i32x4_s(v128.load(at(values, i, 4)), v128.load(at(values, i, 4), 16));
    if (width == 2) v128.store(at(out, i, 2), shorts);
    else v128.store64_lane(out + <usize>i, i8x16.narrow_i16x8_s(shorts, shorts), 0);
  }
}

export function widen(width: i32, values: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i += width == 4 ? 2 : 8) {
    if (width == 4) {
      v128.store(at(out, i, 8), f64x2.promote_low_f32x4(v128.load64_zero(at(values, i, 4))));
      continue;
    }
    const shorts = width == 1 ? v128.load8x8_s(values + <usize>i) : v128.load(at(values, i, 2));
    v128.store(at(out, i, 4), i32x4.extend_low_i16x8_s(shorts));
    v128.store(at(out, i, 4), i32x4.extend_high_i16x8_s(shorts), 16);
  }
}

function longsLoop(width: i32, values: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i += 4) {
    const from = at(values, i, width);
    const ints =
      width == 4
        ? v128.load(from)
        : width == 2
          ? v128.load16x4_s(from)
          : i32x4.extend_low_i16x8_s(v128.load8x8_s(from));
    v128.store(at(out, i, 8), i64x2.extend_low_i32x4_s(ints));
    v128.store(at(out, i, 8), i64x2.extend_high_i32x4_s(ints), 16);
  }
}

/** Integers of 1, 2 or 4 bytes to 8. */
export function widenToLongs(width: i32, values: usize, count: i32, out: usize): void {
  if (width == 1) longsLoop(1, values, count, out);
  else if (width == 2) longsLoop(2, values, count, out);
  else longsLoop(4, values, count, out);
}

function integersLoop(width: i32, values: usize, rows: usize, count: i32, lane: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const from = at(values, getInt(rows, i), width);
    const value = width == 1 ? <i32>load<i8>(from) : width == 2 ? <i32>load<i16>(from) : load<i32>(from);
    if (lane == INT32) setInt(out, i, value);
    else store<i64>(at(out, i, 8), <i64>value);
  }
}

/** Gathers integers of `width` bytes into a lane of another width. Each must fit 32 bits. */
export function gatherIntegers(width: i32, values: usize, rows: usize, count: i32, lane: i32, out: usize): void {
  if (width == 8) integersLoop(8, values, rows, count, INT32, out);
  else if (width == 4) integersLoop(4, values, rows, count, INT64, out);
  else if (width == 2 && lane == INT32) integersLoop(2, values, rows, count, INT32, out);
  else if (width == 2) integersLoop(2, values, rows, count, INT64, out);
  else if (lane == INT32) integersLoop(1, values, rows, count, INT32, out);
  else integersLoop(1, values, rows, count, INT64, out);
}

export function totalTextBytes(views: usize, nulls: usize, count: i32): f64 {
  let total: i64 = 0;
  for (let i = 0; i < count; i++) total += isNullAt(nulls, i) ? 0 : <i64>textLength(at(views, i, 16));
  return <f64>total;
}

export function textToArrow(views: usize, nulls: usize, count: i32, offsets: usize, data: usize): void {
  let used = 0;
  for (let i = 0; i < count; i++) {
    setInt(offsets, i, used);
    if (isNullAt(nulls, i)) continue;
    const view = at(views, i, 16);
    copyLoosely(data + <usize>used, textData(view), textLength(view));
    used += textLength(view);
  }
  setInt(offsets, count, used);
}

export function textFromArrow(offsets: usize, data: usize, count: i32, views: usize): void {
  for (let i = 0; i < count; i++) {
    const start = getInt(offsets, i);
    storeText(at(views, i, 16), data + <usize>start, getInt(offsets, i + 1) - start);
  }
}

export function gatherTextFromArrow(offsets: usize, data: usize, rows: usize, count: i32, views: usize): void {
  for (let i = 0; i < count; i++) {
    const row = getInt(rows, i);
    const start = getInt(offsets, row);
    storeText(at(views, i, 16), data + <usize>start, getInt(offsets, row + 1) - start);
  }
}
