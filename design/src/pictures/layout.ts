/** The picture of one layout: its tables, the joins between them, and its queries. */
import { sumOf } from '#shared/collections';
import { type CheckedTable, checkTables, tableFindings } from '../check/check.ts';
import { labelOf, weakestLabel } from '../estimate/basis.ts';
import type { Study } from '../measure/study.ts';
import { coverageOf } from '../plan/coverage.ts';
import { coverageText } from '../report/lines.ts';
import type { Finding } from '../workload/findings.ts';
import { edgesOf } from './edges.ts';
import { figureOf, findingPictures } from './figures.ts';
import type { LayoutPicture } from './model.ts';
import { type QueryRecord, queryPicture } from './queries.ts';
import { type StoredBuckets, tablePictures } from './tables.ts';

/** What the caller knows already. The first two are worked out otherwise. */
export interface LayoutFacts {
  readonly tables?: readonly CheckedTable[];
  readonly findings?: readonly Finding[];
  readonly stored?: StoredBuckets;
}

/** `records` is in the order of the study's queries. */
export async function layoutPicture(
  studied: Study,
  records: readonly QueryRecord[],
  facts: LayoutFacts = {},
): Promise<LayoutPicture> {
  const { workload, warnings } = studied;
  const checked = facts.tables ?? (await checkTables(studied));
  const tables = await tablePictures(studied, checked, facts.stored);
  const names = new Map(tables.map(({ id, name }) => [id, name]));
  const labels = records.flatMap(({ moved }) => moved?.label ?? []);
  return {
    ...{ backends: workload.backendCount, planner: workload.planner, tables },
    coverage: coverageText(coverageOf(workload, records)),
    bytes: figureOf(
      sumOf(records, ({ query, moved }) => query.weight * (moved?.bytes ?? 0)),
      labels.length > 0 ? weakestLabel(labels) : labelOf([]),
    ),
    edges: edgesOf(records, names),
    queries: records.map((record) => queryPicture(record, (id) => names.get(id)!)),
    findings: findingPictures(
      facts.findings ?? [...warnings, ...tableFindings(studied, checked), ...records.flatMap((one) => one.findings)],
    ),
  };
}
