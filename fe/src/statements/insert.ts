/** The statements that add rowsets: INSERT in all its forms, UPDATE, MERGE, and the DELETEs that mark rows. */

import type { ClusterView } from '#compiler/cluster/view';
import type { DistributedPlan } from '#compiler/physical/planner';
import type { Edit } from '#compiler/schema/state';
import type { DeleteUsing, Insert, Merge, Update } from '#compiler/syntax/ast';
import { ColoError } from '#shared/errors';
import { describeBadRow, summarizeBadRows, type WriteReport } from '#shared/plan/load';
import { commitEdits } from '../coordinator/commit.ts';
import { Overwrite } from '../coordinator/overwrite.ts';
import type { RunResult } from '../coordinator/query-run.ts';
import { recordCounters } from './counters.ts';
import type { QueryServices } from './services.ts';
import type { Session } from './session.ts';

export type RowChange = Update | DeleteUsing | Merge;
export type WriteResult = RunResult & { readonly plan: DistributedPlan };

function checkBadRows(session: Session, write: WriteReport): void {
  const { badRowCount, acceptedRows } = write;
  if (badRowCount === 0) return;
  const rejected = (cause: string): ColoError =>
    new ColoError('rowsRejected', `${cause}, so nothing was inserted: ${summarizeBadRows(write, 'row')}`);
  if (session.variable('enable_insert_strict')) throw rejected('Insert has filtered data in strict mode');
  if (badRowCount > Number(session.variable('insert_max_filter_ratio')) * (acceptedRows + badRowCount))
    throw rejected('The share of bad rows is over insert_max_filter_ratio');
}

/** One try. A partial update is left pending under `transactionId`; any other write is committed. */
async function attempt(
  { catalog, coordinator, transactions }: QueryServices,
  session: Session,
  statement: Insert | RowChange,
  view: ClusterView,
  { transactionId, labelEdits }: { readonly transactionId: number; readonly labelEdits: () => Edit[] },
): Promise<WriteResult> {
  const bound = session.bind(statement);
  const { table, partial } = bound.write!;
  const planned = coordinator.plan(bound, view);
  const isInsert = statement.kind === 'insert';
  const overwrite = isInsert && statement.isOverwrite ? new Overwrite(catalog, bound.write!, planned) : undefined;
  const plan = overwrite?.plan ?? planned;
  const commit = ({ write }: RunResult): void => {
    checkBadRows(session, write);
    const { id: tableId, databaseId } = table;
    if (partial) {
      transactions.prepare({ id: transactionId, databaseId, tableId, partial }, write);
      return;
    }
    const edits =
      overwrite?.edits(write, isInsert && statement.detectsPartitions === true) ??
      commitEdits(catalog, { tableId, write, readAs: isInsert ? undefined : table });
    catalog.commit([...edits, ...labelEdits()]);
  };
  return { plan, ...(await coordinator.execute(plan, view, { ...session.limits('insert_timeout'), commit })) };
}

async function run(
  services: QueryServices,
  session: Session,
  statement: Insert | RowChange,
  labelEdits: () => Edit[],
): Promise<WriteResult> {
  const { catalog, coordinator, history, transactions } = services;
  const startMs = performance.now();
  const limits = session.limits('insert_timeout');
  const transactionId = transactions.nextId();
  // Before it takes a turn, which queries could use meanwhile.
  if (statement.kind === 'insert')
    await coordinator.writeGates.opened(session.table(statement.table).id, limits.signal);
  try {
    const result = await history.track(session, () =>
      coordinator.admission.run(limits.signal, () =>
        coordinator.withRetries((view) => attempt(services, session, statement, view, { transactionId, labelEdits })),
      ),
    );
    // It waits for the table's lock, whose holder may be waiting for a turn, so it takes no turn itself.
    const merged = catalog.pendingWrites.has(transactionId)
      ? await transactions.commit(transactionId, { ...limits, session: session.state, along: labelEdits })
      : undefined;
    session.warnings.push(...result.write.badRows.map((row) => `Filtered ${describeBadRow(row, 'row')}`));
    const { report } = result;
    const traffic = [...report.traffic, ...(merged?.report.traffic ?? [])];
    if (statement.kind !== 'insert' || statement.source.kind === 'query')
      recordCounters(
        session,
        { ...report, traffic, incomplete: report.incomplete ?? merged?.report.incomplete },
        startMs,
      );
    return result;
  } finally {
    transactions.abandon(transactionId);
  }
}

export function insert(services: QueryServices, session: Session, statement: Insert): Promise<WriteResult> {
  const { id, databaseId } = session.table(statement.table);
  return services.labels.using(databaseId, statement.label, (labelEdits) => {
    const write = (): Promise<WriteResult> => run(services, session, statement, labelEdits);
    // Of two overwrites at once, the second would find its partitions gone.
    return statement.isOverwrite
      ? services.coordinator.rewriteLocks.holding(id, write, session.limits('insert_timeout').signal)
      : write();
  });
}

/** The changes of one table take turns, so that none is computed from rows that another is replacing. */
export function changeRows(services: QueryServices, session: Session, statement: RowChange): Promise<WriteResult> {
  return services.coordinator.rewriteLocks.holding(
    session.table(statement.target.table).id,
    () => run(services, session, statement, () => []),
    session.limits('insert_timeout').signal,
  );
}
