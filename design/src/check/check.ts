/** The work of `colo check`: plans every query, runs it if there is data, and holds it to its notes. */
import type { MeasuringCluster } from '../measure/cluster.ts';
import { SpreadRules } from '../measure/spread.ts';
import { type Study, study } from '../measure/study.ts';
import { type Finding, type Place, warningAt } from '../workload/findings.ts';
import { type Layout, layoutOf } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import type { Server } from './against.ts';
import { type CheckedQuery, checkQuery } from './check-query.ts';
import { type TableSkew, tableSkew } from './table-skew.ts';

export interface CheckedTable extends Place, Layout, Partial<TableSkew> {
  readonly database: string;
  readonly name: string;
}

export interface CheckResult {
  readonly ok: boolean;
  readonly measured: boolean;
  readonly backends: number;
  readonly planner: Workload['planner'];
  readonly queries: readonly CheckedQuery[];
  readonly tables: readonly CheckedTable[];
  /** Those of the schema, the tables and the queries. */
  readonly findings: readonly Finding[];
}

async function checkTables({ workload, tables, sample }: Study): Promise<CheckedTable[]> {
  const rules = new SpreadRules(workload.backendCount, Math.max(...tables.map(({ rows }) => rows)));
  const checked: CheckedTable[] = [];
  for (const table of tables) {
    const { database, name, bucketColumns: key } = table;
    const { file, line } = workload.schema.sourceOf(table.id);
    const profile = key.length > 0 ? await sample?.profileOf(table, key) : undefined;
    checked.push({ database, name, file, line, ...layoutOf(table), ...(sample && tableSkew(table, profile, rules)) });
  }
  return checked;
}

/** `cluster` is given when there is data. */
export async function runCheck(workload: Workload, cluster?: MeasuringCluster, server?: Server): Promise<CheckResult> {
  const studied = await study(workload, cluster);
  const { planner, sample, warnings } = studied;
  const queries: CheckedQuery[] = [];
  for (const [index, query] of workload.queries.entries())
    queries.push(await checkQuery(query, planner.planned[index]!, studied, server));
  const tables = await checkTables(studied);
  const findings = [
    ...warnings,
    ...tables.flatMap((table) => table.warnings?.map((message) => warningAt(table, message)) ?? []),
    ...queries.flatMap((query) => query.findings),
  ];
  const ok = findings.every(({ severity }) => severity !== 'error');
  return {
    ok,
    measured: sample !== undefined,
    backends: workload.backendCount,
    planner: workload.planner,
    queries,
    tables,
    findings,
  };
}
