/** DELETE rewrites the tablets that its condition can touch, keeping the other rows. */

import { asMarkingDelete, isVolatileDelete } from '#compiler/bind/bind-delete';
import type { ClusterView } from '#compiler/cluster/view';
import { tabletIdsOf } from '#compiler/logical/prune-tablets';
import { tabletPlaces, visibleRowsets } from '#compiler/schema/model';
import type { Query, StatementOf } from '#compiler/syntax/ast';
import { call } from '#compiler/syntax/parse-expression';
import { refused } from '#shared/errors';
import { commitEdits } from '../coordinator/commit.ts';
import { readFrame } from '../coordinator/frame-values.ts';
import { changeRows } from './insert.ts';
import { select } from './select.ts';
import type { QueryServices } from './services.ts';
import type { Session } from './session.ts';

type Delete = StatementOf<'delete'>;

async function countMatches(services: QueryServices, session: Session, { from, where }: Delete): Promise<number> {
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
  await select(services, session, query, {
    begin: () => {},
    rows: async () => {},
    frame: async (frame) => {
      count = Number(readFrame(frame, [{ kind: 'bigint' }]).columns[0]!.value(0));
    },
  });
  Object.assign(session, { lastQuery, warnings });
  return count;
}

/** Returns how many rows it has removed. */
async function rewrite(
  { catalog, coordinator }: QueryServices,
  session: Session,
  statement: Delete,
  view: ClusterView,
): Promise<number> {
  const bound = session.bind(statement);
  const { table, partitions, rewrite } = bound.write!;
  const tabletIds = new Set(tabletIdsOf(table, rewrite!.scope));
  const replaced = new Map(
    tabletPlaces(table, partitions)
      .filter(({ tablet }) => tabletIds.has(tablet.id) && visibleRowsets(tablet).length > 0)
      .map(({ tablet }) => [tablet.id, visibleRowsets(tablet)]),
  );
  const plan = coordinator.plan(bound, view);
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
export async function deleteRows(services: QueryServices, session: Session, statement: Delete): Promise<number> {
  const marking = asMarkingDelete(statement, session.bindingContext());
  if (marking) return (await changeRows(services, session, marking)).write.acceptedRows;
  const { coordinator } = services;
  const { signal } = session.limits('insert_timeout');
  const run = async (): Promise<number> => {
    // It may be refused, or warned of, whether or not a row matches.
    session.bind(statement);
    // Counting is far cheaper than rewriting. But a second draw of rand() would give each row a second chance.
    const isWorthCounting = !isVolatileDelete(statement, session.bindingContext());
    if (isWorthCounting && (await countMatches(services, session, statement)) === 0) return 0;
    return coordinator.withRetries((view) => rewrite(services, session, statement, view));
  };
  return coordinator.rewriteLocks.holding(session.table(statement.from.table).id, run, signal);
}
