/** Tables whose columns come from elsewhere: LIKE, CREATE TABLE AS, and asynchronous materialized views. */
import { assert, refused } from '#shared/errors';
import {
  familyOf,
  isNested,
  MAX_VARCHAR_BYTES,
  memberTypes,
  type SqlType,
  TINYINT,
  withMemberTypes,
} from '#shared/types';
import { bindQuery } from '../bind/bind-query.ts';
import { settingOf } from '../bind/environment.ts';
import { originOf } from '../logical/column-origins.ts';
import { canBeBucketType, canBeKeyType } from '../schema/column-types.ts';
import { findRollup } from '../schema/index-ddl.ts';
import { sameName } from '../schema/names.ts';
import { WITHOUT_KEYS } from '../schema/properties.ts';
import { createTableSql } from '../schema/table-sql.ts';
import type { StatementOf } from '../syntax/ast.ts';
import type { ColumnDefinition, TableDefinition } from '../syntax/ast-definitions.ts';
import { SKETCH_FAMILIES } from '../syntax/parse-column.ts';
import { parseStatements } from '../syntax/parse-statement.ts';
import { type DefinitionContext, tableOf } from './context.ts';
import { storedNames } from './query-columns.ts';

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

function withoutNullType(type: SqlType): SqlType {
  if (isNested(type)) return withMemberTypes(type, memberTypes(type).map(withoutNullType));
  return type.kind === 'null' ? TINYINT : type;
}

function columnsOfQuery(
  context: DefinitionContext,
  { definition, columnNames, query }: StatementOf<'createTableAs' | 'createAsyncView'>,
): ColumnDefinition[] {
  const binding = context.bindingContext();
  const plan = bindQuery(query, binding);
  const widensText = settingOf(binding, 'use_max_length_of_varchar_in_ctas') === true;
  const { output } = plan;
  const names = columnNames ?? storedNames(query, output);
  if (columnNames && columnNames.length !== output.length)
    throw refused(`The query has ${output.length} columns, but ${columnNames.length} names are given`);
  const { keys, partitioning } = definition;
  const keyNames = [...(keys?.columns ?? []), ...(partitioning?.keys.map(({ column }) => column) ?? [])];
  const truncated = partitioning?.keys.find(({ call }) => call)?.column;
  return output.map((column, index) => {
    const name = names[index]!;
    const mustBeKeyable = index === 0 || keyNames.some((key) => sameName(key, name));
    // The result of a function that Colo does not know has some type, and nothing says that it is a wrong one.
    const isText = column.type.kind === 'string' || familyOf(column.type) === 'unknown';
    const isBucketColumn = definition.distribution?.columns.some((other) => sameName(other, name));
    const origin = originOf(plan, column);
    const isWidened = widensText && !origin && 'length' in column.type;
    const needsVarchar = isWidened || (isText && (mustBeKeyable || (isBucketColumn && column.type.kind === 'opaque')));
    const type: SqlType = needsVarchar ? { kind: 'varchar', length: MAX_VARCHAR_BYTES } : column.type;
    const isNullable =
      !SKETCH_FAMILIES.includes(familyOf(type) ?? '') &&
      !sameName(truncated ?? '', name) &&
      (origin?.isNullable ?? true);
    return { name, type: withoutNullType(type), isNullable };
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
