/** Kernels that look for text within text. A search can take the text's length times the needle's. */

import { PERCENT } from './ascii';
import { characterCount, search } from './characters';
import { at, compareBytes, copyLoosely, isNullAt, setByte, setInt, storeText, textData, textLength } from './lanes';
import { checkStopIfLong, spend } from './stop';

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

export function hasAffix(views: usize, affixes: usize, count: i32, atEnd: bool, flags: usize): void {
  for (let i = 0; i < count; i++) {
    const affix = at(affixes, i, 16);
    const spare = textLength(at(views, i, 16)) - textLength(affix);
    const start = textData(at(views, i, 16)) + <usize>(spare * <i32>atEnd);
    setByte(flags, i, <i32>(spare >= 0 && compareBytes(start, textData(affix), textLength(affix)) == 0));
  }
}

/** The position in characters, from 1, of each needle's first occurrence, or 0. */
export function locateText(views: usize, needles: usize, count: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    const needle = at(needles, i, 16);
    checkStopIfLong(length);
    const found = textLength(needle) == 0 ? 0 : search(data, 0, length, textData(needle), textLength(needle));
    setInt(out, i, found < 0 ? 0 : characterCount(data, found) + 1);
  }
}

/** `from`, which is not empty, and `to` are one view each. */
export function replaceText(views: usize, count: i32, from: usize, to: usize, heap: usize, out: usize): void {
  let next = heap;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    const first = next;
    checkStopIfLong(length);
    for (let position = 0; ; ) {
      const found = search(data, position, length, textData(from), textLength(from));
      const kept = (found < 0 ? length : found) - position;
      copyLoosely(next, data + <usize>position, kept);
      next += <usize>kept;
      if (found < 0) break;
      copyLoosely(next, textData(to), textLength(to));
      next += <usize>textLength(to);
      position = found + textLength(from);
    }
    storeText(at(out, i, 16), first, <i32>(next - first));
  }
}

/**
 * The part of this number, from 1, between separators that are not empty. `missing` flags the rows that have no such
 * part or no separator. If it is 0, the parts before are kept as well.
 */
export function splitText(views: usize, count: i32, separator: usize, part: i32, out: usize, missing: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    checkStopIfLong(length);
    let start = 0;
    let number = 1;
    let found = search(data, 0, length, textData(separator), textLength(separator));
    for (; number < part && found >= 0; number++) {
      start = found + textLength(separator);
      found = search(data, start, length, textData(separator), textLength(separator));
    }
    if (missing == 0) start = 0;
    else setByte(missing, i, <i32>(number < part || (number == 1 && found < 0)));
    storeText(at(out, i, 16), data + <usize>start, (found < 0 ? length : found) - start);
  }
}

/** Counts the pieces between separators, which are not empty, and lists them unless `pieces` is 0. Empty text has none. */
export function splitPieces(
  views: usize,
  nulls: usize,
  count: i32,
  separator: usize,
  counts: usize,
  pieces: usize,
): void {
  let next = pieces;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = isNullAt(nulls, i) ? 0 : textLength(at(views, i, 16));
    checkStopIfLong(length);
    let pieceCount = 0;
    for (let start = 0; length > 0 && start <= length; pieceCount++, next += 16) {
      const found = search(data, start, length, textData(separator), textLength(separator));
      const end = found < 0 ? length : found;
      if (pieces != 0) storeText(next, data + <usize>start, end - start);
      start = end + textLength(separator);
    }
    if (pieces == 0) setInt(counts, i, pieceCount);
  }
}

const UNDERSCORE = 0x5f;

/** The first byte of the character after the one at `position`. */
function nextCharacter(position: usize, end: usize): usize {
  let next = position + 1;
  while (next < end && (load<u8>(next) & 0xc0) == 0x80) next++;
  return next;
}

/** After a mismatch only the latest `%` takes one more character: what came before it has matched as early as it can. */
function matchesWildcards(view: usize, pattern: usize): bool {
  let position = textData(view);
  let symbol = textData(pattern);
  const end = position + <usize>textLength(view);
  const patternEnd = symbol + <usize>textLength(pattern);
  let retrySymbol: usize = 0;
  let retryPosition: usize = 0;
  while (position < end) {
    const wanted = symbol < patternEnd ? <i32>load<u8>(symbol) : -1;
    if (wanted == PERCENT) {
      retrySymbol = ++symbol;
      retryPosition = position;
    } else if (wanted == UNDERSCORE || wanted == <i32>load<u8>(position)) {
      position = wanted == UNDERSCORE ? nextCharacter(position, end) : position + 1;
      symbol++;
    } else if (retrySymbol == 0) {
      return false;
    } else {
      retryPosition = nextCharacter(retryPosition, end);
      position = retryPosition;
      symbol = retrySymbol;
    }
  }
  while (symbol < patternEnd && load<u8>(symbol) == PERCENT) symbol++;
  return symbol == patternEnd;
}

/** LIKE for a pattern without escapes. It cannot be stopped within a row. */
export function matchWildcards(views: usize, count: i32, pattern: usize, flags: usize): void {
  for (let i = 0; i < count; i++) {
    spend(textLength(at(views, i, 16)) * textLength(pattern));
    setByte(flags, i, <i32>matchesWildcards(at(views, i, 16), pattern));
  }
}
