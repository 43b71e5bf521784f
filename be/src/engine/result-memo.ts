import { findFunction } from '#shared/functions/registry';
import type { Call, Literal } from '#shared/plan/expr';
import { Lane, laneOf } from '#shared/types';
import { ColumnStore } from './column-store.ts';
import { KeyTable } from './key-table.ts';
import type { Arena, Scope } from './memory.ts';
import { evaluateByReference } from './reference.ts';
import { gather, sliceVector, type Vector, withoutIdleMask } from './vector.ts';

type Arg = Vector | Literal;

/** Fewer rows do not repay a table. */
const MIN_ROWS = 512;
/** The days of 89 years. With it, a table takes about 2 MB. */
const MAX_KEYS = 32_768;
const MAX_BYTES = 2 * 1024 * 1024;
/** Under a smaller limit the memory is better left to the rows. */
const MIN_LIMIT_BYTES = 32 * MAX_BYTES;
/** Longer arguments and results are not kept. */
const MAX_TEXT_BYTES = 256;
const SAMPLE_ROWS = 16;
/** After so many rows, a call whose arguments have hardly ever repeated is given up. */
const TRIAL_ROWS = 4096;
const MAX_NEW_SHARE = 0.9;

interface Kept {
  readonly scope: Scope;
  readonly keys: KeyTable;
  /** By the ids of `keys`. */
  readonly results: ColumnStore;
  rowCount: number;
}

const isVector = (arg: Arg): arg is Vector => !('value' in arg);

/**
 * Runs a call's definition once for each distinct row of arguments, for as long as they repeat: the dates of a fact
 * table, small numbers, runs in a sorted tablet. Only values that some row has are computed, so errors stay the same.
 */
export class ResultMemo {
  readonly #scope: Scope;
  readonly #call: Call;
  #kept: Kept | undefined;
  #isGivenUp: boolean;

  constructor(scope: Scope, call: Call) {
    this.#scope = scope;
    this.#call = call;
    this.#isGivenUp = findFunction(call.name)!.isVolatile === true || scope.budget.capacityBytes < MIN_LIMIT_BYTES;
  }

  evaluate(arena: Arena, args: readonly Arg[], count: number): Vector {
    const vectors = args.filter(isVector);
    const kept = count >= MIN_ROWS && vectors.length > 0 && this.#keptFor(arena, args, vectors, count);
    if (!kept) return this.#compute(arena, args, count);
    let result: Vector;
    try {
      result = this.#lookUp(arena, kept, args, count);
    } catch (error) {
      this.#forget(true);
      throw error;
    }
    const { keys, results, rowCount } = kept;
    if (rowCount >= TRIAL_ROWS && keys.size > rowCount * MAX_NEW_SHARE) this.#forget(true);
    else if (keys.size > MAX_KEYS || keys.keys.usedBytes + results.usedBytes > MAX_BYTES)
      this.#forget(rowCount < 2 * keys.size);
    return result;
  }

  #compute(arena: Arena, args: readonly Arg[], count: number): Vector {
    const { name, type, settings } = this.#call;
    return evaluateByReference(arena, name, args, type, count, settings);
  }

  #keptFor(arena: Arena, args: readonly Arg[], vectors: readonly Vector[], count: number): Kept | undefined {
    if (this.#isGivenUp) return undefined;
    const isLong = ({ lane, values }: Vector, rows: number): boolean =>
      lane === Lane.text && arena.kernels.longestText(values, rows) > MAX_TEXT_BYTES;
    const { type } = this.#call;
    if (
      vectors.some((vector) => isLong(vector, count)) ||
      (!this.#kept && laneOf(type) === Lane.text && isLong(this.#compute(arena, args, SAMPLE_ROWS), SAMPLE_ROWS))
    ) {
      this.#forget(true);
    } else if (!this.#kept) {
      const scope = this.#scope.child();
      const keys = new KeyTable(
        scope,
        vectors.map((vector) => vector.type),
      );
      this.#kept = { scope, keys, results: new ColumnStore(scope, [type]), rowCount: 0 };
    }
    return this.#kept;
  }

  #lookUp(arena: Arena, kept: Kept, args: readonly Arg[], count: number): Vector {
    const { keys, results } = kept;
    const ids = keys.add(arena, args.filter(isVector), count);
    const newCount = keys.size - results.count;
    if (newCount > 0) {
      const newKeys = keys.keys.vectors().map((key) => sliceVector(key, results.count));
      const newArgs = args.map((arg) => (isVector(arg) ? newKeys.shift()! : arg));
      results.append([this.#compute(arena, newArgs, newCount)], newCount);
    }
    kept.rowCount += count;
    const result = gather(arena, results.vector(0), { rows: ids, count });
    // The result must outlive what is kept here.
    const textBytes = result.lane === Lane.text ? arena.kernels.longTextBytes(result.values, count) : 0;
    if (textBytes > 0) arena.kernels.adoptText(result.values, count, arena.allocate(textBytes));
    return withoutIdleMask(arena, result, count);
  }

  #forget(isForGood: boolean): void {
    this.#kept?.scope.dispose();
    this.#kept = undefined;
    this.#isGivenUp = isForGood;
  }
}
