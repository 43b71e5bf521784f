/** `colo check --baseline`: holds a result against an earlier one, so that only what got worse fails. */

import { MAX_EVEN_SKEW } from '#compiler/schema/layout-advice';
import { groupBy, sumOf } from '#shared/collections';
import { messageOf, refused } from '#shared/errors';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import { MAX_TABLETS_PER_BACKEND } from '../estimate/bucket-counts.ts';
import { fingerprintOf } from '../workload/audit/fingerprint.ts';
import { errorAt, type Finding, type Place, warningAt } from '../workload/findings.ts';
import { type CheckedTable, type CheckResult, isOk } from './check.ts';
import type { CheckedQuery } from './check-query.ts';
import { tabletsPerBackend } from './table-size.ts';

/** Two runs of one plan differ by a few percent, and so do two captures of one cluster. */
const TOLERANCE = 1.1;
const LEAST_GROWTH_BYTES = 1024;
/** Of the words of two queries on other tables, the share that both must have for one to be an edit of the other. */
const LEAST_LIKENESS = 0.8;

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

const textOf = ({ sql }: CheckedQuery): string => sql.replace(/\s+/g, ' ').trim();
function shapeOf(query: CheckedQuery): string {
  const fingerprint = query.forecast && fingerprintOf(query.sql);
  return fingerprint?.kind === 'planned' ? fingerprint.text : textOf(query);
}

const wordsOf = ({ sql }: CheckedQuery): Set<string> => new Set(sql.toLowerCase().match(/[\p{L}\d_]+/gu));
const tablesOf = ({ forecast, joins }: CheckedQuery): string[] =>
  forecast ? Object.keys(forecast.tableRows) : joins.flatMap(({ tables = [] }) => tables);

/** Pairs of queries that may be one before and after an edit, those with the most words in common first. */
function likelyEdits(
  earlier: readonly CheckedQuery[],
  queries: readonly CheckedQuery[],
): [CheckedQuery, CheckedQuery][] {
  const words = new Map([...earlier, ...queries].map((query) => [query, wordsOf(query)]));
  const pairs = queries.flatMap((query) =>
    earlier.flatMap((old) => {
      const [own, others] = [query, old].map(tablesOf) as [string[], string[]];
      // One that cannot be planned names no tables.
      const isRelated =
        own.length === 0 ||
        others.length === 0 ||
        [
          [own, others],
          [others, own],
        ].some(([a, b]) => a!.every((name) => b!.includes(name)));
      const [a, b] = [words.get(query)!, words.get(old)!];
      const shared = sumOf([...a], (word) => Number(b.has(word)));
      const likeness = shared / (a.size + b.size - shared);
      return isRelated || likeness >= LEAST_LIKENESS ? [{ query, old, likeness }] : [];
    }),
  );
  return pairs.sort((a, b) => b.likeness - a.likeness).map(({ query, old }) => [query, old]);
}

/** By their text, since lines shift. One that is left in a file is an edit of the likest that the file has lost. */
function matchQueries(
  earlier: readonly CheckedQuery[],
  queries: readonly CheckedQuery[],
): Map<CheckedQuery, CheckedQuery> {
  const matches = new Map<CheckedQuery, CheckedQuery>();
  const taken = new Set<CheckedQuery>();
  // The baseline may come from a checkout in another folder.
  const fileOf = ({ file }: CheckedQuery): string => file.replace(/^.*[/\\]/, '');
  const inOrder: typeof likelyEdits = (others, own) =>
    others.slice(0, own.length).map((old, index) => [own[index]!, old]);
  const match = (keyOf: (query: CheckedQuery) => string, pairsOf: typeof likelyEdits): void => {
    const lost = groupBy(
      earlier.filter((query) => !taken.has(query)),
      keyOf,
    );
    for (const [key, own] of groupBy(
      queries.filter((query) => !matches.has(query)),
      keyOf,
    ))
      for (const [query, old] of pairsOf(lost.get(key) ?? [], own)) {
        if (matches.has(query) || taken.has(old)) continue;
        matches.set(query, old);
        taken.add(old);
      }
  };
  match((query) => `${fileOf(query)} ${textOf(query)}`, inOrder);
  match(textOf, inOrder);
  // The examples that an audit log gives have other literals each day.
  match(shapeOf, inOrder);
  match(fileOf, likelyEdits);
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

const strategiesOf = ({ joins }: CheckedQuery): string => joins.map(({ strategy }) => strategy).join();

/** Beyond noise and trifles, and beyond the growth of the tables, which is not the change's doing. */
function hasGrown(from: number, to: number, old: CheckedQuery, now: CheckedQuery): boolean {
  const oldRows = new Map(Object.entries(old.forecast?.tableRows ?? {}));
  const tables = Object.entries(now.forecast?.tableRows ?? {}).filter(([name]) => oldRows.get(name));
  const inAll = sumOf(tables, ([, rows]) => rows) / sumOf(tables, ([name]) => oldRows.get(name)!) || 1;
  // Under one plan, any table may be the one that moves. Under another, a small table's growth explains little.
  const ofEach = strategiesOf(old) === strategiesOf(now) ? tables.map(([name, rows]) => rows / oldRows.get(name)!) : [];
  const growth = Math.max(1, inAll, ...ofEach);
  return to > from * TOLERANCE * growth && to - from > Math.max(LEAST_GROWTH_BYTES, now.forecast?.triflingBytes ?? 0);
}

/** Guesses rest on all the queries, so a new one can change those of another that nothing else has touched. */
function differsOnlyByGuesses(old: CheckedQuery, now: CheckedQuery, relaidNames: readonly string[]): boolean {
  const isUntouched =
    textOf(old) === textOf(now) && ![...tablesOf(now), now.writes].some((name) => relaidNames.includes(name!));
  const areGuessed = [old, now].every((query) => standingOf(query).basis === 'guessed');
  return areGuessed && isUntouched && strategiesOf(old) === strategiesOf(now);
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
      (size.flaw === 'too-many' ? size.buckets > old.size.buckets : size.buckets < old.size.buckets) &&
      `${name} has too ${size.flaw === 'too-many' ? 'many' : 'few'} buckets with ${size.buckets}, where it had ${old.size.buckets}`,
  ].filter((fault) => fault !== false);
}

function crowdingFaults({ tables, backends }: CheckResult, baseline: Baseline, file: string): Finding[] {
  const [before, after] = [baseline.tables, tables].map((all) =>
    tabletsPerBackend(
      all.flatMap(({ size }) => size ?? []),
      backends,
    ),
  ) as [number, number];
  const fault = `each backend holds ${formatCount(after)} tablet replicas, up from ${formatCount(before)}`;
  return before > 0 && after > Math.max(MAX_TABLETS_PER_BACKEND, before * TOLERANCE)
    ? [errorAt({ file, line: 1 }, `worse than the baseline: ${fault}`)]
    : [];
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
  const oldOf = (table: CheckedTable): EarlierTable | undefined =>
    baseline.tables.find((one) => one.database === table.database && one.name === table.name);
  const layoutOf = (table?: EarlierTable): string => JSON.stringify([table?.columns, table?.buckets, table?.group]);
  const relaidNames = result.tables
    .filter((table) => layoutOf(table) !== layoutOf(oldOf(table)))
    .map(({ name }) => name);
  const comparison: QueryComparison[] = [];
  const queries = result.queries.map((query) => {
    const old = matches.get(query);
    const compared = old && compareQuery(old, query, isAlike && !differsOnlyByGuesses(old, query, relaidNames));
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
    const old = oldOf(table);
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
    ...(isAlike ? crowdingFaults(result, baseline, name) : [warningAt({ file: name, line: 1 }, unlike)]),
    ...[...tables, ...queries].flatMap((one) => one.findings),
  ];
  return { ...result, ok: isOk(findings), queries, tables, findings, comparison };
}
