/** Advice as a picture: the layout before and after, and each change with its cost and its gain. */
import type { Advice } from '../advise/advice.ts';
import type { Outcome } from '../advise/advisor.ts';
import type { Trial } from '../advise/trial.ts';
import { labelOf, weakestLabel } from '../estimate/basis.ts';
import { adviceLists, adviceSummary, migrationText } from '../report/advice-text.ts';
import { tableKey } from '../workload/tables.ts';
import { compareLayouts } from './comparison.ts';
import { figureOf, findingPictures } from './figures.ts';
import { layoutPicture } from './layout.ts';
import type { AdvicePicture, AdvisedChangePicture, LayoutPicture } from './model.ts';
import { recordsOf, withRun } from './queries.ts';
import type { StoredBuckets } from './tables.ts';

function trialPicture(trial: Trial, stored: StoredBuckets): Promise<LayoutPicture> {
  const runs = new Map(trial.runs.map((run) => [run.query, run]));
  const records = recordsOf(trial).map((one) => (runs.has(one.query) ? withRun(one, runs.get(one.query)!) : one));
  return layoutPicture(trial, records, { stored });
}

export async function advicePicture(
  outcome: Outcome,
  advice: Advice,
  stored: StoredBuckets = new Map(),
): Promise<AdvicePicture> {
  const before = await trialPicture(outcome.before, stored);
  const picture = {
    ...{ before, summary: adviceSummary(advice), findings: findingPictures(advice.findings) },
    lists: adviceLists(advice).filter(({ lines }) => lines.length > 0),
  };
  if (!advice.changed) return picture;

  const changedIds = new Set([...outcome.changes.keys()].map(({ id }) => id));
  const layout = await trialPicture(outcome.after, new Map([...stored].filter(([id]) => !changedIds.has(id))));
  const comparison = compareLayouts(outcome.before, outcome.changes, before, layout);
  // Only all the changes together are run, so the share of one among several is never measured.
  const savedLabel = advice.changes.length > 1 ? weakestLabel([advice, labelOf([])]) : advice;
  const changes = advice.changes.map(
    ({ tables, savedBytes, rewrittenBytes, movedBytes, cost }): AdvisedChangePicture => ({
      tables: tables.map(({ database, name, reason }) => ({
        ...comparison.tables.find(({ after }) => after.id === tableKey(database, name))!,
        reason,
      })),
      cost: { rewritten: figureOf(rewrittenBytes, cost), moved: figureOf(movedBytes, cost) },
      saved: figureOf(savedBytes, savedLabel),
    }),
  );
  return {
    ...picture,
    advised: {
      ...{ layout, changes, schemaSql: outcome.after.workload.schema.source.text },
      comparison: { ...comparison, migrationSql: migrationText(advice) },
    },
  };
}
