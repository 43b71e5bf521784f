/** Brings replicas in line with where they belong: first copies what is missing, and only then lets go of the rest. */
import { groupBy } from '#shared/collections';
import { allTablets, holdsAll, type Rowset, type Table, type Tablet } from '../schema/model.ts';
import type { CatalogState, Edit } from '../schema/state.ts';
import { type ClusterView, isAlive } from './view.ts';

export interface Copy {
  readonly tableId: number;
  readonly tabletId: number;
  readonly rowset: Rowset;
  readonly from: number;
  readonly to: number;
}

export function planCopies(view: ClusterView): Copy[] {
  const copies: Copy[] = [];
  for (const table of view.state.tables.values()) {
    for (const tablet of allTablets([table])) {
      for (const rowset of tablet.rowsets) {
        for (const to of tablet.backendIds) {
          if (rowset.holders.includes(to) || !isAlive(view, to)) continue;
          const sources = rowset.holders.filter((id) => isAlive(view, id));
          const from = sources[copies.length % sources.length];
          if (from !== undefined) copies.push({ tableId: table.id, tabletId: tablet.id, rowset, from, to });
        }
      }
    }
  }
  return copies;
}

/** Edits that change the holders of rowsets. `change` returns the same array to leave a rowset alone. */
function changeHolders(tables: Iterable<Table>, change: (rowset: Rowset, tablet: Tablet) => readonly number[]): Edit[] {
  return [...tables].flatMap((table): Edit[] => {
    const tablets: Tablet[] = [];
    for (const tablet of allTablets([table])) {
      const rowsets = tablet.rowsets.map((rowset) => {
        const holders = change(rowset, tablet);
        return holders === rowset.holders ? rowset : { ...rowset, holders };
      });
      if (rowsets.some((rowset, index) => rowset !== tablet.rowsets[index])) tablets.push({ ...tablet, rowsets });
    }
    return tablets.length === 0 ? [] : [{ op: 'tablets', tableId: table.id, tablets }];
  });
}

/** Records finished copies, unless their rowsets have gone meanwhile. */
export function recordCopies(state: CatalogState, copies: readonly Copy[]): Edit[] {
  const byRowset = groupBy(copies, ({ rowset }) => rowset.id);
  const tables = [...new Set(copies.map(({ tableId }) => tableId))].flatMap((id) => state.tables.get(id) ?? []);
  return changeHolders(tables, ({ id, holders }) => {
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
  return changeHolders(state.tables.values(), (rowset) =>
    rowsetIds.has(rowset.id) && !rowset.holders.includes(backendId)
      ? [...rowset.holders.filter((id) => !isLacking(id, rowset)), backendId]
      : rowset.holders,
  );
}

/** Forgets that a backend has the rowsets. A last holder is never forgotten: its file may be all there is. */
export function forgetHolder(state: CatalogState, backendId: number, isLost: (rowset: Rowset) => boolean): Edit[] {
  return changeHolders(state.tables.values(), (rowset) => {
    const { holders } = rowset;
    return holders.length > 1 && holders.includes(backendId) && isLost(rowset)
      ? holders.filter((id) => id !== backendId)
      : holders;
  });
}

/** Whether the tablet is whole wherever it belongs, and can be read there. Other copies are then spare. */
export const isInPlace = (view: ClusterView, tablet: Tablet): boolean =>
  tablet.backendIds.every((id) => holdsAll(tablet, id)) && tablet.backendIds.some((id) => isAlive(view, id));

/** `isAwaitingWrite` holds back a tablet that a running load will add to on its old backends only. */
export function planTrims(view: ClusterView, isAwaitingWrite: (tablet: Tablet) => boolean): Edit[] {
  return changeHolders(view.state.tables.values(), ({ holders }, tablet) => {
    const { backendIds } = tablet;
    if (holders.every((id) => backendIds.includes(id))) return holders;
    return isInPlace(view, tablet) && !isAwaitingWrite(tablet) ? backendIds : holders;
  });
}

/** Whether any tablet belongs on the backend or still has files there. */
export function isInUse(state: CatalogState, backendId: number): boolean {
  const tablets = allTablets(state.tables.values());
  const uses = ({ backendIds, rowsets }: Tablet): boolean =>
    backendIds.includes(backendId) || rowsets.some(({ holders }) => holders.includes(backendId));
  return tablets.some(uses) || [...state.groups.values()].some((group) => group.sequence.flat().includes(backendId));
}
