/** SHOW statements that give definitions back: of tables, views, indexes and rollups. */

import { bindView, qualifiedViewText, resolveRelation } from '#compiler/bind/bind-relation';
import { rollupsOf } from '#compiler/schema/index-ddl';
import { indexOfText } from '#compiler/schema/index-sql';
import type { Table, View } from '#compiler/schema/model';
import { propertyListSql } from '#compiler/schema/properties';
import { createTableSql } from '#compiler/schema/table-sql';
import { CHARSET, COLLATION } from '#compiler/session/variables';
import type { TableName } from '#compiler/syntax/ast-query';
import { ColoError } from '#shared/errors';
import { nodesOf } from '#shared/plan/tree';
import { quoteName, quoteString } from '#shared/values/format';
import { byName, type Listing, listing } from './listing.ts';
import type { Session } from './session.ts';

function createViewSql(session: Session, view: View): string {
  const commented = (text: string, comment: string | undefined): string =>
    comment ? `${text} COMMENT ${quoteString(comment)}` : text;
  const columns = view.columnNames.map((name, at) => commented(quoteName(name), view.columnComments?.[at]));
  const head = commented(`CREATE VIEW ${quoteName(view.name)} (${columns.join(', ')})`, view.comment);
  return `${head} AS ${qualifiedViewText(view, session.bindingContext())};`;
}

export function showCreate(session: Session, name: TableName): Listing {
  const catalog = session.state.schema;
  const relation = resolveRelation(catalog, name, session.database);
  if (relation.kind === 'table')
    return {
      columns: ['Table', 'Create Table'],
      rows: [[relation.name, createTableSql(relation, catalog.groupOf(relation))]],
    };
  return {
    columns: ['View', 'Create View', 'character_set_client', 'collation_connection'],
    rows: [[relation.name, createViewSql(session, relation), CHARSET, COLLATION]],
  };
}

/** The views of a table's database that read it. */
export function showViews(session: Session, table: Table): Listing {
  const reads = (view: View): boolean => {
    try {
      return nodesOf(bindView(view, session.bindingContext())).some(
        (node) => node.kind === 'scan' && node.tableId === table.id,
      );
    } catch (error) {
      // A view whose table is gone reads nothing.
      if (error instanceof ColoError) return false;
      throw error;
    }
  };
  const views = session.state.schema.relationsOf(table.databaseId).filter((relation) => relation.kind === 'view');
  return {
    columns: ['View', 'Create View'],
    rows: byName(views.filter(reads)).map((view) => [view.name, createViewSql(session, view)]),
  };
}

export function showCreateRollup(table: Table, name: string): Listing {
  const query = rollupsOf(table).find((rollup) => rollup.name === name)?.query;
  const rows =
    query === undefined ? [] : [[table.name, name, `CREATE MATERIALIZED VIEW ${quoteName(name)} AS ${query}`]];
  return listing('TableName ViewName CreateStmt', rows);
}

/** As in Doris, these are the INDEX clauses, not the table's key. */
export function showIndexes(session: Session, name: TableName): Listing {
  const relation = resolveRelation(session.state.schema, name, session.database);
  const indexes = relation.kind === 'table' ? relation.indexes.map(indexOfText) : [];
  return listing(
    'Table Non_unique Key_name Seq_in_index Column_name Collation Cardinality Sub_part Packed Null Index_type Comment Properties',
    indexes.map(({ name, columns, method, comment, properties }) => [
      ...[relation.name, '', name, '', columns.join(), '', '', '', '', '', method, comment],
      properties.size === 0 ? '' : `(${propertyListSql(properties).join(', ')})`,
    ]),
  );
}
