/** Tells a backend's main thread which workers are held by one long step. A worker's timer only fires between steps. */
import { threadId } from 'node:worker_threads';

const BEAT_MS = 50;
const HELD_AFTER_MS = 250;
/** Many more than a backend has threads. */
const SLOTS = 1024;

/** For each thread, when it last gave way; 0 while it has no task. */
export type Pulses = BigInt64Array;

export const createPulses = (): Pulses => new BigInt64Array(new SharedArrayBuffer(8 * SLOTS));

const nowMs = (): bigint => process.hrtime.bigint() / 1_000_000n;

export function isHeld(pulses: Pulses, workerId: number): boolean {
  const latestMs = Atomics.load(pulses, workerId % SLOTS);
  return latestMs !== 0n && nowMs() - latestMs > HELD_AFTER_MS;
}

let taskCount = 0;
let timer: NodeJS.Timeout | undefined;

/** Runs a task on a worker. */
export async function withPulse<T>(pulses: Pulses, task: () => Promise<T>): Promise<T> {
  const beat = (): bigint => Atomics.store(pulses, threadId % SLOTS, taskCount > 0 ? nowMs() : 0n);
  if (taskCount++ === 0) timer = setInterval(beat, BEAT_MS);
  beat();
  try {
    return await task();
  } finally {
    if (--taskCount === 0) clearInterval(timer);
    beat();
  }
}
