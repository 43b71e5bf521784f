/** INSERT, with VALUES or a query. */

import { ColoError, refused } from '#shared/errors';
import { type Expr, hasOpaqueCall, type Literal, literal } from '#shared/plan/expr';
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { PlanNode } from '#shared/plan/nodes';
import { INT, type SqlType, STRING, sameType, type Value } from '#shared/types';
import { convertValue, type SessionSettings, writeSettings } from '#shared/values/convert';
import { formatValue } from '#shared/values/format';
import { boundedEvaluator } from '../logical/evaluate.ts';
import { makesPartitions } from '../schema/automatic-partitions.ts';
import { hiddenColumnsOf, mergesOnWrite } from '../schema/hidden-columns.ts';
import type { Table, TableColumn } from '../schema/model.ts';
import { positionsOf } from '../schema/names.ts';
import { findPartitions } from '../schema/partition-ddl.ts';
import type { Expression, Insert } from '../syntax/ast.ts';
import { bindExpression, constantClause } from './bind-expression.ts';
import { bindQuery } from './bind-query.ts';
import { resolveTable } from './bind-relation.ts';
import { type Context, settingOf } from './environment.ts';
import {
  asPartial,
  type BoundWrite,
  checkSequenceIsGiven,
  defaultOf,
  type GivenRow,
  generatedValueError,
  writtenRows,
} from './written-rows.ts';

/**
 * One column of VALUES in the column's own type. If some value does not convert, all become text instead, and the
 * backend reports that row along with any other bad ones.
 */
function valuesColumn(
  cells: readonly Literal[],
  type: SqlType,
  settings: SessionSettings,
): { type: SqlType; values: Value[] } {
  const converted = cells.map((cell) =>
    cell.value === null ? null : convertValue(cell.value, cell.type, type, true, settings),
  );
  if (!converted.includes(undefined)) return { type, values: converted as Value[] };
  const texts = cells.map((cell, row) =>
    cell.value === null
      ? null
      : converted[row] === undefined
        ? formatValue(cell.value, cell.type)
        : formatValue(converted[row]!, type),
  );
  return { type: STRING, values: texts };
}

/** The first output column is the row's number. */
function bindValues(
  rows: readonly (readonly Expression[])[],
  targets: readonly TableColumn[],
  context: Context,
): PlanNode {
  const { columns } = context.environment;
  const clause = constantClause(context, 'VALUES list');
  const evaluate = boundedEvaluator('INSERT ... VALUES');
  const odd = rows.findIndex((row) => row.length !== targets.length);
  if (odd >= 0)
    throw new ColoError(
      'valueCount',
      `Column count doesn't match value count at row ${odd + 1}: expected ${targets.length}, actual ${rows[odd]!.length}`,
    );
  const converted = targets.map((target, index) => {
    const cells = rows.map((row): Literal => {
      const expr = row[index]!.kind === 'default' ? defaultOf(target, context) : bindExpression(row[index]!, clause);
      // Such a call has been reported as a gap, so the statement is only planned.
      if (hasOpaqueCall(expr)) return literal(null, target.type);
      return expr.kind === 'literal' ? expr : literal(evaluate(expr), expr.type);
    });
    return valuesColumn(cells, target.type, writeSettings(context.environment.settings));
  });
  const output = [
    columns.create('row', INT),
    ...converted.map(({ type }, index) => columns.create(targets[index]!.name, type)),
  ];
  return {
    kind: 'values',
    output,
    rows: rows.map((_, row) => [BigInt(row + 1), ...converted.map(({ values }) => values[row]!)]),
  };
}

/** The columns that the statement's values go to, in its order. Hidden ones have negative ids. */
function targetColumns({ columns: names, source }: Insert, table: Table, context: Context): TableColumn[] {
  const hidden = hiddenColumnsOf(table).map((column) => ({ ...column, isNullable: true }));
  const all = [...table.columns, ...hidden];
  const targets = names ? positionsOf(all, names, 'field list').map((position) => all[position]!) : [...table.columns];
  for (const [index, column] of targets.entries()) {
    if (column.generatedBy === undefined) continue;
    const isDefault =
      source.kind === 'values' && source.rows.every((row) => (row[index]?.kind ?? 'default') === 'default');
    if (!isDefault) context.environment.onGap(generatedValueError(column, table));
  }
  return targets;
}

/** Undefined unless VALUES gives each partition column just as it will be stored. */
function partitionKeysOf(input: PlanNode, table: Table, { values }: GivenRow): Value[][] | undefined {
  if (input.kind !== 'values') return undefined;
  const indexes = table.partitionColumns.map((position) => {
    const { type, generatedBy, autoIncrementFrom } = table.columns[position]!;
    if (generatedBy !== undefined || autoIncrementFrom !== undefined) return -1;
    return input.output.findIndex((column) => column === values[position] && sameType(column.type, type));
  });
  return indexes.includes(-1) ? undefined : input.rows.map((row) => indexes.map((index) => row[index]!));
}

export function bindInsert(statement: Insert, context: Context): BoundWrite {
  const table = resolveTable(context.environment.catalog, statement.table, context.database);
  if (statement.detectsPartitions && !statement.isOverwrite) throw refused('Only INSERT OVERWRITE takes PARTITION (*)');
  const { source } = statement;
  const targets = targetColumns(statement, table, context);
  const orDefaults = (row: readonly Expression[]): readonly Expression[] =>
    row.length === 0 && !statement.columns ? targets.map(() => ({ kind: 'default' })) : row;
  const input =
    source.kind === 'values' ? bindValues(source.rows.map(orDefaults), targets, context) : bindQuery(source, context);
  const [lineColumn, outputs] =
    source.kind === 'values' ? [input.output[0]!, input.output.slice(1)] : [undefined, input.output];
  if (outputs.length !== targets.length)
    throw new ColoError(
      'valueCount',
      `Column count doesn't match value count: expected ${targets.length}, actual ${outputs.length}`,
    );

  const hiddenValue = (name: string): Expr | undefined =>
    outputs[targets.findIndex((column) => column.id < 0 && column.name === name)];
  const given: GivenRow = {
    values: table.columns.map((column) => outputs[targets.indexOf(column)]),
    deleteSign: hiddenValue(DELETE_SIGN),
    hiddenSequence: hiddenValue(HIDDEN_SEQUENCE),
  };
  const mayBePartial =
    settingOf(context, 'enable_unique_key_partial_update') && mergesOnWrite(table) && !statement.isOverwrite;
  const refusesNewKeys = settingOf(context, 'partial_update_new_key_behavior') === 'ERROR';
  const { row = given, partial } = (mayBePartial && asPartial(table, given, refusesNewKeys, context)) || {};
  if (!partial && settingOf(context, 'require_sequence_in_insert'))
    checkSequenceIsGiven(table, given, `list the columns, with ${HIDDEN_SEQUENCE} among them`, context);
  return {
    ...writtenRows(input, table, row, context, lineColumn && [lineColumn]),
    table,
    partitions: findPartitions(table, statement.partitions, statement.isTemporary),
    // An overwrite also empties the partitions that get no row.
    partitionKeys: source.kind === 'values' && !statement.isOverwrite ? partitionKeysOf(input, table, row) : undefined,
    makesPartitions:
      makesPartitions(table, statement.partitions) &&
      (!statement.isOverwrite || settingOf(context, 'enable_auto_create_when_overwrite') === true),
    lineColumn,
    isLenient: !settingOf(context, 'enable_insert_strict'),
    partial,
  };
}
