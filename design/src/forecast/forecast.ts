/** The work of `colo forecast`: what the layout does at full size, on a cluster that is never started. */
import type { Group } from '#compiler/schema/model';
import { sumOf } from '#shared/collections';
import { type CheckedTable, checkTables, tableFindings } from '../check/check.ts';
import { type TabletSizes, tabletsPerBackend } from '../check/table-size.ts';
import type { Skew } from '../check/table-skew.ts';
import { type Label, weakestLabel } from '../estimate/basis.ts';
import type { MeasuringCluster } from '../measure/cluster.ts';
import { type Study, study } from '../measure/study.ts';
import { type Coverage, coverageOf, doubtsAbout, skippedQueries } from '../plan/coverage.ts';
import type { JoinForecast } from '../plan/plan-forecast.ts';
import { Planner } from '../plan/planner.ts';
import { mapInSteps, type OnStep } from '../plan/progress.ts';
import type { JoinSummary, PlanSummary, ScanSummary } from '../plan/summary.ts';
import type { Finding, Place } from '../workload/findings.ts';
import type { Layout } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import { type ChangeForecast, type ClusterChange, forecastChange, type GroupChange } from './cluster-change.ts';

export interface PlanFigures extends Label {
  /** With those of the exchange that writes rows to their buckets. */
  readonly shuffleBytes: number;
  readonly shuffleRows: number;
  readonly scannedBytes: number;
  /** Of the rows that are read and received. */
  readonly busiestShare: number;
  /** On the busiest backend. */
  readonly peakMemoryBytes: number;
  readonly joins: readonly (Pick<JoinSummary, 'kind' | 'strategy' | 'tables' | 'condition' | 'reason'> &
    JoinForecast)[];
}

export interface QueryForecast extends Place, PlanFigures {
  readonly weight: number;
  /** The lines of EXPLAIN SHAPE PLAN. */
  readonly plan: readonly string[];
  /** These two are there with a change of backends: while all groups that it touches are unstable, and once it is over. */
  readonly meanwhile?: PlanFigures;
  readonly afterwards?: PlanFigures;
  /** In their place, for a query that cannot run after the change: the tables that have lost rows. */
  readonly failsFor?: readonly string[];
}

export interface TableForecast extends TabletSizes, Omit<Layout, 'buckets'> {
  readonly database: string;
  readonly name: string;
  /** With the skew of its key, as far as that is known. */
  readonly largestTabletBytes: number;
  readonly skew?: Skew;
}

export interface Forecast extends Label {
  readonly backends: number;
  readonly planner: Workload['planner'];
  readonly coverage: Coverage;
  /** Weighted. */
  readonly shuffleBytes: number;
  readonly queries: readonly QueryForecast[];
  readonly tables: readonly TableForecast[];
  /** The mean, with replicas. */
  readonly perBackend: { readonly tablets: number; readonly bytes: number } & Label;
  readonly change?: ChangeForecast & Label;
  readonly findings: readonly Finding[];
}

export interface ForecastOptions {
  /** Given when there is data, which it only counts. */
  readonly cluster?: MeasuringCluster;
  readonly change?: ClusterChange;
}

function figuresOf(plan: PlanSummary): PlanFigures {
  const { shuffleBytes, shuffleRows, scannedBytes, busiestShare, peakMemoryBytes, label, loadLabel, joins } =
    plan.forecast();
  return {
    ...{ shuffleBytes, shuffleRows, scannedBytes, peakMemoryBytes, busiestShare: Number(busiestShare.toFixed(4)) },
    ...weakestLabel([label, loadLabel]),
    joins: plan.joins.map(({ kind, strategy, tables, condition, reason }, index) => ({
      ...{ kind, strategy, tables, condition, reason },
      ...joins[index]!,
    })),
  };
}

function tableForecast({ database, name, columns, group, size, skew }: CheckedTable): TableForecast {
  return {
    database,
    name,
    columns,
    group,
    ...size,
    skew,
    largestTabletBytes: Math.round(size.tabletBytes * (skew?.ratio ?? 1)),
  };
}

function changeIn({ workload, planner, tables }: Study, change: ClusterChange): ChangeForecast {
  const { schema, backendCount } = workload;
  const sizes = new Map(tables.map((table) => [schema.tableAt(table.id).id, planner.sizeOf(table)]));
  return forecastChange(
    schema,
    backendCount,
    change,
    (table, partition) => sizes.get(table.id)?.bytesIn(partition) ?? 0,
  );
}

/** Each query is planned anew, since the backends are others, and Doris colocates no join of an unstable group. */
function changeFigures(
  studied: Study,
  change: ChangeForecast,
  onStep: OnStep | undefined,
): Promise<Pick<QueryForecast, 'meanwhile' | 'afterwards' | 'failsFor'>[]> {
  const { workload, statistics, counts, planner } = studied;
  const plannerWith = (unstable: readonly GroupChange[]): Planner => {
    const ids = new Set(unstable.map(({ id }) => id));
    const instabilityOf = ({ id }: Group): string | undefined => (ids.has(id) ? 'its buckets are moving' : undefined);
    return new Planner(workload, statistics, {
      cluster: { backends: change.backendsAfter, instabilityOf },
      sample: counts,
    });
  };
  const lost = change.risks.filter(({ kind, isSimulated }) => kind === 'data' && isSimulated);
  const lasting = change.groups.filter(({ reason }) => reason !== undefined);
  const moving = change.groups.filter(({ bucketsMoved }) => bucketsMoved > 0);
  const [during, after] = [plannerWith([...lasting, ...moving]), plannerWith(lasting)];
  const isMoving = ({ table }: ScanSummary): boolean =>
    moving.some(({ id }) => id === workload.schema.tableAt(table).groupId);
  return mapInSteps('Planning for the other backends', workload.queries, onStep, (query, index) => {
    const figuresBy = (one: Planner): PlanFigures | undefined => {
      const { plan } = one.planOf(query);
      return plan && figuresOf(plan);
    };
    const scans = planner.planned[index]!.plan?.scans ?? [];
    const failsFor = lost.filter((risk) => scans.some(({ table }) => table === risk.table)).map(({ name }) => name);
    if (failsFor.length > 0) return { failsFor };
    const afterwards = figuresBy(after);
    const isTouched = query.bound?.write !== undefined || scans.some(isMoving);
    return { meanwhile: isTouched ? figuresBy(during) : afterwards, afterwards };
  });
}

export const studyForForecast = (workload: Workload, cluster?: MeasuringCluster): Promise<Study> =>
  study(workload, { cluster, forecastsAll: true, onlyCounts: true });

export const runForecast = async (workload: Workload, { cluster, change }: ForecastOptions = {}): Promise<Forecast> =>
  forecastStudy(await studyForForecast(workload, cluster), change);

export async function forecastStudy(studied: Study, asked?: ClusterChange, onStep?: OnStep): Promise<Forecast> {
  const { workload } = studied;
  const planned = await studied.planner.planAll(onStep);
  const skipped = skippedQueries(planned);

  if (asked) await onStep?.({ name: 'Simulating repair and balance' });
  const change = asked && changeIn(studied, asked);
  const changed = change ? await changeFigures(studied, change, onStep) : [];
  const queries = workload.queries.flatMap(({ file, line, weight }, index): QueryForecast[] => {
    const { plan } = planned[index]!;
    if (!plan) return [];
    return [
      {
        file,
        line,
        weight,
        ...figuresOf(plan),
        plan: plan.shape(),
        ...changed[index],
      },
    ];
  });

  const checked = await checkTables(studied);
  const tables = checked.map(tableForecast);
  const sizeLabel = weakestLabel(tables);
  const { backendCount } = workload;
  return {
    ...{ backends: backendCount, planner: workload.planner, ...weakestLabel(queries) },
    coverage: coverageOf(workload, planned),
    shuffleBytes: Math.round(sumOf(queries, ({ weight, shuffleBytes }) => weight * shuffleBytes)),
    ...{ queries, tables },
    perBackend: {
      tablets: tabletsPerBackend(tables, backendCount),
      bytes: Math.round(sumOf(tables, ({ bytes, replicas }) => bytes * replicas) / backendCount),
      ...sizeLabel,
    },
    change: change && { ...change, ...sizeLabel },
    findings: [...studied.warnings, ...skipped, ...doubtsAbout(workload, planned), ...tableFindings(studied, checked)],
  };
}
