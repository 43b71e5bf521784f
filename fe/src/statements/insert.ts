/** INSERT, with VALUES or a query. */

import type { DistributedPlan } from '#compiler/physical/planner';
import type { Insert } from '#compiler/syntax/ast';
import { ColoError } from '#shared/errors';
import { describeBadRow, type WriteReport } from '#shared/plan/load';
import { commitEdits } from '../coordinator/commit.ts';
import type { RunResult } from '../coordinator/query-run.ts';
import { recordCounters } from './counters.ts';
import type { QueryServices } from './services.ts';
import type { Session } from './session.ts';

const MAX_QUOTED_BAD_ROWS = 3;

export function summarizeBadRows({ badRows, badRowCount }: WriteReport, lineWord: string): string {
  const quoted = badRows.slice(0, MAX_QUOTED_BAD_ROWS).map((row) => describeBadRow(row, lineWord));
  return [...quoted, ...(badRowCount > quoted.length ? [`and ${badRowCount - quoted.length} more`] : [])].join('; ');
}

export async function insert(
  { catalog, coordinator, history, labels }: QueryServices,
  session: Session,
  statement: Insert,
): Promise<RunResult & { plan: DistributedPlan }> {
  const startMs = performance.now();
  const run = () =>
    labels.using(session.table(statement.table).databaseId, statement.label, (labelEdits) =>
      coordinator.withRetries(async (view) => {
        const bound = session.bind(statement);
        const { table } = bound.write!;
        const plan = coordinator.plan(bound, view);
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
