/** The user's queries as a drill runs them: again and again, each held to the answer that it gave on the whole cluster. */
import { isDeepStrictEqual } from 'node:util';
import { parseScript } from '#compiler/syntax/script';
import type { Answer } from '#design/measure/answers';
import type { Runnable, Sample } from '#design/measure/sample';
import type { Planned } from '#design/plan/planner';
import type { PlanSummary } from '#design/plan/summary';
import { bindIn } from '#design/workload/binding';
import { type Finding, type Place, warningAt } from '#design/workload/findings';
import type { Query } from '#design/workload/queries';
import type { TableKey } from '#design/workload/tables';
import { messageOf } from '#shared/errors';

/**
 * `varies`: it differs, as that of this query may by the order of rows, by chance or by the clock.
 * `unavailable`: the query failed, and reads a table that has lost rows. `failed`: it failed without that excuse.
 */
export type Verdict = 'right' | 'varies' | 'unavailable' | 'wrong' | 'failed';

export interface Outcome extends Place {
  readonly answer: Verdict;
  /** These two are left out for a query that fails. */
  readonly joins?: readonly string[];
  readonly shuffleBytes?: number;
  readonly error?: string;
}

export const isFault = ({ answer }: Outcome): boolean => answer === 'wrong' || answer === 'failed';

type Ready = Extract<Runnable, { readonly obstacle?: undefined }>;

/** The clock is a constant in a bound query, so a query that reads it is bound differently at another time. */
function boundNow({ readingSql, session, catalog }: Query): unknown {
  const { statement, hints } = parseScript(readingSql!).statements[0]!.parsed!;
  return statement.kind === 'query' && bindIn(session, catalog, statement, hints).bound.logical;
}

export class Probe {
  readonly #query: Query;
  readonly #plan: PlanSummary;
  readonly #ready: Ready;
  readonly #firstBound: unknown;
  #expected: Answer | undefined;

  constructor(query: Query, plan: PlanSummary, ready: Ready) {
    this.#query = query;
    this.#plan = plan;
    this.#ready = ready;
    this.#firstBound = boundNow(query);
  }

  /** The first run sets the answer to expect. `damaged` are the tables with buckets of which no replica is alive. */
  async run(damaged: ReadonlySet<TableKey>): Promise<Outcome> {
    const { file, line } = this.#query;
    try {
      const joins = await this.#ready.joinStrategies();
      const { answer, shuffleBytes } = await this.#ready.run();
      this.#expected ??= answer;
      const verdict = answer.equals(this.#expected) ? 'right' : (await this.#mayVary(answer)) ? 'varies' : 'wrong';
      return { file, line, answer: verdict, joins, shuffleBytes };
    } catch (error) {
      const isExcused = this.#plan.scans.some(({ table }) => damaged.has(table));
      return { file, line, answer: isExcused ? 'unavailable' : 'failed', error: messageOf(error) };
    }
  }

  async #mayVary(latest: Answer): Promise<boolean> {
    if (this.#plan.mayVary || !isDeepStrictEqual(this.#firstBound, boundNow(this.#query))) return true;
    return !latest.equals((await this.#ready.run()).answer);
  }
}

/** A query that cannot be run on the whole cluster tells nothing of a drill, and is left out with a warning. */
export async function probesOf(
  queries: readonly Query[],
  planned: readonly Planned[],
  sample: Sample,
): Promise<{ probes: Probe[]; warnings: Finding[] }> {
  const [probes, warnings]: [Probe[], Finding[]] = [[], []];
  for (const [index, query] of queries.entries()) {
    const { plan, failure } = planned[index]!;
    const leaveOut = (cause: string): void => void warnings.push(warningAt(query, `the query is left out: ${cause}`));
    if (!plan) {
      leaveOut(failure.message);
      continue;
    }
    const runnable = sample.prepare(query, plan);
    if (runnable.obstacle !== undefined) {
      leaveOut(runnable.obstacle);
      continue;
    }
    const probe = new Probe(query, plan, runnable);
    const { error } = await probe.run(new Set());
    if (error === undefined) probes.push(probe);
    else leaveOut(error);
  }
  return { probes, warnings };
}
