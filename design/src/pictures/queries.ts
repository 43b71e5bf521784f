/** One planned query, with all that its picture and the edges of the graph are made from. */
import { once } from 'es-toolkit/function/once';
import type { QueryRun } from '../advise/trial.ts';
import { type CheckedFix, type CheckedQuery, checkedFix, colocationFindings, isLetOff } from '../check/check-query.ts';
import { type Label, MEASURED } from '../estimate/basis.ts';
import type { Study } from '../measure/study.ts';
import type { JoinForecast } from '../plan/plan-forecast.ts';
import type { Planned } from '../plan/planner.ts';
import { hotKeyDoubt, type JoinEnds, type JoinSummary, type PlanSummary } from '../plan/summary.ts';
import { errorsIn, measurementLines, remarksOn } from '../report/check-text.ts';
import { type Finding, placeText } from '../workload/findings.ts';
import type { Query } from '../workload/queries.ts';
import { figureOf } from './figures.ts';
import type { JoinPicture, JoinVerdict, QueryPicture } from './model.ts';

/** A logged query can be megabytes of values. */
const MAX_SQL_LENGTH = 10_000;

export interface JoinRecord {
  readonly summary: JoinSummary;
  readonly forecast: JoinForecast;
  readonly verdict: JoinVerdict;
  readonly ends: JoinEnds;
  /** A fix takes time to work out, and most joins share theirs with another. */
  readonly fix: () => CheckedFix | undefined;
}

export interface QueryRecord {
  readonly query: Query;
  /** These two are left out if it cannot be planned. */
  readonly plan?: PlanSummary;
  readonly moved?: { readonly bytes: number; readonly label: Label };
  readonly joins: readonly JoinRecord[];
  readonly remarks: readonly string[];
  readonly findings: readonly Finding[];
}

export function recordOf(studied: Study, query: Query, { plan, failure }: Planned): QueryRecord {
  if (!plan) return { query, joins: [], remarks: [], findings: [failure] };
  const { shuffleBytes, label, joins } = plan.forecast();
  const joinOf = (summary: JoinSummary, index: number): JoinRecord => {
    const forecast = joins[index]!;
    const verdict = !summary.reason ? 'colocated' : isLetOff(query, forecast) ? 'small' : 'moves';
    const fix = once(() => (verdict === 'moves' ? checkedFix(studied, summary.fix!()) : undefined));
    return { summary, forecast, verdict, ends: summary.ends(), fix };
  };
  const record = { query, plan, moved: { bytes: shuffleBytes, label }, joins: plan.joins.map(joinOf) };
  return withCloseCall({ ...record, remarks: [], findings: [] }, hotKeyDoubt(query, plan));
}

export const recordsOf = (studied: Study): QueryRecord[] =>
  studied.workload.queries.map((query, index) => recordOf(studied, query, studied.planner.planned[index]!));

export function withCloseCall(record: QueryRecord, closeCall: string | undefined): QueryRecord {
  const { query, plan } = record;
  if (!plan) return record;
  const remarks = remarksOn({ movingUnions: plan.movingUnions, closeCall });
  return { ...record, remarks, findings: colocationFindings(query, plan, closeCall) };
}

/** A measurement takes the forecast's place only if it is of all the rows, and of all that the statement moves. */
export function withCheck(record: QueryRecord, checked: CheckedQuery): QueryRecord {
  const { shuffleBytes, forecast, unmeasured, findings } = checked;
  const isWhole = shuffleBytes !== undefined && !forecast?.isOfMoreRows && !forecast?.writeBytes;
  const wasTried = shuffleBytes !== undefined || unmeasured !== undefined;
  return {
    ...record,
    moved: isWhole ? { bytes: shuffleBytes, label: MEASURED } : record.moved,
    remarks: [...remarksOn(checked), ...(wasTried ? measurementLines(checked) : [])],
    findings,
  };
}

export const withRun = (record: QueryRecord, { bytes, label, unmeasured }: QueryRun): QueryRecord => ({
  ...record,
  moved: { bytes, label },
  remarks: unmeasured === undefined ? record.remarks : [...record.remarks, `unmeasured: ${unmeasured}`],
});

export const joinPicture = ({
  summary: { kind, strategy, condition },
  forecast,
  verdict,
}: JoinRecord): JoinPicture => ({
  ...{ kind, strategy, condition, verdict },
  bytes: figureOf(forecast.bytes, forecast),
});

/** `nameOf` takes a table's id. */
export function queryPicture(record: QueryRecord, nameOf: (id: string) => string): QueryPicture {
  const { query, plan, moved, joins, remarks, findings } = record;
  const pruned = plan?.scans.flatMap(({ table, skipsBuckets }) => (skipsBuckets ? nameOf(table) : []));
  return {
    ...{ place: placeText(query), weight: query.weight, remarks },
    sql: query.sql.length > MAX_SQL_LENGTH ? `${query.sql.slice(0, MAX_SQL_LENGTH)} …` : query.sql,
    bytes: moved && figureOf(moved.bytes, moved.label),
    joins: joins.map(joinPicture),
    prunedTables: [...new Set(pruned)],
    errors: (plan ? errorsIn(findings) : findings).map(({ message }) => message),
  };
}
