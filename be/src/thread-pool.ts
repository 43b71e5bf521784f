/** The threads that run a backend's drivers. */
import type { Piscina } from 'piscina';
import { requireLibrary } from '#shared/require-library';
import { createPulses, isHeld } from './exec/pulse.ts';

const library: typeof import('piscina') = requireLibrary('piscina');

const MAX_SPARE_THREADS = 4;
const SPARE_IDLE_MS = 10_000;

/** A new task avoids a thread that one long step holds, such as a costly function over a batch. A spare takes its place. */
export function createThreadPool(threads: number): Piscina {
  const pulses = createPulses();
  const maxThreads = threads + MAX_SPARE_THREADS;
  return new library.Piscina({
    filename: new URL('./exec/driver.js', import.meta.url).href,
    workerData: pulses,
    minThreads: threads,
    maxThreads,
    idleTimeout: SPARE_IDLE_MS,
    // A driver that waits for frames or credit must not keep its thread from the others.
    concurrentTasksPerWorker: 1_000_000,
    atomics: 'disabled',
    recordTiming: false,
    loadBalancer: (_task, workers) => {
      const free = workers.filter((worker) => !isHeld(pulses, worker.id));
      const needsSpare = free.length < threads && free.every((worker) => worker.currentUsage > 0);
      // Choosing none starts a thread.
      if (needsSpare && workers.length < maxThreads) return null;
      const candidates = free.length > 0 ? free.slice(0, threads) : workers;
      return candidates.reduce((best, worker) => (worker.currentUsage < best.currentUsage ? worker : best));
    },
  });
}
