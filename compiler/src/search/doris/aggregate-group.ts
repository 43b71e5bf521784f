/**
 * Aggregation in one step or two, as Doris chooses (SplitAggWithoutDistinct, RequestPropertyDeriver and
 * ChildrenPropertiesRegulator). The further steps that it takes for DISTINCT end in the same place, so they get no cost.
 */
import type { Column } from '#shared/plan/expr';
import { type AggregateNode, argsOf } from '#shared/plan/nodes';
import { constantOf } from '../../logical/doris/traits.ts';
import { areUnknown } from '../../statistics/doris/estimate.ts';
import { estimateAggregate, groupCount } from '../../statistics/doris/operators.ts';
import { distributeAggregate } from '../distribute-aggregate.ts';
import { Group, type Search, type Way } from './group.ts';
import { type Demand, hashedBy, meets } from './placement.ts';

/** Keys with no more values than this would leave the work to a few instances. */
const FEW_VALUES = 1024;
/** With fewer groups and more DISTINCT values than these shares of the rows, DistinctAggregateRewriter sends sets. */
const [FEW_GROUPS_SHARE, MANY_VALUES_SHARE] = [0.001, 0.1];

/** Doris drops a group that a filter fixes, even a bucket column, unless it is the last (ConstantPropagation). */
function varyingGroups({ groups, input }: AggregateNode): readonly Column[] {
  const varying = groups.filter((group) => constantOf(input, group) === undefined);
  return varying.length > 0 ? varying : groups.slice(0, 1);
}

export function aggregateGroup(search: Search, node: AggregateNode, input: Group): Group {
  const { costs, planning } = search;
  const groups = varyingGroups(node);
  const estimate = estimateAggregate(node, input.estimate);
  const isSpread = (keys: readonly Column[]): boolean =>
    keys.some((key) => areUnknown(input.estimate, [key])) || groupCount(keys, input.estimate) > FEW_VALUES;

  const counted = node.aggregates.flatMap((one) => (one.isDistinct ? argsOf(one) : []));
  const sendsValues =
    counted.length > 0 &&
    ([...groups, ...counted].some((key) => areUnknown(input.estimate, [key])) ||
      node.aggregates.some(({ isApproximate }) => isApproximate) ||
      (estimate.rows < input.estimate.rows * FEW_GROUPS_SHARE &&
        groupCount([counted[0]!], input.estimate) > input.estimate.rows * MANY_VALUES_SHARE));

  /** Rows may be brought together by the part of the groups that the operator above needs. */
  const keyChoices = (demand: Demand): (readonly Column[])[] => {
    const wanted = typeof demand === 'string' ? [] : demand.filter(({ id }) => groups.some((key) => key.id === id));
    return wanted.length > 0 && wanted.length < groups.length && isSpread(wanted) ? [wanted, groups] : [groups];
  };

  const inOneStep = (keys: readonly Column[]): Way[] => {
    const below = input.best(keys.length > 0 ? keys : 'gathered');
    const mayFollowExchange = input.isSharedRead && keys.length > 0 && isSpread(groups);
    if (below.isUnion || (below.sent && !mayFollowExchange)) return [];
    return [
      {
        cost: below.cost + costs.aggregate(input.estimate.rows, keys.length > 0),
        placement: below.placement,
        build: (hashed) => group.estimated(distributeAggregate(node, below.build(hashed), planning)),
      },
    ];
  };

  const inTwoSteps = (keys: readonly Column[]): Way[] => {
    const below = input.anywhere();
    const isTogether = meets(below.placement, keys.length > 0 ? keys : 'gathered');
    // Groups that are whole already are not sent elsewhere for the sake of the operator above.
    if (!isTogether && keys.length > 0 && meets(below.placement, groups)) return [];
    const target = keys.length > 0 ? hashedBy('shuffled', keys) : ({ kind: 'gathered' } as const);
    const steps = costs.aggregate(input.estimate.rows, true) + costs.aggregate(estimate.rows, keys.length > 0);
    return [
      {
        cost: below.cost + steps + (isTogether ? 0 : costs.exchange(estimate, target)),
        placement: isTogether ? below.placement : target,
        build: (layout) =>
          group.estimated(
            distributeAggregate(
              node,
              below.build(layout),
              planning,
              isTogether ? undefined : { keys, layout, sendsValues },
            ),
          ),
      },
    ];
  };

  const ways = (demand: Demand): Way[] => [
    ...keyChoices(demand).flatMap(inOneStep),
    ...keyChoices(demand).flatMap(inTwoSteps),
  ];
  const group: Group = new Group(search, { output: node.output, estimate, ways });
  return group;
}
