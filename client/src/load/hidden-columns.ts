/** The hidden columns that a file may fill, read off a table's CREATE statement. */
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import { BOOLEAN } from '#shared/types';
import { type Column, typeNamed } from './columns.ts';

/** Follows SELECT. The query then also reads the rows that delete a key. */
export const WITH_DELETED_KEYS = '/*+ SET_VAR(show_hidden_columns = true) */ ';

export interface HiddenColumns {
  readonly deleteSign?: Column;
  /** Set where the table keeps its sequence in a hidden column. */
  readonly sequence?: Column;
  /** That of the column with the table's sequence, hidden or not. */
  readonly sequenceName?: string;
}

export function hiddenColumnsIn(createSql: string): HiddenColumns {
  if (!/^UNIQUE KEY\(/m.test(createSql)) return {};
  const [, kind, value] = /^"function_column\.sequence_(col|type)" = "(.*)"/m.exec(createSql) ?? [];
  const deleteSign = { name: DELETE_SIGN, type: BOOLEAN, isRequired: false, defaultText: '0' };
  if (kind !== 'type') return { deleteSign, sequenceName: value };
  const sequence = { name: HIDDEN_SEQUENCE, type: typeNamed(value!), isRequired: false, defaultText: null };
  return { deleteSign, sequence, sequenceName: HIDDEN_SEQUENCE };
}

export const sequenceHeader = ({ sequence }: HiddenColumns): Record<string, string> =>
  sequence ? { 'function_column.sequence_col': sequence.name } : {};
