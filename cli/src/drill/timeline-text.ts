/** A drill's timeline as text. After the first moment, only what has changed is printed. */
import { movedText, riskLines } from '#design/report/change-text';
import { indented } from '#design/report/lines';
import { placeText } from '#design/workload/findings';
import { counted, formatBytes } from '#shared/values/format';
import type { GroupState } from './placement.ts';
import { isFault, type Outcome, type Verdict } from './probes.ts';
import type { Moment } from './rehearsal.ts';

const VERDICT_TEXTS: Readonly<Record<Verdict, string>> = {
  right: 'right',
  varies: 'another answer, which depends on the order of rows, on chance or on the clock',
  unavailable: 'fails for lack of a replica',
  wrong: 'WRONG ANSWER',
  failed: 'FAILS',
};
/** An FE names every bucket that waits, and the first clause shows what for. */
const firstClause = (message: string): string => message.replace(/; .*/s, '; ...');

function groupLine({ name, isStable, errorMsg }: GroupState): string {
  return `group ${name}: ${isStable ? 'stable' : 'unstable'}${errorMsg === '' ? '' : ` (${firstClause(errorMsg)})`}`;
}

function queryLine(outcome: Outcome): string {
  const { answer, joins = [], shuffleBytes = 0, error } = outcome;
  const run = `${joins.join(', ') || 'no join'}; ${formatBytes(shuffleBytes)} shuffled`;
  const verdict = VERDICT_TEXTS[answer];
  return `${placeText(outcome)}: ${error === undefined ? `${run}; ${verdict}` : `${verdict}: ${error}`}`;
}

function changedLines<T>(now: readonly T[], before: readonly T[] = [], lineOf: (item: T) => string): string[] {
  const earlier = before.map(lineOf);
  return now.map(lineOf).filter((line, index) => line !== earlier[index]);
}

export function momentLines(moment: Moment, previous: Moment | undefined): string[] {
  const { seconds, event, groups, queries, risks = [], moved, whileCopying = [] } = moment;
  const changes = [
    ...changedLines(groups, previous?.groups, groupLine),
    ...changedLines(queries, previous?.queries, queryLine),
  ];
  return [
    `${seconds.toFixed(1)} s: ${event}`,
    ...indented([
      ...(changes.length > 0 ? changes : ['groups and queries are as before']),
      ...whileCopying.filter(isFault).map((outcome) => `while copying, ${queryLine(outcome)}`),
      ...riskLines(risks),
      ...(moved ? [`moved: ${movedText(moved.measured)} (forecast: ${movedText(moved.forecast)})`] : []),
    ]),
  ];
}

export function summaryLine(outcomes: readonly Outcome[]): string {
  const countOf = (verdict: Verdict): number => outcomes.filter(({ answer }) => answer === verdict).length;
  if (countOf('right') === outcomes.length) return `All ${outcomes.length} answers were right.`;
  const endings: Readonly<Record<Verdict, string>> = {
    right: 'gave the right answer',
    varies: 'gave an answer that may vary',
    unavailable: 'failed for lack of a replica',
    wrong: 'gave a wrong answer',
    failed: 'failed for another reason',
  };
  const parts = (Object.keys(endings) as Verdict[]).flatMap((verdict) =>
    countOf(verdict) > 0 ? `${countOf(verdict)} ${endings[verdict]}` : [],
  );
  return `Of ${counted(outcomes.length, 'run')}, ${parts.join(', ')}.`;
}
