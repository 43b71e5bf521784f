/** Brings replicas in line with where they belong: first copies what is missing, and only then lets go of the rest. */
import { getOrCreate, groupBy, uniqueBy } from '#shared/collections';
import { allTablets, holdsAll, type Rowset, type Tablet, type TabletPlace } from '../schema/model.ts';
import type { CatalogState, Edit } from '../schema/state.ts';
import { filledTablets, findTablet, tabletSearch } from '../schema/tablet-search.ts';
import { type ClusterView, conditionsOf, isAlive } from './view.ts';

export interface Copy {
  readonly tableId: number;
  readonly tabletId: number;
  readonly rowset: Rowset;
  readonly from: number;
  readonly to: number;
}

const canCopyTo = (view: ClusterView, { holders }: Rowset, to: number): boolean =>
  !holders.includes(to) && isAlive(view, to) && holders.some((id) => isAlive(view, id));

const repairableTablets = tabletSearch(
  ({ rowsets, backendIds }, view: ClusterView) =>
    rowsets.some((rowset) => backendIds.some((to) => canCopyTo(view, rowset, to))),
  conditionsOf,
);

/** Each is worked out when it is read. A reader that lets the cluster change meanwhile must ask `isDue` of each. */
export function* dueCopies(view: ClusterView): Generator<Copy, undefined> {
  let count = 0;
  for (const { table, tablet } of repairableTablets(view.state.tables.values(), view)) {
    for (const rowset of tablet.rowsets) {
      for (const to of tablet.backendIds) {
        if (!canCopyTo(view, rowset, to)) continue;
        const sources = rowset.holders.filter((id) => isAlive(view, id));
        yield { tableId: table.id, tabletId: tablet.id, rowset, from: sources[count++ % sources.length]!, to };
      }
    }
  }
}

export const planCopies = (view: ClusterView): Copy[] => [...dueCopies(view)];

function placeOf(state: CatalogState, { tableId, tabletId }: Copy): TabletPlace | undefined {
  const table = state.tables.get(tableId);
  return table && findTablet(table, tabletId);
}

/** Whether a copy that was planned earlier is still needed and possible. */
export function isDue(view: ClusterView, copy: Copy): boolean {
  const { from, to } = copy;
  const tablet = placeOf(view.state, copy)?.tablet;
  const rowset = tablet?.rowsets.find(({ id }) => id === copy.rowset.id);
  if (!tablet?.backendIds.includes(to) || !rowset?.holders.includes(from)) return false;
  return isAlive(view, from) && canCopyTo(view, rowset, to);
}

/** Edits that change the holders of rowsets. `change` returns the same array to leave a rowset alone. */
function changeHolders(
  places: Iterable<TabletPlace>,
  change: (rowset: Rowset, tablet: Tablet) => readonly number[],
): Edit[] {
  const byTable = new Map<number, Tablet[]>();
  for (const { table, tablet } of places) {
    const rowsets = tablet.rowsets.map((rowset) => {
      const holders = change(rowset, tablet);
      return holders === rowset.holders ? rowset : { ...rowset, holders };
    });
    if (rowsets.some((rowset, index) => rowset !== tablet.rowsets[index]))
      getOrCreate(byTable, table.id, () => []).push({ ...tablet, rowsets });
  }
  return [...byTable].map(([tableId, tablets]) => ({ op: 'tablets', tableId, tablets }));
}

/** Records finished copies, unless their rowsets have gone meanwhile. */
export function recordCopies(state: CatalogState, copies: readonly Copy[]): Edit[] {
  const byRowset = groupBy(copies, ({ rowset }) => rowset.id);
  const places = uniqueBy(copies, ({ tabletId }) => tabletId).flatMap((copy) => placeOf(state, copy) ?? []);
  return changeHolders(places, ({ id, holders }) => {
    const added = byRowset
      .get(id)
      ?.map(({ to }) => to)
      .filter((to) => !holders.includes(to));
    return added?.length ? [...holders, ...added] : holders;
  });
}

/** Counts files that a backend turns out to have. They take the place of a last holder that has lost its own. */
export function adoptFiles(
  state: CatalogState,
  backendId: number,
  rowsetIds: ReadonlySet<string>,
  isLacking: (backendId: number, rowset: Rowset) => boolean,
): Edit[] {
  return changeHolders(filledTablets(state.tables.values()), (rowset) =>
    rowsetIds.has(rowset.id) && !rowset.holders.includes(backendId)
      ? [...rowset.holders.filter((id) => !isLacking(id, rowset)), backendId]
      : rowset.holders,
  );
}

/** Forgets that a backend has the rowsets. A last holder is never forgotten: its file may be all there is. */
export function forgetHolder(state: CatalogState, backendId: number, isLost: (rowset: Rowset) => boolean): Edit[] {
  return changeHolders(filledTablets(state.tables.values()), (rowset) => {
    const { holders } = rowset;
    return holders.length > 1 && holders.includes(backendId) && isLost(rowset)
      ? holders.filter((id) => id !== backendId)
      : holders;
  });
}

/** Whether the tablet is whole wherever it belongs, and can be read there. Other copies are then spare. */
export const isInPlace = (view: ClusterView, tablet: Tablet): boolean =>
  tablet.backendIds.every((id) => holdsAll(tablet, id)) && tablet.backendIds.some((id) => isAlive(view, id));

const hasSpareHolder = ({ holders }: Rowset, { backendIds }: Tablet): boolean =>
  holders.some((id) => !backendIds.includes(id));

const trimmableTablets = tabletSearch(
  (tablet, view: ClusterView) =>
    tablet.rowsets.some((rowset) => hasSpareHolder(rowset, tablet)) && isInPlace(view, tablet),
  conditionsOf,
);

/** `isAwaitingWrite` holds back a tablet that a running load will add to on its old backends only. */
export function planTrims(view: ClusterView, isAwaitingWrite: (tablet: Tablet) => boolean): Edit[] {
  return changeHolders(trimmableTablets(view.state.tables.values(), view), (rowset, tablet) =>
    hasSpareHolder(rowset, tablet) && !isAwaitingWrite(tablet) ? tablet.backendIds : rowset.holders,
  );
}

/** Whether any tablet belongs on the backend or still has files there. */
export function isInUse(state: CatalogState, backendId: number): boolean {
  const tablets = allTablets(state.tables.values());
  const uses = ({ backendIds, rowsets }: Tablet): boolean =>
    backendIds.includes(backendId) || rowsets.some(({ holders }) => holders.includes(backendId));
  return tablets.some(uses) || [...state.groups.values()].some((group) => group.sequence.flat().includes(backendId));
}
