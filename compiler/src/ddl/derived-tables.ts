/** Tables whose columns come from elsewhere: LIKE, CREATE TABLE AS, and materialized views. */
import { assert, refused } from '#shared/errors';
import { inputsOf, type PlanNode } from '#shared/plan/nodes';
import { BOOLEAN, familyOf, MAX_VARCHAR_BYTES, type SqlType } from '#shared/types';
import { bindQuery } from '../bind/bind-query.ts';
import { canBeBucketType, canBeKeyType } from '../schema/column-types.ts';
import { columnsNamedIn } from '../schema/columns.ts';
import { findRollup, rollupsOf, withRollup } from '../schema/index-ddl.ts';
import { sameName } from '../schema/names.ts';
import { WITHOUT_KEYS } from '../schema/properties.ts';
import { type Edit, put } from '../schema/state.ts';
import { createTableSql } from '../schema/table-sql.ts';
import type { StatementOf } from '../syntax/ast.ts';
import type { ColumnDefinition, TableDefinition } from '../syntax/ast-definitions.ts';
import { SKETCH_FAMILIES } from '../syntax/parse-column.ts';
import { parseStatements } from '../syntax/parse-statement.ts';
import { type DefinitionContext, tableOf } from './context.ts';

/** As in Doris, the source's DDL is replayed, so the copy joins the group of that name in its own database. */
export function definitionLike(
  context: DefinitionContext,
  { source, rollups, isTemporary }: StatementOf<'createTableLike'>,
): TableDefinition {
  const table = tableOf(context, source);
  if (table.viewSource) throw refused(`${table.name} is a materialized view, so no table can be LIKE it`);
  const copied = {
    ...table,
    isTemporary,
    rollups: rollups === 'all' ? table.rollups : rollups.map((name) => findRollup(table, name)),
  };
  const [replayed] = parseStatements(createTableSql(copied, context.state.groupOf(table)), { onGap: context.onGap });
  assert(replayed?.statement.kind === 'createTable', "a table's DDL is a CREATE TABLE");
  return replayed.statement.definition;
}

function columnsOfQuery(
  context: DefinitionContext,
  { definition, columnNames, query }: StatementOf<'createTableAs' | 'createAsyncView'>,
): ColumnDefinition[] {
  const { output } = bindQuery(query, context.bindingContext());
  if (columnNames && columnNames.length !== output.length)
    throw refused(`The query has ${output.length} columns, but ${columnNames.length} names are given`);
  const { keys, partitioning } = definition;
  const keyNames = [...(keys?.columns ?? []), ...(partitioning?.keys.map(({ column }) => column) ?? [])];
  const truncated = partitioning?.keys.find(({ call }) => call)?.column;
  return output.map((column, index) => {
    const name = columnNames?.[index] ?? column.name;
    const mustBeKeyable = index === 0 || keyNames.some((key) => sameName(key, name));
    // The result of a function that Colo does not know has some type, and nothing says that it is a wrong one.
    const isText = column.type.kind === 'string' || familyOf(column.type) === 'unknown';
    const isBucketColumn = definition.distribution?.columns.some((other) => sameName(other, name));
    const needsVarchar = isText && (mustBeKeyable || (isBucketColumn && column.type.kind === 'opaque'));
    const type: SqlType = needsVarchar ? { kind: 'varchar', length: MAX_VARCHAR_BYTES } : column.type;
    const isNullable = !SKETCH_FAMILIES.includes(familyOf(type) ?? '') && !sameName(truncated ?? '', name);
    return { name, type: type.kind === 'null' ? BOOLEAN : type, isNullable };
  });
}

/** Unlike other tables, one that is made from a query is hashed by its first column unless it says otherwise. */
export function definitionAs(context: DefinitionContext, statement: StatementOf<'createTableAs'>): TableDefinition {
  const columns = columnsOfQuery(context, statement);
  const [{ name, type }] = columns as [ColumnDefinition];
  const distribution = statement.definition.distribution ?? (canBeBucketType(type) ? { columns: [name] } : undefined);
  return { ...statement.definition, columns, distribution };
}

/** An asynchronous view is a DUPLICATE table, RANDOM unless it says otherwise, and without a key if none can be chosen. */
export function definitionOfAsyncView(
  context: DefinitionContext,
  statement: StatementOf<'createAsyncView'>,
): TableDefinition {
  const { distribution = { columns: [] }, properties } = statement.definition;
  const columns = columnsOfQuery(context, statement);
  const keyless = canBeKeyType(columns[0]!.type) ? [] : [[WITHOUT_KEYS, 'true'] as const];
  return { ...statement.definition, columns, distribution, properties: new Map([...properties, ...keyless]) };
}

const scannedIds = (node: PlanNode): number[] =>
  node.kind === 'scan' ? [node.tableId] : inputsOf(node).flatMap(scannedIds);

/** A synchronous view is a rollup of the one table that its query reads. */
export function createSyncView(
  context: DefinitionContext,
  { table: { name }, ifNotExists, query, text }: StatementOf<'createSyncView'>,
): Edit[] {
  const [tableId, ...others] = scannedIds(bindQuery(query, context.bindingContext()));
  const table = tableId === undefined ? undefined : context.state.tables.get(tableId);
  if (!table || others.length > 0)
    throw refused(
      'A synchronous materialized view reads exactly one table. For an asynchronous one, add BUILD, REFRESH or DISTRIBUTED BY',
    );
  if (ifNotExists && rollupsOf(table).some((rollup) => rollup.name === name)) return [];
  return [
    put(withRollup(table, { name, columnIds: columnsNamedIn(text, table.columns).map(({ id }) => id), query: text })),
  ];
}
