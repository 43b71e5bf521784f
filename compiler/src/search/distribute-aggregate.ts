/** Aggregation in one step where the groups are already together, and otherwise in two around an exchange. */
import { type Column, columnsOf, idsOf } from '#shared/plan/expr';
import { type Aggregate, type AggregateNode, argsOf } from '#shared/plan/nodes';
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

/** `target` asks for an exchange by these of the groups, wherever the rows are. */
export function distributeAggregate(
  node: AggregateNode,
  input: Candidate,
  planning: Planning,
  target?: { readonly keys: readonly Column[]; readonly layout: Layout },
): Candidate {
  const { estimator, columns, threadCount, profile } = planning;
  const { groups, aggregates } = node;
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
  let source = input;
  if (
    distinctArgs.length > 0 &&
    !(groups.length === 0 && distinctArgs.every((arg) => keepsTogether(input.distribution, [arg.id])))
  ) {
    if (aggregates.every(({ name, isDistinct }) => isDistinct || name === 'min' || name === 'max')) {
      const read = distinctColumns([...groups, ...aggregates.flatMap(argsOf)]);
      source = step(
        input,
        aggregateOf(input.node, read, [], 'partial'),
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
  const partial = step(
    source,
    aggregateOf(source.node, groups, partials, 'partial'),
    Math.min(source.rows, groupCount * threadCount),
  );
  return step(together(partial), { ...node, aggregates: merges, phase: 'merge' }, groupCount);
}

const isPlainTotal = ({ name, isDistinct, call }: Aggregate): boolean =>
  !isDistinct && !call && ['sum', 'count', 'min', 'max'].includes(name);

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
