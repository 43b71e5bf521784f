/** INSERT, with VALUES or a query. */

import { bindExpression, constantClause } from '#compiler/bind/bind-expression';
import { bindQuery } from '#compiler/bind/bind-query';
import type { Context } from '#compiler/bind/environment';
import { currentTime } from '#compiler/bind/session-functions';
import { projectOf } from '#compiler/logical/builders';
import { boundedEvaluator } from '#compiler/logical/evaluate';
import { castTo } from '#compiler/logical/expressions';
import { type DistributedPlan, planWrite } from '#compiler/physical/planner';
import type { Table } from '#compiler/schema/model';
import { findPartitions } from '#compiler/schema/table-ddl';
import { positionsOf, valueOfText } from '#compiler/schema/table-schema';
import type { Expression, Insert } from '#compiler/syntax/ast';
import type { ColumnDefinition } from '#compiler/syntax/ast-definitions';
import { ColoError } from '#shared/errors';
import { type Expr, type Literal, literal } from '#shared/plan/expr';
import { describeBadRow, type WriteReport } from '#shared/plan/load';
import type { PlanNode } from '#shared/plan/nodes';
import { INT, type SqlType, STRING, scaleOf, type Value } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { formatValue } from '#shared/values/format';
import type { ClusterView } from '../cluster/view.ts';
import { commitEdits, tableSink } from '../coordinator/commit.ts';
import type { RunResult } from '../coordinator/query-run.ts';
import { recordCounters } from './counters.ts';
import type { Session } from './session.ts';

const MAX_QUOTED_BAD_ROWS = 3;

/** What a column gets when a write leaves it out. */
export function defaultOf(column: ColumnDefinition, nowMs: number): Literal {
  const { type, name, isNullable, default: fallback } = column;
  if (fallback?.kind === 'now') return castTo(currentTime(nowMs, scaleOf(type)), type) as Literal;
  if (!fallback && !isNullable)
    throw new ColoError('nullNotAllowed', `Column '${name}' is NOT NULL and has no default, so it needs a value`);
  return literal(fallback ? valueOfText(fallback.text, column, 'The default') : null, type);
}

/**
 * One column of VALUES in the column's own type. If some value does not convert, all become text instead, and the
 * backend reports that row along with any other bad ones.
 */
function valuesColumn(cells: readonly Literal[], type: SqlType): { type: SqlType; values: Value[] } {
  const converted = cells.map((cell) => (cell.value === null ? null : convertValue(cell.value, cell.type, type, true)));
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
  targets: readonly ColumnDefinition[],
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
      return expr.kind === 'literal' ? expr : literal(evaluate(expr), expr.type);
    });
    return valuesColumn(cells, target.type);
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

export function planInsert(
  session: Session,
  statement: Insert,
  view: ClusterView,
): { plan: DistributedPlan; table: Table } {
  const context = session.bindingContext();
  const { columns, nowMs } = context.environment;
  const table = session.table(statement.table);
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
  const partitions = findPartitions(table, statement.partitions);
  const sink = { ...tableSink(view, table, partitions, sources), lineColumn };
  const plannerInput = session.services.coordinator.plannerInput(view, columns, session.plannerSettings());
  return {
    table,
    plan: planWrite(projectOf(input, [...sources, ...extra], [...exprs, ...extra]), plannerInput, {
      table,
      partitions,
      sink,
    }),
  };
}

export function summarizeBadRows({ badRows, badRowCount }: WriteReport, lineWord: string): string {
  const quoted = badRows.slice(0, MAX_QUOTED_BAD_ROWS).map((row) => describeBadRow(row, lineWord));
  return [...quoted, ...(badRowCount > quoted.length ? [`and ${badRowCount - quoted.length} more`] : [])].join('; ');
}

export async function insert(session: Session, statement: Insert): Promise<RunResult & { plan: DistributedPlan }> {
  const { catalog, coordinator, history, labels } = session.services;
  const startMs = performance.now();
  const run = () =>
    labels.using(session.table(statement.table).databaseId, statement.label, (labelEdits) =>
      coordinator.withRetries(async (view) => {
        const { plan, table } = planInsert(session, statement, view);
        const commit = ({ write }: RunResult): void => {
          if (write.badRowCount > 0 && session.variable('enable_insert_strict')) {
            throw new ColoError(
              'rowsRejected',
              `Insert has filtered data in strict mode, so nothing was inserted: ${summarizeBadRows(write, 'row')}`,
            );
          }
          catalog.commit([...commitEdits(catalog, { tableId: table.id, write }), ...labelEdits()]);
        };
        return { plan, ...(await coordinator.execute(plan, view, { ...session.limits('insert_timeout'), commit })) };
      }),
    );
  const result = await history.track(session, () =>
    coordinator.admission.run(session.limits('insert_timeout').signal, run),
  );
  session.warnings.push(...result.write.badRows.map((row) => `Filtered ${describeBadRow(row, 'row')}`));
  if (statement.source.kind === 'query') recordCounters(session, result.report, startMs);
  return result;
}
