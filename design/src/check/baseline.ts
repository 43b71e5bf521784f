/** `colo check --baseline`: holds a result against an earlier one, so that only what got worse fails. */

import { MAX_EVEN_SKEW } from '#compiler/schema/layout-advice';
import { groupBy } from '#shared/collections';
import { messageOf, refused } from '#shared/errors';
import { counted, formatBytes } from '#shared/values/format';
import { errorAt, type Finding, type Place, warningAt } from '../workload/findings.ts';
import { type CheckedTable, type CheckResult, isOk } from './check.ts';
import type { CheckedQuery } from './check-query.ts';

/** Two runs of one plan differ by a few percent, and so do two captures of one cluster. */
const TOLERANCE = 1.1;
const LEAST_GROWTH_BYTES = 1024;

/** An earlier release wrote fewer fields. */
type EarlierTable = Pick<CheckedTable, 'database' | 'name'> & Partial<CheckedTable>;
export type Baseline = Pick<CheckResult, 'backends' | 'queries'> & {
  readonly planner?: CheckResult['planner'];
  readonly tables: readonly EarlierTable[];
};

export interface QueryStanding {
  readonly joins: number;
  readonly colocated: number;
  readonly bytes?: number;
  readonly basis?: string;
}

export interface QueryComparison extends Place {
  readonly verdict: 'worse' | 'better' | 'same' | 'new';
  readonly before?: QueryStanding;
  readonly after: QueryStanding;
}

export interface ComparedResult extends CheckResult {
  /** In the order of `queries`. */
  readonly comparison?: readonly QueryComparison[];
}

const isList = (value: unknown, isItem: (item: Record<string, unknown>) => boolean): boolean =>
  Array.isArray(value) && value.every((item) => typeof item === 'object' && item !== null && isItem(item));

export function parseBaseline(name: string, text: string): Baseline {
  const hint = `${name} is not what \`colo check --json\` prints`;
  let report: Record<string, unknown> | null;
  try {
    report = JSON.parse(text);
  } catch (error) {
    throw refused(`${hint}: ${text.trim() === '' ? 'it is empty' : messageOf(error)}`);
  }
  const hasMessage = ({ message }: Record<string, unknown>): boolean => typeof message === 'string';
  const isQuery = ({ sql, file, joins, findings }: Record<string, unknown>): boolean =>
    typeof sql === 'string' && typeof file === 'string' && isList(joins, () => true) && isList(findings, hasMessage);
  if (!isList(report?.queries, isQuery) || !isList(report?.tables, (table) => typeof table.name === 'string'))
    throw refused(hint);
  return report as unknown as Baseline;
}

/** By their text, since lines shift. Those that are left in a file were edited, if there are as many as there were. */
function matchQueries(
  earlier: readonly CheckedQuery[],
  queries: readonly CheckedQuery[],
): Map<CheckedQuery, CheckedQuery> {
  const matches = new Map<CheckedQuery, CheckedQuery>();
  const textOf = ({ sql }: CheckedQuery): string => sql.replace(/\s+/g, ' ').trim();
  // The baseline may come from a checkout in another folder.
  const fileOf = ({ file }: CheckedQuery): string => file.replace(/^.*[/\\]/, '');
  const match = (keyOf: (query: CheckedQuery) => string, mayDifferInNumber: boolean): void => {
    const taken = new Set(matches.values());
    const left = groupBy(
      earlier.filter((query) => !taken.has(query)),
      keyOf,
    );
    for (const [key, own] of groupBy(
      queries.filter((query) => !matches.has(query)),
      keyOf,
    )) {
      const others = left.get(key) ?? [];
      if (mayDifferInNumber || others.length === own.length)
        for (const [index, other] of others.slice(0, own.length).entries()) matches.set(own[index]!, other);
    }
  };
  match((query) => `${fileOf(query)} ${textOf(query)}`, true);
  match(textOf, true);
  match(fileOf, false);
  match((query) => `${fileOf(query)} ${query.joins.at(-1)?.tables?.toSorted()}`, false);
  return matches;
}

export function standingOf(
  { joins, shuffleBytes, forecast }: CheckedQuery,
  isMeasured = shuffleBytes !== undefined && !forecast?.isOfMoreRows,
): QueryStanding {
  return {
    joins: joins.length,
    colocated: joins.filter(({ reason }) => !reason).length,
    ...(isMeasured
      ? { bytes: shuffleBytes, basis: 'measured' }
      : { bytes: forecast?.shuffleBytes, basis: forecast?.basis }),
  };
}

/** Beyond noise and trifles, and beyond the growth of the tables, which is not the change's doing. */
function hasGrown(from: number, to: number, old: CheckedQuery, now: CheckedQuery): boolean {
  const oldRows = new Map(Object.entries(old.forecast?.tableRows ?? {}));
  const ratios = Object.entries(now.forecast?.tableRows ?? {}).map(
    ([name, rows]) => rows / (oldRows.get(name) || Infinity),
  );
  const growth = Math.max(1, ...ratios);
  return to > from * TOLERANCE * growth && to - from > Math.max(LEAST_GROWTH_BYTES, now.forecast?.triflingBytes ?? 0);
}

function compareQuery(
  old: CheckedQuery,
  now: CheckedQuery,
  comparesBytes: boolean,
): { comparison: QueryComparison; faults: string[] } {
  const hasForecasts = old.forecast !== undefined && now.forecast !== undefined;
  const areMeasured = [old, now].every(
    (one) => one.shuffleBytes !== undefined && !(hasForecasts && one.forecast!.isOfMoreRows),
  );
  const [before, after] = [standingOf(old, areMeasured), standingOf(now, areMeasured)];
  const [from = NaN, to = NaN] = comparesBytes ? [before.bytes, after.bytes] : [];
  const [isMore, isLess] = [hasGrown(from, to, old, now), hasGrown(to, from, now, old)];
  const movesMore = after.joins - after.colocated > before.joins - before.colocated;
  const lost = now.joins.find(
    ({ reason, condition }) => reason && !old.joins.some((join) => join.reason && join.condition === condition),
  );
  const faults = [
    after.colocated < before.colocated &&
      movesMore &&
      !isLess &&
      `it has ${counted(after.colocated, 'colocated join')}, down from ${before.colocated}${lost ? `: ${lost.reason}` : ''}`,
    isMore && `it moves ${formatBytes(to)}, up from ${formatBytes(from)} (${after.basis})`,
  ].filter((fault) => fault !== false);
  const isBetter = isLess || after.colocated > before.colocated;
  const verdict = faults.length > 0 ? 'worse' : isBetter ? 'better' : 'same';
  return { comparison: { file: now.file, line: now.line, verdict, before, after }, faults };
}

function tableFaults(old: EarlierTable, { name, skew, size }: CheckedTable): string[] {
  const oldRatio = old.skew?.ratio ?? old.largestOverMean ?? Infinity;
  // What the baseline did not know may have been as bad.
  const wasKnown = old.skew?.basis !== 'guessed' || skew?.basis === 'guessed';
  return [
    wasKnown &&
      skew?.isTelling === true &&
      skew.ratio > Math.max(MAX_EVEN_SKEW, oldRatio * TOLERANCE) &&
      `the largest bucket of ${name} is ${skew.ratio.toFixed(2)} times the mean, up from ${oldRatio.toFixed(2)}`,
    size.flaw !== undefined &&
      old.size !== undefined &&
      old.size.flaw === undefined &&
      old.size.buckets !== size.buckets &&
      `${name} has too ${size.flaw === 'too-many' ? 'many' : 'few'} buckets with ${size.buckets}, where it had ${old.size.buckets}`,
  ].filter((fault) => fault !== false);
}

/** An error that the baseline has too, with whatever figures, becomes a warning. */
function afterBaseline(
  place: Place,
  findings: readonly Finding[],
  earlier: readonly Finding[],
  faults: readonly string[],
): Finding[] {
  const kindOf = ({ message }: Finding): string =>
    /^expect: colocate/.test(message) ? 'expect' : message.replace(/[\d.,]+( [KMGT]?B)?/g, '');
  const known = groupBy(
    earlier.filter(({ severity }) => severity === 'error'),
    kindOf,
  );
  return [
    ...findings.map((finding) =>
      finding.severity === 'error' && known.get(kindOf(finding))?.pop()
        ? warningAt(finding, `${finding.message} (as in the baseline)`)
        : finding,
    ),
    ...faults.map((fault) => errorAt(place, `worse than the baseline: ${fault}`)),
  ];
}

export function compareWithBaseline(result: CheckResult, name: string, baseline: Baseline): ComparedResult {
  const isAlike = baseline.backends === result.backends && (baseline.planner ?? 'colo') === result.planner;
  const matches = matchQueries(baseline.queries, result.queries);
  const comparison: QueryComparison[] = [];
  const queries = result.queries.map((query) => {
    const old = matches.get(query);
    const compared = old && compareQuery(old, query, isAlike);
    const findings = compared ? afterBaseline(query, query.findings, old.findings, compared.faults) : query.findings;
    const own = compared?.comparison ?? {
      file: query.file,
      line: query.line,
      verdict: 'new',
      after: standingOf(query),
    };
    comparison.push(old && !isOk(findings) ? { ...own, verdict: 'worse' } : own);
    return { ...query, findings };
  });
  const tables = result.tables.map((table) => {
    const old = baseline.tables.find((one) => one.database === table.database && one.name === table.name);
    if (!old) return table;
    // The baseline may have been made without --max-skew.
    const wasAsSkewed = (old.skew?.ratio ?? old.largestOverMean ?? 0) * TOLERANCE >= (table.skew?.ratio ?? Infinity);
    return {
      ...table,
      findings: afterBaseline(table, table.findings, wasAsSkewed ? table.findings : [], tableFaults(old, table)),
    };
  });
  const own = new Set([...result.queries, ...result.tables].flatMap((one) => one.findings));
  const unlike = 'the baseline was made with other backends or another planner, so bytes are not compared';
  const findings = [
    ...result.findings.filter((finding) => !own.has(finding)),
    ...(isAlike ? [] : [warningAt({ file: name, line: 1 }, unlike)]),
    ...[...tables, ...queries].flatMap((one) => one.findings),
  ];
  return { ...result, ok: isOk(findings), queries, tables, findings, comparison };
}
