/** Takes the projections out from between joins, where they would keep the joins from being reordered. */
import { uniqueBy } from '#shared/collections';
import {
  type Column,
  type ColumnId,
  columnsOf,
  type Expr,
  idsOf,
  isCall,
  isVolatile,
  readsOnly,
} from '#shared/plan/expr';
import { emitsLeft, emitsRight, keepsUnmatchedLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinNode, PlanNode, ProjectNode } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import {
  COMPUTED_NAME,
  type Columns,
  ComputedColumns,
  definitionsOf,
  distinctColumns,
  joinOutput,
  projectOf,
} from '../builders.ts';
import { substitute } from '../expressions.ts';
import { withColumnsReplaced } from '../replace-columns.ts';

export const withInputs = (join: JoinNode, left: PlanNode, right: PlanNode): JoinNode => ({
  ...join,
  left,
  right,
  output: joinOutput(join.joinKind, left, right, join.mark),
});

/** The binder gives a column a new id in every select list. To Doris, only an alias makes a new column. */
export function dropRenames(root: PlanNode): PlanNode {
  const visit = (node: PlanNode): { plan: PlanNode; renamed: Map<ColumnId, Column> } => {
    const renamed = new Map<ColumnId, Column>();
    const below = mapInputs(node, (input) => {
      const visited = visit(input);
      for (const [id, column] of visited.renamed) renamed.set(id, column);
      return visited.plan;
    });
    let plan = withColumnsReplaced(below, renamed);
    if (plan.kind === 'project') {
      const { exprs, output } = plan;
      const kept = idsOf(output);
      const sources = output.map((column, index) => {
        const expr = exprs[index]!;
        if (expr.kind !== 'column') return column;
        // A window reads copies of its keys, which lie beside the keys themselves.
        if (column.name !== COMPUTED_NAME && (expr.name !== column.name || kept.has(expr.id))) return column;
        kept.add(expr.id);
        renamed.set(column.id, expr);
        return expr;
      });
      const firsts = uniqueBy([...sources.keys()], (index) => sources[index]!.id);
      plan = { ...plan, output: firsts.map((at) => sources[at]!), exprs: firsts.map((at) => exprs[at]!) };
    } else {
      plan = { ...plan, output: distinctColumns(plan.output) };
    }
    return { plan, renamed };
  };
  const { plan, renamed } = visit(root);
  return projectOf(
    plan,
    root.output,
    root.output.map((column) => renamed.get(column.id) ?? column),
  );
}

/** One projection in place of two, unless that would compute something twice (MergeProjectable). */
function merged(node: ProjectNode): ProjectNode {
  const { input } = node;
  if (input.kind !== 'project') return node;
  const definitions = definitionsOf(input);
  const computed = columnsOf(node.exprs).filter(({ id }) => definitions.get(id)!.kind === 'call');
  if (distinctColumns(computed).length < computed.length || input.exprs.some(isVolatile)) return node;
  return projectOf(
    input.input,
    node.output,
    node.exprs.map((expr) => substitute(expr, definitions)),
  );
}

/** Adds computed columns to a plan: to the one input of a join that they read, if that keeps their values. */
function extended(input: PlanNode, added: readonly (readonly [Column, Expr])[]): PlanNode {
  if (added.length === 0) return input;
  const pushed = input.kind === 'join' && !input.setOperator ? intoJoin(input, added) : undefined;
  const [columns, exprs] = [added.map(([column]) => column), added.map(([, expr]) => expr)];
  return pushed ?? merged(projectOf(input, [...input.output, ...columns], [...input.output, ...exprs]));
}

/** PushDownProjectThroughInnerOuterJoin and PushDownAliasThroughJoin. Only an alias is NULL wherever its side is padded. */
function intoJoin(join: JoinNode, added: readonly (readonly [Column, Expr])[]): JoinNode | undefined {
  const { joinKind, left, right } = join;
  const fitting = (side: PlanNode, isPadded: boolean, options: typeof added): typeof added => {
    const ids = idsOf(side.output);
    return options.filter(
      ([, expr]) => readsOnly(expr, ids) && !isVolatile(expr) && (!isPadded || expr.kind === 'column'),
    );
  };
  const ofLeft = emitsLeft(joinKind) ? fitting(left, keepsUnmatchedRight(joinKind), added) : [];
  const rest = added.filter((entry) => !ofLeft.includes(entry));
  const ofRight = emitsRight(joinKind) ? fitting(right, keepsUnmatchedLeft(joinKind), rest) : [];
  return ofRight.length === rest.length
    ? withInputs(join, extended(left, ofLeft), extended(right, ofRight))
    : undefined;
}

/** Both sides of a hash condition become columns (PushDownExpressionsInHashCondition). */
function withPlainKeys(join: JoinNode, columns: Columns): JoinNode {
  const sides = [join.left, join.right].map((plan) => ({
    ids: idsOf(plan.output),
    computed: new ComputedColumns(columns),
  }));
  const sideOf = (expr: Expr) =>
    columnsOf([expr]).length > 0 ? sides.find(({ ids }) => readsOnly(expr, ids)) : undefined;
  const conditions = join.conditions.map((condition) => {
    if (!isCall(condition, '=', '<=>') || isVolatile(condition)) return condition;
    const owners = condition.args.map(sideOf);
    if (!owners[0] || !owners[1] || owners[0] === owners[1]) return condition;
    return { ...condition, args: condition.args.map((arg, index) => owners[index]!.computed.columnFor(arg)) };
  });
  const [first, second] = sides.map(({ computed }) => computed) as [ComputedColumns, ComputedColumns];
  const keys = join.keys.map((key) => ({
    ...key,
    left: first.columnFor(key.left),
    right: second.columnFor(key.right),
  }));
  return withInputs(
    { ...join, conditions, keys },
    extended(join.left, first.entries),
    extended(join.right, second.entries),
  );
}

/** A projection over a join as that join, where its inputs can compute what the projection adds. */
export function opened(input: PlanNode): PlanNode {
  if (input.kind !== 'project' || input.input.kind !== 'join' || input.input.setOperator) return input;
  const added = [...input.output.entries()]
    .map(([index, column]) => [column, input.exprs[index]!] as const)
    .filter(([column, expr]) => expr.kind !== 'column' || expr.id !== column.id);
  return intoJoin(input.input, added) ?? input;
}

/** Joins hand on all their inputs' columns afterwards, so the plan must be pruned again. */
export function flattenJoins(node: PlanNode, columns: Columns): PlanNode {
  const below = mapInputs(node, (input) => flattenJoins(input, columns));
  if (below.kind === 'project') return merged(below);
  if (below.kind !== 'join' || below.setOperator) return below;
  return withPlainKeys(withInputs(below, opened(below.left), opened(below.right)), columns);
}
