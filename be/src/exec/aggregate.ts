/**
 * Hash aggregation.
 *
 * Short of memory, a partial step hands on its groups early. Any other freezes its table: the groups that it has go on
 * taking their rows, and the rows of new groups are spilled into partitions, which are then aggregated one by one. So no
 * state is ever written to disk, and each group still meets its rows in their order.
 */
import { type AggregateNode, argsOf } from '#shared/plan/nodes';
import { isTemporal, isText } from '#shared/types';
import { formatValue, quoteName, quoteString } from '#shared/values/format';
import { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import type { Arena, Scope } from '../engine/memory.ts';
import { CodeMemo } from '../engine/repeats.ts';
import { readValues } from '../engine/values.ts';
import { BATCH_ROWS, gatherValues, selectFlagged, sliceVector } from '../engine/vector.ts';
import { MAX_PARTITIONS, Partitioner } from '../spill/partitioner.ts';
import { Reservation, TABLE_GROWTH } from '../spill/reservation.ts';
import type { SpilledRows, SpillSite } from '../spill/spilled-rows.ts';
import { Accumulator } from './accumulator.ts';
import { BitmapAccumulator } from './bitmap-accumulator.ts';
import { ChoiceAccumulator } from './choice-accumulator.ts';
import { type Batches, type Operation, spillSiteOf } from './context.ts';
import { DistinctFilter } from './distinct-filter.ts';
import { RegisteredAccumulator } from './registered-aggregates.ts';

/** A partial step hands on its groups at this size: it saves little more, and its table has left the cache. */
const MAX_PARTIAL_GROUPS = 256 * 1024;

class Groups {
  readonly scope: Scope;
  readonly #node: AggregateNode;
  readonly #table: KeyTable;
  readonly #memo: CodeMemo;
  readonly #accumulators: readonly Pick<Accumulator, 'add' | 'results'>[];
  /** For each aggregate, if it needs one. */
  readonly #distinctFilters: readonly (DistinctFilter | undefined)[];
  readonly #reservation: Reservation;
  /** Set once the table is frozen. */
  #overflow: Partitioner | undefined;

  constructor(node: AggregateNode, scope: Scope) {
    this.scope = scope;
    this.#node = node;
    this.#memo = new CodeMemo(scope);
    this.#table = new KeyTable(
      scope,
      node.groups.map((column) => column.type),
    );
    this.#accumulators = node.aggregates.map((aggregate) => {
      const { call } = aggregate;
      if (!call) return new Accumulator(scope, aggregate, (group) => this.#describe(group));
      if (BitmapAccumulator.covers(call)) return new BitmapAccumulator(scope, aggregate);
      return new (ChoiceAccumulator.covers(call) ? ChoiceAccumulator : RegisteredAccumulator)(scope, aggregate, call);
    });
    this.#distinctFilters = node.aggregates.map((aggregate, index) =>
      aggregate.isDistinct && !aggregate.call
        ? new DistinctFilter(scope, argsOf(aggregate), (arena, batch, ids) =>
            this.#accumulators[index]!.add(arena, batch, ids, this.count),
          )
        : undefined,
    );
    this.#reservation = new Reservation(scope);
  }

  /** As a condition that selects the group. */
  #describe(group: number): string {
    const conditions = this.#node.groups.map(({ name, type }, index) => {
      const [value = null] = readValues(this.scope.memory, sliceVector(this.#table.keys.vector(index), group), 1);
      if (value === null) return `${quoteName(name)} IS NULL`;
      const text = formatValue(value, type);
      return `${quoteName(name)} = ${isText(type) || isTemporal(type) ? quoteString(text) : text}`;
    });
    return conditions.join(' AND ');
  }

  /** Without GROUP BY there is one group, even of no rows. */
  get count(): number {
    return this.#node.groups.length === 0 ? 1 : this.#table.size;
  }

  add(arena: Arena, batch: Batch): void {
    const { groups } = this.#node;
    const keys = batch.columns(groups);
    if (groups.length === 0) {
      this.#accumulate(arena, batch, 0);
    } else if (this.#overflow) {
      const [ids, isKnown] = [this.#table.find(arena, keys, batch.count), arena.allocate(batch.count)];
      arena.kernels.flagFoundIds(ids, batch.count, isKnown);
      const known = selectFlagged(arena, isKnown, batch.count);
      const others = batch.select(arena, selectFlagged(arena, isKnown, batch.count, 0));
      if (known.count > 0) this.#accumulate(arena, batch.select(arena, known), gatherValues(arena, 4, ids, known));
      this.#overflow.add(others, others.columns(groups));
    } else {
      const ids = this.#memo.oncePerCode(arena, keys, batch.count, (some, count) =>
        this.#table.add(arena, some, count),
      );
      this.#accumulate(arena, batch, ids);
    }
  }

  #accumulate(arena: Arena, batch: Batch, ids: Pointer): void {
    this.#accumulators.forEach((accumulator, index) => {
      const filter = this.#distinctFilters[index];
      if (filter) filter.add(arena, batch, ids);
      else accumulator.add(arena, batch, ids, this.count);
    });
  }

  /** Whether the table must stop growing. */
  isShortOfMemory(): boolean {
    return !this.#overflow && !this.#reservation.hasRoomAfter(this.scope.heldBytes * TABLE_GROWTH);
  }

  freeze(site: SpillSite, level: number): void {
    const filters = this.#distinctFilters.filter((filter) => filter !== undefined);
    const sharers = filters.length + 1;
    this.#overflow = new Partitioner(site, this.#node.input.output, { level, count: MAX_PARTITIONS }, sharers);
    for (const filter of filters) filter.freeze(site, sharers);
    this.#reservation.release();
  }

  /** Completes the groups of the table, and returns the rows of all others. */
  async finish(site: SpillSite): Promise<readonly SpilledRows[]> {
    this.#reservation.release();
    for (const filter of this.#distinctFilters) filter?.forget();
    if (!this.#overflow) return [];
    const partitions = this.#overflow.finish();
    for (const filter of this.#distinctFilters) await filter?.drain(site);
    return partitions.filter((partition) => partition.rowCount > 0);
  }

  *batches(arena: Arena): Generator<Batch> {
    const { groups, aggregates } = this.#node;
    const columns = [...groups, ...aggregates.map((aggregate) => aggregate.column)];
    for (let start = 0; start < this.count; start += BATCH_ROWS) {
      arena.reset();
      const count = Math.min(BATCH_ROWS, this.count - start);
      yield Batch.of(count, columns, (index) =>
        index < groups.length
          ? sliceVector(this.#table.keys.vector(index), start)
          : this.#accumulators[index - groups.length]!.results(arena, start, count),
      );
    }
  }
}

/** `level` is how often the rows have been partitioned. */
async function* aggregateRows(node: AggregateNode, operation: Operation, input: Batches, level: number): Batches {
  const { scope, arena } = operation;
  const site = spillSiteOf(node, operation);
  const mayRepeatGroups = node.phase === 'partial' && node.groups.length > 0;
  let groups = new Groups(node, scope.child());
  for await (const batch of input) {
    arena.reset();
    groups.add(arena, batch);
    if (!mayRepeatGroups) {
      if (groups.isShortOfMemory()) groups.freeze(site, level);
    } else if (groups.count >= MAX_PARTIAL_GROUPS || groups.isShortOfMemory()) {
      yield* groups.batches(arena);
      groups.scope.dispose();
      groups = new Groups(node, scope.child());
    }
  }
  const partitions = await groups.finish(site);
  yield* groups.batches(arena);
  groups.scope.dispose();
  for (const partition of partitions) yield* aggregateRows(node, operation, partition.batches(site), level + 1);
}

export function aggregate(node: AggregateNode, operation: Operation): Batches {
  return aggregateRows(node, operation, operation.open(node.input), 0);
}
