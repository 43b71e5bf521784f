/** Runs one query by each join strategy, in turns. */

import { type Counters, namedCounters } from '#client/connection/counters';
import { joinStrategies, type SqlClient } from '#client/connection/sql-client';
import { median } from '#shared/collections';
import { refused } from '#shared/errors';
import { STRATEGY_SETTINGS } from '#shared/plan/strategies';

export interface StrategyResult extends Counters {
  /** As EXPLAIN names it. */
  readonly strategy: string;
  readonly setting: (typeof STRATEGY_SETTINGS)[number];
  /** The median, measured at the client. */
  readonly timeMs: number;
  readonly answer: readonly (readonly (string | null)[])[];
}

async function runOnce(client: SqlClient, query: string, setting: StrategyResult['setting']): Promise<StrategyResult> {
  await client.query(`SET colo_join_strategy = '${setting}'`);
  const startMs = performance.now();
  const rows = await client.query(query);
  const timeMs = performance.now() - startMs;
  const counters = namedCounters(await client.counters());
  return {
    strategy: joinStrategies(await client.explain(query)).join(', '),
    setting,
    ...counters,
    timeMs,
    answer: rows.map(Object.values),
  };
}

/** Warm-up rounds are not timed. Throws if any run gives another answer. */
export async function compareStrategies(
  client: SqlClient,
  query: string,
  rounds: number,
  warmUpRounds = 2,
): Promise<StrategyResult[]> {
  const runs: StrategyResult[] = [];
  for (let round = 0; round < warmUpRounds + rounds; round++)
    for (const setting of STRATEGY_SETTINGS) runs.push(await runOnce(client, query, setting));
  await client.query("SET colo_join_strategy = 'auto'");
  const expected = JSON.stringify(runs[0]!.answer);
  const odd = runs.find((run) => JSON.stringify(run.answer) !== expected);
  if (odd)
    throw refused(
      `The answers differ: ${runs[0]!.strategy} gave ${expected}, ${odd.strategy} gave ${JSON.stringify(odd.answer)}`,
    );
  return STRATEGY_SETTINGS.map((setting) => {
    const own = runs.filter((run) => run.setting === setting).slice(warmUpRounds);
    return { ...own.at(-1)!, timeMs: Math.round(median(own.map((run) => run.timeMs)) * 10) / 10 };
  });
}
