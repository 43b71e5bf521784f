/** The result of `colo advise` as text. */
import { counted, formatBytes } from '#shared/values/format';
import { formatTable } from '#shared/values/text-table';
import { type Advice, colocatedJoinCount, type TableState } from '../advise/advice.ts';
import { percent } from '../measure/format.ts';
import { placeText } from '../workload/findings.ts';
import { findingText, indented, layoutText, paragraphs } from './lines.ts';

const MAX_LISTED = 12;

function queryTable({ queries, measured, changed }: Advice): string {
  const sides = changed ? (['before', 'after'] as const) : (['before'] as const);
  const label = (what: string, side: string): string => (changed ? `${what} ${side}` : what);
  const fields = [
    { name: 'query', isNumber: false },
    ...[
      'weight',
      ...[measured ? 'bytes' : 'estimate', 'colocated'].flatMap((what) => sides.map((side) => label(what, side))),
    ].map((name) => ({ name, isNumber: true })),
  ];
  const rows = queries.map((query) => [
    placeText(query),
    String(query.weight),
    ...sides.map((side) => (query.unmeasured === undefined ? '' : '~') + formatBytes(query[side].shuffleBytes)),
    ...sides.map((side) => `${colocatedJoinCount(query[side].joins)} of ${query[side].joins.length}`),
  ]);
  return formatTable(fields, rows).trimEnd();
}

function verdict({ changed, measured, shuffleBytes: { before, after }, backends, queries }: Advice): string {
  const wasRun = queries.map(({ unmeasured }) => measured && unmeasured === undefined);
  const source = !wasRun.includes(true) ? 'Estimated' : wasRun.includes(false) ? 'Partly estimated' : 'Measured';
  const bytes = `${source} shuffle bytes on ${counted(backends, 'backend')}, weighted`;
  if (!changed) return `Found nothing better than the present layout. ${bytes}: ${formatBytes(before)}.`;
  const gain = after > 0 && after < before / 1000 ? 'over 99.9%' : percent(1 - after / before);
  const change = after < before ? `${gain} less` : 'the present layout does not spread the load';
  return `${bytes}: ${formatBytes(before)} before, ${formatBytes(after)} after (${change}).`;
}

export function adviceText(advice: Advice): string {
  const { changed, measured, tables, tradedAway, beyondLayout, refusedKeys, findings, search } = advice;
  const stateText = (state: TableState): string =>
    layoutText(state) +
    (measured && state.columns.length > 0
      ? `; largest bucket ${state.largestOverMean!.toFixed(2)} times the mean`
      : '');
  const changes = tables
    .filter((table) => table.changed)
    .flatMap(({ name, before, after }) => [
      name,
      ...indented([`was  ${stateText(before)}`, `now  ${stateText(after)}`]),
    ]);
  const shortened = (lines: readonly string[]): readonly string[] =>
    lines.length > MAX_LISTED ? [...lines.slice(0, MAX_LISTED), `and ${lines.length - MAX_LISTED} more`] : lines;
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [title, ...indented(lines)] : [];
  const unmeasured = advice.queries.flatMap((query) =>
    query.unmeasured === undefined ? [] : `${placeText(query)} ${query.unmeasured}`,
  );
  const blocks = [
    changes,
    [queryTable(advice)],
    section('Not run, so the bytes marked ~ are estimates:', shortened(unmeasured)),
    section('Traded away:', changed && tradedAway.length === 0 ? ['nothing'] : tradedAway),
    section('Joins that no layout alone can colocate (`colo check` has their fixes):', shortened(beyondLayout)),
    section('Keys that would not spread the load:', shortened(refusedKeys)),
    findings.map(findingText),
    [
      `${search.exact ? 'Searched every combination of useful keys' : 'Searched a few tables at a time, so a better layout may exist'}; ${counted(search.plans, 'plan')} costed.`,
      ...(measured ? [] : ['Without --data the figures are estimates, and skew is unknown.']),
      ...(advice.backends > 1 ? [] : ['One backend shuffles nothing under any layout; give --backends 2 or more.']),
      verdict(advice),
    ],
  ];
  return paragraphs(blocks);
}
