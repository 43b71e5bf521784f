/** DELETE rewrites the tablets that its condition can touch, keeping the other rows. */

import { bindExpression, type Clause } from '#compiler/bind/bind-expression';
import { fieldsOf, foldedRows, scanOf } from '#compiler/bind/bind-relation';
import { bindWhere } from '#compiler/bind/bind-select';
import { Scope } from '#compiler/bind/scope';
import { Subqueries } from '#compiler/bind/subqueries';
import { type Columns, filterOf, hasVolatile, projectOf } from '#compiler/logical/builders';
import { allOf, castTo, conjunctsOf, FALSE, makeCall, substitute, TRUE } from '#compiler/logical/expressions';
import { selectTablets } from '#compiler/logical/prune-tablets';
import { pushDown } from '#compiler/logical/push-down';
import { planWrite } from '#compiler/physical/planner';
import type { Table } from '#compiler/schema/model';
import { findPartitions } from '#compiler/schema/table-ddl';
import type { Expression, Query, StatementOf } from '#compiler/syntax/ast';
import { call } from '#compiler/syntax/parse-expression';
import { split } from '#shared/collections';
import { refused } from '#shared/errors';
import { type Column, type Expr, idsOf, isVolatile, literal, readsOnly } from '#shared/plan/expr';
import { nodesOf, type PlanNode, type ScanNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import type { ClusterView } from '../cluster/view.ts';
import { commitEdits, tableSink } from '../coordinator/commit.ts';
import { readFrame } from '../mysql/frame-values.ts';
import { select } from './select.ts';
import type { Session } from './session.ts';

type Delete = StatementOf<'delete'>;

async function countMatches(session: Session, { from, where }: Delete): Promise<number> {
  const items = [{ kind: 'expression', expression: call('count'), text: 'count' } as const];
  const query: Query = {
    kind: 'query',
    with: [],
    orderBy: [],
    limit: { count: 1, offset: 0 },
    body: { kind: 'select', isDistinct: false, items, from, where, groupBy: [] },
  };
  const { lastQuery, warnings } = session;
  session.warnings = [];
  let count = 0;
  await select(session, query, {
    begin: () => {},
    rows: async () => {},
    frame: async (frame) => {
      count = Number(readFrame(frame, [{ kind: 'bigint' }]).columns[0]!.value(0));
    },
  });
  Object.assign(session, { lastQuery, warnings });
  return count;
}

interface Target {
  readonly table: Table;
  readonly columns: Columns;
  /** The table's rows as the model defines them, and a clause in which to bind the condition over them. */
  open(scan: ScanNode): { rows: PlanNode; clause: Clause & { subqueries: Subqueries } };
}

function targetOf(session: Session, { from }: Delete): Target {
  const context = session.bindingContext();
  const { columns } = context.environment;
  const table = session.table(from.table);
  const open: Target['open'] = (scan) => {
    const rows = foldedRows(table, scan, columns);
    const { fields } = fieldsOf(rows, from.alias ?? table.name, session.databaseOf(from.table).name);
    const clause = { name: 'where clause', context, scope: new Scope(fields), subqueries: new Subqueries(columns) };
    return { rows, clause };
  };
  return { table, columns, open };
}

/** The plan that selects the matching rows, and its scan of the table. */
function matchingRows({ table, columns, open }: Target, { from, where }: Delete): { plan: PlanNode; scan: ScanNode } {
  const partitionIds = findPartitions(table, from.partitions).map((partition) => partition.id);
  const whole = scanOf(table, columns, partitionIds, from.tabletIds);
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
    ...table.columns.map(({ name, type }) => columns.create(name, type)),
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

/** Returns how many rows it has removed. */
async function rewrite(session: Session, statement: Delete, view: ClusterView): Promise<number> {
  const { catalog, coordinator } = session.services;
  const target = targetOf(session, statement);
  const { table, columns } = target;
  const selected = selectTablets(table, matchingRows(target, statement).scan);
  const partitions = selected.map(({ partition }) => partition);
  const tablets = selected.flatMap((entry) => entry.tablets.filter((tablet) => tablet !== undefined));
  const [partitionIds, tabletIds] = [partitions.map(({ id }) => id), tablets.map(({ id }) => id)];

  const rows = signedRows(target, () => scanOf(table, columns, partitionIds, tabletIds), statement.where);
  const sink = { ...tableSink(view, table, partitions, rows.output.slice(0, -1)), deleteSign: rows.output.at(-1) };
  const plannerInput = coordinator.plannerInput(view, columns, session.plannerSettings());
  const plan = planWrite(rows, plannerInput, { table, partitions, sink, isRewrite: true });
  const replaced = new Map(
    tablets.filter((tablet) => tablet.rowsets.length > 0).map((tablet) => [tablet.id, tablet.rowsets]),
  );
  const result = await coordinator.execute(plan, view, {
    ...session.limits('insert_timeout'),
    commit: ({ write }) => {
      if (write.badRowCount > 0) throw refused('Nothing was deleted: the remaining rows could not be written back');
      if (write.deletedRows > 0) catalog.commit(commitEdits(catalog, { tableId: table.id, write, replaced }));
    },
  });
  return result.write.deletedRows;
}

/** Returns how many rows were removed. */
export function deleteRows(session: Session, statement: Delete): Promise<number> {
  const { coordinator } = session.services;
  const { signal } = session.limits('insert_timeout');
  const run = async (): Promise<number> => {
    // Counting is far cheaper than rewriting. But a second draw of rand() would give each row a second chance.
    const isWorthCounting = !hasVolatile(matchingRows(targetOf(session, statement), statement).plan);
    if (isWorthCounting && (await countMatches(session, statement)) === 0) return 0;
    return coordinator.withRetries((view) => rewrite(session, statement, view));
  };
  return coordinator.rewriteLocks.holding(session.table(statement.from.table).id, run, signal);
}
