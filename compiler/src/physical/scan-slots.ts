/** Lists the tablets that each slot of a scan reads. Only a plan that is run or printed needs them. */
import type { PlanNode, ScanNode } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import { scannedPartitions, tabletIdsOf } from '../logical/prune-tablets.ts';
import type { Table } from '../schema/model.ts';
import type { CatalogState } from '../schema/state.ts';

function slotTabletsOf(scan: ScanNode, table: Table): number[][] {
  if (scan.bucketSlotCount === undefined) {
    const ids = tabletIdsOf(table, scan);
    return ids.length > 0 ? ids.map((id) => [id]) : [[]];
  }
  const slots = Array.from({ length: scan.bucketSlotCount }, (): number[] => []);
  for (const { partition, buckets } of scannedPartitions(table, scan))
    for (const bucket of buckets ?? partition.tablets.keys()) slots[bucket]?.push(partition.tablets[bucket]!.id);
  return slots;
}

export function withSlotTablets(node: PlanNode, catalog: CatalogState): PlanNode {
  if (node.kind !== 'scan') return mapInputs(node, (input) => withSlotTablets(input, catalog));
  const slotTablets = slotTabletsOf(node, catalog.tables.get(node.tableId)!);
  return { ...node, tabletIds: undefined, buckets: undefined, slotTablets };
}
