/** Dropping, recovering and erasing. What is in the bin keeps its data, and a table keeps its place in its group. */

import { groupBy } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { checkFitsGroup, leaveGroups } from './groups.ts';
import { type Database, livePartitions, type Partition, type Table, temporaryPartitions } from './model.ts';
import { checkName, sameName } from './names.ts';
import { inRangeOrder } from './partition-bounds.ts';
import { PartitionSet } from './partition-set.ts';
import { type CatalogState, type Edit, put, remove } from './state.ts';
import { checkNameIsFree, withTableName } from './table-ddl.ts';
import { partitionTotal } from './tablet-search.ts';

export interface BinEntry {
  readonly type: 'Database' | 'Table' | 'Partition';
  readonly name: string;
  readonly databaseId: number;
  readonly tableId?: number;
  readonly partitionId?: number;
  readonly droppedAtMs: number;
  readonly bytes: number;
}

const bytesOf = (partitions: readonly Partition[]): number => partitionTotal(partitions, 'bytes');
const tablesIn = (state: CatalogState, database: Database): Table[] =>
  [...state.tables.values()].filter((table) => table.databaseId === database.id);

export function binEntries(state: CatalogState): BinEntry[] {
  const entries: BinEntry[] = [];
  for (const database of state.databases.values()) {
    const { id: databaseId, name, droppedAtMs } = database;
    if (droppedAtMs === undefined) continue;
    entries.push({
      type: 'Database',
      name,
      databaseId,
      droppedAtMs,
      bytes: bytesOf(tablesIn(state, database).flatMap((table) => table.partitions)),
    });
  }
  for (const { id: tableId, databaseId, name, droppedAtMs, partitions } of state.tables.values()) {
    if (droppedAtMs !== undefined)
      entries.push({ type: 'Table', name, databaseId, tableId, droppedAtMs, bytes: bytesOf(partitions) });
    for (const partition of partitions) {
      if (partition.droppedAtMs === undefined) continue;
      entries.push({
        type: 'Partition',
        name: partition.name,
        databaseId,
        tableId,
        partitionId: partition.id,
        droppedAtMs: partition.droppedAtMs,
        bytes: bytesOf([partition]),
      });
    }
  }
  return entries;
}

/** TRUNCATE and INSERT OVERWRITE fill the bin with partitions of one name. These are all but the latest of each name. */
export function surplusPartitions(entries: readonly BinEntry[], keptCount: number): BinEntry[] {
  const partitions = entries.filter(({ type }) => type === 'Partition').sort((a, b) => b.droppedAtMs - a.droppedAtMs);
  const namesakes = groupBy(partitions, ({ tableId, name }) => `${tableId} ${name}`);
  return [...namesakes.values()].flatMap((latestFirst) => latestFirst.slice(keptCount));
}

/** Removes things for good, with all that they contain. */
export function erase(
  state: CatalogState,
  entries: readonly Pick<BinEntry, 'databaseId' | 'tableId' | 'partitionId'>[],
): Edit[] {
  const ids = new Set(entries.map((entry) => entry.partitionId ?? entry.tableId ?? entry.databaseId));
  const isErased = (entity: { id: number; databaseId?: number }): boolean =>
    ids.has(entity.id) || ids.has(entity.databaseId ?? -1);
  const tables = [...state.tables.values()];
  const thinnedIds = new Set(entries.map(({ tableId }) => tableId));
  const thinned = tables.filter(
    (table) => thinnedIds.has(table.id) && !isErased(table) && table.partitions.some(isErased),
  );
  return [
    ...leaveGroups(state, tables.filter(isErased)),
    ...[...tables, ...state.views.values(), ...state.databases.values()].filter(isErased).map(remove),
    ...thinned.map((table) =>
      put({ ...table, partitions: table.partitions.filter((partition) => !isErased(partition)) }),
    ),
  ];
}

export function dropTable(state: CatalogState, table: Table, isForced: boolean, nowMs: number): Edit[] {
  return isForced || table.isTemporary
    ? erase(state, [{ databaseId: table.databaseId, tableId: table.id }])
    : [put({ ...table, droppedAtMs: nowMs })];
}

export function dropDatabase(state: CatalogState, database: Database, isForced: boolean, nowMs: number): Edit[] {
  if (isForced) return erase(state, [{ databaseId: database.id }]);
  const tables = tablesIn(state, database).filter((table) => table.droppedAtMs === undefined);
  return [
    put({ ...database, droppedAtMs: nowMs }),
    ...tables.map((table) => put({ ...table, droppedAtMs: nowMs, isDroppedWithDatabase: true })),
  ];
}

interface Recovery {
  readonly id?: number;
  readonly newName?: string;
}

/** The one with the given id, or else the one dropped last. */
function findDropped<Item extends { id: number; droppedAtMs?: number }>(
  items: readonly Item[],
  id: number | undefined,
  what: string,
): Item {
  const dropped = items.filter((item) => item.droppedAtMs !== undefined && (id === undefined || item.id === id));
  const latest = dropped.toSorted((a, b) => a.droppedAtMs! - b.droppedAtMs! || a.id - b.id).at(-1);
  if (!latest) throw refused(`The recycle bin has no ${what}${id === undefined ? '' : ` with id ${id}`}`);
  return latest;
}

const revived = (table: Table): Table => ({ ...table, droppedAtMs: undefined, isDroppedWithDatabase: undefined });

export function recoverDatabase(state: CatalogState, name: string, { id, newName = name }: Recovery): Edit[] {
  checkName(newName, 'database');
  if (state.findDatabase(newName)) throw new ColoError('databaseExists', `Database '${newName}' already exists`);
  const database = findDropped(
    [...state.databases.values()].filter((candidate) => candidate.name === name),
    id,
    `database '${name}'`,
  );
  const tables = tablesIn(state, database).filter((table) => table.isDroppedWithDatabase);
  return [put({ ...database, name: newName, droppedAtMs: undefined }), ...tables.map((table) => put(revived(table)))];
}

export function recoverTable(
  state: CatalogState,
  database: Database,
  name: string,
  { id, newName = name }: Recovery,
): Edit[] {
  checkNameIsFree(state, database.id, newName);
  const table = findDropped(
    tablesIn(state, database).filter((candidate) => candidate.name === name),
    id,
    `table '${name}'`,
  );
  return [put(withTableName(revived(table), newName))];
}

export function recoverPartition(state: CatalogState, table: Table, name: string, { id, newName }: Recovery): Edit[] {
  const dropped = findDropped(
    table.partitions.filter((candidate) => sameName(candidate.name, name)),
    id,
    `partition '${name}' of table '${table.name}'`,
  );
  const partition = { ...dropped, name: newName ?? dropped.name, droppedAtMs: undefined };
  // Doris lets a table without partitions get its rows back beside the present ones, under another name.
  const isBeside = table.partitionKind === 'all';
  const live = livePartitions(table);
  new PartitionSet(isBeside ? [] : live, isBeside ? live : temporaryPartitions(table)).add(partition);
  const group = state.groupOf(table);
  if (group) checkFitsGroup(state, group, table, [partition]);
  return [
    put({
      ...table,
      partitions: inRangeOrder(table.partitions.map((other) => (other === dropped ? partition : other))),
    }),
  ];
}
