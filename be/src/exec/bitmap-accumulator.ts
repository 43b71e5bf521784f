import type { AggregateCall } from '#shared/aggregates/definition';
import type { Aggregate } from '#shared/plan/nodes';
import type { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { type Arena, GrowingBuffer, type Scope } from '../engine/memory.ts';
import { sliceVector, type Vector, vectorOf, widthOf } from '../engine/vector.ts';

/** Pairs are added as they come, and repeats are dropped once there are this many more than twice those last left. */
const SPARE_PAIRS = 64 * 1024;
/** A longer group is worth the call of the typed array's own sort. */
const SHORT_GROUP = 48;

/** `bitmap_union` and `bitmap_union_count` in the kernels. Between two phases, a state is the group's bitmap. */
export class BitmapAccumulator {
  readonly #scope: Scope;
  readonly #aggregate: Aggregate;
  readonly #groups: GrowingBuffer;
  readonly #members: GrowingBuffer;
  readonly #ends: GrowingBuffer;
  #groupCount = 1;
  #pairCount = 0;
  /** How many pairs were left when repeats were last dropped. */
  #distinctCount = 0;
  #isSorted = false;

  static covers({ name, constants, isDistinct, order }: AggregateCall): boolean {
    return (
      (name === 'bitmap_union' || name === 'bitmap_union_count') && !isDistinct && !order && constants[0] === undefined
    );
  }

  constructor(scope: Scope, aggregate: Aggregate) {
    this.#scope = scope;
    this.#aggregate = aggregate;
    this.#groups = new GrowingBuffer(scope);
    this.#members = new GrowingBuffer(scope);
    this.#ends = new GrowingBuffer(scope);
  }

  /** `ids` is 0 when there is one group. */
  add(_arena: Arena, batch: Batch, ids: Pointer, groupCount: number): void {
    const { type, values, nulls } = batch.column(this.#aggregate.arg!);
    this.#groupCount = groupCount;
    this.#append(vectorOf(type, values, nulls), ids, batch.count);
  }

  results(arena: Arena, firstGroup: number, count: number): Vector {
    if (!this.#isSorted) this.#dropRepeats();
    const { kernels, memory } = arena;
    const { type } = this.#aggregate.column;
    const [ends, out] = [this.#ends.pointer + firstGroup * 4, arena.filled(count * widthOf(type), 0)];
    const first = firstGroup === 0 ? 0 : memory.ints(ends - 4, 1)[0]!;
    if (this.#aggregate.writesStates || type.kind === 'bitmap') {
      const bytes = kernels.membersToBitmaps(this.#members.pointer, first, ends, count, 0, out);
      kernels.membersToBitmaps(this.#members.pointer, first, ends, count, arena.allocate(bytes + 1), out);
    } else {
      const [places, halves] = [memory.ints(ends, count), memory.ints(out, count * 2)];
      for (let group = 0; group < count; group++) halves[group * 2] = places[group]! - (places[group - 1] ?? first);
    }
    return vectorOf(type, out);
  }

  /** Many rows may share one large bitmap, so a batch is taken in parts if it could have very many members. */
  #append(bitmaps: Vector, ids: Pointer, count: number): void {
    const { kernels } = this.#scope;
    const mostMembers = kernels.totalTextBytes(bitmaps.values, bitmaps.nulls, count);
    if (mostMembers > SPARE_PAIRS && count > 1) {
      const half = count >> 1;
      this.#append(bitmaps, ids, half);
      this.#append(sliceVector(bitmaps, half), ids && ids + half * 4, count - half);
      return;
    }
    const held = this.#pairCount;
    const groups = this.#groups.ensure((held + mostMembers) * 4) + held * 4;
    const members = this.#members.ensure((held + mostMembers) * 8) + held * 8;
    this.#pairCount += kernels.bitmapsToPairs(bitmaps.values, bitmaps.nulls, ids, count, groups, members);
    this.#isSorted = false;
    if (this.#pairCount > 2 * Math.max(this.#distinctCount, this.#groupCount) + SPARE_PAIRS) this.#dropRepeats();
  }

  #dropRepeats(): void {
    const [scope, groupCount] = [this.#scope, this.#groupCount];
    const { kernels, memory } = scope;
    const [groups, members, ends] = [
      this.#groups.ensure(0),
      this.#members.ensure(0),
      this.#ends.ensure(groupCount * 4),
    ];
    const sorted = scope.allocate(this.#pairCount * 8);
    memory.fill(ends, groupCount * 4, 0);
    kernels.groupMembers(groups, members, this.#pairCount, ends, groupCount, SHORT_GROUP, sorted);
    const numbers = new BigUint64Array(memory.bytes.buffer, sorted, this.#pairCount);
    let start = 0;
    for (const end of memory.ints(ends, groupCount)) {
      if (end - start > SHORT_GROUP) numbers.subarray(start, end).sort();
      start = end;
    }
    this.#pairCount = kernels.distinctPairs(sorted, ends, groupCount, groups, members);
    this.#distinctCount = this.#pairCount;
    this.#isSorted = true;
    scope.release(sorted);
  }
}
