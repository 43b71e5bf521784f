/**
 * Between packed ARRAY, MAP and STRUCT values (see `shared/src/values/packed.ts`) and columns of their members.
 *
 * An _entry_ is one member of each column: an element, a key with its value, or all fields. `columns` has three numbers
 * for each of the `width` columns: its lane, its values and its nulls. `offsets` has each row's first entry, and the end.
 */
import {
  at,
  BYTE,
  compareBytes,
  copyLoosely,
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
  storeText,
  TEXT,
  textData,
  textLength,
} from './lanes';
import { spend } from './stop';

const NULL_MARK = 1;
const VALUE_MARK = 2;
const AFTER_ZERO = 255;
const SIGN: u64 = 0x8000000000000000;

/** The loops are compiled once more for each common kind of array. `only` is then its elements' lane, and else this. */
const MIXED = -1;

function onlyLane(columns: usize, width: i32): i32 {
  return width == 1 ? getInt(columns, 0) : MIXED;
}

function laneAt(only: i32, columns: usize, column: i32): i32 {
  return only == MIXED ? getInt(columns, column * 3) : only;
}

function valuesAt(columns: usize, column: i32): usize {
  return <usize>getInt(columns, column * 3 + 1);
}

function nullsAt(columns: usize, column: i32): usize {
  return <usize>getInt(columns, column * 3 + 2);
}

function findZero(from: usize, end: usize): usize {
  for (let block = from; block < end; block += 16) {
    const bits = i8x16.bitmask(i8x16.eq(v128.load(block), i8x16.splat(0)));
    if (bits != 0) return min(end, block + <usize>ctz(bits));
  }
  return end;
}

function isEscaped(zero: usize, end: usize): bool {
  return zero + 1 < end && getByte(zero, 1) == AFTER_ZERO;
}

function skipMember(lane: i32, member: usize, end: usize): usize {
  if (getByte(member, 0) == NULL_MARK) return member + 1;
  if (lane != TEXT) return member + 1 + <usize>laneBytes(lane);
  let zero = findZero(member + 1, end);
  while (isEscaped(zero, end)) zero = findZero(zero + 2, end);
  return zero + 1;
}

function skipEntry(only: i32, columns: usize, width: i32, entry: usize, end: usize): usize {
  let next = entry;
  for (let column = 0; column < width; column++) next = skipMember(laneAt(only, columns, column), next, end);
  return next;
}

/** A NULL is taken as empty. */
function endOf(views: usize, nulls: usize, row: i32): usize {
  const length = isNullAt(nulls, row) ? 0 : textLength(at(views, row, 16));
  spend(length);
  return textData(at(views, row, 16)) + <usize>length;
}

function entryCount(only: i32, columns: usize, width: i32, start: usize, end: usize): i32 {
  let entries = 0;
  for (let entry = start; entry < end; entry = skipEntry(only, columns, width, entry, end)) entries++;
  return entries;
}

function countLoop(only: i32, views: usize, nulls: usize, count: i32, columns: usize, width: i32, out: usize): void {
  for (let row = 0; row < count; row++)
    setInt(out, row, entryCount(only, columns, width, textData(at(views, row, 16)), endOf(views, nulls, row)));
}

export function countEntries(views: usize, nulls: usize, count: i32, columns: usize, width: i32, out: usize): void {
  const only = onlyLane(columns, width);
  if (only == INT32) countLoop(INT32, views, nulls, count, columns, 1, out);
  else if (only == INT64) countLoop(INT64, views, nulls, count, columns, 1, out);
  else if (only == TEXT) countLoop(TEXT, views, nulls, count, columns, 1, out);
  else countLoop(MIXED, views, nulls, count, columns, width, out);
}

/** Turns `count` lengths into offsets, in place. Returns their sum, which may be more than the offsets can hold. */
export function lengthsToOffsets(lengths: usize, count: i32): f64 {
  let total: i64 = 0;
  for (let row = 0; row < count; row++) {
    const length = getInt(lengths, row);
    setInt(lengths, row, <i32>total);
    total += <i64>length;
  }
  setInt(lengths, count, <i32>total);
  return <f64>total;
}

function findLoop(
  only: i32,
  views: usize,
  nulls: usize,
  needles: usize,
  count: i32,
  columns: usize,
  width: i32,
  out: usize,
): void {
  for (let row = 0; row < count; row++) {
    const needle = at(needles, row, 16);
    const end = endOf(views, nulls, row);
    let found = 0;
    for (let entry = textData(at(views, row, 16)), place = 1; entry < end && found == 0; place++) {
      const length = <i32>(skipMember(laneAt(only, columns, 0), entry, end) - entry);
      if (length == textLength(needle) && compareBytes(entry, textData(needle), length) == 0) found = place;
      entry = skipEntry(only, columns, width, entry, end);
    }
    store<i64>(at(out, row, 8), <i64>found);
  }
}

/** The place, from 1, of the first entry that starts with the needle's packed member; else 0. Equal values have equal bytes. */
export function findEntries(
  views: usize,
  nulls: usize,
  needles: usize,
  count: i32,
  columns: usize,
  width: i32,
  out: usize,
): void {
  const only = onlyLane(columns, width);
  if (only == INT32) findLoop(INT32, views, nulls, needles, count, columns, 1, out);
  else if (only == INT64) findLoop(INT64, views, nulls, needles, count, columns, 1, out);
  else if (only == TEXT) findLoop(TEXT, views, nulls, needles, count, columns, 1, out);
  else findLoop(MIXED, views, nulls, needles, count, columns, width, out);
}

function pickLoop(
  only: i32,
  views: usize,
  nulls: usize,
  places: usize,
  count: i32,
  columns: usize,
  width: i32,
  out: usize,
): void {
  for (let row = 0; row < count; row++) {
    const end = endOf(views, nulls, row);
    let entry = textData(at(views, row, 16));
    let place = load<i64>(at(places, row, 8));
    if (place < 0) place += <i64>entryCount(only, columns, width, entry, end) + 1;
    for (; place > 1 && entry < end; place--) entry = skipEntry(only, columns, width, entry, end);
    const isFound = place == 1 && entry < end;
    storeText(at(out, row, 16), entry, isFound ? <i32>(skipEntry(only, columns, width, entry, end) - entry) : 0);
  }
}

/** Each row's entry at a place from 1, or from -1 at the end, still packed. Empty if there is none. */
export function pickEntries(
  views: usize,
  nulls: usize,
  places: usize,
  count: i32,
  columns: usize,
  width: i32,
  out: usize,
): void {
  const only = onlyLane(columns, width);
  if (only == INT32) pickLoop(INT32, views, nulls, places, count, columns, 1, out);
  else if (only == INT64) pickLoop(INT64, views, nulls, places, count, columns, 1, out);
  else if (only == TEXT) pickLoop(TEXT, views, nulls, places, count, columns, 1, out);
  else pickLoop(MIXED, views, nulls, places, count, columns, width, out);
}

/** WebAssembly has no instruction for this but the shuffle. */
function loadReversed(from: usize): u64 {
  const bytes = v128.load64_zero(from);
  return i64x2.extract_lane(i8x16.shuffle(bytes, bytes, 7, 6, 5, 4, 3, 2, 1, 0, 8, 9, 10, 11, 12, 13, 14, 15), 0);
}

function storeReversed(to: usize, word: u64): void {
  const bytes = i64x2.splat(word);
  v128.store64_lane(to, i8x16.shuffle(bytes, bytes, 7, 6, 5, 4, 3, 2, 1, 0, 8, 9, 10, 11, 12, 13, 14, 15), 0);
}

function readNumber(lane: i32, from: usize, to: usize): void {
  const word = loadReversed(from) ^ SIGN;
  if (lane == BYTE) setByte(to, 0, <i32>(word >> 56));
  else if (lane == INT32) store<u32>(to, <u32>(word >> 32));
  else if (lane == INT64) store<u64>(to, word);
  else if (lane == FLOAT64) store<u64>(to, <i64>word < 0 ? ~word ^ SIGN : word);
  else {
    store<u64>(to, loadReversed(from + 8));
    store<u64>(to, word, 8);
  }
}

function writeNumber(lane: i32, from: usize, to: usize): void {
  let word = load<u64>(from);
  if (lane == BYTE) word <<= 56;
  else if (lane == INT32) word <<= 32;
  else if (lane == FLOAT64) word = word == SIGN ? 0 : <i64>word < 0 ? ~word ^ SIGN : word;
  else if (lane == INT128) {
    storeReversed(to + 8, word);
    word = load<u64>(from, 8);
  }
  storeReversed(to, word ^ SIGN);
}

/** Stores the text from `start` to `end`. It goes to the heap only if it has zeros, and the heap's new end is returned. */
function readText(start: usize, end: usize, view: usize, heap: usize): usize {
  if (findZero(start, end) == end) {
    storeText(view, start, <i32>(end - start));
    return heap;
  }
  let next = heap;
  for (let from = start; from < end; from += getByte(from, 0) == 0 ? 2 : 1) setByte(next++, 0, getByte(from, 0));
  storeText(view, heap, <i32>(next - heap));
  return next;
}

function writeText(view: usize, to: usize): usize {
  const start = textData(view);
  const end = start + <usize>textLength(view);
  const zero = findZero(start, end);
  copyLoosely(to, start, <i32>(zero - start));
  let next = to + (zero - start);
  for (let from = zero; from < end; from++) {
    setByte(next++, 0, getByte(from, 0));
    if (getByte(from, 0) == 0) setByte(next++, 0, AFTER_ZERO);
  }
  setByte(next, 0, 0);
  return next + 1;
}

function unpackLoop(
  only: i32,
  views: usize,
  nulls: usize,
  offsets: usize,
  count: i32,
  columns: usize,
  width: i32,
  heap: usize,
): void {
  let spare = heap;
  for (let row = 0; row < count; row++) {
    const end = endOf(views, nulls, row);
    let member = textData(at(views, row, 16));
    for (let entry = getInt(offsets, row); entry < getInt(offsets, row + 1); entry++) {
      for (let column = 0; column < width; column++) {
        const lane = laneAt(only, columns, column);
        const next = member < end ? skipMember(lane, member, end) : member;
        if (valuesAt(columns, column) != 0) {
          const value = at(valuesAt(columns, column), entry, laneBytes(lane));
          if (next - member <= 1) setByte(nullsAt(columns, column), entry, 1);
          else if (lane == TEXT) spare = readText(member + 1, next - 1, value, spare);
          else readNumber(lane, member + 1, value);
        }
        member = next;
      }
    }
  }
}

/** The columns must be zeroed, and one without values is passed over. Entries that a row lacks are NULL. */
export function unpackEntries(
  views: usize,
  nulls: usize,
  offsets: usize,
  count: i32,
  columns: usize,
  width: i32,
  heap: usize,
): void {
  const only = onlyLane(columns, width);
  if (only == INT32) unpackLoop(INT32, views, nulls, offsets, count, columns, 1, heap);
  else if (only == INT64) unpackLoop(INT64, views, nulls, offsets, count, columns, 1, heap);
  else if (only == TEXT) unpackLoop(TEXT, views, nulls, offsets, count, columns, 1, heap);
  else unpackLoop(MIXED, views, nulls, offsets, count, columns, width, heap);
}

/** The bytes of the texts as members, without their two marks. */
export function escapedTextBytes(views: usize, nulls: usize, count: i32): f64 {
  let total: i64 = 0;
  for (let row = 0; row < count; row++) {
    const start = textData(at(views, row, 16));
    const end = endOf(views, nulls, row);
    total += <i64>(end - start);
    for (let from = findZero(start, end); from < end; from++) total += <i64>(getByte(from, 0) == 0);
  }
  return <f64>total;
}

function packLoop(only: i32, offsets: usize, count: i32, columns: usize, width: i32, heap: usize, out: usize): void {
  let next = heap;
  for (let row = 0; row < count; row++) {
    const start = next;
    for (let entry = getInt(offsets, row); entry < getInt(offsets, row + 1); entry++) {
      for (let column = 0; column < width; column++) {
        const lane = laneAt(only, columns, column);
        const value = at(valuesAt(columns, column), entry, laneBytes(lane));
        const isNull = isNullAt(nullsAt(columns, column), entry);
        setByte(next++, 0, isNull ? NULL_MARK : VALUE_MARK);
        if (isNull) continue;
        if (lane == TEXT) next = writeText(value, next);
        else {
          writeNumber(lane, value, next);
          next += <usize>laneBytes(lane);
        }
      }
    }
    spend(<i32>(next - start));
    storeText(at(out, row, 16), start, <i32>(next - start));
  }
}

export function packEntries(offsets: usize, count: i32, columns: usize, width: i32, heap: usize, out: usize): void {
  const only = onlyLane(columns, width);
  if (only == INT32) packLoop(INT32, offsets, count, columns, 1, heap, out);
  else if (only == INT64) packLoop(INT64, offsets, count, columns, 1, heap, out);
  else if (only == TEXT) packLoop(TEXT, offsets, count, columns, 1, heap, out);
  else packLoop(MIXED, offsets, count, columns, width, heap, out);
}

/** Lists each entry's row and the entry, and returns how many. With `keepsEmpty`, a row without any has entry -1. */
export function listEntries(offsets: usize, count: i32, keepsEmpty: bool, rows: usize, entries: usize): i32 {
  let listed = 0;
  for (let row = 0; row < count; row++) {
    const end = getInt(offsets, row + 1);
    if (keepsEmpty && getInt(offsets, row) == end) {
      setInt(rows, listed, row);
      setInt(entries, listed++, -1);
    }
    for (let entry = getInt(offsets, row); entry < end; entry++) {
      setInt(rows, listed, row);
      setInt(entries, listed++, entry);
    }
  }
  return listed;
}

/** The offsets that the rows have when only their flagged entries are left. */
export function keepEntries(offsets: usize, count: i32, flags: usize, out: usize): void {
  let kept = 0;
  for (let row = 0; row < count; row++) {
    setInt(out, row, kept);
    for (let entry = getInt(offsets, row); entry < getInt(offsets, row + 1); entry++) kept += getByte(flags, entry);
  }
  setInt(out, count, kept);
}
