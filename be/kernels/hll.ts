/** HLL values; `shared/src/values/hll.ts` has their form and the hash. */
import { at, isNullAt, setByte, textData, textLength, wideConstant } from './lanes';
import { checkStopIfLong } from './stop';
import { lastBytes } from './text-hashes';

const SEED: u64 = 0xadc83b19;
const FACTOR = wideConstant(0xc6a4a793, 0x5bd1e995);
const EXPLICIT_FORM = 1;
const ONE_HASH_BYTES = 10;

function mixed(value: u64): u64 {
  return value ^ (value >> 47);
}

function murmur(data: usize, length: i32): u64 {
  const rest = length & 7;
  const end = data + <usize>(length - rest);
  let hash = SEED ^ (<u64>length * FACTOR);
  for (let word = data; word < end; word += 8) hash = (hash ^ (mixed(load<u64>(word) * FACTOR) * FACTOR)) * FACTOR;
  if (rest > 0) hash = (hash ^ lastBytes(end, rest)) * FACTOR;
  return mixed(mixed(hash) * FACTOR);
}

/** The sketch of each text alone, which lies within its view. That of a NULL is empty. */
export function textsToSketches(views: usize, nulls: usize, count: i32, out: usize): void {
  memory.fill(out, 0, <usize>count * 16);
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    const length = textLength(at(views, i, 16));
    checkStopIfLong(length);
    const view = at(out, i, 16);
    store<i32>(view, ONE_HASH_BYTES);
    setByte(view, 4, EXPLICIT_FORM);
    setByte(view, 5, 1);
    store<u64>(view, murmur(textData(at(views, i, 16)), length), 6);
  }
}
