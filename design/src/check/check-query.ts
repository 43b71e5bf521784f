/** Holds one query to its notes, and runs it if there is data. */

import { DISTINCT_AGGREGATES_CAUSE } from '#compiler/search/doris/refusals';
import { sumOf } from '#shared/collections';
import type { Fix } from '#shared/plan/nodes';
import { formatBytes, formatCount, quoteName } from '#shared/values/format';
import { type Label, labelOf } from '../estimate/basis.ts';
import type { Runnable } from '../measure/sample.ts';
import type { Study } from '../measure/study.ts';
import type { JoinForecast, PlanForecast } from '../plan/plan-forecast.ts';
import type { Planned } from '../plan/planner.ts';
import { hotKeyDoubt, type JoinSummary, type PlanSummary } from '../plan/summary.ts';
import { errorAt, type Finding, type Place, warningAt } from '../workload/findings.ts';
import { failureOf, type Query } from '../workload/queries.ts';
import type { TableFacts } from '../workload/tables.ts';
import { UNNAMED_DATABASE } from '../workload/workload.ts';
import { type Comparison, compareWithServer, type Server } from './against.ts';

const UNION_REASON =
  'Doris keeps at most one branch in its buckets; store the branches in one table, or run a query for each';
const FORCE_SHUFFLE = "SET colo_join_strategy = 'shuffle'";

export interface CheckedFix extends Omit<Fix, 'rebuilds'> {
  /** With all replicas, for a fix that copies tables. */
  readonly rewrites?: Label & { readonly bytes: number };
}

export interface CheckedJoin extends Omit<JoinSummary, 'fix' | 'hasTypeMismatch' | 'hotKey' | 'ends'>, JoinForecast {
  readonly fix?: CheckedFix;
}

/** At the tables' full size. */
interface QueryForecast extends Label, Pick<PlanForecast, 'shuffleBytes' | 'writeBytes' | 'triflingBytes'> {
  /** Set when the loaded rows are a sample. */
  readonly isOfMoreRows?: boolean;
  /** Of each table that the query reads, by name. */
  readonly tableRows: Readonly<Record<string, number>>;
}

interface Measurement {
  readonly shuffleBytes?: number;
  /** With every join shuffled. */
  readonly shuffledRunBytes?: number;
  readonly answersEqual?: boolean;
  /** Why it was not run although there is data. */
  readonly unmeasured?: string;
  readonly findings: readonly Finding[];
}

export interface CheckedQuery extends Place, Measurement, Comparison {
  readonly sql: string;
  readonly weight: number;
  readonly forecast?: QueryForecast;
  /** The table that the statement would write to. */
  readonly writes?: string;
  readonly joins: readonly CheckedJoin[];
  /** For each UNION that moves rows, the tables that they come from. Left out if there is none. */
  readonly movingUnions?: PlanSummary['movingUnions'];
  /** Why the verdict is in doubt. */
  readonly closeCall?: string;
}

/** The user's own cluster has no database of that name. */
const withoutUnnamedDatabase = (sql: string): string => sql.replaceAll(`${quoteName(UNNAMED_DATABASE)}.`, '');

export function checkedFix({ workload, planner }: Study, { advice, statements, rebuilds = [] }: Fix): CheckedFix {
  const { schema } = workload;
  const replicasOf = ({ id }: TableFacts): number =>
    rebuilds.find(({ tableId }) => tableId === schema.tableAt(id).id)?.replicaCount ?? 0;
  const copied = schema.tables.filter((table) => replicasOf(table) > 0);
  const bytes = Math.round(sumOf(copied, (table) => planner.sizeOf(table).bytes * replicasOf(table)));
  const label = labelOf(copied.flatMap((table) => planner.sizeOf(table).guesses));
  return {
    advice,
    statements: statements.map(withoutUnnamedDatabase),
    rewrites: copied.length > 0 ? { bytes, ...label } : undefined,
  };
}

/** A query whose notes ask for local joins or few bytes gets a fix for a small broadcast too. */
export const isLetOff = (query: Query, { isSmallBroadcast }: JoinForecast): boolean =>
  isSmallBroadcast && !query.expectsColocate && query.maxShuffleBytes === undefined;

function checkedJoin(studied: Study, query: Query, join: JoinSummary, forecast: JoinForecast): CheckedJoin {
  const { kind, strategy, tables, condition, cause, reason, fix } = join;
  const isSmallBroadcast = isLetOff(query, forecast);
  const advice = `none is needed: so small a broadcast is fine, at ${formatBytes(forecast.bytes)} (${forecast.basis})`;
  return {
    ...{ kind, strategy, tables, condition, cause, reason, ...forecast, isSmallBroadcast },
    fix: fix && (isSmallBroadcast ? { advice, statements: [] } : checkedFix(studied, fix())),
  };
}

export function colocationFindings(query: Query, { joins, movingUnions }: PlanSummary, closeCall?: string): Finding[] {
  if (!query.expectsColocate) return [];
  const failures = [
    // The note is about the query's own joins, and allows an aggregation to move rows.
    ...joins.flatMap(({ strategy, cause, reason, tables }) =>
      reason && cause !== DISTINCT_AGGREGATES_CAUSE ? `the join of ${tables.join(', ')} is ${strategy}: ${reason}` : [],
    ),
    ...movingUnions.map((tables) => `a UNION moves the rows of ${tables.join(', ')}: ${UNION_REASON}`),
  ];
  return [
    ...failures.map((failure) => errorAt(query, `expect: colocate, but ${failure}`)),
    ...(joins.length + failures.length === 0 ? [warningAt(query, 'expect: colocate, but the query has no join')] : []),
    ...(closeCall ? [warningAt(query, `expect: colocate is a close call: ${closeCall}`)] : []),
  ];
}

function budgetFindings(query: Query, plan: PlanSummary, shuffleBytes: number): Finding[] {
  const { maxShuffleBytes: budget } = query;
  if (budget === undefined) return [];
  const moved = `${formatCount(shuffleBytes)} (${formatBytes(shuffleBytes)})`;
  if (shuffleBytes > budget)
    return [errorAt(query, `max-shuffle-bytes is ${formatCount(budget)}, but the query moved ${moved}`)];
  const partly = 'max-shuffle-bytes was checked for the query alone, and writing its rows moves more';
  return plan.movesWrittenRows ? [warningAt(query, partly)] : [];
}

async function measure(query: Query, plan: PlanSummary, runnable: Runnable): Promise<Measurement> {
  if (runnable.obstacle !== undefined) {
    const finding =
      query.maxShuffleBytes === undefined
        ? warningAt(query, `the query is unmeasured: ${runnable.obstacle}`)
        : errorAt(query, `max-shuffle-bytes cannot be checked, because the query is unmeasured: ${runnable.obstacle}`);
    return { unmeasured: runnable.obstacle, findings: [finding] };
  }
  const findings: Finding[] = [];
  try {
    const { shuffleBytes, answer } = await runnable.run();
    findings.push(...budgetFindings(query, plan, shuffleBytes));
    const [judged, ran] = [plan.joins.map(({ strategy }) => strategy), await runnable.joinStrategies()].map(
      (strategies) => strategies.toSorted().join(', '),
    );
    if (judged !== ran)
      findings.push(warningAt(query, `the bytes are those of another plan: the measuring cluster's joins were ${ran}`));

    const shuffled = await runnable.run(FORCE_SHUFFLE);
    const answersEqual = answer.equals(shuffled.answer);
    if (!answersEqual) {
      const differs = `the answer differs when shuffled (${formatCount(shuffled.answer.rows)} rows against ${formatCount(answer.rows)})`;
      // The clock is a constant by the time there is a plan, so only another run shows that it matters.
      const mayVary = plan.mayVary || !answer.equals((await runnable.run()).answer);
      findings.push(
        mayVary
          ? warningAt(query, `${differs}; it depends on the order of rows, on chance or on the clock`)
          : errorAt(query, differs),
      );
    }
    return { shuffleBytes, shuffledRunBytes: shuffled.shuffleBytes, answersEqual, findings };
  } catch (error) {
    return { findings: [...findings, failureOf(query, error)] };
  }
}

export async function checkQuery(
  query: Query,
  { plan, failure }: Planned,
  studied: Study,
  server?: Server,
): Promise<CheckedQuery> {
  const { planner, sample } = studied;
  const { file, line, sql, weight, maxShuffleBytes, bound } = query;
  if (failure) return { file, line, sql, weight, joins: [], findings: [failure] };
  const unchecked = warningAt(query, 'max-shuffle-bytes was not checked, because that needs --data');
  const measurement = sample
    ? await measure(query, plan, sample.prepare(query, plan))
    : { findings: maxShuffleBytes === undefined ? [] : [unchecked] };
  const comparison = server && (await compareWithServer(server, query, plan, planner.rowsOf));
  const closeCall = hotKeyDoubt(query, plan) ?? planner.closeCallOf(query, plan);
  const { shuffleBytes, writeBytes, triflingBytes, label, joins } = plan.forecast();
  const tableRows = Object.fromEntries(
    plan.scans.map(({ table: id }) => [studied.workload.schema.tableAt(id).name, planner.knownOf({ id }).rows]),
  );
  const isOfMoreRows = (sample && !studied.isLoadedWhole(plan)) || undefined;
  return {
    ...{ file, line, sql, weight, writes: bound?.write?.table.name },
    joins: plan.joins.map((join, index) => checkedJoin(studied, query, join, joins[index]!)),
    forecast: { shuffleBytes, writeBytes, triflingBytes, isOfMoreRows, tableRows, ...label },
    ...{ closeCall, movingUnions: plan.movingUnions.length > 0 ? plan.movingUnions : undefined },
    ...measurement,
    ...comparison,
    findings: [...colocationFindings(query, plan, closeCall), ...measurement.findings, ...(comparison?.findings ?? [])],
  };
}
