/** The result of `colo advise`, as `--json` prints it. */

import { migrationCautions, migrationStatements } from '#compiler/schema/migration';
import { livePartitions } from '#compiler/schema/model';
import { DISTINCT_AGGREGATES_CAUSE } from '#compiler/search/doris/refusals';
import { groupBy, sumOf } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import { type Label, labelOf, weakestLabel } from '../estimate/basis.ts';
import { bucketCountIn } from '../estimate/bucket-counts.ts';
import { isScaled } from '../estimate/knowledge.ts';
import { keyText, percent } from '../measure/format.ts';
import { histogramOf, largestOverMean } from '../measure/spread.ts';
import { type Coverage, coverageOf, doubtsAbout } from '../plan/coverage.ts';
import type { JoinSummary } from '../plan/summary.ts';
import { type Finding, folded, type Place, placeText, warningAt } from '../workload/findings.ts';
import { FLAG_HINTS } from '../workload/flag-hints.ts';
import { type Layout, layoutOf, type TableFacts, type TableKey } from '../workload/tables.ts';
import { UNNAMED_DATABASE } from '../workload/workload.ts';
import type { Outcome } from './advisor.ts';
import { bytesToChange, changeOf, groupKey, positionsOf } from './change-costs.ts';
import { significantBytes } from './cost-model.ts';
import { isPresentKey, type RefusedKey } from './key-options.ts';
import type { QueryRun, Trial } from './trial.ts';

/** Bytes differ a little between two runs of one plan. */
export const NOISE_SHARE = 0.05;

interface BeforeAndAfter<T> {
  readonly before: T;
  readonly after: T;
}

interface QueryState extends Label {
  /** At the tables' full size. */
  readonly shuffleBytes: number;
  /** What the query moved on a sample. */
  readonly sampleBytes?: number;
  readonly joins: readonly Pick<JoinSummary, 'strategy' | 'condition' | 'reason'>[];
}

export type TableState = Layout & { readonly isAutoBucketed?: boolean; readonly largestOverMean?: number };

export interface AdvisedTable extends BeforeAndAfter<TableState> {
  readonly database: string;
  readonly name: string;
  readonly changed: boolean;
  /** With all replicas. `movedBytes` is the most that joining a group can move. Both are there for a change alone. */
  readonly rewrittenBytes?: number;
  readonly movedBytes?: number;
  /** Why it changes even if no query gains. */
  readonly reason?: string;
}

/** Tables that change together. */
export interface AdvisedChange {
  readonly tables: readonly AdvisedTable[];
  /** Weighted, for each run of the workload. */
  readonly savedBytes: number;
  readonly rewrittenBytes: number;
  readonly movedBytes: number;
  /** That of the last two. */
  readonly cost: Label;
}

export interface AdvisedQuery extends Place, BeforeAndAfter<QueryState> {
  readonly weight: number;
  /** Why it was not run although there is data. Its bytes are then forecasts. */
  readonly unmeasured?: string;
}

export interface Advice extends Label {
  readonly changed: boolean;
  /** Whether there was data. `basis` says what the byte counts are. */
  readonly measured: boolean;
  readonly backends: number;
  readonly search: { readonly exact: boolean; readonly plans: number };
  /** How much of the workload the advice rests on. */
  readonly coverage: Coverage;
  /** Weighted. */
  readonly shuffleBytes: BeforeAndAfter<number>;
  readonly tables: readonly AdvisedTable[];
  readonly changes: readonly AdvisedChange[];
  readonly queries: readonly AdvisedQuery[];
  readonly tradedAway: readonly string[];
  /** Joins that need another type, other replicas or another query, whatever the layout. */
  readonly beyondLayout: readonly string[];
  readonly refusedKeys: readonly string[];
  /** How many joins are left as broadcasts that are too small to matter. */
  readonly smallBroadcasts: number;
  /** The statements that give existing tables the new layouts, and what to see to before running them. */
  readonly migration: readonly string[];
  readonly cautions: readonly string[];
  readonly findings: readonly Finding[];
}

export const colocatedJoinCount = (joins: QueryState['joins']): number => sumOf(joins, ({ reason }) => Number(!reason));

const CAUSES_IN_THE_QUERY = [
  ...['expression', 'padded', 'null-aware', 'setting'],
  ...['shared', 'set-operation', 'stray-equality', 'filter-equality', 'projection', 'cheaper-order'],
  DISTINCT_AGGREGATES_CAUSE,
];

const isBeyondLayout = ({ cause, hasTypeMismatch }: JoinSummary): boolean =>
  cause !== undefined && (hasTypeMismatch || CAUSES_IN_THE_QUERY.includes(cause));

function tradesOf(old: QueryRun, now: QueryRun, tables: readonly TableFacts[]): string[] {
  const { query } = old;
  const isSlower =
    now.bytes > old.bytes * (1 + NOISE_SHARE) &&
    significantBytes(query, now.forecast, now.bytes / (now.forecast.shuffleBytes || 1)) > 0;
  const skipping = ({ plan }: QueryRun): string[] =>
    plan.scans.flatMap((scan) => (scan.skipsBuckets ? [scan.table] : []));
  const unpruned = tables.filter(({ id }) => skipping(old).includes(id) && !skipping(now).includes(id));
  const [had, has] = [old, now].map(({ plan }) => colocatedJoinCount(plan.joins)) as [number, number];
  const missed = (note: string, misses: (run: QueryRun) => boolean): string | false =>
    misses(now) && `${misses(old) ? 'still ' : ''}does not meet its ${note}`;
  return [
    isSlower &&
      `moves ${now.label.basis === 'measured' ? '' : `a ${now.label.basis} `}${formatBytes(now.bytes)}, up from ${formatBytes(old.bytes)}`,
    has < had && `has ${counted(has, 'colocated join')}, down from ${had}`,
    unpruned.length > 0 &&
      `reads every bucket of ${unpruned.map(({ name }) => name).join(', ')}, where it skipped some`,
    missed(
      'expect: colocate',
      ({ plan }) => query.expectsColocate && colocatedJoinCount(plan.joins) < plan.joins.length,
    ),
    missed('max-shuffle-bytes', ({ measuredBytes = 0 }) => measuredBytes > (query.maxShuffleBytes ?? Infinity)),
  ].filter((trade) => trade !== false);
}

/** The queries that were given may not be all that join a group's tables. */
function splitGroups(tables: readonly AdvisedTable[], before: readonly TableFacts[]): string[] {
  const groups = groupBy(before.keys(), (index) => groupKey(before[index]!, before[index]!.group));
  return [...groups].flatMap(([key, indexes]) => {
    const members = indexes.map((index) => tables[index]!);
    const parts = [...groupBy(members, (table) => table.after.group ?? table).values()];
    if (key === undefined || parts.length === 1) return [];
    const lists = parts.map((part) => part.map(({ name }) => name).join(', '));
    return `group ${members[0]!.before.group} is split into ${lists.map((list) => `(${list})`).join(' and ')}, so no query can colocate a join between those parts`;
  });
}

function refusalText({ table, key, flaw, profile }: RefusedKey): string {
  const {
    hottest: [hottest],
    distinct,
    distinctPerPartition: values,
    mostPerPartition,
    isGuessed,
    ifFollowing,
  } = profile;
  const cause =
    flaw === 'few-values' || !hottest
      ? `too few values (${isGuessed && values < mostPerPartition ? 'perhaps ' : ''}${formatCount(values)}${values < distinct ? ' in each partition' : ''}${ifFollowing ? `, ${ifFollowing.condition}` : ''})`
      : `skewed (the key ${keyText(hottest.values)} has ${percent(hottest.rows / profile.rows)} of the rows)`;
  const names = key.map((position) => table.columns[position]!.name).join(', ');
  return `${table.name}(${names})${isPresentKey(table, key) ? ', the present key' : ''}: ${cause}`;
}

/** Such a table is rebuilt for a group even if its layout reads the same afterwards. */
function unevenCountsOf({ workload }: Trial, { id, isAutoBucketed, bucketCount }: TableFacts): string | undefined {
  const counts = new Set(livePartitions(workload.schema.tableAt(id)).map(({ tablets }) => tablets.length)).add(
    bucketCount,
  );
  return counts.size > 1 && !isAutoBucketed
    ? `its partitions have ${[...counts].sort((a, b) => a - b).join(' or ')} buckets, and a group needs one count`
    : undefined;
}

function advisedTables({ isMeasured, before, after, changes, keys }: Outcome): AdvisedTable[] {
  const stateOf = ({ planner, workload }: Trial, table: TableFacts): TableState => ({
    ...layoutOf(table),
    buckets: bucketCountIn(workload.schema.tableAt(table.id), planner.sizeOf(table)),
    isAutoBucketed: table.isAutoBucketed || undefined,
    largestOverMean:
      isMeasured && !isScaled(planner.knownOf(table))
        ? Number(largestOverMean(histogramOf(table)).toFixed(3))
        : undefined,
  });
  return before.tables.map((old) => {
    const layout = changes.get(old);
    const bytes = layout && bytesToChange(before, old, layout);
    return {
      ...{ database: old.database, name: old.name, changed: layout !== undefined },
      ...{ before: stateOf(before, old), after: stateOf(after, after.tables.find(({ id }) => id === old.id)!) },
      ...(bytes && {
        rewrittenBytes: bytes.rewritten,
        movedBytes: bytes.moved,
        reason: keys.overloaded.get(old) ?? unevenCountsOf(before, old),
      }),
    };
  });
}

const queryState = ({ plan, bytes, label, measuredBytes, isWhole }: QueryRun): QueryState => ({
  ...{ shuffleBytes: bytes, ...label, sampleBytes: isWhole ? undefined : measuredBytes },
  joins: plan.joins.map(({ strategy, condition, reason }) => ({ strategy, condition, reason })),
});

/** Advice leaves replicas as they are, since how many a table has is a matter of safety and not of speed. */
function replicaObstacleOf(join: JoinSummary, tables: ReadonlyMap<TableKey, TableFacts>): string | undefined {
  const ends = join.cause === undefined ? undefined : join.ends();
  const [a, b] = ends?.isDirect ? ends.tables.map(({ id }) => tables.get(id)) : [];
  if (!a || !b || a === b) return undefined;
  const mixed = [a, b].find(({ replicaAllocation }) => replicaAllocation === undefined);
  const remedy = 'the tables of a group need the same replicas in every partition';
  if (mixed) return `the partitions of ${mixed.name} differ in their replicas; ${remedy}`;
  return a.replicaAllocation === b.replicaAllocation
    ? undefined
    : `${a.name} and ${b.name} differ in their replicas (${a.replicaAllocation} and ${b.replicaAllocation}); ${remedy}`;
}

/** One line for each reason, at the first query that has it. */
function beyondLayoutIn({ runs, tables }: Trial): string[] {
  const byId = new Map(tables.map((table) => [table.id, table]));
  const findings = runs.flatMap(({ query, plan, forecast }) =>
    plan.joins.flatMap((join, at) => {
      if (!query.expectsColocate && forecast.joins[at]!.isSmallBroadcast) return [];
      const reason = isBeyondLayout(join) ? join.reason : replicaObstacleOf(join, byId);
      return reason === undefined ? [] : warningAt(query, reason);
    }),
  );
  return folded(findings).map((finding) => `${placeText(finding)} ${finding.message}`);
}

/** A new key may be the worst of all if nothing is known of its values. */
function unknownSpreads({ changes, keys }: Outcome): string[] {
  return [...changes].flatMap(([table, layout]) => {
    const key = positionsOf(table, layout);
    const option = keys.options.get(table.id)?.find((one) => one.key.join() === key.join());
    return option?.profile?.isGuessed && !isPresentKey(table, key)
      ? `nothing tells how evenly (${layout.columns.join(', ')}) spreads ${table.name}: ${FLAG_HINTS.unknownSpread.command}`
      : [];
  });
}

export function adviceFrom(outcome: Outcome): Advice {
  const { isMeasured, before, after, keys } = outcome;
  const { backendCount: backends, schema } = before.workload;
  const runs = before.runs.map((old, index) => ({ query: old.query, old, now: after.runs[index]! }));
  const differing = runs
    .filter(({ old, now }) => old.answer && now.answer && !old.answer.equals(now.answer))
    .map(({ query }) => warningAt(query, 'the answer differs under the new layout; `colo check` says whether it may'));
  const tables = advisedTables(outcome);
  const changes = outcome.bundles.map(({ tables: facts, savedBytes }): AdvisedChange => {
    const own = tables.filter((_, index) => facts.includes(before.tables[index]!));
    return {
      ...{ tables: own, savedBytes, cost: labelOf(facts.flatMap((table) => before.planner.sizeOf(table).guesses)) },
      rewrittenBytes: sumOf(own, ({ rewrittenBytes }) => rewrittenBytes!),
      movedBytes: sumOf(own, ({ movedBytes }) => movedBytes!),
    };
  });
  const layoutChanges = [...outcome.changes].map(([table, layout]) => changeOf(before, table, layout));
  return {
    changed: after !== before,
    measured: isMeasured,
    ...weakestLabel([...before.runs, ...after.runs].map(({ label }) => label)),
    backends,
    search: { exact: outcome.isExact, plans: outcome.planCount },
    coverage: coverageOf(before.workload, before.planner.planned),
    shuffleBytes: { before: Math.round(before.weightedBytes), after: Math.round(after.weightedBytes) },
    tables,
    changes: changes.sort((a, b) => b.savedBytes - a.savedBytes),
    queries: runs.map(({ query: { file, line, weight }, old, now }) => ({
      ...{ file, line, weight, unmeasured: old.unmeasured ?? now.unmeasured },
      ...{ before: queryState(old), after: queryState(now) },
    })),
    tradedAway: runs
      .toSorted((a, b) => b.query.weight * (b.now.bytes - b.old.bytes) - a.query.weight * (a.now.bytes - a.old.bytes))
      .flatMap(({ query, old, now }) => {
        const trades =
          after === before
            ? []
            : tradesOf(
                old,
                now,
                after.tables.filter(
                  (_, index) => tables[index]!.before.buckets > 1 && tables[index]!.after.buckets > 1,
                ),
              );
        return trades.length > 0 ? `${placeText(query)} ${trades.join(', and ')}` : [];
      })
      .concat(splitGroups(tables, before.tables)),
    beyondLayout: beyondLayoutIn(after),
    refusedKeys: [
      ...outcome.ungrouped,
      ...keys.refused.toSorted((a, b) => b.profile.rows - a.profile.rows).map(refusalText),
    ],
    smallBroadcasts: sumOf(after.runs, ({ forecast }) => forecast.joins.filter((join) => join.isSmallBroadcast).length),
    migration: migrationStatements(schema.catalog, layoutChanges, UNNAMED_DATABASE),
    cautions: [...unknownSpreads(outcome), ...migrationCautions(layoutChanges)],
    findings: [...outcome.warnings, ...differing, ...doubtsAbout(after.workload, after.planner.planned)],
  };
}
