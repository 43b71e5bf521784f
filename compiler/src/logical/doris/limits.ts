/**
 * Limits the side of a join whose every row gives at least one row, as Doris's PushDownLimit and PushDownTopNThroughJoin do.
 * The branches of a UNION ALL are limited too, and LIMIT 0 runs nothing.
 * A plain limit is applied where the rows lie, so the join can stay colocated. A top-N gathers them first, and it cannot.
 * A limit on groups in their own order also reaches the first step of their aggregation.
 */
import { type Column, idsOf } from '#shared/plan/expr';
import type { JoinNode, PlanNode, ProjectNode, SortKey } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import { isComplex, isOpaque } from '#shared/types';
import { definitionsOf } from '../builders.ts';

type Side = 'left' | 'right';

function preservedSides({ joinKind, keys, conditions, setOperator }: JoinNode): Side[] {
  if (setOperator) return [];
  if (joinKind === 'left' || joinKind === 'right') return [joinKind];
  return joinKind === 'inner' && keys.length + conditions.length === 0 ? ['left', 'right'] : [];
}

function leadingRows(input: PlanNode, keys: readonly SortKey[], count: number): PlanNode {
  const { output } = input;
  if (input.kind === 'sort') return input;
  return keys.length > 0
    ? { kind: 'sort', input, output, keys, limit: count }
    : { kind: 'limit', input, output, offset: 0, count, isLocal: true };
}

/** The keys as columns of the projection's input, unless it computes any. */
function keysBelow(node: ProjectNode, keys: readonly SortKey[]): SortKey[] | undefined {
  const definitions = definitionsOf(node);
  const below = keys.map((key) => ({ ...key, column: definitions.get(key.column.id) as Column }));
  return below.every(({ column }) => column.kind === 'column') ? below : undefined;
}

/** The node, of which only the first `count` rows in the order of `keys` are needed. */
function limitedBelow(node: PlanNode, keys: readonly SortKey[], count: number): PlanNode {
  if (node.kind === 'project') {
    const below = keysBelow(node, keys);
    return below ? { ...node, input: limitedBelow(node.input, below, count) } : node;
  }
  if (node.kind === 'union' && !node.recursion) {
    const inputs = node.inputs.map((input, index) => {
      const sourceOf = ({ id }: Column): Column => node.sources[index]![node.output.findIndex((one) => one.id === id)]!;
      return leadingRows(
        input,
        keys.map((key) => ({ ...key, column: sourceOf(key.column) })),
        count,
      );
    });
    return { ...node, inputs };
  }
  if (node.kind !== 'join') return node;
  const limited = (side: Side): PlanNode => {
    const { [side]: input } = node;
    const ids = idsOf(input.output);
    const mayLimit = preservedSides(node).includes(side) && keys.every(({ column }) => ids.has(column.id));
    return mayLimit ? leadingRows(input, keys, count) : input;
  };
  return { ...node, left: limited('left'), right: limited('right') };
}

export function pushLimitsIntoJoins(node: PlanNode): PlanNode {
  if (node.kind === 'limit' && node.count === 0) return { kind: 'values', output: node.output, rows: [] };
  if (node.kind === 'limit' || (node.kind === 'sort' && node.limit !== undefined)) {
    const input =
      node.kind === 'limit'
        ? limitedBelow(node.input, [], node.offset + node.count)
        : limitedBelow(node.input, node.keys, node.limit!);
    return { ...node, input: pushLimitsIntoJoins(input) };
  }
  return mapInputs(node, pushLimitsIntoJoins);
}

/** The node, with any aggregation of which only the first `count` groups in the order of `keys` are needed marked so. */
function withLeadingGroups(node: PlanNode, keys: readonly SortKey[], count: number): PlanNode {
  if (node.kind === 'project') {
    const below = keysBelow(node, keys);
    return below ? { ...node, input: withLeadingGroups(node.input, below, count) } : node;
  }
  if (node.kind !== 'aggregate' || node.input.kind === 'repeat') return node;
  const { groups, aggregates } = node;
  const [groupIds, orderedIds] = [idsOf(groups), idsOf(keys.map(({ column }) => column))];
  const isOrdinary = groups.length > 0 && aggregates.length > 0 && aggregates.every((one) => !one.foldedTable);
  const isSortable = !groups.some(({ type }) => isComplex(type) || isOpaque(type));
  if (!isOrdinary || !isSortable || !keys.every(({ column }) => groupIds.has(column.id))) return node;
  // Ties must fall the same way everywhere, or a group that some slot has dropped could be chosen.
  const ties = groups.flatMap((column) =>
    orderedIds.has(column.id) ? [] : { column, descending: false, nullsFirst: false },
  );
  const leading = { keys: [...keys, ...ties], limit: count };
  const marked = { ...node, leading };
  return ties.length === 0 ? marked : { kind: 'sort', input: marked, output: node.output, ...leading };
}

/** Doris's LimitAggToTopNAgg and PushTopnToAgg. */
export function pushLimitsIntoAggregates(node: PlanNode, maxCount: number): PlanNode {
  const below = mapInputs(node, (input) => pushLimitsIntoAggregates(input, maxCount));
  if (below.kind !== 'limit' && below.kind !== 'sort') return below;
  const [keys, count = Infinity] =
    below.kind === 'limit' ? [[], below.offset + below.count] : [below.keys, below.limit];
  return count <= maxCount ? { ...below, input: withLeadingGroups(below.input, keys, count) } : below;
}
