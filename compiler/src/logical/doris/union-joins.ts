/** A table that every branch of a UNION ALL is joined to last is joined once, above the union (PullUpJoinFromUnionAll). */
import { type Column, columnsOf, type Expr, exprKey, idsOf, readsOnly } from '#shared/plan/expr';
import type { PlanNode, ScanNode, UnionNode } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import { sameType } from '#shared/types';
import { type Columns, definitionsOf, joinOf, projectOf } from '../builders.ts';
import { makeCall, substitute } from '../expressions.ts';
import { isPlainInner } from './join-shapes.ts';
import { equalPairs } from './traits.ts';

/** One branch, as a join of a table and the rest. */
interface Branch {
  readonly table: ScanNode;
  readonly rest: PlanNode;
  /** In the order of the table's columns. */
  readonly keys: readonly (readonly [ofTable: Column, ofRest: Column])[];
  /** One for each column of the union. */
  readonly exprs: readonly Expr[];
}

function readingsOf(input: PlanNode, sources: readonly Column[]): Branch[] {
  const join = input.kind === 'project' ? input.input : input;
  if (!isPlainInner(join)) return [];
  const definitions = input.kind === 'project' ? definitionsOf(input) : new Map();
  const exprs = sources.map((source) => substitute(source, definitions));
  return [join.right, join.left].flatMap((table): Branch[] => {
    const pairs = equalPairs(join, table);
    if (table.kind !== 'scan' || pairs.length === 0 || pairs.length < join.conditions.length) return [];
    const keys = table.columns.flatMap(({ id }) => pairs.filter(([own]) => own.id === id));
    return [{ table, rest: table === join.right ? join.left : join.right, keys, exprs }];
  });
}

const isOfTable = (expr: Expr, { table }: Branch): boolean =>
  columnsOf([expr]).length > 0 && readsOnly(expr, idsOf(table.columns));

/** The binder makes AVG and its like of several columns, where Doris has one. */
const isOneAggregate = (expr: Expr, { rest }: Branch): boolean =>
  rest.kind === 'aggregate' && readsOnly(expr, idsOf(rest.aggregates.map(({ column }) => column)));

/** Whether `other` reads the same rows of the same table as `first`, and joins and uses them in the same way. */
function isAlike(first: Branch, other: Branch): boolean {
  if (first.table.tableId !== other.table.tableId) return false;
  const asFirst = new Map(other.table.columns.map(({ id }, position) => [id, first.table.columns[position]!]));
  const textOf = (expr: Expr): string => exprKey(substitute(expr, asFirst));
  const describe = (branch: Branch): string =>
    JSON.stringify([
      [
        branch.table.partitionIds,
        branch.table.tabletIds,
        branch.table.buckets,
        branch.table.predicates.map(textOf).sort(),
      ],
      branch.keys.map(([own]) => textOf(own)),
      branch.exprs.map((expr) => isOfTable(expr, branch) && textOf(expr)),
    ]);
  return (
    describe(first) === describe(other) &&
    other.keys.every(([, key], at) => sameType(key.type, first.keys[at]![1].type)) &&
    other.exprs.every((expr) => columnsOf([expr]).length <= 1 || isOneAggregate(expr, other))
  );
}

function pulledUp(union: UnionNode, branches: readonly Branch[], columns: Columns): PlanNode {
  const first = branches[0]!;
  const fresh = ({ name, type }: Column): Column => columns.create(name, type);
  const positions = [...union.output.keys()].filter((at) => !isOfTable(first.exprs[at]!, first));
  const keys = first.keys.map(([, key]) => fresh(key));
  const output = [...positions.map((at) => union.output[at]!), ...keys];
  const inputs = branches.map(({ rest, exprs, keys: own }) => {
    const values = [...positions.map((at) => exprs[at]!), ...own.map(([, key]) => key)];
    return projectOf(rest, output.map(fresh), values);
  });
  const below: UnionNode = { kind: 'union', inputs, output, sources: inputs.map((input) => input.output) };
  const conditions = keys.map((key, at) => makeCall('=', key, first.keys[at]![0]));
  const exprs = union.output.map((column, at) => (positions.includes(at) ? column : first.exprs[at]!));
  return projectOf(joinOf('inner', below, first.table, conditions), union.output, exprs);
}

export function pullJoinsAboveUnions(node: PlanNode, columns: Columns): PlanNode {
  const union = mapInputs(node, (input) => pullJoinsAboveUnions(input, columns));
  if (union.kind !== 'union' || union.recursion) return union;
  const readings = union.inputs.map((input, index) => readingsOf(input, union.sources[index]!));
  for (const first of readings[0]!) {
    const branches = readings.flatMap((own) => own.find((branch) => isAlike(first, branch)) ?? []);
    if (branches.length === readings.length) return pulledUp(union, branches, columns);
  }
  return union;
}
