/**
 * Compares one backend's files with the catalog, and decides what becomes of each.
 *
 * A file is deleted only on evidence: the catalog itself has let go of its rowset, or another backend has been seen
 * with a good copy. A file that is merely unknown goes to the trash, and a file that the catalog lists is taken up.
 */

import { isInPlace } from '#compiler/cluster/repair';
import type { ClusterView } from '#compiler/cluster/view';
import type { Rowset, Tablet } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { filledTablets } from '#compiler/schema/tablet-search';
import type { Inventory, Removals, RowsetRef, StoredRowset } from '#shared/rpc/api';
import type { ConfigValues } from './config.ts';

/** What the latest look at a live backend's folder has shown of one rowset. */
export type Sighting = 'good' | 'lacking' | 'unknown';

export interface FileEvidence {
  /** Whether a query or a copy reads or writes the rowset. */
  isInUse(rowsetId: string): boolean;
  /** Whether a rowset that the catalog does not list is known to have been replaced, dropped or never committed. */
  isRetired(rowsetId: string): boolean;
  sighting(backendId: number, rowset: Rowset): Sighting;
}

export interface FilePlan extends Removals {
  /** To be checked against these checksums, brought back from the trash if they are there, and then counted. */
  readonly wanted: readonly Required<StoredRowset>[];
  /** Whether a spare copy waits for news of the others. */
  readonly isUndecided: boolean;
}

const byId = <File extends RowsetRef>(files: readonly File[]): Map<string, File> =>
  new Map(files.map((file) => [file.rowsetId, file]));

const tabletsWithFiles = (state: CatalogState): Tablet[] =>
  Array.from(filledTablets(state.tables.values()), ({ tablet }) => tablet);

export const listedRowsets = (state: CatalogState): Rowset[] =>
  tabletsWithFiles(state).flatMap(({ rowsets }) => rowsets);

/** A file that has not been read yet gets the benefit of the doubt. */
const mayBeGood = (file: StoredRowset | undefined, rowset: Rowset): boolean =>
  file !== undefined && (file.checksum ?? rowset.checksum) === rowset.checksum;

/** Those that are missing or damaged, of the rowsets that the catalog had on the backend before the listing began. */
export function lackingIds(view: ClusterView, { files }: Inventory, expectedIds: ReadonlySet<string>): Set<string> {
  const stored = byId(files);
  const rowsets = listedRowsets(view.state);
  const lacking = rowsets.filter((rowset) => expectedIds.has(rowset.id) && !mayBeGood(stored.get(rowset.id), rowset));
  return new Set(lacking.map(({ id }) => id));
}

export function planFiles(
  view: ClusterView<ConfigValues>,
  backendId: number,
  { files, trash }: Inventory,
  evidence: FileEvidence,
): FilePlan {
  const tablets = new Map(tabletsWithFiles(view.state).map((tablet) => [tablet.id, tablet]));
  const [stored, inTrash] = [byId(files), byId(trash)];
  const listedIds = new Set<string>();
  const wanted: Required<StoredRowset>[] = [];
  const deleted: RowsetRef[] = [];
  let isUndecided = false;

  const sightings = (rowset: Rowset): Sighting[] => rowset.holders.map((id) => evidence.sighting(id, rowset));
  const isNeededHere = (tablet: Tablet, rowset: Rowset): boolean =>
    rowset.holders.includes(backendId)
      ? evidence.sighting(backendId, rowset) === 'lacking'
      : tablet.backendIds.includes(backendId) ||
        !isInPlace(view, tablet) ||
        sightings(rowset).every((sighting) => sighting === 'lacking');

  for (const tablet of tablets.values()) {
    for (const rowset of tablet.rowsets) {
      listedIds.add(rowset.id);
      const copies = [stored.get(rowset.id), inTrash.get(rowset.id)];
      const [file] = copies;
      if (copies.every((copy) => copy === undefined)) continue;
      if (isNeededHere(tablet, rowset)) {
        if (copies.some((copy) => mayBeGood(copy, rowset)))
          wanted.push({ tabletId: tablet.id, rowsetId: rowset.id, checksum: rowset.checksum });
      } else if (file && !rowset.holders.includes(backendId) && !evidence.isInUse(rowset.id)) {
        if (sightings(rowset).includes('good')) deleted.push(file);
        else isUndecided = true;
      }
    }
  }

  const trashed: RowsetRef[] = [];
  for (const file of files) {
    if (listedIds.has(file.rowsetId) || evidence.isInUse(file.rowsetId)) continue;
    (evidence.isRetired(file.rowsetId) ? deleted : trashed).push(file);
  }

  // If a tablet lacks a rowset, a file that the catalog does not know may be where those rows are.
  const isWhole = (tabletId: number): boolean =>
    tablets.get(tabletId)?.rowsets.every((rowset) => sightings(rowset).includes('good')) ?? true;
  const graceMs = view.config.trash_file_expire_time_sec * 1000;
  const purged = trash.filter(({ ageMs, tabletId }) => ageMs >= graceMs && isWhole(tabletId));
  return { wanted, deleted, trashed, purged, isUndecided };
}
