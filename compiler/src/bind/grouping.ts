/** The GROUP BY step of a SELECT: its aggregate node, any grouping sets, and how later clauses read its result. */
import { ColoError, refused } from '#shared/errors';
import {
  type Call,
  type Column,
  type ColumnId,
  columnsOf,
  type Expr,
  exprKey,
  idsOf,
  literal,
} from '#shared/plan/expr';
import type { PlanNode, RepeatNode } from '#shared/plan/nodes';
import { BIGINT, INT } from '#shared/types';
import { aggregateOf, type Columns, distinctColumns } from '../logical/builders.ts';
import { distinctExprs, rewrite } from '../logical/expressions.ts';
import type { Select } from '../syntax/ast.ts';
import type { AggregateCollector, GroupingCall } from './aggregates.ts';
import { checkKeys } from './bind-nested.ts';
import type { Subqueries } from './subqueries.ts';

export type Change = (expr: Expr) => Expr;
type Key = readonly [Expr, Column];

/** Replaces the given expressions by their columns, and refuses any other use of the `hidden` columns. */
export function readingOnly(
  kept: readonly Key[],
  hidden: ReadonlySet<number>,
  refuse: (column: Column) => Error,
): Change {
  const columns = new Map(kept.map(([expr, column]) => [exprKey(expr), column]));
  return (expr) =>
    rewrite(expr, (part) => {
      const column = part.kind === 'literal' ? undefined : columns.get(exprKey(part));
      if (!column && part.kind === 'column' && hidden.has(part.id)) throw refuse(part);
      return column;
    });
}

export interface Grouping {
  readonly columns: Columns;
  readonly aggregates: AggregateCollector;
  readonly subqueries: Subqueries;
  /** The columns of FROM. */
  readonly sourceIds: ReadonlySet<ColumnId>;
  /** As written, so with any repeats. */
  readonly keys: readonly Expr[];
  readonly sets: Select['groupingSets'];
  /** What the later clauses compute, and the columns that their windows make. */
  readonly later: readonly Expr[];
  readonly windowResults: readonly Column[];
  readonly allowsUngrouped: boolean;
}

/** The columns of FROM that the later clauses read outside every key and aggregate. */
function ungroupedColumns({ later, sourceIds }: Grouping, grouped: readonly Expr[]): Column[] {
  const keys = new Set(grouped.map(exprKey));
  const within = (expr: Expr): Column[] => {
    if (expr.kind === 'literal' || keys.has(exprKey(expr))) return [];
    return expr.kind === 'call' ? expr.args.flatMap(within) : sourceIds.has(expr.id) ? [expr] : [];
  };
  return distinctColumns(later.flatMap(within));
}

/** The calls of a user's own functions that read ungrouped columns, which only an aggregate may do. */
function userAggregates({ later, keys, sourceIds }: Grouping, madeLater: ReadonlySet<ColumnId>): Call[] {
  const grouped = new Set(keys.map(exprKey));
  const isUngrouped = (expr: Expr): boolean =>
    !grouped.has(exprKey(expr)) &&
    (expr.kind === 'call' ? expr.args.some(isUngrouped) : expr.kind === 'column' && sourceIds.has(expr.id));
  const within = (expr: Expr): Call[] => {
    if (expr.kind !== 'call') return [];
    const isCandidate = expr.opaque === 'user' && !columnsOf([expr]).some(({ id }) => madeLater.has(id));
    return isCandidate && isUngrouped(expr) ? [expr] : expr.args.flatMap(within);
  };
  return later.flatMap(within);
}

/** For each set, the bits of one call: 1 where the set leaves an argument out, the first argument highest. */
function groupingValues({ args }: GroupingCall, sets: readonly ReadonlySet<string>[]): bigint[] {
  const keys = args.map(exprKey);
  if (!keys.every((key) => sets.some((set) => set.has(key))))
    throw refused('An argument of grouping or grouping_id must be in GROUP BY');
  return sets.map((set) => keys.reduce((bits, key) => bits * 2n + (set.has(key) ? 0n : 1n), 0n));
}

/** One copy of each row for each set, and the keys as the copies have them. */
function repeated(
  input: PlanNode,
  keys: readonly Key[],
  { columns, aggregates, keys: written, sets: positions = [] }: Grouping,
): { plan: RepeatNode; keys: Key[] } {
  const writtenKeys = written.map(exprKey);
  const sets = positions.map((set) => new Set(set.map((position) => writtenKeys[position]!)));
  // The set's number keeps a NULL that stands for "all" apart from one in the data, and equal sets from each other.
  const added = [
    { column: columns.create('grouping_set', INT), values: sets.map((_, index): Expr => literal(BigInt(index), INT)) },
  ];
  const copiedKeys = keys.map(([expr, source]): Key => {
    const key = exprKey(expr);
    if (sets.every((set) => set.has(key))) return [expr, source];
    const [column, absent] = [columns.create(source.name, source.type), literal(null, source.type)];
    added.push({ column, values: sets.map((set) => (set.has(key) ? source : absent)) });
    return [expr, column];
  });
  for (const call of aggregates.groupings)
    added.push({ column: call.column, values: groupingValues(call, sets).map((value) => literal(value, BIGINT)) });
  const addedColumns = added.map(({ column }) => column);
  const plan: RepeatNode = {
    kind: 'repeat',
    input,
    added: addedColumns,
    sets: sets.map((_, index) => added.map(({ values }) => values[index]!)),
    output: [...input.output, ...addedColumns],
  };
  return { plan, keys: copiedKeys };
}

/** Undefined if the SELECT neither groups nor aggregates. `change` makes an expression readable from `plan`. */
export function bindGroups(input: PlanNode, grouping: Grouping): { plan: PlanNode; change: Change } | undefined {
  const { aggregates, subqueries, sourceIds, sets } = grouping;
  if (!sets && aggregates.groupings.length > 0)
    throw refused('The functions grouping and grouping_id need GROUPING SETS, ROLLUP or CUBE');
  if (!sets && grouping.keys.length === 0 && aggregates.aggregates.length === 0) return undefined;

  const madeLater = idsOf([
    ...[...aggregates.aggregates, ...aggregates.groupings].map(({ column }) => column),
    ...grouping.windowResults,
  ]);
  const ofUser = userAggregates(grouping, madeLater).map((call): Key => [call, aggregates.addOpaque(call)]);
  const ungrouped = grouping.allowsUngrouped
    ? ungroupedColumns(grouping, [...grouping.keys, ...ofUser.map(([call]) => call)])
    : [];
  const anyValues = ungrouped.map(
    (column): Key => [column, aggregates.add({ kind: 'call', name: 'any_value', args: [] }, [column]) as Column],
  );
  const plainKeys = distinctExprs(grouping.keys).map(
    (expr): Key => [expr, aggregates.inputs.columnFor(expr, (column) => sourceIds.has(column.id))],
  );
  const inputs = aggregates.inputs.exprs;
  if (columnsOf(inputs).some((column) => madeLater.has(column.id)))
    throw new ColoError('misplacedAggregate', 'An aggregate or a window function cannot be grouped by or aggregated');

  const rows = aggregates.inputs.addTo(subqueries.attach(input, inputs));
  const copies = sets && repeated(rows, plainKeys, grouping);
  const keys = copies?.keys ?? plainKeys;
  const groups = distinctColumns([...keys.map(([, column]) => column), ...(copies?.plan.added ?? [])]);
  const readKeys = readingOnly(
    [...keys, ...ofUser, ...anyValues],
    sourceIds,
    ({ name }) => new ColoError('notInGroupBy', `Column '${name}' must be in GROUP BY or within an aggregate`),
  );
  // A constant that is a key is NULL in the sets that leave it out.
  const constantKey = (expr: Expr): Column | undefined =>
    sets && expr.kind === 'literal' ? keys.find(([key]) => exprKey(key) === exprKey(expr))?.[1] : undefined;
  checkKeys(groups, 'GROUP BY');
  return {
    plan: aggregateOf(copies?.plan ?? rows, groups, aggregates.aggregates),
    change: (expr) => constantKey(expr) ?? readKeys(expr),
  };
}
