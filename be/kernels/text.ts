/** String kernels over 16-byte views. */
import { MINUS, ZERO } from './ascii';
import {
  at,
  compareBytes,
  copyLoosely,
  getByte,
  INLINE_BYTES,
  loadInteger,
  setByte,
  setInt,
  storeText,
  textData,
  textLength,
} from './lanes';
import { checkStopIfLong, spend } from './stop';

/** How many bytes lie outside the views. */
export function longTextBytes(views: usize, count: i32): f64 {
  let total: i64 = 0;
  for (let i = 0; i < count; i++) {
    const length = textLength(at(views, i, 16));
    total += <i64>select(length, 0, length > INLINE_BYTES);
  }
  return <f64>total;
}

export function longestText(views: usize, count: i32): i32 {
  let longest = 0;
  for (let i = 0; i < count; i++) longest = max(longest, textLength(at(views, i, 16)));
  return longest;
}

/** Copies long values to `heap` and points their views there. */
export function adoptText(views: usize, count: i32, heap: usize): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const view = at(views, i, 16);
    if (textLength(view) <= INLINE_BYTES) continue;
    checkStopIfLong(textLength(view));
    copyLoosely(next, load<usize>(view, 8), textLength(view));
    store<usize>(view, next, 8);
    next += <usize>textLength(view);
  }
}

function startsCharacter(data: usize, index: i32): bool {
  return (getByte(data, index) & 0xc0) != 0x80;
}

export function textLengths(views: usize, count: i32, inCharacters: bool, out: usize): void {
  for (let i = 0; i < count; i++) {
    const view = at(views, i, 16);
    let length = textLength(view);
    if (inCharacters) {
      checkStopIfLong(length);
      for (let byte = 0; byte < textLength(view); byte++) length -= <i32>!startsCharacter(textData(view), byte);
    }
    setInt(out, i, length);
  }
}

/** The byte offset `characters` characters after `from`, or the end. */
function advance(data: usize, length: i32, from: i32, characters: i32): i32 {
  let offset = from;
  for (let left = characters; left > 0 && offset < length; left--) {
    offset++;
    while (offset < length && !startsCharacter(data, offset)) offset++;
  }
  return offset;
}

/** Skips `skipped` characters and keeps at most `kept`. */
export function sliceText(views: usize, count: i32, skipped: i32, kept: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    checkStopIfLong(length);
    const start = advance(data, length, 0, skipped);
    storeText(at(out, i, 16), data + <usize>start, advance(data, length, start, kept) - start);
  }
}

/** Joins two columns; `heap` must hold the bytes of both. */
export function concatenate(a: usize, b: usize, count: i32, heap: usize, out: usize): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const firstLength = textLength(at(a, i, 16));
    const secondLength = textLength(at(b, i, 16));
    checkStopIfLong(firstLength + secondLength);
    copyLoosely(next, textData(at(a, i, 16)), firstLength);
    copyLoosely(next + <usize>firstLength, textData(at(b, i, 16)), secondLength);
    storeText(at(out, i, 16), next, firstLength + secondLength);
    next += <usize>(firstLength + secondLength);
  }
}

/** Writes integers of up to 64 bits in decimal; `heap` must have `room` bytes for each. */
export function integersToText(lane: i32, values: usize, count: i32, heap: usize, room: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const value = loadInteger(lane, values, i);
    const end = at(heap, i + 1, room);
    let start = end;
    let rest = <u64>abs(value);
    do {
      store<u8>(--start, ZERO + <i32>(rest % 10));
      rest /= 10;
    } while (rest != 0);
    if (value < 0) store<u8>(--start, MINUS);
    storeText(at(out, i, 16), start, <i32>(end - start));
  }
}

/** Where `part` first occurs wholly within bytes `from` to `end`, or -1. It is not empty. */
function search(data: usize, from: i32, end: i32, part: usize, partLength: i32): i32 {
  const first = v128.load8_splat(part);
  const last = v128.load8_splat(part + <usize>partLength - 1);
  for (let block = from; block + partLength <= end; block += 16) {
    const here = data + <usize>block;
    const bothEnds = v128.and(
      i8x16.eq(v128.load(here), first),
      i8x16.eq(v128.load(here + <usize>partLength - 1), last),
    );
    for (let bits = i8x16.bitmask(bothEnds); bits != 0; bits &= bits - 1) {
      const start = block + ctz(bits);
      if (start + partLength > end) return -1;
      spend(partLength);
      if (compareBytes(data + <usize>start, part, partLength) == 0) return start;
    }
  }
  return -1;
}

/** LIKE for a pattern of at least two plain parts with `%` between them. Only the first and last may be empty. */
export function matchParts(views: usize, count: i32, parts: usize, partCount: i32, flags: usize): void {
  const suffix = at(parts, partCount - 1, 16);
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const end = textLength(at(views, i, 16)) - textLength(suffix);
    checkStopIfLong(end);
    let from = textLength(parts);
    let matches =
      from <= end &&
      compareBytes(data, textData(parts), from) == 0 &&
      compareBytes(data + <usize>end, textData(suffix), textLength(suffix)) == 0;
    for (let index = 1; matches && index < partCount - 1; index++) {
      const part = at(parts, index, 16);
      const start = search(data, from, end, textData(part), textLength(part));
      matches = start >= 0;
      from = start + textLength(part);
    }
    setByte(flags, i, <i32>matches);
  }
}
