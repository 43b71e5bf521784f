/** Timing contestants in turns. */
import { median } from '#shared/collections';

export interface Timing {
  readonly medianMs: number;
  readonly minMs: number;
  readonly maxMs: number;
  readonly runsMs: readonly number[];
}

export interface Contestant {
  /** Not timed. */
  readonly prepare?: () => Promise<unknown>;
  /** Throws on a wrong answer. */
  readonly run: () => Promise<unknown>;
  /** A clock of the processor time that the contestant's processes have used. */
  readonly cpuMs?: () => number;
}

export interface Turns {
  readonly timing: Timing;
  /** The median. */
  readonly cpuMs?: number;
}

const WARM_UP_ROUNDS = 3;

/** Runs each contestant once per round, so that a slow moment of the machine hits all alike. */
export async function inTurns(
  contestants: readonly Contestant[],
  rounds: number,
  warmUpRounds = WARM_UP_ROUNDS,
): Promise<Turns[]> {
  const runs = contestants.map((): { wallMs: number; cpuMs: number }[] => []);
  for (let round = -warmUpRounds; round < rounds; round++) {
    for (const [index, { prepare, run, cpuMs = () => 0 }] of contestants.entries()) {
      await prepare?.();
      const [cpuBeforeMs, startMs] = [cpuMs(), performance.now()];
      await run();
      if (round >= 0) runs[index]!.push({ wallMs: performance.now() - startMs, cpuMs: cpuMs() - cpuBeforeMs });
    }
  }
  return runs.map((own, index) => {
    const runsMs = own.map(({ wallMs }) => wallMs);
    return {
      timing: { medianMs: median(runsMs), minMs: Math.min(...runsMs), maxMs: Math.max(...runsMs), runsMs },
      cpuMs: contestants[index]!.cpuMs && median(own.map(({ cpuMs }) => cpuMs)),
    };
  });
}
