/** One join by each strategy, forced with Doris's own variables and hints so that any server can run it. */
import { joinStrategies } from '#client/connection/sql-client';
import { inspect, querying, type Rows, type Server } from './bench.ts';
import { type Contestant, inTurns } from './measure.ts';
import type { Result } from './report.ts';

const settings = (allowsColocate: boolean, allowsBucketShuffle: boolean): string =>
  `disable_colocate_plan = ${!allowsColocate}, enable_bucket_shuffle_join = ${allowsBucketShuffle}`;

const STRATEGIES = {
  COLOCATE: { hint: '', settings: settings(true, true) },
  BUCKET_SHUFFLE: { hint: '[shuffle]', settings: settings(false, true) },
  BROADCAST: { hint: '[broadcast]', settings: settings(false, false) },
  PARTITIONED: { hint: '[shuffle]', settings: settings(false, false) },
} as const;

export interface Race {
  readonly case: string;
  /** The query, with a hint after its JOIN. */
  readonly sql: (hint: string) => string;
  readonly expected: Rows;
  readonly rounds: number;
  readonly peer?: Contestant;
}

/** A result is named by the strategy that EXPLAIN shows, whichever was asked for. */
export async function raceStrategies(server: Server, race: Race): Promise<Result[]> {
  console.error(race.case);
  const strategies = Object.values(STRATEGIES);
  const own = strategies.map(({ hint, settings }) => querying(server, race.sql(hint), race.expected, settings));
  const turns = await inTurns(race.peer ? [...own, race.peer] : own, race.rounds);
  const results: Result[] = [];
  for (const [index, { timing, cpuMs }] of turns.entries()) {
    if (index === own.length) {
      results.unshift({ case: race.case, contestant: 'DuckDB', timing, figures: { cpuMs } });
      continue;
    }
    await own[index]!.prepare!();
    const { plan, ...counted } = await inspect(server, race.sql(strategies[index]!.hint));
    results.push({ case: race.case, contestant: joinStrategies(plan).join(), timing, figures: { cpuMs, ...counted } });
  }
  return results;
}
