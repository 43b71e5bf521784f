/** A workload with what is known of its data, and its plans. Every tool starts from here. */
import { assumedStatistics, type StatisticsByTable } from '../plan/assumed-statistics.ts';
import { Planner, plansIn } from '../plan/planner.ts';
import type { Finding } from '../workload/findings.ts';
import type { TableFacts } from '../workload/tables.ts';
import { type Workload, warningsWithoutData } from '../workload/workload.ts';
import type { MeasuringCluster } from './cluster.ts';
import type { Sample } from './sample.ts';

export interface Study {
  readonly workload: Workload;
  /** Left out without data. */
  readonly sample?: Sample;
  readonly tables: readonly TableFacts[];
  readonly statistics: StatisticsByTable;
  readonly planner: Planner;
  readonly warnings: readonly Finding[];
}

/**
 * The statistics are counted on the cluster if there is one, and are assumed otherwise. `earlier` holds those of the
 * same workload in another layout.
 */
export async function study(
  workload: Workload,
  cluster?: MeasuringCluster,
  earlier?: StatisticsByTable,
): Promise<Study> {
  const { tables } = workload.schema;
  // A first plan, made without knowing it, tells which columns are read and joined.
  const drafts = earlier ? [] : plansIn(new Planner(workload, assumedStatistics(tables, [])).planned);
  const sample = cluster && (await (await import('./sample.ts')).Sample.load(cluster, workload));
  const statistics = sample ? await sample.statistics(drafts, earlier) : (earlier ?? assumedStatistics(tables, drafts));
  return {
    ...{ workload, sample, statistics },
    tables: sample?.tables ?? tables,
    planner: new Planner(workload, statistics, cluster?.threadCount),
    warnings: [...workload.warnings, ...(sample?.warnings ?? warningsWithoutData(workload))],
  };
}
