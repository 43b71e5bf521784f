/** Turns a logical plan into candidates for a distributed one, bottom up, deriving each node's distribution. */
import { sumOf } from '#shared/collections';
import { idsOf } from '#shared/plan/expr';
import type { LimitNode, PlanNode, ProjectNode, ScanNode, SortNode, UnionNode, WindowNode } from '#shared/plan/nodes';
import { equalityClasses } from '../logical/predicates.ts';
import { selectTablets } from '../logical/prune-tablets.ts';
import { type Table, tabletTotal } from '../schema/model.ts';
import { storedRows } from '../statistics/estimates.ts';
import {
  type Candidate,
  gathered,
  hashSlotCount,
  onTop,
  type PlannerInput,
  type Planning,
  shortlist,
  shuffled,
} from './candidates.ts';
import { distributeAggregate } from './distribute-aggregate.ts';
import {
  type Distribution,
  hashLayout,
  isSingleSlot,
  keepingOnly,
  keepsTogether,
  type Layout,
  SINGLE_SLOT,
  unsharedLayout,
  withEqual,
} from './distribution.ts';
import { isReorderable, joinAll, orderJoins } from './join-order.ts';

const equalIds = (predicates: ScanNode['predicates']): number[][] =>
  equalityClasses(predicates).map((columns) => columns.map((column) => column.id));

/** A table is in place when bucket i of all that is read lies together: in a stable group, or in one partition. */
export function bucketLayoutOf(
  planning: PlannerInput,
  table: Table,
  partitions: Table['partitions'],
): Layout | undefined {
  const group = planning.catalog.groupOf(table);
  if (group && planning.instabilityOf(group) === undefined)
    return { kind: 'bucket', id: `group ${group.id}`, slotCount: group.sequence.length };
  const [only, second] = partitions;
  return only && !second && table.bucketColumns.length > 0
    ? { kind: 'bucket', id: `partition ${only.id}`, slotCount: only.tablets.length }
    : undefined;
}

function distributeScan(node: ScanNode, planning: Planning): Candidate {
  const table = planning.catalog.tables.get(node.tableId)!;
  const selected = selectTablets(table, node);
  const partitions = selected.map(({ partition }) => partition);
  const tablets = selected.flatMap((entry) => entry.tablets.filter((tablet) => tablet !== undefined));
  const inPlace = bucketLayoutOf(planning, table, partitions);
  const slotTablets = inPlace
    ? Array.from({ length: inPlace.slotCount }, (_, bucket) =>
        selected.flatMap((entry) => entry.tablets[bucket]?.id ?? []),
      )
    : tablets.length > 0
      ? tablets.map((tablet) => [tablet.id])
      : [[]];
  // Otherwise each tablet is a slot, and rows are together when they agree on their bucket and their partition.
  const placing =
    inPlace || table.bucketColumns.length === 0
      ? table.bucketColumns
      : [...table.bucketColumns, ...table.partitionColumns];
  const keys = placing.map((position) => [node.columns[position]!.id]);

  planning.estimator.learnScan(node, table);
  const rows = Math.max(
    1,
    Math.min(tabletTotal(tablets, 'rows'), storedRows(table) * planning.estimator.selectivity(node.predicates)),
  );
  const distribution = withEqual(
    { layout: inPlace ?? unsharedLayout(slotTablets.length), keys, equal: [] },
    equalIds(node.predicates),
  );
  const scan = { ...node, partitionIds: partitions.map((partition) => partition.id), slotTablets, estimatedRows: rows };
  return { node: scan, distribution, padded: [], rows, cost: 0, wanted: 0 };
}

function distributeProject(node: ProjectNode, input: Candidate, { estimator }: Planning): Candidate {
  const renamed = node.output.flatMap((column, index) => {
    const expr = node.exprs[index]!;
    if (expr !== column) estimator.learn(column, expr, input.rows);
    return expr.kind === 'column' && expr.id !== column.id ? [[expr.id, column.id] as const] : [];
  });
  const placed = new Set([...input.distribution.keys.flat(), ...input.distribution.equal.flat()]);
  const distribution = keepingOnly(
    withEqual(
      input.distribution,
      renamed.filter(([from]) => placed.has(from)),
    ),
    idsOf(node.output),
  );
  const padded = [...input.padded, ...renamed.filter(([from]) => input.padded.includes(from)).map(([, to]) => to)];
  return onTop(input, node, { distribution, padded });
}

/** Each slot first keeps what could be among the leading rows; then one slot decides. */
function distributeLeadingRows(node: SortNode | LimitNode, input: Candidate, planning: Planning): Candidate {
  const leading = node.kind === 'sort' ? node.limit : node.offset + node.count;
  let source = input;
  if (leading !== undefined && !isSingleSlot(input.distribution)) {
    const first = node.kind === 'sort' ? node : { ...node, offset: 0, count: leading };
    source = onTop(
      input,
      { ...first, output: input.node.output },
      { rows: Math.min(input.rows, leading * planning.threadCount) },
    );
  }
  return onTop(gathered(planning, source), node, { rows: Math.max(1, Math.min(input.rows, leading ?? Infinity)) });
}

function distributeWindow(node: WindowNode, input: Candidate, planning: Planning): Candidate {
  for (const { column } of node.calls) planning.estimator.learn(column, undefined, input.rows);
  if (
    keepsTogether(
      input.distribution,
      node.partitionBy.map((column) => column.id),
    )
  )
    return onTop(input, node);
  if (node.partitionBy.length === 0) return onTop(gathered(planning, input), node);
  return onTop(shuffled(planning, input, hashLayout(hashSlotCount(planning, input.rows)), node.partitionBy), node);
}

/** Inputs of one layout are united slot by slot, and keep a key that all of them supply in the same column. */
function distributeUnion(node: UnionNode, inputs: readonly Candidate[], { estimator }: Planning): Candidate {
  const rows = sumOf(inputs, (input) => input.rows);
  for (const column of node.output) estimator.learn(column, undefined, rows);
  const first = inputs[0]!.distribution;
  const isAligned = inputs.every(({ distribution }) => distribution.layout.id === first.layout.id);
  const slotCounts = isAligned ? undefined : inputs.map((input) => input.distribution.layout.slotCount);
  const suppliedAt = (position: number, column: number): boolean =>
    inputs.every(
      ({ distribution: { keys } }, index) =>
        keys.length === first.keys.length && keys[position]!.includes(node.sources[index]![column]!.id),
    );
  const distribution: Distribution = slotCounts
    ? { layout: unsharedLayout(sumOf(slotCounts, (count) => count)), keys: [], equal: [] }
    : {
        layout: first.layout,
        keys: first.keys.map((_, position) =>
          node.output.filter((__, column) => suppliedAt(position, column)).map(({ id }) => id),
        ),
        equal: [],
      };
  const union = { ...node, inputs: inputs.map((input) => input.node), slotCounts, estimatedRows: rows };
  return {
    node: union,
    distribution,
    padded: [],
    rows,
    cost: sumOf(inputs, (input) => input.cost),
    wanted: sumOf(inputs, (input) => input.wanted),
  };
}

/** Best first. */
export function distribute(node: PlanNode, planning: Planning): Candidate[] {
  const below = (input: PlanNode): Candidate[] => distribute(input, planning);
  const each = (input: PlanNode, add: (candidate: Candidate) => Candidate): Candidate[] =>
    shortlist(below(input).map(add));
  switch (node.kind) {
    case 'scan':
      return [distributeScan(node, planning)];
    case 'values':
    case 'load': {
      const rows = node.kind === 'values' ? Math.max(1, node.rows.length) : 1;
      for (const column of node.output) planning.estimator.learn(column, undefined, rows);
      return [
        { node, distribution: { layout: SINGLE_SLOT, keys: [], equal: [] }, padded: [], rows, cost: 0, wanted: 0 },
      ];
    }
    case 'filter':
      return each(node.input, (input) => {
        const rows = Math.max(1, input.rows * planning.estimator.selectivity(node.predicates));
        return onTop(input, node, { rows, distribution: withEqual(input.distribution, equalIds(node.predicates)) });
      });
    case 'project':
      return each(node.input, (input) => distributeProject(node, input, planning));
    case 'aggregate':
      return each(node.input, (input) => distributeAggregate(node, input, planning));
    case 'sort':
    case 'limit':
      return each(node.input, (input) => distributeLeadingRows(node, input, planning));
    case 'window':
      return each(node.input, (input) => distributeWindow(node, input, planning));
    case 'union':
      return [
        distributeUnion(
          node,
          node.inputs.map((input) => below(input)[0]!),
          planning,
        ),
      ];
    case 'join': {
      const { left, right } = node;
      return shortlist(
        isReorderable(node, planning)
          ? orderJoins(node, planning, below)
          : joinAll(planning, node, below(left), below(right)),
      );
    }
    default:
      throw new Error(`a logical plan has no ${node.kind}`);
  }
}
