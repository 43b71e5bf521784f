/** The choice of a key for each table, in the form that the search takes. Tables whose keys allow it share a group. */
import { groupBy, mergeClasses, sumOf, uniqueBy } from '#shared/collections';
import type { AssumedLayout } from '../plan/what-if.ts';
import type { TableKey } from '../workload/tables.ts';
import { type CostModel, hasUseFor, type QueryCost } from './cost-model.ts';
import type { CostRequest, Problem, Step, Term } from './search.ts';

export interface Choice extends AssumedLayout {
  /** Of making the change, in bytes for each run of the workload. */
  readonly cost: number;
}

/** A plan counts by its scans to the power of 1.5, which follows the time that TPC-DS takes. This is about a minute. */
const MAX_EFFORT = 80_000;

interface TableChoice {
  readonly table: TableKey;
  readonly choice: number;
}

/** Sets of choices by which the query joins their tables, and which one group can hold. */
function meetingsIn({ uses }: QueryCost, choices: ReadonlyMap<TableKey, readonly Choice[]>): TableChoice[][] {
  const picks = [...uses.values()].flat().flatMap(({ table, joined }) =>
    choices.get(table)!.flatMap(({ bucketColumns, group }, choice) => {
      const links = bucketColumns.map((at) => joined.find(({ position }) => position === at)?.link);
      return group === undefined || links.includes(undefined) ? [] : { table, choice, meeting: `${group} ${links}` };
    }),
  );
  const sets = [...groupBy(picks, ({ meeting }) => meeting).values()].map((own) => uniqueBy(own, ({ table }) => table));
  return sets.filter(({ length }) => length > 1);
}

const withPairs = (picks: readonly TableChoice[]): (readonly TableChoice[])[] => [
  picks,
  ...picks.flatMap((one, at) => picks.slice(at + 1).map((other) => [one, other])),
];

export class KeyProblem implements Problem {
  readonly choiceCosts: number[][];
  readonly promising: number[][];
  readonly terms: Term[];
  readonly jointSteps: Step[];
  /** By variable. */
  readonly tables: readonly TableKey[];
  readonly #choices: ReadonlyMap<TableKey, readonly Choice[]>;
  readonly #queries: readonly QueryCost[];

  constructor(choices: ReadonlyMap<TableKey, readonly Choice[]>, { queries }: CostModel) {
    this.tables = [...choices.keys()];
    this.#choices = choices;
    this.#queries = queries;
    this.choiceCosts = [...choices.values()].map((own) => own.map(({ cost }) => cost));
    // Whatever a plan can do with rows that lie anyhow, it can also do with rows that lie by a key. But to stay is free.
    this.promising = [...choices].map(([table, own]) => {
      const scans = queries.flatMap(({ uses }) => uses.get(table) ?? []);
      return [...own.keys()].filter((at) => at === 0 || scans.some((scan) => hasUseFor(scan, own[at]!.bucketColumns)));
    });
    const variables = new Map(this.tables.map((table, variable) => [table, variable]));
    this.terms = queries.map((query) => {
      const seen = [...query.uses.keys()].map((table) =>
        choices.get(table)!.map((choice) => query.sees(table, choice)),
      );
      return {
        variables: [...query.uses.keys()].map((table) => variables.get(table)!),
        views: seen.map((own) => own.map((isSeen, index) => (isSeen ? index : own.indexOf(false)))),
        uselessViews: seen.map((own) => own.indexOf(false)),
      };
    });
    const meetings = queries.flatMap((query) => meetingsIn(query, choices));
    // Tables that meet on one key in various queries may gain only if they all take it.
    const sets = [...meetings.flatMap(withPairs), ...mergeClasses(meetings, (pick) => `${pick.table} ${pick.choice}`)];
    const steps = sets.map((picks) => new Map(picks.map(({ table, choice }) => [variables.get(table)!, choice])));
    this.jointSteps = uniqueBy(steps, (step) => String([...step].sort()));
  }

  isSpent(): boolean {
    return sumOf(this.#queries, ({ planCount, scanCount }) => planCount * scanCount ** 1.5) > MAX_EFFORT;
  }

  cost({ term, views }: CostRequest): Promise<number> {
    const query = this.#queries[term]!;
    const chosen = new Map([...query.uses.keys()].map((table, at) => [table, this.#choices.get(table)![views[at]!]!]));
    return query.under((table) => chosen.get(table)!).then(({ significant }) => significant);
  }

  async total(choices: readonly number[]): Promise<number> {
    let total = sumOf([...choices.entries()], ([variable, choice]) => this.choiceCosts[variable]![choice]!);
    for (const [term, { variables, views }] of this.terms.entries())
      total += await this.cost({ term, views: variables.map((variable, at) => views[at]![choices[variable]!]!) });
    return total;
  }
}
