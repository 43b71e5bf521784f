/** Statements that create, drop and recover databases, tables and views. */

import { bindQuery } from '#compiler/bind/bind-query';
import { bindView, databaseNameOf } from '#compiler/bind/bind-relation';
import type { View } from '#compiler/schema/model';
import {
  binEntries,
  dropDatabase,
  dropTable,
  erase,
  recoverDatabase,
  recoverPartition,
  recoverTable,
} from '#compiler/schema/recycle-bin';
import { type Edit, put, remove } from '#compiler/schema/state';
import { alterTable, checkNameIsFree, createTable, type DdlContext, truncateTable } from '#compiler/schema/table-ddl';
import { checkDistinctNames, checkName, sameName } from '#compiler/schema/table-schema';
import { createTableSql } from '#compiler/schema/table-sql';
import type { StatementOf } from '#compiler/syntax/ast';
import type { TableDefinition } from '#compiler/syntax/ast-definitions';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { ColoError, refused } from '#shared/errors';
import { BOOLEAN, MAX_VARCHAR_BYTES, type SqlType } from '#shared/types';
import { availableBackends } from '../cluster/view.ts';
import { insert } from './insert.ts';
import type { Session } from './session.ts';

export type Definition = StatementOf<
  | 'createDatabase'
  | 'dropDatabase'
  | 'createTable'
  | 'createTableLike'
  | 'createView'
  | 'dropTable'
  | 'dropView'
  | 'truncate'
  | 'alterTable'
  | 'recover'
  | 'eraseRecycled'
>;

export function isRemoval(statement: Definition): boolean {
  if (statement.kind === 'alterTable') return statement.change.kind === 'dropPartition';
  return ['dropDatabase', 'dropTable', 'truncate', 'eraseRecycled'].includes(statement.kind);
}

function ddlContext(session: Session): DdlContext {
  const view = session.services.membership.view();
  return {
    state: view.state,
    availableIds: availableBackends(view),
    nowMs: view.nowMs,
    warn: (message) => session.warnings.push(message),
  };
}

function defineView(session: Session, statement: StatementOf<'createView'>): Edit[] {
  const { catalog } = session.services;
  const database = session.databaseOf(statement.table);
  const existing = catalog.findRelation(database.id, statement.table.name);
  if (existing && statement.ifNotExists) return [];
  const replaced = statement.replaces && existing?.kind === 'view' ? existing : undefined;
  if (!replaced) checkNameIsFree(catalog, database.id, statement.table.name);
  const id = replaced?.id ?? catalog.allocateId();
  const view: View = {
    kind: 'view',
    id,
    databaseId: database.id,
    name: statement.table.name,
    columnNames: [],
    text: statement.text,
    defaultDatabase: session.database,
  };
  const { output } = bindView(view, session.bindingContext());
  const columnNames = statement.columnNames ?? output.map((column) => column.name);
  if (columnNames.length !== output.length)
    throw refused(`The view's query has ${output.length} columns, but ${columnNames.length} names are given`);
  checkDistinctNames(columnNames);
  return [put({ ...view, columnNames })];
}

function dropRelation(
  session: Session,
  { kind, table: name, ifExists, isForced }: StatementOf<'dropTable' | 'dropView'>,
): Edit[] {
  const { catalog } = session.services;
  const databaseName = databaseNameOf(name, session.database);
  if (ifExists && !catalog.findDatabase(databaseName)) return [];
  const relation = catalog.findRelation(catalog.database(databaseName).id, name.name);
  if (!relation && ifExists) return [];
  if (!relation) throw new ColoError('tableMissingOnDrop', `Unknown table '${databaseName}.${name.name}'`);
  if ((relation.kind === 'view') !== (kind === 'dropView'))
    throw refused(`${name.name} is a ${relation.kind}: use DROP ${relation.kind.toUpperCase()}`);
  return relation.kind === 'view' ? [remove(relation)] : dropTable(catalog, relation, isForced, Date.now());
}

function eraseRecycled(session: Session, { idName, id }: StatementOf<'eraseRecycled'>): Edit[] {
  const { catalog } = session.services;
  const field = ({ dbid: 'databaseId', tableid: 'tableId', partitionid: 'partitionId' } as const)[idName.toLowerCase()];
  if (typeof field !== 'string')
    throw refused(`DROP CATALOG RECYCLE BIN takes 'DbId', 'TableId' or 'PartitionId', not '${idName}'`);
  const entries = binEntries(catalog).filter((entry) => entry[field] === id);
  if (entries.length === 0) throw refused(`The recycle bin has nothing with ${idName} ${id}`);
  return erase(catalog, entries);
}

export function definitionEdits(session: Session, statement: Definition): Edit[] {
  const { catalog } = session.services;
  switch (statement.kind) {
    case 'createDatabase': {
      const { name, ifNotExists } = statement;
      checkName(name, 'database');
      if (!catalog.findDatabase(name) && !sameName(name, 'information_schema'))
        return [put({ kind: 'database', id: catalog.allocateId(), name })];
      if (ifNotExists) return [];
      throw new ColoError('databaseExists', `Can't create database '${name}'; database exists`);
    }
    case 'dropDatabase': {
      const database = catalog.findDatabase(statement.name);
      if (!database && !statement.ifExists)
        throw new ColoError('databaseMissingOnDrop', `Can't drop database '${statement.name}'; database doesn't exist`);
      return database ? dropDatabase(catalog, database, statement.isForced, Date.now()) : [];
    }
    case 'createTable':
    case 'createTableLike': {
      const database = session.databaseOf(statement.table);
      if (statement.ifNotExists && catalog.findRelation(database.id, statement.table.name)) return [];
      return createTable(
        ddlContext(session),
        database,
        statement.table.name,
        statement.kind === 'createTable' ? statement.definition : definitionLike(session, statement),
      );
    }
    case 'createView':
      return defineView(session, statement);
    case 'dropTable':
    case 'dropView':
      return dropRelation(session, statement);
    case 'truncate':
      return truncateTable(ddlContext(session), session.table(statement.table), statement.partitions);
    case 'alterTable':
      return alterTable(ddlContext(session), session.table(statement.table), statement.change);
    case 'recover': {
      const { what, target } = statement;
      if (what === 'database') return recoverDatabase(catalog, target.name, statement);
      if (what === 'table') return recoverTable(catalog, session.databaseOf(target), target.name, statement);
      return recoverPartition(catalog, session.table(target), statement.partition!, statement);
    }
    case 'eraseRecycled':
      return eraseRecycled(session, statement);
  }
}

/** As in Doris, the source's DDL is replayed, so the copy joins the group of that name in its own database. */
function definitionLike(session: Session, { source }: StatementOf<'createTableLike'>): TableDefinition {
  const table = session.table(source);
  const [replayed] = parseStatements(createTableSql(table, session.services.catalog.groupOf(table)));
  return (replayed!.statement as StatementOf<'createTable'>).definition;
}

/** Returns how many rows were inserted. If that fails, the table is gone again. */
export async function createTableAs(
  session: Session,
  { table: name, ifNotExists, definition, columnNames, query }: StatementOf<'createTableAs'>,
): Promise<number> {
  const { catalog } = session.services;
  const database = session.databaseOf(name);
  if (ifNotExists && catalog.findRelation(database.id, name.name)) return 0;
  const { output } = bindQuery(query, session.bindingContext());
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
  catalog.commit(createTable(ddlContext(session), database, name.name, { ...definition, columns }));
  const { id } = session.table(name);
  try {
    return (await insert(session, { kind: 'insert', table: name, source: query })).write.acceptedRows;
  } catch (error) {
    catalog.commit(erase(catalog, [{ databaseId: database.id, tableId: id }]), 'removal');
    throw error;
  }
}
