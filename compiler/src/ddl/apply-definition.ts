/**
 * Turns a statement that defines something into edits of the catalog, by Doris's rules.
 *
 * Nothing changes until the caller commits the edits, so a statement that is refused leaves no trace.
 */
import { ColoError, refused } from '#shared/errors';
import { BOOLEAN, MAX_VARCHAR_BYTES, type SqlType } from '#shared/types';
import { bindQuery } from '../bind/bind-query.ts';
import { bindView, databaseNameOf } from '../bind/bind-relation.ts';
import type { View } from '../schema/model.ts';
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
import { alterTable, checkNameIsFree, createTable, truncateTable } from '../schema/table-ddl.ts';
import { checkDistinctNames, checkName, sameName } from '../schema/table-schema.ts';
import { createTableSql } from '../schema/table-sql.ts';
import type { Statement, StatementOf } from '../syntax/ast.ts';
import type { Definition, TableDefinition } from '../syntax/ast-definitions.ts';
import { parseStatements } from '../syntax/parse-statement.ts';
import { type DefinitionContext, databaseOf, tableOf } from './context.ts';

const DEFINITION_KINDS: Readonly<Record<Definition['kind'], true>> = {
  createDatabase: true,
  dropDatabase: true,
  createTable: true,
  createTableLike: true,
  createTableAs: true,
  createView: true,
  dropTable: true,
  dropView: true,
  truncate: true,
  alterTable: true,
  recover: true,
  eraseRecycled: true,
};

export const isDefinition = (statement: Statement): statement is Definition => statement.kind in DEFINITION_KINDS;

function defineView(context: DefinitionContext, statement: StatementOf<'createView'>): Edit[] {
  const { state } = context;
  const database = databaseOf(context, statement.table);
  const existing = state.findRelation(database.id, statement.table.name);
  if (existing && statement.ifNotExists) return [];
  const replaced = statement.replaces && existing?.kind === 'view' ? existing : undefined;
  if (!replaced) checkNameIsFree(state, database.id, statement.table.name);
  const id = replaced?.id ?? state.allocateId();
  const view: View = {
    kind: 'view',
    id,
    databaseId: database.id,
    name: statement.table.name,
    columnNames: [],
    text: statement.text,
    defaultDatabase: context.database,
  };
  const { output } = bindView(view, context.bindingContext());
  const columnNames = statement.columnNames ?? output.map((column) => column.name);
  if (columnNames.length !== output.length)
    throw refused(`The view's query has ${output.length} columns, but ${columnNames.length} names are given`);
  checkDistinctNames(columnNames);
  return [put({ ...view, columnNames })];
}

function dropRelation(
  context: DefinitionContext,
  { kind, table: name, ifExists, isForced }: StatementOf<'dropTable' | 'dropView'>,
): Edit[] {
  const { state } = context;
  const databaseName = databaseNameOf(name, context.database);
  if (ifExists && !state.findDatabase(databaseName)) return [];
  const relation = state.findRelation(state.database(databaseName).id, name.name);
  if (!relation && ifExists) return [];
  if (!relation) throw new ColoError('tableMissingOnDrop', `Unknown table '${databaseName}.${name.name}'`);
  if ((relation.kind === 'view') !== (kind === 'dropView'))
    throw refused(`${name.name} is a ${relation.kind}: use DROP ${relation.kind.toUpperCase()}`);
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

/** For a CREATE TABLE AS, the edits make the table and leave it empty. */
export function applyDefinition(statement: Definition, context: DefinitionContext): Edit[] {
  const { state } = context;
  switch (statement.kind) {
    case 'createDatabase': {
      const { name, ifNotExists } = statement;
      checkName(name, 'database');
      if (!state.findDatabase(name) && !sameName(name, 'information_schema'))
        return [put({ kind: 'database', id: state.allocateId(), name })];
      if (ifNotExists) return [];
      throw new ColoError('databaseExists', `Can't create database '${name}'; database exists`);
    }
    case 'dropDatabase': {
      const database = state.findDatabase(statement.name);
      if (!database && !statement.ifExists)
        throw new ColoError('databaseMissingOnDrop', `Can't drop database '${statement.name}'; database doesn't exist`);
      return database ? dropDatabase(state, database, statement.isForced, context.nowMs) : [];
    }
    case 'createTable':
    case 'createTableLike':
    case 'createTableAs': {
      const database = databaseOf(context, statement.table);
      if (statement.ifNotExists && state.findRelation(database.id, statement.table.name)) return [];
      return createTable(context, database, statement.table.name, definitionOf(context, statement));
    }
    case 'createView':
      return defineView(context, statement);
    case 'dropTable':
    case 'dropView':
      return dropRelation(context, statement);
    case 'truncate':
      return truncateTable(context, tableOf(context, statement.table), statement.partitions);
    case 'alterTable':
      return alterTable(context, tableOf(context, statement.table), statement.change);
    case 'recover': {
      const { what, target } = statement;
      if (what === 'database') return recoverDatabase(state, target.name, statement);
      if (what === 'table') return recoverTable(state, databaseOf(context, target), target.name, statement);
      return recoverPartition(state, tableOf(context, target), statement.partition!, statement);
    }
    case 'eraseRecycled':
      return eraseRecycled(context, statement);
  }
}

/** As in Doris, the source's DDL is replayed, so the copy joins the group of that name in its own database. */
function definitionLike(context: DefinitionContext, { source }: StatementOf<'createTableLike'>): TableDefinition {
  const table = tableOf(context, source);
  const [replayed] = parseStatements(createTableSql(table, context.state.groupOf(table)));
  return (replayed!.statement as StatementOf<'createTable'>).definition;
}

function definitionOfQuery(
  context: DefinitionContext,
  { definition, columnNames, query }: StatementOf<'createTableAs'>,
): TableDefinition {
  const { output } = bindQuery(query, context.bindingContext());
  if (columnNames && columnNames.length !== output.length)
    throw refused(`The query has ${output.length} columns, but ${columnNames.length} names are given`);

  const keyNames = [...(definition.keys?.columns ?? []), ...(definition.partitioning?.columns ?? [])];
  const columns = output.map((column, index) => {
    const columnName = columnNames?.[index] ?? column.name;
    const mustBeKeyable = index === 0 || keyNames.some((key) => sameName(key, columnName));
    const stored: SqlType =
      column.type.kind === 'string' && mustBeKeyable ? { kind: 'varchar', length: MAX_VARCHAR_BYTES } : column.type;
    return { name: columnName, type: stored.kind === 'null' ? BOOLEAN : stored, isNullable: true };
  });
  return { ...definition, columns };
}

function definitionOf(
  context: DefinitionContext,
  statement: StatementOf<'createTable' | 'createTableLike' | 'createTableAs'>,
): TableDefinition {
  if (statement.kind === 'createTable') return statement.definition;
  return statement.kind === 'createTableLike'
    ? definitionLike(context, statement)
    : definitionOfQuery(context, statement);
}
