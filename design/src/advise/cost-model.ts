/**
 * What a choice of keys costs: over all queries, the weight times the bytes that the real planner expects its plan to
 * move, scaled by what the query was measured to move. Tables whose keys allow it are taken to share a group.
 */
import { groupBy, sumOf } from '#shared/collections';
import type { PlanSummary, ScanSummary } from '../plan/summary.ts';
import type { AssumedLayout, AssumedLayouts } from '../plan/what-if.ts';
import type { Query } from '../workload/queries.ts';
import type { Key } from './key-options.ts';
import type { CostRequest, Problem, Term } from './search.ts';

/** In bytes: enough to keep a present key when another gains nothing. */
const CHANGE_COST = 1;
/** Added to both sides of a scale, so that the framing of a few rows does not set it. */
const SCALE_BALLAST_BYTES = 1024;
/** The view of every key that a query has no use for. */
const UNUSED = -1;

export interface Choice extends AssumedLayout {
  readonly isPresent: boolean;
}

export interface Observation {
  readonly plan: PlanSummary;
  readonly bytes: number;
}

/** The bytes that a query's plan would move if its tables had those layouts. */
type Estimate = (query: Query, layouts: AssumedLayouts) => Promise<number>;

export function hasUseFor({ joined, grouped }: ScanSummary, key: Key): boolean {
  const sets = [joined.map(({ position }) => position), ...grouped];
  return key.length > 0 && sets.some((columns) => key.every((position) => columns.includes(position)));
}

const requestKey = ({ term, views }: CostRequest): string => `${term} ${views}`;

export class CostModel implements Problem {
  readonly choiceCosts: number[][];
  readonly promising: number[][];
  readonly terms: Term[];
  /** By variable. */
  readonly #tableIds: readonly string[];
  readonly #choices: readonly (readonly Choice[])[];
  readonly #queries: readonly Query[];
  readonly #estimate: Estimate;
  readonly #estimates = new Map<string, number>();
  readonly #measurements = new Map<string, number>();
  readonly #totals: { measured: number; estimated: number }[];

  constructor(
    choices: ReadonlyMap<string, readonly Choice[]>,
    queries: readonly Query[],
    plans: readonly PlanSummary[],
    estimate: Estimate,
  ) {
    this.#tableIds = [...choices.keys()];
    this.#choices = [...choices.values()];
    this.#queries = queries;
    this.#estimate = estimate;
    this.#totals = queries.map(() => ({ measured: SCALE_BALLAST_BYTES, estimated: SCALE_BALLAST_BYTES }));
    this.choiceCosts = this.#choices.map((own) => own.map(({ isPresent }) => (isPresent ? 0 : CHANGE_COST)));
    const scansOf = groupBy(
      plans.flatMap(({ scans }) => scans),
      ({ table }) => table,
    );
    const isUsed = (scans: readonly ScanSummary[], choice: Choice): boolean =>
      scans.some((scan) => hasUseFor(scan, choice.bucketColumns));
    // Whatever a plan can do with rows that lie anyhow, it can also do with rows that lie by a key.
    this.promising = [...choices].map(([id, own]) => {
      const used = [...own.keys()].filter((index) => isUsed(scansOf.get(id)!, own[index]!));
      return used.length > 0 ? used : [0];
    });
    this.terms = plans.map(({ scans }) => {
      const byTable = [...groupBy(scans, ({ table }) => table)];
      return {
        variables: byTable.map(([id]) => this.#tableIds.indexOf(id)),
        views: byTable.map(([id, own]) =>
          choices.get(id)!.map((choice, index) => (choice.fewBuckets || isUsed(own, choice) ? index : UNUSED)),
        ),
      };
    });
  }

  get planCount(): number {
    return this.#estimates.size;
  }

  /** Takes in a run of every query. `choices` is left out for a layout that the search did not make. */
  learn(observations: readonly Observation[], choices?: readonly number[]): void {
    const requests = choices && this.#requestsFor(choices);
    for (const [term, { plan, bytes }] of observations.entries()) {
      this.#totals[term]!.measured += bytes;
      this.#totals[term]!.estimated += plan.estimatedBytes;
      if (requests) this.#measurements.set(requestKey(requests[term]!), bytes);
    }
  }

  async total(choices: readonly number[]): Promise<number> {
    const own = sumOf([...choices.entries()], ([variable, choice]) => this.choiceCosts[variable]![choice]!);
    return own + sumOf(await this.costs(this.#requestsFor(choices)), Number);
  }

  async costs(requests: readonly CostRequest[]): Promise<number[]> {
    const keys = requests.map(requestKey);
    for (const [index, request] of requests.entries())
      if (!this.#estimates.has(keys[index]!))
        this.#estimates.set(keys[index]!, await this.#estimate(this.#queries[request.term]!, this.#layoutFor(request)));
    return requests.map(({ term }, index) => {
      const { measured, estimated } = this.#totals[term]!;
      const bytes = this.#measurements.get(keys[index]!) ?? (this.#estimates.get(keys[index]!)! * measured) / estimated;
      return this.#queries[term]!.weight * bytes;
    });
  }

  #requestsFor(choices: readonly number[]): CostRequest[] {
    return this.terms.map(({ variables, views }, term) => ({
      term,
      views: variables.map((variable, at) => views[at]![choices[variable]!]!),
    }));
  }

  #layoutFor({ term, views }: CostRequest): AssumedLayouts {
    return new Map(
      this.terms[term]!.variables.map((variable, at) => {
        const { bucketColumns = [], group, fewBuckets } = this.#choices[variable]![views[at]!] ?? {};
        return [this.#tableIds[variable]!, { bucketColumns, group, fewBuckets }];
      }),
    );
  }
}
