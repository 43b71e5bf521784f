/**
 * Colocation groups: which tables share a bucket layout, and where each bucket belongs.
 *
 * Bucket i of every partition of every member belongs on entry i of the group's backend sequence. This module
 * records that; the maintenance loop moves the data.
 */

import { ColoError, refused } from '#shared/errors';
import { typeName } from '#shared/types';
import { canShareGroup, isGlobalGroupName } from '#shared/values/bucket-hash';
import { bucketTypesOf, GLOBAL_DATABASE_ID, type Group, livePartitions, type Partition, type Table } from './model.ts';
import { replicaAllocation } from './properties.ts';
import { type CatalogState, type Edit, put, remove } from './state.ts';
import { checkName } from './table-schema.ts';

export const groupIdText = (group: Group): string => `${group.databaseId}.${group.id}`;
export const groupFullName = (group: Group): string =>
  group.databaseId === GLOBAL_DATABASE_ID ? group.name : `${group.databaseId}_${group.name}`;

export function checkCanColocate(table: Table): void {
  if (table.bucketColumns.length === 0)
    throw refused(`Table ${table.name} has RANDOM distribution, which cannot be colocated: use DISTRIBUTED BY HASH`);
  if (table.isAutoBucketed)
    throw refused(`Table ${table.name} has BUCKETS AUTO, which cannot be colocated: give a bucket count`);
}

/** No listing of tables shows why a group exists when all its members are dropped. */
function recycleBinNote(state: CatalogState, group: Group): string {
  const members = state.membersOf(group);
  if (members.length === 0 || members.some((member) => member.droppedAtMs === undefined)) return '';
  const names = members.map(({ name }) => name).join(', ');
  const erasures = members.map(({ id }) => `DROP CATALOG RECYCLE BIN WHERE 'TableId' = ${id}`).join('; ');
  return `. Only dropped tables in the recycle bin hold the group (${names}). Use another group name, or erase them for good: ${erasures}`;
}

/** Doris's checks, in Doris's order, for a table and the given partitions of it. */
export function checkFitsGroup(
  state: CatalogState,
  group: Group,
  table: Table,
  partitions: readonly Pick<Partition, 'replicaCount' | 'tablets'>[],
): void {
  const expect = (what: string, expected: string | number, actual: string | number): void => {
    if (expected === actual) return;
    throw new ColoError(
      'colocationMismatch',
      `Table ${table.name} does not fit colocation group ${group.name}: expected ${what} ${expected}, actual ${actual}${recycleBinNote(state, group)}`,
    );
  };
  checkCanColocate(table);
  for (const count of [table.bucketCount, ...partitions.map((partition) => partition.tablets.length)])
    expect('bucket count', group.sequence.length, count);
  expect('number of bucket columns', group.bucketTypes.length, table.bucketColumns.length);
  table.bucketColumns.forEach((position, index) => {
    const { name, type } = table.columns[position]!;
    const wanted = group.bucketTypes[index]!;
    if (!canShareGroup(type, wanted)) expect(`bucket column ${name} to have type`, typeName(wanted), typeName(type));
  });
  for (const { replicaCount } of [table, ...partitions])
    expect('replica allocation', replicaAllocation(group.replicaCount), replicaAllocation(replicaCount));
  expect(
    'bucket count in dynamic_partition.buckets',
    group.sequence.length,
    Number(table.properties.get('dynamic_partition.buckets') ?? table.bucketCount),
  );
}

/** A group made in a table's image, without members yet. */
export function newGroup(state: CatalogState, name: string, table: Table, sequence: Group['sequence']): Group {
  checkName(name, 'group');
  const databaseId = isGlobalGroupName(name) ? GLOBAL_DATABASE_ID : table.databaseId;
  return {
    kind: 'group',
    id: state.allocateId(),
    databaseId,
    name,
    bucketTypes: bucketTypesOf(table),
    replicaCount: table.replicaCount,
    sequence,
    tableIds: [],
  };
}

/** The table with its tablets assigned to the group's backends. A dropped partition of another shape stays put. */
function following(table: Table, { id, sequence, replicaCount }: Group): Table {
  const follow = (partition: Partition): Partition =>
    partition.tablets.length === sequence.length
      ? {
          ...partition,
          replicaCount,
          tablets: partition.tablets.map((tablet, bucket) => ({ ...tablet, backendIds: sequence[bucket]! })),
        }
      : partition;
  return { ...table, groupId: id, replicaCount, partitions: table.partitions.map(follow) };
}

export function joinGroup(state: CatalogState, group: Group, table: Table): Edit[] {
  checkFitsGroup(state, group, table, livePartitions(table));
  return [put({ ...group, tableIds: [...group.tableIds, table.id] }), put(following(table, group))];
}

/** Takes tables out of their groups. A group goes with its last table. */
export function leaveGroups(state: CatalogState, tables: readonly Table[]): Edit[] {
  const leaving = new Set(tables.map((table) => table.id));
  return [...new Set(tables.flatMap((table) => state.groupOf(table) ?? []))].map((group) => {
    const tableIds = group.tableIds.filter((id) => !leaving.has(id));
    return tableIds.length === 0 ? remove(group) : put({ ...group, tableIds });
  });
}

/** Gives a group a new sequence. A bucket moves for all the group's tables together. */
export function resequence(state: CatalogState, group: Group, sequence: Group['sequence']): Edit[] {
  const changed = { ...group, sequence, replicaCount: sequence[0]!.length };
  return [put(changed), ...state.membersOf(group).map((table) => put(following(table, changed)))];
}
