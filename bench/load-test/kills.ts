/** Kills and restarts backends under a stage, one at a time. */
import { setTimeout as delay } from 'node:timers/promises';
import { instability, outwait } from '#client/connection/waiting';
import type { Bench } from '../bench.ts';

/** Long enough for writes to leave the backend behind. */
const DOWN_MS = 2000;
const REPAIR_TIMEOUT_MS = 120_000;

/** The FE and the first backend. They are never killed, since a restart would hide a leak. */
export const lastingPids = ({ cluster }: Bench): number[] => [cluster.frontendPid, cluster.backends[0]!.pid];

/** Each kill comes `pauseSeconds` after the one before was repaired. Gives their count; throws if a repair fails. */
export async function killInTurns(bench: Bench, pauseSeconds: number, goesOn: () => boolean): Promise<number> {
  const { cluster, client } = bench;
  const victims = cluster.backends.slice(1);
  for (let count = 0; ; count++) {
    await outwait(async () => goesOn() && 'the stage goes on', pauseSeconds * 1000);
    if (!goesOn()) return count;
    const { id } = victims[count % victims.length]!;
    await cluster.stopBackend(id, 'SIGKILL');
    await delay(DOWN_MS);
    await cluster.restartBackend(id);
    const obstacle = await outwait(() => delay(250).then(() => instability(client)), REPAIR_TIMEOUT_MS);
    if (obstacle) throw new Error(`after backend ${id} came back, ${obstacle}`);
  }
}
