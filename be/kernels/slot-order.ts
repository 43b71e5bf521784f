/** Gives integer keys their first slot in proportion to their value. `be/src/engine/slot-order.ts` says when and why. */
import { getByte, getInt, INT32, INT64, isNullAt, loadInteger, setByte, setInt } from './lanes';

const MAX_KEYS_PER_SLOT = 8;
/** A lookup of an absent key walks to the end of its cluster of full slots. */
const MAX_CLUSTER_SLOTS = 256;

function slotOf(lane: i32, values: usize, row: i32, low: i64, shift: i32, scale: i64, mask: i32): i32 {
  return <i32>((((loadInteger(lane, values, row) - low) >>> shift) * scale) >>> 32) & mask;
}

function placeLoop(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  low: i64,
  shift: i32,
  scale: i64,
  mask: i32,
  hashes: usize,
): void {
  for (let i = 0; i < count; i++) {
    if (!isNullAt(nulls, i))
      setInt(hashes, i, (getInt(hashes, i) & ~mask) | slotOf(lane, values, i, low, shift, scale, mask));
  }
}

/** Puts each row's slot into the low bits of its hash. A NULL keeps its hash. */
export function placeInOrder(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  low: i64,
  shift: i32,
  scale: i64,
  mask: i32,
  hashes: usize,
): void {
  if (nulls != 0) placeLoop(lane, values, nulls, count, low, shift, scale, mask, hashes);
  else if (lane == INT32) placeLoop(INT32, values, 0, count, low, shift, scale, mask, hashes);
  else placeLoop(INT64, values, 0, count, low, shift, scale, mask, hashes);
}

/**
 * Whether these keys, placed in order, would lie no more than a step from their first slot on average, and form no
 * long cluster. `tally` is a zeroed byte for each slot.
 */
export function spreadsInOrder(
  lane: i32,
  values: usize,
  nulls: usize,
  count: i32,
  low: i64,
  shift: i32,
  scale: i64,
  mask: i32,
  tally: usize,
): bool {
  for (let i = 0; i < count; i++) {
    if (isNullAt(nulls, i)) continue;
    const slot = slotOf(lane, values, i, low, shift, scale, mask);
    if (getByte(tally, slot) == MAX_KEYS_PER_SLOT) return false;
    setByte(tally, slot, getByte(tally, slot) + 1);
  }
  let waiting = 0;
  let steps = 0;
  let cluster = 0;
  for (let slot = 0; slot <= mask; slot++) {
    waiting += getByte(tally, slot);
    const isFull = <i32>(waiting > 0);
    waiting -= isFull;
    steps += waiting;
    cluster = (cluster + 1) & -isFull;
    if (cluster > MAX_CLUSTER_SLOTS || steps > count) return false;
  }
  return true;
}
