/** Aggregate calls, reduced to the few primitives that the backends have kernels for, or to entries of the registry. */
import { AGGREGATE_FUNCTIONS, findAggregate } from '#shared/aggregates/registry';
import { getOrCreate } from '#shared/collections';
import { refused } from '#shared/errors';
import { asNumeric } from '#shared/functions/definition';
import { type Call, type Column, type Expr, exprKey, literal } from '#shared/plan/expr';
import type { Aggregate } from '#shared/plan/nodes';
import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  decimalType,
  isComplex,
  isInteger,
  isOpaque,
  isTemporal,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  type SqlType,
  STRING,
  typeName,
  UNKNOWN_TYPE,
} from '#shared/types';
import { type ResolvedAggregate, resolveAggregate } from '../logical/aggregate-calls.ts';
import { type Columns, ComputedColumns } from '../logical/builders.ts';
import { castTo, FALSE, makeCall, makeCallOf } from '../logical/expressions.ts';
import type { CallExpression } from '../syntax/ast.ts';
import { checkComparable } from './bind-nested.ts';

/** Doris estimates the first two. Here they are exact. */
const DISTINCT_FORMS: Readonly<Record<string, string>> = {
  approx_count_distinct: 'count',
  ndv: 'count',
  multi_distinct_count: 'count',
  multi_distinct_sum: 'sum',
  multi_distinct_sum0: 'sum0',
  multi_distinct_group_concat: 'group_concat',
};
/** COUNT(DISTINCT) of sketches counts the values that they hold. */
const SKETCH_COUNTS: Partial<Record<SqlType['kind'], string>> = { bitmap: 'bitmap_union_count', hll: 'hll_union_agg' };
/** Whether each is of a sample, and whether it is the root of the variance. */
const SPREADS: Readonly<Record<string, { isSample: boolean; isRoot: boolean }>> = Object.fromEntries([
  ...['variance', 'variance_pop', 'var_pop'].map((name) => [name, { isSample: false, isRoot: false }]),
  ...['variance_samp', 'var_samp'].map((name) => [name, { isSample: true, isRoot: false }]),
  ...['stddev', 'stddev_pop', 'std'].map((name) => [name, { isSample: false, isRoot: true }]),
  ['stddev_samp', { isSample: true, isRoot: true }],
]);
export const AGGREGATE_NAMES: readonly string[] = [
  'count',
  'sum',
  'sum0',
  'avg',
  'min',
  'max',
  'any',
  'any_value',
  'count_if',
  ...Object.keys(DISTINCT_FORMS),
  ...Object.keys(SPREADS),
  ...AGGREGATE_FUNCTIONS.flatMap((entry) => entry.names).filter((name) => !name.startsWith('$')),
];
const MIN_AVERAGE_SCALE = 4;

export const isAggregateName = (name: string): boolean => AGGREGATE_NAMES.includes(name);

/** A type that holds any sum of values of `type`. */
export function wideSumType(type: SqlType): SqlType {
  if (isOpaque(type)) return type;
  if (type.kind === 'decimal') return decimalType(MAX_DECIMAL_DIGITS, type.scale);
  return isInteger(type) ? LARGEINT : DOUBLE;
}

/** Makes one primitive over groups or over window frames, and returns its column. */
type Primitive = (name: 'count' | 'sum' | 'min' | 'max' | 'any' | 'm2', arg: Expr | undefined, type: SqlType) => Column;

export interface Reductions {
  primitive(isDistinct: boolean): Primitive;
  registered(aggregate: ResolvedAggregate): Column;
}

/** Several values as one, for COUNT(DISTINCT a, b). It is NULL if any is. */
function tupleOf(args: readonly Expr[]): Expr {
  return makeCallOf(
    '$row_key',
    args.map((arg) => (isComplex(arg.type) || isOpaque(arg.type) ? castTo(arg, STRING) : arg)),
  );
}

/** As in Doris, the spread of a sample of one value is 0, where the standard has NULL. */
function spreadOf(name: string, arg: Expr, primitive: Primitive): Expr {
  const { isSample, isRoot } = SPREADS[name]!;
  const number = castTo(arg, DOUBLE);
  const [m2, count] = [primitive('m2', number, DOUBLE), primitive('count', number, BIGINT)];
  const one = literal(1n, BIGINT);
  const variance = makeCall('/', m2, isSample ? makeCall('greatest', makeCall('-', count, one), one) : count);
  return isRoot ? makeCall('sqrt', variance) : variance;
}

/** These have a kernel by another name. */
const TRUTH_EXTREMES: Readonly<Record<string, 'min' | 'max'>> = { bool_and: 'min', bool_or: 'max' };

/** `bound` has the arguments, and after them the keys of any ORDER BY among them. */
export function expandAggregate(call: CallExpression, bound: readonly Expr[], reductions: Reductions): Expr {
  const sketchCount =
    call.name === 'count' && call.isDistinct && bound.length === 1 && SKETCH_COUNTS[bound[0]!.type.kind];
  if (sketchCount) return reductions.registered(resolveAggregate(sketchCount, bound));
  const isDistinctForm = Object.hasOwn(DISTINCT_FORMS, call.name);
  const name = isDistinctForm ? DISTINCT_FORMS[call.name]! : call.name;
  const isDistinct = isDistinctForm || call.isDistinct === true;
  const entry = findAggregate(name);
  const { orderBy = [] } = call;
  if (orderBy.length > 0 && !entry?.takesOrder) throw refused(`The aggregate ${call.name} cannot take ORDER BY`);
  if (!entry) return expandToPrimitives({ ...call, name, isDistinct }, bound, reductions.primitive(isDistinct));

  const resolved = resolveAggregate(name, bound.slice(0, call.args.length), isDistinct);
  const extreme = TRUTH_EXTREMES[resolved.call.name];
  if (extreme && resolved.inputs.length === 1) return reductions.primitive(false)(extreme, resolved.inputs[0], BOOLEAN);
  if (orderBy.length === 0) return reductions.registered(resolved);
  return reductions.registered({
    call: { ...resolved.call, order: orderBy.map(({ descending, nullsFirst }) => ({ descending, nullsFirst })) },
    inputs: [...resolved.inputs, ...bound.slice(call.args.length)],
  });
}

function expandToPrimitives(call: CallExpression, args: readonly Expr[], primitive: Primitive): Expr {
  const { name, isStar, isDistinct } = call;
  if (name === 'count' && (isStar || args.length === 0)) return primitive('count', undefined, BIGINT);
  if (name === 'count' && isDistinct && args.length > 1) return primitive('count', tupleOf(args), BIGINT);
  const [arg] = args;
  if (!arg || args.length > 1) throw refused(`The aggregate ${name} takes one argument`);
  if (name === 'count')
    return primitive('count', arg.kind === 'literal' && arg.value !== null && !isDistinct ? undefined : arg, BIGINT);
  if (name === 'count_if') return primitive('count', makeCall('nullif', castTo(arg, BOOLEAN), FALSE), BIGINT);
  if (name === 'any' || name === 'any_value') return primitive('any', arg, arg.type);
  if (name === 'min' || name === 'max') return primitive(name, checkComparable(arg), arg.type);
  if (name === 'sum0') {
    const sum = expandToPrimitives({ ...call, name: 'sum' }, args, primitive);
    return makeCall('coalesce', sum, castTo(literal(0n, BIGINT), sum.type));
  }

  if (isTemporal(arg.type) || isComplex(arg.type))
    throw refused(`The aggregate ${name} needs a number, not a ${typeName(arg.type).toUpperCase()}`);
  if (Object.hasOwn(SPREADS, name)) return spreadOf(name, arg, primitive);
  const number = castTo(arg, isOpaque(arg.type) ? UNKNOWN_TYPE : asNumeric(arg.type));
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

export interface GroupingCall {
  readonly column: Column;
  readonly args: readonly Expr[];
}

/** Collects the aggregates of one SELECT while its clauses are bound. */
export class AggregateCollector {
  /** The aggregates' arguments and the GROUP BY expressions. */
  readonly inputs: ComputedColumns;
  readonly #columns: Columns;
  readonly #isOwn: (column: Column) => boolean;
  readonly #aggregates = new Map<string, Aggregate>();
  readonly #groupings = new Map<string, GroupingCall>();

  constructor(columns: Columns, isOwn: (column: Column) => boolean) {
    this.inputs = new ComputedColumns(columns);
    this.#columns = columns;
    this.#isOwn = isOwn;
  }

  get groupings(): GroupingCall[] {
    return [...this.#groupings.values()];
  }

  get aggregates(): Aggregate[] {
    return [...this.#aggregates.values()];
  }

  /** An aggregate that the engine lacks. It is taken to have partial results that can be merged, as Doris's have. */
  addOpaque({ name: opaqueName, args, type }: Call, isDistinct = false): Column {
    const [arg, ...moreArgs] = args.map((expr) => this.inputs.columnFor(expr, this.#isOwn));
    const key = `${opaqueName}() ${isDistinct} ${[arg, ...moreArgs].map((column) => column?.id)}`;
    return getOrCreate(
      this.#aggregates,
      key,
      (): Aggregate => ({
        column: this.#columns.create(opaqueName, type),
        name: 'opaque',
        opaqueName,
        arg,
        moreArgs,
        isDistinct,
      }),
    ).column;
  }

  /** A call of `grouping` or `grouping_id`. */
  addGrouping(args: readonly Expr[]): Column {
    return getOrCreate(this.#groupings, args.map(exprKey).join(), () => ({
      column: this.#columns.create('grouping', BIGINT),
      args,
    })).column;
  }

  add(call: CallExpression, args: readonly Expr[]): Expr {
    const hasOwnSet = Object.hasOwn(DISTINCT_FORMS, call.name);
    return expandAggregate(call, args, {
      primitive: (takesDistinct) => (name, argExpr, type) => {
        const arg = argExpr && this.inputs.columnFor(argExpr, this.#isOwn);
        const isDistinct = takesDistinct && (name === 'count' || name === 'sum' || name === 'm2');
        const isApproximate = ['ndv', 'approx_count_distinct'].includes(call.name);
        const key = `${name} ${isDistinct} ${isApproximate} ${arg?.id} ${typeName(type)}`;
        return getOrCreate(this.#aggregates, key, () => ({
          column: this.#columns.create(name, type),
          name,
          arg,
          isDistinct,
          isApproximate,
          hasOwnSet,
        })).column;
      },
      registered: (aggregate) => this.#addRegistered(aggregate, hasOwnSet),
    });
  }

  #addRegistered({ call, inputs }: ResolvedAggregate, hasOwnSet: boolean): Column {
    const columns = inputs.map((expr) => this.inputs.columnFor(expr, this.#isOwn));
    const constants = call.constants.map(
      (value, index) => value !== undefined && exprKey(literal(value, call.args[index]!)),
    );
    const key = JSON.stringify([call.name, call.isDistinct, call.order, constants, columns.map(({ id }) => id)]);
    const [arg, ...moreArgs] = columns;
    return getOrCreate(
      this.#aggregates,
      key,
      (): Aggregate => ({
        column: this.#columns.create(call.name, call.result),
        name: 'registered',
        call,
        arg,
        moreArgs,
        hasOwnSet,
      }),
    ).column;
  }
}
