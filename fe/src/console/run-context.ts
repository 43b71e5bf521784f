/** What the page needs to tell whether a result is still current, and to apply a fix that it offers. */
import type { CatalogState } from '#compiler/schema/state';
import { nodesOf } from '#shared/plan/tree';
import { joinsOf } from '../statements/history.ts';
import { tableState } from './cluster-state.ts';
import type { JoinVerdict, RunContext } from './protocol.ts';
import type { Outcome } from './session.ts';
import { viewStampOf } from './view-stamp.ts';

export function runContext(
  catalog: CatalogState,
  { plan, replay }: NonNullable<Outcome['run']>,
  joins: readonly JoinVerdict[],
): RunContext {
  const tableIds = plan.fragments.flatMap(({ root }) =>
    nodesOf(root).flatMap((node) => (node.kind === 'scan' ? node.tableId : [])),
  );
  const tables = [...new Set(tableIds)].flatMap((id) => catalog.tables.get(id) ?? []);
  const hasFix = joins.some(({ refusal }) => refusal && refusal.statements.length > 0);
  const namesView = [...catalog.views.values()].some(({ name }) => replay.sql?.includes(name));
  return {
    viewStamp: namesView ? viewStampOf(catalog) : undefined,
    metUnstableGroup: joinsOf(plan).some(({ refusal }) => refusal?.cause === 'unstable'),
    replay: hasFix ? replay : { ...replay, sql: undefined },
    endedAtMs: Date.now(),
    revision: catalog.revision,
    tables: tables.map((table) => tableState(catalog, table)).map(({ id, name, stamp }) => ({ id, name, stamp })),
  };
}
