/** The hash functions of one text. `shared/src/functions/murmur.ts` defines Doris's forms of MurmurHash3. */
import { feedBytes } from './crc';
import { at, setInt, textData, textLength, wideConstant } from './lanes';
import { checkStopIfLong } from './stop';

const CRC32 = 0;
const MURMUR32 = 1;
const DORIS_SEED: u32 = 104729;

/** The bytes after the last whole word, padded with zeros. */
export function lastBytes(end: usize, count: i32): u64 {
  return load<u64>(end) & (((<u64>1) << (<u64>count * 8)) - 1);
}

function scramble32(word: u32): u32 {
  return rotl<u32>(word * 0xcc9e2d51, 15) * 0x1b873593;
}

function murmur32(data: usize, length: i32): u32 {
  const end = data + <usize>(length & ~3);
  let hash = DORIS_SEED;
  for (let word = data; word < end; word += 4)
    hash = rotl<u32>(hash ^ scramble32(load<u32>(word)), 13) * 5 + 0xe6546b64;
  hash ^= scramble32(<u32>lastBytes(end, length & 3)) ^ <u32>length;
  hash = (hash ^ (hash >> 16)) * 0x85ebca6b;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35;
  return hash ^ (hash >> 16);
}

function scramble64(word: u64): u64 {
  return rotl<u64>(word * wideConstant(0x87c37b91, 0x114253d5), 31) * wideConstant(0x4cf5ad43, 0x2745937f);
}

function murmur64(data: usize, length: i32): u64 {
  const end = data + <usize>(length & ~7);
  let hash: u64 = 0;
  for (let word = data; word < end; word += 8)
    hash = rotl<u64>(hash ^ scramble64(load<u64>(word)), 27) * 5 + 0x52dce729;
  hash ^= scramble64(lastBytes(end, length & 7)) ^ <u64>length;
  hash = (hash ^ (hash >> 33)) * wideConstant(0xff51afd7, 0xed558ccd);
  hash = (hash ^ (hash >> 33)) * wideConstant(0xc4ceb9fe, 0x1a85ec53);
  return hash ^ (hash >> 33);
}

/** Writes the low `width` bytes of each unsigned hash, which is 4 or 8. */
export function hashTexts(algorithm: i32, views: usize, count: i32, width: i32, out: usize): void {
  for (let i = 0; i < count; i++) {
    const data = textData(at(views, i, 16));
    const length = textLength(at(views, i, 16));
    checkStopIfLong(length);
    let hash: u64;
    if (algorithm == CRC32) hash = <u64>~feedBytes(~(<u32>0), data, length);
    else if (algorithm == MURMUR32) hash = <u64>murmur32(data, length);
    else hash = murmur64(data, length);
    if (width == 4) setInt(out, i, <i32>hash);
    else store<u64>(at(out, i, 8), hash);
  }
}
