/** A workload with what is known of its data, and its plans. Every tool starts from here. */
import { getOrCreate } from '#shared/collections';
import { isScaled } from '../estimate/knowledge.ts';
import { assumedStatistics, type StatisticsByTable } from '../plan/assumed-statistics.ts';
import { Planner, plansIn } from '../plan/planner.ts';
import type { OnStep } from '../plan/progress.ts';
import type { PlanSummary } from '../plan/summary.ts';
import type { Finding } from '../workload/findings.ts';
import type { TableFacts } from '../workload/tables.ts';
import { type Workload, warningsWithoutData } from '../workload/workload.ts';
import type { MeasuringCluster } from './cluster.ts';
import type { Sample } from './sample.ts';
import type { SampleCounts } from './sample-counts.ts';
import { type KeyProfile, SpreadRules } from './spread.ts';
import { statedProfile } from './stated-profile.ts';

/** Of a cluster that only counts. */
export const COUNTING_BACKENDS = 1;

export interface Study {
  readonly workload: Workload;
  /** These two are left out without data. */
  readonly sample?: Sample;
  readonly counts?: SampleCounts;
  readonly tables: readonly TableFacts[];
  /** Before those that the schema states. */
  readonly statistics: StatisticsByTable;
  readonly planner: Planner;
  readonly rules: SpreadRules;
  readonly warnings: readonly Finding[];
  /** At the table's full size. */
  profileOf(table: TableFacts, key: readonly number[]): Promise<KeyProfile>;
  /** Whether the cluster has every row that the plan reads, so that what it measures is what the real one would move. */
  isLoadedWhole(plan: PlanSummary): boolean;
}

export interface StudyOptions {
  /** Given when there is data. */
  readonly cluster?: MeasuringCluster;
  /** The same workload in another layout, which saves counting again. */
  readonly earlier?: Study;
  /** Whether forecasts are wanted even of a query that can be measured. */
  readonly forecastsAll?: boolean;
  /** Set when the cluster only counts, and need not be like the one that is planned for. */
  readonly onlyCounts?: boolean;
  /** Set if `profileOf` may be asked for the tables' own keys when the cluster no longer has them. */
  readonly profilesAll?: boolean;
  readonly onStep?: OnStep;
}

/** The statistics are counted on the cluster if there is one, and are assumed otherwise. */
export async function study(workload: Workload, options: StudyOptions = {}): Promise<Study> {
  const { cluster, earlier, forecastsAll, onlyCounts, profilesAll, onStep } = options;
  const { schema, backendCount } = workload;
  // A first plan, made without knowing it, tells which columns are read and joined.
  const drafts = earlier
    ? []
    : plansIn(
        await new Planner(workload, assumedStatistics(schema.tables, [])).planAll(onStep, 'Finding the joined columns'),
      );
  const loaded = onlyCounts ? { ...workload, backendCount: COUNTING_BACKENDS } : workload;
  const sample = cluster && (await (await import('./sample.ts')).Sample.load(cluster, loaded));
  const statistics = sample
    ? await sample.statistics(drafts, earlier?.statistics)
    : (earlier?.statistics ?? assumedStatistics(schema.tables, drafts));
  const counts = earlier?.counts ?? (sample && new (await import('./sample-counts.ts')).SampleCounts(sample.loaded));
  const threads = onlyCounts ? undefined : cluster?.threadCount;
  const planner = new Planner(workload, statistics, { cluster: { threads }, sample: counts });
  const isLoadedWhole = ({ scans }: PlanSummary): boolean =>
    sample !== undefined && !scans.some(({ table }) => isScaled(planner.knownOf({ id: table })));
  if (sample && counts) {
    for (const plan of plansIn(planner.planned)) if (forecastsAll || !isLoadedWhole(plan)) plan.forecast();
    await sample.count(counts);
  }

  const tables = sample?.tables ?? schema.tables;
  const profiles = new Map<string, Promise<KeyProfile>>();
  const studied: Study = {
    ...{ workload, sample, counts, statistics, tables, planner, isLoadedWhole },
    rules: new SpreadRules(backendCount, Math.max(...tables.map((table) => planner.knownOf(table).rows))),
    warnings: [
      ...workload.warnings,
      ...((onlyCounts ? sample?.dataWarnings : sample?.warnings) ?? warningsWithoutData(workload)),
    ],
    profileOf: (table, key) =>
      getOrCreate(profiles, `${table.id} ${key}`, async () => {
        const stated = statedProfile(schema.tableAt(table.id), key, planner.knownOf(table), planner.sizeOf(table));
        return (await sample?.profileOf(table, key, stated)) ?? stated;
      }),
  };
  for (const table of profilesAll ? tables : [])
    if (table.bucketColumns.length > 0) await studied.profileOf(table, table.bucketColumns);
  return studied;
}
