/** Pictures as the Design page words them. A report keeps the words of the command that wrote it. */
import type { AdvicePicture, FindingPicture, LayoutPicture } from '../pictures/model.ts';
import { inPageWords } from '../workload/flag-hints.ts';

const findingsForPage = (findings: readonly FindingPicture[]): FindingPicture[] =>
  findings.map((finding) => ({ ...finding, message: inPageWords(finding.message) }));

export const layoutForPage = (layout: LayoutPicture): LayoutPicture => ({
  ...layout,
  findings: findingsForPage(layout.findings),
});

export const adviceForPage = ({ summary, findings, before, advised, lists }: AdvicePicture): AdvicePicture => ({
  lists,
  summary: summary.map(inPageWords),
  findings: findingsForPage(findings),
  before: layoutForPage(before),
  advised: advised && {
    ...advised,
    layout: layoutForPage(advised.layout),
    comparison: { ...advised.comparison, migrationSql: inPageWords(advised.comparison.migrationSql) },
  },
});
