/** What `colo advise` prints, as data and as text. */
import { sumOf } from '#shared/collections';
import type { JoinSummary, TableFacts } from '#shared/design';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import { formatTable } from '../shell/result-formats.ts';
import type { Outcome, Trial } from './advisor.ts';
import { type CheckedJoin, namedJoins } from './check.ts';
import { findingText, indented, layoutText } from './check-report.ts';
import type { Finding, Query } from './inputs.ts';
import { isPresentKey, type RefusedKey } from './key-options.ts';
import { type Layout, layoutOf } from './schema.ts';
import { type Place, placeText } from './script.ts';
import { largestOverMean } from './spread.ts';
import { histogramOf, keyText, percent } from './table-skew.ts';

/** Bytes differ a little between two runs of one plan. */
const NOISE_SHARE = 0.05;
const MAX_LISTED = 12;

interface BeforeAndAfter<T> {
  readonly before: T;
  readonly after: T;
}

type QueryState = {
  readonly shuffleBytes: number;
  readonly joins: readonly Pick<CheckedJoin, 'strategy' | 'condition' | 'reason'>[];
};
type TableState = Layout & { readonly largestOverMean?: number };

export interface Advice {
  readonly changed: boolean;
  /** If false, every byte count is an estimate. */
  readonly measured: boolean;
  readonly backends: number;
  readonly search: { readonly exact: boolean; readonly plans: number };
  /** Weighted. */
  readonly shuffleBytes: BeforeAndAfter<number>;
  readonly tables: readonly (BeforeAndAfter<TableState> & { database: string; name: string; changed: boolean })[];
  readonly queries: readonly (Place & BeforeAndAfter<QueryState> & { readonly weight: number })[];
  readonly tradedAway: readonly string[];
  /** Joins that need another type or another query, whatever the layout. */
  readonly beyondLayout: readonly string[];
  readonly refusedKeys: readonly string[];
  readonly findings: readonly Finding[];
}

const colocatedCount = (joins: QueryState['joins']): number => sumOf(joins, ({ reason }) => Number(!reason));

const isBeyondLayout = ({ cause = '', reason = '' }: JoinSummary): boolean =>
  ['expression', 'padded', 'null-aware', 'setting'].includes(cause) || /hides the key|both types/.test(reason);

function tradesOf(
  query: Query,
  old: Trial['runs'][number],
  now: Trial['runs'][number],
  tables: readonly TableFacts[],
): string[] {
  const skipping = ({ plan }: typeof old): string[] =>
    plan.scans.flatMap((scan) => (scan.skipsBuckets ? [scan.table] : []));
  const unpruned = tables.filter(({ id }) => skipping(old).includes(id) && !skipping(now).includes(id));
  const [had, has] = [old, now].map(({ plan }) => colocatedCount(plan.joins)) as [number, number];
  const missed = (note: string, misses: (run: typeof old) => boolean): string | false =>
    misses(now) && `${misses(old) ? 'still ' : ''}does not meet its ${note}`;
  return [
    now.bytes > old.bytes * (1 + NOISE_SHARE) && `moves ${formatBytes(now.bytes)}, up from ${formatBytes(old.bytes)}`,
    has < had && `has ${counted(has, 'colocated join')}, down from ${had}`,
    unpruned.length > 0 &&
      `reads every bucket of ${unpruned.map(({ name }) => name).join(', ')}, where it skipped some`,
    missed('expect: colocate', ({ plan }) => query.expectsColocate && colocatedCount(plan.joins) < plan.joins.length),
    missed(
      'max-shuffle-bytes',
      ({ answer, bytes }) => answer !== undefined && bytes > (query.maxShuffleBytes ?? Infinity),
    ),
  ].filter((trade) => trade !== false);
}

function refusalText({ table, key, flaw, profile }: RefusedKey, isMeasured: boolean): string {
  const [hottest] = profile.hottest;
  const cause =
    flaw === 'few-values' || !hottest
      ? `too few values (${isMeasured ? '' : 'perhaps '}${formatCount(profile.distinctPerPartition)})`
      : `skewed (the key ${keyText(hottest.values)} has ${percent(hottest.rows / profile.rows)} of the rows)`;
  const names = key.map((position) => table.columns[position]!.name).join(', ');
  return `${table.name}(${names})${isPresentKey(table, key) ? ', the present key' : ''}: ${cause}`;
}

export function adviceFrom(outcome: Outcome, queries: readonly Query[], backends: number): Advice {
  const { isMeasured, before, after, keys } = outcome;
  const tableState = (table: TableFacts): TableState => ({
    ...layoutOf(table),
    largestOverMean: isMeasured ? Number(largestOverMean(histogramOf(table)).toFixed(3)) : undefined,
  });
  const queryState = ({ plan, bytes }: Trial['runs'][number]): QueryState => ({
    shuffleBytes: bytes,
    joins: namedJoins(plan).map(({ strategy, condition, reason }) => ({ strategy, condition, reason })),
  });
  const runs = queries.map((query, index) => ({ query, old: before.runs[index]!, now: after.runs[index]! }));
  const differing = runs.flatMap(({ query: { file, line }, old, now }): Finding[] =>
    !old.answer || old.answer.equals(now.answer!)
      ? []
      : [
          {
            severity: 'warning',
            file,
            line,
            message: 'the answer differs under the new layout; `colo check` says whether it may',
          },
        ],
  );
  return {
    changed: after !== before,
    measured: isMeasured,
    backends,
    search: { exact: outcome.isExact, plans: outcome.planCount },
    shuffleBytes: { before: Math.round(before.weightedBytes), after: Math.round(after.weightedBytes) },
    tables: before.tables.map((old) => {
      const now = after.tables.find(({ id }) => id === old.id)!;
      const changed = layoutText(layoutOf(old)) !== layoutText(layoutOf(now));
      return { database: old.database, name: old.name, changed, before: tableState(old), after: tableState(now) };
    }),
    queries: runs.map(({ query: { file, line, weight }, old, now }) => ({
      file,
      line,
      weight,
      before: queryState(old),
      after: queryState(now),
    })),
    tradedAway: runs.flatMap(({ query, old, now }) => {
      const trades = after === before ? [] : tradesOf(query, old, now, before.tables);
      return trades.length > 0 ? `${placeText(query)} ${trades.join(', and ')}` : [];
    }),
    beyondLayout: runs.flatMap(({ query, now }) =>
      now.plan.joins.filter(isBeyondLayout).map(({ reason }) => `${placeText(query)} ${reason}`),
    ),
    refusedKeys: keys.refused
      .toSorted((a, b) => b.profile.rows - a.profile.rows)
      .map((refusal) => refusalText(refusal, isMeasured)),
    findings: [...outcome.warnings, ...differing],
  };
}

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
    ...sides.map((side) => formatBytes(query[side].shuffleBytes)),
    ...sides.map((side) => `${colocatedCount(query[side].joins)} of ${query[side].joins.length}`),
  ]);
  return formatTable(fields, rows).trimEnd();
}

function verdict({ changed, measured, shuffleBytes: { before, after }, backends }: Advice): string {
  const bytes = `${measured ? 'Measured' : 'Estimated'} shuffle bytes on ${counted(backends, 'backend')}, weighted`;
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
  const blocks = [
    changes,
    [queryTable(advice)],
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
  return blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
}
