/** The result of `colo advise`, as `--json` prints it. */
import { sumOf } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import { keyText, percent } from '../measure/format.ts';
import { histogramOf, largestOverMean } from '../measure/spread.ts';
import type { JoinSummary } from '../plan/summary.ts';
import { type Finding, type Place, placeText, warningAt } from '../workload/findings.ts';
import type { Query } from '../workload/queries.ts';
import { isSameLayout, type Layout, layoutOf, type TableFacts } from '../workload/tables.ts';
import type { Outcome } from './advisor.ts';
import { isPresentKey, type RefusedKey } from './key-options.ts';
import type { QueryRun } from './trial.ts';

/** Bytes differ a little between two runs of one plan. */
const NOISE_SHARE = 0.05;

interface BeforeAndAfter<T> {
  readonly before: T;
  readonly after: T;
}

type QueryState = {
  readonly shuffleBytes: number;
  readonly joins: readonly Pick<JoinSummary, 'strategy' | 'condition' | 'reason'>[];
};
export type TableState = Layout & { readonly largestOverMean?: number };

interface AdvisedQuery extends Place, BeforeAndAfter<QueryState> {
  readonly weight: number;
  /** Why it was not run although there is data. Its bytes are then estimates. */
  readonly unmeasured?: string;
}

export interface Advice {
  readonly changed: boolean;
  /** If false, every byte count is an estimate. */
  readonly measured: boolean;
  readonly backends: number;
  readonly search: { readonly exact: boolean; readonly plans: number };
  /** Weighted. */
  readonly shuffleBytes: BeforeAndAfter<number>;
  readonly tables: readonly (BeforeAndAfter<TableState> & { database: string; name: string; changed: boolean })[];
  readonly queries: readonly AdvisedQuery[];
  readonly tradedAway: readonly string[];
  /** Joins that need another type or another query, whatever the layout. */
  readonly beyondLayout: readonly string[];
  readonly refusedKeys: readonly string[];
  readonly findings: readonly Finding[];
}

export const colocatedJoinCount = (joins: QueryState['joins']): number => sumOf(joins, ({ reason }) => Number(!reason));

const CAUSES_IN_THE_QUERY = [
  ...['expression', 'padded', 'null-aware', 'setting'],
  ...['shared', 'set-operation', 'stray-equality', 'filter-equality', 'projection', 'cheaper-order'],
];

const isBeyondLayout = ({ cause, hasTypeMismatch }: JoinSummary): boolean =>
  cause !== undefined && (hasTypeMismatch || CAUSES_IN_THE_QUERY.includes(cause));

function tradesOf(query: Query, old: QueryRun, now: QueryRun, tables: readonly TableFacts[]): string[] {
  const skipping = ({ plan }: QueryRun): string[] =>
    plan.scans.flatMap((scan) => (scan.skipsBuckets ? [scan.table] : []));
  const unpruned = tables.filter(({ id }) => skipping(old).includes(id) && !skipping(now).includes(id));
  const [had, has] = [old, now].map(({ plan }) => colocatedJoinCount(plan.joins)) as [number, number];
  const missed = (note: string, misses: (run: QueryRun) => boolean): string | false =>
    misses(now) && `${misses(old) ? 'still ' : ''}does not meet its ${note}`;
  return [
    now.bytes > old.bytes * (1 + NOISE_SHARE) &&
      `moves ${now.answer ? '' : 'an estimated '}${formatBytes(now.bytes)}, up from ${formatBytes(old.bytes)}`,
    has < had && `has ${counted(has, 'colocated join')}, down from ${had}`,
    unpruned.length > 0 &&
      `reads every bucket of ${unpruned.map(({ name }) => name).join(', ')}, where it skipped some`,
    missed(
      'expect: colocate',
      ({ plan }) => query.expectsColocate && colocatedJoinCount(plan.joins) < plan.joins.length,
    ),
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

export function adviceFrom(outcome: Outcome): Advice {
  const { isMeasured, before, after, keys } = outcome;
  const { queries, backendCount: backends } = before.workload;
  const tableState = (table: TableFacts): TableState => ({
    ...layoutOf(table),
    largestOverMean: isMeasured ? Number(largestOverMean(histogramOf(table)).toFixed(3)) : undefined,
  });
  const queryState = ({ plan, bytes }: QueryRun): QueryState => ({
    shuffleBytes: bytes,
    joins: plan.joins.map(({ strategy, condition, reason }) => ({ strategy, condition, reason })),
  });
  const runs = queries.map((query, index) => ({ query, old: before.runs[index]!, now: after.runs[index]! }));
  const differing = runs
    .filter(({ old, now }) => old.answer && now.answer && !old.answer.equals(now.answer))
    .map(({ query }) => warningAt(query, 'the answer differs under the new layout; `colo check` says whether it may'));
  return {
    changed: after !== before,
    measured: isMeasured,
    backends,
    search: { exact: outcome.isExact, plans: outcome.planCount },
    shuffleBytes: { before: Math.round(before.weightedBytes), after: Math.round(after.weightedBytes) },
    tables: before.tables.map((old) => {
      const now = after.tables.find(({ id }) => id === old.id)!;
      const changed = !isSameLayout(layoutOf(old), layoutOf(now));
      return { database: old.database, name: old.name, changed, before: tableState(old), after: tableState(now) };
    }),
    queries: runs.map(({ query: { file, line, weight }, old, now }) => ({
      file,
      line,
      weight,
      unmeasured: old.unmeasured ?? now.unmeasured,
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
