/**
 * The work of `colo advise`: measure the schema, find the keys worth trying, search, and load and measure the result.
 * Each measurement corrects the cost model, and the search is repeated while that promises a gain.
 */
import { getOrCreate } from '#shared/collections';
import { formatCount } from '#shared/values/format';
import type { MeasuringCluster } from '../measure/cluster.ts';
import { guessedProfile, type KeyProfile, SpreadRules } from '../measure/spread.ts';
import { type Study, study } from '../measure/study.ts';
import { UNNOTED_ROWS } from '../plan/assumed-statistics.ts';
import { type Finding, warningAt } from '../workload/findings.ts';
import { isSameLayout, layoutOf, type TableFacts } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import { type Choice, CostModel } from './cost-model.ts';
import { groupShape, layoutsFor, type Member } from './grouping.ts';
import { isPresentKey, KeyFinder, type KeyKnowledge } from './key-options.ts';
import { solve } from './search.ts';
import { runTrial, type Trial } from './trial.ts';

const MAX_ROUNDS = 4;
/** A smaller share of the bytes is not worth another load, or rebuilding a table. */
const LEAST_GAIN = 0.01;

export interface AdviseOptions {
  /** Given when there is data. */
  readonly cluster?: MeasuringCluster;
  readonly onProgress?: (step: string) => void;
  /** Awaited before each plan of the search, so that a caller with other things to do can get to them. */
  readonly pause?: () => Promise<void>;
}

export interface Outcome {
  readonly isMeasured: boolean;
  readonly before: Trial;
  /** `before` when nothing better was found. */
  readonly after: Trial;
  readonly keys: KeyFinder;
  readonly isExact: boolean;
  readonly planCount: number;
  readonly warnings: readonly Finding[];
}

/** Everything that the search needs, from the schema as it is. */
export interface SearchSpace {
  readonly before: Trial;
  readonly knowledge: KeyKnowledge;
  readonly keys: KeyFinder;
  readonly model: CostModel;
}

function knowledgeOf({ workload, tables, statistics, sample }: Study): KeyKnowledge {
  const rowsOf = ({ id }: TableFacts): number => statistics.get(id)!.rows;
  const profiles = new Map<string, Promise<KeyProfile>>();
  return {
    rules: new SpreadRules(workload.backendCount, Math.max(...tables.map(rowsOf))),
    isMeasured: sample !== undefined,
    rowsOf,
    profileOf: (table, key) =>
      getOrCreate(profiles, `${table.id} ${key}`, async () => {
        const counted = await sample?.profileOf(table, key);
        if (counted) return counted;
        const { rows, columns } = statistics.get(table.id)!;
        const combinations = key.reduce((count, position) => count * (columns[position]?.distinct ?? rows), 1);
        return guessedProfile(table, key, rows, Math.min(rows, combinations));
      }),
  };
}

function choiceOf(member: Member, backendCount: number): Choice {
  const { table, key, bucketCount } = member;
  return {
    bucketColumns: key,
    group: groupShape(member, backendCount),
    fewBuckets: bucketCount < backendCount ? bucketCount : undefined,
    isPresent: isPresentKey(table, key) && (table.bucketCount >= backendCount || bucketCount === table.bucketCount),
  };
}

export async function searchSpaceOf(workload: Workload, { cluster, pause }: AdviseOptions = {}): Promise<SearchSpace> {
  const before = await runTrial(await study(workload, cluster));
  const plans = before.runs.map(({ plan }) => plan);
  const knowledge = knowledgeOf(before);
  const keys = new KeyFinder(before.tables, knowledge);
  await keys.find(plans);
  const choices = new Map(
    [...keys.options].map(([id, options]) => {
      const table = before.tables.find((one) => one.id === id)!;
      return [id, options.map((option) => choiceOf({ table, ...option }, workload.backendCount))];
    }),
  );
  const model = new CostModel(choices, workload.queries, plans, async (query, layouts) => {
    await pause?.();
    return before.planner.estimateUnder(query, layouts);
  });
  model.learn(before.runs);
  return { before, knowledge, keys, model };
}

/** The workload with the layouts that the choices lead to, or nothing if they are the present ones. */
function proposalFor({ before, keys, knowledge }: SearchSpace, choices: readonly number[]): Workload | undefined {
  const variables = [...keys.options.keys()];
  const members = before.tables.map((table) => {
    const chosen = keys.options.get(table.id)?.[choices[variables.indexOf(table.id)]!];
    return { table, ...(chosen ?? { key: table.bucketColumns, bucketCount: table.bucketCount }) };
  });
  const plans = before.runs.map(({ plan }) => plan);
  const changes = [...layoutsFor(members, plans, knowledge)]
    .filter(([table, layout]) => !isSameLayout(layout, layoutOf(table)))
    .map(([table, layout]) => [table.id, layout] as const);
  return changes.length === 0 ? undefined : before.workload.withLayouts(new Map(changes));
}

function unnotedSizes({ schema }: Workload): Finding[] {
  const assumed = `has no "-- rows: N" note, so ${formatCount(UNNOTED_ROWS)} rows are assumed`;
  return schema.tables.flatMap(({ id, name, notedRows }) =>
    notedRows === undefined ? warningAt(schema.sourceOf(id), `${name} ${assumed}`) : [],
  );
}

export async function advise(workload: Workload, options: AdviseOptions = {}): Promise<Outcome> {
  const { cluster, onProgress } = options;
  const isMeasured = cluster !== undefined;
  const space = await searchSpaceOf(workload, options);
  const { before, keys, model } = space;
  let best: Trial | undefined;
  let isExact = true;
  for (let round = 0; round < (isMeasured ? MAX_ROUNDS : 1); round++) {
    onProgress?.('Searching');
    const solution = await solve(model);
    isExact = solution.isExact;
    if (best && (await model.total(solution.choices)) >= best.weightedBytes * (1 - LEAST_GAIN)) break;

    const proposal = proposalFor(space, solution.choices);
    if (proposal && isMeasured) onProgress?.('Loading the proposed layout');
    const trial = proposal ? await runTrial(await study(proposal, cluster, before.statistics)) : before;
    model.learn(trial.runs, solution.choices);
    if (!best || trial.weightedBytes < best.weightedBytes) best = trial;
  }
  const isBetter = keys.overloaded.size > 0 || best!.weightedBytes < before.weightedBytes * (1 - LEAST_GAIN);
  const warnings = [...before.warnings, ...(isMeasured ? [] : unnotedSizes(workload))];
  return { isMeasured, before, after: isBetter ? best! : before, keys, isExact, planCount: model.planCount, warnings };
}
