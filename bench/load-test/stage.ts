/** Some clients for some time, each sending its next statement as soon as the last one is answered. */
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SqlClient } from '#client/connection/sql-client';
import { getOrCreate, range, sumOf } from '#shared/collections';
import { messageOf } from '#shared/errors';
import type { Bench } from '../bench.ts';
import { pidsOf, residentBytes } from '../processes.ts';
import { killInTurns, lastingPids } from './kills.ts';
import type { Step, Workload } from './workload.ts';

export interface Stage {
  readonly seconds: number;
  /** By kind of statement. */
  readonly latenciesMs: ReadonlyMap<string, readonly number[]>;
  /** Of the FE and the BEs together, sampled evenly. With kills, of the processes that are spared. */
  readonly residentSamples: readonly number[];
  readonly killCount: number;
  readonly faults: readonly string[];
}

const SAMPLE_MS = 250;

/** What is wrong with the step's outcome, if anything. */
export async function faultOf(
  client: SqlClient,
  { sql, expected, mustStayLocal }: Step,
  timed: (ms: number) => void = () => {},
): Promise<string | undefined> {
  const startMs = performance.now();
  const rows = (await client.query(sql)).map(Object.values);
  timed(performance.now() - startMs);
  if (!isDeepStrictEqual(rows, expected)) return `gave ${JSON.stringify(rows)}, not ${JSON.stringify(expected)}`;
  const shuffled = mustStayLocal ? (await client.counters()).shuffle_bytes : 0;
  return shuffled === 0 ? undefined : `shuffled ${shuffled} bytes`;
}

/** With `killPauseSeconds`, backends are killed meanwhile. Every statement must succeed all the same. */
export async function runStage(
  bench: Bench,
  workload: Workload,
  clientCount: number,
  seconds: number,
  killPauseSeconds?: number,
): Promise<Stage> {
  const hasKills = killPauseSeconds !== undefined;
  const clients = await Promise.all(range(clientCount).map(() => SqlClient.connect(bench.endpoint, bench.database)));
  const latenciesMs = new Map<string, number[]>();
  const residentSamples: number[] = [];
  const faults: string[] = [];
  const startMs = performance.now();
  const goesOn = (): boolean => faults.length === 0 && performance.now() - startMs < seconds * 1000;

  const drive = async (client: SqlClient): Promise<void> => {
    for (const step of workload.steps(goesOn)) {
      if (faults.length > 0) break;
      // While a replica catches up, its group is unstable and its joins move rows.
      const checked = hasKills ? { ...step, mustStayLocal: false } : step;
      const timed = (ms: number): void => void getOrCreate(latenciesMs, step.kind, () => []).push(ms);
      const fault = await faultOf(client, checked, timed).catch((error) => `failed: ${messageOf(error)}`);
      if (fault) faults.push(`${step.sql} ${fault}`);
    }
    client.close();
  };
  const watch = async (): Promise<void> => {
    while (goesOn()) {
      residentSamples.push(sumOf(hasKills ? lastingPids(bench) : pidsOf(bench.cluster), residentBytes));
      const backends = await bench.client.query('SHOW BACKENDS');
      const isSpared = (id: unknown): boolean => !hasKills || Number(id) === bench.cluster.backends[0]!.id;
      for (const { BackendId, Alive, ErrMsg } of backends)
        if (Alive !== 'true' && isSpared(BackendId)) faults.push(`backend ${BackendId} was marked dead: ${ErrMsg}`);
      await delay(SAMPLE_MS);
    }
  };
  const kill = async (): Promise<number> => {
    try {
      return hasKills ? await killInTurns(bench, killPauseSeconds, goesOn) : 0;
    } catch (error) {
      faults.push(messageOf(error));
      return 0;
    }
  };
  const killing = kill();
  await Promise.all([...clients.map(drive), watch()]);
  const elapsedSeconds = (performance.now() - startMs) / 1000;
  return { seconds: elapsedSeconds, latenciesMs, residentSamples, killCount: await killing, faults };
}
