/** The values of an expression, as Doris's ExpressionEstimation sees them. Most functions' are unknown to it. */
import { type Call, type Expr, isCall } from '#shared/plan/expr';
import { isNumeric } from '#shared/types';
import { type ColumnEstimate, type Estimate, keyOf, known, positionOf, typeBytes, UNKNOWN } from './estimate.ts';

/** Functions with a fixed range, whatever their argument is. */
const CALENDAR_PARTS: Readonly<Record<string, readonly [min: number, max: number]>> = {
  year: [1970, 2038],
  quarter: [1, 4],
  weekofyear: [1, 54],
  dayofyear: [1, 366],
  dayofmonth: [1, 31],
  day: [1, 31],
  dayofweek: [1, 7],
  hour: [0, 23],
  minute: [0, 59],
  second: [0, 59],
};
/** Functions that are taken to have as many values as their first argument. */
const FOLLOWING_FIRST = new Set(
  `substring date to_date datediff date_add date_sub days_add days_sub months_add months_sub years_add years_sub
  from_days to_days negative abs sqrt $number_key $not isnull $in like`.split(/\s+/),
);
const TRUTH_VALUED = new Set(['=', '!=', '<', '<=', '>', '>=', '<=>', '$and', '$or']);
const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / (b || 1),
  $div: (a, b) => a / (b || 1),
};

/** The result counts as known even if the operands are not. */
function ofArithmetic({ name, type }: Call, a: ColumnEstimate, b: ColumnEstimate, rows: number): ColumnEstimate {
  // The binder writes avg as a sum over a count. To Doris it is one aggregate.
  if (name === '/' && a.aggregate === 'sum' && b.aggregate === 'count') return { ...UNKNOWN, bytes: typeBytes(type) };
  const divisor = Math.max(Math.abs(b.min), Math.abs(b.max));
  const apply = ARITHMETIC[name];
  const ends = apply ? [a.min, a.max].flatMap((x) => [apply(x, b.min), apply(x, b.max)]) : [-divisor, divisor];
  const bounds = ends.every(Number.isFinite) && { min: Math.min(...ends), max: Math.max(...ends) };
  const nulls = rows > 0 ? a.nulls * (1 - b.nulls / rows) : 0;
  return known(Math.max(a.distinct, b.distinct), apply ? a.bytes : typeBytes(type), { nulls, ...bounds });
}

function ofCall(call: Call, input: Estimate): ColumnEstimate {
  const { name, args, type } = call;
  const of = (index: number): ColumnEstimate => estimateExpr(args[index]!, input);
  const unbounded = (): ColumnEstimate => ({ ...of(0), min: -Infinity, max: Infinity, isStored: false });
  if (['$cast', '$try_cast', '$exact_cast'].includes(name))
    return isNumeric(type) && isNumeric(args[0]!.type) ? { ...of(0), isStored: false } : unbounded();
  if (name in ARITHMETIC || name === '%') return ofArithmetic(call, of(0), of(1), input.rows);
  // The value of a scalar subquery, which the binder wraps in a test for no rows.
  if (name === '$single_row' || (name === 'if' && isCall(args[1]!, '$single_row'))) return of(1);
  if (name === 'substring') return { ...of(0), isStored: false };
  if (FOLLOWING_FIRST.has(name)) return unbounded();
  if (TRUTH_VALUED.has(name)) return { ...of(0), distinct: 2, isStored: false };
  if (name === '$case' || name === 'if') {
    const results = [...args.keys()].filter((index) => index % 2 === 1 || index === args.length - 1);
    return known(Math.max(results.length, ...results.map((index) => of(index).distinct)), typeBytes(type));
  }
  const [min, max] = CALENDAR_PARTS[name] ?? [];
  if (min === undefined || max === undefined) return UNKNOWN;
  return known(max - min + 1, typeBytes(type), { min, max, nulls: of(0).nulls });
}

export function estimateExpr(expr: Expr, input: Estimate): ColumnEstimate {
  if (expr.kind === 'column') return input.columns.get(expr.id) ?? UNKNOWN;
  if (expr.kind === 'call') return input.columns.get(keyOf(expr)) ?? ofCall(expr, input);
  const { value, type } = expr;
  if (value === null) return known(0, 1, { nulls: 1, min: 0, max: 0 });
  const position = positionOf(value, type);
  return known(1, typeof value === 'string' ? value.length : typeBytes(type), { min: position, max: position });
}
