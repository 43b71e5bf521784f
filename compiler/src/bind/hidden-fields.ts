/** How a statement reads the hidden columns of a UNIQUE table. A scan has them only where one is asked for. */
import { getOrCreate } from '#shared/collections';
import { isHiddenName } from '#shared/files/hidden-columns';
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { ScanNode } from '#shared/plan/nodes';
import { TINYINT } from '#shared/types';
import type { Columns } from '../logical/builders.ts';
import { castTo } from '../logical/expressions.ts';
import { hiddenColumnsOf } from '../schema/hidden-columns.ts';
import type { Table } from '../schema/model.ts';
import { walk } from './bind-sources.ts';
import { type Context, settingOf } from './environment.ts';
import type { Field } from './scope.ts';

const namingStatements = new WeakMap<object, boolean>();

function namesHiddenColumn(root: object): boolean {
  return getOrCreate(namingStatements, root, () => {
    let isNamed = false;
    walk(root, (node) => {
      isNamed ||= node.kind === 'name' && isHiddenName(node.parts.at(-1)!);
    });
    return isNamed;
  });
}

export function withHiddenColumns(scan: ScanNode, table: Table, columns: Columns): ScanNode {
  const hidden = hiddenColumnsOf(table).map(({ name, type }) => columns.create(name, type));
  const all = [...scan.columns, ...hidden];
  return hidden.length === 0 ? scan : { ...scan, columns: all, output: all, hiddenCount: hidden.length };
}

/** A row that deletes its key may have NULL in any other column. */
export const withDeletedRows = (scan: ScanNode): ScanNode => ({ ...scan, keepsDeleted: true, notNullIds: [] });

/** The scan of a UNIQUE table as the session's variables and the statement ask for it, and its hidden fields. */
export function revealHidden(plain: ScanNode, table: Table, context: Context): { scan: ScanNode; fields: Field[] } {
  const { root, environment } = context;
  // A view keeps the columns that it was made with.
  const isShown = settingOf(context, 'show_hidden_columns') === true && context.viewIds.length === 0;
  const rows = isShown || settingOf(context, 'skip_delete_sign') ? withDeletedRows(plain) : plain;
  const isNeeded = isShown || context.changedTableId === table.id || (root !== undefined && namesHiddenColumn(root));
  if (!isNeeded) return { scan: rows, fields: [] };

  const scan = withHiddenColumns(rows, table, environment.columns);
  const fields: Field[] = scan.columns.slice(table.columns.length).map((column) => ({
    name: column.name,
    expr: column.name === DELETE_SIGN ? castTo(column, TINYINT) : column,
  }));
  const position = scan.sequence?.position;
  if (position !== undefined) fields.push({ name: HIDDEN_SEQUENCE, expr: scan.columns[position]! });
  return { scan, fields: fields.map((field) => ({ ...field, isHidden: !isShown })) };
}
