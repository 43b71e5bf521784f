/** Pieces of text that the reports share. */
import { type Finding, placeText } from '../workload/findings.ts';
import type { Layout } from '../workload/tables.ts';

export const findingText = (finding: Finding): string =>
  `${placeText(finding)}: ${finding.severity}: ${finding.message}`;
export const layoutText = ({ columns, buckets, group }: Layout): string =>
  `${columns.length > 0 ? `HASH(${columns.join(', ')})` : 'RANDOM'} BUCKETS ${buckets}${group ? `, group ${group}` : ''}`;
export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
/** Blocks of lines, with an empty line between two of them. */
export const paragraphs = (blocks: readonly (readonly string[])[]): string =>
  blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
