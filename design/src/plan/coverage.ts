/** How much of a workload has plans that can be relied on, for the tools that skip the rest. */
import { sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { type Finding, folded, placeText, warningAt } from '../workload/findings.ts';
import type { Workload } from '../workload/workload.ts';
import type { Planned } from './planner.ts';
import { hotKeyDoubt } from './summary.ts';

export interface Coverage {
  readonly queries: number;
  readonly planned: number;
  readonly weightShare: number;
}

export function coverageOf({ queries, skippedWeights }: Workload, planned: readonly Pick<Planned, 'plan'>[]): Coverage {
  const weights = queries.flatMap(({ weight }, index) => (planned[index]!.plan ? weight : []));
  const total = sumOf([...queries.map(({ weight }) => weight), ...skippedWeights], Number);
  return {
    queries: queries.length + skippedWeights.length,
    planned: weights.length,
    weightShare: total > 0 ? sumOf(weights, Number) / total : 1,
  };
}

/** Throws if there are queries, and none has a plan. */
export function skippedQueries(planned: readonly Planned[]): Finding[] {
  const failures = planned.flatMap(({ failure }) => failure ?? []);
  if (failures.length > 0 && failures.length === planned.length)
    throw refused(failures.map((failure) => `${placeText(failure)}: ${failure.message}`).join('\n'));
  // That of a logged query is a warning already.
  return folded(
    failures.map((one) => (one.severity === 'error' ? warningAt(one, `the query is skipped: ${one.message}`) : one)),
  );
}

/** For the plans that Doris may not choose. */
export const doubtsAbout = ({ queries }: Workload, planned: readonly Planned[]): Finding[] =>
  folded(
    queries.flatMap((query, index) => {
      const { plan } = planned[index]!;
      const doubt = plan && hotKeyDoubt(query, plan);
      return doubt ? warningAt(query, doubt) : [];
    }),
  );
