/** Brings the records of an earlier release up to date as they are read, so that a migration rewrites nothing. */
import type { Table } from '#compiler/schema/model';
import { type Edit, put } from '#compiler/schema/state';

/** Release 0.1.0 gave columns no ids. No statement of it could move a column, so their positions serve. */
function withColumnIds(table: Table): Table {
  const columns = table.columns.map((column, id) => ({ ...column, id }));
  return { ...table, columns, nextColumnId: columns.length };
}

export function upgraded(edit: Edit): Edit {
  if (edit.op !== 'put' || edit.entity.kind !== 'table') return edit;
  return edit.entity.nextColumnId === undefined ? put(withColumnIds(edit.entity)) : edit;
}
