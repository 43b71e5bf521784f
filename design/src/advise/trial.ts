/** One layout, loaded and run, or without data only planned. */
import { sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import type { Answer } from '../measure/answers.ts';
import type { Study } from '../measure/study.ts';
import type { PlanSummary } from '../plan/summary.ts';
import { type Finding, failureAt, placeText } from '../workload/findings.ts';

export interface QueryRun {
  readonly plan: PlanSummary;
  /** Measured if there is an `answer`, and estimated otherwise. */
  readonly bytes: number;
  readonly answer?: Answer;
  /** Why it was not run although there is data. */
  readonly unmeasured?: string;
}

export interface Trial extends Study {
  /** By query. */
  readonly runs: readonly QueryRun[];
  readonly weightedBytes: number;
}

const failureText = (failure: Finding): string => `${placeText(failure)}: ${failure.message}`;

/** Throws if a query has no plan, or fails when it is run. */
export async function runTrial(studied: Study): Promise<Trial> {
  const { workload, planner, sample } = studied;
  const failures = planner.planned.flatMap(({ failure }) => failure ?? []);
  if (failures.length > 0) throw refused(failures.map(failureText).join('\n'));

  const runs: QueryRun[] = [];
  for (const [index, query] of workload.queries.entries()) {
    const plan = planner.planned[index]!.plan!;
    const runnable = sample?.prepare(query, plan);
    if (!runnable || runnable.obstacle !== undefined) {
      runs.push({ plan, bytes: Math.round(plan.estimatedBytes), unmeasured: runnable?.obstacle });
      continue;
    }
    const { shuffleBytes, answer } = await runnable.run().catch((error) => {
      throw refused(failureText(failureAt(query, error)));
    });
    runs.push({ plan, bytes: shuffleBytes, answer });
  }
  const weightedBytes = sumOf([...runs.entries()], ([index, { bytes }]) => bytes * workload.queries[index]!.weight);
  return { ...studied, runs, weightedBytes };
}
