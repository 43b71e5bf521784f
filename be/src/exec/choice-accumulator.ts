import type { AggregateCall } from '#shared/aggregates/definition';
import { type Aggregate, argsOf } from '#shared/plan/nodes';
import { Lane } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, GrowingBuffer, type Scope } from '../engine/memory.ts';
import { packRows, unpackRows } from '../engine/row-keys.ts';
import { eitherFlag, invertFlags, type Vector, vectorOf, widthOf, withoutIdleMask } from '../engine/vector.ts';

const ORDERS: Readonly<Record<string, number>> = { min_by: -1, max_by: 1 };

/** `max_by` and `min_by` in the kernels. Between two phases, a state is its value and key as one byte string. */
export class ChoiceAccumulator {
  readonly #aggregate: Aggregate;
  readonly #call: AggregateCall;
  /** The values and the keys. */
  readonly #kept: readonly GrowingBuffer[];
  readonly #seen: GrowingBuffer;
  readonly #text: Arena;

  static covers({ name, constants, isDistinct }: AggregateCall): boolean {
    return Object.hasOwn(ORDERS, name) && !isDistinct && constants.every((constant) => constant === undefined);
  }

  constructor(scope: Scope, aggregate: Aggregate, call: AggregateCall) {
    this.#aggregate = aggregate;
    this.#call = call;
    this.#kept = call.args.map(() => new GrowingBuffer(scope, true));
    this.#seen = new GrowingBuffer(scope, true);
    this.#text = new Arena(scope);
    this.#reserve(1);
  }

  /** `ids` is 0 when there is one group. */
  add(arena: Arena, batch: Batch, ids: Pointer, groupCount: number): void {
    const { kernels } = arena;
    const { count } = batch;
    const read = batch.columns(argsOf(this.#aggregate));
    const args = this.#aggregate.readsStates ? unpackRows(arena, read[0]!, this.#call.args, count) : read;
    const [value, key] = args as [Vector, Vector];
    const nulls = eitherFlag(arena, value.nulls, key.nulls, count);
    const kept = this.#reserve(groupCount);
    const [order, width, seen] = [ORDERS[this.#call.name]!, widthOf(value.type), this.#seen.pointer];
    kernels.keepByKey(order, key.lane, key.values, width, value.values, nulls, ids, count, kept[1]!, kept[0]!, seen);
    for (const [index, { lane, values }] of args.entries()) {
      const textBytes = lane === Lane.text ? kernels.adoptKeptText(values, ids, count, kept[index]!, 0) : 0;
      if (textBytes > 0) kernels.adoptKeptText(values, ids, count, kept[index]!, this.#text.allocate(textBytes));
    }
  }

  results(arena: Arena, firstGroup: number, count: number): Vector {
    const nulls = invertFlags(arena, this.#seen.pointer + firstGroup, count);
    const kept = this.#call.args.map((type, index) =>
      vectorOf(type, this.#kept[index]!.pointer + firstGroup * widthOf(type), nulls),
    );
    return withoutIdleMask(arena, this.#aggregate.writesStates ? packRows(arena, kept, count) : kept[0]!, count);
  }

  #reserve(groupCount: number): Pointer[] {
    this.#seen.ensure(groupCount);
    return this.#kept.map((buffer, index) => buffer.ensure(groupCount * widthOf(this.#call.args[index]!)));
  }
}
