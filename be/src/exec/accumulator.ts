import { assert, ColoError } from '#shared/errors';
import { overflow } from '#shared/functions/arithmetic';
import type { Aggregate } from '#shared/plan/nodes';
import { DOUBLE, isFloating, LARGEINT, Lane } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import { castVector, narrowSums } from '../engine/casts.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, GrowingBuffer, type Scope } from '../engine/memory.ts';
import { readValues } from '../engine/values.ts';
import { invertFlags, sliceVector, type Vector, vectorOf, widthOf, withoutIdleMask } from '../engine/vector.ts';
import { foldMoments, MOMENT_STATE_BYTES, readMoments } from './moments.ts';

const KEPT_ORDER = { min: -1, max: 1, last: 0, any: 0 } as const;

const isMoment = (name: Aggregate['name']): name is 'mean' | 'm2' => name === 'mean' || name === 'm2';

/** The running state of one aggregate, for every group. */
export class Accumulator {
  readonly #aggregate: Aggregate;
  readonly #states: GrowingBuffer;
  readonly #seen: GrowingBuffer;
  readonly #text: Arena;
  readonly #isExactSum: boolean;
  readonly #stateBytes: number;
  readonly #describeGroup: (group: number) => string;
  #groupCount = 0;

  constructor(scope: Scope, aggregate: Aggregate, describeGroup: (group: number) => string) {
    this.#describeGroup = describeGroup;
    this.#aggregate = aggregate;
    this.#states = new GrowingBuffer(scope, true);
    this.#seen = new GrowingBuffer(scope, true);
    this.#text = new Arena(scope);
    this.#isExactSum = aggregate.name === 'sum' && !isFloating(aggregate.column.type);
    this.#stateBytes = this.#isExactSum
      ? 16
      : isMoment(aggregate.name)
        ? MOMENT_STATE_BYTES
        : widthOf(aggregate.column.type);
    this.#reserve(1);
  }

  /** `ids` is 0 when there is one group. */
  add(arena: Arena, batch: Batch, ids: Pointer, groupCount: number): void {
    this.#reserve(groupCount);
    const { arg, moreArgs } = this.#aggregate;
    if (!arg) {
      arena.kernels.countRows(0, ids, batch.count, groupCount, this.#states.pointer);
    } else if (moreArgs) {
      const [means, counts] = batch.columns(moreArgs) as [Vector, Vector];
      const partials = [batch.column(arg), means, castVector(arena, '$cast', counts, DOUBLE, batch.count)];
      this.#foldMoments(arena, partials, ids, batch.count);
    } else {
      this.#fold(arena, batch.column(arg), ids, batch.count);
    }
  }

  results(arena: Arena, firstGroup: number, count: number): Vector {
    try {
      return this.#results(arena, firstGroup, count);
    } catch (error) {
      const isOverflow = error instanceof ColoError && error.kind === 'outOfRange';
      if (!isOverflow || this.#aggregate.foldedTable === undefined) throw error;
      if (count === 1) throw this.#overflowOf(firstGroup);
      // One of these throws again, with its group.
      for (let group = firstGroup; group < firstGroup + count; group++) this.results(arena, group, 1);
      throw error;
    }
  }

  #results(arena: Arena, firstGroup: number, count: number): Vector {
    const { name, column } = this.#aggregate;
    const states = this.#states.pointer + firstGroup * this.#stateBytes;
    if (name === 'count') return vectorOf(column.type, states);
    const nulls = invertFlags(arena, this.#seen.pointer + firstGroup, count);
    let vector = vectorOf(column.type, states, nulls);
    if (this.#isExactSum) vector = narrowSums(arena, states, nulls, column.type, count);
    else if (isMoment(name)) vector = vectorOf(DOUBLE, readMoments(arena, name, states, count), nulls);
    else if (name === 'sum' && column.type.kind === 'float')
      vector = castVector(arena, '$exact_cast', vectorOf(DOUBLE, states, nulls), column.type, count);
    return withoutIdleMask(arena, vector, count);
  }

  #reserve(groupCount: number): void {
    this.#groupCount = groupCount;
    this.#states.ensure(groupCount * this.#stateBytes);
    this.#seen.ensure(groupCount);
  }

  #overflowOf(group: number): ColoError {
    const { column, foldedTable } = this.#aggregate;
    const key = this.#describeGroup(group);
    const { message } = overflow(
      column.type,
      `the sum in column ${column.name} of table ${foldedTable}, where ${key},`,
    );
    return new ColoError('outOfRange', `${message}. Other keys can be read, and a DELETE by this key removes the row`);
  }

  /** The group whose sum the latest rows took past 128 bits or past DOUBLE, unless other rows took it back. */
  #overflowedGroup({ memory }: Arena, added: Vector, ids: Pointer, count: number): number | undefined {
    const groups = [...memory.ints(ids, count)];
    const sums = vectorOf(this.#isExactSum ? LARGEINT : DOUBLE, this.#states.pointer);
    const sumOf = (group: number) => readValues(memory, sliceVector(sums, group), 1)[0];
    if (!this.#isExactSum) return groups.find((group) => !Number.isFinite(sumOf(group)));
    const totals = new Map<number, bigint>();
    for (const [row, value] of readValues(memory, added, count).entries())
      totals.set(groups[row]!, (totals.get(groups[row]!) ?? 0n) + ((value ?? 0n) as bigint));
    return groups.find((group) => {
      const before = (sumOf(group) as bigint) - totals.get(group)!;
      return before !== BigInt.asIntN(128, before);
    });
  }

  #foldMoments(arena: Arena, args: readonly Vector[], ids: Pointer, count: number): void {
    const states = { pointer: this.#states.pointer, seen: this.#seen.pointer, groupCount: this.#groupCount };
    foldMoments(arena, states, args, ids, count);
  }

  #fold(arena: Arena, vector: Vector, ids: Pointer, count: number): void {
    const { kernels } = arena;
    const { lane, values, nulls } = vector;
    const { name, column, foldedTable } = this.#aggregate;
    const [states, seen] = [this.#states.pointer, this.#seen.pointer];
    if (name === 'count') {
      kernels.countRows(nulls, ids, count, this.#groupCount, states);
    } else if (name === 'sum') {
      const overflowed = this.#isExactSum
        ? kernels.sumExact(lane, values, nulls, ids, count, this.#groupCount, states, seen)
        : kernels.sumFloat(values, nulls, ids, count, states, seen);
      if (overflowed && foldedTable === undefined) throw overflow(column.type, 'a sum');
      const group = overflowed ? this.#overflowedGroup(arena, vector, ids, count) : undefined;
      if (group !== undefined) throw this.#overflowOf(group);
    } else if (isMoment(name)) {
      this.#foldMoments(arena, [vector], ids, count);
    } else {
      assert(name !== 'opaque' && name !== 'registered', 'the aggregate has a kernel');
      kernels.keepValues(lane, KEPT_ORDER[name], values, nulls, ids, count, states, seen);
      if (name === 'last' && nulls) kernels.keepLatestNulls(nulls, ids, count, seen);
      const textBytes = lane === Lane.text ? kernels.adoptKeptText(values, ids, count, states, 0) : 0;
      if (textBytes > 0) kernels.adoptKeptText(values, ids, count, states, this.#text.allocate(textBytes));
    }
  }
}
