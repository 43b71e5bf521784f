/**
 * The work of `colo advise`: measure the schema, find the keys worth trying, search, and load and measure the result.
 * Each measurement corrects the cost model, and the search is repeated while that promises a gain.
 */
import { getOrCreate, sumOf } from '#shared/collections';
import type { PlanRequest, PlanSummary, TableFacts } from '#shared/design';
import { refused } from '#shared/errors';
import { formatCount } from '#shared/values/format';
import type { Answer } from './answers.ts';
import { type Choice, CostModel, type Observation } from './cost-model.ts';
import { groupShape, layoutsFor, type Member } from './grouping.ts';
import type { Finding, Inputs, Query } from './inputs.ts';
import { isPresentKey, KeyFinder, type KeyKnowledge } from './key-options.ts';
import type { Built, Sandbox } from './sandbox.ts';
import { layoutOf, type Schema } from './schema.ts';
import { locateError, placeText } from './script.ts';
import { solve } from './search.ts';
import { assumeSizes, hasData, UNNOTED_ROWS } from './sizes.ts';
import { guessedProfile, type KeyProfile, measureProfile, SpreadRules } from './spread.ts';

const MAX_ROUNDS = 4;
/** A smaller share of the bytes is not worth another load, or rebuilding a table. */
const LEAST_GAIN = 0.01;

/** One layout, loaded and run, or without data only planned. */
export interface Trial {
  readonly schema: Schema;
  readonly tables: readonly TableFacts[];
  /** By query. */
  readonly runs: readonly (Observation & { readonly answer?: Answer })[];
  readonly weightedBytes: number;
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

function failureText(query: Query, error: unknown): string {
  const located = locateError(query, error);
  return `${placeText(located)}: ${located.message}`;
}

export class Advisor {
  readonly #sandbox: Sandbox;
  readonly #inputs: Inputs;
  #isMeasured = false;
  #sizes: PlanRequest['sizes'] = {};

  constructor(sandbox: Sandbox, inputs: Inputs) {
    this.#sandbox = sandbox;
    this.#inputs = inputs;
  }

  /** Everything that the search needs, from the schema as it is. */
  async study() {
    const { schema, queries, dataDir } = this.#inputs;
    const built = await this.#sandbox.build(schema);
    const { tables } = built;
    this.#isMeasured = hasData(dataDir, schema, tables);
    if (!this.#isMeasured) this.#sizes = assumeSizes(schema, tables, await this.#plans());
    const before = await this.#trial(schema, built);
    const plans = before.runs.map(({ plan }) => plan);

    const knowledge = this.#knowledgeOf(tables);
    const keys = new KeyFinder(tables, knowledge);
    await keys.find(plans);
    const { backendCount } = this.#sandbox;
    const choiceOf = (member: Member): Choice => {
      const { table, key, bucketCount } = member;
      const fewBuckets = bucketCount < backendCount ? bucketCount : undefined;
      const isPresent =
        isPresentKey(table, key) && (table.bucketCount >= backendCount || bucketCount === table.bucketCount);
      return { bucketColumns: key, group: groupShape(schema, member, backendCount), fewBuckets, isPresent };
    };
    const choices = new Map(
      [...keys.options].map(([id, options]) => {
        const table = tables.find((one) => one.id === id)!;
        return [id, options.map((option) => choiceOf({ table, ...option }))];
      }),
    );
    const model = new CostModel(choices, queries, plans, (asked) => this.#costs(asked));
    model.learn(before.runs);
    return { before, knowledge, keys, model, warnings: [...built.warnings, ...this.#unnoted(tables)] };
  }

  async advise(): Promise<Outcome> {
    const { before, knowledge, keys, model, warnings } = await this.study();
    const { schema, tables } = before;
    const plans = before.runs.map(({ plan }) => plan);
    const variables = [...keys.options.keys()];
    let [best, isExact] = [undefined as Trial | undefined, true];
    for (let round = 0; round < (this.#isMeasured ? MAX_ROUNDS : 1); round++) {
      console.error('Searching');
      const solution = await solve(model);
      const { choices } = solution;
      isExact = solution.isExact;
      if (best && (await model.total(choices)) >= best.weightedBytes * (1 - LEAST_GAIN)) break;

      const members = tables.map((table) => {
        const chosen = keys.options.get(table.id)?.[choices[variables.indexOf(table.id)]!];
        return { table, ...(chosen ?? { key: table.bucketColumns, bucketCount: table.bucketCount }) };
      });
      const changes = [...layoutsFor(schema, members, plans, knowledge)]
        .filter(([table, layout]) => JSON.stringify(layout) !== JSON.stringify(layoutOf(table)))
        .map(([table, layout]) => [table.id, layout] as const);
      const trial = changes.length === 0 ? before : await this.#try(schema.withLayouts(new Map(changes), tables));
      model.learn(trial.runs, choices);
      if (!best || trial.weightedBytes < best.weightedBytes) best = trial;
    }
    const isBetter = keys.overloaded.size > 0 || best!.weightedBytes < before.weightedBytes * (1 - LEAST_GAIN);
    const after = isBetter ? best! : before;
    return { isMeasured: this.#isMeasured, before, after, keys, isExact, planCount: model.planCount, warnings };
  }

  async #try(schema: Schema): Promise<Trial> {
    console.error(this.#isMeasured ? 'Loading the proposed layout' : 'Creating the proposed layout');
    return this.#trial(schema, await this.#sandbox.build(schema));
  }

  async #plans(): Promise<PlanSummary[]> {
    const { queries } = this.#inputs;
    const plans = await this.#sandbox.plans(queries, this.#sizes);
    const failures = plans.flatMap((plan, index) => ('error' in plan ? failureText(queries[index]!, plan.error) : []));
    if (failures.length > 0) throw refused(failures.join('\n'));
    return plans as PlanSummary[];
  }

  #costs(queries: PlanRequest['queries']): Promise<number[]> {
    const ids = new Set(queries.flatMap(({ layouts = [] }) => Object.keys(layouts[0] ?? {})));
    const sizes = Object.fromEntries(Object.entries(this.#sizes).filter(([id]) => ids.has(id)));
    return this.#sandbox.costs({ sizes, queries });
  }

  async #trial(schema: Schema, { tables }: Built): Promise<Trial> {
    const { queries } = this.#inputs;
    const runs: Trial['runs'][number][] = [];
    for (const [index, plan] of (await this.#plans()).entries()) {
      const query = queries[index]!;
      const run = this.#isMeasured
        ? await this.#sandbox.run(query, plan).catch((error) => Promise.reject(refused(failureText(query, error))))
        : undefined;
      runs.push({ plan, bytes: run?.shuffleBytes ?? Math.round(plan.estimatedBytes), answer: run?.answer });
    }
    return {
      schema,
      tables,
      runs,
      weightedBytes: sumOf(runs.entries(), ([at, { bytes }]) => bytes * queries[at]!.weight),
    };
  }

  #knowledgeOf(tables: readonly TableFacts[]): KeyKnowledge {
    const rowsOf = ({ id, rows }: TableFacts): number => this.#sizes[id]?.rows ?? rows;
    const profiles = new Map<string, Promise<KeyProfile>>();
    return {
      rules: new SpreadRules(this.#sandbox.backendCount, Math.max(...tables.map(rowsOf))),
      isMeasured: this.#isMeasured,
      rowsOf,
      profileOf: (table, key) =>
        getOrCreate(profiles, `${table.id} ${key}`, async () => {
          const size = this.#sizes[table.id];
          if (!size) return this.#sandbox.connected([], (client) => measureProfile(client, table, key));
          const combinations = key.reduce((count, position) => count * size.distinct[position]!, 1);
          return guessedProfile(table, key, size.rows, Math.min(size.rows, combinations));
        }),
    };
  }

  #unnoted(tables: readonly TableFacts[]): Finding[] {
    return tables.flatMap(({ id, name }) => {
      const { create, notedRows } = this.#inputs.schema.tables.get(id)!;
      const message = `${name} has no "-- rows: N" note, so ${formatCount(UNNOTED_ROWS)} rows are assumed`;
      return this.#isMeasured || notedRows !== undefined
        ? []
        : { severity: 'warning', file: create.file, line: create.line, message };
    });
  }
}
