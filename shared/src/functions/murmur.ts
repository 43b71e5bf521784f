/** Austin Appleby's MurmurHash3, in the three forms that Doris's functions use. Seeds and results are unsigned. */
import { spend } from './work.ts';

export const DORIS_MURMUR_SEED = 104_729;

const rotate32 = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));
const scramble32 = (word: number): number => Math.imul(rotate32(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);

export function murmur32(bytes: Buffer, seed: number): number {
  const whole = bytes.length & ~3;
  let hash = seed;
  for (let at = 0; at < whole; at += 4)
    hash = (Math.imul(rotate32(hash ^ scramble32(bytes.readInt32LE(at)), 13), 5) + 0xe6546b64) | 0;
  if (whole < bytes.length) hash ^= scramble32(bytes.readUIntLE(whole, bytes.length - whole));
  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

const [C1, C2] = [0x87c37b91114253d5n, 0x4cf5ad432745937fn];
/** Arithmetic on bigints is slow enough that a long text must be stoppable. */
const UNITS_PER_WORD = 50;
const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate = (value: bigint, bits: bigint): bigint => wrap(value << bits) | (value >> (64n - bits));
const scrambleHigh = (word: bigint): bigint => wrap(rotate(wrap(word * C2), 33n) * C1);
const fold = (value: bigint): bigint => value ^ (value >> 33n);
const finish = (value: bigint): bigint =>
  fold(wrap(fold(wrap(fold(value) * 0xff51afd7ed558ccdn)) * 0xc4ceb9fe1a85ec53n));
/** The bytes from `at` on, padded with zeros. */
const lastWord = (bytes: Buffer, at: number): bigint =>
  Buffer.concat([bytes.subarray(at, at + 8), Buffer.alloc(8)]).readBigUInt64LE();

function scrambleLow(word: bigint): bigint {
  spend(UNITS_PER_WORD);
  return wrap(rotate(wrap(word * C1), 31n) * C2);
}

/** Doris's own form, which has one of the two lanes of the 128-bit hash. */
export function murmur64(bytes: Buffer, seed: bigint): bigint {
  const whole = bytes.length & ~7;
  let hash = seed;
  for (let at = 0; at < whole; at += 8)
    hash = wrap(rotate(hash ^ scrambleLow(bytes.readBigUInt64LE(at)), 27n) * 5n + 0x52dce729n);
  return finish(hash ^ scrambleLow(lastWord(bytes, whole)) ^ BigInt(bytes.length));
}

/** The low half of the 128-bit hash for x64. */
export function murmur128Low(bytes: Buffer, seed: bigint): bigint {
  const whole = bytes.length & ~15;
  let [low, high] = [seed, seed];
  for (let at = 0; at < whole; at += 16) {
    low = wrap((rotate(low ^ scrambleLow(bytes.readBigUInt64LE(at)), 27n) + high) * 5n + 0x52dce729n);
    high = wrap((rotate(high ^ scrambleHigh(bytes.readBigUInt64LE(at + 8)), 31n) + low) * 5n + 0x38495ab5n);
  }
  low ^= scrambleLow(lastWord(bytes, whole)) ^ BigInt(bytes.length);
  high ^= scrambleHigh(lastWord(bytes, whole + 8)) ^ BigInt(bytes.length);
  return wrap(finish(wrap(low + high)) + finish(wrap(low + 2n * high)));
}
