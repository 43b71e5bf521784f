/** Runs the aggregates of the registry, row by row, over groups and over window frames. Their states are JavaScript objects. */
import type { AggregateCall } from '#shared/aggregates/definition';
import { Reducer } from '#shared/aggregates/reducer';
import { sumOf } from '#shared/collections';
import { ColoError } from '#shared/errors';
import { spend, watching } from '#shared/functions/work';
import { type Aggregate, argsOf } from '#shared/plan/nodes';
import { textLength, type Value } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import type { Arena, Memory, Scope } from '../engine/memory.ts';
import { MAX_PENDING_LENGTH, UNITS_PER_STOP_CHECK, writeInParts } from '../engine/reference.ts';
import { rowReader } from '../engine/values.ts';
import { type Vector, vectorOf } from '../engine/vector.ts';

/** What a state may grow by when it keeps a value, besides the value's text. */
const VALUE_BYTES = 64;
const UNMEASURED_BYTES = 256 * 1024;

/**
 * Charges states to the query. Measuring walks all of them, so it waits until the rows since the last time could have
 * added half as much again. The walks then cost a fixed amount for each row.
 */
class StateMeter {
  readonly #scope: Scope;
  readonly #measure: () => number;
  #bytesUntilDue = UNMEASURED_BYTES;

  constructor(scope: Scope, measure: () => number) {
    this.#scope = scope;
    this.#measure = measure;
  }

  noteRow(row: readonly Value[]): void {
    let bytes = VALUE_BYTES;
    for (const value of row) bytes += VALUE_BYTES + textLength(value);
    spend(bytes / VALUE_BYTES);
    this.#bytesUntilDue -= bytes;
    if (this.#bytesUntilDue > 0) return;
    const held = this.#measure();
    this.#scope.holdHeap(held);
    this.#bytesUntilDue = UNMEASURED_BYTES + held / 2;
  }
}

/** Coded text allocates when its values are first asked for, which must not happen while rows are read. */
const decoded = (vectors: readonly Vector[]): Vector[] =>
  vectors.map(({ type, values, nulls }) => vectorOf(type, values, nulls));

/** Reads rows into one array, with the constants in their places. Valid until the next allocation. */
function rowsOf(
  memory: Memory,
  constants: AggregateCall['constants'],
  vectors: readonly Vector[],
  count: number,
): (index: number) => readonly Value[] {
  const row = constants.map((constant) => constant ?? null);
  const free = constants.flatMap((constant, position) => (constant === undefined ? [position] : []));
  const positions = vectors.map((_, index) => free[index] ?? row.push(null) - 1);
  const readers = vectors.map((vector) => rowReader(memory, vector, count));
  return (index) => {
    for (let arg = 0; arg < readers.length; arg++) row[positions[arg]!] = readers[arg]!(index);
    return row;
  };
}

/** V8 has limits of its own on the length of a string and the size of a map. */
function withinLimits<T>({ name }: AggregateCall, run: () => T): T {
  try {
    return run();
  } catch (error) {
    const isTooLarge = error instanceof RangeError || (error as { code?: string }).code === 'ERR_STRING_TOO_LONG';
    if (!isTooLarge) throw error;
    throw new ColoError('memoryLimit', `MEM_LIMIT_EXCEEDED: one group has too many values for ${name}`);
  }
}

/** The values from `start` on, until they hold enough text to be moved to the arena. */
function someValues(start: number, count: number, valueAt: (index: number) => Value): Value[] {
  const values: Value[] = [];
  for (let index = start, length = 0; index < count && length < MAX_PENDING_LENGTH; index++) {
    values.push(valueAt(index));
    length += textLength(values.at(-1)!);
  }
  return values;
}

/** The states of one aggregate, for every group. */
export class RegisteredAccumulator {
  readonly #aggregate: Aggregate;
  readonly #call: AggregateCall;
  readonly #reducer: Reducer;
  readonly #meter: StateMeter;
  readonly #states: unknown[] = [];

  constructor(scope: Scope, aggregate: Aggregate, call: AggregateCall) {
    this.#aggregate = aggregate;
    this.#call = call;
    this.#reducer = new Reducer(call);
    this.#meter = new StateMeter(scope.child(), () => sumOf(this.#states, (state) => this.#reducer.bytesOf(state)));
  }

  /** `ids` is 0 when there is one group. */
  add({ memory }: Arena, batch: Batch, ids: Pointer, groupCount: number): void {
    const { readsStates } = this.#aggregate;
    const [reducer, states] = [this.#reducer, this.#states];
    const vectors = decoded(batch.columns(argsOf(this.#aggregate)));
    const rowAt = rowsOf(memory, readsStates ? [] : this.#call.constants, vectors, batch.count);
    const groups = ids ? memory.ints(ids, batch.count) : undefined;
    const addRows = (): void => {
      while (states.length < groupCount) states.push(reducer.create());
      for (let index = 0; index < batch.count; index++) {
        const [state, row] = [states[groups ? groups[index]! : 0], rowAt(index)];
        if (readsStates) reducer.merge(state, row[0] as string);
        else reducer.add(state, row);
        this.#meter.noteRow(row);
      }
    };
    withinLimits(this.#call, () => watching(UNITS_PER_STOP_CHECK, memory.checkStop, addRows));
  }

  results(arena: Arena, firstGroup: number, count: number): Vector {
    const { column, writesStates } = this.#aggregate;
    const resultAt = (index: number): Value => {
      const state = this.#states[firstGroup + index] ?? this.#reducer.create();
      return writesStates ? this.#reducer.encode(state) : this.#reducer.finish(state);
    };
    return withinLimits(this.#call, () =>
      writeInParts(arena, column.type, count, (start) => someValues(start, count, resultAt)),
    );
  }
}

/** A frame that starts where the one before it did adds to that one's state. Any other is computed afresh. */
export function reduceFrames(
  scope: Scope,
  arena: Arena,
  call: AggregateCall,
  args: readonly Vector[],
  starts: Int32Array,
  ends: Int32Array,
): Vector {
  const count = starts.length;
  const [reducer, vectors, stateScope] = [new Reducer(call), decoded(args), scope.child()];
  let [state, stateStart, stateEnd] = [reducer.create(), 0, 0];
  let result: Value | undefined;
  const meter = new StateMeter(stateScope, () => reducer.bytesOf(state));
  const resultsFrom = (first: number): Value[] => {
    const rowAt = rowsOf(arena.memory, call.constants, vectors, count);
    return someValues(first, count, (index) => {
      const [start, end] = [starts[index]!, ends[index]!];
      if (start !== stateStart) [state, stateStart, stateEnd, result] = [reducer.create(), start, start, undefined];
      for (; stateEnd < end; stateEnd++) {
        const row = rowAt(stateEnd);
        reducer.add(state, row);
        meter.noteRow(row);
        result = undefined;
      }
      if (result === undefined) result = reducer.finish(state);
      return result;
    });
  };
  const results = withinLimits(call, () => writeInParts(arena, call.result, count, resultsFrom));
  stateScope.dispose();
  return results;
}
