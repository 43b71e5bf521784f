/** MD5, as RFC 1321 defines it. For short text, a call into Node's crypto costs several times the digest itself. */
import { at, copyLoosely, getInt, setByte, setInt, storeText, textData, textLength } from './lanes';
import { checkStopIfLong } from './stop';

const BLOCK_BYTES = 64;
const STATE = memory.data(16, 16);
/** The padded end of a message takes one block or two. */
const TAIL = memory.data(2 * BLOCK_BYTES + 16, 16);
const SINES = memory.data(64 * 4, 16);

function step(round: i32, index: i32, block: usize, a: u32, b: u32, c: u32, d: u32, shift: u32): u32 {
  const mixed = round == 0 ? d ^ (b & (c ^ d)) : round == 1 ? c ^ (d & (b ^ c)) : round == 2 ? b ^ c ^ d : c ^ (b | ~d);
  const word = round == 0 ? index : round == 1 ? 5 * index + 1 : round == 2 ? 3 * index + 5 : 7 * index;
  return b + rotl<u32>(a + <u32>getInt(SINES, round * 16 + index) + <u32>getInt(block, word & 15) + mixed, shift);
}

function runRound(round: i32, block: usize, state: v128, first: u32, second: u32, third: u32, fourth: u32): v128 {
  let a = <u32>i32x4.extract_lane(state, 0);
  let b = <u32>i32x4.extract_lane(state, 1);
  let c = <u32>i32x4.extract_lane(state, 2);
  let d = <u32>i32x4.extract_lane(state, 3);
  for (let index = 0; index < 16; index += 4) {
    a = step(round, index, block, a, b, c, d, first);
    d = step(round, index + 1, block, d, a, b, c, second);
    c = step(round, index + 2, block, c, d, a, b, third);
    b = step(round, index + 3, block, b, c, d, a, fourth);
  }
  return i32x4(a, b, c, d);
}

function addBlocks(data: usize, bytes: i32): void {
  for (let block = data; block < data + <usize>bytes; block += BLOCK_BYTES) {
    let state = runRound(0, block, v128.load(STATE), 7, 12, 17, 22);
    state = runRound(1, block, state, 5, 9, 14, 20);
    state = runRound(2, block, state, 4, 11, 16, 23);
    v128.store(STATE, i32x4.add(v128.load(STATE), runRound(3, block, state, 6, 10, 15, 21)));
  }
}

function writeHex(out: usize, bytes: v128): void {
  const digits = i8x16(48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102);
  const high = i8x16.swizzle(digits, i8x16.shr_u(bytes, 4));
  const low = i8x16.swizzle(digits, v128.and(bytes, i8x16.splat(15)));
  v128.store(out, i8x16.shuffle(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
  v128.store(out, i8x16.shuffle(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), 16);
}

/** In hexadecimal. `heap` has 32 bytes for each row. */
export function md5(views: usize, count: i32, heap: usize, out: usize): void {
  if (getInt(SINES, 0) == 0)
    for (let index = 0; index < 64; index++) setInt(SINES, index, <i32>(<i64>(abs(Math.sin(index + 1)) * 4294967296)));
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    const rest = length % BLOCK_BYTES;
    const tailBytes = rest < BLOCK_BYTES - 8 ? BLOCK_BYTES : 2 * BLOCK_BYTES;
    checkStopIfLong(length);
    copyLoosely(TAIL, data + <usize>(length - rest), rest);
    for (let done = rest; done < tailBytes; done += 16) v128.store(TAIL + <usize>done, i64x2.splat(0));
    setByte(TAIL, rest, 0x80);
    store<u64>(TAIL + <usize>tailBytes - 8, <u64>length * 8);
    v128.store(STATE, i32x4(0x67452301, <i32>0xefcdab89, <i32>0x98badcfe, 0x10325476));
    addBlocks(data, length - rest);
    addBlocks(TAIL, tailBytes);
    writeHex(at(heap, i, 32), v128.load(STATE));
    storeText(at(out, i, 16), at(heap, i, 32), 32);
  }
}
