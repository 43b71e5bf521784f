/** The keys that a table declares, from SHOW CONSTRAINTS. That prints names without quotes. */
import { quoteName } from '#shared/values/format';
import { ask } from '../connection/ask.ts';
import type { SqlClient } from '../connection/sql-client.ts';

export interface TableColumns {
  readonly table: string;
  readonly columns: readonly string[];
}

export interface Constraint extends TableColumns {
  readonly name: string;
  readonly type: string;
  /** For a foreign key. */
  readonly parent?: TableColumns;
}

const DEFINITION = /^(PRIMARY KEY|UNIQUE|FOREIGN KEY) \((.*?)\)(?: REFERENCES (.*) \((.*)\))?$/s;

/** Without foreign keys into other databases. */
export async function readConstraints(client: SqlClient, database: string, table: string): Promise<Constraint[]> {
  const { rows } = await ask(client, `SHOW CONSTRAINTS FROM ${quoteName(table)}`);
  return rows.flatMap(({ Name: name, Definition: definition }) => {
    const [, type, columns, parentName, parentColumns] = DEFINITION.exec(definition ?? '') ?? [];
    if (!name || !type || !columns) return [];
    const constraint = { name, type, table, columns: columns.split(', ') };
    if (!parentName || !parentColumns) return constraint;
    const prefix = [`internal.${database}.`, `${database}.`].find((text) => parentName.startsWith(text));
    return prefix
      ? { ...constraint, parent: { table: parentName.slice(prefix.length), columns: parentColumns.split(', ') } }
      : [];
  });
}

export function constraintSql({ table, name, type, columns, parent }: Constraint): string {
  const list = (names: readonly string[]): string => `(${names.map(quoteName).join(', ')})`;
  const reference = parent ? ` REFERENCES ${quoteName(parent.table)} ${list(parent.columns)}` : '';
  return `ALTER TABLE ${quoteName(table)} ADD CONSTRAINT ${quoteName(name)} ${type} ${list(columns)}${reference}`;
}
