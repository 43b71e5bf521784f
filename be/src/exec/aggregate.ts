/** Hash aggregation. */
import type { AggregateNode } from '#shared/plan/nodes';
import { isTemporal, isText } from '#shared/types';
import { formatValue, quoteName, quoteString } from '#shared/values/format';
import { Batch } from '../engine/batch.ts';
import { KeyTable } from '../engine/key-table.ts';
import type { Arena, Scope } from '../engine/memory.ts';
import { CodeMemo } from '../engine/repeats.ts';
import { readValues } from '../engine/values.ts';
import { BATCH_ROWS, sliceVector } from '../engine/vector.ts';
import { Accumulator } from './accumulator.ts';
import type { Batches, Operation } from './context.ts';
import { RegisteredAccumulator } from './registered-aggregates.ts';

/** A partial step hands on its groups at this size: it saves little more, and its table has left the cache. */
const MAX_PARTIAL_GROUPS = 256 * 1024;

class Groups {
  readonly scope: Scope;
  readonly #node: AggregateNode;
  readonly #table: KeyTable;
  readonly #memo: CodeMemo;
  readonly #accumulators: readonly (Accumulator | RegisteredAccumulator)[];

  constructor(node: AggregateNode, scope: Scope) {
    this.scope = scope;
    this.#node = node;
    this.#memo = new CodeMemo(scope);
    this.#table = new KeyTable(
      scope,
      node.groups.map((column) => column.type),
    );
    this.#accumulators = node.aggregates.map((aggregate) =>
      aggregate.call
        ? new RegisteredAccumulator(scope, aggregate, aggregate.call)
        : new Accumulator(scope, aggregate, (group) => this.#describe(group)),
    );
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
    const ids =
      groups.length === 0
        ? 0
        : this.#memo.oncePerCode(arena, batch.columns(groups), batch.count, (keys, count) =>
            this.#table.add(arena, keys, count),
          );
    for (const accumulator of this.#accumulators) accumulator.add(arena, batch, ids, this.count);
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

export async function* aggregate(node: AggregateNode, { scope, arena, open }: Operation): Batches {
  let groups = new Groups(node, scope.child());
  for await (const batch of open(node.input)) {
    arena.reset();
    groups.add(arena, batch);
    if (node.phase === 'partial' && groups.count >= MAX_PARTIAL_GROUPS) {
      yield* groups.batches(arena);
      groups.scope.dispose();
      groups = new Groups(node, scope.child());
    }
  }
  yield* groups.batches(arena);
}
