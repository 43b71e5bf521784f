/** Aggregates of bitmaps and HyperLogLog sketches. All but `group_bitmap_xor` give an empty one for no rows. */
import { getOrCreate, sumOf } from '../collections.ts';
import { comparisonTypeOf, type Resolver, takes } from '../functions/definition.ts';
import { spend } from '../functions/work.ts';
import { BIGINT, BITMAP, HLL, type SqlType, STRING, type Value } from '../types.ts';
import {
  combineSets,
  decodeBitmap,
  encodeBitmap,
  forEachMember,
  INTERSECTION,
  type SetOperation,
  SYMMETRIC_DIFFERENCE,
  sortDistinct,
} from '../values/bitmap.ts';
import { HyperLogLog } from '../values/hll.ts';
import {
  type AggregateCall,
  type AggregateFunction,
  type AggregateSteps,
  checkConstant,
  defineAggregate,
} from './definition.ts';
import { decodeState, encodeState } from './plain-states.ts';
import { parseTagFormula, type TagFormula } from './tag-formula.ts';

const NONE = new BigUint64Array(0);
const OBJECT_BYTES = 150;

/** A typed array costs as much to make as dozens of rows do, so a set has none until it has had this many numbers. */
const FEW_NUMBERS = 32;
const BOXED_BYTES = 32;

/** Numbers are appended as they come, and sorted only when the room runs out, so a row costs little on average. */
class Union {
  #few: bigint[] = [];
  #numbers: BigUint64Array = NONE;
  #count = 0;

  get heldBytes(): number {
    return OBJECT_BYTES + this.#few.length * BOXED_BYTES + this.#numbers.byteLength;
  }

  /** The number is unsigned. */
  add(number: bigint): void {
    if (this.#numbers === NONE && this.#few.length < FEW_NUMBERS) {
      if (!this.#few.includes(number)) this.#few.push(number);
      return;
    }
    if (this.#count === this.#numbers.length) {
      const members = this.members();
      this.#numbers = new BigUint64Array(2 * members.length + FEW_NUMBERS);
      this.#numbers.set(members);
      this.#count = members.length;
      this.#few = [];
    }
    this.#numbers[this.#count++] = number;
  }

  addBitmap(value: string): this {
    spend(value.length);
    forEachMember(value, (member) => this.add(member));
    return this;
  }

  merge(other: Union): void {
    for (const member of other.members()) this.add(member);
  }

  members(): readonly bigint[] | BigUint64Array {
    if (this.#numbers === NONE) return this.#few.sort((a, b) => (a < b ? -1 : 1));
    spend(this.#count);
    const members = sortDistinct(this.#numbers.subarray(0, this.#count));
    this.#count = members.length;
    return members;
  }
}

const finishAs = (result: SqlType, members: ArrayLike<bigint>): Value =>
  result.kind === 'bitmap' ? encodeBitmap(members) : BigInt(members.length);

const UNITING: AggregateSteps<Union> = {
  create: () => new Union(),
  add: (union, [value]: [string]) => void union.addBitmap(value),
  merge: (union, other) => union.merge(other),
  finish: (union, { result }) => finishAs(result, union.members()),
  encode: (union) => encodeBitmap(union.members()),
  decode: (bytes) => new Union().addBitmap(bytes),
  bytesOf: (union) => union.heldBytes,
};

function combining(name: string, operation: SetOperation, ofNoRows: Value): AggregateFunction {
  const fold = (state: { members?: BigUint64Array }, members: BigUint64Array | undefined): void => {
    spend((state.members?.length ?? 0) + (members?.length ?? 0));
    if (members) state.members = state.members ? combineSets(state.members, members, operation).slice() : members;
  };
  return defineAggregate<{ members?: BigUint64Array }>({
    names: [name],
    resolve: takes([BITMAP], BITMAP),
    create: () => ({}),
    add: (state, [value]: [string]) => fold(state, decodeBitmap(value)),
    merge: (state, other) => fold(state, other.members),
    finish: ({ members }) => (members ? encodeBitmap(members) : ofNoRows),
    encode: ({ members }) => encodeState(members && encodeBitmap(members)),
    decode(bytes) {
      const value = decodeState(bytes) as string | undefined;
      return { members: value === undefined ? undefined : decodeBitmap(value) };
    },
    bytesOf: ({ members }) => OBJECT_BYTES + (members?.byteLength ?? 0),
  });
}

const takesTags =
  (result: SqlType): Resolver =>
  ([, ...tags]) =>
    tags.length >= 2 ? { args: [BITMAP, ...tags.map(() => comparisonTypeOf(tags))], result } : undefined;

/** One union for each tag that a call names, by the tag's position. */
type Unions = Map<number, Union>;

const unionAt = (unions: Unions, index: number): Union => getOrCreate(unions, index, () => new Union());

const UNITING_BY_TAG: Omit<AggregateSteps<Unions>, 'add' | 'finish'> = {
  create: () => new Map(),
  merge(unions, others) {
    for (const [index, other] of others) unionAt(unions, index).merge(other);
  },
  encode: (unions) => JSON.stringify([...unions].map(([index, union]) => [index, encodeBitmap(union.members())])),
  decode: (bytes) =>
    new Map((JSON.parse(bytes) as [number, string][]).map(([index, value]) => [index, new Union().addBitmap(value)])),
  bytesOf: (unions) => OBJECT_BYTES + sumOf([...unions.values()], (union) => union.heldBytes),
};

/** The arguments are a bitmap, the row's tag, and the tags whose unions are to be intersected. */
function intersectingByTag(names: string[], result: SqlType): AggregateFunction {
  return defineAggregate<Unions>({
    names,
    resolve: takesTags(result),
    ...UNITING_BY_TAG,
    add(unions, [value, tag, ...sought]: [string, ...Value[]]) {
      for (const [index, one] of sought.entries()) if (one === tag) unionAt(unions, index).addBitmap(value);
    },
    finish(unions, { args }) {
      const sets = args.slice(2).map((_, index) => unions.get(index)?.members() ?? NONE);
      return finishAs(
        result,
        sets.reduce((common, set) => combineSets(common, set, INTERSECTION)),
      );
    },
  });
}

const formulas = new WeakMap<AggregateCall, TagFormula>();
const formulaOf = (call: AggregateCall): TagFormula =>
  getOrCreate(formulas, call, () => parseTagFormula(call.constants[2] as string));

/** The arguments are a bitmap, the row's tag, and a formula over the unions of tags. */
function calculatingByTag(name: string, result: SqlType): AggregateFunction {
  return defineAggregate<Unions>({
    names: [name],
    resolve: takes([BITMAP, STRING, STRING], result),
    constantArgs: [2],
    check(call) {
      checkConstant(call, call.constants[2] !== null, 'a formula that is not NULL');
      formulaOf(call);
    },
    ...UNITING_BY_TAG,
    add(unions, [value, tag]: [string, string], call) {
      const index = formulaOf(call).indexOf(tag);
      if (index >= 0) unionAt(unions, index).addBitmap(value);
    },
    finish(unions, call) {
      const formula = formulaOf(call);
      const sets: ArrayLike<bigint>[] = [];
      for (const step of formula) {
        if (typeof step === 'string') sets.push(unions.get(formula.indexOf(step))?.members() ?? NONE);
        else {
          const [left = NONE, right = NONE] = sets.splice(-2);
          spend(left.length + right.length);
          sets.push(combineSets(left, right, step));
        }
      }
      return finishAs(result, sets[0] ?? NONE);
    },
  });
}

const MERGING_HLL: AggregateSteps<HyperLogLog> = {
  create: () => new HyperLogLog(),
  add(sketch, [value]: [string]) {
    spend(value.length);
    sketch.merge(value);
  },
  merge: (sketch, other) => sketch.unite(other),
  finish: (sketch, { result }) => (result.kind === 'hll' ? sketch.encode() : BigInt(sketch.estimate())),
  encode: (sketch) => sketch.encode(),
  decode: HyperLogLog.of,
  bytesOf: (sketch) => OBJECT_BYTES + sketch.heldBytes,
};

// The orthogonal forms are right in Doris only where no number is in two buckets. Here they are always right.
export const SKETCHES: readonly AggregateFunction[] = [
  defineAggregate({ names: ['bitmap_union'], resolve: takes([BITMAP], BITMAP), ...UNITING }),
  defineAggregate({
    names: ['bitmap_union_count', 'orthogonal_bitmap_union_count'],
    resolve: takes([BITMAP], BIGINT),
    ...UNITING,
  }),
  defineAggregate({
    names: ['bitmap_agg'],
    resolve: takes([BIGINT], BITMAP),
    ...UNITING,
    add: (union, [number]: [bigint]) => (number < 0n ? undefined : union.add(number)),
  }),
  defineAggregate({
    names: ['bitmap_union_int'],
    resolve: takes([BIGINT], BIGINT),
    ...UNITING,
    add: (union, [number]: [bigint]) => union.add(BigInt.asUintN(64, number)),
  }),
  combining('bitmap_intersect', INTERSECTION, ''),
  combining('group_bitmap_xor', SYMMETRIC_DIFFERENCE, null),
  intersectingByTag(['intersect_count', 'orthogonal_bitmap_intersect_count'], BIGINT),
  intersectingByTag(['orthogonal_bitmap_intersect'], BITMAP),
  calculatingByTag('orthogonal_bitmap_expr_calculate', BITMAP),
  calculatingByTag('orthogonal_bitmap_expr_calculate_count', BIGINT),
  defineAggregate({ names: ['hll_union', 'hll_raw_agg'], resolve: takes([HLL], HLL), ...MERGING_HLL }),
  defineAggregate({ names: ['hll_union_agg'], resolve: takes([HLL], BIGINT), ...MERGING_HLL }),
];
