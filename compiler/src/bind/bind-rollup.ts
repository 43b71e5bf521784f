/** `FROM t INDEX name`. No rollup or synchronous materialized view is built, so its rows are computed from its table. */
import { unsupported } from '#shared/errors';
import type { PlanNode } from '#shared/plan/nodes';
import { aggregateOf, projectOf } from '../logical/builders.ts';
import type { Rollup, Table } from '../schema/model.ts';
import type { TableReference } from '../syntax/ast.ts';
import { parseQuery } from '../syntax/parse-query.ts';
import { parseFragment } from '../syntax/parse-statement.ts';
import { bindQuery } from './bind-query.ts';
import { type Context, rootContext } from './environment.ts';

/** `rows` has every column of the table, folded if the table is an AGGREGATE one. */
export function rollupRows(table: Table, { columnIds }: Rollup, rows: PlanNode): PlanNode {
  const output = columnIds.map((id) => rows.output[table.columns.findIndex((column) => column.id === id)]!);
  if (rows.kind !== 'aggregate') return projectOf(rows, output, output);
  const keys = rows.groups.filter((key) => output.includes(key));
  return projectOf(aggregateOf(rows.input, keys, rows.aggregates), output, output);
}

/** The table may have been renamed since the view was made, so the view's FROM gives way to `reference`. */
export function syncViewRows(
  text: string,
  reference: TableReference,
  database: string,
  { environment }: Context,
): PlanNode {
  const query = parseFragment(text, parseQuery, { onGap: environment.onGap });
  const { body } = query;
  if (body.kind !== 'select' || body.from?.kind !== 'table') throw unsupported(`reading ${reference.index} by name`);
  const from = { ...reference, index: undefined, alias: body.from.alias ?? body.from.table.name };
  return bindQuery({ ...query, body: { ...body, from }, orderBy: [] }, rootContext(environment, database));
}
