/** `colo drill --schema --queries --data`: what losing and adding a backend do to the user's own tables and queries. */
import { SqlClient } from '#client/connection/sql-client';
import type { LocalCluster } from '#client/launcher/launcher';
import type { MeasuringCluster } from '#design/measure/cluster';
import { RunnableSchema } from '#design/measure/runnable-schema';
import { Sample } from '#design/measure/sample';
import { assumedStatistics } from '#design/plan/assumed-statistics';
import { Planner, plansIn } from '#design/plan/planner';
import { findingText } from '#design/report/lines';
import { type Finding, folded } from '#design/workload/findings';
import { Schema } from '#design/workload/schema';
import type { Workload } from '#design/workload/workload';
import { refused } from '#shared/errors';
import { withMeasuringCluster } from '../design/cluster.ts';
import { type DesignOptions, loadInputs } from '../design/files.ts';
import { isFault, type Probe, probesOf } from '../drill/probes.ts';
import { type Moment, REHEARSAL_CONFIG, Rehearsal } from '../drill/rehearsal.ts';
import { momentLines, summaryLine } from '../drill/timeline-text.ts';

/** The tables as the cluster gets them: with fixed partitions, and no more replicas than it has backends. */
function schemaAsRun(workload: Workload): Schema {
  const { source, firstDatabase } = workload.schema;
  const statements = new RunnableSchema(workload).steps.flatMap(({ sql, mayFail }) => (mayFail ? [] : sql));
  return new Schema({ name: source.name, text: statements.join('\n;\n') }, firstDatabase);
}

async function load(workload: Workload, cluster: MeasuringCluster): Promise<{ probes: Probe[]; warnings: Finding[] }> {
  const sample = await Sample.load(cluster, workload);
  const { planned } = new Planner(workload, assumedStatistics(workload.schema.tables, []));
  // So that the cluster chooses the plans that `colo check` reports.
  await sample.statistics(plansIn(planned));
  const { probes, warnings } = await probesOf(workload.queries, planned, sample);
  if (probes.length === 0)
    throw refused(`No query can be run, so there is nothing to rehearse\n${findingText(warnings[0]!)}`);
  return { probes, warnings: folded([...workload.warnings, ...sample.warnings, ...warnings]) };
}

export async function drillWorkload(options: DesignOptions & { readonly data: string }): Promise<void> {
  const { workload } = await loadInputs(options);
  const { backendCount: backends, planner } = workload;
  const say = (lines: readonly string[]): void => (options.json ? undefined : console.log(`${lines.join('\n')}\n`));
  const timeline: Moment[] = [];
  const onMoment = (moment: Moment): void => {
    say(momentLines(moment, timeline.at(-1)));
    timeline.push(moment);
  };
  const rehearse = async (measuring: MeasuringCluster, cluster: LocalCluster): Promise<Finding[]> => {
    const { probes, warnings } = await load(workload, measuring);
    if (warnings.length > 0) say(warnings.map(findingText));
    const client = await SqlClient.connect(cluster.endpoint);
    const rehearsal = new Rehearsal({ cluster, client, schema: schemaAsRun(workload), probes, onMoment });
    await rehearsal.run().finally(() => client.close());
    return warnings;
  };
  const findings = await withMeasuringCluster(backends, options.data, rehearse, {
    config: REHEARSAL_CONFIG,
    allowsDeadBackends: true,
  });

  const outcomes = timeline.flatMap(({ queries, whileCopying = [] }) => [...whileCopying, ...queries]);
  const ok = !outcomes.some(isFault);
  console.log(
    options.json
      ? JSON.stringify({ ok, backends, planner, findings, timeline })
      : `${summaryLine(outcomes)} Nothing was written meanwhile: a write that misses a dead backend makes its group unstable at once.`,
  );
  if (!ok) process.exitCode = 1;
}
