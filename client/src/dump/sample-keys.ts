/** Which columns a table may be sampled by, so that the most joins keep their matches. */
import { parseStatements } from '#compiler/syntax/parse-statement';
import { groupBy } from '#shared/collections';
import { messageOf, refused } from '#shared/errors';
import { isExact, isText, type SqlType, scaleOf, typeName } from '#shared/types';
import type { Definition } from './definitions.ts';
import type { TableColumns } from './server-constraints.ts';

/** Column names, in the table's own spelling. */
export type Key = readonly string[];

export interface SourceTable {
  readonly name: string;
  readonly rows: number;
  /** Without arrays, JSON and the like, which are no keys. */
  readonly columns: readonly { readonly name: string; readonly type: SqlType }[];
  readonly bucketKey: Key;
  /** Empty for a DUPLICATE table. */
  readonly uniqueKey: Key;
  readonly group?: string;
}

export interface ForeignKey {
  readonly child: TableColumns;
  readonly parent: TableColumns;
}

const columnNamed = ({ columns }: Pick<SourceTable, 'columns'>, name: string) =>
  columns.find((column) => column.name.toLowerCase() === name.toLowerCase());

export function sourceTableOf({ name, sql }: Definition, rows: number): SourceTable {
  try {
    const statement = parseStatements(sql, { onGap: () => {} })[0]?.statement;
    if (statement?.kind !== 'createTable') throw refused('it is not a CREATE TABLE');
    const { distribution, keys, properties } = statement.definition;
    const columns = statement.definition.columns.filter(({ type }) => type.kind !== 'opaque');
    const keyOf = (names: Key = []): Key => names.flatMap((one) => columnNamed({ columns }, one)?.name ?? []);
    return {
      ...{ name, rows, columns },
      bucketKey: keyOf(distribution?.columns),
      uniqueKey: keys?.model === 'duplicate' ? [] : keyOf(keys?.columns),
      group: properties.get('colocate_with') || undefined,
    };
  } catch (error) {
    throw refused(
      `The definition of ${name} cannot be read (${messageOf(error)}); pick the other tables with --tables`,
    );
  }
}

/** `table.column`, where either name may have dots of its own. */
function columnAt(tables: readonly SourceTable[], flag: string, text: string): { table: string; column: string } {
  for (const table of tables) {
    const column = text.startsWith(`${table.name}.`) && columnNamed(table, text.slice(table.name.length + 1));
    if (column) return { table: table.name, column: column.name };
  }
  throw refused(`${flag} takes TABLE.COLUMN, and no table of the dump has ${text} as a column of a plain type`);
}

/** By table. Several columns of one table are one key. */
export function givenKeys(tables: readonly SourceTable[], texts: readonly string[]): Map<string, Key> {
  const columns = texts.map((text) => columnAt(tables, '--sample-by', text));
  const byTable = groupBy(columns, ({ table }) => table);
  return new Map([...byTable].map(([table, own]) => [table, own.map(({ column }) => column)]));
}

export function givenForeignKey(tables: readonly SourceTable[], text: string): ForeignKey {
  const [child, parent, ...more] = text.split('=').map((side) => {
    const { table, column } = columnAt(tables, '--foreign-keys', side.trim());
    return { table, columns: [column] };
  });
  if (!child || !parent || more.length > 0)
    throw refused(`--foreign-keys takes CHILD.COLUMN=PARENT.COLUMN, not ${text}`);
  return { child, parent };
}

/** In the tables' own spelling. Undefined if one of its tables is not in the dump. */
export function resolvedForeignKey(tables: readonly SourceTable[], key: ForeignKey): ForeignKey | undefined {
  const [child, parent] = [key.child, key.parent].map(({ table: name, columns }) => {
    const table = tables.find((one) => one.name === name);
    const found = columns.flatMap((column) => (table && columnNamed(table, column)?.name) ?? []);
    return found.length === columns.length ? { table: name, columns: found } : undefined;
  });
  return child && parent && { child, parent };
}

/** The columns of `to` that equal `key` of `from`. Undefined unless `key` lies within `from`. */
export function keyAcross(key: Key, from: TableColumns, to: TableColumns): Key | undefined {
  const across = key.flatMap((column) => to.columns[from.columns.indexOf(column)] ?? []);
  return key.length > 0 && across.length === key.length ? across : undefined;
}

export const isSameKey = (a: Key | undefined, b: Key | undefined): boolean =>
  a !== undefined && JSON.stringify(a) === JSON.stringify(b);

/** Keys with the same result print equal values alike, and so hash them alike. 1.5 and 1.50 would not. */
export function spellingOf(table: SourceTable, key: Key): string {
  const types = key.map((name) => columnNamed(table, name)!.type);
  return types.map((type) => (isText(type) ? 'text' : isExact(type) ? scaleOf(type) : typeName(type))).join();
}

/**
 * The best first: its group's bucket columns, what it shares with a table whose key is `chosen` already, a foreign key
 * to a table that is still to be sampled, its bucket columns, and its unique key. `sampled` has the largest table first.
 */
export function candidateKeys(
  table: SourceTable,
  sampled: readonly SourceTable[],
  chosen: ReadonlyMap<string, Key>,
  foreignKeys: readonly ForeignKey[],
): Key[] {
  const others = sampled.filter((other) => other !== table);
  const isColocated = table.group !== undefined && others.some(({ group }) => group === table.group);
  const links = (from: string, to: string): ForeignKey[] =>
    foreignKeys.filter(({ child, parent }) => child.table === from && parent.table === to);
  const shared = others.flatMap(({ name }) => {
    const key = chosen.get(name) ?? [];
    return [
      ...links(name, table.name).map(({ child, parent }) => keyAcross(key, child, parent)),
      ...links(table.name, name).map(({ child, parent }) => keyAcross(key, parent, child)),
    ];
  });
  const references = others.flatMap(({ name }) =>
    chosen.has(name) ? [] : links(table.name, name).map(({ child }) => child.columns),
  );
  const keys = [
    isColocated || references.some((key) => isSameKey(key, table.bucketKey)) ? table.bucketKey : undefined,
    ...shared,
    ...references,
    table.bucketKey,
    table.uniqueKey,
  ];
  return keys.filter(
    (key, index): key is Key => !!key?.length && keys.findIndex((other) => isSameKey(key, other)) === index,
  );
}
