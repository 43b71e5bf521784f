/**
 * Turns subqueries into joins.
 *
 * Binding one gives an expression over columns that do not exist yet. `attach` adds the join that makes them, at the
 * point of the plan where the expression is about to be evaluated: before or after GROUP BY.
 */
import { refused } from '#shared/errors';
import {
  type Column,
  type ColumnId,
  columnsOf,
  type Expr,
  idsOf,
  isCall,
  isVolatile,
  literal,
  readsOnly,
} from '#shared/plan/expr';
import type { Aggregate, AggregateNode, JoinNode, PlanNode } from '#shared/plan/nodes';
import { BIGINT, BITMAP, BOOLEAN } from '#shared/types';
import type { SessionSettings } from '#shared/values/convert';
import { emptyResult, resolveAggregate } from '../logical/aggregate-calls.ts';
import {
  aggregateOf,
  type Columns,
  definitionsOf,
  distinctColumns,
  freeColumns,
  hasColumn,
  joinOf,
  mayVary,
  projectOf,
  sharedOf,
} from '../logical/builders.ts';
import { allOf, anyOf, castTo, conjunctsOf, FALSE, makeCall, substitute, TRUE } from '../logical/expressions.ts';
import type { Query } from '../syntax/ast.ts';
import { dorisWouldRefuse } from '../syntax/doris-refusals.ts';
import type { Clause } from './bind-expression.ts';
import { bindQuery } from './bind-query.ts';
import { asGroups, type Lifted, lift } from './decorrelate.ts';
import type { Environment } from './environment.ts';
import { compareRows, membersOf, rowOf } from './row-values.ts';
import { correlationProblem, joinProblem, scalarProblem, testProblem } from './subquery-limits.ts';

type Change = (expr: Expr) => Expr;

interface Pending {
  /** Everything that the join evaluates, so that subqueries within it are attached first. */
  readonly exprs: readonly Expr[];
  /** `change` is applied to expressions over the outer query. */
  readonly joinTo: (outer: PlanNode, change: Change) => PlanNode;
}

/** A subquery without its select list: `value` is over `plan`'s columns, and perhaps the outer query's. */
interface Opened {
  readonly plan: PlanNode;
  readonly value: Expr;
}

const ZERO = literal(0n, BIGINT);
const unchanged: Change = (expr) => expr;

/**
 * For an equality of rows: `condition`, or else a NULL among the members, without which the equality is not unknown.
 * A join can look up each branch of that, where it would otherwise compare every pair.
 */
function unlessUnknown(equality: Expr, condition: Expr): Expr[] {
  const pairs = conjunctsOf(equality);
  const members = pairs.flatMap((pair) => (isCall(pair, '=') ? pair.args : [pair]));
  return pairs.length > 1 ? [anyOf([condition, ...members.map((member) => makeCall('isnull', member))])] : [];
}

function withoutProjections(node: PlanNode, exprs: readonly Expr[]): [PlanNode, readonly Expr[]] {
  if (node.kind === 'sort') return withoutProjections(node.input, exprs);
  if (node.kind !== 'project' || node.exprs.some(isVolatile)) return [node, exprs];
  const definitions = definitionsOf(node);
  return withoutProjections(
    node.input,
    exprs.map((expr) => substitute(expr, definitions)),
  );
}

/** Recognises an aggregate without GROUP BY, which has one row unless HAVING drops it. */
function asSingleRow({ plan, value }: Opened): { aggregate: AggregateNode; value: Expr; exists: Expr } | undefined {
  const limited = plan.kind === 'limit' && plan.offset === 0 && plan.count > 0;
  const [below, [inner]] = limited ? withoutProjections(plan.input, [value]) : [plan, [value]];
  const [aggregate, exprs] =
    below.kind === 'filter'
      ? withoutProjections(below.input, [inner!, allOf(below.predicates)])
      : [below, [inner!, TRUE]];
  if (aggregate.kind !== 'aggregate' || aggregate.groups.length > 0) return undefined;
  return { aggregate, value: exprs[0]!, exists: makeCall('<=>', exprs[1]!, TRUE) };
}

const ifElse = (condition: Expr, value: Expr, otherwise: Expr): Expr =>
  condition.kind === 'literal' && condition.value === true ? value : makeCall('if', condition, value, otherwise);

function warnOfRefusal({ context }: Clause, problem: string | undefined): void {
  if (problem) context.environment.notes.warnings.push(dorisWouldRefuse(problem));
}

export class Subqueries {
  readonly #columns: Columns;
  readonly #settings: SessionSettings;
  readonly #pending = new Map<ColumnId, Pending>();

  constructor({ columns, settings }: Environment) {
    this.#settings = settings;
    this.#columns = columns;
  }

  scalar(query: Query, clause: Clause): Expr {
    const opened = this.#open(query, clause, 1);
    warnOfRefusal(clause, joinProblem(opened.plan) ?? scalarProblem(opened.plan, opened.value));
    const unknown = literal(null, opened.value.type);
    const single = asSingleRow(opened);
    if (single) return this.#overAggregate(single.aggregate, ifElse(single.exists, single.value, unknown), clause);

    // With at most one row, any value of each column is that row's.
    const ids = idsOf(opened.plan.output);
    const read = distinctColumns(columnsOf([opened.value])).filter((column) => ids.has(column.id));
    const kept = read.map((arg): Aggregate => ({ column: this.#columns.create(arg.name, arg.type), name: 'any', arg }));
    const count = this.#columns.create('count', BIGINT);
    const value = substitute(opened.value, new Map(kept.map(({ arg, column }) => [arg!.id, column])));
    const aggregate = aggregateOf(opened.plan, [], [{ column: count, name: 'count' }, ...kept]);
    return this.#overAggregate(
      aggregate,
      ifElse(makeCall('>', count, ZERO), makeCall('$single_row', count, value), unknown),
      clause,
    );
  }

  /** EXISTS, or with an operand IN, as a value. */
  test(query: Query, operand: Expr | undefined, clause: Clause): Expr {
    const opened = this.#openForTest(query, clause, operand);
    return this.#testSingleRow(opened, operand) ?? this.#testByMarks(this.#liftForTest(opened, operand));
  }

  /** EXISTS or IN as a whole condition of WHERE, where a semi or anti join does. Returns what is left to filter by. */
  filter(
    outer: PlanNode,
    query: Query,
    operand: Expr | undefined,
    isNegated: boolean,
    clause: Clause,
  ): [PlanNode, Expr] {
    const opened = this.#openForTest(query, clause, operand);
    const direct = this.#testSingleRow(opened, operand);
    if (direct) return [outer, isNegated ? makeCall('$not', direct) : direct];

    const { plan, conditions, equality } = this.#liftForTest(opened, operand);
    const left = this.attach(outer, operand ? [operand] : []);
    if (!equality || !isNegated)
      return [joinOf(isNegated ? 'leftAnti' : 'leftSemi', left, plan, [...conditions, equality ?? TRUE]), TRUE];
    // NOT IN keeps a row only when every comparison is FALSE.
    const join = joinOf('leftAnti', left, plan, [
      ...conditions,
      makeCall('coalesce', equality, TRUE),
      ...unlessUnknown(equality, equality),
    ]);
    return [conditions.length === 0 ? (asNullAware(join, equality) ?? join) : join, TRUE];
  }

  /** Joins the subqueries that `exprs` read to `outer`, unless it has them already. */
  attach(outer: PlanNode, exprs: readonly Expr[], change: Change = unchanged): PlanNode {
    let plan = outer;
    for (const column of columnsOf(exprs)) {
      const pending = this.#pending.get(column.id);
      if (pending && !hasColumn(plan, column))
        plan = pending.joinTo(this.attach(plan, pending.exprs.map(change), change), change);
    }
    return plan;
  }

  /** `width` is how many columns it must have, or 0 if they are not read. */
  #open(query: Query, { context, scope }: Clause, width: number): Opened {
    const bound = bindQuery(query, { ...context, outer: scope });
    if (width > 0 && bound.output.length !== width)
      throw refused(
        `A subquery used as a value must have ${width === 1 ? 'one column' : `${width} columns`}, not ${bound.output.length}`,
      );
    const [plan, [value]] = withoutProjections(bound, [width > 0 ? rowOf(bound.output) : TRUE]);
    return { plan, value: value! };
  }

  #openForTest(query: Query, clause: Clause, operand: Expr | undefined): Opened {
    const opened = this.#open(query, clause, operand ? membersOf(operand).length : 0);
    warnOfRefusal(clause, joinProblem(opened.plan) ?? testProblem(opened.plan, operand !== undefined));
    return opened;
  }

  /** As in Doris, a number is IN a query of bitmaps if any of them has it. */
  #testBitmaps({ plan, value }: Opened, operand: Expr): Expr {
    const [bitmap, union] = [this.#columns.create('bitmap', BITMAP), this.#columns.create('bitmap_union', BITMAP)];
    const rows = projectOf(plan, [bitmap], [value]);
    if (freeColumns(rows).length > 0) throw refused('IN with a subquery of bitmaps cannot read the outer query');
    const { call } = resolveAggregate('bitmap_union', [bitmap]);
    return this.#overAggregate(
      aggregateOf(rows, [], [{ column: union, name: 'registered', arg: bitmap, call }]),
      makeCall('bitmap_contains', union, castTo(operand, BIGINT)),
    );
  }

  /** Undefined unless the subquery comes down to one row, which needs no semi join. */
  #testSingleRow(opened: Opened, operand: Expr | undefined): Expr | undefined {
    if (operand && opened.value.type.kind === 'bitmap') return this.#testBitmaps(opened, operand);
    const single = asSingleRow(opened);
    return (
      single &&
      this.#overAggregate(
        single.aggregate,
        operand ? ifElse(single.exists, compareRows('=', operand, single.value, this.#settings), FALSE) : single.exists,
      )
    );
  }

  #liftForTest({ plan, value }: Opened, operand: Expr | undefined): Lifted & { equality?: Expr } {
    // For EXISTS one row is as good as many, and neither test can tell whether rows repeat.
    const isIdleLimit = plan.kind === 'limit' && !operand && plan.offset === 0 && plan.count > 0;
    const isIdleDistinct =
      plan.kind === 'aggregate' && plan.groups.length > 0 && (!operand || plan.aggregates.length === 0);
    if ((isIdleLimit || isIdleDistinct) && freeColumns(plan).length > 0) {
      const [inner, [innerValue]] = withoutProjections(plan.input, [value]);
      return this.#liftForTest({ plan: inner, value: innerValue! }, operand);
    }
    return { ...lift(plan, this.#columns), equality: operand && compareRows('=', operand, value, this.#settings) };
  }

  #testByMarks({ plan, conditions, equality }: Lifted & { equality?: Expr }): Expr {
    const markOf = (exprs: readonly Expr[], mayBeNullAware: boolean, inner = plan): Column => {
      const mark = this.#columns.create('matched', BOOLEAN);
      const joinTo = (outer: PlanNode, change: Change): PlanNode => {
        const join = joinOf('mark', outer, inner, exprs.map(change), mark);
        return (mayBeNullAware && asNullAware(join, join.conditions[0]!)) || join;
      };
      this.#pending.set(mark.id, { exprs, joinTo });
      return mark;
    };
    if (!equality) return markOf(conditions, false);
    if (conditions.length === 0 && splitEquality(equality, plan)) return markOf([equality], true);
    const inner = this.#usedTwice(plan, 'a subquery');
    const [found, unknown] = [
      markOf([...conditions, equality], false, inner),
      markOf([...conditions, makeCall('isnull', equality), ...unlessUnknown(equality, FALSE)], false, inner),
    ];
    return makeCall('$case', found, TRUE, unknown, literal(null, BOOLEAN), FALSE);
  }

  /** Arranges for the aggregate's row to be joined to each outer row, and returns `value` as it must then be read. */
  #overAggregate({ input, aggregates }: AggregateNode, value: Expr, scalarClause?: Clause): Expr {
    const lifted = lift(input, this.#columns);
    if (scalarClause) warnOfRefusal(scalarClause, correlationProblem(lifted.conditions));
    const grouped = asGroups(lifted, this.#columns);
    const joinTo = (written: PlanNode, change: Change): PlanNode => {
      const outer = grouped ? written : this.#usedTwice(written, 'the rows around a subquery');
      const { plan, groups, conditions } =
        grouped ?? this.#byOuterValues(outer, { plan: lifted.plan, conditions: lifted.conditions.map(change) });
      const join = joinOf(
        conditions.length === 0 ? 'inner' : 'left',
        outer,
        aggregateOf(plan, groups, aggregates),
        grouped ? conditions.map(change) : conditions,
      );
      return { ...join, isSubquery: true };
    };
    for (const { column } of aggregates) this.#pending.set(column.id, { exprs: lifted.conditions, joinTo });
    if (lifted.conditions.length === 0) return value;
    // An outer row without a group gets NULLs from the join, but a count of nothing is 0.
    const defaults = aggregates.flatMap((aggregate): [ColumnId, Expr][] => {
      const [{ column }, empty] = [aggregate, emptyResult(aggregate)];
      return empty === null ? [] : [[column.id, makeCall('coalesce', column, literal(empty, column.type))]];
    });
    return substitute(value, new Map(defaults));
  }

  #usedTwice(plan: PlanNode, name: string): PlanNode {
    return mayVary(plan) ? sharedOf(plan, this.#columns.sharedId(), name) : plan;
  }

  /** For conditions other than equalities: one group for each distinct combination of the outer values. */
  #byOuterValues(outer: PlanNode, { plan, conditions }: Lifted): Lifted & { groups: Column[] } {
    const outerIds = idsOf(outer.output);
    const read = distinctColumns(columnsOf(conditions)).filter((column) => outerIds.has(column.id));
    const groups = read.map((column) => this.#columns.create(column.name, column.type));
    const renamed = new Map(read.map((column, index) => [column.id, groups[index]!]));
    const combinations = aggregateOf(projectOf(outer, groups, read), groups, []);
    return {
      plan: joinOf(
        'inner',
        plan,
        combinations,
        conditions.map((condition) => substitute(condition, renamed)),
      ),
      groups,
      conditions: read.map((column, index) => makeCall('<=>', column, groups[index]!)),
    };
  }
}

/** The outer and the inner side of an equality, if it has one of each. */
function splitEquality(equality: Expr, inner: PlanNode): [Expr, Expr] | undefined {
  if (!isCall(equality, '=')) return undefined;
  const ids = idsOf(inner.output);
  const [a, b] = equality.args as [Expr, Expr];
  const fits = (outer: Expr, own: Expr): boolean =>
    readsOnly(own, ids) && columnsOf([outer]).every((column) => !ids.has(column.id));
  return fits(a, b) ? [a, b] : fits(b, a) ? [b, a] : undefined;
}

function asNullAware(join: JoinNode, equality: Expr): JoinNode | undefined {
  const [left, right] = splitEquality(equality, join.right) ?? [];
  return left && right && { ...join, conditions: [], keys: [{ left, right, nullSafe: false }], isNullAware: true };
}
