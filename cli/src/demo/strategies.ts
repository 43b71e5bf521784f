/** Runs one query by each join strategy, in turns. */
import { refused } from '#shared/errors';
import { joinStrategies, type SqlClient } from '../client/sql-client.ts';

export const STRATEGY_SETTINGS = ['auto', 'bucket_shuffle', 'broadcast', 'shuffle'] as const;

export interface StrategyResult {
  /** As EXPLAIN names it. */
  readonly strategy: string;
  readonly setting: (typeof STRATEGY_SETTINGS)[number];
  /** The median, measured at the client. */
  readonly timeMs: number;
  readonly shuffleBytes: number;
  readonly shuffleRows: number;
  readonly gatherBytes: number;
  readonly controlBytes: number;
  readonly answer: readonly (readonly (string | null)[])[];
}

export function median(numbers: readonly number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

async function runOnce(client: SqlClient, query: string, setting: StrategyResult['setting']): Promise<StrategyResult> {
  await client.query(`SET colo_join_strategy = '${setting}'`);
  const startMs = performance.now();
  const rows = await client.query(query);
  const timeMs = performance.now() - startMs;
  const counters = await client.counters();
  return {
    strategy: joinStrategies(await client.explain(query)).join(', '),
    setting,
    timeMs,
    shuffleBytes: counters.shuffle_bytes!,
    shuffleRows: counters.shuffle_rows!,
    gatherBytes: counters.gather_bytes!,
    controlBytes: counters.control_bytes!,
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
