/** Steps and searches through UTF-8 text. Offsets are in bytes. */
import { compareBytes, getByte } from './lanes';
import { checkStopIfLong, spend } from './stop';

export function startsCharacter(data: usize, index: i32): bool {
  return (getByte(data, index) & 0xc0) != 0x80;
}

export function characterCount(data: usize, length: i32): i32 {
  checkStopIfLong(length);
  let count = 0;
  for (let done = 0; done < length; done += 16) {
    // As signed numbers, the bytes that continue a character are the least.
    const starts = i8x16.bitmask(i8x16.gt_s(v128.load(data + <usize>done), i8x16.splat(-65)));
    count += popcnt(starts & ((1 << min(16, length - done)) - 1));
  }
  return count;
}

/** The offset `characters` characters after `from`, or the end. */
export function advance(data: usize, length: i32, from: i32, characters: i32): i32 {
  if (characters >= length - from) return length;
  let offset = from;
  for (let left = characters; left > 0 && offset < length; left--) {
    offset++;
    while (offset < length && !startsCharacter(data, offset)) offset++;
  }
  return offset;
}

/** The offset of the last `characters` characters, or -1 if there are fewer. */
export function retreat(data: usize, length: i32, characters: i64): i32 {
  let offset = length;
  for (let left = characters; left > 0 && offset >= 0; left--) {
    offset--;
    while (offset > 0 && !startsCharacter(data, offset)) offset--;
  }
  return offset;
}

/** Where `part` first occurs wholly within bytes `from` to `end`, or -1. It is not empty. */
export function search(data: usize, from: i32, end: i32, part: usize, partLength: i32): i32 {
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
