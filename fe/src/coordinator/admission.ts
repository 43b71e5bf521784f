/** Keeps the cluster within its capacity: a few queries run, a bounded number wait their turn, the rest are refused. */
import { deferred } from '#shared/collections';
import { refused } from '#shared/errors';
import { type ConfigValues, timerMs } from '../cluster/config.ts';

export class Admission {
  readonly #config: ConfigValues;
  /** In order of arrival. */
  readonly #waiting = new Set<() => void>();
  #runningCount = 0;

  constructor(config: ConfigValues) {
    this.#config = config;
  }

  get waitingCount(): number {
    return this.#waiting.size;
  }

  get isFull(): boolean {
    return this.#runningCount >= this.#config.colo_max_running_queries;
  }

  /** Runs `work` in its turn. It may `leave` early, when from then on its client sets the pace. */
  async run<T>(signal: AbortSignal, work: (leave: () => void) => Promise<T>): Promise<T> {
    if (this.isFull) await this.#awaitTurn(signal);
    else this.#runningCount++;
    let hasLeft = false;
    const leave = (): void => {
      if (hasLeft) return;
      hasLeft = true;
      this.#runningCount--;
      this.admitWaiting();
    };
    try {
      return await work(leave);
    } finally {
      leave();
    }
  }

  admitWaiting(): void {
    for (const admit of this.#waiting) {
      if (this.isFull) return;
      this.#runningCount++;
      admit();
    }
  }

  #awaitTurn(signal: AbortSignal): Promise<void> {
    const { colo_max_queued_queries: maxQueued, colo_queue_timeout_ms: timeoutMs } = this.#config;
    signal.throwIfAborted();
    if (this.#waiting.size >= maxQueued) {
      throw refused(
        `The query waiting queue is full: ${this.#runningCount} queries run (colo_max_running_queries) and ${this.#waiting.size} wait (colo_max_queued_queries). Try again later`,
      );
    }
    const turn = deferred<void>();
    const endWait = (error?: unknown): void => {
      this.#waiting.delete(endWait);
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      if (error === undefined) turn.resolve();
      else turn.reject(error);
    };
    const abort = (): void => endWait(signal.reason);
    const timer = setTimeout(
      () => endWait(refused(`The query waited ${timeoutMs} ms for its turn (colo_queue_timeout_ms). Try again later`)),
      timerMs(timeoutMs),
    );
    signal.addEventListener('abort', abort);
    this.#waiting.add(endWait);
    return turn.promise;
  }
}
