/** Creating and altering tables, as functions from the catalog's state to edits. A refusal changes nothing. */
import { ColoError, refused, unsupported } from '#shared/errors';
import type { Properties } from '../syntax/ast.ts';
import type {
  DistributionClause,
  PartitionDefinition,
  TableChange,
  TableDefinition,
} from '../syntax/ast-definitions.ts';
import type { GapHandler } from '../syntax/gaps.ts';
import { checkCanColocate, checkFitsGroup, joinGroup, leaveGroups, newGroup } from './groups.ts';
import { type Database, type Group, livePartitions, namesAt, type Partition, type Table } from './model.ts';
import { expandSeries, inRangeOrder, resolveBounds } from './partition-bounds.ts';
import { PartitionSet } from './partition-set.ts';
import { checkEnoughBackends, Placer } from './placement.ts';
import { DEFAULT_REPLICA_COUNT, readTableProperties } from './properties.ts';
import { type CatalogState, type Edit, put } from './state.ts';
import { bucketCountOf, checkName, resolveSchema, sameName } from './table-schema.ts';

export interface DdlContext {
  readonly state: CatalogState;
  /** The backends that may get new tablets. */
  readonly availableIds: readonly number[];
  readonly nowMs: number;
  readonly warn: (message: string) => void;
  readonly onGap: GapHandler;
}

export function checkNameIsFree(state: CatalogState, databaseId: number, name: string): void {
  checkName(name, 'table');
  if (state.findRelation(databaseId, name)) throw new ColoError('tableExists', `Table '${name}' already exists`);
}

export function findPartitions(table: Table, names: readonly string[] | undefined): Partition[] {
  const partitions = livePartitions(table);
  if (!names) return partitions;
  const [existing, wanted] = [partitions.map(({ name }) => name), names].map(
    (list) => new Set(list.map((name) => name.toLowerCase())),
  ) as [Set<string>, Set<string>];
  const unknown = names.find((name) => !existing.has(name.toLowerCase()));
  if (unknown !== undefined) throw refused(`Unknown partition '${unknown}' in table '${table.name}'`);
  return partitions.filter(({ name }) => wanted.has(name.toLowerCase()));
}

function warnOfInert({ warn }: DdlContext, clauses: readonly string[]): void {
  for (const clause of clauses) warn(`${clause} only tunes Doris's storage: Colo keeps it, but it has no effect`);
}

const propertyClauses = (keys: readonly string[]): string[] => keys.map((key) => `The property "${key}"`);

function newPartition(
  context: DdlContext,
  placer: Placer,
  table: Table,
  group: Group | undefined,
  others: PartitionSet,
  definition: PartitionDefinition,
  bucketCount: number,
): Partition {
  checkName(definition.name, 'partition');
  const named = { name: definition.name, bounds: resolveBounds(table, definition.values, others.bounds) };
  others.add(named, bucketCount);
  const { replicaCount = table.replicaCount, groupName, inert } = readTableProperties(definition.properties);
  if (groupName !== undefined) throw refused('A partition cannot have a colocation group of its own');
  for (const key of inert)
    context.warn(`The property "${key}" of partition ${definition.name} only tunes Doris's storage, and has no effect`);
  const partition = placer.partition(named, { bucketCount, replicaCount }, group?.sequence, context.nowMs);
  if (group) checkFitsGroup(context.state, group, table, [partition]);
  return partition;
}

export function createTable(
  context: DdlContext,
  database: Database,
  name: string,
  definition: TableDefinition,
): Edit[] {
  const { state, nowMs } = context;
  checkNameIsFree(state, database.id, name);
  const schema = resolveSchema(definition);
  const { replicaCount = DEFAULT_REPLICA_COUNT, groupName, kept, inert } = readTableProperties(definition.properties);
  const empty: Table = {
    kind: 'table',
    id: state.allocateId(),
    databaseId: database.id,
    name,
    ...schema,
    replicaCount,
    properties: kept,
    partitions: [],
    statistics: [],
    createdAtMs: nowMs,
  };

  const placer = new Placer(state, context.availableIds);
  let group = groupName ? state.findGroup(database.id, groupName) : undefined;
  if (group) checkFitsGroup(state, group, empty, []);
  else checkEnoughBackends(replicaCount, context.availableIds.length);
  if (groupName && !group) {
    checkCanColocate(empty);
    group = newGroup(state, groupName, empty, placer.sequence(empty.bucketCount, replicaCount));
  }

  const partitions: Partition[] = definition.partitioning
    ? []
    : [placer.partition({ name, bounds: { kind: 'all' } }, empty, group?.sequence, nowMs)];
  const earlier = new PartitionSet();
  for (const entry of definition.partitioning?.partitions ?? []) {
    for (const one of entry.kind === 'series' ? expandSeries(empty, entry) : [entry]) {
      partitions.push(newPartition(context, placer, empty, group, earlier, one, empty.bucketCount));
    }
  }
  const table = { ...empty, partitions: inRangeOrder(partitions) };
  const hasComments = schema.comment !== undefined || schema.columns.some((column) => column.comment !== undefined);
  warnOfInert(context, [
    ...(definition.hasEngine ? ['ENGINE'] : []),
    ...(hasComments ? ['COMMENT'] : []),
    ...schema.indexes,
    ...propertyClauses(inert),
  ]);
  return group ? joinGroup(state, group, table) : [put(table)];
}

export function truncateTable(
  context: DdlContext,
  table: Table,
  partitionNames: readonly string[] | undefined,
): Edit[] {
  const { state, nowMs } = context;
  const placer = new Placer(state, context.availableIds);
  const emptied = findPartitions(table, partitionNames);
  // New ids, so that a load into the old partition cannot commit into the new one.
  const emptyLike = (old: Partition): Partition =>
    placer.partition(
      old,
      { bucketCount: old.tablets.length, replicaCount: old.replicaCount },
      old.tablets.map((tablet) => tablet.backendIds),
      nowMs,
    );
  const partitions = table.partitions.map((partition) =>
    emptied.includes(partition) ? emptyLike(partition) : partition,
  );
  return [put({ ...table, partitions, statistics: partitionNames ? table.statistics : [] })];
}

function moveToGroup(context: DdlContext, table: Table, groupName: string): Edit[] {
  const { state } = context;
  if (groupName === (state.groupOf(table)?.name ?? '')) return [put(table)];
  const leaving = leaveGroups(state, [table]);
  if (groupName === '') return [...leaving, put({ ...table, groupId: undefined })];
  const existing = state.findGroup(table.databaseId, groupName);
  if (existing) return [...leaving, ...joinGroup(state, existing, table)];

  // A new group takes its sequence from the table, so that as little as possible has to move.
  checkCanColocate(table);
  const [first] = livePartitions(table);
  const sequence =
    first?.tablets.map((tablet) => tablet.backendIds) ??
    new Placer(state, context.availableIds).sequence(table.bucketCount, table.replicaCount);
  const shaped = { ...table, bucketCount: sequence.length, replicaCount: first?.replicaCount ?? table.replicaCount };
  return [...leaving, ...joinGroup(state, newGroup(state, groupName, shaped, sequence), shaped)];
}

function setProperties(context: DdlContext, table: Table, properties: Properties): Edit[] {
  const isDynamic = [...properties.keys()].some((key) => key.startsWith('dynamic_partition.'));
  const { replicaCount, groupName, kept, inert } = readTableProperties(
    isDynamic ? new Map([...table.properties, ...properties]) : properties,
  );
  let changed: Table = { ...table, properties: new Map([...table.properties, ...kept]) };
  warnOfInert(context, propertyClauses(inert.filter((key) => properties.has(key))));
  if (replicaCount !== undefined) {
    const group = context.state.groupOf(table);
    if (group)
      throw refused(
        `Table ${table.name} is in colocation group ${group.name}: change the replica count of all its tables with ALTER COLOCATE GROUP`,
      );
    checkEnoughBackends(replicaCount, context.availableIds.length);
    const isDefaultOnly = [...properties.keys()].some((key) => key.startsWith('default.'));
    if (table.partitionKind !== 'all' && !isDefaultOnly)
      throw unsupported(
        'changing the replica count of existing partitions: "default.replication_num" sets it for new ones',
      );
    // The maintenance loop adds or removes the replicas.
    changed = {
      ...changed,
      replicaCount,
      partitions:
        table.partitionKind === 'all'
          ? table.partitions.map((partition) => ({ ...partition, replicaCount }))
          : table.partitions,
    };
  }
  return groupName === undefined ? [put(changed)] : moveToGroup(context, changed, groupName);
}

function addPartition(
  context: DdlContext,
  table: Table,
  definition: PartitionDefinition,
  distribution: DistributionClause | undefined,
): Edit[] {
  const others = livePartitions(table);
  if (definition.ifNotExists && others.some((other) => sameName(other.name, definition.name))) return [];
  const bucketNames = namesAt(table, table.bucketColumns).join(', ');
  if (distribution && !sameName(distribution.columns.join(', '), bucketNames)) {
    throw refused(
      `A partition must have its table's bucket columns: expected (${bucketNames}), actual (${distribution.columns.join(', ')})`,
    );
  }
  const placer = new Placer(context.state, context.availableIds);
  const partition = newPartition(
    context,
    placer,
    table,
    context.state.groupOf(table),
    new PartitionSet(others),
    definition,
    bucketCountOf(distribution, table.bucketCount),
  );
  return [put({ ...table, partitions: inRangeOrder([...table.partitions, partition]) })];
}

export function alterTable(context: DdlContext, table: Table, change: TableChange): Edit[] {
  const replacing = (old: Partition, replacements: Partition[]): Edit[] => [
    put({
      ...table,
      partitions: table.partitions.flatMap((partition) => (partition === old ? replacements : partition)),
    }),
  ];
  switch (change.kind) {
    case 'setProperties':
      return setProperties(context, table, change.properties);
    case 'addPartition':
      return addPartition(context, table, change.partition, change.distribution);
    case 'rename': {
      checkNameIsFree(context.state, table.databaseId, change.name);
      const partitions = table.partitions.map((partition) =>
        table.partitionKind === 'all' ? { ...partition, name: change.name } : partition,
      );
      return [put({ ...table, name: change.name, partitions })];
    }
    case 'renamePartition': {
      const [partition] = findPartitions(table, [change.from]) as [Partition];
      const renamed = { ...partition, name: change.to };
      checkName(change.to, 'partition');
      new PartitionSet(livePartitions(table).filter((other) => other !== partition)).add(
        renamed,
        partition.tablets.length,
      );
      return replacing(partition, [renamed]);
    }
    case 'dropPartition': {
      if (table.partitionKind === 'all') throw refused(`Table ${table.name} is not partitioned`);
      if (change.ifExists && !livePartitions(table).some((partition) => sameName(partition.name, change.name)))
        return [];
      const [partition] = findPartitions(table, [change.name]) as [Partition];
      return replacing(partition, change.isForced ? [] : [{ ...partition, droppedAtMs: context.nowMs }]);
    }
  }
}
