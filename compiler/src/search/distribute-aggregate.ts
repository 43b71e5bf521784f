/** Aggregation in one step where the groups are already together, and otherwise in two around an exchange. */
import { type Column, columnsOf, idsOf } from '#shared/plan/expr';
import { type Aggregate, type AggregateNode, argsOf, type SortNode } from '#shared/plan/nodes';
import { BIGINT, DOUBLE, VARBINARY } from '#shared/types';
import { wideSumType } from '../bind/aggregates.ts';
import { aggregateOf, type Columns, distinctColumns } from '../logical/builders.ts';
import { type Candidate, gathered, hashSlotCount, onTop, shuffled } from './candidates.ts';
import { hashLayout, keepingOnly, keepsTogether, type Layout, SINGLE_SLOT } from './distribution.ts';
import type { Planning } from './planning.ts';

/** How many times too low an estimate of rows may well be. */
const ESTIMATE_MARGIN = 4;
/** By the `functions` benchmark. */
const MIN_ROWS_PER_STATE = 8;

/** What each slot computes of an aggregate, and what combines those results. */
export function splitAggregate(aggregate: Aggregate, columns: Columns): { partials: Aggregate[]; merge: Aggregate } {
  const { name, column, foldedTable, opaqueName, call } = aggregate;
  if (call) {
    const states = columns.create(`partial_${call.name}`, VARBINARY);
    return {
      partials: [{ ...aggregate, column: states, writesStates: true }],
      merge: { ...aggregate, arg: states, moreArgs: undefined, readsStates: true },
    };
  }
  const partialName = foldedTable === undefined ? `partial_${opaqueName ?? name}` : column.name;
  const arg = columns.create(partialName, name === 'sum' ? wideSumType(column.type) : column.type);
  const moments: Aggregate[] =
    name === 'm2'
      ? [
          { ...aggregate, name: 'mean', column: columns.create('partial_mean', DOUBLE) },
          { ...aggregate, name: 'count', column: columns.create('partial_count', BIGINT) },
        ]
      : [];
  const moreArgs = name === 'm2' ? moments.map((moment) => moment.column) : undefined;
  return {
    partials: [{ ...aggregate, column: arg }, ...moments],
    merge: { column, foldedTable, opaqueName, name: name === 'count' ? 'sum' : name, arg, moreArgs },
  };
}

interface Target {
  /** Asks for an exchange by these of the groups, wherever the rows are. */
  readonly keys: readonly Column[];
  readonly layout: Layout;
  /** Set if each group's DISTINCT values travel, even where they could be counted in place. */
  readonly sendsValues?: boolean;
}

const isPlainTotal = ({ name, isDistinct, call }: Aggregate): boolean =>
  !isDistinct && !call && ['sum', 'count', 'min', 'max', 'any'].includes(name);

export function distributeAggregate(
  node: AggregateNode,
  input: Candidate,
  planning: Planning,
  target?: Target,
): Candidate {
  const { estimator, columns, threadCount, profile } = planning;
  const { groups, aggregates, leading } = node;
  const groupIds = groups.map((column) => column.id);
  const groupCount = estimator.groupCount(groups, input.rows);
  for (const { column } of aggregates) estimator.learn(column, undefined, groupCount);

  const step = (below: Candidate, aggregate: AggregateNode, rows: number): Candidate => {
    const distribution = keepingOnly(below.distribution, new Set(aggregate.groups.map((column) => column.id)));
    return onTop(below, aggregate, { rows, distribution, cost: below.cost + below.rows * profile.costs.group });
  };
  const together = (below: Candidate, keys = target?.keys ?? groups, count = groupCount): Candidate => {
    if (keys.length === 0) return gathered(planning, below);
    const isSmall =
      below.node.kind === 'aggregate' &&
      estimator.groupCount(below.node.groups, input.rows * ESTIMATE_MARGIN) <= (profile.maxGroupsInOneSlot ?? 0);
    const layout = target?.layout ?? (isSmall ? SINGLE_SLOT : hashLayout(hashSlotCount(planning, count)));
    return shuffled(planning, below, layout, keys);
  };
  if (node.phase === 'partial') return step(input, node, Math.min(input.rows, groupCount * threadCount));
  if (!target?.keys.length && keepsTogether(input.distribution, groupIds)) return step(input, node, groupCount);

  // Partial results of DISTINCT can only be added up if no value is in two of them.
  const distinctArgs = distinctColumns(
    aggregates.flatMap((aggregate) => (aggregate.isDistinct ? argsOf(aggregate) : [])),
  );
  const hasOneSet =
    distinctArgs.length === 1 && aggregates.every((one) => (one.isDistinct && !one.call) || isPlainTotal(one));
  if (groups.length > 0 && hasOneSet) {
    const keys = distinctColumns([...groups, ...distinctArgs]);
    const totals = aggregates.map((one) =>
      one.isDistinct ? { partials: [], merge: one } : splitAggregate(one, columns),
    );
    const [partials, merges] = [totals.flatMap((split) => split.partials), totals.map(({ merge }) => merge)];
    const valueCount = estimator.groupCount(keys, input.rows);
    if (!target?.sendsValues && keepsTogether(input.distribution, [...idsOf(keys)])) {
      const values = step(input, aggregateOf(input.node, keys, partials), valueCount);
      const plain = merges.map((merge) => ({ ...merge, isDistinct: false }));
      return distributeAggregate({ ...node, aggregates: plain }, values, planning, target);
    }
    const isSketch = aggregates.every((one) => !one.isDistinct || one.isApproximate) && keys.length > groups.length;
    const lower = {
      ...aggregateOf(input.node, keys, partials, 'partial'),
      sketched: isSketch ? distinctArgs[0] : undefined,
    };
    const values = step(input, lower, Math.min(input.rows, valueCount * threadCount));
    return step(together(values), { ...node, aggregates: merges }, groupCount);
  }
  let source = input;
  if (
    distinctArgs.length > 0 &&
    !(groups.length === 0 && distinctArgs.every((arg) => keepsTogether(input.distribution, [arg.id])))
  ) {
    if (aggregates.every(({ name, isDistinct }) => isDistinct || name === 'min' || name === 'max')) {
      const read = distinctColumns([...groups, ...aggregates.flatMap(argsOf)]);
      const isSketch = distinctArgs.length === 1 && aggregates.every(({ isApproximate }) => isApproximate);
      source = step(
        input,
        { ...aggregateOf(input.node, read, [], 'partial'), sketched: isSketch ? distinctArgs[0] : undefined },
        Math.min(input.rows, estimator.groupCount(read, input.rows) * threadCount),
      );
    }
    if (groups.length > 0 || distinctArgs.length > 1) return step(together(source), node, groupCount);
    source = together(source, distinctArgs, estimator.groupCount(distinctArgs, input.rows));
  }

  // A state of the registry, or of a variance, costs more to send than several rows do.
  const hasCostlyStates =
    aggregates.some(({ name, call }) => call || name === 'm2') && groupCount > (profile.maxGroupsInOneSlot ?? Infinity);
  if (hasCostlyStates && source.rows < groupCount * threadCount * MIN_ROWS_PER_STATE)
    return step(together(source), node, groupCount);

  const steps = aggregates.map((aggregate) => splitAggregate(aggregate, columns));
  const [partials, merges] = [steps.flatMap((split) => split.partials), steps.map((split) => split.merge)];
  const partialRows = Math.min(source.rows, groupCount * threadCount);
  const { slotCount } = source.distribution.layout;
  const merge = { ...node, aggregates: merges, phase: 'merge' } as const;
  if (leading && leading.limit * slotCount < partialRows && source === input) {
    // Each slot finishes its own groups, since a partial step may emit one twice.
    const own = step(source, aggregateOf(source.node, groups, partials), partialRows);
    const top: SortNode = {
      kind: 'sort',
      input: own.node,
      output: own.node.output,
      ...leading,
      localSlotCount: slotCount,
    };
    const rows = leading.limit * slotCount;
    return step(together(onTop(own, top, { rows })), merge, Math.min(rows, groupCount));
  }
  const partial = step(source, aggregateOf(source.node, groups, partials, 'partial'), partialRows);
  return step(together(partial), merge, groupCount);
}

/**
 * GROUPING SETS copy each row once for each set. This first aggregates the rows by all the keys, where they are, and
 * copies only those groups. Undefined if the node is no such aggregate, or its aggregates cannot be merged.
 */
export function withFinestGroupsFirst(node: AggregateNode, columns: Columns): AggregateNode | undefined {
  const { input, groups, aggregates } = node;
  if (input.kind !== 'repeat' || !aggregates.every(isPlainTotal)) return undefined;
  const addedIds = idsOf(input.added);
  if (aggregates.flatMap(argsOf).some(({ id }) => addedIds.has(id))) return undefined;
  const keys = distinctColumns([...groups.filter(({ id }) => !addedIds.has(id)), ...columnsOf(input.sets.flat())]);
  if (keys.length === 0) return undefined;
  const steps = aggregates.map((aggregate) => splitAggregate(aggregate, columns));
  const finest = aggregateOf(
    input.input,
    keys,
    steps.flatMap(({ partials }) => partials),
    'partial',
  );
  const repeat = { ...input, input: finest, output: [...finest.output, ...input.added] };
  return { ...node, input: repeat, aggregates: steps.map(({ merge }) => merge) };
}
