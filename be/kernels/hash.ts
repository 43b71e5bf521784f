/**
 * The engine's own 32-bit hash, and the filters and sketches made of it.
 *
 * A value is first folded into a 32-bit word, and the words of a row are then mixed, four rows at a time. An integer
 * that fits 32 bits is its own word and mixing loses nothing, so for one such column equal hashes mean equal keys.
 */
import {
  at,
  BYTE,
  FLOAT64,
  getByte,
  getInt,
  INLINE_BYTES,
  INT32,
  INT64,
  INT128,
  laneBytes,
  setByte,
  setInt,
  TEXT,
  textLength,
} from './lanes';
import { flagMask } from './masks';
import { checkStopIfLong } from './stop';

const ODD_A: u64 = 0x9e3779b97f4a7c15;
const ODD_B: u64 = 0xd6e8feb86659fd93;
const ODD_WORD = 0x2c9277b5;
const NULL_WORD = 0x6c62272e;

/** A permutation of each 32-bit lane that keeps 0 at 0. */
function scramble(words: v128): v128 {
  const once = i32x4.mul(v128.xor(words, i32x4.shr_u(words, 16)), i32x4.splat(0x21f0aaad));
  const twice = i32x4.mul(v128.xor(once, i32x4.shr_u(once, 15)), i32x4.splat(0x735a2d97));
  return v128.xor(twice, i32x4.shr_u(twice, 15));
}

function absorb(state: u64, word: u64): u64 {
  const mixed = (state ^ word) * ODD_A;
  return mixed ^ (mixed >> 32);
}

function absorbValue(lane: i32, value: usize): u64 {
  // -0 equals 0, so both must hash alike.
  if (lane == FLOAT64) return absorb(0, load<f64>(value) == 0 ? 0 : load<u64>(value));
  let mixed = absorb(0, load<u64>(value));
  if (lane == INT128 || textLength(value) <= INLINE_BYTES) return mixed ^ load<u64>(value, 8);
  checkStopIfLong(textLength(value));
  const data = load<usize>(value, 8);
  const last = data + <usize>textLength(value) - 8;
  for (let word = data + 4; word < last; word += 8) mixed = absorb(mixed, load<u64>(word));
  return mixed ^ load<u64>(last);
}

function foldWide(lane: i32, values: usize, count: i32, words: usize): void {
  for (let i = 0; i < count; i++)
    setInt(words, i, <i32>((absorb(0, absorbValue(lane, at(values, i, laneBytes(lane)))) * ODD_B) >> 32));
}

function foldInt64(values: usize, count: i32, words: usize): bool {
  let lost = i32x4.splat(0);
  for (let i = 0; i < count; i += 4) {
    const first = v128.load(at(values, i, 8));
    const second = v128.load(at(values, i, 8), 16);
    const low = v128.shuffle<i32>(first, second, 0, 2, 4, 6);
    const excess = i32x4.sub(v128.shuffle<i32>(first, second, 1, 3, 5, 7), i32x4.shr_s(low, 31));
    const isRow = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(count - i));
    lost = v128.or(lost, v128.and(excess, isRow));
    v128.store(at(words, i, 4), v128.any_true(excess) ? v128.xor(low, scramble(excess)) : low);
  }
  return !v128.any_true(lost);
}

/** Writes each value's word. Returns whether the words tell all values apart. */
export function foldColumn(lane: i32, values: usize, nulls: usize, count: i32, words: usize): bool {
  let isLossless = lane == BYTE || lane == INT32;
  if (lane == INT32) memory.copy(words, values, <usize>count * 4);
  else if (lane == BYTE) for (let i = 0; i < count; i++) setInt(words, i, getByte(values, i));
  else if (lane == INT64) isLossless = foldInt64(values, count, words);
  else if (lane == TEXT) foldWide(TEXT, values, count, words);
  else foldWide(lane, values, count, words);
  if (nulls == 0) return isLossless;
  for (let i = 0; i < count; i += 4)
    v128.store(at(words, i, 4), v128.bitselect(i32x4.splat(NULL_WORD), v128.load(at(words, i, 4)), flagMask(nulls, i)));
  return false;
}

/** Mixes one more column into the hashes so far, `earlier`, which is 0 for the first. */
export function mixWords(words: usize, earlier: usize, count: i32, hashes: usize): void {
  if (earlier == 0) {
    // Adding something keeps the commonest key, 0, from having the hash 0, which would skew a sketch.
    for (let i = 0; i < count; i += 4)
      v128.store(at(hashes, i, 4), scramble(i32x4.add(v128.load(at(words, i, 4)), i32x4.splat(ODD_WORD))));
    return;
  }
  for (let i = 0; i < count; i += 4) {
    const state = i32x4.mul(v128.load(at(earlier, i, 4)), i32x4.splat(ODD_WORD));
    v128.store(at(hashes, i, 4), scramble(i32x4.add(state, v128.load(at(words, i, 4)))));
  }
}

/** Turns hashes into slot numbers, by other bits than those that a table within the slot will use. */
export function spreadHashes(hashes: usize, count: i32, slotCount: i32): void {
  for (let i = 0; i < count; i++)
    setInt(hashes, i, <i32>((<u64>(<u32>getInt(hashes, i) * 0x9e3779b1) * <u64>slotCount) >> 32));
}

/** A key sets two bits of one 32-bit word, so that a test is one load. `wordCount` is a power of two. */
function bloomWord(bloom: usize, wordCount: i32, hash: i32): usize {
  return at(bloom, (hash >>> 10) & (wordCount - 1), 4);
}

export function addToBloom(bloom: usize, wordCount: i32, hashes: usize, count: i32): void {
  for (let i = 0; i < count; i++) {
    const hash = getInt(hashes, i);
    const word = bloomWord(bloom, wordCount, hash);
    store<i32>(word, load<i32>(word) | (1 << hash) | (1 << (hash >> 5)));
  }
}

function keepIfInBloom(bloom: usize, wordCount: i32, hash: i32, row: i32, next: usize): usize {
  const word = load<i32>(bloomWord(bloom, wordCount, hash));
  store<i32>(next, row);
  return next + <usize>(((word >> hash) & (word >> (hash >> 5)) & 1) << 2);
}

function keepIfRare(bloom: usize, wordCount: i32, hash: i32, row: i32, next: usize): usize {
  const word = load<i32>(bloomWord(bloom, wordCount, hash));
  if (((word >> hash) & 1) == 0) return next;
  store<i32>(next, row);
  return next + <usize>(((word >> (hash >> 5)) & 1) << 2);
}

/** While fewer than one row in this many passes, a branch on the first bit is predicted, and saves the rest. */
const RARE_RATIO = 32;
const STRETCH_ROWS = 512;

/** Lists the rows whose hash may have been added, and returns how many. */
export function selectInBloom(bloom: usize, wordCount: i32, hashes: usize, count: i32, rows: usize): i32 {
  let next = rows;
  let row = 0;
  while (row + 4 <= count) {
    const end = min(row + STRETCH_ROWS, count & ~3);
    if (<i32>((next - rows) >> 2) * RARE_RATIO <= row) {
      for (; row < end; row += 4) {
        const from = at(hashes, row, 4);
        next = keepIfRare(bloom, wordCount, load<i32>(from), row, next);
        next = keepIfRare(bloom, wordCount, load<i32>(from, 4), row + 1, next);
        next = keepIfRare(bloom, wordCount, load<i32>(from, 8), row + 2, next);
        next = keepIfRare(bloom, wordCount, load<i32>(from, 12), row + 3, next);
      }
    }
    for (; row < end; row += 4) {
      const from = at(hashes, row, 4);
      next = keepIfInBloom(bloom, wordCount, load<i32>(from), row, next);
      next = keepIfInBloom(bloom, wordCount, load<i32>(from, 4), row + 1, next);
      next = keepIfInBloom(bloom, wordCount, load<i32>(from, 8), row + 2, next);
      next = keepIfInBloom(bloom, wordCount, load<i32>(from, 12), row + 3, next);
    }
  }
  for (; row < count; row++) next = keepIfInBloom(bloom, wordCount, getInt(hashes, row), row, next);
  return <i32>((next - rows) >> 2);
}

/** Updates HyperLogLog registers, whose number is a power of two. */
export function addToSketch(registers: usize, registerCount: i32, hashes: usize, count: i32): void {
  for (let i = 0; i < count; i++) {
    const hash = getInt(hashes, i);
    const register = hash & (registerCount - 1);
    const rank = clz(hash | (registerCount - 1)) + 1;
    if (rank > getByte(registers, register)) setByte(registers, register, rank);
  }
}
