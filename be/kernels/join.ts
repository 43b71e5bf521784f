/** Turning key ids into pairs of rows. An id of -1 means that a probe row has no match. */
import { at, getByte, getInt, setByte, setInt } from './lanes';
import { setBitsOf } from './set-bits';

/**
 * Chains build rows by key id. Links hold row + 1, so zeroed `heads` is an empty table.
 *
 *   ids of rows 0..2 = [1, 0, 1]   gives   heads = [2, 1], next = [3, 0, 0]
 */
export function chainRows(ids: usize, count: i32, heads: usize, next: usize): void {
  for (let row = count - 1; row >= 0; row--) {
    const id = getInt(ids, row);
    setInt(next, row, getInt(heads, id));
    setInt(heads, id, row + 1);
  }
}

/**
 * Writes at most `limit` pairs and returns how many. `cursor` holds the probe row and the link to go on from, and
 * starts as zeros: a key with a million matches comes out over many calls.
 */
export function pairRows(
  ids: usize,
  count: i32,
  heads: usize,
  next: usize,
  cursor: usize,
  limit: i32,
  probeRows: usize,
  buildRows: usize,
): i32 {
  let row = getInt(cursor, 0);
  let link = getInt(cursor, 1);
  let pairs = 0;
  while (row < count && pairs < limit) {
    if (link == 0) {
      const id = getInt(ids, row);
      if (id < 0) {
        row++;
        continue;
      }
      link = getInt(heads, id);
    }
    setInt(probeRows, pairs, row);
    setInt(buildRows, pairs++, link - 1);
    link = getInt(next, link - 1);
    row += <i32>(link == 0);
  }
  setInt(cursor, 0, row);
  setInt(cursor, 1, link);
  return pairs;
}

/** `pairRows` for a build side whose keys are unique, so that a key's id is its row. Four rows at a time, no branches. */
export function pairUniqueRows(ids: usize, count: i32, probeRows: usize, buildRows: usize): i32 {
  let pairs = 0;
  for (let row = 0; row < count; row += 4) {
    const four = v128.load(at(ids, row, 4));
    const found = ~i32x4.bitmask(four) & ((1 << min(4, count - row)) - 1);
    const positions = i32x4.extend_low_i16x8_u(setBitsOf(found));
    const bytes = i32x4.add(i32x4.mul(positions, i32x4.splat(0x04040404)), i32x4.splat(0x03020100));
    v128.store(at(probeRows, pairs, 4), i32x4.add(positions, i32x4.splat(row)));
    v128.store(at(buildRows, pairs, 4), i8x16.swizzle(four, bytes));
    pairs += popcnt(found);
  }
  return pairs;
}

export function forgetFlaggedIds(ids: usize, flags: usize, count: i32): void {
  for (let i = 0; i < count; i++) setInt(ids, i, getInt(ids, i) | -getByte(flags, i));
}

export function flagFoundIds(ids: usize, count: i32, flags: usize): void {
  for (let i = 0; i < count; i++) setByte(flags, i, <i32>(getInt(ids, i) >= 0));
}

/** Flags every build row of each key found, walking a chain only the first time. */
export function flagChains(ids: usize, count: i32, heads: usize, next: usize, flags: usize): void {
  for (let i = 0; i < count; i++) {
    const id = getInt(ids, i);
    if (id < 0 || getByte(flags, getInt(heads, id) - 1) != 0) continue;
    for (let link = getInt(heads, id); link != 0; link = getInt(next, link - 1)) setByte(flags, link - 1, 1);
  }
}

export function areAllFound(ids: usize, count: i32): bool {
  let row = 0;
  for (; row + 8 <= count; row += 8)
    if (i32x4.bitmask(v128.or(v128.load(at(ids, row, 4)), v128.load(at(ids, row, 4), 16))) != 0) return false;
  for (; row < count; row++) if (getInt(ids, row) < 0) return false;
  return true;
}
