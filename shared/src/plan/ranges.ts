/** Rules out partitions and blocks from what is known of their values' ranges. */
import type { Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { type ColumnId, type Expr, isCall } from './expr.ts';

/** The values other than NULL lie from `min` to `max`; an end that is left out is open. */
export interface ValueRange {
  readonly min?: Value;
  readonly max?: Value;
  readonly excludesMax?: boolean;
  readonly mayBeNull: boolean;
  readonly isAllNull?: boolean;
}

/** Whether `x OPERATOR value` may hold for some x in the range. */
export function mayCompare(operator: string, range: ValueRange, value: Value): boolean {
  if (value === null) return operator === '<=>' && range.mayBeNull;
  if (range.isAllNull) return false;
  const fromMin = range.min === undefined ? 1 : compareValues(value, range.min);
  const fromMax = range.max === undefined ? -1 : compareValues(value, range.max);
  const reachesUpTo = fromMax < 0 || (fromMax === 0 && !range.excludesMax);
  switch (operator) {
    case '<':
      return fromMin > 0;
    case '<=':
      return fromMin >= 0;
    case '>':
      return fromMax < 0;
    case '>=':
      return reachesUpTo;
    case '!=':
      return fromMin !== 0 || fromMax !== 0;
    default:
      return fromMin >= 0 && reachesUpTo;
  }
}

/** False only when no row in the ranges can satisfy the predicate. Comparisons have their literal on the right. */
export function mayMatch(predicate: Expr, rangeOf: (column: ColumnId) => ValueRange | undefined): boolean {
  if (predicate.kind !== 'call') return predicate.kind === 'column' || predicate.value === true;
  if (predicate.name === '$and') return predicate.args.every((arg) => mayMatch(arg, rangeOf));
  if (predicate.name === '$or') return predicate.args.some((arg) => mayMatch(arg, rangeOf));
  const subject = predicate.args[0];
  const range = subject?.kind === 'column' ? rangeOf(subject.id) : undefined;
  if (!range) return true;
  if (predicate.name === 'isnull') return range.mayBeNull;
  if (!isCall(predicate, '=', '!=', '<', '<=', '>', '>=', '<=>', '$in')) return true;
  return predicate.args.some(
    (arg, index) => index > 0 && (arg.kind !== 'literal' || mayCompare(predicate.name, range, arg.value)),
  );
}

const NEGATIONS = { '=': '!=', '!=': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;

/** True only when every row in the ranges satisfies the predicate, which then need not be tested. */
export function mustMatch(predicate: Expr, rangeOf: (column: ColumnId) => ValueRange | undefined): boolean {
  if (!isCall(predicate, '=', '!=', '<', '<=', '>', '>=')) return false;
  const [subject, bound] = predicate.args as [Expr, Expr];
  const range = subject.kind === 'column' ? rangeOf(subject.id) : undefined;
  if (!range || range.mayBeNull || bound.kind !== 'literal' || bound.value === null) return false;
  return !mayCompare(NEGATIONS[predicate.name], range, bound.value);
}
