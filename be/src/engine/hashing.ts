/** The two hashes of a row: the engine's own, and Doris's bucket hash. */

import { INT, isTemporal, LANE_BYTES, Lane } from '#shared/types';
import { hashedBytes } from '#shared/values/bucket-hash';
import type { Pointer } from './kernels.ts';
import type { Arena } from './memory.ts';
import { gatherValues, type Vector, vectorOf } from './vector.ts';

export interface Hashes {
  readonly hashes: Pointer;
  /** Whether two rows that both come from exact hashes have the same keys if they have the same hash. */
  readonly isExact: boolean;
}

function wordsOf(arena: Arena, key: Vector, count: number): { words: Pointer; isLossless: boolean } {
  if (key.lane === Lane.int32 && !key.nulls) return { words: key.values, isLossless: true };
  if (key.coding) {
    const { dictionary, codes } = key.coding;
    const { entries, size } = dictionary;
    const entryWords = dictionary.derive(wordsOf, (lasting) => vectorOf(INT, wordsOf(lasting, entries, size).words))!;
    return { words: gatherValues(arena, 4, entryWords.values, { rows: codes, count }), isLossless: false };
  }
  const words = arena.allocate(count * 4);
  return { words, isLossless: arena.kernels.foldColumn(key.lane, key.values, key.nulls, count, words) !== 0 };
}

export function hashRows(arena: Arena, keys: readonly Vector[], count: number): Hashes {
  if (keys.length === 0) return { hashes: arena.filled(count * 4, 0), isExact: true };
  const hashes = arena.allocate(count * 4);
  let isExact = keys.length === 1;
  keys.forEach((key, index) => {
    const { words, isLossless } = wordsOf(arena, key, count);
    arena.kernels.mixWords(words, index === 0 ? 0 : hashes, count, hashes);
    isExact &&= isLossless;
  });
  return { hashes, isExact };
}

/** Doris's bucket hash of each row. */
export function crcRows(arena: Arena, keys: readonly Vector[], count: number): Pointer {
  const crcs = arena.filled(count * 4, 0);
  for (const { type, lane, values, nulls } of keys) {
    arena.kernels.crcColumn(lane, LANE_BYTES[lane], hashedBytes(type), isTemporal(type), values, nulls, count, crcs);
  }
  return crcs;
}
