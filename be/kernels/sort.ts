/**
 * A stable sort of row numbers by any columns.
 *
 * Each column is read as a series of 64-bit words that order as the values do. A range of rows is radix-sorted by
 * one word, and only the runs that tie go on to the next word, so later columns are rarely read at all.
 * Word 0 says whether the value is NULL. A text word holds seven bytes and then how many were left, up to 8.
 */
import { at, FLOAT64, getInt, INT128, isNullAt, loadInteger, setInt, TEXT, textData, textLength } from './lanes';
import { spend } from './stop';

/** A sort column is five 32-bit numbers. */
const COLUMN_BYTES = 20;
const LANE = 0;
const VALUES = 1;
const NULLS = 2;
const DESCENDING = 3;
const NULLS_FIRST = 4;

/** A pending range is start, end, column, word, and whether its keys are loaded. */
const RANGE_BYTES = 20;
const SMALL_RANGE = 24;
const MAX_RADIX_BITS = 11;
const COUNTS = memory.data(4 << MAX_RADIX_BITS, 4);
const SIGN_BIT: u64 = 0x8000000000000000;

let columns: usize = 0;
let columnCount = 0;
let order: usize = 0;
let keys: usize = 0;
let stackTop: usize = 0;

function keyAt(base: usize, position: i32): u64 {
  return load<u64>(at(base, position, 8));
}

function valueWord(lane: i32, values: usize, row: i32, word: i32): u64 {
  if (lane == TEXT) {
    const view = at(values, row, 16);
    const left = min(textLength(view) - (word - 1) * 7, 8);
    const bytes = bswap<u64>(load<u64>(textData(view) + <usize>((word - 1) * 7)));
    return (bytes & ~(<u64>-1 >> <u64>(min(left, 7) * 8))) | <u64>left;
  }
  if (lane == FLOAT64) {
    const bits = load<f64>(at(values, row, 8)) == 0 ? 0 : keyAt(values, row);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
  }
  if (lane == INT128) return word == 1 ? load<u64>(at(values, row, 16), 8) ^ SIGN_BIT : load<u64>(at(values, row, 16));
  return <u64>loadInteger(lane, values, row) ^ SIGN_BIT;
}

function loadKeys(start: i32, end: i32, column: usize, word: i32): void {
  const lane = getInt(column, LANE);
  const values = <usize>getInt(column, VALUES);
  const nulls = <usize>getInt(column, NULLS);
  const flip = <u64>-(<i64>getInt(column, word == 0 ? NULLS_FIRST : DESCENDING));
  for (let position = start; position < end; position++) {
    const row = getInt(order, position);
    store<u64>(
      at(keys, position, 8),
      (word == 0 ? <u64>isNullAt(nulls, row) : valueWord(lane, values, row, word)) ^ flip,
    );
  }
}

function push(start: i32, end: i32, columnIndex: i32, word: i32, isLoaded: bool): void {
  if (end - start < 2 || columnIndex == columnCount) return;
  setInt(stackTop, 0, start);
  setInt(stackTop, 1, end);
  setInt(stackTop, 2, columnIndex);
  setInt(stackTop, 3, word);
  setInt(stackTop, 4, <i32>isLoaded);
  stackTop += RANGE_BYTES;
}

/** The range is in order by this word: queues each run of equal keys for the next one. */
function pushTies(start: i32, end: i32, columnIndex: i32, word: i32): void {
  const column = at(columns, columnIndex, COLUMN_BYTES);
  const lane = getInt(column, LANE);
  for (let runStart = start, position = start + 1; position <= end; position++) {
    if (position < end && keyAt(keys, position) == keyAt(keys, runStart)) continue;
    if (position - runStart > 1) {
      const row = getInt(order, runStart);
      let hasMoreWords = lane == INT128 && word == 1;
      if (word == 0) hasMoreWords = !isNullAt(<usize>getInt(column, NULLS), row);
      else if (lane == TEXT) hasMoreWords = textLength(at(<usize>getInt(column, VALUES), row, 16)) > word * 7;
      push(runStart, position, hasMoreWords ? columnIndex : columnIndex + 1, hasMoreWords ? word + 1 : 0, false);
    }
    runStart = position;
  }
}

function insertionSort(start: i32, end: i32): void {
  for (let next = start + 1; next < end; next++) {
    const key = keyAt(keys, next);
    const row = getInt(order, next);
    let position = next;
    for (; position > start && keyAt(keys, position - 1) > key; position--) {
      store<u64>(at(keys, position, 8), keyAt(keys, position - 1));
      setInt(order, position, getInt(order, position - 1));
    }
    store<u64>(at(keys, position, 8), key);
    setInt(order, position, row);
  }
}

/** Splits a range by the highest bits in which its keys differ and queues the parts. False if it is in order. */
function radixPass(start: i32, end: i32, columnIndex: i32, word: i32, spareKeys: usize, spareOrder: usize): bool {
  let least = keyAt(keys, start);
  let most = least;
  let isOrdered = true;
  for (let position = start + 1; position < end; position++) {
    const key = keyAt(keys, position);
    isOrdered = isOrdered && key >= most;
    least = min(least, key);
    most = max(most, key);
  }
  if (isOrdered) return false;
  spend(end - start);

  const bits = min(MAX_RADIX_BITS, 31 - clz(end - start));
  const shift = <u64>max(0, 64 - <i32>clz(most - least) - bits);
  const partCount = <i32>((most - least) >> shift) + 1;
  memory.fill(COUNTS, 0, <usize>partCount * 4);
  for (let position = start; position < end; position++) {
    const part = <i32>((keyAt(keys, position) - least) >> shift);
    setInt(COUNTS, part, getInt(COUNTS, part) + 1);
  }
  for (let part = 0, partStart = start; part < partCount; part++) {
    const size = getInt(COUNTS, part);
    setInt(COUNTS, part, partStart);
    push(partStart, partStart + size, columnIndex, word, true);
    partStart += size;
  }
  for (let position = start; position < end; position++) {
    const key = keyAt(keys, position);
    const part = <i32>((key - least) >> shift);
    const target = getInt(COUNTS, part);
    setInt(COUNTS, part, target + 1);
    store<u64>(at(spareKeys, target, 8), key);
    setInt(spareOrder, target, getInt(order, position));
  }
  spend(end - start);
  memory.copy(at(keys, start, 8), at(spareKeys, start, 8), <usize>(end - start) * 8);
  memory.copy(at(order, start, 4), at(spareOrder, start, 4), <usize>(end - start) * 4);
  return true;
}

/** Sorts `rows` in place. `work` needs 30 bytes per row: pending ranges never overlap and hold two rows or more. */
export function sortRows(sortColumns: usize, sortColumnCount: i32, rows: usize, count: i32, work: usize): void {
  columns = sortColumns;
  columnCount = sortColumnCount;
  order = rows;
  keys = work;
  const stackBase = at(work, count, 20);
  stackTop = stackBase;
  push(0, count, 0, 0, false);
  while (stackTop > stackBase) {
    stackTop -= RANGE_BYTES;
    const start = getInt(stackTop, 0);
    const end = getInt(stackTop, 1);
    spend(end - start);
    const columnIndex = getInt(stackTop, 2);
    const column = at(columns, columnIndex, COLUMN_BYTES);
    const word = max(getInt(stackTop, 3), <i32>(getInt(column, NULLS) == 0));
    if (getInt(stackTop, 4) == 0) loadKeys(start, end, column, word);
    if (end - start <= SMALL_RANGE) insertionSort(start, end);
    else if (radixPass(start, end, columnIndex, word, at(work, count, 8), at(work, count, 16))) continue;
    pushTies(start, end, columnIndex, word);
  }
}
