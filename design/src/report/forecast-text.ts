/** The result of `colo forecast` as text. */
import { sumOf } from '#shared/collections';
import { counted, formatBytes, formatCount } from '#shared/values/format';
import { colocatedJoinCount } from '../advise/advice.ts';
import { labelText, weakestLabel } from '../estimate/basis.ts';
import type { Forecast, PlanFigures, QueryForecast, TableForecast } from '../forecast/forecast.ts';
import { percent } from '../measure/format.ts';
import { placeText } from '../workload/findings.ts';
import { changeLines } from './change-text.ts';
import {
  coverageText,
  findingLines,
  indented,
  joinText,
  layoutText,
  mostOf,
  paragraphs,
  type ReportTable,
  section,
  tableLines,
} from './lines.ts';

const MAX_PLANS = 5;
const MAX_ROWS = 25;

export const weighted = ({ weight, shuffleBytes }: QueryForecast): number => weight * shuffleBytes;
const colocatedText = ({ joins }: PlanFigures): string => `${colocatedJoinCount(joins)} of ${joins.length}`;

export const queryTable = ({ queries }: Forecast, limit: number): ReportTable => ({
  texts: ['query', 'basis'],
  header: ['query', 'weight', 'colocated', 'rows shuffled', 'bytes shuffled', 'busiest backend', 'its memory', 'basis'],
  ...mostOf(queries, weighted, limit, (query) => [
    ...[placeText(query), String(query.weight), colocatedText(query), formatCount(query.shuffleRows)],
    ...[formatBytes(query.shuffleBytes), percent(query.busiestShare), formatBytes(query.peakMemoryBytes), query.basis],
  ]),
});

const tableRow = (table: TableForecast): string[] => [
  ...[table.name, layoutText(table), formatCount(table.rows), formatBytes(table.bytes), formatCount(table.partitions)],
  ...[formatCount(table.tablets), formatBytes(table.tabletBytes), formatBytes(table.largestTabletBytes), table.basis],
];

export const tabletTable = ({ tables }: Forecast, limit: number): ReportTable => ({
  texts: ['table', 'layout', 'basis'],
  header: ['table', 'layout', 'rows', 'stored', 'partitions', 'tablets', 'tablet', 'largest', 'basis'],
  ...mostOf(tables, ({ bytes }) => bytes, limit, tableRow),
});

/** What a query moves more while its groups are unstable, weighted. One that fails counts for the most. */
export const extraBytes = ({ weight, shuffleBytes, meanwhile }: QueryForecast): number =>
  weight * ((meanwhile?.shuffleBytes ?? Number.MAX_SAFE_INTEGER) - shuffleBytes);

/** Without the queries that never move a byte. */
export function changeTable({ queries }: Forecast, limit: number): ReportTable {
  const sidesOf = (query: QueryForecast): (PlanFigures | undefined)[] => [query, query.meanwhile, query.afterwards];
  const touched = queries.filter((query) => sidesOf(query).some((side) => side?.shuffleBytes !== 0));
  return {
    texts: ['query'],
    header: ['query', 'bytes now', 'while unstable', 'afterwards', 'colocated now', 'while unstable', 'afterwards'],
    ...mostOf(touched, extraBytes, limit, (query) => [
      placeText(query),
      ...sidesOf(query).map((side) => (side ? formatBytes(side.shuffleBytes) : 'fails')),
      ...sidesOf(query).map((side) => (side ? colocatedText(side) : '')),
    ]),
  };
}

export function forecastSummary(forecast: Forecast): string[] {
  const { backends, queries, coverage, perBackend, shuffleBytes, change } = forecast;
  const label = weakestLabel([forecast, perBackend]);
  const meanwhile = sumOf(queries, (query) => query.weight * (query.meanwhile?.shuffleBytes ?? 0));
  const failingCount = queries.filter(({ failsFor }) => failsFor).length;
  const holdings = `Each backend holds ${formatBytes(perBackend.bytes)} in ${formatCount(perBackend.tablets)} tablet replicas (${perBackend.basis}).`;
  const doubts = label.settledBy ? [`Some figures are ${labelText(label)}.`] : [];
  if (coverage.queries === 0) return ['There are no queries, so this is of the tables alone.', holdings, ...doubts];
  return [
    `${coverageText(coverage)}, for ${counted(backends, 'backend')}. Nothing was run at this size.`,
    holdings,
    `The queries shuffle ${formatBytes(shuffleBytes)}, weighted${change && failingCount === 0 ? `, and ${formatBytes(Math.round(meanwhile))} during the change` : ''} (${forecast.basis}).`,
    ...(failingCount > 0 ? [`${failingCount} of them would fail for lack of a replica.`] : []),
    ...doubts,
  ];
}

const planLines = (query: QueryForecast): string[] => [
  placeText(query),
  ...indented(query.joins.map((join) => `${joinText(join)}${join.reason ? `: ${formatBytes(join.bytes)}` : ''}`)),
];

export function forecastText(forecast: Forecast, isVerbose = false): string {
  const { queries, change, findings } = forecast;
  const limit = isVerbose ? Infinity : MAX_ROWS;
  const joining = queries.filter(({ joins }) => joins.length > 0);
  const shown = mostOf(joining, weighted, isVerbose ? Infinity : MAX_PLANS, planLines);
  return paragraphs([
    section(shown.leftOut > 0 ? 'The joins of the queries that move the most:' : 'Joins:', shown.rows.flat()),
    tableLines(queryTable(forecast, limit)),
    tableLines(tabletTable(forecast, limit)),
    change ? changeLines(change) : [],
    change ? tableLines(changeTable(forecast, limit)) : [],
    findingLines(findings, isVerbose),
    forecastSummary(forecast),
  ]);
}
