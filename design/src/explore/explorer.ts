/**
 * One schema and its queries, open for questions about other layouts. It answers quickly by planning only the queries
 * whose tables an edit touches, and then goes over the others for what is slow or depends on the rest of the schema.
 */
import { getOrCreate } from '#shared/collections';
import { refused } from '#shared/errors';
import { adviceFrom } from '../advise/advice.ts';
import { advise } from '../advise/advisor.ts';
import type { Changes } from '../advise/worth.ts';
import { forecastStudy } from '../forecast/forecast.ts';
import { type Study, study } from '../measure/study.ts';
import { advicePicture } from '../pictures/advice.ts';
import { compareLayouts } from '../pictures/comparison.ts';
import { forecastPicture } from '../pictures/forecast.ts';
import { layoutPicture } from '../pictures/layout.ts';
import type { AdvicePicture, ForecastPicture, LayoutPicture } from '../pictures/model.ts';
import { type QueryRecord, recordOf, withCloseCall } from '../pictures/queries.ts';
import type { StoredBuckets } from '../pictures/tables.ts';
import { skippedQueries } from '../plan/coverage.ts';
import { mapInSteps, type OnStep } from '../plan/progress.ts';
import { hotKeyDoubt } from '../plan/summary.ts';
import { inMigrationOrder, withoutUndoSections } from '../workload/migration-files.ts';
import { joinedFiles, type SourceFile } from '../workload/script.ts';
import { readWorkload, type Workload } from '../workload/workload.ts';
import { changesOf, checkBackends, withBackends, withChanges } from './edits.ts';
import { adviceForPage, layoutForPage } from './page-words.ts';
import type { BackendChange, DesignEdits, DesignSource, ExploredLayout, TextFile } from './requests.ts';

function schemaOf(files: readonly TextFile[]): SourceFile {
  if (files.length === 1) return files[0]!;
  const texts = new Map(files.map(({ name, text }) => [name, text]));
  const parts = inMigrationOrder([...texts.keys()]).map((name) => ({
    name,
    text: withoutUndoSections(texts.get(name)!),
  }));
  return joinedFiles('the schema', parts);
}

function workloadOf({ schema, queries, backends }: DesignSource): Workload {
  const isBlank = queries.every(({ text }) => text.trim() === '');
  return readWorkload({
    schema: schemaOf(schema),
    queries: isBlank ? 'schema' : queries,
    queriesName: queries.length === 1 ? queries[0]!.name : 'The set of files',
    backendCount: backends,
    mayLackQueries: true,
  });
}

export class Explorer {
  readonly #base: Study;
  readonly #baseRecords: readonly QueryRecord[];
  readonly #stored: StoredBuckets;
  #basePicture: Promise<LayoutPicture> | undefined;
  /** These are by `#keysOf`. A plan is large, so only those of the source and of the last edits are kept. */
  #records: ReadonlyMap<string, QueryRecord> = new Map();
  readonly #closeCalls = new Map<string, string | undefined>();

  static async open(source: DesignSource, onStep: OnStep): Promise<Explorer> {
    await onStep({ name: 'Reading the schema and the queries' });
    const base = await study(workloadOf(source), { onStep });
    const planned = await base.planner.planAll(onStep);
    // If no query has a plan, a picture would say that nothing moves, so this throws the reasons.
    skippedQueries(planned);
    const records = await mapInSteps('Forecasting their bytes', base.workload.queries, onStep, (query, index) =>
      recordOf(base, query, planned[index]!),
    );
    return new Explorer(base, records, new Map(Object.entries(source.storedBuckets ?? {})));
  }

  private constructor(base: Study, records: readonly QueryRecord[], stored: StoredBuckets) {
    this.#base = base;
    this.#baseRecords = records;
    this.#stored = stored;
  }

  /** `onDraft` gets every plan and figure. The result adds the close calls, which take many more plans. */
  async layout(edits: DesignEdits, onStep: OnStep, onDraft: (draft: ExploredLayout) => void): Promise<ExploredLayout> {
    const { studied, changes } = await this.#studyOf(edits, onStep);
    const { workload, planner } = studied;
    const keys = this.#keysOf(changes, workload.backendCount);
    const baseKeys = this.#keysOf(new Map(), this.#base.workload.backendCount);
    const replan = (index: number): QueryRecord =>
      recordOf(studied, workload.queries[index]!, planner.planOf(workload.queries[index]!));

    const drafts = await mapInSteps('Planning the queries', workload.queries, onStep, (query, index) => {
      // A statement that fills a table tells the planner how large that is for the queries after it.
      if (query.bound?.write && studied !== this.#base) return replan(index);
      const known = keys[index] === baseKeys[index] ? this.#baseRecords[index] : this.#records.get(keys[index]!);
      return known ? { ...known, query } : replan(index);
    });
    this.#records = new Map(drafts.map((record, index) => [keys[index]!, record]));
    onDraft(await this.#explored(studied, changes, drafts, false));

    const records = await mapInSteps('Looking for close calls', drafts, onStep, (draft, index) => {
      // A fix names groups, which the edits may have changed even for tables that this query does not read.
      const record = changes.size > 0 && draft.joins.some(({ verdict }) => verdict === 'moves') ? replan(index) : draft;
      const { query, plan } = record;
      const find = (): string | undefined => plan && (hotKeyDoubt(query, plan) ?? planner.closeCallOf(query, plan));
      return withCloseCall(record, getOrCreate(this.#closeCalls, keys[index]!, find));
    });
    return this.#explored(studied, changes, records, true);
  }

  /** It starts from the source's layout, as `colo advise` does. */
  async advice(backends: number | undefined, onStep: OnStep): Promise<AdvicePicture> {
    const { workload } = this.#base;
    if (workload.queries.length === 0) throw refused('Advice needs queries, since it chooses keys for their joins.');
    const outcome = await advise(withBackends(workload, backends ?? workload.backendCount), {
      earlier: this.#base,
      onStep,
    });
    return adviceForPage(await advicePicture(outcome, adviceFrom(outcome), this.#stored));
  }

  async forecast(edits: DesignEdits, change: BackendChange, onStep: OnStep): Promise<ForecastPicture> {
    const { studied } = await this.#studyOf(edits, onStep);
    const isChange = change.lose > 0 || change.toBackends !== studied.workload.backendCount;
    return forecastPicture(await forecastStudy(studied, isChange ? change : undefined, onStep));
  }

  async #studyOf(edits: DesignEdits, onStep: OnStep): Promise<{ studied: Study; changes: Changes }> {
    const { workload, tables } = this.#base;
    const [changes, { backends = workload.backendCount }] = [changesOf(tables, edits), edits];
    checkBackends(workload, backends);
    if (changes.size === 0 && backends === workload.backendCount) return { studied: this.#base, changes };
    await onStep({ name: 'Applying the changes' });
    return {
      studied: await study(withBackends(withChanges(workload, changes), backends), { earlier: this.#base }),
      changes,
    };
  }

  /** For each query, all that its plan depends on and that an edit can change. */
  #keysOf(changes: Changes, backends: number): string[] {
    const layouts = new Map([...changes].map(([{ id }, layout]) => [id, layout]));
    return this.#baseRecords.map(({ plan }, index) => {
      const ids = plan?.uses.map(({ table }) => table) ?? [...layouts.keys()];
      return JSON.stringify([index, backends, ids.flatMap((id) => (layouts.has(id) ? [id, layouts.get(id)] : []))]);
    });
  }

  async #explored(
    studied: Study,
    changes: Changes,
    records: readonly QueryRecord[],
    isComplete: boolean,
  ): Promise<ExploredLayout> {
    const stored = new Map(this.#stored);
    for (const [table, { columns, buckets }] of changes) {
      const key = table.bucketColumns.map((position) => table.columns[position]!.name);
      if (buckets !== table.bucketCount || JSON.stringify(columns) !== JSON.stringify(key)) stored.delete(table.id);
    }
    const layout = layoutForPage(await layoutPicture(studied, records, { stored }));
    const explored = { layout, schemaSql: studied.workload.schema.source.text, isComplete };
    if (studied === this.#base) return explored;
    this.#basePicture ??= layoutPicture(this.#base, this.#baseRecords, { stored: this.#stored });
    return { ...explored, comparison: compareLayouts(this.#base, changes, await this.#basePicture, layout) };
  }
}
