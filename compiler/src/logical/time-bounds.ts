/**
 * Turns a comparison of a function of a date into bounds on the date itself, which prune partitions and blocks.
 *
 *   date(ts) = '2026-01-31'   gives   ts >= '2026-01-31 00:00:00' AND ts <= '2026-01-31 23:59:59'
 *
 * The functions below only ever rise, or only ever fall, with their argument. So the values that satisfy the comparison
 * lie side by side, and bisection with the function's own definition finds the first and the last.
 */
import { type Call, type Column, type Expr, isCall, type Literal, literal } from '#shared/plan/expr';
import { isTemporal, type Value } from '#shared/types';
import { MAX_DAY, MICROS_PER_DAY, MIN_DAY } from '#shared/values/calendar';
import { compareValues } from '#shared/values/format';
import { allOf, anyOf, FALSE, makeCall, substitute } from './expressions.ts';

/** Adding months is not among them: 31 January at one o'clock ends up before 30 January at two. */
const MONOTONIC =
  /^(?:date|date_trunc|year|to_monday|last_day|to_days|datediff|(?:second|minute|hour|day|week)s_(?:add|sub))$/;
/** Patterns whose text sorts as the times do. */
const SORTING_PATTERN = /^%Y(?:%m(?:%d)?|-%m(?:-%d(?: (?:%T|%H(?::%i(?::%[sS])?)?))?)?)?$/;
/** A longer IN list is quicker to look up than to test range by range. */
const MAX_LISTED = 32;

function isMonotonic({ name, args: [first, second], type }: Call): boolean {
  if (name === '$cast') return isTemporal(type) && isTemporal(first!.type);
  if (name === 'date_format') return second!.kind === 'literal' && SORTING_PATTERN.test(String(second!.value));
  return MONOTONIC.test(name);
}

function columnUnder(expr: Expr): Column | undefined {
  if (expr.kind !== 'call') return expr.kind === 'column' && isTemporal(expr.type) ? expr : undefined;
  const [varying, another] = expr.args.filter(({ kind }) => kind !== 'literal');
  return varying && !another && isMonotonic(expr) ? columnUnder(varying) : undefined;
}

/** The first place from `low` to `high` at which a test that turns true once is true, or else `high + 1`. */
function firstWhere(low: bigint, high: bigint, test: (place: bigint) => boolean): bigint {
  let [from, to] = [low, high + 1n];
  while (from < to) {
    const middle = (from + to) >> 1n;
    if (test(middle)) to = middle;
    else from = middle + 1n;
  }
  return from;
}

/** A function of a column, over the column's values. They are numbered by *places*, with 0 for the start of 1970. */
class Curve {
  /** Set once the function has failed for some value. It must then be left to fail for the rows that have that. */
  hasFailed = false;
  readonly #subject: Expr;
  readonly #column: Column;
  readonly #step: bigint;
  readonly #least: bigint;
  readonly #greatest: bigint;
  /** Between these the function is not NULL, as it is once a date leaves the calendar. */
  readonly #first: bigint;
  readonly #last: bigint;
  readonly #direction: number;

  constructor(subject: Expr, column: Column) {
    const { type } = column;
    this.#subject = subject;
    this.#column = column;
    this.#step = type.kind === 'datetime' ? 10n ** BigInt(6 - type.scale) : MICROS_PER_DAY;
    this.#least = (BigInt(MIN_DAY) * MICROS_PER_DAY) / this.#step;
    this.#greatest = (BigInt(MAX_DAY + 1) * MICROS_PER_DAY) / this.#step - 1n;
    const isNull = (place: bigint): boolean => this.#at(place) === null;
    this.hasFailed ||= isNull(0n);
    this.#first = isNull(this.#least) ? firstWhere(this.#least, 0n, (place) => !isNull(place)) : this.#least;
    this.#last = isNull(this.#greatest) ? firstWhere(0n, this.#greatest, isNull) - 1n : this.#greatest;
    this.#direction = compareValues(this.#at(this.#last), this.#at(this.#first)) < 0 ? -1 : 1;
  }

  where(operator: string, bound: Value): Expr {
    const firstBeyond = (order: number): bigint =>
      firstWhere(this.#first, this.#last, (place) => compareValues(this.#at(place), bound) * this.#direction > order);
    const [firstEqual, firstAfter] = [firstBeyond(-0.5), firstBeyond(0)];
    const [takesLess, takesGreater] = [operator.startsWith('<'), operator.startsWith('>')];
    const [takesBefore, takesAfter] = this.#direction > 0 ? [takesLess, takesGreater] : [takesGreater, takesLess];
    const takesEqual = operator.endsWith('=');
    const from = takesBefore ? this.#first : takesEqual ? firstEqual : firstAfter;
    const to = takesAfter ? this.#last : (takesEqual ? firstAfter : firstEqual) - 1n;
    if (from > to) return FALSE;
    if (from === to) return this.#compared('=', from);
    const upper = to < this.#greatest ? [this.#compared('<=', to)] : [];
    // One bound always stays, to keep NULL out.
    return allOf([...(from > this.#least || upper.length === 0 ? [this.#compared('>=', from)] : []), ...upper]);
  }

  #literalAt(place: bigint): Literal {
    const { type } = this.#column;
    return literal(type.kind === 'date' ? Number(place) : place * this.#step, type);
  }

  #compared(operator: string, place: bigint): Expr {
    return makeCall(operator, this.#column, this.#literalAt(place));
  }

  #at(place: bigint): Value {
    const result = substitute(this.#subject, new Map([[this.#column.id, this.#literalAt(place)]]));
    this.hasFailed ||= result.kind !== 'literal';
    return result.kind === 'literal' ? result.value : null;
  }
}

/** The same rows pass, where NULL counts as FALSE. */
export function withTimeBounds(predicate: Expr): Expr {
  if (isCall(predicate, '$and', '$or')) {
    const args = predicate.args.map(withTimeBounds);
    return args.every((arg, index) => arg === predicate.args[index]) ? predicate : makeCall(predicate.name, ...args);
  }
  if (!isCall(predicate, '=', '<', '<=', '>', '>=', '$in')) return predicate;
  const [subject, ...bounds] = predicate.args as [Expr, ...Expr[]];
  const column = subject.kind === 'call' && bounds.length <= MAX_LISTED ? columnUnder(subject) : undefined;
  if (!column || !bounds.every((bound) => bound.kind === 'literal')) return predicate;
  const curve = new Curve(subject, column);
  const operator = predicate.name === '$in' ? '=' : predicate.name;
  const ranges = bounds.flatMap(({ value }) => (value === null ? [] : curve.where(operator, value)));
  return curve.hasFailed ? predicate : anyOf(ranges);
}
