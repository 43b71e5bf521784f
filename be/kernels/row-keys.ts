/** Several values as one byte string: each has the bytes of its lane, and text has its length and then its own bytes. */
import {
  at,
  copyLoosely,
  copyValue,
  FLOAT64,
  isNullAt,
  laneBytes,
  storeText,
  TEXT,
  textData,
  textLength,
} from './lanes';
import { checkStopIfLong } from './stop';

/** `columns` has a lane and an address for each. */
export function packRows(columns: usize, columnCount: i32, count: i32, heap: usize, out: usize): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const first = next;
    for (let column = 0; column < columnCount; column++) {
      const lane = load<i32>(at(columns, column, 8));
      const value = at(load<usize>(at(columns, column, 8), 4), i, laneBytes(lane));
      if (lane == TEXT) {
        checkStopIfLong(textLength(value));
        store<i32>(next, textLength(value));
        copyLoosely(next + 4, textData(value), textLength(value));
        next += <usize>textLength(value) + 4;
      } else {
        // Zero has two signs.
        v128.store(next, lane == FLOAT64 && load<f64>(value) == 0 ? i64x2.splat(0) : v128.load(value));
        next += <usize>laneBytes(lane);
      }
    }
    storeText(at(out, i, 16), first, <i32>(next - first));
  }
}

/** Fills the columns from rows that `packRows` has made, and passes over NULLs. Long text stays where it is. */
export function unpackRows(views: usize, nulls: usize, count: i32, columns: usize, columnCount: i32): void {
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    let next = textData(at(views, i, 16));
    for (let column = 0; column < columnCount; column++) {
      const lane = load<i32>(at(columns, column, 8));
      const value = at(load<usize>(at(columns, column, 8), 4), i, laneBytes(lane));
      if (lane == TEXT) storeText(value, next + 4, load<i32>(next));
      else copyValue(laneBytes(lane), next, value);
      next += <usize>(lane == TEXT ? load<i32>(next) + 4 : laneBytes(lane));
    }
  }
}
