/**
 * Picks one choice for each variable so that a sum of costs is least. It knows nothing of tables.
 *
 * Variables that no chain of terms connects are searched apart. A small part is searched completely, by branch and
 * bound. A large one is improved step by step, the most hopeful step first, until none gains or the effort is spent.
 */
import { getOrCreate, mergeClasses, range, sumOf } from '#shared/collections';

/** One cost, which depends on a few variables. */
export interface Term {
  readonly variables: readonly number[];
  /** For each of them, by choice: choices that look the same to this term have the same view. */
  readonly views: readonly (readonly number[])[];
  /** For each of them, the view that is taken to be no better for this term than any other. */
  readonly uselessViews?: readonly number[];
}

/** Choices that are made together, by variable. */
export type Step = ReadonlyMap<number, number>;

export interface CostRequest {
  readonly term: number;
  /** One for each variable of the term. */
  readonly views: readonly number[];
}

export interface Problem {
  /** By variable and choice, what the choice costs by itself. */
  readonly choiceCosts: readonly (readonly number[])[];
  /** By variable, the choices that promise something; at least one. */
  readonly promising: readonly (readonly number[])[];
  readonly terms: readonly Term[];
  /** Those that may gain although none of their choices would alone. */
  readonly jointSteps: readonly Step[];
  /** Whether so many costs have been worked out that a large search should end. */
  isSpent(): boolean;
  /** It is never below 0. It is dear to work out, so it is asked for only as needed. */
  cost(request: CostRequest): Promise<number>;
}

export interface Solution {
  readonly choices: readonly number[];
  /** Whether every combination of the promising choices was weighed. */
  readonly isExact: boolean;
}

const MAX_EXACT_COMBINATIONS = 2_000_000;
/** The costs that a complete search may ask for. One counts double for each variable, as planning time grows. */
const MAX_EXACT_EFFORT = 30_000;
const MAX_SWEEPS = 8;
/** Sums of floats in another order must not look like gains. */
const LEAST_GAIN = 1e-12;

/** The choices left open for each free variable. */
type Domains = ReadonlyMap<number, readonly number[]>;

/** A term's costs for every view of the free variables, with the last variable changing fastest. */
interface CostTable {
  readonly term: Term;
  readonly options: readonly (readonly number[])[];
  readonly costs: readonly number[];
}

interface TermChange {
  readonly request: CostRequest;
  /** Before the step. */
  readonly cost: number;
  /** The most that the term can gain. */
  readonly hope: number;
}

const product = (numbers: readonly number[]): number => numbers.reduce((a, b) => a * b, 1);
const combinations = (options: readonly (readonly number[])[]): number[][] =>
  options.reduce<number[][]>((heads, values) => heads.flatMap((head) => values.map((value) => [...head, value])), [[]]);

class Search {
  readonly choices: number[];
  readonly #problem: Problem;
  /** By variable. */
  readonly #termsOf = new Map<number, number[]>();

  constructor(problem: Problem) {
    this.#problem = problem;
    this.choices = problem.promising.map(([first]) => first!);
    for (const [index, { variables }] of problem.terms.entries())
      for (const variable of variables) getOrCreate(this.#termsOf, variable, () => []).push(index);
  }

  allChoices(variables: readonly number[]): Domains {
    return new Map(variables.map((variable) => [variable, range(this.#problem.choiceCosts[variable]!.length)]));
  }

  promisingChoices(variables: readonly number[]): Domains {
    return new Map(variables.map((variable) => [variable, this.#problem.promising[variable]!]));
  }

  isSmall(domains: Domains): boolean {
    const effort = sumOf(this.#termsOver(domains), (index) => {
      const options = this.#optionsOf(this.#problem.terms[index]!, domains);
      return product(options.map((views) => views.length)) * 2 ** Math.min(options.length, 10);
    });
    return (
      effort <= MAX_EXACT_EFFORT && product([...domains.values()].map(({ length }) => length)) <= MAX_EXACT_COMBINATIONS
    );
  }

  /** Takes the best choices within the domains, which hold the present ones. Says whether that changed any. */
  async optimize(domains: Domains): Promise<boolean> {
    const { choices } = this;
    const order = [...domains.keys()];
    const tables = await this.#costTables(domains);
    // A term is counted at the step that fixes the last of its variables.
    const lastStep = ({ term }: CostTable): number => Math.max(...term.variables.map((one) => order.indexOf(one)));
    const due = order.map((_, step) => tables.filter((table) => lastStep(table) === step));
    const stepCost = (step: number): number =>
      this.#problem.choiceCosts[order[step]!]![choices[order[step]!]!]! +
      sumOf(due[step]!, (table) => this.#costIn(table));
    const leastFrom = range(order.length + 1).map((step) =>
      sumOf(due.slice(step).flat(), ({ costs }) => costs.reduce((a, b) => Math.min(a, b))),
    );

    const present = order.map((variable) => choices[variable]!);
    let best = { choices: present, bound: sumOf([...order.keys()], stepCost) * (1 - LEAST_GAIN) };
    const descend = (step: number, cost: number): void => {
      if (cost + leastFrom[step]! >= best.bound) return;
      if (step === order.length) {
        best = { choices: order.map((variable) => choices[variable]!), bound: cost * (1 - LEAST_GAIN) };
        return;
      }
      for (const choice of domains.get(order[step]!)!) {
        choices[order[step]!] = choice;
        descend(step + 1, cost + stepCost(step));
      }
    };
    descend(0, 0);
    for (const [step, variable] of order.entries()) choices[variable] = best.choices[step]!;
    return best.choices !== present;
  }

  async improve(variables: readonly number[]): Promise<void> {
    const { choiceCosts, jointSteps } = this.#problem;
    const steps = [
      ...jointSteps.filter((step) => [...step.keys()].some((variable) => variables.includes(variable))),
      ...variables.flatMap((variable) => choiceCosts[variable]!.map((_, choice) => new Map([[variable, choice]]))),
    ];
    for (let sweep = 0, hasGained = true; hasGained && sweep < MAX_SWEEPS; sweep++) {
      const hopes = new Map<Step, number>();
      for (const step of steps) hopes.set(step, (await this.#outlookOf(step)).hope);
      hasGained = false;
      for (const step of steps.sort((a, b) => hopes.get(b)! - hopes.get(a)!))
        if (!this.#problem.isSpent() && (await this.#take(step))) hasGained = true;
    }
  }

  /** The terms that a step would change, the most hopeful first, and the most that it can gain. */
  async #outlookOf(step: Step): Promise<{ hope: number; changes: TermChange[] }> {
    const { choices } = this;
    const { terms, choiceCosts } = this.#problem;
    const changes: TermChange[] = [];
    for (const term of new Set([...step.keys()].flatMap((variable) => this.#termsOf.get(variable) ?? []))) {
      const { variables, views: viewsOf, uselessViews } = terms[term]!;
      const present = variables.map((variable, at) => viewsOf[at]![choices[variable]!]!);
      const views = variables.map((variable, at) => viewsOf[at]![step.get(variable) ?? choices[variable]!]!);
      if (views.every((view, at) => view === present[at])) continue;
      const cost = await this.#problem.cost({ term, views: present });
      const mayGain = views.some((view, at) => view !== present[at] && view !== uselessViews?.[at]);
      changes.push({ request: { term, views }, cost, hope: mayGain ? cost : 0 });
    }
    const saved = sumOf(
      [...step],
      ([variable, choice]) => choiceCosts[variable]![choices[variable]!]! - choiceCosts[variable]![choice]!,
    );
    return { hope: saved + sumOf(changes, ({ hope }) => hope), changes: changes.sort((a, b) => b.hope - a.hope) };
  }

  /** Gives up as soon as the terms that are left cannot make up for the others. */
  async #take(step: Step): Promise<boolean> {
    const outlook = await this.#outlookOf(step);
    const least = sumOf(outlook.changes, ({ cost }) => cost) * LEAST_GAIN;
    let { hope } = outlook;
    for (const change of outlook.changes) {
      if (hope <= least) return false;
      hope += change.cost - change.hope - (await this.#problem.cost(change.request));
    }
    if (hope <= least) return false;
    for (const [variable, choice] of step) this.choices[variable] = choice;
    return true;
  }

  async #costs(requests: readonly CostRequest[]): Promise<number[]> {
    const costs: number[] = [];
    for (const request of requests) costs.push(await this.#problem.cost(request));
    return costs;
  }

  #termsOver(domains: Domains): number[] {
    return [...new Set([...domains.keys()].flatMap((variable) => this.#termsOf.get(variable) ?? []))];
  }

  #optionsOf({ variables, views }: Term, domains: Domains): number[][] {
    return variables.map((variable, at) => [
      ...new Set((domains.get(variable) ?? [this.choices[variable]!]).map((choice) => views[at]![choice]!)),
    ]);
  }

  async #costTables(domains: Domains): Promise<CostTable[]> {
    const parts = this.#termsOver(domains).map((index) => {
      const term = this.#problem.terms[index]!;
      const options = this.#optionsOf(term, domains);
      return { term, options, requests: combinations(options).map((views) => ({ term: index, views })) };
    });
    const costs = await this.#costs(parts.flatMap(({ requests }) => requests));
    return parts.map(({ term, options, requests }) => ({ term, options, costs: costs.splice(0, requests.length) }));
  }

  #costIn({ term, options, costs }: CostTable): number {
    let index = 0;
    for (const [at, variable] of term.variables.entries())
      index = index * options[at]!.length + options[at]!.indexOf(term.views[at]![this.choices[variable]!]!);
    return costs[index]!;
  }
}

export async function solve(problem: Problem): Promise<Solution> {
  const search = new Search(problem);
  const partsOf = (domains: readonly (readonly number[])[]): number[][] => {
    const linked = problem.terms.map(({ variables }) => variables.filter((variable) => domains[variable]!.length > 1));
    return mergeClasses(linked, Number).filter(({ length }) => length > 0);
  };
  let isExact = true;
  for (const part of partsOf(problem.choiceCosts)) {
    if (search.isSmall(search.allChoices(part))) {
      await search.optimize(search.allChoices(part));
      continue;
    }
    for (const narrower of partsOf(problem.promising).filter(([first]) => part.includes(first!))) {
      const domains = search.promisingChoices(narrower);
      if (search.isSmall(domains)) await search.optimize(domains);
      else isExact = false;
    }
    await search.improve(part);
  }
  return { choices: search.choices, isExact };
}
