/** Turning key ids into pairs of rows. An id of -1 means that a probe row has no match. */
import { getByte, getInt, setByte, setInt } from './lanes';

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

/** `pairRows` for a build side whose keys are unique: one call, no branches. */
export function pairUniqueRows(ids: usize, count: i32, heads: usize, probeRows: usize, buildRows: usize): i32 {
  let pairs = 0;
  for (let row = 0; row < count; row++) {
    const id = getInt(ids, row);
    setInt(probeRows, pairs, row);
    setInt(buildRows, pairs, getInt(heads, max(id, 0)) - 1);
    pairs += <i32>(id >= 0);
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
