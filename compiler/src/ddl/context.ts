import { databaseNameOf, resolveTable } from '../bind/bind-relation.ts';
import type { Context } from '../bind/environment.ts';
import type { DdlContext } from '../schema/ddl-context.ts';
import type { Database, Table } from '../schema/model.ts';
import type { TableName } from '../syntax/ast.ts';

export interface DefinitionContext extends DdlContext {
  /** The current database. */
  readonly database: string | undefined;
  /** A fresh context for binding the query of a view or of a CREATE TABLE AS. */
  readonly bindingContext: () => Context;
}

export const databaseOf = ({ state, database }: DefinitionContext, name: Pick<TableName, 'database'>): Database =>
  state.database(databaseNameOf(name, database));

export function tableOf({ state, database }: DefinitionContext, name: TableName): Table {
  return resolveTable(state, name, database);
}
