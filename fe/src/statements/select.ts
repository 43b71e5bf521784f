/** SELECT and EXPLAIN. */

import type { ClusterView } from '#compiler/cluster/view';
import { withDorisNotes } from '#compiler/doris-notes';
import { explainPlan } from '#compiler/explain/explain';
import { explainShape } from '#compiler/explain/shape';
import { type Evaluate, ifCheap } from '#compiler/logical/evaluate';
import type { DistributedPlan } from '#compiler/physical/planner';
import type { Query, StatementOf } from '#compiler/syntax/ast';
import { sumOf } from '#shared/collections';
import { unsupported } from '#shared/errors';
import type { Column } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { STRING, type Value } from '#shared/types';
import { formatBytes } from '#shared/values/format';
import type { RunResult } from '../coordinator/query-run.ts';
import { incompleteMessage, recordCounters, totalLines } from './counters.ts';
import type { Run } from './history.ts';
import { changeRows, insert } from './insert.ts';
import type { QueryServices } from './services.ts';
import type { ResultWriter, Session } from './session.ts';

function computeRows(node: PlanNode, evaluate: Evaluate): Value[][] | undefined {
  if (node.kind === 'values') return node.output.length === 0 ? node.rows.map(() => []) : undefined;
  if (node.kind === 'shared') return computeRows(node.input, evaluate);
  if (node.kind !== 'limit' && node.kind !== 'project') return undefined;
  const rows = computeRows(node.input, evaluate);
  if (node.kind === 'limit') return rows?.slice(node.offset, node.offset + node.count);
  const valueIn = (row: Value[]) => (column: Column) => row[node.input.output.findIndex(({ id }) => id === column.id)]!;
  return rows?.map((row) => node.exprs.map((expr) => evaluate(expr, valueIn(row))));
}

/** The rows of a cheap query that reads no table, such as a client's `SELECT @@version`. They need no backend. */
const constantRows = (node: PlanNode): Value[][] | undefined => ifCheap((evaluate) => computeRows(node, evaluate));

export async function select(
  { coordinator }: Pick<QueryServices, 'coordinator'>,
  session: Session,
  query: Query,
  writer: ResultWriter,
): Promise<Run | undefined> {
  const startMs = performance.now();
  let hasBegun = false;

  // Until its first row has gone out, a query can start over on other replicas.
  const run = (leaveQueue: () => void) =>
    coordinator.withRetries(
      async (view) => {
        const bound = session.bind(query);
        const { logical } = bound;
        const begin = (): void => {
          if (!hasBegun) writer.begin(logical.output);
          hasBegun = true;
        };
        const constants = constantRows(logical);
        const onFrame = (frame: Uint8Array): Promise<void> => {
          leaveQueue();
          begin();
          return writer.frame(frame);
        };
        const plan = constants ? undefined : coordinator.plan(bound, view);
        const result = plan && {
          plan,
          ...(await coordinator.execute(plan, view, { ...session.limits('query_timeout'), onFrame })),
        };
        begin();
        if (constants) await writer.rows(constants);
        return result;
      },
      () => !hasBegun,
    );
  // A client must be able to connect to a busy cluster, so what needs no backend does not wait.
  const isExempt = coordinator.admission.isFull && constantRows(session.bind(query).logical) !== undefined;
  const result = await (isExempt
    ? run(() => {})
    : coordinator.admission.run(session.limits('query_timeout').signal, run));
  recordCounters(session, result?.report, startMs);
  return result;
}

export async function explain(
  services: QueryServices,
  session: Session,
  { subject, isAnalyzed, planType }: StatementOf<'explain'>,
  writer: ResultWriter,
): Promise<void> {
  const { catalog, coordinator, history, membership } = services;
  const planFor = (view: ClusterView): DistributedPlan => coordinator.plan(session.bind(subject), view);
  let lines: string[];
  if (isAnalyzed) {
    const startMs = performance.now();
    const runQuery = async (view: ClusterView): Promise<RunResult & { plan: DistributedPlan }> => {
      const plan = planFor(view);
      return { plan, ...(await coordinator.execute(plan, view, session.limits('query_timeout'))) };
    };
    if (subject.kind === 'delete') throw unsupported('EXPLAIN ANALYZE of a DELETE without USING');
    const { plan, report } = await (subject.kind === 'query'
      ? history.track(session, () =>
          coordinator.admission.run(session.limits('query_timeout').signal, () => coordinator.withRetries(runQuery)),
        )
      : subject.kind === 'insert'
        ? insert(services, session, subject)
        : changeRows(services, session, subject));
    // Other writes record their own, with what the second step of a partial update has sent.
    if (subject.kind === 'query' || (subject.kind === 'insert' && subject.source.kind === 'values'))
      recordCounters(session, report, startMs);
    const spilledBytes =
      sumOf(report.operators, (profile) => profile.spilledBytes ?? 0) +
      sumOf(report.spilledFrames ?? [], (frames) => frames.bytes);
    lines = [
      ...(report.incomplete ? [`${incompleteMessage(report.incomplete)}. Every figure below may be too low.`, ''] : []),
      ...explainPlan(plan.fragments, catalog, report),
      '',
      'TOTALS',
      ...totalLines(session.lastQuery).map((line) => `  ${line}`),
      `  peak memory on one backend: ${formatBytes(report.peakMemoryBytes)}`,
      ...(spilledBytes > 0 ? [`  spilled to disk: ${formatBytes(spilledBytes)}`] : []),
    ];
  } else if (planType === 'shape') {
    lines = explainShape(planFor(membership.view()).root, catalog, subject.kind !== 'query');
  } else {
    const [bound, view] = [session.bind(subject), membership.view()];
    const input = { schema: catalog, cluster: coordinator.clusterShape(view) };
    lines = explainPlan(withDorisNotes(coordinator.plan(bound, view), bound, input).fragments, catalog);
  }
  writer.begin([{ name: 'Explain String(Nereids Planner)', type: STRING }]);
  await writer.rows(lines.map((line) => [line]));
}
