/** One layout, loaded and run, or without data only planned. */
import { groupBy, sumOf } from '#shared/collections';
import { messageOf } from '#shared/errors';
import { type Label, MEASURED } from '../estimate/basis.ts';
import type { Answer } from '../measure/answers.ts';
import type { Study } from '../measure/study.ts';
import { skippedQueries } from '../plan/coverage.ts';
import type { PlanForecast } from '../plan/plan-forecast.ts';
import type { PlanSummary } from '../plan/summary.ts';
import { type Finding, placeText } from '../workload/findings.ts';
import type { Query } from '../workload/queries.ts';

export interface QueryRun {
  readonly query: Query;
  readonly plan: PlanSummary;
  readonly forecast: PlanForecast;
  /** At the tables' full size, with those that writing moves. */
  readonly bytes: number;
  readonly label: Label;
  /** What the query moved on the loaded rows, and its answer, if it was run. */
  readonly measuredBytes?: number;
  readonly answer?: Answer;
  /** Whether those rows are all that it would read. */
  readonly isWhole: boolean;
  /** Why it was not run although there is data. */
  readonly unmeasured?: string;
}

export interface Trial extends Study {
  /** For each query that has a plan. */
  readonly runs: readonly QueryRun[];
  /** Why the others have none. */
  readonly skipped: readonly Finding[];
  readonly weightedBytes: number;
}

async function runQuery({ sample, isLoadedWhole }: Study, query: Query, plan: PlanSummary): Promise<QueryRun> {
  const forecast = plan.forecast();
  const unrun = { query, plan, forecast, bytes: forecast.shuffleBytes, label: forecast.label, isWhole: false };
  const runnable = sample?.prepare(query, plan);
  if (!runnable || runnable.obstacle !== undefined) return { ...unrun, unmeasured: runnable?.obstacle };
  try {
    const { shuffleBytes: measuredBytes, answer } = await runnable.run();
    if (!isLoadedWhole(plan)) return { ...unrun, measuredBytes, answer };
    const label = forecast.writeBytes > 0 ? forecast.label : MEASURED;
    return { ...unrun, measuredBytes, answer, label, bytes: measuredBytes + forecast.writeBytes, isWhole: true };
  } catch (error) {
    return { ...unrun, unmeasured: `it failed: ${messageOf(error)}` };
  }
}

/** A query that names a tablet may have no plan in another layout. It then counts as it did before. */
function inOrderOf(earlier: readonly QueryRun[], runs: readonly QueryRun[]): QueryRun[] {
  const keyOf = ({ query }: QueryRun): string => `${placeText(query)} ${query.sql}`;
  const left = groupBy(runs, keyOf);
  return earlier.map((old) => left.get(keyOf(old))?.shift() ?? old);
}

/** Throws only if no query has a plan. The runs are for the same queries as those of `before`. */
export async function runTrial(studied: Study, before?: Trial): Promise<Trial> {
  const { workload, planner } = studied;
  const skipped = skippedQueries(planner.planned);
  const own: QueryRun[] = [];
  for (const [index, { plan }] of planner.planned.entries())
    if (plan) own.push(await runQuery(studied, workload.queries[index]!, plan));
  const runs = before ? inOrderOf(before.runs, own) : own;
  return { ...studied, runs, skipped, weightedBytes: sumOf(runs, ({ query, bytes }) => bytes * query.weight) };
}
