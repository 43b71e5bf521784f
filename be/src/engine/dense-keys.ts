/** Finds integer keys of a narrow range by their value, with no hash and no comparison. Counters and dates are such keys. */
import { Lane } from '#shared/types';
import type { Pointer } from './kernels.ts';
import { Arena, type Scope } from './memory.ts';
import { boundsOf } from './values.ts';
import type { Selection, Vector } from './vector.ts';

const ENTRY_BYTES = 4;
/** At this many entries for each row, the table is as large as a hash table of those rows. */
const MAX_ENTRIES_PER_ROW = 12;
/** A table of this many fits the L2 cache, however few keys it has. */
const CACHED_ENTRIES = 64 * 1024;
/** Clearing an entry costs about a hundredth of hashing a row, so a tiny bucket does not get a large table. */
const MAX_CLEARED_PER_ROW = 256;

export class DenseKeys {
  readonly #entries: Pointer;
  readonly #low: bigint;
  readonly #span: number;

  private constructor(scope: Scope, low: bigint, span: number) {
    this.#entries = scope.zeroed((span + 2) * ENTRY_BYTES);
    this.#low = low;
    this.#span = span;
  }

  /** An empty table with room for these keys, if they are dense. */
  static spanning(scope: Scope, keys: readonly Vector[], count: number): DenseKeys | undefined {
    const [key] = keys;
    if (keys.length !== 1 || count === 0 || (key!.lane !== Lane.int32 && key!.lane !== Lane.int64)) return undefined;
    const scratch = scope.child();
    const { min, max } = boundsOf(new Arena(scratch), key!, count);
    scratch.dispose();
    if (min === null) return undefined;
    const span = Number(BigInt(max!) - BigInt(min)) + 1;
    const most = Math.max(count * MAX_ENTRIES_PER_ROW, Math.min(CACHED_ENTRIES, count * MAX_CLEARED_PER_ROW));
    return span <= most ? new DenseKeys(scope, BigInt(min), span) : undefined;
  }

  find(arena: Arena, { lane, values, nulls }: Vector, count: number): Pointer {
    const ids = arena.allocate(count * 4);
    arena.kernels.findDenseKeys(lane, values, nulls, count, this.#entries, this.#low, this.#span, ids);
    return ids;
  }

  /** Each row's id, and the rows that brought new keys. */
  add(
    arena: Arena,
    { lane, values, nulls }: Vector,
    count: number,
    nextId: number,
  ): { ids: Pointer; added: Selection } {
    const [ids, rows] = [arena.allocate(count * 4), arena.allocate(count * 4)];
    const added = arena.kernels.addDenseKeys(
      lane,
      values,
      nulls,
      count,
      this.#entries,
      this.#low,
      this.#span,
      ids,
      nextId,
      rows,
    );
    return { ids, added: { rows, count: added } };
  }

  /** The rows whose key has been added. */
  select(arena: Arena, { lane, values, nulls }: Vector, count: number): Selection {
    const rows = arena.allocate(count * 4);
    return {
      rows,
      count: arena.kernels.selectDenseKeys(lane, values, nulls, count, this.#entries, this.#low, this.#span, rows),
    };
  }
}
