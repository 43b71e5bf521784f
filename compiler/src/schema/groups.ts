/**
 * Colocation groups: which tables share a bucket layout, and where each bucket belongs.
 *
 * Bucket i of every partition of every member belongs on entry i of the group's backend sequence. This module
 * records that; the maintenance loop moves the data.
 */

import { ColoError, refused } from '#shared/errors';
import { typeName } from '#shared/types';
import { canShareGroup, isGlobalGroupName } from '#shared/values/bucket-hash';
import {
  bucketTypesOf,
  GLOBAL_DATABASE_ID,
  type Group,
  type Partition,
  type Table,
  undroppedPartitions,
} from './model.ts';
import { checkName } from './names.ts';
import { placedOn } from './placement.ts';
import { allocationOf, replicaAllocation } from './properties.ts';
import { type CatalogState, type Edit, put, remove } from './state.ts';

export const groupIdText = (group: Group): string => `${group.databaseId}.${group.id}`;
export const groupFullName = (group: Group): string =>
  group.databaseId === GLOBAL_DATABASE_ID ? group.name : `${group.databaseId}_${group.name}`;

export function checkCanColocate(table: Table): void {
  if (table.external) throw refused(`Table ${table.name} is external, so it cannot be colocated`);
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
  const checkDynamicBuckets = (): void =>
    expect(
      'bucket count in dynamic_partition.buckets',
      group.sequence.length,
      Number(table.properties.get('dynamic_partition.buckets') ?? table.bucketCount),
    );
  checkCanColocate(table);
  expect('bucket count', group.sequence.length, table.bucketCount);
  // A rule's count is the cause of any mismatch of its partitions, so it is named first.
  if (table.partitionRule) checkDynamicBuckets();
  for (const { tablets } of partitions) expect('bucket count', group.sequence.length, tablets.length);
  expect('number of bucket columns', group.bucketTypes.length, table.bucketColumns.length);
  table.bucketColumns.forEach((position, index) => {
    const { name, type } = table.columns[position]!;
    const wanted = group.bucketTypes[index]!;
    if (!canShareGroup(type, wanted)) expect(`bucket column ${name} to have type`, typeName(wanted), typeName(type));
  });
  for (const { replicaCount } of [table, ...partitions])
    expect('replica allocation', replicaAllocation(group.replicaCount), replicaAllocation(replicaCount));
  expect('replica allocation', allocationOf(group), allocationOf(table));
  checkDynamicBuckets();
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
    taggedAllocation: table.taggedAllocation,
    sequence,
    tableIds: [],
  };
}

/** The table with its tablets assigned to the group's backends. A dropped partition of another shape stays put. */
function following(table: Table, { id, sequence, replicaCount, taggedAllocation }: Group): Table {
  const follow = (partition: Partition): Partition =>
    partition.tablets.length === sequence.length ? { ...placedOn(partition, sequence), replicaCount } : partition;
  const partitionRule = table.partitionRule && { ...table.partitionRule, replicaCount };
  return {
    ...table,
    groupId: id,
    replicaCount,
    taggedAllocation,
    partitionRule,
    partitions: table.partitions.map(follow),
  };
}

export function joinGroup(state: CatalogState, group: Group, table: Table): Edit[] {
  checkFitsGroup(state, group, table, undroppedPartitions(table));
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
export function resequence(
  state: CatalogState,
  group: Group,
  sequence: Group['sequence'],
  replicaCount = sequence[0]!.length,
): Edit[] {
  const changed = { ...group, sequence, replicaCount };
  return [put(changed), ...state.membersOf(group).map((table) => put(following(table, changed)))];
}
