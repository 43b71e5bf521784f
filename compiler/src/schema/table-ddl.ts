/** Creating and truncating tables, as functions from the catalog's state to edits. A refusal changes nothing. */
import { ColoError, refused } from '#shared/errors';
import type { TableDefinition } from '../syntax/ast-definitions.ts';
import { estimatedBucketCount } from './auto-buckets.ts';
import type { DdlContext } from './ddl-context.ts';
import { partitionProblems, refuseAsDoris, tableProblems, warnOfRefusals } from './doris-rules.ts';
import { checkCanColocate, checkFitsGroup, joinGroup, newGroup } from './groups.ts';
import { addRollup, warnOfUnbuilt } from './index-ddl.ts';
import {
  type Database,
  type Group,
  livePartitions,
  type Partition,
  type Table,
  temporaryPartitions,
  type ViewSource,
} from './model.ts';
import { checkName } from './names.ts';
import { inRangeOrder } from './partition-bounds.ts';
import { findPartitions, newPartitions, withoutPartitions, withPartitions } from './partition-ddl.ts';
import { withPartitionRule } from './partition-rule.ts';
import { PartitionSet } from './partition-set.ts';
import { Placer } from './placement.ts';
import { DEFAULT_REPLICA_COUNT, readReplicas, readTableProperties } from './properties.ts';
import { type CatalogState, type Edit, put } from './state.ts';
import { checkSequence, resolveColumns, resolveSchema } from './table-schema.ts';

const EXTERNAL_ENGINES = ['jdbc', 'elasticsearch', 'hive', 'iceberg', 'paimon'];
/** Older clusters still have such tables, so their files are read. */
const RETIRED_ENGINES = ['mysql', 'odbc', 'broker'];

export function checkNameIsFree(state: CatalogState, databaseId: number, name: string): void {
  checkName(name, 'table');
  if (state.findRelation(databaseId, name)) throw new ColoError('tableExists', `Table '${name}' already exists`);
}

/** The one partition of an unpartitioned table has the table's name. */
export function withTableName(table: Table, name: string): Table {
  if (table.partitionKind !== 'all') return { ...table, name };
  const [first] = livePartitions(table);
  const follow = (one: Partition): Partition => (one === first || one.name === table.name ? { ...one, name } : one);
  return { ...table, name, partitions: table.partitions.map(follow) };
}

export function warnOfInert({ warn }: DdlContext, clauses: readonly string[]): void {
  for (const clause of clauses) warn(`${clause} only tunes Doris's storage: Colo keeps it, but it has no effect`);
}

export const propertyClauses = (keys: readonly string[]): string[] => keys.map((key) => `The property "${key}"`);

type Identity = Pick<Table, 'kind' | 'id' | 'databaseId' | 'name' | 'statistics' | 'createdAtMs'>;

const newIdentity = ({ state, nowMs }: DdlContext, database: Database, name: string): Identity => ({
  kind: 'table',
  id: state.allocateId(),
  databaseId: database.id,
  name,
  statistics: [],
  createdAtMs: nowMs,
});

/** To a plan, its rows are in no particular place, as those of a RANDOM table with a bucket on every backend. */
function externalTable(context: DdlContext, database: Database, name: string, definition: TableDefinition): Table {
  const { engine = 'olap', comment, properties, brokerProperties } = definition;
  if (RETIRED_ENGINES.includes(engine))
    context.warn(`Doris no longer creates tables with ENGINE = ${engine.toUpperCase()}`);
  else if (!EXTERNAL_ENGINES.includes(engine))
    throw refused(`An external table cannot have ENGINE = ${engine.toUpperCase()}`);
  if (definition.keys || definition.rollups || definition.indexes.length > 0 || definition.isTemporary)
    throw refused('An external table has no key, rollup or index, and cannot be TEMPORARY');
  const columns = resolveColumns(definition);
  const shape = { bucketCount: context.availableIds.length, replicaCount: 1 };
  return {
    ...newIdentity(context, database, name),
    ...shape,
    columns,
    nextColumnId: columns.length,
    model: 'duplicate',
    keyCount: 0,
    partitionKind: 'all',
    partitionColumns: [],
    bucketColumns: [],
    isAutoBucketed: false,
    comment,
    indexes: [],
    properties,
    external: { engine, brokerProperties },
    partitions: [new Placer(context).partition({ name, bounds: { kind: 'all' } }, shape, undefined, context.nowMs)],
  };
}

/** The group that a new table asks for, which is made if there is none. */
function groupFor(
  { state }: DdlContext,
  placer: Placer,
  table: Table,
  groupName: string | undefined,
): Group | undefined {
  const existing = groupName ? state.findGroup(table.databaseId, groupName) : undefined;
  if (existing) checkFitsGroup(state, existing, table, []);
  else placer.checkCanPlace(table.replicaCount);
  if (existing || !groupName) return existing;
  checkCanColocate(table);
  return newGroup(state, groupName, table, placer.sequence(table.bucketCount, table.replicaCount));
}

/** With a `viewSource`, the table is an asynchronous materialized view. */
export function createTable(
  context: DdlContext,
  database: Database,
  name: string,
  definition: TableDefinition,
  viewSource?: ViewSource,
): Edit[] {
  const { state, nowMs, onGap } = context;
  checkNameIsFree(state, database.id, name);
  if (definition.isExternal || (definition.engine ?? 'olap') !== 'olap')
    return [put(externalTable(context, database, name, definition))];
  const schema = resolveSchema(definition, viewSource !== undefined);
  const { replicas, groupName, kept, inert } = readTableProperties(definition.properties, onGap);
  checkSequence(schema, kept);
  const bare: Table = {
    ...newIdentity(context, database, name),
    ...schema,
    bucketCount: (context.isRunning && schema.isAutoBucketed && estimatedBucketCount(kept)) || schema.bucketCount,
    ...(replicas ?? readReplicas(database.properties ?? new Map(), onGap) ?? { replicaCount: DEFAULT_REPLICA_COUNT }),
    properties: kept,
    partitions: [],
    viewSource,
    isTemporary: definition.isTemporary || undefined,
  };
  if (bare.automaticPartitioning && context.isRunning) refuseAsDoris(context, partitionProblems(bare));
  const empty = (definition.rollups ?? []).reduce((table, rollup) => addRollup(context, table, rollup), bare);

  const placer = new Placer(context);
  const group = groupFor(context, placer, empty, groupName);
  const site = { placer, group, others: new PartitionSet(), bucketCount: empty.bucketCount };
  const partitions: Partition[] = definition.partitioning?.partitions.flatMap((entry) =>
    newPartitions(context, empty, entry, site),
  ) ?? [placer.partition({ name, bounds: { kind: 'all' } }, empty, group?.sequence, nowMs)];
  const table = withPartitionRule(context, { ...empty, partitions: inRangeOrder(partitions) }, { placer, group });
  warnOfRefusals(context, tableProblems(table));
  for (const text of schema.indexes) warnOfUnbuilt(context, text);
  const hasComments = schema.comment !== undefined || schema.columns.some((column) => column.comment !== undefined);
  warnOfInert(context, [
    ...(definition.engine ? ['ENGINE'] : []),
    ...(hasComments ? ['COMMENT'] : []),
    ...(schema.sortColumnIds ? ['CLUSTER BY'] : []),
    ...propertyClauses(inert),
  ]);
  return group ? joinGroup(state, group, table) : [put(table)];
}

export function truncateTable(
  context: DdlContext,
  table: Table,
  { partitions: names, isForced }: { readonly partitions?: readonly string[]; readonly isForced: boolean },
): Edit[] {
  const placer = new Placer(context);
  const emptied = findPartitions(table, names).filter(({ isNotional }) => !isNotional);
  // New ids, so that a load into the old partition cannot commit into the new one.
  const emptyLike = (old: Partition): Partition =>
    placer.partition(
      old,
      { bucketCount: old.tablets.length, replicaCount: old.replicaCount },
      old.tablets.map((tablet) => tablet.backendIds),
      context.nowMs,
    );
  const dropped = names ? emptied : [...emptied, ...temporaryPartitions(table)];
  const without = withoutPartitions(table, dropped, context.nowMs, isForced || !context.isRunning);
  const truncated = withPartitions(without, emptied.map(emptyLike));
  return [put({ ...truncated, statistics: names ? table.statistics : [] })];
}
