/**
 * Writes whose rowsets are in the catalog before they are visible. Each step is one journal record, so a write is
 * pending, published or gone after any crash.
 */
import { type PendingWrite, type Table, type TabletPlace, visibleRowsets } from '#compiler/schema/model';
import { type CatalogState, type Edit, withTablets } from '#compiler/schema/state';
import { tabletSearch } from '#compiler/schema/tablet-search';
import { sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { commitEdits, writtenTable } from './commit.ts';
import type { Written } from './query-run.ts';

const tabletsWithPending = tabletSearch(({ rowsets }) => rowsets.some(({ pendingIn }) => pendingIn !== undefined));

const placesOf = (table: Table, id: number): TabletPlace[] =>
  [...tabletsWithPending([table])].filter(({ tablet }) => tablet.rowsets.some(({ pendingIn }) => pendingIn === id));

export function prepareEdits(state: CatalogState, pending: Omit<PendingWrite, 'rowsetCount'>, report: Written): Edit[] {
  // The NULLs that a partial update stores say nothing about the table.
  const write = pending.partial ? { ...report, statistics: [] } : report;
  return [
    ...commitEdits(state, { tableId: pending.tableId, write, pendingIn: pending.id }),
    { op: 'pendingWrite', write: { ...pending, rowsetCount: write.rowsets.length } },
  ];
}

/** The tablets that the write goes to. Throws unless each of its rowsets is still in one. */
export function pendingPlaces(state: CatalogState, { id, tableId, rowsetCount }: PendingWrite): TabletPlace[] {
  const table = writtenTable(state, tableId);
  const places = placesOf(table, id).filter(({ partition }) => partition.droppedAtMs === undefined);
  if (sumOf(places, ({ tablet }) => tablet.rowsets.filter(({ pendingIn }) => pendingIn === id).length) < rowsetCount)
    throw refused(`Nothing was written: a partition of table ${table.name} was dropped or replaced meanwhile`);
  return places;
}

/** The rows become the latest of their tablets. */
export function publishEdits(state: CatalogState, pending: PendingWrite): Edit[] {
  const { id, tableId } = pending;
  const tablets = pendingPlaces(state, pending).map(({ partition, tablet }) => {
    const published = tablet.rowsets
      .filter(({ pendingIn }) => pendingIn === id)
      .map(({ pendingIn, ...rowset }) => ({ ...rowset, version: partition.version + 1 }));
    const stillPending = tablet.rowsets.filter(({ pendingIn }) => pendingIn !== undefined && pendingIn !== id);
    return { ...tablet, rowsets: [...visibleRowsets(tablet), ...published, ...stillPending] };
  });
  return [
    { op: 'tablets', tableId, tablets, writtenAtMs: Date.now() },
    { op: 'endPendingWrite', id },
  ];
}

/** Also gives the table as these edits leave it, if it still exists. */
export function discardEdits(state: CatalogState, { id, tableId }: PendingWrite): { edits: Edit[]; table?: Table } {
  const end: Edit = { op: 'endPendingWrite', id };
  const table = state.tables.get(tableId);
  if (!table) return { edits: [end] };
  const tablets = placesOf(table, id).map(({ tablet }) => ({
    ...tablet,
    rowsets: tablet.rowsets.filter(({ pendingIn }) => pendingIn !== id),
  }));
  const edit = { op: 'tablets', tableId, tablets } as const;
  return { edits: [edit, end], table: withTablets(table, edit) };
}
