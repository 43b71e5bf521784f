import { overflow } from '#shared/functions/arithmetic';
import type { Aggregate } from '#shared/plan/nodes';
import { INT, Lane } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import { narrowSums } from '../engine/casts.ts';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, GrowingBuffer, type Scope } from '../engine/memory.ts';
import {
  gather,
  gatherValues,
  invertFlags,
  selectFlagged,
  type Vector,
  vectorOf,
  widthOf,
  withoutIdleMask,
} from '../engine/vector.ts';

const KEPT_ORDER = { min: -1, max: 1, last: 0, any: 0 } as const;

/** The running state of one aggregate, for every group. */
export class Accumulator {
  readonly #aggregate: Aggregate;
  readonly #states: GrowingBuffer;
  readonly #seen: GrowingBuffer;
  readonly #text: Arena;
  readonly #isExactSum: boolean;
  readonly #stateBytes: number;
  /** For DISTINCT: the pairs of group and value that have been counted. */
  readonly #counted: KeyTable | undefined;
  #groupCount = 0;

  constructor(scope: Scope, aggregate: Aggregate) {
    this.#aggregate = aggregate;
    this.#states = new GrowingBuffer(scope, true);
    this.#seen = new GrowingBuffer(scope, true);
    this.#text = new Arena(scope);
    this.#isExactSum = aggregate.name === 'sum' && aggregate.column.type.kind !== 'double';
    this.#stateBytes = this.#isExactSum ? 16 : widthOf(aggregate.column.type);
    this.#counted = aggregate.isDistinct ? new KeyTable(scope, [INT, aggregate.arg!.type]) : undefined;
    this.#reserve(1);
  }

  /** `ids` is 0 when there is one group. */
  add(arena: Arena, batch: Batch, ids: Pointer, groupCount: number): void {
    this.#reserve(groupCount);
    const { arg } = this.#aggregate;
    if (!arg) {
      arena.kernels.countRows(0, ids, batch.count, groupCount, this.#states.pointer);
    } else if (this.#counted) {
      const firstSeen = arena.filled(batch.count, 0);
      this.#counted.add(
        arena,
        [vectorOf(INT, ids || arena.filled(batch.count * 4, 0)), batch.column(arg)],
        batch.count,
        firstSeen,
      );
      const fresh = selectFlagged(arena, firstSeen, batch.count);
      this.#fold(
        arena,
        gather(arena, batch.column(arg), fresh),
        ids && gatherValues(arena, 4, ids, fresh),
        fresh.count,
      );
    } else {
      this.#fold(arena, batch.column(arg), ids, batch.count);
    }
  }

  results(arena: Arena, firstGroup: number, count: number): Vector {
    const { name, column } = this.#aggregate;
    const states = this.#states.pointer + firstGroup * this.#stateBytes;
    if (name === 'count') return vectorOf(column.type, states);
    const nulls = invertFlags(arena, this.#seen.pointer + firstGroup, count);
    const vector = this.#isExactSum
      ? narrowSums(arena, states, nulls, column.type, count)
      : vectorOf(column.type, states, nulls);
    return withoutIdleMask(arena, vector, count);
  }

  #reserve(groupCount: number): void {
    this.#groupCount = groupCount;
    this.#states.ensure(groupCount * this.#stateBytes);
    this.#seen.ensure(groupCount);
  }

  #fold({ kernels }: Arena, { lane, values, nulls }: Vector, ids: Pointer, count: number): void {
    const { name, column } = this.#aggregate;
    const [states, seen] = [this.#states.pointer, this.#seen.pointer];
    if (name === 'count') {
      kernels.countRows(nulls, ids, count, this.#groupCount, states);
    } else if (name === 'sum') {
      const overflowed = this.#isExactSum
        ? kernels.sumExact(lane, values, nulls, ids, count, this.#groupCount, states, seen)
        : kernels.sumFloat(values, nulls, ids, count, states, seen);
      if (overflowed) throw overflow(column.type, 'a sum');
    } else {
      kernels.keepValues(lane, KEPT_ORDER[name], values, nulls, ids, count, states, seen);
      if (name === 'last' && nulls) kernels.keepLatestNulls(nulls, ids, count, seen);
      const textBytes = lane === Lane.text ? kernels.adoptKeptText(values, ids, count, states, 0) : 0;
      if (textBytes > 0) kernels.adoptKeptText(values, ids, count, states, this.#text.allocate(textBytes));
    }
  }
}
