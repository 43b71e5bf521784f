/**
 * Runs a compiled regular expression over UTF-8 text. It backtracks, but tries no fork twice at one offset, so a search
 * takes time in line with the text's length. `be/src/engine/regexp-program.ts` lays out the program:
 *
 *   header:        start (4) | 12 unused | for each byte, whether a match may start with it (256)
 *   instruction:   operation (4) | next (4) | argument (4) | detail (4) | a bit for each ASCII character (16)
 *
 * Instructions refer to each other, and to their ranges, by offsets from the program's start. `work` is the groups'
 * offsets, then a stack, then 64 zeroed bits for each offset of the longest text. Every kernel returns `needsReference`.
 */
import { BACKSLASH, LINE_FEED, ZERO } from './ascii';
import { advance } from './characters';
import { at, copyLoosely, getByte, getInt, setByte, setInt, storeText, textData, textLength } from './lanes';
import { spend } from './stop';

/** Its argument is where its ranges beyond ASCII are, and its detail how many, or -1 if they are not known. */
const CHARACTER = 0;
/** Its argument is the second choice, and its detail the number of its bit. */
const FORK = 1;
/** Its argument is the slot for the offset. */
const SAVE = 2;
/** Its argument has the conditions, as `conditionsAt` gives them. */
const ASSERT = 3;
const MATCH = 4;

const FIRST_BYTES = 16;
const SLOT_COUNT = 20;
const STACK = SLOT_COUNT * 4;
const TRIED = STACK + 8 * 8192;

const FOUND = 1;
const NOT_FOUND = 0;
const UNDECIDED = -1;

function isWordByte(byte: i32): bool {
  return <u32>((byte | 0x20) - 0x61) < 26 || <u32>(byte - ZERO) < 10 || byte == 0x5f;
}

/** From the lowest bit: a line starts, a line ends, the text starts, the text ends, a word's edge, no word's edge. */
function conditionsAt(data: usize, length: i32, offset: i32): i32 {
  const before = offset == 0 ? LINE_FEED : getByte(data, offset - 1);
  const after = offset == length ? LINE_FEED : getByte(data, offset);
  const lines = <i32>(before == LINE_FEED) | ((<i32>(after == LINE_FEED)) << 1);
  const ends = ((<i32>(offset == 0)) << 2) | ((<i32>(offset == length)) << 3);
  return lines | ends | (isWordByte(before) != isWordByte(after) ? 16 : 32);
}

function isInRanges(ranges: usize, count: i32, data: usize, width: i32): bool {
  let point = getByte(data, 0) & (0x7f >> width);
  for (let index = 1; index < width; index++) point = (point << 6) | (getByte(data, index) & 0x3f);
  spend(count);
  for (let index = 0; index < count && point >= getInt(ranges, index * 2); index++)
    if (point <= getInt(ranges, index * 2 + 1)) return true;
  return false;
}

/** Finds the first match from `from` on, and leaves its offsets, and those of nine groups, at the start of `work`. */
function find(program: usize, work: usize, data: usize, length: i32, from: i32): i32 {
  for (let slot = 0; slot < SLOT_COUNT; slot += 4) v128.store(at(work, slot, 4), i32x4.splat(-1));
  const bottom = work + STACK;
  const tried = work + TRIED;
  let outcome = NOT_FOUND;
  let furthest = -1;
  for (let start = from; start <= length && outcome == NOT_FOUND; start++) {
    if (start < length && getByte(program + FIRST_BYTES, getByte(data, start)) == 0) continue;
    let top = bottom;
    let next = load<i32>(program);
    let offset = start;
    let steps = 0;
    for (; ; steps++) {
      const instruction = program + <usize>next;
      const operation = load<i32>(instruction);
      const argument = load<i32>(instruction, 8);
      let holds = false;
      next = load<i32>(instruction, 4);
      if (operation == CHARACTER) {
        const byte = getByte(data, offset);
        if (offset < length && byte < 0x80) {
          holds = ((getByte(instruction + 16, byte >> 3) >> (byte & 7)) & 1) != 0;
          offset++;
        } else if (offset < length) {
          const width = clz(~(byte << 24));
          if (load<i32>(instruction, 12) < 0 || offset + width > length) outcome = UNDECIDED;
          if (outcome == UNDECIDED) break;
          holds = isInRanges(program + <usize>argument, load<i32>(instruction, 12), data + <usize>offset, width);
          offset += width;
        }
      } else if (operation == FORK || operation == SAVE) {
        if (top == tried) outcome = UNDECIDED;
        if (outcome == UNDECIDED) break;
        if (operation == SAVE) {
          // A negative entry restores a slot on the way back.
          store<i32>(top, ~argument);
          store<i32>(top, getInt(work, argument), 4);
          setInt(work, argument, offset);
          holds = true;
        } else {
          const bit = (<u64>1) << (<u64>load<i32>(instruction, 12));
          const bits = load<u64>(at(tried, offset, 8));
          store<u64>(at(tried, offset, 8), bits | bit);
          furthest = max(furthest, offset);
          store<i32>(top, argument);
          store<i32>(top, offset, 4);
          holds = (bits & bit) == 0;
        }
        if (holds) top += 8;
      } else if (operation == ASSERT) {
        holds = (argument & ~conditionsAt(data, length, offset)) == 0;
      } else if (operation == MATCH) {
        setInt(work, 0, start);
        setInt(work, 1, offset);
        outcome = FOUND;
        break;
      }
      if (holds) continue;
      for (; top > bottom && load<i32>(top - 8) < 0; top -= 8) setInt(work, ~load<i32>(top - 8), load<i32>(top - 4));
      if (top == bottom) break;
      top -= 8;
      next = load<i32>(top);
      offset = load<i32>(top, 4);
    }
    spend(steps);
  }
  spend(length - from);
  for (let offset = from; offset <= furthest; offset++) store<u64>(at(tried, offset, 8), 0);
  return outcome;
}

export function testRegExp(program: usize, work: usize, views: usize, count: i32, flags: usize): bool {
  for (let i = 0; i < count; i++) {
    const outcome = find(program, work, textData(at(views, i, 16)), textLength(at(views, i, 16)), 0);
    if (outcome == UNDECIDED) return true;
    setByte(flags, i, outcome);
  }
  return false;
}

function groupStart(work: usize, group: i32): usize {
  return <usize>max(0, getInt(work, group * 2));
}

function groupLength(work: usize, group: i32): i32 {
  return getInt(work, group * 2 + 1) - getInt(work, group * 2);
}

/** A row without a match gets empty text, and is flagged in `missing`. */
export function extractRegExp(
  program: usize,
  work: usize,
  views: usize,
  count: i32,
  group: i32,
  out: usize,
  missing: usize,
): bool {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const outcome = find(program, work, data, textLength(at(views, i, 16)), 0);
    if (outcome == UNDECIDED) return true;
    setByte(missing, i, <i32>(outcome == NOT_FOUND));
    storeText(at(out, i, 16), data + groupStart(work, group), groupLength(work, group));
  }
  return false;
}

/** Gives an address after `end` once the room has run out. */
function appendWithin(next: usize, end: usize, data: usize, length: i32): usize {
  if (next > end || <usize>length > end - next) return end + 1;
  copyLoosely(next, data, length);
  return next + <usize>length;
}

/** `replacement` is one view, in which a digit follows each backslash and stands for a group. */
export function replaceRegExp(
  program: usize,
  work: usize,
  views: usize,
  count: i32,
  replacement: usize,
  most: i32,
  heap: usize,
  heapBytes: i32,
  out: usize,
): bool {
  const end = heap + <usize>heapBytes;
  const pieces = textData(replacement);
  let next = heap;
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    const first = next;
    let copied = 0;
    for (let from = 0, replaced = 0; from <= length && replaced < most && next <= end; ) {
      const outcome = find(program, work, data, length, from);
      if (outcome == UNDECIDED) return true;
      if (outcome == NOT_FOUND) break;
      const matchEnd = getInt(work, 1);
      from = groupLength(work, 0) > 0 ? matchEnd : max(matchEnd + 1, advance(data, length, matchEnd, 1));
      // Nothing does not match again where a match has just ended.
      if (replaced > 0 && matchEnd == copied) continue;
      next = appendWithin(next, end, data + <usize>copied, getInt(work, 0) - copied);
      for (let index = 0; index < textLength(replacement); index++) {
        if (getByte(pieces, index) != BACKSLASH) {
          next = appendWithin(next, end, pieces + <usize>index, 1);
        } else {
          const group = getByte(pieces, ++index) - ZERO;
          next = appendWithin(next, end, data + groupStart(work, group), groupLength(work, group));
        }
      }
      copied = matchEnd;
      replaced++;
    }
    next = appendWithin(next, end, data + <usize>copied, length - copied);
    if (next > end) return true;
    storeText(at(out, i, 16), first, <i32>(next - first));
  }
  return false;
}
