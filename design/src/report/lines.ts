/** Pieces of text that the reports share. */
import { split } from '#shared/collections';
import { formatCount } from '#shared/values/format';
import { formatTable } from '#shared/values/text-table';
import { percent } from '../measure/format.ts';
import type { Coverage } from '../plan/coverage.ts';
import type { JoinSummary } from '../plan/summary.ts';
import { type Finding, folded, placeText } from '../workload/findings.ts';
import type { Layout } from '../workload/tables.ts';

const MAX_WARNINGS = 20;

export const findingText = (finding: Finding): string =>
  `${placeText(finding)}: ${finding.severity}: ${finding.message}`;

export function layoutText({
  columns,
  buckets,
  group,
  isAutoBucketed,
}: Layout & { readonly isAutoBucketed?: boolean }): string {
  const key = columns.length > 0 ? `HASH(${columns.join(', ')})` : 'RANDOM';
  return `${key} BUCKETS ${isAutoBucketed ? `AUTO (${buckets})` : buckets}${group ? `, group ${group}` : ''}`;
}

export const joinText = ({
  strategy,
  kind,
  condition,
  tables,
}: Pick<JoinSummary, 'strategy' | 'kind' | 'condition' | 'tables'>): string =>
  `${strategy.padEnd(15)} ${kind} ${condition ? `ON ${condition}` : `of ${tables.join(', ')}`}`;

export const coverageText = ({ planned, queries, weightShare }: Coverage): string =>
  `Planned ${planned} of ${queries} ${queries === 1 ? 'query' : 'queries'}, with ${percent(weightShare)} of the weight`;

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export const section = (title: string, lines: readonly string[]): string[] =>
  lines.length > 0 ? [title, ...indented(lines)] : [];

/** Blocks of lines, with an empty line between two of them. */
export const paragraphs = (blocks: readonly (readonly string[])[]): string =>
  blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');

export const moreText = (count: number): string => `and ${formatCount(count)} more, which --verbose lists`;

export const shortened = (lines: readonly string[], limit: number): readonly string[] =>
  lines.length > limit ? [...lines.slice(0, limit), moreText(lines.length - limit)] : lines;

/** Every error is listed. A warning that is repeated is listed once. */
export function findingLines(findings: readonly Finding[], isVerbose: boolean): string[] {
  if (isVerbose) return findings.map(findingText);
  const [errors, warnings] = split(findings, ({ severity }) => severity === 'error');
  return [...shortened(folded(warnings).map(findingText), MAX_WARNINGS), ...errors.map(findingText)];
}

/** The same table serves the terminal and Markdown. */
export interface ReportTable {
  readonly header: readonly string[];
  /** The names of the columns that are not numbers. */
  readonly texts: readonly string[];
  readonly rows: readonly (readonly string[])[];
  readonly leftOut: number;
}

/** All items in their own order if they fit, and otherwise those that weigh the most, the heaviest first. */
export function mostOf<T>(
  items: readonly T[],
  weightOf: (item: T) => number,
  limit: number,
  cellsOf: (item: T) => string[],
): Pick<ReportTable, 'rows' | 'leftOut'> {
  const shown = items.length <= limit ? items : items.toSorted((a, b) => weightOf(b) - weightOf(a)).slice(0, limit);
  return { rows: shown.map(cellsOf), leftOut: items.length - shown.length };
}

export function tableLines({ header, texts, rows, leftOut }: ReportTable): string[] {
  if (rows.length === 0) return [];
  const fields = header.map((name) => ({ name, isNumber: !texts.includes(name) }));
  return [formatTable(fields, rows).trimEnd(), ...(leftOut > 0 ? [moreText(leftOut)] : [])];
}
