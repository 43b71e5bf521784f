/**
 * Computes expressions on the FE. Its one thread serves every client, so it does little of that: what is costly is left
 * to the backends where they can do it, and refused where they cannot.
 */
import { getHeapStatistics } from 'node:v8';
import { range, sumOf } from '#shared/collections';
import { ColoError, refused, unsupported } from '#shared/errors';
import { commonLength, opened, packed } from '#shared/functions/nested';
import { applyFunction, findFunction, namingTooLong } from '#shared/functions/registry';
import { spend, watching } from '#shared/functions/work';
import { type Call, type Column, type Expr, isVolatile, type Lambda, literal, slotIndex } from '#shared/plan/expr';
import { textLength, type Value } from '#shared/types';

/** Each call is judged alone, so that equal expressions fold alike wherever they stand. */
const MAX_FOLDING_UNITS = 4096;
/** Keeps what a statement folds to in proportion to its own size. */
const MAX_FOLDING_GROWTH = 256;
const MAX_CHEAP_UNITS = 1_000_000;

const BASE_ALLOWANCE_MS = 1000;
const ALLOWANCE_PER_VALUE_MS = 0.05;
const UNITS_PER_CLOCK_CHECK = 50_000;

/** The characters of constant text that the FE holds for one statement, or in one connection's variables. */
export const MAX_CONSTANT_TEXT = Math.min(256 * 1024 * 1024, Math.floor(getHeapStatistics().heap_size_limit / 8));

export function checkConstantText(length: number, what: string): void {
  if (length > MAX_CONSTANT_TEXT) throw refused(`${what} would exceed the limit of ${MAX_CONSTANT_TEXT} characters`);
}

type Read = (column: Column) => Value;

function compute(expr: Expr, read: Read | undefined, onValue: (value: Value) => void): Value {
  if (expr.kind === 'literal') return expr.value;
  if (expr.kind === 'column') {
    if (!read) throw refused('Only a constant expression is allowed here');
    return read(expr);
  }
  if (expr.opaque) throw unsupported(`computing ${expr.name} here`);
  const args = expr.args.map((arg) => compute(arg, read, onValue));
  if (expr.lambda) return computeMapped(expr, expr.lambda, args, onValue);
  const signature = { args: expr.args.map((arg) => arg.type), result: expr.type, settings: expr.settings };
  const value = applyFunction(findFunction(expr.name)!, args, signature);
  onValue(value);
  return value;
}

function computeMapped(
  call: Call,
  { arrayCount, body }: Lambda,
  args: readonly Value[],
  onValue: (value: Value) => void,
): Value {
  const given = args.slice(0, arrayCount);
  if (given.includes(null)) return null;
  const arrays = given.map((array, index) => opened(array as string, call.args[index]!.type));
  const elements = range(commonLength('a lambda', arrays)).map((position) =>
    compute(
      body,
      (slot) => (slotIndex(slot) < arrayCount ? arrays[slotIndex(slot)]![position]! : args[slotIndex(slot)]!),
      onValue,
    ),
  );
  const value = namingTooLong(call.name, () => packed(elements, call.type));
  onValue(value);
  return value;
}

const TOO_COSTLY = new Error('too costly for the FE');

function giveUp(): never {
  throw TOO_COSTLY;
}

function within<T>(units: number, run: () => T): T | undefined {
  try {
    return watching(units, giveUp, run);
  } catch (error) {
    if (error === TOO_COSTLY) return undefined;
    throw error;
  }
}

const ignore = (): void => {};

/** A call that is costly is left as it is, and so is one that fails: it may sit in a branch that no row takes. */
export function folded(call: Call): Expr {
  if (call.opaque || !call.args.every((arg) => arg.kind === 'literal') || isVolatile(call)) return call;
  if (findFunction(call.name)?.isNeverFolded) return call;
  try {
    const value = within(MAX_FOLDING_UNITS, () => compute(call, undefined, ignore));
    if (value === undefined) return call;
    const growth = textLength(value) - sumOf(call.args, (arg) => textLength(arg.value));
    return growth > MAX_FOLDING_GROWTH ? call : literal(value, call.type);
  } catch (error) {
    if (error instanceof ColoError) return call;
    throw error;
  }
}

export type Evaluate = (expr: Expr, read?: Read) => Value;

/** Undefined if all that `run` evaluates is more than a moment's work. */
export function ifCheap<T>(run: (evaluate: Evaluate) => T): T | undefined {
  const evaluate: Evaluate = (expr, read) => {
    const value = compute(expr, read, ignore);
    spend(textLength(value));
    return value;
  };
  return within(MAX_CHEAP_UNITS, () => run(evaluate));
}

/** For one statement whose expressions no backend sees: SET, SHOW or INSERT ... VALUES. */
export function boundedEvaluator(statement: string): Evaluate {
  let [allowanceMs, madeLength] = [BASE_ALLOWANCE_MS, 0];
  const onValue = (value: Value): void => {
    madeLength += textLength(value);
    checkConstantText(madeLength, `The text that functions make in ${statement}`);
  };
  return (expr, read) => {
    const deadlineMs = performance.now() + allowanceMs + ALLOWANCE_PER_VALUE_MS;
    const check = (): void => {
      if (performance.now() > deadlineMs)
        throw refused(`The expressions of ${statement} take more than the limit of 1 s. Compute them in a SELECT`);
    };
    const value = watching(UNITS_PER_CLOCK_CHECK, check, () => compute(expr, read, onValue));
    check();
    allowanceMs = deadlineMs - performance.now();
    return value;
  };
}
