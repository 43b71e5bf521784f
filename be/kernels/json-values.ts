/**
 * Values of the type JSON, which are compact text in one spelling (see `shared/src/values/json.ts`). A kernel flags in
 * `undecided` the rows that it leaves to the definitions, and returns how many.
 */
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  FALSE,
  isJsonSpace,
  LETTER_E,
  MINUS,
  NULL,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  TRUE,
  ZERO,
} from './ascii';
import {
  at,
  compareBytes,
  copyLoosely,
  getByte,
  getInt,
  isNullAt,
  setByte,
  setInt,
  storeText,
  textData,
  textLength,
} from './lanes';
import { spend } from './stop';

/** A bit for each of the letters b, f, n, r and t, counted from a. */
const ESCAPE_LETTERS = 0xa2022;

// All within the limits of the definition, which so decides every document that is near one.
const MAX_TEXT_BYTES = 512 * 1024;
const MAX_DEPTH = 64;
const MAX_KEY_BYTES = 255;
const MAX_INTEGER_DIGITS = 38;
/** A double gives back this many digits as they were written. */
const MAX_DOUBLE_DIGITS = 15;
const MAX_EXPONENT = 290;

/** The start and length of each key of the objects that are open, to find one that is repeated. */
const MAX_OPEN_KEYS = 512;
const OPEN_KEYS = memory.data(MAX_OPEN_KEYS * 8, 4);

let cursor: usize = 0;
let limit: usize = 0;
let written: usize = 0;
let openKeyCount = 0;

function peek(): i32 {
  return cursor < limit ? getByte(cursor, 0) : -1;
}

function write(byte: i32): void {
  setByte(written++, 0, byte);
}

function copySince(start: usize): void {
  copyLoosely(written, start, <i32>(cursor - start));
  written += cursor - start;
}

function skip(byte: i32): bool {
  if (peek() != byte) return false;
  cursor++;
  return true;
}

function skipSpace(): void {
  while (isJsonSpace(peek())) cursor++;
}

function copyMark(byte: i32): bool {
  skipSpace();
  if (!skip(byte)) return false;
  write(byte);
  return true;
}

function copyWord(word: u64): bool {
  for (let rest = word; rest != 0; rest >>= 8) {
    if (!skip(<i32>(rest & 0xff))) return false;
    write(<i32>(rest & 0xff));
  }
  return true;
}

/** The next quote, backslash or control character, or the end. */
function findSpecial(from: usize, end: usize): usize {
  for (let block = from; block < end; block += 16) {
    const bytes = v128.load(block);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)));
    const bits = i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(<i8>SPACE))));
    if (bits != 0) return min(end, block + <usize>ctz(bits));
  }
  return end;
}

/** Takes the escapes that keep their spelling. */
function copyString(): bool {
  const start = cursor;
  if (!skip(QUOTE)) return false;
  for (cursor = findSpecial(cursor, limit); skip(BACKSLASH); cursor = findSpecial(cursor + 1, limit)) {
    const letter = peek() - 0x61;
    if (peek() != QUOTE && peek() != BACKSLASH && (<u32>letter >= 26 || ((ESCAPE_LETTERS >> letter) & 1) == 0))
      return false;
  }
  if (!skip(QUOTE)) return false;
  copySince(start);
  return true;
}

function skipDigits(): i32 {
  const start = cursor;
  while (<u32>(peek() - ZERO) < 10) cursor++;
  return <i32>(cursor - start);
}

function isInsignificant(digit: usize): bool {
  return getByte(digit, 0) == ZERO || getByte(digit, 0) == POINT;
}

/** Writes the digits from `start` to `end`, times a power of ten, as `1.25e+3`. Their point is, or would be, at `point`. */
function writeDouble(isNegative: bool, start: usize, point: usize, end: usize, power: i32): bool {
  let first = start;
  let last = end - 1;
  while (first < end && isInsignificant(first)) first++;
  while (last > first && isInsignificant(last)) last--;
  const exponent = first == end ? 0 : power + <i32>(point - first) - <i32>(first < point);
  if (<i32>(last - first) - <i32>(first < point && point < last) >= MAX_DOUBLE_DIGITS) return false;
  if (isNegative && first < end) write(MINUS);
  write(first == end ? ZERO : getByte(first, 0));
  if (last > first) write(POINT);
  for (let digit = first + 1; digit <= last; digit++) if (digit != point) write(getByte(digit, 0));
  write(LETTER_E);
  write(exponent < 0 ? MINUS : PLUS);
  const size = abs(exponent);
  if (size >= 100) write(ZERO + size / 100);
  if (size >= 10) write(ZERO + ((size / 10) % 10));
  write(ZERO + (size % 10));
  return size <= MAX_EXPONENT;
}

function copyNumber(): bool {
  const start = cursor;
  const isNegative = skip(MINUS);
  const digits = cursor;
  const isZero = skip(ZERO);
  if (!isZero && skipDigits() == 0) return false;
  const point = cursor;
  if (skip(POINT) && skipDigits() == 0) return false;
  const end = cursor;
  let power = 0;
  if ((peek() | 0x20) == LETTER_E) {
    cursor++;
    const isFraction = !skip(PLUS) && skip(MINUS);
    const length = skipDigits();
    if (length == 0 || length > 3) return false;
    for (let digit = cursor - <usize>length; digit < cursor; digit++) power = power * 10 + getByte(digit, 0) - ZERO;
    if (isFraction) power = -power;
  }
  if (cursor > point) return writeDouble(isNegative, digits, point, end, power);
  copySince(isZero ? digits : start);
  return <i32>(point - digits) <= MAX_INTEGER_DIGITS;
}

/** `firstKey` is the first open key of this object. */
function copyKey(firstKey: i32): bool {
  skipSpace();
  const key = written;
  if (openKeyCount == MAX_OPEN_KEYS || !copyString()) return false;
  const length = <i32>(written - key);
  for (let other = firstKey; other < openKeyCount; other++) {
    if (
      getInt(OPEN_KEYS, other * 2 + 1) == length &&
      compareBytes(<usize>getInt(OPEN_KEYS, other * 2), key, length) == 0
    )
      return false;
  }
  setInt(OPEN_KEYS, openKeyCount * 2, <i32>key);
  setInt(OPEN_KEYS, openKeyCount++ * 2 + 1, length);
  return length <= MAX_KEY_BYTES && copyMark(COLON);
}

function copyValue(depth: i32): bool {
  skipSpace();
  const first = peek();
  if (first == QUOTE) return copyString();
  if (first == 0x74) return copyWord(TRUE);
  if (first == 0x66) return copyWord(FALSE);
  if (first == 0x6e) return copyWord(NULL);
  if (first != OPEN_BRACE && first != OPEN_BRACKET) return copyNumber();
  const closer = first == OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
  const firstKey = openKeyCount;
  copyMark(first);
  if (copyMark(closer)) return true;
  do {
    if (depth == MAX_DEPTH || (first == OPEN_BRACE && !copyKey(firstKey)) || !copyValue(depth + 1)) return false;
  } while (copyMark(COMMA));
  openKeyCount = firstKey;
  return copyMark(closer);
}

/** Respells users' text. The heap needs twice its bytes. */
export function parseJson(views: usize, nulls: usize, count: i32, heap: usize, out: usize, undecided: usize): i32 {
  let flagged = 0;
  written = heap;
  for (let row = 0; row < count; row++) {
    const length = isNullAt(nulls, row) ? 0 : textLength(at(views, row, 16));
    const start = written;
    spend(length);
    cursor = textData(at(views, row, 16));
    limit = cursor + <usize>length;
    openKeyCount = 0;
    let isRead = length <= MAX_TEXT_BYTES && copyValue(0);
    skipSpace();
    isRead = isRead && cursor == limit;
    if (!isRead) written = start;
    storeText(at(out, row, 16), start, <i32>(written - start));
    setByte(undecided, row, <i32>(!isRead && !isNullAt(nulls, row)));
    flagged += getByte(undecided, row);
  }
  return flagged;
}

function afterString(start: usize, end: usize): usize {
  let next = findSpecial(start + 1, end);
  while (next < end && getByte(next, 0) != QUOTE) next = findSpecial(next + 2, end);
  return next + 1;
}

/** The comma or the closer after a value, or the end. */
function afterValue(start: usize, end: usize): usize {
  let next = start;
  for (let depth = 0; next < end; ) {
    const byte = getByte(next, 0);
    const isCloser = byte == CLOSE_BRACE || byte == CLOSE_BRACKET;
    if (depth == 0 && (isCloser || byte == COMMA)) break;
    depth += <i32>(byte == OPEN_BRACE || byte == OPEN_BRACKET) - <i32>isCloser;
    next = byte == QUOTE ? afterString(next, end) : next + 1;
  }
  return next;
}

/** These give the start of a value within the one at `start`, or 0. `key` is a view of it in quotes. */
function findKey(start: usize, end: usize, key: usize): usize {
  if (getByte(start, 0) != OPEN_BRACE) return 0;
  for (let next = start + 1; next < end && getByte(next, 0) == QUOTE; next++) {
    const colon = afterString(next, end);
    if (<i32>(colon - next) == textLength(key) && compareBytes(next, textData(key), textLength(key)) == 0)
      return colon + 1;
    next = afterValue(colon + 1, end);
    if (getByte(next, 0) != COMMA) break;
  }
  return 0;
}

function findElement(start: usize, end: usize, index: i32): usize {
  if (getByte(start, 0) != OPEN_BRACKET) return index == 0 ? start : 0;
  let next = start;
  for (let left = index; left > 0; left--) {
    next = afterValue(next + 1, end);
    if (getByte(next, 0) != COMMA) return 0;
  }
  return getByte(next, 1) == CLOSE_BRACKET ? 0 : next + 1;
}

/** Each step is a key or, where that is empty, an index from 0. `missing` flags the rows with nothing there. */
export function followJsonPath(
  views: usize,
  nulls: usize,
  count: i32,
  keys: usize,
  indexes: usize,
  stepCount: i32,
  out: usize,
  missing: usize,
): void {
  for (let row = 0; row < count; row++) {
    const start = textData(at(views, row, 16));
    const end = start + <usize>textLength(at(views, row, 16));
    let found: usize = isNullAt(nulls, row) ? 0 : start;
    for (let step = 0; step < stepCount && found != 0; step++) {
      spend(<i32>(end - found));
      const key = at(keys, step, 16);
      found = textLength(key) > 0 ? findKey(found, end, key) : findElement(found, end, getInt(indexes, step));
    }
    setByte(missing, row, <i32>(found == 0));
    storeText(at(out, row, 16), found == 0 ? start : found, found == 0 ? 0 : <i32>(afterValue(found, end) - found));
  }
}

function hasExponent(start: usize, end: usize): bool {
  for (let next = start; next + 1 < end; next++)
    if (getByte(next, 0) == LETTER_E && (getByte(next, 1) == PLUS || getByte(next, 1) == MINUS)) return true;
  return false;
}

/** A string without its quotes, and any other value as it is. Escapes and doubles are shown in another spelling. */
export function jsonToText(views: usize, nulls: usize, count: i32, out: usize, undecided: usize): i32 {
  let flagged = 0;
  for (let row = 0; row < count; row++) {
    const start = textData(at(views, row, 16));
    const length = isNullAt(nulls, row) ? 0 : textLength(at(views, row, 16));
    const end = start + <usize>length;
    const isString = length > 0 && getByte(start, 0) == QUOTE;
    spend(length);
    setByte(undecided, row, <i32>(isString ? findSpecial(start + 1, end) != end - 1 : hasExponent(start, end)));
    storeText(at(out, row, 16), start + <usize>isString, length - 2 * <i32>isString);
    flagged += getByte(undecided, row);
  }
  return flagged;
}
