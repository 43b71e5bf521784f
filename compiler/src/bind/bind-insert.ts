/** INSERT, with VALUES or a query. */

import { ColoError } from '#shared/errors';
import { type Column, type Expr, hasOpaqueCall, type Literal, literal } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { INT, type SqlType, STRING, scaleOf, type Value } from '#shared/types';
import { convertValue, type SessionSettings, writeSettings } from '#shared/values/convert';
import { formatValue } from '#shared/values/format';
import { projectOf } from '../logical/builders.ts';
import { boundedEvaluator } from '../logical/evaluate.ts';
import { castTo } from '../logical/expressions.ts';
import type { ScanScope } from '../logical/prune-tablets.ts';
import { makesPartitions } from '../schema/automatic-partitions.ts';
import { valueOfText } from '../schema/columns.ts';
import type { Partition, Table } from '../schema/model.ts';
import { positionsOf, sameName } from '../schema/names.ts';
import { findPartitions } from '../schema/partition-ddl.ts';
import { HIDDEN_SEQUENCE_COLUMN, SEQUENCE_TYPE } from '../schema/properties.ts';
import type { Expression, Insert } from '../syntax/ast.ts';
import { bindExpression, constantClause } from './bind-expression.ts';
import { bindQuery } from './bind-query.ts';
import { resolveTable } from './bind-relation.ts';
import type { Context } from './environment.ts';
import { currentTime } from './session-functions.ts';

type TableColumn = Table['columns'][number];

/** Rows, and the table that they go to. */
export interface BoundWrite {
  readonly rows: PlanNode;
  readonly table: Table;
  readonly partitions: readonly Partition[];
  /** Whether a row that has no partition gets a new one. */
  readonly makesPartitions?: boolean;
  /** The column of `rows` for each of the table's. */
  readonly sources: readonly Column[];
  /** The column with each row's number, for error messages. */
  readonly lineColumn?: Column;
  /** Set for a DELETE, whose rows come from the very tablets that they replace. */
  readonly rewrite?: { readonly scope: ScanScope; readonly deleteSign: Column };
}

/** What a column gets when a write leaves it out. */
export function defaultOf(column: TableColumn, nowMs: number): Literal {
  const { type, name, isNullable, default: fallback } = column;
  if (fallback?.kind === 'now') return castTo(currentTime(nowMs, scaleOf(type)), type) as Literal;
  const isComputed = column.generatedBy !== undefined || column.autoIncrementFrom !== undefined;
  if (!fallback && !isNullable && !isComputed)
    throw new ColoError('nullNotAllowed', `Column '${name}' is NOT NULL and has no default, so it needs a value`);
  return literal(fallback ? valueOfText(fallback.text, column, 'The default') : null, type);
}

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
  const { columns, nowMs } = context.environment;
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
      const expr = row[index]!.kind === 'default' ? defaultOf(target, nowMs) : bindExpression(row[index]!, clause);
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

/** The catalog has no hidden columns. So a last column that passes one table's sequence on to another is left out. */
function withoutHiddenSequence(statement: Insert, table: Table): Insert {
  const { columns, source } = statement;
  if (!table.properties.has(SEQUENCE_TYPE) || !columns || !sameName(columns.at(-1)!, HIDDEN_SEQUENCE_COLUMN))
    return statement;
  if (source.kind !== 'query' || source.body.kind !== 'select') return statement;
  const body = { ...source.body, items: source.body.items.slice(0, -1) };
  return { ...statement, columns: columns.slice(0, -1), source: { ...source, body } };
}

export function bindInsert(written: Insert, context: Context): BoundWrite {
  const { columns, nowMs } = context.environment;
  const table = resolveTable(context.environment.catalog, written.table, context.database);
  const statement = withoutHiddenSequence(written, table);
  const positions = statement.columns
    ? positionsOf(table.columns, statement.columns, 'field list')
    : [...table.columns.keys()];
  const { source } = statement;
  const input =
    source.kind === 'values'
      ? bindValues(
          source.rows,
          positions.map((position) => table.columns[position]!),
          context,
        )
      : bindQuery(source, context);
  const [lineColumn, given] =
    source.kind === 'values' ? [input.output[0]!, input.output.slice(1)] : [undefined, input.output];
  if (given.length !== positions.length)
    throw new ColoError(
      'valueCount',
      `Column count doesn't match value count: expected ${positions.length}, actual ${given.length}`,
    );

  const exprs = table.columns.map(
    (column, position): Expr => given[positions.indexOf(position)] ?? defaultOf(column, nowMs),
  );
  const sources = exprs.map((expr, position) => columns.create(table.columns[position]!.name, expr.type));
  const extra = lineColumn ? [lineColumn] : [];
  const partitions = findPartitions(table, statement.partitions, statement.isTemporary);
  const rows = projectOf(input, [...sources, ...extra], [...exprs, ...extra]);
  return {
    rows,
    table,
    partitions,
    makesPartitions: makesPartitions(table, statement.partitions),
    sources,
    lineColumn,
  };
}
