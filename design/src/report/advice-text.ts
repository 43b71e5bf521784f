/** The result of `colo advise` as text. */
import { counted, formatBytes, formatCount } from '#shared/values/format';
import {
  type Advice,
  type AdvisedChange,
  type AdvisedQuery,
  colocatedJoinCount,
  type TableState,
} from '../advise/advice.ts';
import { labelText, weakestLabel } from '../estimate/basis.ts';
import { percent } from '../measure/format.ts';
import { placeText } from '../workload/findings.ts';
import { FLAG_HINTS } from '../workload/flag-hints.ts';
import {
  coverageText,
  findingLines,
  indented,
  layoutText,
  mostOf,
  paragraphs,
  type ReportTable,
  section,
  shortened,
  tableLines,
} from './lines.ts';

const MAX_LISTED = 12;
const MAX_ROWS = 25;

export function adviceTable({ queries, changed }: Advice, limit: number): ReportTable {
  const sides = changed ? (['before', 'after'] as const) : (['before'] as const);
  const labels = ['bytes', 'colocated'].flatMap((what) => sides.map((side) => (changed ? `${what} ${side}` : what)));
  const stakes = ({ weight, before, after }: AdvisedQuery): number =>
    weight * Math.abs(before.shuffleBytes - (changed ? after.shuffleBytes : 0));
  return {
    header: ['query', 'weight', ...labels, 'basis'],
    texts: ['query', 'basis'],
    ...mostOf(queries, stakes, limit, (query) => [
      placeText(query),
      String(query.weight),
      ...sides.map((side) => formatBytes(query[side].shuffleBytes)),
      ...sides.map((side) => `${colocatedJoinCount(query[side].joins)} of ${query[side].joins.length}`),
      weakestLabel([query.before, query.after]).basis,
    ]),
  };
}

export function verdict({ changed, basis, shuffleBytes: { before, after }, backends }: Advice): string {
  const bytes = `${basis[0]!.toUpperCase()}${basis.slice(1)} shuffle bytes on ${counted(backends, 'backend')}, weighted`;
  if (!changed) return `Found nothing better than the present layout. ${bytes}: ${formatBytes(before)}.`;
  const gain = after > 0 && after < before / 1000 ? 'over 99.9%' : percent(1 - after / before);
  const change = after < before ? `${gain} less` : 'the present layout does not spread the load';
  return `${bytes}: ${formatBytes(before)} before, ${formatBytes(after)} after (${change}).`;
}

export const gainText = ({ savedBytes }: AdvisedChange): string =>
  savedBytes >= 0 ? `saves ${formatBytes(savedBytes)}` : `moves ${formatBytes(-savedBytes)} more`;

export function costText({ rewrittenBytes, movedBytes, cost }: AdvisedChange): string {
  const parts = [
    ...(rewrittenBytes > 0 || movedBytes === 0 ? [`rewrites ${formatBytes(rewrittenBytes)}`] : []),
    ...(movedBytes > 0 ? [`moves up to ${formatBytes(movedBytes)} between backends`] : []),
  ];
  return `${parts.join(' and ')} (${cost.basis})`;
}

function changeLines(change: AdvisedChange): string[] {
  const stateText = (state: TableState): string =>
    layoutText(state) +
    (state.largestOverMean !== undefined && state.columns.length > 0
      ? `; largest bucket ${state.largestOverMean.toFixed(2)} times the mean`
      : '');
  return [
    ...change.tables.flatMap(({ name, before, after, reason }) => [
      name,
      ...indented([`was  ${stateText(before)}`, `now  ${stateText(after)}`, ...(reason ? [`why  ${reason}`] : [])]),
    ]),
    `Cost: ${costText(change)}, once. Gain: ${gainText(change)} in each run of the workload.`,
  ];
}

export function adviceSummary(advice: Advice): string[] {
  const { search, coverage, smallBroadcasts, changes } = advice;
  const label = weakestLabel([advice, ...changes.map(({ cost }) => cost)]);
  return [
    `${coverageText(coverage)}.`,
    ...(smallBroadcasts > 0
      ? [
          `${formatCount(smallBroadcasts)} small ${smallBroadcasts === 1 ? 'broadcast is' : 'broadcasts are'} fine, and not worth a rebuild.`,
        ]
      : []),
    `${search.exact ? 'Searched every combination of useful keys' : 'Searched a few tables at a time, so a better layout may exist'}; ${counted(search.plans, 'plan')} costed.`,
    ...(label.settledBy ? [`Some figures are ${labelText(label)}.`] : []),
    ...(advice.measured ? [] : [FLAG_HINTS.estimates.command]),
    ...(advice.backends > 1 ? [] : [FLAG_HINTS.oneBackend.command]),
    verdict(advice),
  ];
}

/** What else the reader has to weigh. A list may be empty. */
export function adviceLists(
  advice: Advice,
): { readonly title: string; readonly hint?: string; readonly lines: readonly string[] }[] {
  const { changed, tradedAway, beyondLayout, refusedKeys } = advice;
  const unmeasured = advice.queries.flatMap((query) =>
    query.unmeasured === undefined ? [] : `${placeText(query)} ${query.unmeasured}`,
  );
  return [
    { title: 'Not run, so their bytes are not measured', lines: unmeasured },
    { title: 'Traded away', lines: changed && tradedAway.length === 0 ? ['nothing'] : tradedAway },
    { title: 'Joins that no layout alone can colocate', hint: '`colo check` has their fixes', lines: beyondLayout },
    { title: 'Keys that would not spread the load', lines: refusedKeys },
  ];
}

export function adviceText(advice: Advice, isVerbose = false): string {
  const { changes, cautions, findings } = advice;
  const limit = isVerbose ? Infinity : MAX_LISTED;
  return paragraphs([
    ...changes.map(changeLines),
    tableLines(adviceTable(advice, isVerbose ? Infinity : MAX_ROWS)),
    ...adviceLists(advice).map(({ title, hint, lines }) =>
      section(`${title}${hint ? ` (${hint})` : ''}:`, shortened(lines, limit)),
    ),
    section('Before you migrate:', cautions),
    findingLines(findings, isVerbose),
    adviceSummary(advice),
  ]);
}

export function migrationText({ migration, cautions }: Pick<Advice, 'migration' | 'cautions'>): string {
  const heading =
    migration.length > 0 ? 'Stop writing to these tables first. Nothing is dropped.' : 'The layout stays as it is.';
  // A name may hold a line break, which would end the comment.
  const comments = [heading, ...cautions].map((line) => `-- ${line.replace(/\s+/g, ' ')}`);
  return `${[...comments, ...migration].join('\n')}\n`;
}
