/** DELETE rewrites the tablets that its condition can touch, keeping the other rows. */
import { refused } from '#shared/errors';
import { idsOf } from '#shared/plan/expr';
import { nodesOf, type PlanNode, type ScanNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { fieldsOf, foldedRows, scanOf } from '../binder/bind-relation.ts';
import { bindWhere } from '../binder/bind-select.ts';
import { projectOf } from '../binder/builders.ts';
import { Scope } from '../binder/scope.ts';
import { Subqueries } from '../binder/subqueries.ts';
import { findPartitions } from '../catalog/table-ddl.ts';
import type { ClusterView } from '../cluster/view.ts';
import { commitEdits, tableSink } from '../coordinator/commit.ts';
import { readFrame } from '../mysql/frame-values.ts';
import { planWrite } from '../planner/planner.ts';
import { selectTablets } from '../planner/prune-tablets.ts';
import { pushDown } from '../planner/push-down.ts';
import type { Expression, Query, StatementOf } from '../sql/ast.ts';
import { call } from '../sql/parse-expression.ts';
import { select } from './select.ts';
import type { Session } from './session.ts';

async function countMatches(session: Session, { from, where }: StatementOf<'delete'>): Promise<number> {
  const items = [{ kind: 'expression', expression: call('count'), text: 'count' } as const];
  const query: Query = {
    kind: 'query',
    with: [],
    orderBy: [],
    limit: { count: 1, offset: 0 },
    body: { kind: 'select', isDistinct: false, items, from, where, groupBy: [] },
  };
  const { lastQuery } = session;
  let count = 0;
  await select(session, query, {
    begin: () => {},
    rows: async () => {},
    frame: async (frame) => {
      count = Number(readFrame(frame, [{ kind: 'bigint' }]).columns[0]!.value(0));
    },
  });
  session.lastQuery = lastQuery;
  return count;
}

async function rewrite(session: Session, { from, where }: StatementOf<'delete'>, view: ClusterView): Promise<void> {
  const { catalog, coordinator } = session.services;
  const context = session.bindingContext();
  const { columns } = context.environment;
  const table = session.table(from.table);
  const partitionIds = findPartitions(table, from.partitions).map((partition) => partition.id);
  const rowsWhere = (scan: ScanNode, condition: Expression): PlanNode => {
    const { plan, fields } = fieldsOf(
      foldedRows(table, scan, columns),
      from.alias ?? table.name,
      session.databaseOf(from.table).name,
    );
    const clause = { name: 'where clause', context, scope: new Scope(fields), subqueries: new Subqueries(columns) };
    return projectOf(bindWhere(plan, condition, clause), plan.output, plan.output);
  };

  const whole = scanOf(table, columns, partitionIds, from.tabletIds);
  const ids = idsOf(whole.columns);
  const filtered = nodesOf(pushDown(rowsWhere(whole, where))).find(
    (node) => node.kind === 'scan' && ids.has(node.columns[0]!.id),
  ) as ScanNode;
  const selected = selectTablets(table, filtered);
  const partitions = selected.map(({ partition }) => partition);
  const tablets = selected.flatMap((entry) => entry.tablets.filter((tablet) => tablet !== undefined));

  const isMatch = call(
    '<=>',
    { kind: 'cast', operand: where, type: BOOLEAN },
    { kind: 'literal', value: true, type: BOOLEAN },
  );
  const kept = rowsWhere(
    scanOf(
      table,
      columns,
      partitions.map(({ id }) => id),
      tablets.map(({ id }) => id),
    ),
    call('$not', isMatch),
  );
  const target = { table, partitions, sink: tableSink(view, table, partitions, kept.output), isRewrite: true };
  const plan = planWrite(kept, coordinator.plannerInput(view, columns, session.plannerSettings()), target);
  const replaced = new Map(
    tablets.filter((tablet) => tablet.rowsets.length > 0).map((tablet) => [tablet.id, tablet.rowsets]),
  );
  await coordinator.execute(plan, view, {
    ...session.limits('insert_timeout'),
    commit: ({ write }) => {
      if (write.badRowCount > 0) throw refused('Nothing was deleted: the remaining rows could not be written back');
      catalog.commit(commitEdits(catalog, { tableId: table.id, write, replaced }));
    },
  });
}

/** Returns how many rows matched. */
export function deleteRows(session: Session, statement: StatementOf<'delete'>): Promise<number> {
  const { coordinator } = session.services;
  session.limits('insert_timeout');
  return coordinator.rewriting(session.table(statement.from.table).id, async () => {
    const count = await countMatches(session, statement);
    if (count > 0) await coordinator.withRetries((view) => rewrite(session, statement, view));
    return count;
  });
}
