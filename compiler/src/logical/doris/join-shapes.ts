/** The order of joins that Doris starts its search from. */
import { split } from '#shared/collections';
import { columnsOf, type Expr, idsOf, isCall, isVolatile, readsOnly } from '#shared/plan/expr';
import type { JoinNode, PlanNode } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import { exprsOf, filterOf, hasColumn, joinOf } from '../builders.ts';
import { withInputs } from './projections.ts';

export const isPlainInner = (node: PlanNode): node is JoinNode =>
  node.kind === 'join' && node.joinKind === 'inner' && !node.hint && !node.conditions.some(isVolatile);

function links(condition: Expr, left: PlanNode, right: PlanNode): boolean {
  const [a, b] = isCall(condition, '=', '<=>') ? condition.args : [];
  const isOver = (expr: Expr, side: PlanNode): boolean =>
    columnsOf([expr]).length > 0 && readsOnly(expr, idsOf(side.output));
  return (
    a !== undefined &&
    b !== undefined &&
    ((isOver(a, left) && isOver(b, right)) || (isOver(b, left) && isOver(a, right)))
  );
}

/** The inputs and conditions of a tree of inner joins. */
export function partsOf(node: PlanNode): { inputs: PlanNode[]; conditions: Expr[] } {
  if (!isPlainInner(node)) return { inputs: [node], conditions: [] };
  const [left, right] = [partsOf(node.left), partsOf(node.right)];
  return {
    inputs: [...left.inputs, ...right.inputs],
    conditions: [...left.conditions, ...right.conditions, ...node.conditions],
  };
}

/** Joins the inputs in turn, each time the first that has an equality with those before it. */
export function joinedInOrder([first, ...waiting]: readonly PlanNode[], all: readonly Expr[]): PlanNode {
  let [plan, conditions] = [first!, all];
  while (waiting.length > 0) {
    const linked = waiting.findIndex((input) => conditions.some((condition) => links(condition, plan, input)));
    const [next] = waiting.splice(Math.max(0, linked), 1);
    const ids = idsOf([...plan.output, ...next!.output]);
    const [met, unmet] = split(conditions, (condition) => readsOnly(condition, ids));
    [plan, conditions] = [joinOf('inner', plan, next!, met), unmet];
  }
  return filterOf(plan, conditions);
}

/** The first order of tables that are listed with commas (ReorderJoin). */
export function orderListedTables(node: PlanNode): PlanNode {
  if (!isPlainInner(node)) return mapInputs(node, orderListedTables);
  const { inputs, conditions } = partsOf(node);
  return joinedInOrder(inputs.map(orderListedTables), conditions);
}

function sunk(semi: JoinNode): PlanNode {
  const { left: below } = semi;
  const own = columnsOf(exprsOf(semi)).filter((column) => !hasColumn(semi.right, column));
  const within = (columns: PlanNode['output']): boolean =>
    own.length > 0 && own.every(({ id }) => columns.some((column) => column.id === id));
  const onto = (input: PlanNode): PlanNode => sunk(withInputs(semi, input, semi.right));

  if (below.kind === 'aggregate' && semi.joinKind !== 'mark' && within(below.groups))
    return { ...below, input: onto(below.input) };
  if (below.kind !== 'join' || below.hint) return withInputs(semi, below, semi.right);
  const { joinKind, left, right } = below;
  if ((joinKind === 'inner' || joinKind === 'left') && within(left.output)) return withInputs(below, onto(left), right);
  if ((joinKind === 'inner' || joinKind === 'right') && within(right.output))
    return withInputs(below, left, onto(right));
  return withInputs(semi, below, semi.right);
}

/** A semi or anti join moves down to the input that it filters (TransposeSemiJoinLogicalJoin, TransposeSemiJoinAgg). */
export function sinkSemiJoins(node: PlanNode): PlanNode {
  const below = mapInputs(node, sinkSemiJoins);
  if (below.kind !== 'join') return below;
  const isFiltering = ['leftSemi', 'leftAnti', 'mark'].includes(below.joinKind);
  return isFiltering && !below.hint && !below.setOperator && !below.conditions.some(isVolatile) ? sunk(below) : below;
}
