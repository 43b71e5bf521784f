/** An aggregate call made ready to run: its function, with NULLs, DISTINCT, ORDER BY and the form of a stored state. */
import { refused } from '../errors.ts';
import { MAX_RESULT_LENGTH, ResultTooLong, reserveResult } from '../functions/text-limits.ts';
import { spend } from '../functions/work.ts';
import type { Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { type AggregateCall, type AggregateSteps, keeping } from './definition.ts';
import { decodeState, encodeState, heapBytes } from './plain-states.ts';
import { findAggregate } from './registry.ts';

type Row = readonly Value[];

const keyOf = (row: Row): Value =>
  row.length === 1
    ? row[0]!
    : JSON.stringify(row.map((value) => (typeof value === 'bigint' ? value.toString() : value)));

function distinct(steps: AggregateSteps<unknown>): AggregateSteps<{ rows: Map<Value, Row>; inner?: unknown }> {
  const add = (state: { rows: Map<Value, Row>; inner?: unknown }, row: Row, call: AggregateCall): void => {
    const key = keyOf(row);
    if (state.rows.has(key)) return;
    state.rows.set(key, [...row]);
    if (state.inner !== undefined) steps.add(state.inner, row as never, call);
  };
  return {
    create: () => ({ rows: new Map() }),
    add,
    merge(state, other, call) {
      for (const row of other.rows.values()) add(state, row, call);
    },
    // A state that is sent on is never finished, so only its rows travel.
    finish(state, call) {
      if (state.inner === undefined) {
        state.inner = steps.create(call);
        for (const row of state.rows.values()) steps.add(state.inner, row as never, call);
      }
      return steps.finish(state.inner, call);
    },
  };
}

function ordered(steps: AggregateSteps<unknown>, { args, order = [] }: AggregateCall): AggregateSteps<Row[]> {
  const compareRows = (first: Row, second: Row): number => {
    spend(1);
    for (const [index, { descending, nullsFirst }] of order.entries()) {
      const [a, b] = [first[args.length + index]!, second[args.length + index]!];
      if (a === b) continue;
      if (a === null || b === null) return (a === null) === nullsFirst ? -1 : 1;
      return descending ? compareValues(b, a) : compareValues(a, b);
    }
    return 0;
  };
  return {
    ...keeping((row: Row): Row => [...row]),
    finish(rows, call) {
      const state = steps.create(call);
      for (const row of rows.sort(compareRows)) steps.add(state, row.slice(0, args.length) as never, call);
      return steps.finish(state, call);
    },
  };
}

export class Reducer {
  readonly #call: AggregateCall;
  readonly #steps: AggregateSteps<unknown>;
  /** How many of a row's values must not be NULL. */
  readonly #requiredCount: number;

  constructor(call: AggregateCall) {
    const entry = findAggregate(call.name)!;
    const steps = call.isDistinct ? distinct(entry) : entry;
    this.#call = call;
    this.#steps = call.order ? ordered(steps, call) : steps;
    this.#requiredCount = entry.seesNulls ? 0 : call.args.length;
  }

  create(): unknown {
    return this.#steps.create(this.#call);
  }

  /** `row` has every argument, constant or not, and then the keys of any ORDER BY. */
  add(state: unknown, row: Row): void {
    for (let index = 0; index < this.#requiredCount; index++) if (row[index] === null) return;
    this.#steps.add(state, row as never, this.#call);
  }

  /** Merges a state that `encode` has made. */
  merge(state: unknown, bytes: string): void {
    const other: unknown = this.#steps.decode ? this.#steps.decode(bytes) : decodeState(bytes);
    this.#steps.merge(state, other, this.#call);
  }

  /** The state as a VARBINARY value. */
  encode(state: unknown): string {
    return this.#steps.encode ? this.#steps.encode(state) : encodeState(state);
  }

  finish(state: unknown): Value {
    try {
      const result = this.#steps.finish(state, this.#call);
      if (typeof result === 'string') reserveResult(result.length);
      return result;
    } catch (error) {
      if (!(error instanceof ResultTooLong)) throw error;
      throw refused(`The result of ${this.#call.name} would exceed the limit of ${MAX_RESULT_LENGTH} characters`);
    }
  }

  bytesOf(state: unknown): number {
    return this.#steps.bytesOf ? this.#steps.bytesOf(state) : heapBytes(state);
  }
}
