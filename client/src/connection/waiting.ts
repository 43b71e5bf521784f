/** Waiting for a cluster to reach a state. */
import { setTimeout as delay } from 'node:timers/promises';
import type { SqlClient } from './sql-client.ts';

const POLL_MS = 20;

/** What is still in the way, in words. */
export type Obstacle = string | false | undefined;

/** Polls until there is no obstacle, or gives the one that remains when the time is up. */
export async function outwait(obstacle: () => Promise<Obstacle>, timeoutMs: number): Promise<Obstacle> {
  for (const deadlineMs = Date.now() + timeoutMs; ; await delay(POLL_MS)) {
    const cause = await obstacle();
    if (!cause || Date.now() > deadlineMs) return cause;
  }
}

export async function instability(client: SqlClient): Promise<Obstacle> {
  const unstable = (await client.query("SHOW PROC '/colocation_group'")).find(({ IsStable }) => IsStable !== 'true');
  return unstable && `group ${unstable.GroupName} is not stable: ${unstable.ErrorMsg}`;
}
