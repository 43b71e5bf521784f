/** Kernels that change, trim, pad or join text. A `heap` has room for all the results. */
import { SPACE } from './ascii';
import { advance, characterCount, startsCharacter } from './characters';
import { at, copyLoosely, getByte, getInt, isNullAt, setByte, storeText, textData, textLength } from './lanes';
import { checkStopIfLong } from './stop';

function inRange(bytes: v128, first: i32, size: i32): v128 {
  return i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(<i8>first)), i8x16.splat(<i8>size));
}

/** For ASCII, and for U+3000 to U+9FFF, which have no case. Returns `needsReference`. */
export function changeCase(views: usize, count: i32, toUpper: bool, heap: usize, out: usize): bool {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    for (let done = 0; done < length; done += 16) {
      const bytes = v128.load(data + <usize>done);
      const others = i8x16.bitmask(v128.andnot(inRange(bytes, 0xc0, 0x40), inRange(bytes, 0xe3, 7)));
      if ((others & ((1 << min(16, length - done)) - 1)) != 0) return true;
      const letters = inRange(bytes, toUpper ? 0x61 : 0x41, 26);
      v128.store(next + <usize>done, v128.xor(bytes, v128.and(letters, i8x16.splat(0x20))));
    }
    storeText(at(out, i, 16), next, length);
    next += <usize>length;
  }
  return false;
}

export function trimSpaces(views: usize, count: i32, atStart: bool, atEnd: bool, out: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    let start = 0;
    let end = textLength(at(views, i, 16));
    checkStopIfLong(end);
    while (atStart && start < end && getByte(data, start) == SPACE) start++;
    while (atEnd && start < end && getByte(data, end - 1) == SPACE) end--;
    storeText(at(out, i, 16), data + <usize>start, end - start);
  }
}

/** Cuts or fills to `width` characters. */
export function padText(views: usize, count: i32, width: i32, pad: i32, atStart: bool, heap: usize, out: usize): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = advance(data, textLength(at(views, i, 16)), 0, width);
    const missing = width - characterCount(data, length);
    if (!atStart) copyLoosely(next, data, length);
    const filler = next + <usize>(atStart ? 0 : length);
    for (let done = 0; done < missing; done += 16) v128.store(filler + <usize>done, i8x16.splat(<i8>pad));
    if (atStart) copyLoosely(next + <usize>missing, data, length);
    storeText(at(out, i, 16), next, length + missing);
    next += <usize>(length + missing);
  }
}

export function reverseText(views: usize, count: i32, heap: usize, out: usize): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    for (let start = 0, end = 1; start < length; start = end++) {
      while (end < length && !startsCharacter(data, end)) end++;
      for (let byte = start; byte < end; byte++) setByte(next, length - end + byte - start, getByte(data, byte));
    }
    storeText(at(out, i, 16), next, length);
    next += <usize>length;
  }
}

function append(next: usize, view: usize): usize {
  copyLoosely(next, textData(view), textLength(view));
  return next + <usize>textLength(view);
}

/** Joins each row's pieces that are not NULL. */
export function joinPieces(
  offsets: usize,
  count: i32,
  pieces: usize,
  nulls: usize,
  separator: usize,
  heap: usize,
  out: usize,
): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const start = next;
    let isFirst = true;
    for (let piece = getInt(offsets, i); piece < getInt(offsets, i + 1); piece++) {
      if (isNullAt(nulls, piece)) continue;
      if (!isFirst) next = append(next, separator);
      next = append(next, at(pieces, piece, 16));
      isFirst = false;
    }
    storeText(at(out, i, 16), start, <i32>(next - start));
  }
}

/** Joins those of two values that are not NULL, with a separator if both are there. */
export function joinPresent(
  separators: usize,
  a: usize,
  aNulls: usize,
  b: usize,
  bNulls: usize,
  count: i32,
  heap: usize,
  out: usize,
): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const first = next;
    if (!isNullAt(aNulls, i)) next = append(next, at(a, i, 16));
    if (!isNullAt(aNulls, i) && !isNullAt(bNulls, i)) next = append(next, at(separators, i, 16));
    if (!isNullAt(bNulls, i)) next = append(next, at(b, i, 16));
    storeText(at(out, i, 16), first, <i32>(next - first));
  }
}
