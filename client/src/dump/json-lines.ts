/**
 * A table's rows as JSON Lines, in the server's own digits. Unlike CSV, every Doris release reads that the same way,
 * and NULL, an empty string and the text \N cannot be confused.
 */
import { isUtf8 } from 'node:buffer';
import { refused } from '#shared/errors';
import { DELETE_SIGN } from '#shared/plan/hidden-columns';
import { isNumeric } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { isColo } from '../connection/ask.ts';
import type { SqlClient } from '../connection/sql-client.ts';
import { typeNamed } from '../load/columns.ts';
import { familyNamed, isNestedFamily, textSql } from '../load/complex-columns.ts';
import { hiddenColumnsIn, WITH_DELETED_KEYS } from '../load/hidden-columns.ts';
import type { Definition } from './definitions.ts';

/** Doris answers a SELECT of these with NULL or with raw bytes. */
const OPAQUE_TYPE = /^(?:quantile_state|agg_state)\b/i;
/** Not `inf` or `nan`, which are written as strings. */
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const CHUNK_LENGTH = 256 * 1024;

export interface DumpedColumn {
  readonly name: string;
  /** What is selected for it. */
  readonly sql: string;
  readonly isNumber: boolean;
  /** Set when `sql` gives JSON. */
  readonly isNested: boolean;
}

/** Which of a table's rows are read. */
export interface RowChoice {
  readonly hint?: string;
  readonly condition?: string;
}

/** The rows that delete a key. With a sequence they hold off a late row that has a lower one. */
export const DELETED_KEYS: RowChoice = { hint: WITH_DELETED_KEYS, condition: `${DELETE_SIGN} = 1` };

export async function dumpedColumns(client: SqlClient, { name: table, sql }: Definition): Promise<DumpedColumn[]> {
  const { sequence } = hiddenColumnsIn(sql);
  const hasExactJson = await isColo(client);
  const listed = (await client.query(`DESC ${quoteName(table)}`)).map(({ Field, Type }) => {
    if (OPAQUE_TYPE.test(Type!))
      throw refused(`${table}.${Field} has the type ${Type}, which has no text; pick the other tables with --tables`);
    return {
      name: Field!,
      sql: hasExactJson && /^jsonb?$/i.test(Type!) ? `colo_exact_json(${quoteName(Field!)})` : textSql(Field!, Type!),
      isNumber: isNumeric(typeNamed(Type!)),
      isNested: isNestedFamily(familyNamed(Type!)),
    };
  });
  if (!sequence) return listed;
  return [...listed, { name: sequence.name, sql: sequence.name, isNumber: isNumeric(sequence.type), isNested: false }];
}

export async function* jsonLines(
  client: SqlClient,
  table: string,
  columns: readonly DumpedColumn[],
  { hint = '', condition }: RowChoice,
): AsyncGenerator<{ text: string; rowCount: number }> {
  const keys = columns.map(({ name }, index) => `${index === 0 ? '{' : ','}${JSON.stringify(name)}:`);
  const jsonOf = (bytes: Buffer | null, { name, isNumber, isNested }: DumpedColumn): string => {
    if (bytes === null) return 'null';
    const value = bytes.toString();
    if (value.includes('\ufffd') && !isUtf8(bytes)) throw refused(`${table}.${name} has a value that is not UTF-8`);
    return isNested || (isNumber && JSON_NUMBER.test(value)) ? value : JSON.stringify(value);
  };
  let [text, rowCount] = ['', 0];
  // The client library refuses some column names, such as __proto__.
  const names = columns.map(({ sql }, index) => `${sql} AS c${index}`).join(', ');
  const where = condition === undefined ? '' : ` WHERE ${condition}`;
  for await (const cells of client.rawRows(`SELECT ${hint}${names} FROM ${quoteName(table)}${where}`)) {
    for (const [index, column] of columns.entries()) text += keys[index] + jsonOf(cells[index]!, column);
    text += '}\n';
    rowCount++;
    if (text.length < CHUNK_LENGTH) continue;
    yield { text, rowCount };
    [text, rowCount] = ['', 0];
  }
  yield { text, rowCount };
}
