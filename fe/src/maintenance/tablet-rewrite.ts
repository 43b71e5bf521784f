/** The plan of a query that reads some rowsets of one tablet and writes their rows back to it. */

import { scanOf } from '#compiler/bind/bind-relation';
import { withHiddenColumns } from '#compiler/bind/hidden-fields';
import { type ClusterShape, plannerInput } from '#compiler/compile';
import type { Columns } from '#compiler/logical/builders';
import { type DistributedPlan, planWrite } from '#compiler/physical/planner';
import { tableSink, targetOf } from '#compiler/physical/table-sink';
import type { Table, TabletPlace } from '#compiler/schema/model';
import { CatalogState } from '#compiler/schema/state';
import { plannerSettings } from '#compiler/session/planner-settings';
import type { PlanNode, ScanNode } from '#shared/plan/nodes';

/** The initial ones, whatever SET GLOBAL has done. */
export const REWRITE_SETTINGS = plannerSettings({ schema: new CatalogState() });

export function scanOfTablet({ table, partition, tablet }: TabletPlace, columns: Columns): ScanNode {
  return withHiddenColumns(scanOf(table, columns, [partition.id], [tablet.id]), table, columns);
}

/** `rows` has the columns of `target`, which is the table as the new rowsets are to hold it. */
export function planTabletRewrite(
  schema: CatalogState,
  cluster: Required<ClusterShape>,
  { table, partition, tablet }: TabletPlace,
  { rows, columns, target = table }: { readonly rows: PlanNode; readonly columns: Columns; readonly target?: Table },
): DistributedPlan {
  const sink = {
    ...tableSink(cluster.isAlive, target, [], rows.output),
    partitions: [{ bounds: { kind: 'all' } as const, tablets: [targetOf(cluster.isAlive, tablet)] }],
    storesLatestFirst: false,
    partitionColumns: [],
    bucketColumns: [],
  };
  // A partition in the recycle bin need not have its group's buckets.
  const alone = { ...cluster, instabilityOf: () => 'one tablet is read' };
  const input = plannerInput({ schema, cluster: alone }, { columns, settings: REWRITE_SETTINGS });
  return planWrite(rows, input, { table: target, partitions: [partition], sink, isRewrite: true });
}
