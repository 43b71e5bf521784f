/**
 * Lays out a key table's slots in the order of the first key column.
 *
 * Hashing scatters neighbouring keys, so every lookup in a large table misses the cache. Tablets are sorted, and with
 * slots in the same order a join walks its table from end to end. That suits evenly spread integers, such as counters
 * and random ids. Others would crowd into a few slots, so the keys are tried first, and may be left to their hashes.
 */
import { Lane } from '#shared/types';
import type { Hashes } from './hashing.ts';
import { Arena, type Scope } from './memory.ts';
import { boundsOf } from './values.ts';
import type { Vector } from './vector.ts';

/** A key's slot is `((key - low) >> shift) * scale >> 32`, cut to the bits of `mask`. */
export interface SlotOrder {
  readonly low: bigint;
  readonly shift: number;
  readonly scale: bigint;
  readonly mask: number;
}

export function findSlotOrder(
  parentScope: Scope,
  keys: readonly Vector[],
  count: number,
  slotCount: number,
): SlotOrder | undefined {
  const [first] = keys;
  if (first?.lane !== Lane.int32 && first?.lane !== Lane.int64) return undefined;
  // The trial leaves NULLs out, so it must not miss many keys that start with one, nor most of the rows.
  if (first.nulls && (keys.length > 1 || parentScope.kernels.countFlags(first.nulls, count) > count / 2))
    return undefined;
  const scope = parentScope.child();
  const { min, max } = boundsOf(new Arena(scope), first, count);
  const [low, mask] = [BigInt(min!), slotCount - 1];
  const span = BigInt(max!) - low;
  const shift = Math.max(0, span.toString(2).length - 32);
  const scale = (BigInt(slotCount) << 32n) / ((span >> BigInt(shift)) + 1n);
  const tally = scope.zeroed(slotCount);
  const spreads = scope.kernels.spreadsInOrder(
    first.lane,
    first.values,
    first.nulls,
    count,
    low,
    shift,
    scale,
    mask,
    tally,
  );
  scope.dispose();
  return spreads ? { low, shift, scale, mask } : undefined;
}

/** Overwrites the low bits of the hashes, which then no longer tell keys apart by themselves. */
export function placeInOrder(arena: Arena, order: SlotOrder, first: Vector, count: number, { hashes }: Hashes): Hashes {
  arena.kernels.placeInOrder(
    first.lane,
    first.values,
    first.nulls,
    count,
    order.low,
    order.shift,
    order.scale,
    order.mask,
    hashes,
  );
  return { hashes, isExact: false };
}
