/** The one journal record that makes a write's rows visible. */

import { quorumOf } from '#compiler/cluster/health';
import { withDrafts } from '#compiler/schema/automatic-partitions';
import { statisticsFor } from '#compiler/schema/column-statistics';
import { retypedColumns } from '#compiler/schema/column-types';
import {
  describePlace,
  goodReplicas,
  type Rowset,
  type Table,
  type Tablet,
  type TabletPlace,
  visibleRowsets,
} from '#compiler/schema/model';
import { type CatalogState, type Edit, put } from '#compiler/schema/state';
import { findTablet } from '#compiler/schema/tablet-search';
import { groupBy } from '#shared/collections';
import { refused } from '#shared/errors';
import type { WrittenRowset } from '#shared/plan/load';
import { mergeStatistics } from '#shared/plan/merge';
import { counted } from '#shared/values/format';
import type { Written } from './query-run.ts';

export function acceptedRowset(
  place: TabletPlace,
  { id, rows, bytes, checksum, holders, failures }: WrittenRowset,
  version: number,
): Rowset {
  const { tablet } = place;
  const needed = quorumOf(place.table, place.partition.replicaCount);
  const dead = tablet.backendIds.filter(
    (backendId) =>
      !holders.includes(backendId) && !failures.some((failure) => failure.startsWith(`backend ${backendId}:`)),
  );
  const lacking = place.partition.replicaCount - tablet.backendIds.length;
  const causes = [
    ...failures,
    ...dead.map((backendId) => `backend ${backendId} is dead, or got its replica during the write`),
    ...(lacking > 0 ? [`repair has yet to add ${counted(lacking, 'replica')}`] : []),
  ].join('; ');
  if (holders.length < needed) {
    throw refused(
      `Nothing was written: ${describePlace(place)} needs a quorum of ${needed} replicas, but only ${holders.length} took the rows (${causes})`,
    );
  }
  const whole = goodReplicas(tablet).filter((backendId) => holders.includes(backendId));
  if (tablet.rowsets.length > 0 && whole.length === 0) {
    throw refused(
      `Nothing was written: no replica of ${describePlace(place)} that took the rows has the visible version (${causes})`,
    );
  }
  return { id, rows, bytes, checksum, version, holders: [...holders].sort((a, b) => a - b) };
}

export interface Change {
  readonly tableId: number;
  readonly write: Written;
  /** By tablet: the rowsets that the new ones take the place of. */
  readonly replaced?: ReadonlyMap<number, readonly Rowset[]>;
  /** Set for a compaction, which makes no new version. */
  readonly keepsVersion?: boolean;
  /** For rows that were made from the table's own: the table as it was read. Its rewrite lock has been held since. */
  readonly readAs?: Table;
  /** Set to store the rowsets as those of this pending write. */
  readonly pendingIn?: number;
}

export function writtenTable(state: CatalogState, tableId: number): Table {
  const table = state.tables.get(tableId);
  if (!table || table.droppedAtMs !== undefined) throw refused('Nothing was written: the table was dropped meanwhile');
  return table;
}

/**
 * Throws, and so changes nothing, unless every tablet has its quorum. `before` is given where earlier edits of the same
 * record change it.
 */
export function commitEdits(
  state: CatalogState,
  { tableId, write, replaced = new Map(), keepsVersion, readAs, pendingIn }: Change,
  before = writtenTable(state, tableId),
): Edit[] {
  const readVersions = new Map(readAs?.partitions.map(({ id, version }) => [id, version]));
  const written = groupBy(write.rowsets, (rowset) => rowset.tabletId);
  const filled = write.drafts?.filter(({ tablets }) => tablets.some(({ id }) => written.has(id))) ?? [];
  const table = withDrafts(state, before, filled);

  const tablets = [...new Set([...written.keys(), ...replaced.keys()])].map((tabletId): Tablet => {
    const place = findTablet(table, tabletId);
    if (!place || place.partition.droppedAtMs !== undefined)
      throw refused(`Nothing was written: a partition of table ${table.name} was dropped or truncated meanwhile`);
    const { rowsets } = place.tablet;
    const oldIds = new Set(replaced.get(tabletId)?.map((rowset) => rowset.id));
    const old = rowsets.filter((rowset) => oldIds.has(rowset.id));
    if (old.length < oldIds.size) throw refused(`Nothing was written: table ${table.name} was rewritten meanwhile`);
    const version = keepsVersion ? Math.max(...old.map((rowset) => rowset.version)) : place.partition.version + 1;
    const added = (written.get(tabletId) ?? []).map((rowset) => ({
      ...acceptedRowset(place, rowset, version),
      ...(pendingIn === undefined ? {} : { pendingIn }),
    }));
    // Loads that committed during a rewrite or an update stay after it, so that their rows still win.
    const readVersion = readVersions.get(place.partition.id) ?? Infinity;
    const next = old[0] ?? visibleRowsets(place.tablet).find((rowset) => rowset.version > readVersion);
    const at = next ? rowsets.indexOf(next) : rowsets.length;
    return {
      ...place.tablet,
      rowsets: [...rowsets.slice(0, at), ...added, ...rowsets.slice(at).filter((rowset) => !oldIds.has(rowset.id))],
    };
  });
  if (tablets.length === 0) return [];
  // Columns may have been added, dropped or moved since the write was planned. Its files name them by id.
  const columns = write.columns?.filter(({ isHidden }) => !isHidden) ?? table.columns;
  const [retyped] = retypedColumns({ columns }, table);
  if (retyped) throw refused(`Nothing was written: the type of column ${retyped.name} was changed meanwhile`);
  const loaded = statisticsFor(table.columns, columns, write.statistics, write.acceptedRows);
  const statistics = replaced.size > 0 ? undefined : mergeStatistics(loaded, table.statistics);
  const writtenAtMs = keepsVersion || pendingIn !== undefined ? undefined : Date.now();
  return [...(table === before ? [] : [put(table)]), { op: 'tablets', tableId, tablets, statistics, writtenAtMs }];
}
