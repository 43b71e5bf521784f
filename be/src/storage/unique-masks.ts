/**
 * Which rows of a UNIQUE tablet have been replaced, by a later rowset or by a higher sequence.
 *
 * The masks follow from the immutable rowsets alone. So they are worked out by the first scan of each version of a
 * tablet and cached, and there is nothing to keep consistent across replicas or crashes. Scans never merge.
 */
import { LRUCache } from 'lru-cache';
import { sumOf } from '#shared/collections';
import { HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { RowsetFile } from '#shared/plan/load';
import type { ScanNode } from '#shared/plan/nodes';
import { INT, type SqlType } from '#shared/types';
import { ColumnStore } from '../engine/column-store.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, lastOfEachKey, sortedRows } from '../engine/sorting.ts';
import { nullVector, type Vector, vectorOf } from '../engine/vector.ts';
import type { Block, RowsetReader } from './rowset-reader.ts';

/** For each rowset, one byte per row; undefined when none of its rows is replaced. */
type Masks = readonly (Uint8Array | undefined)[];

const cache = new LRUCache<string, Masks>({
  maxSize: 128 * 1024 * 1024,
  sizeCalculation: (masks, key) => 1024 + key.length + sumOf(masks, (mask) => mask?.length ?? 0),
});

/** The rowsets of one tablet, oldest first. */
export interface UniqueRowsets {
  readonly rowsets: readonly RowsetFile[];
  readonly keyTypes: readonly SqlType[];
  readonly sequence: ScanNode['sequence'];
  open(index: number): RowsetReader;
  checkpoint(): Promise<void>;
}

interface KeyBlock {
  readonly reader: RowsetReader;
  readonly block: Block;
  readonly keys: readonly Vector[];
}

async function visitBlocks(
  { keyTypes, open, checkpoint }: UniqueRowsets,
  arena: Arena,
  index: number,
  visit: (block: KeyBlock) => void,
): Promise<void> {
  const reader = open(index);
  try {
    for (const block of reader.blocks) {
      arena.reset();
      visit({ reader, block, keys: keyTypes.map((_, position) => reader.read(arena, block, position)) });
      await checkpoint();
    }
  } finally {
    reader.close();
  }
}

async function masksByArrival(scope: Scope, tablet: UniqueRowsets): Promise<Uint8Array[]> {
  const arena = new Arena(scope);
  const laterKeys = new KeyTable(scope, tablet.keyTypes);
  const masks = tablet.rowsets.map(({ rows }) => new Uint8Array(rows));
  for (let index = masks.length - 1; index >= 0; index--) {
    await visitBlocks(tablet, arena, index, ({ block, keys }) => {
      const { rows } = block.layout;
      const flags = arena.filled(rows, 0);
      if (index === 0) {
        arena.kernels.flagFoundIds(laterKeys.find(arena, keys, rows), rows, flags);
      } else {
        // A rowset has each key once, so a key that is not new comes from a later rowset.
        laterKeys.add(arena, keys, rows, flags);
        arena.kernels.invertFlags(flags, rows, flags);
      }
      masks[index]!.set(arena.memory.slice(flags, rows), block.firstRow);
    });
  }
  return masks;
}

/** Numbers the keys and sorts all rows by that number and their sequence. The sort is stable, so a tie goes to the later row. */
async function masksBySequence(
  scope: Scope,
  tablet: UniqueRowsets,
  { type, position }: NonNullable<ScanNode['sequence']>,
): Promise<Uint8Array[]> {
  const arena = new Arena(scope);
  const keyTable = new KeyTable(scope, tablet.keyTypes);
  const store = new ColumnStore(scope, [INT, type]);
  for (const index of tablet.rowsets.keys()) {
    await visitBlocks(tablet, arena, index, ({ reader, block, keys }) => {
      const { rows } = block.layout;
      const sequence =
        position === undefined
          ? (reader.readHidden(arena, block, HIDDEN_SEQUENCE, type) ?? nullVector(arena, type, rows))
          : reader.read(arena, block, position);
      store.append([vectorOf(INT, keyTable.add(arena, keys, rows)), sequence], rows);
    });
  }
  arena.reset();
  const order = sortedRows(scope, arena, store.vectors().map(ascending), store.count);
  const winners = lastOfEachKey(arena, [store.vector(0)], order);
  const replaced = new Uint8Array(store.count).fill(1);
  for (const row of arena.memory.ints(winners.rows, winners.count)) replaced[row] = 0;
  let end = 0;
  return tablet.rowsets.map(({ rows }) => {
    end += rows;
    return replaced.slice(end - rows, end);
  });
}

export async function replacedRowMasks(parentScope: Scope, tablet: UniqueRowsets): Promise<Masks> {
  const { rowsets, sequence } = tablet;
  if (rowsets.length < 2) return [];
  const version = rowsets.map((rowset) => rowset.id).join();
  const cached = cache.get(version);
  if (cached) return cached;

  const scope = parentScope.child();
  const all = await (sequence ? masksBySequence(scope, tablet, sequence) : masksByArrival(scope, tablet));
  const masks = all.map((mask) => (mask.includes(1) ? mask : undefined));
  scope.dispose();
  cache.set(version, masks);
  return masks;
}
