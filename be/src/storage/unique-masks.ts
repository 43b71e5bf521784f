/**
 * Which rows of a UNIQUE tablet a later rowset has replaced.
 *
 * The masks follow from the immutable rowsets alone. So they are worked out by the first scan of each version of a
 * tablet and cached, and there is nothing to keep consistent across replicas or crashes. Scans never merge.
 */
import { LRUCache } from 'lru-cache';
import { sumOf } from '#shared/collections';
import type { RowsetFile } from '#shared/plan/load';
import type { SqlType } from '#shared/types';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import type { RowsetReader } from './rowset-reader.ts';

/** For each rowset, one byte per row; undefined when none of its rows is replaced. */
type Masks = readonly (Uint8Array | undefined)[];

const cache = new LRUCache<string, Masks>({
  maxSize: 128 * 1024 * 1024,
  sizeCalculation: (masks, key) => 1024 + key.length + sumOf(masks, (mask) => mask?.length ?? 0),
});

export async function replacedRowMasks(
  parentScope: Scope,
  rowsets: readonly RowsetFile[],
  keyTypes: readonly SqlType[],
  open: (index: number) => RowsetReader,
  checkpoint: () => Promise<void>,
): Promise<Masks> {
  if (rowsets.length < 2) return [];
  const version = rowsets.map((rowset) => rowset.id).join();
  const cached = cache.get(version);
  if (cached) return cached;

  const scope = parentScope.child();
  const arena = new Arena(scope);
  const laterKeys = new KeyTable(scope, keyTypes);
  const masks: (Uint8Array | undefined)[] = [];
  for (let index = rowsets.length - 1; index >= 0; index--) {
    const mask = new Uint8Array(rowsets[index]!.rows);
    const reader = open(index);
    try {
      for (const block of reader.blocks) {
        arena.reset();
        const { rows } = block.layout;
        const keys = keyTypes.map((_, position) => reader.read(arena, block, position));
        const flags = arena.filled(rows, 0);
        if (index === 0) {
          arena.kernels.flagFoundIds(laterKeys.find(arena, keys, rows), rows, flags);
        } else {
          // A rowset has each key once, so a key that is not new comes from a later rowset.
          laterKeys.add(arena, keys, rows, flags);
          arena.kernels.invertFlags(flags, rows, flags);
        }
        mask.set(arena.memory.slice(flags, rows), block.firstRow);
        await checkpoint();
      }
    } finally {
      reader.close();
    }
    masks[index] = mask.includes(1) ? mask : undefined;
  }
  scope.dispose();
  cache.set(version, masks);
  return masks;
}
