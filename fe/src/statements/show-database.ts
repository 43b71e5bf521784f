/** SHOW statements about one database. */

import { propertiesSql } from '#compiler/schema/table-sql';
import {
  isSystemDatabase,
  SYSTEM_DATABASE,
  SYSTEM_TABLE_NAMES,
  systemRows,
} from '#compiler/session/information-schema';
import type { ShowSubject } from '#compiler/syntax/ast';
import { quoteName } from '#shared/values/format';
import { byName, type Listing, listing, textRows } from './listing.ts';
import type { Session } from './session.ts';

type DatabaseSubject = Extract<
  ShowSubject,
  { kind: 'tables' | 'fullTables' | 'viewNames' | 'tableStatus' | 'createDatabase' | 'programs' }
>;

/** The columns of information_schema.tables from ENGINE on, as SHOW names them. */
const STATUS_COLUMNS = `Engine Version Row_format Rows Avg_row_length Data_length Max_data_length Index_length Data_free
  Auto_increment Create_time Update_time Check_time Collation Checksum Create_options Comment`;

export function showDatabase(session: Session, subject: DatabaseSubject): Listing {
  // Triggers, events, procedures and stored functions: Colo has none.
  if (subject.kind === 'programs') return listing('Db Name Type', []);
  const database = isSystemDatabase(subject.database ?? session.database) ? undefined : session.databaseOf(subject);
  const name = database?.name ?? SYSTEM_DATABASE;
  const tables = database
    ? byName(session.state.schema.relationsOf(database.id)).map((relation) => [
        relation.name,
        relation.kind === 'view' ? 'VIEW' : 'BASE TABLE',
      ])
    : SYSTEM_TABLE_NAMES.map((table) => [table, 'SYSTEM VIEW']);
  switch (subject.kind) {
    case 'createDatabase': {
      const properties = database?.properties?.size ? `\n${propertiesSql(database.properties)}` : '';
      return {
        columns: ['Database', 'Create Database'],
        rows: [[name, `CREATE DATABASE ${quoteName(name)}${properties}`]],
      };
    }
    case 'tables':
      return { columns: [`Tables_in_${name}`], rows: tables.map(([table]) => [table]) };
    case 'viewNames':
      return {
        columns: [`Tables_in_${name}`],
        rows: tables.flatMap(([table, type]) => (type === 'VIEW' ? [[table]] : [])),
      };
    case 'fullTables':
      return { columns: [`Tables_in_${name}`, 'Table_type'], rows: tables };
    case 'tableStatus': {
      const known = textRows(systemRows('tables', session.bindingContext())).filter(([, schema]) => schema === name);
      const statuses = new Map(known.map(([, , table, , ...status]) => [table, status]));
      const unknown = STATUS_COLUMNS.split(/\s+/).map(() => undefined);
      return listing(
        `Name ${STATUS_COLUMNS}`,
        tables.map(([table]) => [table, ...(statuses.get(table) ?? unknown)]),
      );
    }
  }
}
