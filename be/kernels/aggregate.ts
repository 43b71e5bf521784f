/**
 * Folds rows into one state per group. `ids` gives each row's group, or is 0 when there is only one.
 * `seen` flags the groups that have had a value; the others come out as NULL.
 */
import {
  at,
  compareValues,
  copyValue,
  getByte,
  getInt,
  INLINE_BYTES,
  INT32,
  INT64,
  INT128,
  isNullAt,
  laneBytes,
  loadInteger,
  setByte,
  storeInteger,
  textLength,
} from './lanes';
import { flagMask } from './masks';
import { countFlags, flagRows } from './vectors';

function groupOf(ids: usize, row: i32): i32 {
  return ids == 0 ? 0 : getInt(ids, row);
}

/**
 * With few groups, neighbouring rows often share one, and each addition would wait for the one before. So a batch is
 * first added up in four 64-bit tallies per group, which the rows take in turn.
 */
const MAX_TALLIED_GROUPS = 512;
const TALLIES = memory.data(MAX_TALLIED_GROUPS * 32, 16);
/** Stands for the lane of a count, whose every value is 1. */
const ONES = -1;

/** Returns bits that are at least those of the value's magnitude. */
function tallyRow(lane: i32, values: usize, ids: usize, row: i32, turn: i32): i64 {
  const tally = at(TALLIES, getInt(ids, row), 32) + <usize>turn * 8;
  const value = lane == ONES ? 1 : loadInteger(lane, values, row);
  store<i64>(tally, load<i64>(tally) + value);
  if (lane == ONES || lane == INT32) return 0;
  // A 128-bit value that does not fit 64 bits gets the highest bit.
  const excess = lane == INT128 ? load<i64>(at(values, row, 16), 8) ^ (value >> 63) : 0;
  return (value ^ (value >> 63)) | excess | -excess;
}

/** Returns false if the batch is not for tallies: it has too many groups, or they might have overflowed. */
function tally(lane: i32, values: usize, ids: usize, count: i32, groupCount: i32): bool {
  if (groupCount > MAX_TALLIED_GROUPS || groupCount * 8 > count) return false;
  memory.fill(TALLIES, 0, <usize>groupCount * 32);
  let magnitudes: i64 = 0;
  let row = 0;
  for (; row + 4 <= count; row += 4) {
    magnitudes |= tallyRow(lane, values, ids, row, 0) | tallyRow(lane, values, ids, row + 1, 1);
    magnitudes |= tallyRow(lane, values, ids, row + 2, 2) | tallyRow(lane, values, ids, row + 3, 3);
  }
  for (; row < count; row++) magnitudes |= tallyRow(lane, values, ids, row, 0);
  return clz(magnitudes) > <i64>(32 - clz(count));
}

function tallyOf(group: i32): i64 {
  const tallies = at(TALLIES, group, 32);
  return load<i64>(tallies) + load<i64>(tallies, 8) + load<i64>(tallies, 16) + load<i64>(tallies, 24);
}

function countLoop(nulls: usize, ids: usize, count: i32, counts: usize): void {
  for (let i = 0; i < count; i++) {
    const state = at(counts, getInt(ids, i), 8);
    store<i64>(state, load<i64>(state) + <i64>!isNullAt(nulls, i));
  }
}

export function countRows(nulls: usize, ids: usize, count: i32, groupCount: i32, counts: usize): void {
  if (ids == 0) {
    store<i64>(counts, load<i64>(counts) + <i64>(count - (nulls == 0 ? 0 : countFlags(nulls, count))));
    return;
  }
  if (nulls != 0) countLoop(nulls, ids, count, counts);
  else if (!tally(ONES, 0, ids, count, groupCount)) countLoop(0, ids, count, counts);
  else
    for (let id = 0; id < groupCount; id++) store<i64>(at(counts, id, 8), load<i64>(at(counts, id, 8)) + tallyOf(id));
}

/** Adds to a 128-bit sum and returns a negative number on overflow. */
function accumulate(sum: usize, low: u64, high: i64): i64 {
  const newLow = load<u64>(sum) + low;
  const oldHigh = load<i64>(sum, 8);
  const newHigh = oldHigh + high + <i64>(newLow < low);
  store<u64>(sum, newLow);
  store<i64>(sum, newHigh, 8);
  return (oldHigh ^ newHigh) & (high ^ newHigh);
}

function sumLoop(lane: i32, values: usize, nulls: usize, ids: usize, count: i32, sums: usize, seen: usize): bool {
  let overflow: i64 = 0;
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    const id = groupOf(ids, i);
    const low = loadInteger(lane, values, i);
    overflow |= accumulate(at(sums, id, 16), <u64>low, lane == INT128 ? load<i64>(at(values, i, 16), 8) : low >> 63);
    setByte(seen, id, 1);
  }
  return overflow < 0;
}

/** `sumLoop` for groups without NULLs. The high half of a sum seldom changes, and is then left alone. */
function sumGroups(lane: i32, values: usize, ids: usize, count: i32, groupCount: i32, sums: usize, seen: usize): bool {
  let overflow: i64 = 0;
  if (tally(lane, values, ids, count, groupCount)) {
    if (countFlags(seen, groupCount) < groupCount) flagRows(ids, count, seen);
    for (let id = 0; id < groupCount; id++)
      overflow |= accumulate(at(sums, id, 16), <u64>tallyOf(id), tallyOf(id) >> 63);
    return overflow < 0;
  }
  for (let i = 0; i < count; i++) {
    const id = getInt(ids, i);
    const sum = at(sums, id, 16);
    const low = loadInteger(lane, values, i);
    const high = lane == INT128 ? load<i64>(at(values, i, 16), 8) : low >> 63;
    const newLow = load<u64>(sum) + <u64>low;
    if (high + <i64>(newLow < <u64>low) == 0) store<u64>(sum, newLow);
    else overflow |= accumulate(sum, <u64>low, high);
    setByte(seen, id, 1);
  }
  return overflow < 0;
}

/** Sums the halves of 64-bit values apart, so that the loop needs no carry. */
function sumAll(lane: i32, values: usize, nulls: usize, count: i32, sum: usize): bool {
  let lowPairs = i64x2.splat(0);
  let highPairs = i64x2.splat(0);
  let i = 0;
  for (; i + 4 <= count; i += 4) {
    let first = lane == INT32 ? v128.load32x2_s(at(values, i, 4)) : v128.load(at(values, i, 8));
    let second = lane == INT32 ? v128.load32x2_s(at(values, i, 4), 8) : v128.load(at(values, i, 8), 16);
    if (nulls != 0) {
      first = v128.andnot(first, i64x2.extend_low_i32x4_s(flagMask(nulls, i)));
      second = v128.andnot(second, i64x2.extend_high_i32x4_s(flagMask(nulls, i)));
    }
    const lowHalf = i64x2.splat(0xffffffff);
    lowPairs = i64x2.add(lowPairs, i64x2.add(v128.and(first, lowHalf), v128.and(second, lowHalf)));
    const halves = v128.shuffle<i32>(first, second, 1, 3, 5, 7);
    highPairs = i64x2.add(highPairs, i64x2.add(i64x2.extend_low_i32x4_s(halves), i64x2.extend_high_i32x4_s(halves)));
  }
  let lows = <u64>(i64x2.extract_lane(lowPairs, 0) + i64x2.extract_lane(lowPairs, 1));
  let highs = i64x2.extract_lane(highPairs, 0) + i64x2.extract_lane(highPairs, 1);
  for (; i < count; i++) {
    const value = loadInteger(lane, values, i) & (nulls == 0 ? -1 : <i64>getByte(nulls, i) - 1);
    lows += <u64>value & 0xffffffff;
    highs += value >> 32;
  }
  return (accumulate(sum, lows, 0) | accumulate(sum, (<u64>highs) << 32, highs >> 32)) < 0;
}

/** Sums are 128 bits wide. Returns whether one overflowed. */
export function sumExact(
  lane: i32,
  values: usize,
  nulls: usize,
  ids: usize,
  count: i32,
  groupCount: i32,
  sums: usize,
  seen: usize,
): bool {
  if (ids == 0 && (lane == INT32 || lane == INT64)) {
    if (count > (nulls == 0 ? 0 : countFlags(nulls, count))) setByte(seen, 0, 1);
    if (nulls != 0)
      return lane == INT32 ? sumAll(INT32, values, nulls, count, sums) : sumAll(INT64, values, nulls, count, sums);
    return lane == INT32 ? sumAll(INT32, values, 0, count, sums) : sumAll(INT64, values, 0, count, sums);
  }
  if (nulls == 0 && ids != 0) {
    if (lane == INT32) return sumGroups(INT32, values, ids, count, groupCount, sums, seen);
    if (lane == INT64) return sumGroups(INT64, values, ids, count, groupCount, sums, seen);
    if (lane == INT128) return sumGroups(INT128, values, ids, count, groupCount, sums, seen);
  }
  if (lane == INT32) return sumLoop(INT32, values, nulls, ids, count, sums, seen);
  if (lane == INT64) return sumLoop(INT64, values, nulls, ids, count, sums, seen);
  if (lane == INT128) return sumLoop(INT128, values, nulls, ids, count, sums, seen);
  return sumLoop(lane, values, nulls, ids, count, sums, seen);
}

export function sumFloat(values: usize, nulls: usize, ids: usize, count: i32, sums: usize, seen: usize): bool {
  let overflow = false;
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    const id = groupOf(ids, i);
    const sum = load<f64>(at(sums, id, 8)) + load<f64>(at(values, i, 8));
    store<f64>(at(sums, id, 8), sum);
    setByte(seen, id, 1);
    if (!isFinite(sum)) overflow = true;
  }
  return overflow;
}

function keepLoop(
  lane: i32,
  order: i32,
  values: usize,
  nulls: usize,
  ids: usize,
  count: i32,
  states: usize,
  seen: usize,
): void {
  const width = laneBytes(lane);
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    const id = groupOf(ids, i);
    if (
      order != 0 &&
      getByte(seen, id) != 0 &&
      compareValues(lane, at(values, i, width), at(states, id, width)) != order
    )
      continue;
    copyValue(width, at(values, i, width), at(states, id, width));
    setByte(seen, id, 1);
  }
}

/** The least or greatest of at least one integer, for the one group. */
function keepExtreme(lane: i32, order: i32, values: usize, count: i32, state: usize, seen: usize): void {
  // Flipping the bits turns the order round.
  const flip: i64 = order < 0 ? -1 : 0;
  let best = loadInteger(lane, getByte(seen, 0) != 0 ? state : values, 0) ^ flip;
  let i = 0;
  if (lane == INT32) {
    let four = i32x4.splat(<i32>best);
    for (; i + 4 <= count; i += 4)
      four = i32x4.max_s(four, v128.xor(v128.load(at(values, i, 4)), i32x4.splat(<i32>flip)));
    const two = i32x4.max_s(four, v128.shuffle<i32>(four, four, 2, 3, 0, 1));
    best = max(i32x4.extract_lane(two, 0), i32x4.extract_lane(two, 1));
  }
  for (; i < count; i++) best = max(best, loadInteger(lane, values, i) ^ flip);
  storeInteger(lane, state, 0, best ^ flip);
  setByte(seen, 0, 1);
}

/** Keeps the least value (`order` -1), the greatest (1) or the latest (0), skipping NULLs. */
export function keepValues(
  lane: i32,
  order: i32,
  values: usize,
  nulls: usize,
  ids: usize,
  count: i32,
  states: usize,
  seen: usize,
): void {
  const isOneExtreme = order != 0 && nulls == 0 && ids == 0 && count > 0;
  if (isOneExtreme && lane == INT32) keepExtreme(INT32, order, values, count, states, seen);
  else if (isOneExtreme && lane == INT64) keepExtreme(INT64, order, values, count, states, seen);
  else if (lane == INT32) keepLoop(INT32, order, values, nulls, ids, count, states, seen);
  else if (lane == INT64) keepLoop(INT64, order, values, nulls, ids, count, states, seen);
  else keepLoop(lane, order, values, nulls, ids, count, states, seen);
}

/** After `keepValues`, makes a group NULL again if its latest row is. */
export function keepLatestNulls(nulls: usize, ids: usize, count: i32, seen: usize): void {
  for (let i = 0; i < count; i++) setByte(seen, groupOf(ids, i), <i32>!isNullAt(nulls, i));
}

/**
 * Long text kept by `keepValues` still points into the batch. Copies it to `heap` and returns its size; with a
 * `heap` of 0, only measures.
 */
export function adoptKeptText(views: usize, ids: usize, count: i32, states: usize, heap: usize): i32 {
  let used = 0;
  for (let i = 0; i < count; i++) {
    const state = at(states, groupOf(ids, i), 16);
    const length = textLength(state);
    if (length <= INLINE_BYTES || load<usize>(state, 8) != load<usize>(at(views, i, 16), 8)) continue;
    if (heap != 0) {
      memory.copy(heap + <usize>used, load<usize>(state, 8), <usize>length);
      store<usize>(state, heap + <usize>used, 8);
    }
    used += length;
  }
  return used;
}

/**
 * The sum of rows starts[i] up to ends[i] for each i. Neither bound may ever decrease. Rows that leave the frame
 * are subtracted, which is exact for integers.
 */
export function sumFramesExact(
  lane: i32,
  values: usize,
  nulls: usize,
  starts: usize,
  ends: usize,
  count: i32,
  sums: usize,
): bool {
  let overflow: i64 = 0;
  let start = 0;
  let end = 0;
  for (let i = 0; i < count; i++) {
    const sum = at(sums, i, 16);
    v128.store(sum, i == 0 ? i64x2.splat(0) : v128.load(sum - 16));
    if (getInt(starts, i) >= end) {
      v128.store(sum, i64x2.splat(0));
      start = end = getInt(starts, i);
    }
    while (start < getInt(starts, i) || end < getInt(ends, i)) {
      const isLeaving = start < getInt(starts, i);
      const row = isLeaving ? start++ : end++;
      if (isNullAt(nulls, row)) continue;
      const low = loadInteger(lane, values, row);
      const high = lane == INT128 ? load<i64>(at(values, row, 16), 8) : low >> 63;
      overflow |= isLeaving ? accumulate(sum, <u64>-low, ~high + <i64>(low == 0)) : accumulate(sum, <u64>low, high);
    }
  }
  return overflow < 0;
}
