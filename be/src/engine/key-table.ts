import type { SqlType } from '#shared/types';
import { ColumnStore } from './column-store.ts';
import { DenseKeys } from './dense-keys.ts';
import { type Hashes, hashRows } from './hashing.ts';
import type { Pointer } from './kernels.ts';
import type { Arena, Scope } from './memory.ts';
import { oncePerRun } from './repeats.ts';
import { findSlotOrder, placeInOrder, type SlotOrder } from './slot-order.ts';
import { gather, gatherValues, selectFlagged, type Vector } from './vector.ts';

const SLOT_BYTES = 8;
/** Up to here a table fits the cache. */
const CACHED_KEYS = 256 * 1024;
/** From here on it outgrows the L2 cache, and slots in the order of the keys repay their trial. By the `peers` benchmark. */
const MIN_ORDERED_KEYS = 32 * 1024;

/** Every extra step of a probe is a mispredicted branch, so a table that fits the cache is kept sparse. */
function slotCountFor(keyCount: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(keyCount * 2, Math.min(keyCount, CACHED_KEYS) * 4)));
}

/**
 * Numbers distinct keys 0, 1, 2... Joins, groups, DISTINCT, IN lists and dictionaries are all built on it.
 * NULL is a key like any other; a caller for whom NULL matches nothing must see to that.
 */
export class KeyTable {
  /** The distinct keys, by id. */
  readonly keys: ColumnStore;
  /** How often a row has met another key with its hash. Until one does, new keys get their ids in the order of the rows. */
  collisionCount = 0;
  /** Set by `prepareFor`, in place of the slots. */
  dense: DenseKeys | undefined;
  readonly #scope: Scope;
  #slots: Pointer;
  #capacity = 16;
  /** Whether all keys so far came with exact hashes. */
  #isExact = true;
  #order: SlotOrder | undefined;

  constructor(scope: Scope, types: readonly SqlType[]) {
    this.keys = new ColumnStore(scope, types);
    this.#scope = scope;
    this.#slots = scope.zeroed(this.#capacity * SLOT_BYTES);
  }

  get size(): number {
    return this.keys.count;
  }

  /** The id of each row's key, or -1. */
  find(arena: Arena, keys: readonly Vector[], count: number): Pointer {
    if (this.dense) return this.dense.find(arena, keys[0]!, count);
    return oncePerRun(arena, keys, count, (distinct, rows) =>
      this.#resolve(arena, distinct, this.#hash(arena, distinct, rows), rows, 0, undefined),
    );
  }

  /** The id of each row's key, adding those that are new. `firstSeen`, if given, gets the row that added each. */
  add(arena: Arena, keys: readonly Vector[], count: number, firstSeen: Pointer = 0): Pointer {
    if (this.dense) {
      const { ids, added } = this.dense.add(arena, keys[0]!, count, this.size);
      this.keys.append(keys, added.count === count ? count : added);
      if (firstSeen) arena.kernels.flagRows(added.rows, added.count, firstSeen);
      return ids;
    }
    const addRows = (distinct: readonly Vector[], rows: number): Pointer => {
      const hashed = this.#hash(arena, distinct, rows);
      this.#isExact &&= hashed.isExact;
      this.#growSlots(this.size + rows);
      return this.#resolve(arena, distinct, hashed, rows, 0, firstSeen);
    };
    return firstSeen ? addRows(keys, count) : oncePerRun(arena, keys, count, addRows);
  }

  /** Makes room for this many keys in all. */
  reserve(keyCount: number): void {
    if (!this.dense) this.#growSlots(keyCount);
    this.keys.reserve(keyCount);
  }

  /** Shows an empty table all the keys that it will get. Returns whether it lays out its slots in their order. */
  prepareFor(keys: readonly Vector[], count: number): boolean {
    this.dense = DenseKeys.spanning(this.#scope, keys, count);
    if (this.dense) return true;
    if (count > MIN_ORDERED_KEYS) this.#order = findSlotOrder(this.#scope, keys, count, slotCountFor(count));
    if (this.#order) this.reserve(count);
    return this.#order !== undefined;
  }

  #hash(arena: Arena, keys: readonly Vector[], count: number): Hashes {
    const hashed = hashRows(arena, keys, count);
    return this.#order ? placeInOrder(arena, this.#order, keys[0]!, count, hashed) : hashed;
  }

  #growSlots(keyCount: number): void {
    const capacity = slotCountFor(keyCount);
    if (capacity <= this.#capacity) return;
    const slots = this.#scope.zeroed(capacity * SLOT_BYTES);
    this.#scope.kernels.rehash(this.#slots, this.#capacity, slots, capacity - 1);
    this.#scope.release(this.#slots);
    this.#slots = slots;
    this.#capacity = capacity;
  }

  /** Adds keys unless `firstSeen` is undefined. */
  #resolve(
    arena: Arena,
    keys: readonly Vector[],
    { hashes, isExact }: Hashes,
    count: number,
    skip: number,
    firstSeen: Pointer | undefined,
  ): Pointer {
    const { kernels } = arena;
    const [ids, rows] = [arena.allocate(count * 4), arena.allocate(count * 4)];
    if (firstSeen === undefined) {
      kernels.findKeys(this.#slots, this.#capacity - 1, hashes, count, skip, ids, rows);
    } else {
      const added = kernels.addKeys(this.#slots, this.#capacity - 1, hashes, count, skip, ids, this.size, rows);
      if (added > 0) this.keys.append(keys, { rows, count: added });
      if (firstSeen) kernels.flagRows(rows, added, firstSeen);
      if (added === count) return ids;
    }
    if (isExact && this.#isExact) return ids;

    const mismatches = arena.filled(count, 0);
    let hasMismatch = 0;
    keys.forEach((key, index) => {
      const stored = this.keys.vector(index);
      hasMismatch |= kernels.flagMismatches(
        key.lane,
        key.values,
        key.nulls,
        stored.values,
        stored.nulls,
        ids,
        count,
        mismatches,
      );
    });
    if (!hasMismatch) return ids;

    // These rows met a different key with the same hash: try the next one with that hash.
    const retry = selectFlagged(arena, mismatches, count);
    this.collisionCount += retry.count;
    const retryKeys = keys.map((key) => gather(arena, key, retry));
    const retrySeen = firstSeen && arena.filled(retry.count, 0);
    const retryIds = this.#resolve(
      arena,
      retryKeys,
      { hashes: gatherValues(arena, 4, hashes, retry), isExact },
      retry.count,
      skip + 1,
      retrySeen,
    );
    kernels.scatter(4, retryIds, retry.rows, retry.count, ids);
    if (firstSeen && retrySeen) kernels.scatter(1, retrySeen, retry.rows, retry.count, firstSeen);
    return ids;
  }
}
