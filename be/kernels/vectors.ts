/** Moving, selecting and comparing rows. A selection is an array of 32-bit row numbers. */
import {
  at,
  BYTE,
  compareValues,
  copyValue,
  equalValues,
  FLOAT64,
  getByte,
  getInt,
  INT32,
  INT64,
  INT128,
  isNullAt,
  laneBytes,
  setByte,
  setInt,
  TEXT,
} from './lanes';
import { flagMask, orderMask } from './masks';
import { setBitsOf } from './set-bits';

function gatherLoop(width: i32, values: usize, rows: usize, count: i32, out: usize): void {
  let i = 0;
  for (; i + 4 <= count; i += 4) {
    const from = at(rows, i, 4);
    const to = at(out, i, width);
    copyValue(width, at(values, load<i32>(from), width), to);
    copyValue(width, at(values, load<i32>(from, 4), width), at(to, 1, width));
    copyValue(width, at(values, load<i32>(from, 8), width), at(to, 2, width));
    copyValue(width, at(values, load<i32>(from, 12), width), at(to, 3, width));
  }
  for (; i < count; i++) copyValue(width, at(values, getInt(rows, i), width), at(out, i, width));
}

export function gather(width: i32, values: usize, rows: usize, count: i32, out: usize): void {
  if (width == 1) gatherLoop(1, values, rows, count, out);
  else if (width == 4) gatherLoop(4, values, rows, count, out);
  else if (width == 8) gatherLoop(8, values, rows, count, out);
  else gatherLoop(16, values, rows, count, out);
}

/** Row -1 gives NULL. */
export function gatherPadded(
  width: i32,
  values: usize,
  nulls: usize,
  rows: usize,
  count: i32,
  out: usize,
  outNulls: usize,
): void {
  memory.fill(out, 0, <usize>count * <usize>width);
  for (let i = 0; i < count; i++) {
    const row = getInt(rows, i);
    setByte(outNulls, i, <i32>(row < 0 || isNullAt(nulls, row)));
    if (row >= 0) copyValue(width, at(values, row, width), at(out, i, width));
  }
}

function scatterLoop(width: i32, values: usize, rows: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) copyValue(width, at(values, i, width), at(out, getInt(rows, i), width));
}

export function scatter(width: i32, values: usize, rows: usize, count: i32, out: usize): void {
  if (width == 1) scatterLoop(1, values, rows, count, out);
  else if (width == 4) scatterLoop(4, values, rows, count, out);
  else if (width == 8) scatterLoop(8, values, rows, count, out);
  else scatterLoop(16, values, rows, count, out);
}

function blendLoop(width: i32, flags: usize, a: usize, b: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++)
    copyValue(width, at(select(a, b, getByte(flags, i) != 0), i, width), at(out, i, width));
}

/** The value of `a` in the flagged rows, and of `b` in the others. */
export function blend(width: i32, flags: usize, a: usize, b: usize, count: i32, out: usize): void {
  if (width > 8) blendLoop(16, flags, a, b, count, out);
  else if (width == 1)
    for (let i: usize = 0; i < <usize>count; i += 16)
      v128.store(out + i, v128.bitselect(v128.load(a + i), v128.load(b + i), i8x16.neg(v128.load(flags + i))));
  else if (width == 8) blendLoop(8, flags, a, b, count, out);
  else
    for (let i = 0; i < count; i += 4)
      v128.store(at(out, i, 4), v128.bitselect(v128.load(at(a, i, 4)), v128.load(at(b, i, 4)), flagMask(flags, i)));
}

/** Copies the first value of `values` over the others. */
export function repeatFirst(width: i32, values: usize, count: i32): void {
  let pattern = v128.load(values);
  if (width == 1) pattern = v128.load8_splat(values);
  else if (width == 4) pattern = v128.load32_splat(values);
  else if (width == 8) pattern = v128.load64_splat(values);
  for (let done = 0; done < count * width; done += 16) v128.store(values + <usize>done, pattern);
}

export function sequence(first: i32, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) setInt(out, i, first + i);
}

function listEight(bits: i32, firstRow: i32, selected: i32, out: usize): i32 {
  const positions = setBitsOf(bits);
  v128.store(at(out, selected, 4), i32x4.add(i32x4.extend_low_i16x8_u(positions), i32x4.splat(firstRow)));
  v128.store(at(out, selected, 4), i32x4.add(i32x4.extend_high_i16x8_u(positions), i32x4.splat(firstRow)), 16);
  return selected + popcnt(bits);
}

/** Lists the rows whose flag equals `wanted`, and returns how many. */
export function selectFlagged(flags: usize, wanted: i32, count: i32, out: usize): i32 {
  let selected = 0;
  for (let start = 0; start < count; start += 16) {
    let bits = i8x16.bitmask(i8x16.eq(v128.load(flags + <usize>start), i8x16.splat(<i8>wanted)));
    if (count - start < 16) bits &= (1 << (count - start)) - 1;
    selected = listEight(bits & 0xff, start, selected, out);
    selected = listEight(bits >> 8, start + 8, selected, out);
  }
  return selected;
}

export function countFlags(flags: usize, count: i32): i32 {
  let total = 0;
  for (let start = 0; start < count; start += 16) {
    let bits = i8x16.bitmask(i8x16.ne(v128.load(flags + <usize>start), i8x16.splat(0)));
    if (count - start < 16) bits &= (1 << (count - start)) - 1;
    total += popcnt(bits);
  }
  return total;
}

export function flagRows(rows: usize, count: i32, flags: usize): void {
  for (let i = 0; i < count; i++) setByte(flags, getInt(rows, i), 1);
}

export function orFlags(a: usize, b: usize, count: i32, out: usize): void {
  for (let i: usize = 0; i < <usize>count; i += 16) v128.store(out + i, v128.or(v128.load(a + i), v128.load(b + i)));
}

export function andFlags(a: usize, b: usize, count: i32, out: usize): void {
  for (let i: usize = 0; i < <usize>count; i += 16) v128.store(out + i, v128.and(v128.load(a + i), v128.load(b + i)));
}

/** a AND NOT b. */
export function clearFlags(a: usize, b: usize, count: i32, out: usize): void {
  for (let i: usize = 0; i < <usize>count; i += 16)
    v128.store(out + i, v128.andnot(v128.load(a + i), v128.load(b + i)));
}

export function invertFlags(flags: usize, count: i32, out: usize): void {
  for (let i: usize = 0; i < <usize>count; i += 16) v128.store(out + i, v128.xor(v128.load(flags + i), i8x16.splat(1)));
}

const LESS = 1;
const EQUAL = 2;
const GREATER = 4;

function compareLoop(lane: i32, accepted: i32, a: usize, b: usize, bStep: i32, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    setByte(out, i, (accepted >> (compareValues(lane, at(a, i, laneBytes(lane)), at(b, i, bStep)) + 1)) & 1);
  }
}

const REPEATED = memory.data(16, 16);

function orderLoop(
  isGreater: bool,
  width: i32,
  a: usize,
  aStep: i32,
  b: usize,
  bStep: i32,
  isNegated: bool,
  count: i32,
  out: usize,
): void {
  const flip = i8x16.splat(<i8>isNegated);
  for (let i = 0; i < count; i += 16) {
    const mask = orderMask(isGreater, width, at(a, i, aStep), aStep, at(b, i, bStep), bStep);
    v128.store(out + <usize>i, v128.xor(v128.and(mask, i8x16.splat(1)), flip));
  }
}

/** Every comparison is `=` or `>`, with its sides swapped or its result negated as needed. */
function compareIntegers(width: i32, accepted: i32, a: usize, b: usize, bStep: i32, count: i32, out: usize): void {
  if (bStep == 0) v128.store(REPEATED, width == 4 ? v128.load32_splat(b) : v128.load64_splat(b));
  const other = bStep == 0 ? REPEATED : b;
  const isNegated = popcnt(accepted) == 2;
  const order = isNegated ? accepted ^ 7 : accepted;
  if (order == EQUAL) orderLoop(false, width, a, width, other, bStep, isNegated, count, out);
  else if (order == GREATER) orderLoop(true, width, a, width, other, bStep, isNegated, count, out);
  else orderLoop(true, width, other, bStep, a, width, isNegated, count, out);
}

/** `accepted` is a set of orders: 1 less, 2 equal, 4 greater. A `bStep` of 0 compares with one constant. */
export function compare(lane: i32, accepted: i32, a: usize, b: usize, bStep: i32, count: i32, out: usize): void {
  if (lane == TEXT && (accepted == EQUAL || accepted == (LESS | GREATER))) {
    for (let i = 0; i < count; i++)
      setByte(out, i, <i32>(equalValues(TEXT, at(a, i, 16), at(b, i, bStep)) == (accepted == EQUAL)));
  } else if (lane == BYTE) compareLoop(BYTE, accepted, a, b, bStep, count, out);
  else if (lane == INT32) compareIntegers(4, accepted, a, b, bStep, count, out);
  else if (lane == INT64) compareIntegers(8, accepted, a, b, bStep, count, out);
  else if (lane == INT128) compareLoop(INT128, accepted, a, b, bStep, count, out);
  else if (lane == FLOAT64) compareLoop(FLOAT64, accepted, a, b, bStep, count, out);
  else compareLoop(TEXT, accepted, a, b, bStep, count, out);
}

/** Counts a row for its destination, or if `rows` is given puts it in its place. */
function advance(destinations: usize, row: i32, quarter: i32, cursors: usize, rows: usize): void {
  const cursor = at(cursors, getInt(destinations, row) * 4 + quarter, 4);
  const position = load<i32>(cursor);
  if (rows != 0) setInt(rows, position, row);
  store<i32>(cursor, position + 1);
}

/** Goes through the four quarters side by side: neighbours often share a destination, and would wait for each other. */
function advanceAll(destinations: usize, count: i32, cursors: usize, rows: usize): void {
  const length = count >> 2;
  for (let row = 0; row < length; row++) {
    advance(destinations, row, 0, cursors, rows);
    advance(destinations, row + length, 1, cursors, rows);
    advance(destinations, row + 2 * length, 2, cursors, rows);
    advance(destinations, row + 3 * length, 3, cursors, rows);
  }
  for (let row = 4 * length; row < count; row++) advance(destinations, row, 3, cursors, rows);
}

/**
 * Orders rows by destination, keeping their order within each. `ends` has room for four numbers per destination.
 *
 *   destinations = [1, 0, 1]   gives   rows = [1, 0, 2], ends = [1, 3]
 */
export function splitRows(destinations: usize, count: i32, destinationCount: i32, rows: usize, ends: usize): void {
  memory.fill(ends, 0, <usize>destinationCount * 16);
  advanceAll(destinations, count, ends, 0);
  for (let cursor = 0, start = 0; cursor < destinationCount * 4; cursor++) {
    const size = getInt(ends, cursor);
    setInt(ends, cursor, start);
    start += size;
  }
  advanceAll(destinations, count, ends, rows);
  for (let i = 0; i < destinationCount; i++) setInt(ends, i, getInt(ends, i * 4 + 3));
}

/** For each value, how many of the sorted `bounds` it is not below. NULL is below them all. */
export function rankAmongBounds(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  bounds: usize,
  boundCount: i32,
  out: usize,
): void {
  const width = laneBytes(lane);
  for (let i = 0; i < count; i++) {
    let low = 0;
    let high = isNullAt(nulls, i) ? 0 : boundCount;
    while (low < high) {
      const middle = (low + high) >> 1;
      const isBelow = compareValues(lane, at(values, i, width), at(bounds, middle, width)) < 0;
      high = select(middle, high, isBelow);
      low = select(low, middle + 1, isBelow);
    }
    setInt(out, i, low);
  }
}

/** Flags each position of `order` whose row differs from the one before it. Other flags are left as they are. */
export function flagChanges(lane: i32, values: usize, nulls: usize, order: usize, count: i32, flags: usize): void {
  const width = laneBytes(lane);
  for (let i = 1; i < count; i++) {
    if (getByte(flags, i) != 0) continue;
    const row = getInt(order, i);
    const previous = getInt(order, i - 1);
    const isNull = isNullAt(nulls, row);
    const isSame =
      isNull == isNullAt(nulls, previous) &&
      (isNull || equalValues(lane, at(values, row, width), at(values, previous, width)));
    setByte(flags, i, <i32>!isSame);
  }
}
