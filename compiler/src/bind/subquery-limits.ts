/** The correlated subqueries that Colo can turn into joins and Doris cannot. Each function gives the reason, if any. */
import { columnsOf, type Expr, idsOf, isCall } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { freeColumns } from '../logical/builders.ts';

const isCorrelated = (plan: PlanNode): boolean => freeColumns(plan).length > 0;

/** `plan` is the subquery without its select list, and `value` is what that computes. */
export function scalarProblem(plan: PlanNode, value: Expr): string | undefined {
  if (plan.kind === 'limit' && (plan.offset > 0 || plan.count !== 1) && isCorrelated(plan))
    return 'a correlated scalar subquery can have no LIMIT but LIMIT 1';
  const ownIds = idsOf(plan.output);
  const readsOuter = plan.kind !== 'values' && columnsOf([value]).some(({ id }) => !ownIds.has(id));
  return readsOuter ? "a scalar subquery cannot have the outer query's columns in its select list" : undefined;
}

/** `conditions` are those of a scalar subquery that read the outer query. */
export const correlationProblem = (conditions: readonly Expr[]): string | undefined =>
  conditions.every((condition) => isCall(condition, '=')) ? undefined : 'a scalar subquery can be correlated only by =';

/** For IN if `hasOperand`, and otherwise for EXISTS. */
export function testProblem(plan: PlanNode, hasOperand: boolean): string | undefined {
  const isLimited = plan.kind === 'limit' && isCorrelated(plan);
  if (!hasOperand)
    return isLimited && plan.offset > 0 && plan.count > 0 ? 'a correlated EXISTS cannot have an OFFSET' : undefined;
  if (isLimited) return 'a correlated IN subquery cannot have a LIMIT';
  const isAggregated = nodesOf(plan).some(
    (node) => node.kind === 'aggregate' && node.aggregates.length > 0 && isCorrelated(node),
  );
  return isAggregated ? 'an IN subquery cannot be correlated below an aggregate' : undefined;
}

export function joinProblem(plan: PlanNode): string | undefined {
  const readsOuterInOn = nodesOf(plan).some((node) => {
    if (
      node.kind !== 'join' ||
      node.mark ||
      node.isSubquery ||
      node.joinKind === 'leftSemi' ||
      node.joinKind === 'leftAnti'
    )
      return false;
    const ids = idsOf([...node.left.output, ...node.right.output]);
    return columnsOf(node.conditions).some(({ id }) => !ids.has(id));
  });
  return readsOuterInOn ? "the ON clause of a subquery cannot have the outer query's columns" : undefined;
}
