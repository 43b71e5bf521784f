/** Short summaries for a pull request, in GitHub's Markdown. */
import { formatBytes, formatCount } from '#shared/values/format';
import type { Advice } from '../advise/advice.ts';
import { type ComparedResult, type QueryComparison, type QueryStanding, standingOf } from '../check/baseline.ts';
import type { Forecast } from '../forecast/forecast.ts';
import { type Finding, folded, placeText } from '../workload/findings.ts';
import { adviceSummary, adviceTable, costText, gainText } from './advice-text.ts';
import { changeLines } from './change-text.ts';
import { checkSummary, errorsIn } from './check-text.ts';
import { changeTable, forecastSummary, queryTable, tabletTable } from './forecast-text.ts';
import { findingText, layoutText, mostOf, paragraphs, type ReportTable } from './lines.ts';

const MAX_ROWS = 15;
const MAX_FINDINGS = 10;

/** What could start markup, a link or a mention becomes a character reference. An underscore within a word cannot. */
const MARKUP =
  /[^\p{L}\p{N} .,:;/=()%'"_-]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|:(?=\/\/|[a-z]\w*:)|(?<=www)\.|^[-=]|(?<=^\d+)[.)](?= |$)/giu;

export const markdownText = (text: string): string =>
  text
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .replace(MARKUP, (character) => `&#${character.codePointAt(0)};`);

const more = (count: number): string[] => (count > 0 ? ['', `And ${formatCount(count)} more.`] : []);
const bullets = (lines: readonly string[]): string[] => lines.map((line) => `- ${markdownText(line)}`);

function tableLines({ header, texts, rows, leftOut }: ReportTable): string[] {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  if (rows.length === 0) return [];
  return [
    line(header),
    line(header.map((name) => (texts.includes(name) ? '---' : '---:'))),
    ...rows.map((cells) => line(cells.map(markdownText))),
    ...more(leftOut),
  ];
}

function findingBullets(findings: readonly Finding[]): string[] {
  const ordered = [...errorsIn(findings), ...folded(findings.filter(({ severity }) => severity === 'warning'))];
  return [...bullets(ordered.slice(0, MAX_FINDINGS).map(findingText)), ...more(ordered.length - MAX_FINDINGS)];
}

const documentOf = (title: string, blocks: readonly (readonly string[])[]): string =>
  `${paragraphs([[`### ${title}`], ...blocks])}\n`;

const bytesText = (standing?: QueryStanding): string =>
  standing?.bytes === undefined ? '' : formatBytes(standing.bytes);
const colocatedText = (standing?: QueryStanding): string =>
  standing ? `${standing.colocated} of ${standing.joins}` : '';

function comparisonTable(comparison: readonly QueryComparison[]): ReportTable {
  const order = ['worse', 'new', 'better'];
  const changed = comparison
    .filter(({ verdict }) => verdict !== 'same')
    .sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict) || (b.after.bytes ?? 0) - (a.after.bytes ?? 0));
  return {
    header: ['query', 'verdict', 'colocated before', 'colocated after', 'bytes before', 'bytes after', 'basis'],
    texts: ['query', 'verdict', 'basis'],
    ...mostOf(
      changed,
      () => 0,
      MAX_ROWS,
      ({ before, after, ...query }) => [
        ...[placeText(query), query.verdict, colocatedText(before), colocatedText(after)],
        ...[bytesText(before), bytesText(after), after.basis ?? ''],
      ],
    ),
  };
}

export function checkMarkdown(result: ComparedResult): string {
  const { ok, queries, comparison, findings } = result;
  const standings = queries.map((query) => ({ query, ...standingOf(query) }));
  const table: ReportTable = comparison
    ? comparisonTable(comparison)
    : {
        header: ['query', 'colocated', 'bytes', 'basis'],
        texts: ['query', 'basis'],
        ...mostOf(
          standings,
          ({ query, bytes = 0 }) => query.weight * bytes,
          MAX_ROWS,
          (one) => [...[placeText(one.query), colocatedText(one), bytesText(one), one.basis ?? '']],
        ),
      };
  return documentOf(`colo check ${ok ? 'passed' : 'failed'}`, [
    bullets(checkSummary(result)),
    tableLines(table),
    findingBullets(findings),
  ]);
}

/** For a run that could not check any query, so that the summary of an earlier one is not shown. */
export const failureMarkdown = (command: string, message: string): string =>
  documentOf(`colo ${command} could not run`, [[markdownText(message)]]);

export function adviceMarkdown(advice: Advice): string {
  const changed = advice.changes.flatMap((change) => change.tables.map((table, index) => ({ change, table, index })));
  const layouts: ReportTable = {
    header: ['table', 'before', 'after', 'cost, once', 'gain in each run'],
    texts: ['table', 'before', 'after', 'cost, once', 'gain in each run'],
    ...mostOf(
      changed,
      () => 0,
      MAX_ROWS,
      ({ change, table, index }) => [
        ...[table.name, layoutText(table.before), layoutText(table.after)],
        ...(index === 0 ? [costText(change), gainText(change)] : ['with the above', '']),
      ],
    ),
  };
  return documentOf('colo advise', [
    bullets(adviceSummary(advice).toReversed()),
    ...[layouts, adviceTable(advice, MAX_ROWS)].map(tableLines),
    findingBullets(advice.findings),
  ]);
}

export function forecastMarkdown(forecast: Forecast): string {
  const { change, findings } = forecast;
  return documentOf('colo forecast', [
    bullets([...forecastSummary(forecast), ...(change ? changeLines(change).slice(0, MAX_ROWS) : [])]),
    ...[change ? changeTable : queryTable, tabletTable].map((tableOf) => tableLines(tableOf(forecast, MAX_ROWS))),
    findingBullets(findings),
  ]);
}
