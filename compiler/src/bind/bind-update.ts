/**
 * UPDATE, MERGE, and the DELETEs that mark rows.
 *
 * As in Doris, each is a query whose rows are written to a UNIQUE table, where they replace those of the same key.
 */
import { ColoError, refused } from '#shared/errors';
import { type Expr, literal } from '#shared/plan/expr';
import { HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { PlanNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { filterOf, projectOf } from '../logical/builders.ts';
import { allOf, castTo, FALSE, makeCall, makeCallOf, TRUE } from '../logical/expressions.ts';
import { columnsNamedIn } from '../schema/columns.ts';
import { sequenceOf } from '../schema/hidden-columns.ts';
import type { Table, TableColumn } from '../schema/model.ts';
import { positionsOf } from '../schema/names.ts';
import { findPartitions } from '../schema/partition-ddl.ts';
import type { ColumnAssignment, DeleteUsing, Expression, Merge, MergeAction, Update } from '../syntax/ast.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { withCommonTables } from './bind-query.ts';
import { type BoundRelation, bindJoin, bindRelation, resolveTable } from './bind-relation.ts';
import { bindWhere } from './bind-select.ts';
import { type Context, settingOf } from './environment.ts';
import { Scope, unknownColumn } from './scope.ts';
import { Subqueries } from './subqueries.ts';
import { type BoundWrite, defaultOf, type GivenRow, generatedValueError, writtenRows } from './written-rows.ts';

type RowChange = Update | DeleteUsing | Merge;
type RowClause = Clause & { readonly subqueries: Subqueries };

interface Target extends BoundRelation {
  readonly table: Table;
}

const VERBS: Readonly<Record<RowChange['kind'], string>> = {
  update: 'UPDATE',
  deleteUsing: 'A DELETE with USING, with WITH or without WHERE',
  merge: 'MERGE',
};

const clauseOver = ({ fields }: BoundRelation, name: string, context: Context): RowClause => ({
  name,
  context,
  scope: new Scope(fields),
  subqueries: new Subqueries(context.environment),
});

const storedRow = ({ table, fields }: Target): Expr[] => table.columns.map((_, position) => fields[position]!.expr);

/** The row keeps it, so that it wins over the one that it replaces. Undefined unless it is a hidden column's own. */
function hiddenSequenceOf({ table, fields }: Target): Expr | undefined {
  const isHidden = sequenceOf(table)?.position === undefined;
  return isHidden ? fields.slice(table.columns.length).find(({ name }) => name === HIDDEN_SEQUENCE)?.expr : undefined;
}

function bindValue(value: Expression | undefined, column: TableColumn, clause: Clause): Expr {
  const isDefault = value === undefined || value.kind === 'default';
  return isDefault ? defaultOf(column, clause.context) : bindExpression(value, clause);
}

/** The key's columns, and those from which a generated one among them is computed. */
function keySources({ columns, keyCount }: Table): Set<TableColumn> {
  const sources = new Set(columns.slice(0, keyCount));
  for (const { generatedBy } of sources)
    for (const source of generatedBy === undefined ? [] : columnsNamedIn(generatedBy, columns)) sources.add(source);
  return sources;
}

function updatedRow(target: Target, assignments: readonly ColumnAssignment[], clause: Clause): Expr[] {
  const { table } = target;
  const fields = target.fields.slice(0, table.columns.length);
  const [own, fixed] = [new Scope(fields), keySources(table)];
  const row = storedRow(target).map((stored, position) =>
    table.columns[position]!.isSetOnUpdate ? defaultOf(table.columns[position]!, clause.context) : stored,
  );
  for (const { column: name, value } of assignments) {
    const field = own.findOwn(name, 'field list');
    if (!field) throw unknownColumn(name, 'field list');
    const position = fields.indexOf(field);
    const column = table.columns[position]!;
    if (fixed.has(column))
      throw refused(`The column ${field.name} is part of the key of ${table.name}, so it cannot be updated`);
    if (column.generatedBy !== undefined && value.kind !== 'default')
      clause.context.environment.onGap(generatedValueError(column, table));
    row[position] = bindValue(value, column, clause);
  }
  return row;
}

/** Only what finds the row and orders it is read. */
function deletingRow(target: Target): Expr[] {
  const { table } = target;
  const [needed, sequence] = [keySources(table), sequenceOf(table)?.position];
  if (sequence !== undefined) needed.add(table.columns[sequence]!);
  const readsAll = sequence !== undefined && table.columns[sequence]!.generatedBy !== undefined;
  return storedRow(target).map((stored, position) =>
    readsAll || needed.has(table.columns[position]!) ? stored : literal(null, stored.type),
  );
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

interface Changed {
  readonly input: PlanNode;
  readonly row: GivenRow;
}

function bindJoined(statement: Update | DeleteUsing, target: Target, context: Context): Changed {
  const others = statement.kind === 'update' ? statement.from : statement.using;
  const joined = others ? bindJoin({ joinKind: 'inner' }, target, bindRelation(others, context), context) : target;
  const clause = clauseOver(joined, 'where clause', context);
  const filtered = bindWhere(joined.plan, statement.where, clause);
  const hiddenSequence = hiddenSequenceOf(target);
  if (statement.kind === 'deleteUsing')
    return { input: filtered, row: { values: deletingRow(target), deleteSign: TRUE, hiddenSequence } };
  const values = updatedRow(target, statement.assignments, { ...clause, name: 'field list' });
  return { input: clause.subqueries.attach(filtered, values), row: { values, hiddenSequence } };
}

/**
 * The source's column that a key column has in every branch: ON makes the two equal, and each INSERT gives it. Saying so
 * lets the rows be written from the buckets that they are joined in.
 */
function sharedKey(join: PlanNode, stored: Expr, values: readonly Expr[]): Expr | undefined {
  const equals = (join.kind === 'join' ? join.conditions : []).flatMap((condition) =>
    condition.kind === 'call' && condition.name === '=' && condition.args.includes(stored) ? condition.args : [],
  );
  return equals.find(
    (other) =>
      other !== stored && other.kind === 'column' && values.every((value) => value === stored || value === other),
  );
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
    return {
      test,
      values: [...row.map((value, position) => castTo(value, target.table.columns[position]!.type)), FALSE],
    };
  });
  const chosen = branches.at(-1)!.values.map((last, position) => {
    const all = branches.map(({ values }) => values[position]!);
    const key = position < target.table.keyCount && sharedKey(joined.plan, target.fields[position]!.expr, all);
    if (key) return key;
    const earlier = branches.slice(0, -1).flatMap(({ test, values }) => [test, values[position]!]);
    return earlier.length === 0 ? last : makeCallOf('$case', [...earlier, last]);
  });
  // Doris tests a branch's number, so it never turns this join into an inner one.
  const applies = makeCallOf('$case', [...branches.flatMap(({ test }) => [test, TRUE]), FALSE]);
  const input = filterOf(clause.subqueries.attach(joined.plan, [applies, ...chosen]), [applies]);
  const row = { values: chosen.slice(0, -1), deleteSign: chosen.at(-1)!, hiddenSequence: hiddenSequenceOf(target) };
  return { input, row };
}

export function bindRowChange(statement: RowChange, outer: Context): BoundWrite {
  const { catalog, onGap } = outer.environment;
  const table = resolveTable(catalog, statement.target.table, outer.database);
  if (table.model !== 'unique') {
    const error = refused(`${VERBS[statement.kind]} needs a UNIQUE table, and ${table.name} is not one`);
    if (statement.kind !== 'deleteUsing' || statement.using) throw error;
    onGap(error);
  }
  // Deleted rows would be written back as live ones.
  const revealing = ['show_hidden_columns', 'skip_delete_sign'].find((name) => settingOf(outer, name));
  if (revealing && statement.kind !== 'deleteUsing')
    throw refused(`${VERBS[statement.kind]} cannot run while ${revealing} is on`);
  const changedTableId = sequenceOf(table) && sequenceOf(table)!.position === undefined ? table.id : undefined;
  const target = { ...bindRelation(statement.target, { ...outer, root: statement, changedTableId }), table };
  const context = withCommonTables({ ...outer, root: statement }, statement.with);
  const { input, row } =
    statement.kind === 'merge' ? bindMerge(statement, target, context) : bindJoined(statement, target, context);
  return {
    ...writtenRows(input, table, table.model === 'unique' ? row : { values: row.values }, context),
    table,
    partitions: findPartitions(table, statement.target.partitions, statement.target.isTemporary),
    isLenient: !settingOf(context, 'enable_insert_strict'),
  };
}
