/**
 * DISTINCT aggregates of different values can each get an aggregation of their own, over an input that is computed once.
 * The results are then joined on the groups, as in Doris's SplitMultiDistinctStrategy.
 */
import { groupBy, split } from '#shared/collections';
import type { Aggregate, AggregateNode, PlanNode } from '#shared/plan/nodes';
import { aggregateOf, joinOf, projectOf } from '../builders.ts';
import { makeCall } from '../expressions.ts';
import { withColumnsReplaced } from '../replace-columns.ts';
import type { Producers } from './producers.ts';

/** Doris takes `ndv` and `multi_distinct_count` for aggregates like any other. */
const isWrittenDistinct = ({ arg, isDistinct, call, hasOwnSet }: Aggregate): boolean =>
  arg !== undefined && !hasOwnSet && (isDistinct === true || call?.isDistinct === true);

/** The DISTINCT aggregates by their argument, and the others. */
export function distinctSets({ aggregates }: AggregateNode): { sets: Aggregate[][]; others: Aggregate[] } {
  const [distinct, others] = split(aggregates, isWrittenDistinct);
  return { sets: [...groupBy(distinct, ({ arg }) => arg!.id).values()], others };
}

export function splitDistinctAggregates(node: AggregateNode, producers: Producers): PlanNode {
  const { sets, others } = distinctSets(node);
  const use = producers.add(node.input, 'distinct');
  const [first, ...rest] = [...sets, ...(others.length > 0 ? [others] : [])].map((aggregates) => {
    const { plan, own } = use();
    return withColumnsReplaced(aggregateOf(plan, node.groups, aggregates), own);
  });
  const joined = rest.reduce<PlanNode>((left, right) => {
    const conditions = right.groups.map((group, at) => makeCall('<=>', first!.groups[at]!, group));
    return joinOf('inner', left, right, conditions);
  }, first!);
  const groups = new Map(node.groups.map(({ id }, at) => [id, first!.groups[at]!]));
  return projectOf(
    joined,
    node.output,
    node.output.map((column) => groups.get(column.id) ?? column),
  );
}
