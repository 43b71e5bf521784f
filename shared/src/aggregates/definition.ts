/**
 * What an aggregate function is: a state that rows are added to, and that other states of its kind are merged into.
 *
 * The engine has kernels for counts, sums, extremes and variances. Every other aggregate is defined in this folder, and
 * gets two phases, DISTINCT, grouping sets, windows and the query's memory limit without code of its own.
 */
import { refused } from '../errors.ts';
import type { Resolver, Signature } from '../functions/definition.ts';
import { isComplex, isNested, isNumeric, memberTypes, type SqlType, type Value } from '../types.ts';

/** One use of an aggregate function, as a plan holds it. */
export interface AggregateCall extends Signature {
  readonly name: string;
  /** For each argument, its value if that is a constant. The others are read from columns. */
  readonly constants: readonly (Value | undefined)[];
  readonly isDistinct?: boolean;
  /** The keys of an ORDER BY within the call. Their columns follow those of the arguments. */
  readonly order?: readonly { readonly descending: boolean; readonly nullsFirst: boolean }[];
}

export interface AggregateSteps<State> {
  create(call: AggregateCall): State;
  /** The arguments have the resolved types; the cast to a tuple is the author's. The array is reused for the next row. */
  add(state: State, args: never, call: AggregateCall): void;
  /** `other` is not used afterwards. */
  merge(state: State, other: State, call: AggregateCall): void;
  /** Rows may still be added afterwards, as a window grows. */
  finish(state: State, call: AggregateCall): Value;
  /** A state of plain objects, arrays, maps and sets needs none of these three. The bytes are a VARBINARY value. */
  encode?(state: State): string;
  decode?(bytes: string): State;
  bytesOf?(state: State): number;
}

export interface AggregateFunction<State = unknown> extends AggregateSteps<State> {
  /** The first is the name in plans. */
  readonly names: readonly string[];
  readonly resolve: Resolver;
  /** The positions of the arguments that must be constants, if they are given. */
  readonly constantArgs?: readonly number[];
  /** Throws if a constant, cast to its resolved type, is out of range. */
  readonly check?: (call: AggregateCall) => void;
  /** Set when `add` wants NULL arguments. Otherwise a row with one is passed over. */
  readonly seesNulls?: boolean;
  /** Set when the result can depend on the order in which rows arrive. */
  readonly dependsOnOrder?: boolean;
  /** Set when a call may have an ORDER BY of its own. */
  readonly takesOrder?: boolean;
}

/** Infers the state's type from `create`, and hides it from the registry. */
export const defineAggregate = <State>(entry: AggregateFunction<State>): AggregateFunction => entry;

/** Whether values of this type can be told apart and put in order. */
export const isComparable = (type: SqlType): boolean =>
  isNested(type) ? memberTypes(type).every(isComparable) : !isComplex(type);

/** The same parameters, for a function that Doris gives nothing but numbers. */
export const numbersOnly =
  (resolve: Resolver): Resolver =>
  (types, constants) =>
    types.every((type) => isNumeric(type) || type.kind === 'null') ? resolve(types, constants) : undefined;

export function checkConstant(call: AggregateCall, holds: boolean, expected: string): void {
  if (!holds) throw refused(`The aggregate ${call.name} needs ${expected}`);
}

/** The steps of an aggregate that keeps something of every row, and does its work at the end. */
export function keeping<Item>(itemOf: (args: never) => Item): Omit<AggregateSteps<Item[]>, 'finish'> {
  return {
    create: () => [],
    add: (items, args) => void items.push(itemOf(args)),
    merge(items, others) {
      for (const item of others) items.push(item);
    },
  };
}

/** The steps of an aggregate that combines values two at a time. It is NULL without any. */
export function folding<Item extends NonNullable<Value>>(
  combine: (a: Item, b: Item) => Item,
): AggregateSteps<{ value: Item | null }> {
  const fold = (state: { value: Item | null }, value: Item | null): void => {
    if (value !== null) state.value = state.value === null ? value : combine(state.value, value);
  };
  return {
    create: () => ({ value: null }),
    add: (state, [value]: [Item]) => fold(state, value),
    merge: (state, other) => fold(state, other.value),
    finish: (state) => state.value,
  };
}
