/** The result of `colo check` as text. */
import { groupBy, minBy, range, sumOf } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import type { ComparedResult } from '../check/baseline.ts';
import type { CheckedTable } from '../check/check.ts';
import type { CheckedJoin, CheckedQuery } from '../check/check-query.ts';
import { labelText, weakestLabel } from '../estimate/basis.ts';
import { keyText, percent } from '../measure/format.ts';
import { conditionKey } from '../plan/summary.ts';
import { type Finding, type Place, placeText } from '../workload/findings.ts';
import {
  findingLines,
  indented,
  joinText,
  layoutText,
  moreText,
  mostOf,
  paragraphs,
  section,
  shortened,
} from './lines.ts';

const BARS = '▁▂▃▄▅▆▇█';
const BUCKETS_PER_LINE = 64;
const MAX_DRAWN_BUCKETS = 1024;
/** A few screens. */
const MAX_LINES = 200;
const MAX_CHARACTERS = 24_000;
const MAX_JOINS = 10;
const MAX_FAILED = 5;

export const errorsIn = (findings: readonly Finding[]): Finding[] =>
  findings.filter(({ severity }) => severity === 'error');

export function measurementLines(query: CheckedQuery): string[] {
  const { shuffleBytes, shuffledRunBytes = 0, answersEqual, writes, unmeasured, forecast } = query;
  const writing = forecast?.writeBytes ? `, of which ${formatBytes(forecast.writeBytes)} to write to ${writes}` : '';
  const expected =
    forecast && (forecast.shuffleBytes > 0 || query.joins.length > 0)
      ? [`moves ${formatBytes(forecast.shuffleBytes)}${writing} (${labelText(forecast)})`]
      : [];
  if (shuffleBytes === undefined)
    return [...(unmeasured === undefined ? [] : [`unmeasured: ${unmeasured}`]), ...expected];
  return [
    `moved ${formatBytes(shuffleBytes)}${forecast?.isOfMoreRows ? ' on the sample' : ''}; with every join shuffled, ${formatBytes(shuffledRunBytes)} and ${answersEqual ? 'the same' : 'another'} answer`,
    ...(writes === undefined ? [] : [`only the query was run, so writing to ${writes} is not counted`]),
    ...(forecast?.isOfMoreRows || writing ? expected.map((line) => `at full size it ${line}`) : []),
  ];
}

const costLines = ({ fix, bytes, basis }: CheckedJoin): string[] =>
  fix?.rewrites
    ? [
        `cost: the fix rewrites ${formatBytes(fix.rewrites.bytes)} once (${fix.rewrites.basis}); the join moves ${formatBytes(bytes)} each time (${basis})`,
      ]
    : [];

export const remarksOn = ({
  movingUnions = [],
  closeCall,
  agreesWithServer,
}: Pick<CheckedQuery, 'movingUnions' | 'closeCall' | 'agreesWithServer'>): string[] => [
  ...movingUnions.map((tables) => `a UNION moves the rows of ${tables.join(', ')}`),
  ...(closeCall ? [`close call: ${closeCall}`] : []),
  ...(agreesWithServer ? ["the server's plan agrees"] : []),
];

/** `printed` holds the statements shown so far, which many queries may share. */
export function queryLines(query: CheckedQuery, printed = new Map<string, Place>()): string[] {
  const { joins } = query;
  const joinLines = joins.flatMap((join) => {
    const { reason, fix, isSmallBroadcast } = join;
    if (!fix || isSmallBroadcast) return [joinText(join), ...indented(fix ? [`fix: ${fix.advice}`] : [])];
    const script = fix.statements.join('\n');
    const earlier = script === '' ? undefined : printed.get(script);
    printed.set(script, earlier ?? query);
    const statements = earlier ? [`(the statements are above, at ${placeText(earlier)})`] : fix.statements;
    return [
      joinText(join),
      ...indented([`reason: ${reason}`, `fix: ${fix.advice}`, ...indented(statements), ...costLines(join)]),
    ];
  });
  const passed = !query.forecast ? 'skipped' : joins.length > 0 ? 'ok' : 'ok, no joins';
  const verdict = errorsIn(query.findings).length > 0 ? 'FAILED' : passed;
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

function spreadLines(table: CheckedTable): string[] {
  const {
    name,
    rows,
    size,
    histogram,
    largestOverMean,
    emptyBuckets,
    distinctKeys,
    hottestKeys,
    nullShare = 0,
    skew,
  } = table;
  const title = `${name}  ${layoutText(table)}`;
  if (!rows || !histogram) return [`${title}  no rows`];
  const hottest = hottestKeys
    ?.filter((key) => key.rows > 1)
    .map((key) => `${keyText(key.values)} (${percent(key.rows / size.rows)})`);
  const isSample = skew?.basis !== 'measured' && size.rows !== rows;
  const keyLines = hottest && [
    `${isSample ? `forecast for ${formatCount(size.rows)} rows: largest over mean ${skew!.ratio.toFixed(2)}; ` : ''}${formatCount(distinctKeys!)} keys, ${percent(nullShare)} NULL; ${hottest.length > 0 ? `hottest: ${hottest.join(', ')}` : isSample ? 'none is hot' : 'none repeats'}`,
  ];
  return [
    title,
    ...indented([
      ...histogramLines(histogram),
      `${formatCount(rows)} rows${isSample ? ' in the sample' : ''}; largest over mean ${largestOverMean!.toFixed(2)}; ${counted(emptyBuckets!, 'empty bucket')}`,
      ...(keyLines ?? []),
    ]),
  ];
}

const autoLines = (tables: readonly CheckedTable[]): string[] =>
  tables.flatMap(({ name, size: { isAutoBucketed, buckets, tabletBytes, partitions, suitedBuckets, basis } }) =>
    isAutoBucketed && suitedBuckets !== undefined
      ? `${name} gets ${counted(buckets, 'bucket')}${partitions > 1 ? ' in each partition' : ''}, with tablets of ${formatBytes(tabletBytes)} (${basis}); BUCKETS ${suitedBuckets} would suit it`
      : [],
  );

/** Each join that moves more than a trifle, once for all the queries that have it, the dearest first. */
function dearestJoinLines(queries: readonly CheckedQuery[]): string[] {
  const moving = queries.flatMap((query) =>
    query.joins.flatMap((join) => (join.fix && !join.isSmallBroadcast ? { query, join } : [])),
  );
  const weighted = ({ query, join }: (typeof moving)[number]): number => query.weight * join.bytes;
  const groups = [...groupBy(moving, ({ join }) => conditionKey(join)).values()];
  const { rows, leftOut } = mostOf(
    groups.sort((a, b) => sumOf(b, weighted) - sumOf(a, weighted)),
    () => 0,
    MAX_JOINS,
    (own) => {
      const { query, join } = minBy(own, (one) => -weighted(one))!;
      const others = new Set(own.map((one) => one.query)).size - 1;
      const moved = `${formatBytes(Math.round(sumOf(own, weighted)))}, weighted (${weakestLabel(own.map((one) => one.join)).basis})`;
      return [
        joinText(join),
        ...indented([
          `moves ${moved}, in ${placeText(query)}${others > 0 ? ` and ${others} more` : ''}`,
          `reason: ${join.reason}`,
          `fix: ${join.fix!.advice}`,
          ...costLines(join),
        ]),
      ];
    },
  );
  return section('The joins that move the most:', [...rows.flat(), ...(leftOut > 0 ? [moreText(leftOut)] : [])]);
}

export function checkSummary({ measured, queries, findings, comparison }: ComparedResult): string[] {
  const joins = queries.flatMap((query) => query.joins);
  const errors = errorsIn(findings).length;
  const unmeasuredCount = queries.filter(({ unmeasured }) => unmeasured !== undefined).length;
  const smallCount = joins.filter(({ isSmallBroadcast }) => isSmallBroadcast).length;
  const summary = [
    `${queries.length} ${queries.length === 1 ? 'query' : 'queries'}`,
    `${joins.filter(({ reason }) => !reason).length} of ${counted(joins.length, 'join')} colocated`,
    ...(smallCount > 0
      ? [`${counted(smallCount, 'small broadcast')} that ${smallCount === 1 ? 'is' : 'are'} fine`]
      : []),
    ...(unmeasuredCount > 0 ? [`${unmeasuredCount} unmeasured`] : []),
    counted(errors, 'error'),
    counted(findings.length - errors, 'warning'),
  ].join(', ');
  const verdicts = (['worse', 'better', 'new', 'same'] as const).map(
    (wanted) =>
      `${comparison?.filter(({ verdict }) => verdict === wanted).length} ${wanted === 'same' ? 'the same' : wanted}`,
  );
  return [
    ...(comparison ? [`Queries against the baseline: ${verdicts.join(', ')}.`] : []),
    `${summary}.${measured ? '' : ' No query was run: --data adds measured bytes, answers and skew.'}`,
  ];
}

/** A report that would not fit a few screens has only what failed, and the joins that matter most. */
export function checkText(result: ComparedResult, isVerbose = false): string {
  const { measured, queries, tables, findings } = result;
  const printed = new Map<string, Place>();
  const whole = [...queries.map((query) => queryLines(query, printed)), ...(measured ? tables.map(spreadLines) : [])];
  const isShort =
    isVerbose || (whole.flat().length <= MAX_LINES && sumOf(whole.flat(), ({ length }) => length) <= MAX_CHARACTERS);
  const failed = queries.filter((query) => errorsIn(query.findings).length > 0).slice(0, MAX_FAILED);
  const skewed = tables.filter(({ histogram, warnings }) => histogram && warnings.length > 0).slice(0, MAX_FAILED);
  const label = weakestLabel(queries.flatMap(({ forecast }) => forecast ?? []));
  printed.clear();
  const digest = (): string[][] => [
    ...failed.map((query) => queryLines(query, printed)),
    dearestJoinLines(queries),
    ...skewed.map(spreadLines),
    [
      ...(label.settledBy ? [`Some figures are ${labelText(label)}.`] : []),
      'This is a digest. --verbose lists every query and table, with the statements of each fix, and `colo advise` weighs them all.',
    ],
  ];
  return paragraphs([
    ...(isShort ? whole : digest()),
    section('BUCKETS AUTO:', shortened(autoLines(tables), isVerbose ? Infinity : MAX_JOINS)),
    findingLines(findings, isVerbose),
    checkSummary(result),
  ]);
}
