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
import { hashRows } from '../engine/hashing.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, lastOfEachKey, sortedRows } from '../engine/sorting.ts';
import {
  allRows,
  gather,
  nullVector,
  type Selection,
  splitByDestination,
  type Vector,
  vectorOf,
} from '../engine/vector.ts';
import { Reservation, TABLE_GROWTH } from '../spill/reservation.ts';
import type { Block, RowsetReader } from './rowset-reader.ts';

/** For each rowset, one byte per row; undefined when none of its rows is replaced. */
type Masks = readonly (Uint8Array | undefined)[];

const SHARE_FACTOR = 4;
const MAX_SHARES = 256;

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

/** One of `count` shares of the keys. All rows of a key are in the same share. */
interface Share {
  readonly index: number;
  readonly count: number;
}

interface KeyBlock {
  readonly reader: RowsetReader;
  readonly block: Block;
  /** The block's rows that are in the share, unless all are. `keys` has only those. */
  readonly selection?: Selection;
  readonly keys: readonly Vector[];
  readonly count: number;
}

/** Works out the masks for one share of the keys. */
class Pass {
  readonly #scope: Scope;
  readonly #arena: Arena;
  readonly #tablet: UniqueRowsets;
  readonly #share: Share;
  readonly #masks: readonly Uint8Array[];
  readonly #reservation: Reservation;

  constructor(scope: Scope, tablet: UniqueRowsets, share: Share, masks: readonly Uint8Array[]) {
    this.#scope = scope;
    this.#arena = new Arena(scope);
    this.#tablet = tablet;
    this.#share = share;
    this.#masks = masks;
    this.#reservation = new Reservation(scope);
  }

  /** False if it gave up for lack of memory. What it has marked until then is right. */
  run(): Promise<boolean> {
    const { sequence } = this.#tablet;
    return sequence ? this.#bySequence(sequence) : this.#byArrival();
  }

  async #byArrival(): Promise<boolean> {
    const [arena, laterKeys] = [this.#arena, new KeyTable(this.#scope, this.#tablet.keyTypes)];
    for (const [index, mask] of [...this.#masks.entries()].reverse()) {
      const isDone = await this.#visitBlocks(index, ({ block, selection, keys, count }) => {
        const flags = arena.filled(count, 0);
        if (index === 0) {
          arena.kernels.flagFoundIds(laterKeys.find(arena, keys, count), count, flags);
        } else {
          // A rowset has each key once, so a key that is not new comes from a later rowset.
          laterKeys.add(arena, keys, count, flags);
          arena.kernels.invertFlags(flags, count, flags);
        }
        const replaced = arena.memory.slice(flags, count);
        if (!selection) return mask.set(replaced, block.firstRow);
        const rows = arena.memory.ints(selection.rows, count);
        for (let at = 0; at < count; at++) mask[block.firstRow + rows[at]!] = replaced[at]!;
      });
      if (!isDone) return false;
    }
    return true;
  }

  /** Numbers the keys and sorts the rows by that number and their sequence. The sort is stable, so a tie goes to the later row. */
  async #bySequence({ type, position }: NonNullable<ScanNode['sequence']>): Promise<boolean> {
    const [scope, arena] = [this.#scope, this.#arena];
    const keyTable = new KeyTable(scope, this.#tablet.keyTypes);
    // The key's number, the sequence, and the row's place in its block.
    const store = new ColumnStore(scope, [INT, type, INT]);
    const parts: { readonly mask: Uint8Array; readonly count: number }[] = [];
    for (const [index, mask] of this.#masks.entries()) {
      const isDone = await this.#visitBlocks(index, ({ reader, block, selection, keys, count }) => {
        const sequence =
          position === undefined
            ? (reader.readHidden(arena, block, HIDDEN_SEQUENCE, type) ?? nullVector(arena, type, block.layout.rows))
            : reader.read(arena, block, position);
        const own = selection ? gather(arena, sequence, selection) : sequence;
        const { rows } = selection ?? allRows(arena, count);
        store.append([vectorOf(INT, keyTable.add(arena, keys, count)), own, vectorOf(INT, rows)], count);
        parts.push({ mask: mask.subarray(block.firstRow), count });
      });
      if (!isDone) return false;
    }
    arena.reset();
    const order = sortedRows(scope, arena, store.vectors().slice(0, 2).map(ascending), store.count);
    const winners = lastOfEachKey(arena, [store.vector(0)], order);
    const replaced = new Uint8Array(store.count).fill(1);
    for (const row of arena.memory.ints(winners.rows, winners.count)) replaced[row] = 0;
    const rows = arena.memory.ints(store.vector(2).values, store.count);
    let at = 0;
    for (const { mask, count } of parts) for (const end = at + count; at < end; at++) mask[rows[at]!] = replaced[at]!;
    return true;
  }

  async #visitBlocks(index: number, visit: (block: KeyBlock) => void): Promise<boolean> {
    const [arena, { keyTypes, open, checkpoint }] = [this.#arena, this.#tablet];
    const reader = open(index);
    try {
      for (const block of reader.blocks) {
        arena.reset();
        const all = keyTypes.map((_, position) => reader.read(arena, block, position));
        const selection = this.#share.count > 1 ? this.#rowsInShare(all, block.layout.rows) : undefined;
        const keys = selection ? all.map((key) => gather(arena, key, selection)) : all;
        visit({ reader, block, selection, keys, count: selection?.count ?? block.layout.rows });
        const mayGiveUp = this.#share.count < MAX_SHARES;
        if (mayGiveUp && !this.#reservation.hasRoomAfter(this.#scope.heldBytes * TABLE_GROWTH)) return false;
        await checkpoint();
      }
      return true;
    } finally {
      reader.close();
    }
  }

  #rowsInShare(keys: readonly Vector[], count: number): Selection {
    const [arena, share] = [this.#arena, this.#share];
    const { hashes } = hashRows(arena, keys, count);
    // Mixed again, the hash says nothing of a key's slot in the table.
    arena.kernels.mixWords(hashes, 0, count, hashes);
    arena.kernels.spreadHashes(hashes, count, share.count);
    const parts = splitByDestination(arena, hashes, count, share.count);
    return parts.find(([index]) => index === share.index)?.[1] ?? allRows(arena, 0);
  }
}

/** Keys that do not fit the memory together are taken a share at a time, each of which reads the key columns again. */
async function workOutMasks(parentScope: Scope, tablet: UniqueRowsets): Promise<Uint8Array[]> {
  const masks = tablet.rowsets.map(({ rows }) => new Uint8Array(rows));
  for (let share: Share = { index: 0, count: 1 }; share.index < share.count; ) {
    const scope = parentScope.child();
    const isDone = await new Pass(scope, tablet, share, masks).run();
    scope.dispose();
    share = isDone ? { ...share, index: share.index + 1 } : { index: 0, count: share.count * SHARE_FACTOR };
  }
  return masks;
}

export async function replacedRowMasks(parentScope: Scope, tablet: UniqueRowsets): Promise<Masks> {
  const { rowsets } = tablet;
  if (rowsets.length < 2) return [];
  const version = rowsets.map((rowset) => rowset.id).join();
  const cached = cache.get(version);
  if (cached) return cached;

  const masks = (await workOutMasks(parentScope, tablet)).map((mask) => (mask.includes(1) ? mask : undefined));
  cache.set(version, masks);
  return masks;
}
