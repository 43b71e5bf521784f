/**
 * The last of Doris's rewrites, which compute an input once for several readers of their own. They come after the rules
 * of `logical/doris`, because the choice for DISTINCT aggregates needs estimates (DistinctAggStrategySelector).
 */
import { type ColumnId, idsOf, isCall } from '#shared/plan/expr';
import type { AggregateNode, PlanNode } from '#shared/plan/nodes';
import { mapInputs, nodesOf } from '#shared/plan/tree';
import { isComplex, isOpaque } from '#shared/types';
import { definitionsOf, projectOf } from '../../logical/builders.ts';
import { distinctSets, splitDistinctAggregates } from '../../logical/doris/distinct-aggregates.ts';
import { expandedOr, expandOrJoin } from '../../logical/doris/or-joins.ts';
import { Producers } from '../../logical/doris/producers.ts';
import { flattenJoins } from '../../logical/doris/projections.ts';
import { pruneColumns } from '../../logical/prune-columns.ts';
import { withUniqueColumns } from '../../logical/replace-columns.ts';
import type { Part } from '../../logical/share.ts';
import { areUnknown, type Estimate } from '../../statistics/doris/estimate.ts';
import { estimateExpr } from '../../statistics/doris/expressions.ts';
import { estimateAggregate } from '../../statistics/doris/operators.ts';
import type { Planning } from '../planning.ts';
import type { Groups } from './groups.ts';

/** From these shares of the rows on, Doris splits: of groups, or without GROUP BY, of the values of any one aggregate. */
const [MANY_GROUPS_SHARE, MANY_VALUES_SHARE] = [0.001, 0.01];

/** Of one statement. Each brings joins of its own, and with hundreds the search takes seconds. */
const MAX_BRANCHES = 64;

const belowProjections = (node: PlanNode): PlanNode => (node.kind === 'project' ? belowProjections(node.input) : node);

const maySplit = (node: AggregateNode): boolean =>
  distinctSets(node).sets.length > 1 &&
  belowProjections(node.input).kind !== 'repeat' &&
  !node.groups.some(({ type }) => isComplex(type) || isOpaque(type));

function choosesSplit(node: AggregateNode, input: Estimate, { settings }: Planning): boolean {
  const args = distinctSets(node).sets.map(([first]) => first!.arg!);
  const definitions = node.input.kind === 'project' ? definitionsOf(node.input) : undefined;
  // Doris has no set of several columns, as for count(DISTINCT a, b).
  if (args.some((arg) => isCall(definitions?.get(arg.id) ?? arg, '$row_key'))) return true;
  const { distinctStrategy } = settings.doris;
  if (distinctStrategy !== 'auto') return distinctStrategy === 'split';
  if (node.groups.length > 0)
    return !areUnknown(input, node.groups) && estimateAggregate(node, input).rows >= input.rows * MANY_GROUPS_SHARE;
  return args
    .map((arg) => estimateExpr(arg, input))
    .some(({ isUnknown, distinct }) => isUnknown || distinct >= input.rows * MANY_VALUES_SHARE);
}

/** `newGroups` starts a search of the parts as they are, of which only the estimates are used. */
export function withLateRewrites(parts: readonly Part[], planning: Planning, newGroups: () => Groups): readonly Part[] {
  const { columns, settings } = planning;
  const expandsOr = !settings.doris.disabledRules.has('OR_EXPANSION');
  let groups: Groups | undefined;
  const estimateOf = (node: PlanNode): Estimate => {
    if (!groups) {
      groups = newGroups();
      for (const part of parts) groups.ofPart(part);
    }
    return groups.of(node).estimate;
  };
  const branchCountOf = (node: PlanNode): number => {
    if (node.kind === 'join') return (expandsOr && expandedOr(node)?.length) || 0;
    const splits = node.kind === 'aggregate' && maySplit(node) && choosesSplit(node, estimateOf(node.input), planning);
    return splits ? distinctSets(node).sets.length : 0;
  };
  let branchesLeft = MAX_BRANCHES;
  const isDue = (node: PlanNode): boolean => {
    const count = branchCountOf(node);
    if (count === 0 || count > branchesLeft) return false;
    branchesLeft -= count;
    return true;
  };

  return parts.flatMap((part) => {
    const due = new Set(nodesOf(part.plan).filter(isDue));
    if (due.size === 0) return part;
    const producers = new Producers(columns);
    const rewritten = (node: PlanNode): PlanNode => {
      // The rows of one round are no result that could be computed once.
      if (node.kind === 'union' && node.recursion) return node;
      const below = mapInputs(node, rewritten);
      if (due.has(node) && below.kind === 'join') return expandOrJoin(below, producers);
      return due.has(node) && below.kind === 'aggregate' ? splitDistinctAggregates(below, producers) : below;
    };
    const reader = rewritten(part.plan);
    // A rewrite gives its result the columns of the node that it replaces, and its producers still have those.
    const defined = new Set<ColumnId>();
    const finished = (plan: PlanNode): PlanNode => {
      const unique = withUniqueColumns(plan, columns, defined);
      const output = plan === reader ? part.plan.output : unique.output;
      return pruneColumns(flattenJoins(projectOf(unique, output, unique.output), columns), idsOf(output));
    };
    return [...producers.parts, { ...part, plan: reader }].map(({ plan, sharedId }) => ({
      sharedId,
      plan: finished(plan),
    }));
  });
}
