/**
 * A key table for one integer key of a narrow range: entry `key - low` holds the key's id + 1, or 0 if it is absent.
 * Of the `span + 2` entries, the last but one stays 0 and takes every key outside the range, and the last is NULL's.
 */
import { getInt, INT32, INT64, isNullAt, loadInteger, setInt } from './lanes';

function entryOf(lane: i32, values: usize, nulls: usize, row: i32, low: i64, span: i32): i32 {
  const offset = <u64>(loadInteger(lane, values, row) - low);
  return isNullAt(nulls, row) ? span + 1 : select(<i32>offset, span, offset < <u64>span);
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
  for (let row = 0; row < count; row++)
    setInt(ids, row, getInt(entries, entryOf(lane, values, nulls, row, low, span)) - 1);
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
  for (let row = 0; row < count; row++) {
    setInt(rows, kept, row);
    kept += <i32>(getInt(entries, entryOf(lane, values, nulls, row, low, span)) != 0);
  }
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
