/** String kernels over 16-byte views. */
import { advance, characterCount, retreat } from './characters';
import { at, copyLoosely, getInt, INLINE_BYTES, setInt, storeText, textData, textLength } from './lanes';
import { checkStopIfLong } from './stop';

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

export function textLengths(views: usize, count: i32, inCharacters: bool, out: usize): void {
  for (let i = 0; i < count; i++) {
    const view = at(views, i, 16);
    setInt(out, i, inCharacters ? characterCount(textData(view), textLength(view)) : textLength(view));
  }
}

/** `lengths` is 0 to keep all the rest. A negative position counts from the end. */
export function substrings(views: usize, positions: usize, lengths: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    const position = getInt(positions, i);
    checkStopIfLong(length);
    let start = position > 0 ? advance(data, length, 0, position - 1) : retreat(data, length, -(<i64>position));
    if (start < 0) start = length;
    const end = lengths == 0 ? length : advance(data, length, start, getInt(lengths, i));
    storeText(at(out, i, 16), data + <usize>start, end - start);
  }
}

export function lastCharacters(views: usize, count: i32, kept: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    checkStopIfLong(length);
    const start = max(0, retreat(data, length, <i64>kept));
    storeText(at(out, i, 16), data + <usize>start, length - start);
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
