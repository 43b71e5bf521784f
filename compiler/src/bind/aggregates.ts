/** Aggregate calls, reduced to the few primitives that the backends have. */
import { getOrCreate } from '#shared/collections';
import { refused } from '#shared/errors';
import { asNumeric } from '#shared/functions/definition';
import { type Column, type Expr, literal } from '#shared/plan/expr';
import type { Aggregate } from '#shared/plan/nodes';
import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  decimalType,
  isInteger,
  isTemporal,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  type SqlType,
  STRING,
  typeName,
} from '#shared/types';
import { type Columns, ComputedColumns } from '../logical/builders.ts';
import { castTo, FALSE, makeCall, makeCallOf } from '../logical/expressions.ts';
import type { CallExpression } from '../syntax/ast.ts';

/** Doris estimates the first two. Here they are exact. */
const DISTINCT_COUNTS = ['approx_count_distinct', 'ndv', 'multi_distinct_count'];
export const AGGREGATE_NAMES: readonly string[] = [
  'count',
  'sum',
  'avg',
  'min',
  'max',
  'any_value',
  'count_if',
  ...DISTINCT_COUNTS,
];
const MIN_AVERAGE_SCALE = 4;

export const isAggregateName = (name: string): boolean => AGGREGATE_NAMES.includes(name);

export const takesDistinct = ({ name, isDistinct }: CallExpression): boolean =>
  isDistinct === true || DISTINCT_COUNTS.includes(name);

/** A type that holds any sum of values of `type`. */
export function wideSumType(type: SqlType): SqlType {
  if (type.kind === 'decimal') return decimalType(MAX_DECIMAL_DIGITS, type.scale);
  return isInteger(type) ? LARGEINT : DOUBLE;
}

/** Makes one primitive over groups or over window frames, and returns its column. */
export type Primitive = (name: 'count' | 'sum' | 'min' | 'max' | 'any', arg: Expr | undefined, type: SqlType) => Column;

/** Several values as one, for COUNT(DISTINCT a, b): NULL if any is, and with lengths so that no two lists collide. */
function tupleOf(args: readonly Expr[]): Expr {
  const texts = args.map((arg) => castTo(arg, STRING));
  return makeCallOf(
    'concat',
    texts.flatMap((text) => [makeCall('length', text), literal(':', STRING), text]),
  );
}

export function expandAggregate(
  { name, isStar, isDistinct }: CallExpression,
  args: readonly Expr[],
  primitive: Primitive,
): Expr {
  if (name === 'count' && (isStar || args.length === 0)) return primitive('count', undefined, BIGINT);
  if (name === 'count' && isDistinct && args.length > 1) return primitive('count', tupleOf(args), BIGINT);
  const [arg] = args;
  if (!arg || args.length > 1) throw refused(`The aggregate ${name} takes one argument`);
  if (name === 'count')
    return primitive('count', arg.kind === 'literal' && arg.value !== null && !isDistinct ? undefined : arg, BIGINT);
  if (name === 'count_if') return primitive('count', makeCall('nullif', castTo(arg, BOOLEAN), FALSE), BIGINT);
  if (DISTINCT_COUNTS.includes(name)) return primitive('count', arg, BIGINT);
  if (name === 'min' || name === 'max' || name === 'any_value')
    return primitive(name === 'any_value' ? 'any' : name, arg, arg.type);

  if (isTemporal(arg.type))
    throw refused(`The aggregate ${name} needs a number, not a ${typeName(arg.type).toUpperCase()}`);
  const number = castTo(arg, asNumeric(arg.type));
  const wide = wideSumType(number.type);
  if (name === 'sum')
    return primitive('sum', number, isInteger(number.type) && number.type.kind !== 'largeint' ? BIGINT : wide);
  const [sum, count] = [primitive('sum', number, wide), primitive('count', number, BIGINT)];
  if (wide.kind !== 'decimal') return makeCall('/', sum, count);
  return {
    kind: 'call',
    name: '/',
    args: [sum, count],
    type: decimalType(MAX_DECIMAL_DIGITS, Math.max(wide.scale, MIN_AVERAGE_SCALE)),
  };
}

/** Collects the aggregates of one SELECT while its clauses are bound. */
export class AggregateCollector {
  /** The aggregates' arguments and the GROUP BY expressions. */
  readonly inputs: ComputedColumns;
  readonly #columns: Columns;
  readonly #isOwn: (column: Column) => boolean;
  readonly #aggregates = new Map<string, Aggregate>();

  constructor(columns: Columns, isOwn: (column: Column) => boolean) {
    this.inputs = new ComputedColumns(columns);
    this.#columns = columns;
    this.#isOwn = isOwn;
  }

  get aggregates(): Aggregate[] {
    return [...this.#aggregates.values()];
  }

  add(call: CallExpression, args: readonly Expr[]): Expr {
    return expandAggregate(call, args, (name, argExpr, type) => {
      const arg = argExpr && this.inputs.columnFor(argExpr, this.#isOwn);
      const isDistinct = takesDistinct(call) && (name === 'count' || name === 'sum');
      const key = `${name} ${isDistinct} ${arg?.id} ${typeName(type)}`;
      return getOrCreate(this.#aggregates, key, () => ({
        column: this.#columns.create(name, type),
        name,
        arg,
        isDistinct,
      })).column;
    });
  }
}
