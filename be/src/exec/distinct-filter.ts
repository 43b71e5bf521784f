/**
 * DISTINCT within an aggregate: lets each pair of a group and a value through once.
 *
 * Once it is frozen it learns no more pairs, and spills those that it does not know into partitions. No pair is in two
 * partitions, so each is later filtered by itself.
 */
import type { Column } from '#shared/plan/expr';
import { INT } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { gatherValues, selectFlagged, vectorOf } from '../engine/vector.ts';
import { MAX_PARTITIONS, Partitioner } from '../spill/partitioner.ts';
import { Reservation, TABLE_GROWTH } from '../spill/reservation.ts';
import type { SpillSite } from '../spill/spilled-rows.ts';

const GROUP_ID: Column = { kind: 'column', id: -1, name: 'group_id', type: INT };

/** Takes rows with the id of each one's group. `ids` is 0 when there is one group. */
type Fold = (arena: Arena, batch: Batch, ids: Pointer) => void;

export class DistinctFilter {
  readonly #scope: Scope;
  readonly #args: readonly Column[];
  readonly #columns: readonly Column[];
  readonly #fold: Fold;
  readonly #level: number;
  readonly #seen: KeyTable;
  #overflow: Partitioner | undefined;

  constructor(scope: Scope, args: readonly Column[], fold: Fold, level = 0) {
    this.#scope = scope.child();
    this.#args = args;
    this.#columns = [GROUP_ID, ...args];
    this.#fold = fold;
    this.#level = level;
    this.#seen = new KeyTable(
      this.#scope,
      this.#columns.map((column) => column.type),
    );
  }

  add(arena: Arena, batch: Batch, ids: Pointer): void {
    const { count } = batch;
    const groups = vectorOf(INT, ids || arena.filled(count * 4, 0));
    const pairs = new Batch(count, (column) => (column === GROUP_ID ? groups : batch.column(column)));
    const keys = pairs.columns(this.#columns);
    const flags = arena.filled(count, 0);
    if (this.#overflow) {
      arena.kernels.flagFoundIds(this.#seen.find(arena, keys, count), count, flags);
      const unknown = pairs.select(arena, selectFlagged(arena, flags, count, 0));
      this.#overflow.add(unknown, unknown.columns(this.#columns));
      return;
    }
    this.#seen.add(arena, keys, count, flags);
    const fresh = selectFlagged(arena, flags, count);
    this.#fold(arena, pairs.select(arena, fresh), ids && gatherValues(arena, 4, ids, fresh));
  }

  /** `sharers` is how many partitioners the operator fills at once. */
  freeze(site: SpillSite, sharers = 1): void {
    this.#overflow = new Partitioner(site, this.#columns, { level: this.#level, count: MAX_PARTITIONS }, sharers);
  }

  /** At the end of the input. */
  forget(): void {
    this.#scope.dispose();
  }

  /** Folds the pairs that were spilled. */
  async drain(site: SpillSite): Promise<void> {
    for (const partition of this.#overflow?.finish() ?? []) {
      const filter = new DistinctFilter(site.scope, this.#args, this.#fold, this.#level + 1);
      const [arena, reservation] = [new Arena(filter.#scope), new Reservation(filter.#scope)];
      for await (const pairs of partition.batches(site)) {
        arena.reset();
        filter.add(arena, pairs, pairs.column(GROUP_ID).values);
        if (filter.#overflow || reservation.hasRoomAfter(filter.#scope.heldBytes * TABLE_GROWTH)) continue;
        reservation.release();
        filter.freeze(site);
      }
      filter.forget();
      await filter.drain(site);
    }
  }
}
