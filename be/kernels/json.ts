/**
 * Reads JSON objects into fields, copying only text that has escapes. See `records.ts` for the calling convention.
 *
 * The readers below advance `cursor`. One that fails leaves it on the byte at fault, so a cursor at `limit` means
 * that the text was cut short rather than wrong.
 */
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  FALSE,
  isJsonSpace,
  LINE_FEED,
  MINUS,
  NULL,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  TRUE,
  ZERO,
} from './ascii';
import { at, getByte, getInt, isNullAt, setByte, setInt, textData, textLength } from './lanes';
import {
  CAPACITY,
  END,
  FIELD_COUNT,
  IS_LAST,
  LINE,
  POSITION,
  pointerAt,
  SPARE,
  storeField,
  storeRecord,
} from './records';

/** The caller's second block of numbers, which lasts for the whole body. */
const PLACE = 0;
/** A fault that the scanner cannot read past, and its line. */
const FAILURE = 1;
const FAILURE_LINE = 2;
/** Views of the fields' names in lower case; their values when missing, with null flags; a scratch byte each. */
const NAMES = 3;
const MISSING = 4;
const MISSING_NULLS = 5;
const SEEN = 6;
/** Set to store each object whole, as the only field. */
const KEEPS_WHOLE = 7;

/** Places. Only by line is it certain where the record after a malformed one starts. */
const BY_LINE = 0;
const BETWEEN_OBJECTS = 1;
const OUTSIDE_ARRAY = 2;
const AFTER_BRACKET = 3;
const AFTER_ELEMENT = 4;
const AFTER_COMMA = 5;

const MALFORMED = 1;
const CUT_SHORT = 2;
const NOT_AN_OBJECT = 3;
const UNEXPECTED_ARRAY = 4;
const NOT_AN_ARRAY = 5;
const NO_KNOWN_KEY = 6;
const REPEATED_KEY = 7;
const LONE_SURROGATE = 8;

let cursor: usize = 0;
let limit: usize = 0;
let spare: usize = 0;
/** The last string or value that was read. */
let text: usize = 0;
let textEnd: usize = 0;
let hasLoneSurrogate = false;

function peek(): i32 {
  return cursor < limit ? <i32>load<u8>(cursor) : -1;
}

function accept(byte: i32): bool {
  if (peek() != byte) return false;
  cursor++;
  return true;
}

function skipSpace(): void {
  while (isJsonSpace(peek())) cursor++;
}

function acceptWord(word: u64): bool {
  for (let rest = word; rest != 0; rest >>= 8) if (!accept(<i32>(rest & 0xff))) return false;
  return true;
}

function acceptDigits(): bool {
  const start = cursor;
  while (<u32>(peek() - ZERO) < 10) cursor++;
  return cursor > start;
}

function acceptNumber(): bool {
  accept(MINUS);
  if (!accept(ZERO) && !acceptDigits()) return false;
  if (accept(POINT) && !acceptDigits()) return false;
  if (!accept(0x65) && !accept(0x45)) return true;
  if (!accept(PLUS)) accept(MINUS);
  return acceptDigits();
}

/** The four hex digits of a `\u` escape, or -1. */
function readCodeUnit(): i32 {
  let unit = 0;
  for (let digits = 0; digits < 4; digits++, cursor++) {
    const letter = (peek() | 0x20) - 0x61;
    if (<u32>(peek() - ZERO) < 10) unit = unit * 16 + peek() - ZERO;
    else if (<u32>letter < 6) unit = unit * 16 + letter + 10;
    else return -1;
  }
  return unit;
}

/** The code point that follows a backslash, or -1. */
function readEscape(): i32 {
  if (accept(QUOTE) || accept(BACKSLASH) || accept(0x2f)) return <i32>load<u8>(cursor - 1);
  if (accept(0x62)) return 0x08;
  if (accept(0x66)) return 0x0c;
  if (accept(0x6e)) return LINE_FEED;
  if (accept(0x72)) return 0x0d;
  if (accept(0x74)) return 0x09;
  const unit = accept(0x75) ? readCodeUnit() : -1;
  if (unit >> 11 != 0x1b) return unit;
  const afterFirst = cursor;
  const low = unit < 0xdc00 && accept(BACKSLASH) && accept(0x75) ? readCodeUnit() : -1;
  if (low >> 10 == 0x37) return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
  cursor = afterFirst;
  hasLoneSurrogate = true;
  return 0xfffd;
}

function writeUtf8(code: i32): void {
  const following = <i32>(code >= 0x80) + <i32>(code >= 0x800) + <i32>(code >= 0x10000);
  store<u8>(spare++, following == 0 ? code : (0xff80 >> following) | (code >> (6 * following)));
  for (let shift = 6 * following - 6; shift >= 0; shift -= 6) store<u8>(spare++, 0x80 | ((code >> shift) & 0x3f));
}

/** Stops at a quote, a backslash, a control character or the limit. */
function skipPlainText(): void {
  for (let bits = 0; bits == 0 && cursor < limit; ) {
    const bytes = v128.load(cursor);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)));
    bits = i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(0x20))));
    cursor = min(limit, cursor + <usize>ctz(bits | 0x10000));
  }
}

function readString(): bool {
  if (!accept(QUOTE)) return false;
  text = cursor;
  skipPlainText();
  textEnd = cursor;
  if (accept(QUOTE)) return true;
  cursor = text;
  text = spare;
  while (!accept(QUOTE)) {
    if (peek() < 0x20) return false;
    if (accept(BACKSLASH)) {
      const code = readEscape();
      if (code < 0) return false;
      writeUtf8(code);
    } else store<u8>(spare++, load<u8>(cursor++));
  }
  textEnd = spare;
  return true;
}

function readKey(): bool {
  skipSpace();
  if (!readString()) return false;
  skipSpace();
  return accept(COLON);
}

function acceptScalar(): bool {
  const first = peek();
  if (first == QUOTE) return readString();
  if (first == 0x74) return acceptWord(TRUE);
  if (first == 0x66) return acceptWord(FALSE);
  return first == 0x6e ? acceptWord(NULL) : acceptNumber();
}

/** Checks a value of any depth without recursion: the closers that it still owes are stacked in the spare bytes. */
function acceptValue(): bool {
  const bottom = spare;
  let top = bottom;
  do {
    spare = top;
    if (top > bottom && <i32>load<u8>(top - 1) == CLOSE_BRACE && !readKey()) return false;
    skipSpace();
    if (accept(OPEN_BRACE) || accept(OPEN_BRACKET)) {
      const closer = <i32>load<u8>(cursor - 1) + 2;
      skipSpace();
      if (!accept(closer)) {
        store<u8>(top++, closer);
        continue;
      }
    } else if (!acceptScalar()) return false;
    for (; top > bottom; top--) {
      skipSpace();
      if (accept(COMMA)) break;
      if (!accept(<i32>load<u8>(top - 1))) return false;
    }
  } while (top > bottom);
  spare = bottom;
  return true;
}

/** A string without its escapes, a boolean as 1 or 0, and any other value as it is written. */
function readValue(): bool {
  const start = cursor;
  const first = peek();
  hasLoneSurrogate = false;
  if (first == QUOTE) return readString();
  if (!acceptValue()) return false;
  hasLoneSurrogate = false;
  const isBoolean = first == 0x74 || first == 0x66;
  text = isBoolean ? spare : start;
  if (isBoolean) store<u8>(spare++, ZERO + <i32>(first == 0x74));
  textEnd = isBoolean ? spare : cursor;
  return true;
}

function isKeyNamed(name: usize): bool {
  if (textLength(name) != <i32>(textEnd - text)) return false;
  for (let i = 0; i < textLength(name); i++) {
    const byte = getByte(text, i);
    if ((<u32>(byte - 0x41) < 26 ? byte | 0x20 : byte) != getByte(textData(name), i)) return false;
  }
  return true;
}

/** Keys mostly come in the fields' order, so the search starts at `likely`. */
function findField(names: usize, fieldCount: i32, likely: i32): i32 {
  for (let field = likely; field < fieldCount; field++) if (isKeyNamed(at(names, field, 16))) return field;
  for (let field = 0; field < likely; field++) if (isKeyNamed(at(names, field, 16))) return field;
  return -1;
}

/** Stores the fields of the object at the cursor, and gives its fault. */
function readObject(scan: usize, json: usize, record: i32): i32 {
  const fieldCount = getInt(scan, FIELD_COUNT);
  const seen = pointerAt(json, SEEN);
  memory.fill(seen, 0, fieldCount);
  if (peek() != OPEN_BRACE) return peek() == OPEN_BRACKET ? UNEXPECTED_ARRAY : NOT_AN_OBJECT;
  if (getInt(json, KEEPS_WHOLE) != 0) {
    if (!readValue()) return MALFORMED;
    setByte(seen, 0, 1);
    storeField(scan, record, 0, text, <i32>(textEnd - text), false);
    return 0;
  }
  cursor++;
  skipSpace();
  if (accept(CLOSE_BRACE)) return NO_KNOWN_KEY;
  let fault = 0;
  let likely = 0;
  do {
    if (!readKey()) return MALFORMED;
    const field = findField(pointerAt(json, NAMES), fieldCount, likely);
    skipSpace();
    const isNull = peek() == 0x6e;
    if (!readValue()) return MALFORMED;
    if (field >= 0) {
      if (hasLoneSurrogate) fault = LONE_SURROGATE;
      if (getByte(seen, field) != 0) fault = REPEATED_KEY;
      setByte(seen, field, 1);
      storeField(scan, record, field, text, <i32>(textEnd - text), isNull);
      likely = field + 1;
    }
    skipSpace();
  } while (accept(COMMA));
  if (!accept(CLOSE_BRACE)) return MALFORMED;
  return likely == 0 ? NO_KNOWN_KEY : fault;
}

function storeMissingFields(scan: usize, json: usize, record: i32): void {
  for (let field = 0; field < getInt(scan, FIELD_COUNT); field++) {
    if (getByte(pointerAt(json, SEEN), field) != 0) continue;
    const view = at(pointerAt(json, MISSING), field, 16);
    storeField(scan, record, field, textData(view), textLength(view), isNullAt(pointerAt(json, MISSING_NULLS), field));
  }
}

function findLineFeed(from: usize, end: usize): usize {
  for (let block = from; block < end; block += 16) {
    const bits = i8x16.bitmask(i8x16.eq(v128.load(block), i8x16.splat(<i8>LINE_FEED)));
    if (bits != 0) return min(end, block + <usize>ctz(bits));
  }
  return end;
}

/** Marks everything before the cursor as read. */
function advance(scan: usize): void {
  let line = getInt(scan, LINE);
  for (let feed = findLineFeed(pointerAt(scan, POSITION), cursor); feed < cursor; line++)
    feed = findLineFeed(feed + 1, cursor);
  setInt(scan, LINE, line);
  setInt(scan, POSITION, <i32>cursor);
}

/** The place after the outer array's punctuation at the cursor, or -1 if there is none. */
function readPunctuation(place: i32): i32 {
  if (place == OUTSIDE_ARRAY && accept(OPEN_BRACKET)) return AFTER_BRACKET;
  if (place == AFTER_ELEMENT && accept(COMMA)) return AFTER_COMMA;
  return (place == AFTER_BRACKET || place == AFTER_ELEMENT) && accept(CLOSE_BRACKET) ? OUTSIDE_ARRAY : -1;
}

function fail(scan: usize, json: usize, fault: i32): i32 {
  advance(scan);
  setInt(json, FAILURE, fault);
  setInt(json, FAILURE_LINE, getInt(scan, LINE));
  return 0;
}

export function scanJson(scan: usize, recordLimit: i32, json: usize): i32 {
  const end = pointerAt(scan, END);
  const isLast = getInt(scan, IS_LAST) != 0;
  cursor = pointerAt(scan, POSITION);
  spare = pointerAt(scan, SPARE);
  let records = 0;

  while (records < min(recordLimit, getInt(scan, CAPACITY))) {
    limit = end;
    skipSpace();
    advance(scan);
    const place = getInt(json, PLACE);
    const start = cursor;
    if (start == end) return isLast && place > OUTSIDE_ARRAY ? fail(scan, json, CUT_SHORT) : records;
    const nextPlace = readPunctuation(place);
    if (nextPlace >= 0) {
      setInt(json, PLACE, nextPlace);
      continue;
    }
    if (place == OUTSIDE_ARRAY) return fail(scan, json, NOT_AN_ARRAY);
    if (place == AFTER_ELEMENT) return fail(scan, json, MALFORMED);

    if (place == BY_LINE) limit = findLineFeed(start, end);
    if (place == BY_LINE && limit == end && !isLast) break;
    let fault = readObject(scan, json, records);
    if (fault == MALFORMED && cursor == limit) fault = CUT_SHORT;
    const isWellFormed = fault == 0 || fault >= NO_KNOWN_KEY;
    if (place == BY_LINE) {
      skipSpace();
      if (isWellFormed && cursor < limit) fault = MALFORMED;
      cursor = limit;
    } else if (fault == CUT_SHORT && !isLast) break;
    else if (!isWellFormed) return fail(scan, json, fault);
    else if (place != BETWEEN_OBJECTS) setInt(json, PLACE, AFTER_ELEMENT);

    storeMissingFields(scan, json, records);
    storeRecord(scan, records++, getInt(scan, LINE), start, cursor, 0, fault);
    advance(scan);
  }
  return records;
}
