/** The work of `colo check`: plans every query, runs it if there is data, and holds it to its notes. */
import type { JoinSummary, PlanSummary, TableFacts } from '#shared/design';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { formatBytes, formatCount } from '#shared/values/format';
import type { Finding, Inputs, Query } from './inputs.ts';
import type { Sandbox } from './sandbox.ts';
import { type Layout, layoutOf } from './schema.ts';
import { locateError, type Place } from './script.ts';
import { assumeSizes, hasData } from './sizes.ts';
import { measureProfile, SpreadRules } from './spread.ts';
import { type TableSkew, tableSkew } from './table-skew.ts';

const FORCE_SHUFFLE = "SET colo_join_strategy = 'shuffle'";
const JOIN_NAMES = { ...STRATEGY_NAMES, nested_loop: 'NESTED_LOOP' };

export type CheckedJoin = Omit<JoinSummary, 'strategy'> & { readonly strategy: string };

export interface CheckedQuery extends Place {
  readonly sql: string;
  readonly joins: readonly CheckedJoin[];
  readonly shuffleBytes?: number;
  /** With every join shuffled. */
  readonly shuffledRunBytes?: number;
  readonly answersEqual?: boolean;
  readonly findings: readonly Finding[];
}

export interface CheckedTable extends Place, Layout, Partial<TableSkew> {
  readonly database: string;
  readonly name: string;
}

export interface CheckResult {
  readonly ok: boolean;
  readonly measured: boolean;
  readonly backends: number;
  readonly queries: readonly CheckedQuery[];
  readonly tables: readonly CheckedTable[];
  /** Those of the schema, the tables and the queries. */
  readonly findings: readonly Finding[];
}

export const namedJoins = ({ joins }: PlanSummary): CheckedJoin[] =>
  joins.map((join) => ({ ...join, strategy: JOIN_NAMES[join.strategy] }));

async function checkQuery(
  sandbox: Sandbox,
  query: Query,
  plan: PlanSummary | { error: string },
  isMeasured: boolean,
): Promise<CheckedQuery> {
  const { file, line, sql, maxShuffleBytes } = query;
  const findings: Finding[] = [];
  const find = (severity: Finding['severity'], message: string): void =>
    void findings.push({ severity, file, line, message });
  const joins = ('error' in plan ? [] : namedJoins(plan)).map((join) => ({
    ...join,
    fix: join.fix && sandbox.portable(join.fix),
  }));
  const checked = { file, line, sql, joins, findings };
  const failed = (error: unknown): CheckedQuery => {
    findings.push({ severity: 'error', ...locateError(query, error) });
    return checked;
  };
  if ('error' in plan) return failed(plan.error);

  if (query.expectsColocate && plan.joins.length === 0) find('warning', 'expect: colocate, but the query has no join');
  for (const { strategy, reason, tables } of query.expectsColocate ? joins : [])
    if (reason) find('error', `expect: colocate, but the join of ${tables.join(', ')} is ${strategy}: ${reason}`);
  if (!isMeasured) {
    if (maxShuffleBytes !== undefined) find('warning', 'max-shuffle-bytes was not checked, because that needs --data');
    return checked;
  }
  try {
    const { shuffleBytes, answer } = await sandbox.run(query, plan);
    if (shuffleBytes > (maxShuffleBytes ?? Infinity))
      find(
        'error',
        `max-shuffle-bytes is ${formatCount(maxShuffleBytes!)}, but the query moved ${formatCount(shuffleBytes)} (${formatBytes(shuffleBytes)})`,
      );
    const shuffled = await sandbox.run(query, plan, FORCE_SHUFFLE);
    const answersEqual = answer.equals(shuffled.answer);
    if (!answersEqual) {
      const differs = `the answer differs when shuffled (${formatCount(shuffled.answer.rows)} rows against ${formatCount(answer.rows)})`;
      // The clock is a constant by the time there is a plan, so only another run shows that it matters.
      const mayVary = plan.mayVary || !answer.equals((await sandbox.run(query, plan)).answer);
      if (mayVary) find('warning', `${differs}; it depends on the order of rows, on chance or on the clock`);
      else find('error', differs);
    }
    return { ...checked, shuffleBytes, shuffledRunBytes: shuffled.shuffleBytes, answersEqual };
  } catch (error) {
    return failed(error);
  }
}

function measureSkews(sandbox: Sandbox, tables: readonly TableFacts[]): Promise<TableSkew[]> {
  const rules = new SpreadRules(sandbox.backendCount, Math.max(...tables.map(({ rows }) => rows)));
  return sandbox.connected([], async (client) => {
    const skews: TableSkew[] = [];
    for (const table of tables) {
      const key = table.bucketColumns;
      skews.push(tableSkew(table, key.length > 0 ? await measureProfile(client, table, key) : undefined, rules));
    }
    return skews;
  });
}

export async function runCheck(sandbox: Sandbox, { schema, queries, dataDir }: Inputs): Promise<CheckResult> {
  const { tables, warnings } = await sandbox.build(schema);
  const measured = hasData(dataDir, schema, tables);
  let plans = await sandbox.plans(queries, {});
  if (!measured) {
    const valid = plans.flatMap((plan) => ('error' in plan ? [] : [plan]));
    plans = await sandbox.plans(queries, assumeSizes(schema, tables, valid));
  }
  const checkedQueries: CheckedQuery[] = [];
  for (const [index, query] of queries.entries())
    checkedQueries.push(await checkQuery(sandbox, query, plans[index]!, measured));

  const skews = measured ? await measureSkews(sandbox, tables) : [];
  const checkedTables = tables.map((table, index): CheckedTable => {
    const { file, line } = schema.tables.get(table.id)!.create;
    return { database: table.database, name: table.name, file, line, ...layoutOf(table), ...skews[index] };
  });
  const findings = [
    ...warnings,
    ...checkedTables.flatMap(({ file, line, warnings: messages = [] }) =>
      messages.map((message): Finding => ({ severity: 'warning', file, line, message })),
    ),
    ...checkedQueries.flatMap((query) => query.findings),
  ];
  const ok = findings.every(({ severity }) => severity !== 'error');
  return { ok, measured, backends: sandbox.backendCount, queries: checkedQueries, tables: checkedTables, findings };
}
