/** Compaction: a query that reads some rowsets of one tablet and writes them back as fewer. */

import { foldedRows } from '#compiler/bind/bind-relation';
import { withDeletedRows } from '#compiler/bind/hidden-fields';
import type { ClusterView } from '#compiler/cluster/view';
import { Columns } from '#compiler/logical/builders';
import { holdsAll, visibleRowsets } from '#compiler/schema/model';
import { findTablet } from '#compiler/schema/tablet-search';
import { ColoError, refused } from '#shared/errors';
import type { Catalog } from '../catalog/catalog.ts';
import type { Merge } from '../cluster/compaction.ts';
import { commitEdits } from '../coordinator/commit.ts';
import type { Coordinator } from '../coordinator/coordinator.ts';
import { planTabletRewrite, REWRITE_SETTINGS, scanOfTablet } from './tablet-rewrite.ts';

interface Services {
  readonly catalog: Catalog;
  readonly coordinator: Coordinator;
}

async function rewrite(
  { catalog, coordinator }: Services,
  merge: Merge,
  folds: boolean,
  view: ClusterView,
): Promise<void> {
  const { rowsets } = merge;
  const table = catalog.tables.get(merge.table.id);
  const place = table && findTablet(table, merge.tablet.id);
  if (!table || !place || !rowsets.every(({ id }) => place.tablet.rowsets.some((rowset) => rowset.id === id))) return;

  const columns = new Columns();
  const live = scanOfTablet(place, columns);
  // A row that deletes its key stays while there may be an older row for it to hide, or a lower sequence to come.
  const isFromStart = visibleRowsets(place.tablet)[0]!.id === rowsets[0]!.id;
  const scan = table.model === 'unique' && (live.sequence || !isFromStart) ? withDeletedRows(live) : live;
  const rows = folds ? foldedRows(table, scan, columns) : scan;
  const plan = planTabletRewrite(catalog, coordinator.clusterShape(view), place, { rows, columns });
  await coordinator.execute(plan, view, {
    memoryLimitBytes: REWRITE_SETTINGS.memoryLimitBytes,
    rowsetsOf: () => rowsets,
    commit: ({ write }) => {
      if (write.badRowCount > 0 || write.rowsets.length >= rowsets.length)
        throw refused('it would not have left fewer rowsets with the same rows');
      // A quorum is not enough: rows that were safe on every replica would lose one.
      const leftOut = place.tablet.backendIds.find(
        (id) => holdsAll(place.tablet, id) && write.rowsets.some(({ holders }) => !holders.includes(id)),
      );
      if (leftOut !== undefined) throw refused(`backend ${leftOut} did not take the merged rows`);
      const replaced = new Map([[place.tablet.id, rowsets]]);
      catalog.commit(commitEdits(catalog, { tableId: table.id, write, replaced, keepsVersion: true }));
    },
  });
}

/** Reads fold an AGGREGATE table's rows anyway, so a merge that cannot fold them keeps them as they are. */
export function mergeRowsets(services: Services, merge: Merge): Promise<void> {
  const { coordinator } = services;
  const attempt = (folds: boolean): Promise<void> =>
    coordinator.withRetries((view) => rewrite(services, merge, folds, view));
  return coordinator.rewriteLocks.holding(merge.table.id, async () => {
    try {
      // Folding a RANDOM table's rows would need an exchange.
      await attempt(merge.table.bucketColumns.length > 0);
    } catch (error) {
      if (!(error instanceof ColoError && error.kind === 'outOfRange')) throw error;
      await attempt(false);
    }
  });
}
