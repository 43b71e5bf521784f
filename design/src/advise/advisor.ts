/**
 * The work of `colo advise`: measure the schema, find the keys worth trying, search, and load and measure the result.
 * Each measurement corrects the cost model, and the search is repeated while that promises a gain.
 */
import { sumOf } from '#shared/collections';
import { formatCount } from '#shared/values/format';
import { type StudyOptions, study } from '../measure/study.ts';
import { UNNOTED_ROWS } from '../plan/assumed-statistics.ts';
import { forecastOf } from '../plan/plan-forecast.ts';
import { type Finding, warningAt } from '../workload/findings.ts';
import type { TableFacts } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import { costPerRun, storedBytesOf } from './change-costs.ts';
import { CostModel, significantBytes } from './cost-model.ts';
import { groupShape, layoutsFor, type Member } from './grouping.ts';
import { isPresentKey, KeyFinder } from './key-options.ts';
import { type Choice, KeyProblem } from './key-problem.ts';
import { solve } from './search.ts';
import { runTrial, type Trial } from './trial.ts';
import { bundlesOf, type Changes, changesAmong, LEAST_GAIN, Worth } from './worth.ts';

const MAX_ROUNDS = 4;

export interface AdviseOptions extends Pick<StudyOptions, 'cluster' | 'earlier' | 'profilesAll' | 'onStep'> {
  readonly onProgress?: (step: string) => void;
  /** Awaited before each plan of the search, so that a caller with other things to do can get to them. */
  readonly pause?: () => Promise<void>;
}

/** Tables that change together, and the weighted bytes that the queries would move more without that. */
export interface Bundle {
  readonly tables: readonly TableFacts[];
  readonly savedBytes: number;
}

export interface Outcome {
  readonly isMeasured: boolean;
  readonly before: Trial;
  /** `before` when nothing better was found. */
  readonly after: Trial;
  readonly changes: Changes;
  readonly bundles: readonly Bundle[];
  readonly keys: KeyFinder;
  /** Why tables that the queries join on their keys get no common group. */
  readonly ungrouped: readonly string[];
  readonly isExact: boolean;
  readonly planCount: number;
  readonly warnings: readonly Finding[];
}

/** Everything that the search needs, from the schema as it is. */
export interface SearchSpace {
  readonly before: Trial;
  readonly keys: KeyFinder;
  readonly model: CostModel;
  readonly problem: KeyProblem;
}

function choiceOf(before: Trial, member: Member): Choice {
  const { table, key, bucketCount } = member;
  const isPresent = isPresentKey(table, key) && bucketCount === table.bucketCount;
  return {
    ...{ bucketColumns: key, bucketCount, group: groupShape(member, before.workload.backendCount) },
    cost: isPresent ? 0 : costPerRun(before, table, key, storedBytesOf(before, table)),
  };
}

export async function searchSpaceOf(workload: Workload, options: AdviseOptions = {}): Promise<SearchSpace> {
  const { pause, onStep } = options;
  const studied = await study(workload, { ...options, forecastsAll: true });
  await studied.planner.planAll(onStep);
  const before = await runTrial(studied);
  const keys = new KeyFinder(before);
  await keys.find(before.runs.map(({ plan }) => plan.uses));
  const choices = new Map(
    before.tables.flatMap((table) => {
      const options = keys.options.get(table.id);
      return options ? [[table.id, options.map((option) => choiceOf(before, { table, ...option }))] as const] : [];
    }),
  );
  const model: CostModel = new CostModel(
    before.runs,
    async (query, layouts) => {
      await pause?.();
      await onStep?.({ name: 'Costing other layouts', done: model.planCount });
      return forecastOf(before.planner.planUnder(query, layouts));
    },
    workload.backendCount,
  );
  return { before, keys, model, problem: new KeyProblem(choices, model) };
}

function membersOf({ before, keys, problem }: SearchSpace, choices: readonly number[]): Member[] {
  return before.tables.map((table) => {
    const chosen = keys.options.get(table.id)?.[choices[problem.tables.indexOf(table.id)]!];
    return { table, ...(chosen ?? { key: table.bucketColumns, bucketCount: table.bucketCount }) };
  });
}

function unnotedSizes({ workload, planner, tables }: Trial): Finding[] {
  const unnoted = tables.filter((table) => planner.knownOf(table).isGuessed);
  const [first] = unnoted;
  if (!first) return [];
  const others = unnoted.length > 1 ? ` The same holds for ${unnoted.length - 1} more.` : '';
  const message = `${first.name} has no "-- rows: N" note, so ${formatCount(UNNOTED_ROWS)} rows are assumed`;
  return [warningAt(workload.schema.sourceOf(first.id), others ? `${message}.${others}` : message)];
}

const significantIn = ({ runs }: Trial): number =>
  sumOf(
    runs,
    ({ query, forecast, bytes }) =>
      query.weight *
      (forecast.shuffleBytes > 0 ? significantBytes(query, forecast, bytes / forecast.shuffleBytes) : bytes),
  );

interface Proposal {
  readonly trial: Trial;
  readonly changes: Changes;
  readonly ungrouped: readonly string[];
  /** Of the queries and of the change, for each run of the workload. */
  readonly cost: number;
}

async function trialOf(proposed: Workload, before: Trial, options: AdviseOptions): Promise<Trial> {
  const studied = await study(proposed, { ...options, earlier: before, forecastsAll: true });
  await studied.planner.planAll(options.onStep, 'Planning the proposed layout');
  return runTrial(studied, before);
}

export async function advise(workload: Workload, options: AdviseOptions = {}): Promise<Outcome> {
  const { cluster, onProgress } = options;
  const space = await searchSpaceOf(workload, options);
  const { before, keys, model, problem } = space;
  const worth = new Worth(before, model);
  model.learn(before.runs, worth.layoutsWith(new Map()));
  // Only a measurement of all the rows can correct the forecasts, so a sample gets one round.
  const roundCount = before.runs.some(({ isWhole }) => isWhole) ? MAX_ROUNDS : 1;
  const tried = new Set<string>();
  let best: Proposal | undefined;
  let isExact = true;
  for (let round = 0; round < roundCount; round++) {
    onProgress?.('Searching');
    const solution = await solve(problem);
    isExact = solution.isExact;
    const { layouts, ungrouped } = layoutsFor(membersOf(space, solution.choices), before, keys.overloaded);
    const changes = await worth.paying(changesAmong(layouts), keys.overloaded);
    const byKey = new Map([...changes].map(([{ id }, layout]) => [id, layout]));
    const expected =
      (await model.total(worth.layoutsWith(changes), problem.tables)).significant + worth.costOf(changes);
    if (tried.has(JSON.stringify([...byKey])) || (best && expected >= best.cost * (1 - LEAST_GAIN))) break;
    tried.add(JSON.stringify([...byKey]));

    if (changes.size > 0 && cluster) onProgress?.('Loading the proposed layout');
    const trial = changes.size > 0 ? await trialOf(workload.withLayouts(byKey), before, options) : before;
    model.learn(trial.runs, worth.layoutsWith(changes));
    const cost = significantIn(trial) + worth.costOf(changes);
    if (!best || cost < best.cost) best = { trial, changes, ungrouped, cost };
  }
  const isBetter = keys.overloaded.size > 0 || best!.cost < significantIn(before) * (1 - LEAST_GAIN);
  const { trial: after, changes } = isBetter ? best! : { trial: before, changes: new Map() };
  const bundles: Bundle[] = [];
  for (const tables of bundlesOf(changes)) {
    const isAll = tables.length === changes.size;
    const saved = isAll ? before.weightedBytes - after.weightedBytes : (await worth.gainOf(changes, tables)).bytes;
    bundles.push({ tables, savedBytes: Math.round(saved) });
  }
  return {
    ...{ before, after, changes, bundles, keys, isExact, ungrouped: best!.ungrouped },
    isMeasured: cluster !== undefined,
    planCount: model.planCount,
    warnings: [...before.warnings, ...before.skipped, ...unnotedSizes(before)],
  };
}
