/** Joins by inequalities. `be/src/exec/range-index.ts` says how the build rows are ordered. */
import { at, compareValues, getInt, INT32, INT64, laneBytes, setInt } from './lanes';

/** For each position of `order`, the row with the greatest value up to there. */
export function runningMaxRows(lane: i32, values: usize, order: usize, count: i32, maxRows: usize): void {
  const width = laneBytes(lane);
  let best = getInt(order, 0);
  for (let position = 0; position < count; position++) {
    const row = getInt(order, position);
    if (compareValues(lane, at(values, row, width), at(values, best, width)) > 0) best = row;
    setInt(maxRows, position, best);
  }
}

function searchLoop(
  lane: i32,
  sorted: usize,
  sortedCount: i32,
  sought: usize,
  count: i32,
  limit: i32,
  positions: usize,
): void {
  const width = laneBytes(lane);
  for (let row = 0; row < count; row++) {
    const value = at(sought, row, width);
    let low = 0;
    let length = sortedCount;
    while (length > 0) {
      const half = length >> 1;
      const isBefore = compareValues(lane, at(sorted, low + half, width), value) < limit;
      low = select(low + length - half, low, isBefore);
      length = half;
    }
    setInt(positions, row, low);
  }
}

/** For each sought value, how many sorted ones are less than it, or with `countsEqual` at most equal to it. */
export function searchSorted(
  lane: i32,
  sorted: usize,
  sortedCount: i32,
  sought: usize,
  count: i32,
  countsEqual: i32,
  positions: usize,
): void {
  if (lane == INT32) searchLoop(INT32, sorted, sortedCount, sought, count, countsEqual, positions);
  else if (lane == INT64) searchLoop(INT64, sorted, sortedCount, sought, count, countsEqual, positions);
  else searchLoop(lane, sorted, sortedCount, sought, count, countsEqual, positions);
}

/**
 * Pairs each probe row with the build rows from `starts[row]` up to `ends[row]` of `order`. Writes at most `limit` pairs
 * and returns how many. It uses up `starts`, and `cursor` holds the probe row to go on from.
 */
export function pairRanges(
  starts: usize,
  ends: usize,
  count: i32,
  order: usize,
  cursor: usize,
  limit: i32,
  probeRows: usize,
  buildRows: usize,
): i32 {
  let pairs = 0;
  let row = getInt(cursor, 0);
  for (; row < count; row++) {
    const end = getInt(ends, row);
    let position = getInt(starts, row);
    for (; position < end && pairs < limit; position++) {
      setInt(probeRows, pairs, row);
      setInt(buildRows, pairs++, getInt(order, position));
    }
    setInt(starts, row, position);
    if (pairs == limit) break;
  }
  setInt(cursor, 0, row);
  return pairs;
}
