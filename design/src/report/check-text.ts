/** The result of `colo check` as text. */
import { range } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import type { CheckedTable, CheckResult } from '../check/check.ts';
import type { CheckedQuery } from '../check/check-query.ts';
import { keyText, percent } from '../measure/format.ts';
import { type Finding, type Place, placeText } from '../workload/findings.ts';
import { findingText, indented, layoutText, paragraphs } from './lines.ts';

const BARS = '▁▂▃▄▅▆▇█';
const BUCKETS_PER_LINE = 64;
const MAX_DRAWN_BUCKETS = 1024;

export const errorsIn = (findings: readonly Finding[]): Finding[] =>
  findings.filter(({ severity }) => severity === 'error');

function measurementLines(query: CheckedQuery): string[] {
  const { shuffleBytes, shuffledRunBytes = 0, answersEqual, writes, unmeasured } = query;
  if (unmeasured !== undefined) return [`unmeasured: ${unmeasured}`];
  if (shuffleBytes === undefined) return [];
  return [
    `moved ${formatBytes(shuffleBytes)}; with every join shuffled, ${formatBytes(shuffledRunBytes)} and ${answersEqual ? 'the same' : 'another'} answer`,
    ...(writes === undefined ? [] : [`only the query was run, so writing to ${writes} is not counted`]),
  ];
}

const remarksOn = ({ movingUnions = [], closeCall, agreesWithServer }: CheckedQuery): string[] => [
  ...movingUnions.map((tables) => `a UNION moves the rows of ${tables.join(', ')}`),
  ...(closeCall ? [`close call: ${closeCall}`] : []),
  ...(agreesWithServer ? ["the server's plan agrees"] : []),
];

/** `printed` holds the statements shown so far, which many queries may share. */
export function queryLines(query: CheckedQuery, printed = new Map<string, Place>()): string[] {
  const { joins } = query;
  const joinLines = joins.flatMap(({ strategy, kind, condition, tables, reason, fix }) => {
    const script = fix?.statements.join('\n') ?? '';
    const earlier = script === '' ? undefined : printed.get(script);
    printed.set(script, earlier ?? query);
    const statements = earlier ? [`(the statements are above, at ${placeText(earlier)})`] : (fix?.statements ?? []);
    return [
      `${strategy.padEnd(15)} ${kind} ${condition ? `ON ${condition}` : `of ${tables.join(', ')}`}`,
      ...indented(fix ? [`reason: ${reason}`, `fix: ${fix.advice}`, ...indented(statements)] : []),
    ];
  });
  const verdict = errorsIn(query.findings).length > 0 ? 'FAILED' : joins.length > 0 ? 'ok' : 'ok, no joins';
  return [
    `${placeText(query)}  ${verdict}`,
    ...indented([...joinLines, ...remarksOn(query), ...measurementLines(query)]),
  ];
}

/** One character for each bucket; a dot for an empty one. */
function histogramLines(histogram: readonly number[]): string[] {
  const most = Math.max(...histogram);
  const bars = histogram
    .slice(0, MAX_DRAWN_BUCKETS)
    .map((rows) => (rows === 0 ? '·' : BARS[Math.max(0, Math.round((BARS.length * rows) / most) - 1)]));
  const lines = range(Math.ceil(bars.length / BUCKETS_PER_LINE)).map((line) =>
    bars.slice(line * BUCKETS_PER_LINE, (line + 1) * BUCKETS_PER_LINE).join(''),
  );
  return bars.length < histogram.length ? [...lines, `and ${histogram.length - bars.length} more buckets`] : lines;
}

function tableLines(table: CheckedTable): string[] {
  const { name, rows, histogram, largestOverMean, emptyBuckets, distinctKeys, hottestKeys, nullShare = 0 } = table;
  const title = `${name}  ${layoutText(table)}`;
  if (!rows || !histogram) return [`${title}  no rows`];
  const hottest = hottestKeys
    ?.filter((key) => key.rows > 1)
    .map((key) => `${keyText(key.values)} (${percent(key.rows / rows)})`);
  const keyLines = hottest && [
    `${formatCount(distinctKeys!)} keys, ${percent(nullShare)} NULL; ${hottest.length > 0 ? `hottest: ${hottest.join(', ')}` : 'none repeats'}`,
  ];
  return [
    title,
    ...indented([
      ...histogramLines(histogram),
      `${formatCount(rows)} rows; largest over mean ${largestOverMean!.toFixed(2)}; ${counted(emptyBuckets!, 'empty bucket')}`,
      ...(keyLines ?? []),
    ]),
  ];
}

export function checkText({ measured, queries, tables, findings }: CheckResult): string {
  const joins = queries.flatMap((query) => query.joins);
  const errors = errorsIn(findings).length;
  const unmeasuredCount = queries.filter(({ unmeasured }) => unmeasured !== undefined).length;
  const printed = new Map<string, Place>();
  const summary = [
    `${queries.length} ${queries.length === 1 ? 'query' : 'queries'}`,
    `${joins.filter(({ reason }) => !reason).length} of ${counted(joins.length, 'join')} colocated`,
    ...(unmeasuredCount > 0 ? [`${unmeasuredCount} unmeasured`] : []),
    counted(errors, 'error'),
    counted(findings.length - errors, 'warning'),
  ].join(', ');
  const blocks = [
    ...queries.map((query) => queryLines(query, printed)),
    ...(measured ? tables.map(tableLines) : []),
    findings.map(findingText),
    [`${summary}.${measured ? '' : ' No query was run: --data adds bytes, answers and skew.'}`],
  ];
  return paragraphs(blocks);
}
