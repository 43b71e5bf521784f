/** DELETE rewrites the tablets that its condition can touch, keeping the other rows. */
import { split } from '#shared/collections';
import { refused } from '#shared/errors';
import { type Column, columnsOf, type Expr, idsOf, isVolatile, literal, readsOnly } from '#shared/plan/expr';
import type { PlanNode, ScanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { BOOLEAN, isFloating, isNested, isSketch } from '#shared/types';
import { type Columns, filterOf, hasVolatile, projectOf } from '../logical/builders.ts';
import { allOf, castTo, conjunctsOf, FALSE, makeCall, substitute, TRUE } from '../logical/expressions.ts';
import { partitionsIn, prunedScope } from '../logical/prune-tablets.ts';
import { pushDown } from '../logical/push-down.ts';
import { mergesOnWrite, sequenceOf } from '../schema/hidden-columns.ts';
import type { Table } from '../schema/model.ts';
import { findPartitions } from '../schema/partition-ddl.ts';
import type { DeleteUsing, Expression, StatementOf } from '../syntax/ast.ts';
import { dorisWouldRefuse } from '../syntax/doris-refusals.ts';
import { bindExpression, type Clause } from './bind-expression.ts';
import { databaseNameOf, fieldsOf, foldedRows, resolveTable, scanOf } from './bind-relation.ts';
import { bindWhere } from './bind-select.ts';
import { walk } from './bind-sources.ts';
import type { Context } from './environment.ts';
import { withHiddenColumns } from './hidden-fields.ts';
import { Scope } from './scope.ts';
import { Subqueries } from './subqueries.ts';
import type { BoundWrite } from './written-rows.ts';

type Delete = StatementOf<'delete'>;

interface Target {
  readonly table: Table;
  readonly columns: Columns;
  /** The table's rows as the model defines them, and a clause in which to bind the condition over them. */
  open(scan: ScanNode): { rows: PlanNode; clause: Clause & { subqueries: Subqueries } };
}

function targetOf({ from }: Delete, context: Context): Target {
  const { catalog, columns } = context.environment;
  const table = resolveTable(catalog, from.table, context.database);
  const open: Target['open'] = (scan) => {
    const rows = foldedRows(table, scan, columns);
    const { fields } = fieldsOf(rows, from.alias ?? table.name, databaseNameOf(from.table, context.database));
    const clause = {
      name: 'where clause',
      context,
      scope: new Scope(fields),
      subqueries: new Subqueries(context.environment),
    };
    return { rows, clause };
  };
  return { table, columns, open };
}

/** The plan that selects the matching rows, and its scan of the table. */
function matchingRows({ table, columns, open }: Target, { from, where }: Delete): { plan: PlanNode; scan: ScanNode } {
  const partitionIds = findPartitions(table, from.partitions, from.isTemporary).map((partition) => partition.id);
  const whole = withHiddenColumns(scanOf(table, columns, partitionIds, from.tabletIds), table, columns);
  const { rows, clause } = open(whole);
  const plan = pushDown(bindWhere(rows, where, clause));
  const ids = idsOf(whole.columns);
  const scan = nodesOf(plan).find((node) => node.kind === 'scan' && ids.has(node.columns[0]!.id)) as ScanNode;
  return { plan, scan };
}

const isTrue = (condition: Expr): Expr => makeCall('<=>', condition, TRUE);

/**
 * Every row that `scan` reads, with a last column that says whether it is deleted.
 *
 * Of an AGGREGATE table, only the keys that the condition may select are folded, and the others are kept as stored.
 * So a row whose sum has overflowed, and which cannot be folded, neither stops a DELETE by key nor escapes it.
 */
function signedRows({ table, columns, open }: Target, scan: () => ScanNode, where: Expression): PlanNode {
  const { rows, clause } = open(scan());
  const keyIds = idsOf(rows.output.slice(0, table.keyCount));
  const [onKeys, others] = split(
    conjunctsOf(castTo(bindExpression(where, clause), BOOLEAN)),
    (conjunct) => table.model === 'aggregate' && readsOnly(conjunct, keyIds) && !isVolatile(conjunct),
  );
  const newOutput = (): Column[] => [
    ...rows.output.map(({ name, type }) => columns.create(name, type)),
    columns.create('deleted', BOOLEAN),
  ];
  const values = others.length > 0 ? rows.output : rows.output.map(({ type }) => literal(null, type));
  const candidates = clause.subqueries.attach(filterOf(rows, onKeys), others);
  const signed = projectOf(candidates, newOutput(), [...values, isTrue(allOf(others))]);
  if (onKeys.length === 0) return signed;

  const stored = scan();
  const asStored = new Map(rows.output.map(({ id }, position) => [id, stored.columns[position]!]));
  const isSpared = makeCall('$not', isTrue(substitute(allOf(onKeys), asStored)));
  const inputs = [signed, projectOf(filterOf(stored, [isSpared]), newOutput(), [...stored.columns, FALSE])];
  return { kind: 'union', inputs, sources: inputs.map((input) => input.output), output: newOutput() };
}

/** Outside a UNIQUE table, Doris keeps a DELETE as a predicate on stored values, and not every column can have one. */
function checkCondition(target: Target, statement: Delete, context: Context): void {
  const [{ table, columns }, { where }] = [target, statement];
  if (table.model === 'unique') return;
  const { rows, clause } = target.open(scanOf(table, columns, []));
  const readIds = idsOf(columnsOf([bindExpression(where, clause)]));
  const { notes, onGap } = context.environment;
  if (hasSubquery(statement))
    notes.warnings.push(dorisWouldRefuse('only the DELETE of a UNIQUE table can have a subquery'));
  for (const [position, { id, name, type }] of rows.output.entries()) {
    if (!readIds.has(id)) continue;
    const cannotTest = (what: string): string => `only the DELETE of a UNIQUE table can test ${name}, which is ${what}`;
    if (isNested(type) || isSketch(type)) onGap(refused(`In Doris, ${cannotTest(type.kind.toUpperCase())}`));
    else if (isFloating(type)) notes.warnings.push(dorisWouldRefuse(cannotTest(type.kind.toUpperCase())));
    else if (table.model === 'aggregate' && position >= table.keyCount)
      notes.warnings.push(dorisWouldRefuse(cannotTest('no key column')));
  }
}

function hasSubquery({ where }: Delete): boolean {
  let isFound = false;
  walk(where, (node) => {
    isFound ||= 'query' in node;
  });
  return isFound;
}

/**
 * The DELETEs of a UNIQUE table that write delete signs, as in Doris. With a sequence, a deleted key must keep it, so
 * that a row with a lower one does not bring it back. With a subquery, the join is then a plain one, and can be local.
 */
export function asMarkingDelete(statement: Delete, context: Context): DeleteUsing | undefined {
  const table = resolveTable(context.environment.catalog, statement.from.table, context.database);
  const marks = table.model === 'unique' && ((sequenceOf(table) && mergesOnWrite(table)) || hasSubquery(statement));
  return marks ? { kind: 'deleteUsing', with: [], target: statement.from, where: statement.where } : undefined;
}

/** Whether chance decides which rows match. */
export const isVolatileDelete = (statement: Delete, context: Context): boolean =>
  hasVolatile(matchingRows(targetOf(statement, context), statement).plan);

export function bindDelete(statement: Delete, context: Context): BoundWrite {
  const target = targetOf(statement, context);
  const { table, columns } = target;
  const scope = prunedScope(table, matchingRows(target, statement).scan);
  checkCondition(target, statement, context);
  const partitions = partitionsIn(table, scope);
  const scan = (): ScanNode => ({
    ...withHiddenColumns(scanOf(table, columns, scope.partitionIds), table, columns),
    ...scope,
  });
  const rows = signedRows(target, scan, statement.where);
  const rewrite = { scope, dropFlag: rows.output.at(-1)! };
  return { rows, table, partitions, sources: rows.output.slice(0, -1), rewrite };
}
