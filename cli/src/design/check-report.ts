/** The result of `colo check` as text and as JUnit XML. */
import { range } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import type { CheckedQuery, CheckedTable, CheckResult } from './check.ts';
import type { Finding } from './inputs.ts';
import type { Layout } from './schema.ts';
import { type Place, placeText } from './script.ts';
import { keyText, percent } from './table-skew.ts';

const BARS = '▁▂▃▄▅▆▇█';
const BUCKETS_PER_LINE = 64;
const MAX_DRAWN_BUCKETS = 1024;

export const findingText = (finding: Finding): string =>
  `${placeText(finding)}: ${finding.severity}: ${finding.message}`;
export const layoutText = ({ columns, buckets, group }: Layout): string =>
  `${columns.length > 0 ? `HASH(${columns.join(', ')})` : 'RANDOM'} BUCKETS ${buckets}${group ? `, group ${group}` : ''}`;
export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const errorsIn = (findings: readonly Finding[]): Finding[] => findings.filter(({ severity }) => severity === 'error');

/** `printed` holds the statements shown so far, which many queries may share. */
function queryLines(query: CheckedQuery, printed = new Map<string, Place>()): string[] {
  const { joins, shuffleBytes, shuffledRunBytes = 0, answersEqual } = query;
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
  const measures =
    shuffleBytes === undefined
      ? []
      : [
          `moved ${formatBytes(shuffleBytes)}; with every join shuffled, ${formatBytes(shuffledRunBytes)} and ${answersEqual ? 'the same' : 'another'} answer`,
        ];
  const verdict = errorsIn(query.findings).length > 0 ? 'FAILED' : joins.length > 0 ? 'ok' : 'ok, no joins';
  return [`${placeText(query)}  ${verdict}`, ...indented([...joinLines, ...measures])];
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
  const printed = new Map<string, Place>();
  const summary = [
    `${queries.length} ${queries.length === 1 ? 'query' : 'queries'}`,
    `${joins.filter(({ reason }) => !reason).length} of ${counted(joins.length, 'join')} colocated`,
    counted(errors, 'error'),
    counted(findings.length - errors, 'warning'),
  ].join(', ');
  const blocks = [
    ...queries.map((query) => queryLines(query, printed)),
    ...(measured ? tables.map(tableLines) : []),
    findings.map(findingText),
    [`${summary}.${measured ? '' : ' No query was run: --data adds bytes, answers and skew.'}`],
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
}

/** XML has no way at all to write most control characters. */
const escaped = (text: string): string =>
  text
    .replace(/[^\P{Cc}\t\n]|[\uFFFE\uFFFF]/gu, '\uFFFD')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

function testCase(place: Place, name: string, errors: readonly Finding[], output: readonly string[]): string {
  const file = escaped(place.file);
  return [
    `    <testcase classname="${file}" name="${escaped(name)}" file="${file}" line="${place.line}">`,
    ...errors
      .slice(0, 1)
      .map(
        ({ message }) =>
          `      <failure message="${escaped(message)}">${escaped(errors.map(findingText).join('\n'))}</failure>`,
      ),
    `      <system-out>${escaped(output.join('\n'))}</system-out>`,
    '    </testcase>',
  ].join('\n');
}

function junitDocument(cases: readonly string[], failures: number): string {
  const counts = `name="colo check" tests="${cases.length}" failures="${failures}" errors="0"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite ${counts}>`,
    ...cases,
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}

/** One test case for each query. The first also shows the warnings about the schema and its tables. */
export function checkJunit({ queries, findings }: CheckResult): string {
  const own = new Set(queries.flatMap((query) => query.findings));
  const general = findings.filter((finding) => !own.has(finding));
  const cases = queries.map((query, index) =>
    testCase(query, placeText(query), errorsIn(query.findings), [
      ...queryLines(query),
      ...[...query.findings, ...(index === 0 ? general : [])].map(findingText),
    ]),
  );
  return junitDocument(cases, queries.filter((query) => errorsIn(query.findings).length > 0).length);
}

/** For a run that could not check any query, so that CI does not show the report of an earlier one. */
export function failureJunit(file: string, message: string): string {
  const place = { file, line: 1 };
  return junitDocument([testCase(place, 'the inputs load', [{ ...place, severity: 'error', message }], [])], 1);
}
