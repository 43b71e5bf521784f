/**
 * A join on nothing but an OR of equalities becomes a UNION ALL of hash joins, as in Doris's OrExpansion.
 *
 * Both inputs are computed once. A pair of rows comes from the join of the first equality that holds for it, and the
 * rows that an outer join keeps without a match come from a chain of anti joins.
 */
import { type Expr, idsOf, isCall, isVolatile, literal } from '#shared/plan/expr';
import { joinKeyOf } from '#shared/plan/join-keys';
import { keepsUnmatchedLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinNode, PlanNode } from '#shared/plan/nodes';
import { joinOf, projectOf } from '../builders.ts';
import { FALSE, makeCall, substitute } from '../expressions.ts';
import type { Producers, Use } from './producers.ts';

/** The join's OR of equalities, if Doris expands it. */
export function expandedOr({ joinKind, keys, conditions, left, right }: JoinNode): readonly Expr[] | undefined {
  const isKey = (condition: Expr): boolean =>
    joinKeyOf(condition, idsOf(left.output), idsOf(right.output)) !== undefined;
  if (!['inner', 'left', 'full', 'leftAnti'].includes(joinKind)) return undefined;
  if (keys.length > 0 || conditions.some(isKey) || conditions.some(isVolatile)) return undefined;
  return conditions.flatMap((one) => (isCall(one, '$or') && one.args.every(isKey) ? [one.args] : []))[0];
}

export function expandOrJoin(node: JoinNode, producers: Producers): PlanNode {
  const equalities = expandedOr(node);
  if (!equalities) return node;
  const { joinKind, hint, output } = node;
  const others = node.conditions.filter((one) => !(isCall(one, '$or') && one.args === equalities));
  const [useLeft, useRight] = [producers.add(node.left, 'or'), producers.add(node.right, 'or')];

  const joined = (kind: 'inner' | 'leftAnti', a: Use, b: Use, conditions: readonly Expr[]): Use => {
    const both = new Map([...a.own, ...b.own]);
    const plan = joinOf(
      kind,
      a.plan,
      b.plan,
      [...conditions, ...others].map((condition) => substitute(condition, both)),
    );
    return { plan: { ...plan, hint }, own: kind === 'inner' ? both : a.own };
  };
  const fails = (equality: Expr): Expr => makeCall('$not', makeCall('coalesce', equality, FALSE));
  const matched = (equality: Expr, index: number): Use =>
    joined('inner', useLeft(), useRight(), [equality, ...equalities.slice(0, index).map(fails)]);
  const unmatched = (useKept: () => Use, useOther: () => Use): Use =>
    equalities.reduce((kept, equality) => joined('leftAnti', kept, useOther(), [equality]), useKept());

  const inputs = [
    ...(joinKind === 'leftAnti' ? [] : equalities.map(matched)),
    ...(keepsUnmatchedLeft(joinKind) ? [unmatched(useLeft, useRight)] : []),
    ...(keepsUnmatchedRight(joinKind) ? [unmatched(useRight, useLeft)] : []),
  ].map(({ plan, own }) =>
    projectOf(
      plan,
      output.map(({ name, type }) => producers.columns.create(name, type)),
      output.map(({ id, type }) => own.get(id) ?? literal(null, type)),
    ),
  );
  if (inputs.length === 1) return { ...inputs[0]!, output };
  return { kind: 'union', inputs, output, sources: inputs.map((input) => input.output) };
}
