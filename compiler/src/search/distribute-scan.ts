/** Where a table's rows are before anything has moved them. */
import type { ExternalNode, PreviousRoundNode, ScanNode, SharedReadNode } from '#shared/plan/nodes';
import { partitionsIn, scannedTabletCount } from '../logical/prune-tablets.ts';
import type { Table } from '../schema/model.ts';
import type { Candidate } from './candidates.ts';
import { equalIds, type Layout, unsharedLayout, withEqual } from './distribution.ts';
import type { PlannerInput, Planning } from './planning.ts';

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

export function distributeScan(node: ScanNode, planning: Planning): Candidate {
  const table = planning.catalog.tables.get(node.tableId)!;
  const partitions = partitionsIn(table, node);
  const inPlace = bucketLayoutOf(planning, table, partitions);
  // Otherwise each tablet is a slot, and rows are together when they agree on their bucket and their partition.
  const placing =
    inPlace || table.bucketColumns.length === 0
      ? table.bucketColumns
      : [...table.bucketColumns, ...table.partitionColumns];
  // A default partition keeps its rows of a key that a later partition is made for.
  const mayShareKeys = !inPlace && partitions.some(({ bounds, isNotional }) => bounds.kind === 'all' && !isNotional);
  const keys = mayShareKeys ? [] : placing.map((position) => [node.columns[position]!.id]);

  const rows = planning.estimator.scanRows(node, table);
  const distribution = withEqual(
    { layout: inPlace ?? unsharedLayout(Math.max(1, scannedTabletCount(table, node))), keys, equal: [] },
    equalIds(node.predicates),
  );
  const scan = { ...node, bucketSlotCount: inPlace?.slotCount, estimatedRows: rows };
  return { node: scan, distribution, padded: [], rows, cost: 0, preferredJoins: 0 };
}

/** Its rows are on the backends that made them, but in other slots, so no column says where. */
export function distributeSharedRead(node: SharedReadNode, { producers, estimator }: Planning): Candidate {
  const { node: producer, rows, layout } = producers.get(node.sharedId)!;
  for (const [index, column] of node.columns.entries()) estimator.learn(column, producer.output[index], rows);
  return {
    node: { ...node, estimatedRows: rows },
    distribution: { layout: unsharedLayout(layout.slotCount), keys: [], equal: [] },
    ...{ padded: [], rows, cost: 0, preferredJoins: 0 },
  };
}

/** A guess for rows of which nothing is known. */
const EXTERNAL_ROWS = 1000;

/** They may be read anywhere, and no column says where. */
export function distributeExternal(
  node: ExternalNode | PreviousRoundNode,
  { estimator, threadCount }: Planning,
): Candidate {
  const rows = EXTERNAL_ROWS;
  for (const column of node.output) estimator.learn(column, undefined, rows);
  const distribution = { layout: unsharedLayout(threadCount), keys: [], equal: [] };
  return { node: { ...node, estimatedRows: rows }, distribution, padded: [], rows, cost: 0, preferredJoins: 0 };
}
