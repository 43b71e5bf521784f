/** Kernels that pick values by their order. An `order` of -1 asks for the least, and 1 for the greatest. */
import {
  at,
  compareValues,
  copyValue,
  FLOAT64,
  getByte,
  getInt,
  INT32,
  INT64,
  isNullAt,
  laneBytes,
  setByte,
  setInt,
} from './lanes';
import { spend } from './stop';

function pickLoop(lane: i32, order: i32, a: usize, b: usize, count: i32, out: usize): void {
  const width = laneBytes(lane);
  for (let i = 0; i < count; i++) {
    const x = at(a, i, width);
    const y = at(b, i, width);
    copyValue(width, select(y, x, compareValues(lane, y, x) == order), at(out, i, width));
  }
}

export function pickOfPairs(lane: i32, order: i32, a: usize, b: usize, count: i32, out: usize): void {
  if (lane == INT32) pickLoop(INT32, order, a, b, count, out);
  else if (lane == INT64) pickLoop(INT64, order, a, b, count, out);
  else if (lane == FLOAT64) pickLoop(FLOAT64, order, a, b, count, out);
  else pickLoop(lane, order, a, b, count, out);
}

/** Keeps each group's best key, the first among equals, with the value of its row. `ids` is 0 for one group. */
export function keepByKey(
  order: i32,
  keyLane: i32,
  keys: usize,
  valueWidth: i32,
  values: usize,
  nulls: usize,
  ids: usize,
  count: i32,
  keptKeys: usize,
  keptValues: usize,
  seen: usize,
): void {
  const keyWidth = laneBytes(keyLane);
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    const id = ids == 0 ? 0 : getInt(ids, i);
    const key = at(keys, i, keyWidth);
    if (getByte(seen, id) != 0 && compareValues(keyLane, key, at(keptKeys, id, keyWidth)) != order) continue;
    copyValue(keyWidth, key, at(keptKeys, id, keyWidth));
    copyValue(valueWidth, at(values, i, valueWidth), at(keptValues, id, valueWidth));
    setByte(seen, id, 1);
  }
}

/** The row of each frame's best value, or -1. No bound may ever decrease. `queue` keeps the rows that could still win. */
export function bestOfFrames(
  lane: i32,
  order: i32,
  values: usize,
  nulls: usize,
  starts: usize,
  ends: usize,
  count: i32,
  queue: usize,
  out: usize,
): void {
  const width = laneBytes(lane);
  let head = 0;
  let tail = 0;
  let next = 0;
  for (let i = 0; i < count; i++) {
    for (; next < getInt(ends, i); next++) {
      if (isNullAt(nulls, next)) continue;
      spend(1);
      const value = at(values, next, width);
      while (tail > head && compareValues(lane, value, at(values, getInt(queue, tail - 1), width)) == order) tail--;
      setInt(queue, tail++, next);
    }
    while (head < tail && getInt(queue, head) < getInt(starts, i)) head++;
    setInt(out, i, head < tail ? getInt(queue, head) : -1);
  }
}
