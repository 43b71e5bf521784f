/**
 * UPDATE, MERGE and DELETE ... USING, which are planned and never run.
 *
 * As in Doris, each is a query whose rows are written to a UNIQUE table, where they replace those of the same key.
 */
import { ColoError, refused } from '#shared/errors';
import type { Expr } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { filterOf, projectOf } from '../logical/builders.ts';
import { allOf, castTo, FALSE, makeCall, makeCallOf, TRUE } from '../logical/expressions.ts';
import { opaqueCall } from '../logical/opaque-calls.ts';
import type { Table } from '../schema/model.ts';
import { positionsOf } from '../schema/names.ts';
import { findPartitions } from '../schema/partition-ddl.ts';
import type { ColumnAssignment, DeleteUsing, Expression, Merge, MergeAction, Update } from '../syntax/ast.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { type BoundWrite, defaultOf } from './bind-insert.ts';
import { withCommonTables } from './bind-query.ts';
import { type BoundRelation, bindJoin, bindRelation, resolveTable } from './bind-relation.ts';
import { bindWhere } from './bind-select.ts';
import type { Context } from './environment.ts';
import { Scope, unknownColumn } from './scope.ts';
import { Subqueries } from './subqueries.ts';

type RowChange = Update | DeleteUsing | Merge;
type RowClause = Clause & { readonly subqueries: Subqueries };

interface Target extends BoundRelation {
  readonly table: Table;
}

const VERBS: Readonly<Record<RowChange['kind'], string>> = {
  update: 'UPDATE',
  deleteUsing: 'DELETE ... USING',
  merge: 'MERGE',
};

const clauseOver = ({ fields }: BoundRelation, name: string, context: Context): RowClause => ({
  name,
  context,
  scope: new Scope(fields),
  subqueries: new Subqueries(context.environment.columns),
});

const storedRow = ({ table, fields }: Target): Expr[] => table.columns.map((_, position) => fields[position]!.expr);

function bindValue(value: Expression | undefined, column: Table['columns'][number], clause: Clause): Expr {
  const isDefault = value === undefined || value.kind === 'default';
  return castTo(
    isDefault ? defaultOf(column, clause.context.environment.nowMs) : bindExpression(value, clause),
    column.type,
  );
}

function updatedRow(target: Target, assignments: readonly ColumnAssignment[], clause: Clause): Expr[] {
  const { table, fields } = target;
  const [row, own] = [storedRow(target), new Scope(fields)];
  for (const { column, value } of assignments) {
    const field = own.findOwn(column, 'field list');
    if (!field) throw unknownColumn(column, 'field list');
    const position = fields.indexOf(field);
    if (position < table.keyCount)
      throw refused(`The column ${field.name} is part of the key of ${table.name}, so it cannot be updated`);
    row[position] = bindValue(value, table.columns[position]!, clause);
  }
  return row;
}

function insertedRow(table: Table, { columns, values }: MergeAction & { kind: 'insert' }, clause: Clause): Expr[] {
  const positions = columns ? positionsOf(table.columns, columns, 'field list') : [...table.columns.keys()];
  if (values.length !== positions.length)
    throw new ColoError(
      'valueCount',
      `Column count doesn't match value count: expected ${positions.length}, actual ${values.length}`,
    );
  return table.columns.map((column, position) => bindValue(values[positions.indexOf(position)], column, clause));
}

/** The rows that a write makes: one expression for each column of the table, and one that says if it is deleted. */
interface Changed {
  readonly input: PlanNode;
  readonly row: readonly Expr[];
  readonly isDeleted: Expr;
}

function bindJoined(statement: Update | DeleteUsing, target: Target, context: Context): Changed {
  const others = statement.kind === 'update' ? statement.from : statement.using;
  const joined = others ? bindJoin({ joinKind: 'inner' }, target, bindRelation(others, context), context) : target;
  const clause = clauseOver(joined, 'where clause', context);
  const filtered = bindWhere(joined.plan, statement.where, clause);
  if (statement.kind === 'deleteUsing') return { input: filtered, row: storedRow(target), isDeleted: TRUE };
  const row = updatedRow(target, statement.assignments, { ...clause, name: 'field list' });
  return { input: clause.subqueries.attach(filtered, row), row, isDeleted: FALSE };
}

/** The source is outer-joined to the table, and each row takes the first action that applies to it. */
function bindMerge({ source, on, actions }: Merge, target: Target, context: Context): Changed {
  const present = context.environment.columns.create('matched', BOOLEAN);
  const { output } = target.plan;
  const marked = { ...target, plan: projectOf(target.plan, [...output, present], [...output, TRUE]) };
  const joined = bindJoin({ joinKind: 'left', on }, bindRelation(source, context), marked, context);
  const clause = clauseOver(joined, 'WHEN clause', context);
  const isNew = makeCall('isnull', present);
  const branches = actions.map((action) => {
    const conditions = action.condition ? [bindExpression(action.condition, clause)] : [];
    const test = allOf([action.kind === 'insert' ? isNew : makeCall('$not', isNew), ...conditions]);
    if (action.kind === 'delete') return { test, values: [...storedRow(target), TRUE] };
    const row =
      action.kind === 'insert'
        ? insertedRow(target.table, action, clause)
        : updatedRow(target, action.assignments, clause);
    return { test, values: [...row, FALSE] };
  });
  const chosen = branches.at(-1)!.values.map((last, position) => {
    const earlier = branches.slice(0, -1).flatMap(({ test, values }) => [test, values[position]!]);
    return earlier.length === 0 ? last : makeCallOf('$case', [...earlier, last]);
  });
  // Doris tests a branch's number, so it never turns this join into an inner one.
  const applies = opaqueCall(
    '$any_branch',
    branches.map(({ test }) => test),
    BOOLEAN,
  );
  const input = filterOf(clause.subqueries.attach(joined.plan, [applies, ...chosen]), [applies]);
  return { input, row: chosen.slice(0, -1), isDeleted: chosen.at(-1)! };
}

export function bindRowChange(statement: RowChange, outer: Context): BoundWrite {
  const { catalog, columns } = outer.environment;
  const table = resolveTable(catalog, statement.target.table, outer.database);
  if (table.model !== 'unique' && (statement.kind !== 'deleteUsing' || statement.using))
    throw refused(`${VERBS[statement.kind]} needs a UNIQUE table, and ${table.name} is not one`);
  const target = { ...bindRelation(statement.target, outer), table };
  const context = withCommonTables({ ...outer, root: statement }, statement.with);
  const { input, row, isDeleted } =
    statement.kind === 'merge' ? bindMerge(statement, target, context) : bindJoined(statement, target, context);
  const sources = row.map(({ type }, position) => columns.create(table.columns[position]!.name, type));
  const rows = projectOf(input, [...sources, columns.create('deleted', BOOLEAN)], [...row, isDeleted]);
  return {
    rows,
    table,
    sources,
    partitions: findPartitions(table, statement.target.partitions, statement.target.isTemporary),
  };
}
