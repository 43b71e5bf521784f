/** A table's columns, and which field of a file goes to which. */
import { refused } from '#shared/errors';
import { hiddenColumnError, isDeleteSign, isHiddenName } from '#shared/files/hidden-columns';
import { decimalType, MAX_VARCHAR_BYTES, type SqlType, STRING, scaleOf } from '#shared/types';
import { counted, quoteName } from '#shared/values/format';
import { ask } from '../connection/ask.ts';
import type { SqlClient } from '../connection/sql-client.ts';
import { type Family, familyNamed } from './complex-columns.ts';
import type { ReadOptions, TableName } from './options.ts';
import { type Field, refusedAt, type Source } from './source.ts';

export interface Column {
  readonly name: string;
  readonly type: SqlType;
  /** Set for a type whose values are passed on as text, and that is not text itself. */
  readonly family?: Family;
  /** NOT NULL, and neither has it a default nor does the server fill it. */
  readonly isRequired: boolean;
  readonly defaultText: string | null;
  /** Set where that default is the server's present time. */
  readonly defaultsToNow?: boolean;
}

/** For each field of a file: its column, or that it is left out, must be empty, or is a delete sign that must not be set. */
export type Target = Column | 'ignored' | 'empty' | 'deleteSign';

/** In `--columns`, a field to leave out. */
export const SKIPPED = '-';

const SIMPLE_KINDS = [
  'boolean',
  'tinyint',
  'smallint',
  'int',
  'bigint',
  'largeint',
  'float',
  'double',
  'date',
] as const;

/** A type as DESC or a user writes it. One that is not known here is passed on as text, for the server to judge. */
export function typeNamed(text: string): SqlType {
  const [, word = '', first, second] =
    /^\s*([a-z]+?)(?:v[23])?\b\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+))?)?/.exec(text.toLowerCase()) ?? [];
  if (word === 'decimal' || word === 'numeric')
    return decimalType(Number(first ?? 38), Number(second ?? (first ? 0 : 9)));
  if (word === 'datetime') return { kind: word, scale: Number(first ?? 0) };
  if (word === 'char' || word === 'varchar') return { kind: word, length: Number(first ?? MAX_VARCHAR_BYTES) };
  const kind = SIMPLE_KINDS.find((simple) => simple === (word === 'integer' ? 'int' : word));
  return kind ? { kind } : STRING;
}

export const sqlName = ({ database, table }: TableName): string => `${quoteName(database)}.${quoteName(table)}`;

/** Empty for what the server will not show as a table, such as an asynchronous materialized view. */
export async function createSqlOf(client: SqlClient, name: TableName): Promise<string> {
  return (await ask(client, `SHOW CREATE TABLE ${sqlName(name)}`)).rows[0]?.['Create Table'] ?? '';
}

export async function describeTable(client: SqlClient, name: TableName): Promise<Column[]> {
  const columns: Column[] = [];
  for (const row of await client.query(`DESC ${sqlName(name)}`)) {
    const type = typeNamed(row.Type!);
    let defaultText = row.Default ?? null;
    const defaultsToNow = type.kind.startsWith('date') && /^CURRENT_/i.test(defaultText ?? '');
    if (defaultsToNow)
      defaultText = (
        await client.query(`SELECT ${type.kind === 'date' ? 'CURDATE()' : `NOW(${scaleOf(type)})`} AS t`)
      )[0]!.t!;
    columns.push({
      name: row.Field!,
      type,
      family: familyNamed(row.Type!),
      isRequired: /^no/i.test(row.Null!) && defaultText === null && !/AUTO_INCREMENT|GENERATED/.test(row.Extra ?? ''),
      defaultText,
      defaultsToNow,
    });
  }
  return columns;
}

const loosely = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_.\-\ufeff]/g, '');

/** Finds by name. Letter case never matters; spacing does only where it tells two names apart. */
export function nameFinder<T extends { readonly name: string }>(items: readonly T[]): (name: string) => T | undefined {
  const exact = new Map(items.map((item) => [item.name.toLowerCase(), item]));
  const loose = new Map<string, T | undefined>();
  for (const item of items) loose.set(loosely(item.name), loose.has(loosely(item.name)) ? undefined : item);
  loose.delete('');
  return (name) => exact.get(name.trim().toLowerCase()) ?? loose.get(loosely(name));
}

export const listed = (items: readonly { readonly name: string }[]): string =>
  items.map(({ name }) => quoteName(name)).join(', ');

/** The file's fields, renamed by `--columns`. Separated text has had that done already, since it sets the width. */
export function namedFields({ name, kind, fields }: Source, { columns }: ReadOptions): readonly Field[] {
  if (!columns || kind === 'csv') return fields;
  if (columns.length !== fields.length)
    throw refusedAt(
      name,
      undefined,
      `--columns has ${counted(columns.length, 'name')}, but the fields are ${listed(fields)}`,
    );
  return fields.map((field, index) => ({ ...field, name: columns[index]! }));
}

function strayTarget(source: Source, name: string): Target {
  if (isDeleteSign(name.trim())) return 'deleteSign';
  if (isHiddenName(name.trim())) throw hiddenColumnError(name, `${source.name}; to leave it out, use --columns`);
  return 'ignored';
}

/** An unknown field is left out only if no column goes without, since it might be that column misspelt. */
export function matchFields(
  source: Source,
  columns: readonly Column[],
  hidden: readonly Column[],
  options: ReadOptions,
  note: (text: string) => void,
): Target[] {
  const find = nameFinder([...columns, ...hidden]);
  const fields = namedFields(source, options);
  const targets = fields.map(({ name }): Target => (name === '' ? 'empty' : (find(name) ?? strayTarget(source, name))));
  const extra = fields.filter(({ name }, index) => targets[index] === 'ignored' && name !== SKIPPED);
  const missing = columns.filter((column) => !targets.includes(column));
  const fail = (cause: string): Error => refused(`${source.name}: ${cause}`);

  const { refusal } = fields.find((field, index) => field.refusal && targets[index] !== 'ignored') ?? {};
  if (refusal) throw fail(`${refusal.message}; to leave it out, use --columns`);
  const twice = [...columns, ...hidden].find((column) => targets.indexOf(column) !== targets.lastIndexOf(column));
  if (twice) throw fail(`two fields are named ${quoteName(twice.name)}; name each field with --columns`);
  if (fields.length === 0) return targets;
  const mayIgnore = options.ignoreExtraColumns || (missing.length === 0 && !options.columns);
  if (missing.length === columns.length || (extra.length > 0 && !mayIgnore)) {
    throw fail(
      `the table has no column ${listed(extra)}${missing.length > 0 ? `, and the file has no ${listed(missing)}` : ''}; name each field's column with --columns, or use --ignore-extra-columns`,
    );
  }
  const required = missing.filter((column) => column.isRequired);
  if (required.length > 0) throw fail(`the file lacks ${listed(required)}, which is NOT NULL and has no default`);
  if (extra.length > 0) note(`${source.name}: left out ${listed(extra)}, which the table lacks`);
  if (missing.length > 0) note(`${source.name}: has no ${listed(missing)}; the table's defaults apply`);
  return targets;
}
