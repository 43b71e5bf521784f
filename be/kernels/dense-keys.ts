/**
 * A key table for one integer key of a narrow range: entry `key - low` holds the key's id + 1, or 0 if it is absent.
 * Of the `span + 2` entries, the last but one stays 0 and takes every key outside the range, and the last is NULL's.
 */
import { at, getInt, INT32, INT64, isNullAt, loadInteger, setInt } from './lanes';
import { flagMask } from './masks';
import { setBitsOf } from './set-bits';

function entryOf(lane: i32, values: usize, nulls: usize, row: i32, low: i64, span: i32): i32 {
  const offset = <u64>(loadInteger(lane, values, row) - low);
  return isNullAt(nulls, row) ? span + 1 : select(<i32>offset, span, offset < <u64>span);
}

/** How far four keys are above `low`, with all bits set where that takes more than 32. */
function offsetsOf(lane: i32, values: usize, row: i32, low: i64): v128 {
  if (lane == INT32) return i32x4.sub(v128.load(at(values, row, 4)), i32x4.splat(<i32>low));
  const first = i64x2.sub(v128.load(at(values, row, 8)), i64x2.splat(low));
  const second = i64x2.sub(v128.load(at(values, row, 8), 16), i64x2.splat(low));
  const isFar = i32x4.ne(v128.shuffle<i32>(first, second, 1, 3, 5, 7), i32x4.splat(0));
  return v128.or(v128.shuffle<i32>(first, second, 0, 2, 4, 6), isFar);
}

/** The entries of four rows. */
function linksOf(lane: i32, values: usize, nulls: usize, row: i32, entries: usize, low: i64, span: i32): v128 {
  let indexes = i32x4.min_u(offsetsOf(lane, values, row, low), i32x4.splat(span));
  if (nulls != 0) indexes = v128.bitselect(i32x4.splat(span + 1), indexes, flagMask(nulls, row));
  const places = i32x4.add(i32x4.shl(indexes, 2), i32x4.splat(<i32>entries));
  const one = v128.load32_zero(<usize>i32x4.extract_lane(places, 0));
  const two = v128.load32_lane(<usize>i32x4.extract_lane(places, 1), one, 1);
  const three = v128.load32_lane(<usize>i32x4.extract_lane(places, 2), two, 2);
  return v128.load32_lane(<usize>i32x4.extract_lane(places, 3), three, 3);
}

function findLoop(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  entries: usize,
  low: i64,
  span: i32,
  ids: usize,
): void {
  for (let row = 0; row < count; row += 4)
    v128.store(at(ids, row, 4), i32x4.sub(linksOf(lane, values, nulls, row, entries, low, span), i32x4.splat(1)));
}

/** Writes each row's id, or -1. */
export function findDenseKeys(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  entries: usize,
  low: i64,
  span: i32,
  ids: usize,
): void {
  if (nulls == 0 && lane == INT32) findLoop(INT32, values, 0, count, entries, low, span, ids);
  else if (nulls == 0) findLoop(INT64, values, 0, count, entries, low, span, ids);
  else if (lane == INT32) findLoop(INT32, values, nulls, count, entries, low, span, ids);
  else findLoop(INT64, values, nulls, count, entries, low, span, ids);
}

/** As `findDenseKeys`, but a new key gets the next id and its row is listed. Every key must lie within the range. */
export function addDenseKeys(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  entries: usize,
  low: i64,
  span: i32,
  ids: usize,
  nextId: i32,
  newRows: usize,
): i32 {
  let added = 0;
  for (let row = 0; row < count; row++) {
    const entry = entryOf(lane, values, nulls, row, low, span);
    if (getInt(entries, entry) == 0) {
      setInt(newRows, added++, row);
      setInt(entries, entry, nextId + added);
    }
    setInt(ids, row, getInt(entries, entry) - 1);
  }
  return added;
}

function selectLoop(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  entries: usize,
  low: i64,
  span: i32,
  rows: usize,
): i32 {
  let kept = 0;
  for (let row = 0; row < count; row += 4) {
    const found = i32x4.bitmask(i32x4.ne(linksOf(lane, values, nulls, row, entries, low, span), i32x4.splat(0)));
    v128.store(at(rows, kept, 4), i32x4.add(i32x4.extend_low_i16x8_u(setBitsOf(found)), i32x4.splat(row)));
    kept += popcnt(found);
  }
  while (kept > 0 && getInt(rows, kept - 1) >= count) kept--;
  return kept;
}

/** Lists the rows whose key is present, and returns how many. */
export function selectDenseKeys(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  entries: usize,
  low: i64,
  span: i32,
  rows: usize,
): i32 {
  if (nulls == 0 && lane == INT32) return selectLoop(INT32, values, 0, count, entries, low, span, rows);
  if (nulls == 0) return selectLoop(INT64, values, 0, count, entries, low, span, rows);
  if (lane == INT32) return selectLoop(INT32, values, nulls, count, entries, low, span, rows);
  return selectLoop(INT64, values, nulls, count, entries, low, span, rows);
}
