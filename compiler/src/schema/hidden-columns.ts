/** The sequence of a UNIQUE table, and the hidden columns that such a table has besides those it lists. */
import { refused } from '#shared/errors';
import { DELETE_SIGN, HIDDEN_SEQUENCE, VERSION_COLUMN } from '#shared/plan/hidden-columns';
import type { ScanNode } from '#shared/plan/nodes';
import { BIGINT, BOOLEAN, type SqlType } from '#shared/types';
import { parseFragment } from '../syntax/parse-statement.ts';
import { parseType } from '../syntax/parse-type.ts';
import type { Table, TableColumn } from './model.ts';
import { positionsOf, sameName } from './names.ts';
import { MERGE_ON_WRITE, SEQUENCE_COLUMN, SEQUENCE_TYPE } from './properties.ts';

type TableShape = Pick<Table, 'model' | 'columns' | 'properties'>;

function readSequenceType(text: string): SqlType {
  try {
    return parseFragment(text, parseType, { onGap: () => {} });
  } catch {
    throw refused(`The property "${SEQUENCE_TYPE}" must be a type, such as BIGINT or DATETIME, not "${text}"`);
  }
}

export function sequenceOf({ columns, properties }: TableShape): ScanNode['sequence'] {
  const [name, typeText] = [properties.get(SEQUENCE_COLUMN), properties.get(SEQUENCE_TYPE)];
  if (name === undefined) return typeText === undefined ? undefined : { type: readSequenceType(typeText) };
  const position = positionsOf(columns, [name], SEQUENCE_COLUMN)[0]!;
  return { type: columns[position]!.type, position };
}

/** Colo stores both kinds of UNIQUE table alike, but Doris allows more with this one. */
export const mergesOnWrite = ({ model, properties }: TableShape): boolean =>
  model === 'unique' && properties.get(MERGE_ON_WRITE)?.toLowerCase() !== 'false';

/** Those that rowsets may store. A sequence that one of the listed columns holds is not stored twice. */
export function hiddenColumnsOf(table: TableShape): TableColumn[] {
  if (table.model !== 'unique') return [];
  const sequence = sequenceOf(table);
  const isOwn = sequence !== undefined && sequence.position === undefined;
  return [
    { id: -1, name: DELETE_SIGN, type: BOOLEAN, isNullable: false },
    { id: -2, name: VERSION_COLUMN, type: BIGINT, isNullable: false },
    ...(isOwn ? [{ id: -3, name: HIDDEN_SEQUENCE, type: sequence.type, isNullable: true }] : []),
  ].filter(({ name }) => !table.columns.some((column) => sameName(column.name, name)));
}
