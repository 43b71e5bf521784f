/** Runs definitions on a cluster: the compiler gives the edits, and the catalog commits them. */

import { withReplicaCount } from '#compiler/cluster/balance';
import { alterGroup } from '#compiler/ddl/alter-group';
import { applyDefinition } from '#compiler/ddl/apply-definition';
import type { DefinitionContext } from '#compiler/ddl/context';
import { erase } from '#compiler/schema/recycle-bin';
import type { Edit } from '#compiler/schema/state';
import type { StatementOf } from '#compiler/syntax/ast';
import type { Definition } from '#compiler/syntax/ast-definitions';
import { clusterDdlContext } from '../cluster/ddl-context.ts';
import { insert } from './insert.ts';
import type { QueryServices } from './services.ts';
import type { Session } from './session.ts';

export function isRemoval(statement: Definition): boolean {
  if (statement.kind === 'alterTable') return statement.changes.every(({ kind }) => kind === 'dropPartition');
  return ['dropDatabase', 'dropTable', 'truncate', 'eraseRecycled'].includes(statement.kind);
}

export function definitionEdits({ membership }: QueryServices, session: Session, statement: Definition): Edit[] {
  const view = membership.view();
  const context: DefinitionContext = {
    ...clusterDdlContext(view, (message) => session.warnings.push(message)),
    database: session.database,
    bindingContext: () => session.bindingContext(),
  };
  return statement.kind === 'alterGroup'
    ? alterGroup(statement, context, (group, replicaCount) => withReplicaCount(view, group, replicaCount))
    : applyDefinition(statement, context);
}

/** Returns how many rows were inserted. If that fails, the table is gone again. */
export async function createTableAs(
  services: QueryServices,
  session: Session,
  statement: StatementOf<'createTableAs'>,
): Promise<number> {
  const { catalog } = services;
  const edits = definitionEdits(services, session, statement);
  catalog.commit(edits);
  if (edits.length === 0) return 0;
  const { id, databaseId } = session.table(statement.table);
  try {
    return (await insert(services, session, { kind: 'insert', table: statement.table, source: statement.query })).write
      .acceptedRows;
  } catch (error) {
    catalog.commit(erase(catalog, [{ databaseId, tableId: id }]), 'removal');
    throw error;
  }
}
