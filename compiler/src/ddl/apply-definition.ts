/**
 * Turns a statement that defines something into edits of the catalog, by Doris's rules.
 *
 * Nothing changes until the caller commits the edits, so a statement that is refused leaves no trace.
 */
import { ColoError, refused } from '#shared/errors';
import { databaseNameOf, resolveRelation } from '../bind/bind-relation.ts';
import { settingOf } from '../bind/environment.ts';
import { checkGeneratedExpressions } from '../bind/written-rows.ts';
import { nameProblem, warnOfRefusals } from '../schema/doris-rules.ts';
import { checkName, sameName } from '../schema/names.ts';
import { readReplicas } from '../schema/properties.ts';
import {
  binEntries,
  dropDatabase,
  dropTable,
  erase,
  recoverDatabase,
  recoverPartition,
  recoverTable,
} from '../schema/recycle-bin.ts';
import { type Edit, put, remove } from '../schema/state.ts';
import { createTable, truncateTable } from '../schema/table-ddl.ts';
import type { Statement, StatementOf } from '../syntax/ast.ts';
import type { Definition, TableDefinition } from '../syntax/ast-definitions.ts';
import { alterGroup } from './alter-group.ts';
import { alterTable } from './alter-table.ts';
import { type DefinitionContext, databaseOf, tableOf } from './context.ts';
import { definitionAs, definitionLike, definitionOfAsyncView } from './derived-tables.ts';
import { dropStatistics, setStatistics } from './statistics.ts';
import { createSyncView } from './sync-views.ts';
import { defineView } from './views.ts';

const DEFINITION_KINDS: Readonly<Record<Definition['kind'], true>> = {
  createDatabase: true,
  alterDatabase: true,
  dropDatabase: true,
  createTable: true,
  createTableLike: true,
  createTableAs: true,
  createView: true,
  commentView: true,
  createAsyncView: true,
  createSyncView: true,
  dropAsyncView: true,
  dropTable: true,
  dropView: true,
  truncate: true,
  alterTable: true,
  alterGroup: true,
  recover: true,
  eraseRecycled: true,
  setStatistics: true,
  dropStatistics: true,
};

export const isDefinition = (statement: Statement): statement is Definition => statement.kind in DEFINITION_KINDS;

const DROPPED_KINDS = { dropTable: 'table', dropView: 'view', dropAsyncView: 'materialized view' } as const;

function dropRelation(
  context: DefinitionContext,
  { kind, table: name, ifExists, isForced }: StatementOf<'dropTable' | 'dropView' | 'dropAsyncView'>,
): Edit[] {
  const { state } = context;
  const databaseName = databaseNameOf(name, context.database);
  if (ifExists && !state.findDatabase(databaseName)) return [];
  const relation = state.findRelation(state.database(databaseName).id, name.name);
  if (!relation && ifExists) return [];
  if (!relation) throw new ColoError('tableMissingOnDrop', `Unknown table '${databaseName}.${name.name}'`);
  const actual = relation.kind === 'table' && relation.viewSource ? 'materialized view' : relation.kind;
  if (actual !== DROPPED_KINDS[kind]) throw refused(`${name.name} is a ${actual}: use DROP ${actual.toUpperCase()}`);
  return relation.kind === 'view' ? [remove(relation)] : dropTable(state, relation, isForced, context.nowMs);
}

function eraseRecycled(context: DefinitionContext, { idName, id }: StatementOf<'eraseRecycled'>): Edit[] {
  const { state } = context;
  const field = ({ dbid: 'databaseId', tableid: 'tableId', partitionid: 'partitionId' } as const)[idName.toLowerCase()];
  if (typeof field !== 'string')
    throw refused(`DROP CATALOG RECYCLE BIN takes 'DbId', 'TableId' or 'PartitionId', not '${idName}'`);
  const entries = binEntries(state).filter((entry) => entry[field] === id);
  if (entries.length === 0) throw refused(`The recycle bin has nothing with ${idName} ${id}`);
  return erase(state, entries);
}

const isDatabaseNameTaken = ({ state }: DefinitionContext, name: string): boolean =>
  state.findDatabase(name) !== undefined || sameName(name, 'information_schema');
const databaseExists = (name: string): ColoError =>
  new ColoError('databaseExists', `Can't create database '${name}'; database exists`);

function createDatabase(
  context: DefinitionContext,
  { name, ifNotExists, properties }: StatementOf<'createDatabase'>,
): Edit[] {
  checkName(name, 'database');
  warnOfRefusals(context, [nameProblem(name, 'database')]);
  if (properties) readReplicas(properties, context.onGap);
  if (!isDatabaseNameTaken(context, name))
    return [put({ kind: 'database', id: context.state.allocateId(), name, properties })];
  if (ifNotExists) return [];
  throw databaseExists(name);
}

function alterDatabase(
  context: DefinitionContext,
  { name, newName, properties = new Map(), quota }: StatementOf<'alterDatabase'>,
): Edit[] {
  const database = context.state.database(name);
  if (quota) {
    context.warn('The quota is kept and shown, but Colo does not enforce it');
    return [put({ ...database, quotas: { ...database.quotas, [quota.of]: quota.amount } })];
  }
  if (newName === undefined) {
    // One way to give the replicas takes the place of the other.
    const setsReplicas = readReplicas(properties, context.onGap) !== undefined;
    const kept = [...(database.properties ?? [])].filter(([key]) => !(setsReplicas && key.startsWith('replication_')));
    return [put({ ...database, properties: new Map([...kept, ...properties]) })];
  }
  checkName(newName, 'database');
  warnOfRefusals(context, [nameProblem(newName, 'database')]);
  if (isDatabaseNameTaken(context, newName)) throw databaseExists(newName);
  return [put({ ...database, name: newName })];
}

function checkPartitionColumns(context: DefinitionContext, { columns, partitioning }: TableDefinition): void {
  const nullable = columns.find(
    ({ name, isNullable }) => isNullable && partitioning?.keys.some(({ column }) => sameName(column, name)),
  );
  if (nullable && !settingOf(context.bindingContext(), 'allow_partition_column_nullable'))
    throw refused(
      `The partition column ${nullable.name} must be NOT NULL while allow_partition_column_nullable is off`,
    );
}

/** For a CREATE TABLE AS, the edits make the table and leave it empty. */
export function applyDefinition(statement: Definition, context: DefinitionContext): Edit[] {
  const { state } = context;
  switch (statement.kind) {
    case 'createDatabase':
      return createDatabase(context, statement);
    case 'alterDatabase':
      return alterDatabase(context, statement);
    case 'dropDatabase': {
      const database = state.findDatabase(statement.name);
      if (!database && !statement.ifExists)
        throw new ColoError('databaseMissingOnDrop', `Can't drop database '${statement.name}'; database doesn't exist`);
      return database ? dropDatabase(state, database, statement.isForced, context.nowMs) : [];
    }
    case 'createTable':
    case 'createTableLike':
    case 'createTableAs':
    case 'createAsyncView': {
      const database = databaseOf(context, statement.table);
      if (statement.ifNotExists && state.findRelation(database.id, statement.table.name)) return [];
      const viewSource =
        statement.kind === 'createAsyncView'
          ? { query: statement.text, defaultDatabase: context.database, refresh: statement.refresh }
          : undefined;
      const definition = definitionOf(context, statement);
      checkPartitionColumns(context, definition);
      const edits = createTable(context, database, statement.table.name, definition, viewSource);
      for (const edit of edits)
        if (edit.op === 'put' && edit.entity.kind === 'table')
          checkGeneratedExpressions(edit.entity, context.bindingContext());
      return edits;
    }
    case 'createView':
      return defineView(context, statement);
    case 'commentView': {
      const view = resolveRelation(state, statement.table, context.database);
      if (view.kind !== 'view') throw refused(`${view.name} is a table: use ALTER TABLE`);
      return [put({ ...view, comment: statement.comment })];
    }
    case 'createSyncView':
      return createSyncView(context, statement);
    case 'dropAsyncView':
    case 'dropTable':
    case 'dropView':
      return dropRelation(context, statement);
    case 'truncate':
      return truncateTable(context, tableOf(context, statement.table), statement);
    case 'alterTable':
      return alterTable(context, tableOf(context, statement.table), statement.changes);
    case 'alterGroup':
      return alterGroup(statement, context);
    case 'recover': {
      const { what, target } = statement;
      if (what === 'database') return recoverDatabase(state, target.name, statement);
      if (what === 'table') return recoverTable(state, databaseOf(context, target), target.name, statement);
      return recoverPartition(state, tableOf(context, target), statement.partition!, statement);
    }
    case 'eraseRecycled':
      return eraseRecycled(context, statement);
    case 'setStatistics':
      return setStatistics(context, statement);
    case 'dropStatistics':
      return dropStatistics(context, statement);
  }
}

function definitionOf(
  context: DefinitionContext,
  statement: StatementOf<'createTable' | 'createTableLike' | 'createTableAs' | 'createAsyncView'>,
): TableDefinition {
  switch (statement.kind) {
    case 'createTable':
      return statement.definition;
    case 'createTableLike':
      return definitionLike(context, statement);
    case 'createTableAs':
      return definitionAs(context, statement);
    case 'createAsyncView':
      return definitionOfAsyncView(context, statement);
  }
}
