/** The work of `colo check`: plans every query, runs it if there is data, and holds it to its notes. */
import { guessesText } from '../estimate/basis.ts';
import type { MeasuringCluster } from '../measure/cluster.ts';
import { type Study, study } from '../measure/study.ts';
import { errorAt, type Finding, type Place, warningAt } from '../workload/findings.ts';
import { type Layout, layoutOf } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import type { Server } from './against.ts';
import { type CheckedQuery, checkQuery } from './check-query.ts';
import { crowdingWarnings, sizeWarning, type TabletSizes, tabletSizes } from './table-size.ts';
import { type TableSkew, tableSkew } from './table-skew.ts';

export interface CheckedTable extends Place, Layout, TableSkew {
  readonly database: string;
  readonly name: string;
  readonly size: TabletSizes;
  /** Those of `warnings`, and of `--max-skew`. */
  readonly findings: readonly Finding[];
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

export interface CheckOptions {
  readonly server?: Server;
  /** The most that a table's largest tablet may be over the mean. */
  readonly maxSkew?: number;
}

function skewFindings(place: Place, name: string, { skew }: TableSkew, maxSkew: number | undefined): Finding[] {
  if (!skew || maxSkew === undefined) return [];
  const { ratio, isTelling, basis, settledBy } = skew;
  if (ratio > maxSkew && isTelling)
    return [
      errorAt(
        place,
        `--max-skew is ${maxSkew}, but the largest bucket of ${name} is ${ratio.toFixed(2)} times the mean (${basis === 'guessed' ? 'at least' : basis})`,
      ),
    ];
  return settledBy
    ? [warningAt(place, `--max-skew was not checked for ${name}; give --data, or ${guessesText(settledBy)}`)]
    : [];
}

export async function checkTables(studied: Study, maxSkew?: number): Promise<CheckedTable[]> {
  const { schema, backendCount } = studied.workload;
  const checked: CheckedTable[] = [];
  for (const table of studied.tables) {
    const { database, name } = table;
    const { file, line } = schema.sourceOf(table.id);
    const [size, skew] = [tabletSizes(studied, table), await tableSkew(studied, table)];
    const warnings = [sizeWarning(name, size, backendCount) ?? [], skew.warnings].flat();
    const isCountOff = size.flaw !== undefined || size.isAutoBucketed;
    checked.push({
      ...{ database, name, file, line, ...layoutOf(table), ...skew, size, warnings },
      suggestedBuckets: skew.suggestedBuckets ?? (isCountOff ? size.suitedBuckets : undefined),
      findings: [
        ...warnings.map((message) => warningAt({ file, line }, message)),
        ...skewFindings({ file, line }, name, skew, maxSkew),
      ],
    });
  }
  return checked;
}

export const tableFindings = (studied: Study, tables: readonly CheckedTable[]): Finding[] => [
  ...tables.flatMap((table) => table.findings),
  ...crowdingWarnings(
    studied,
    tables.map(({ size }) => size),
  ),
];

export const isOk = (findings: readonly Finding[]): boolean => findings.every(({ severity }) => severity !== 'error');

/** `cluster` is given when there is data. */
export const runCheck = async (
  workload: Workload,
  cluster?: MeasuringCluster,
  options?: CheckOptions,
): Promise<CheckResult> => checkStudy(await study(workload, { cluster }), options);

export async function checkStudy(studied: Study, options: CheckOptions = {}): Promise<CheckResult> {
  const { workload, planner, sample, warnings } = studied;
  const queries: CheckedQuery[] = [];
  for (const [index, query] of workload.queries.entries())
    queries.push(await checkQuery(query, planner.planned[index]!, studied, options.server));
  const tables = await checkTables(studied, options.maxSkew);
  const findings = [...warnings, ...tableFindings(studied, tables), ...queries.flatMap((query) => query.findings)];
  return {
    ok: isOk(findings),
    measured: sample !== undefined,
    backends: workload.backendCount,
    planner: workload.planner,
    queries,
    tables,
    findings,
  };
}
