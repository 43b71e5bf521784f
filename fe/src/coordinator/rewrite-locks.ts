import { deferred } from '#shared/collections';

/** DELETE and compaction replace rowsets, so those of one table take turns, in order of arrival. */
export class RewriteLocks {
  /** By table id: resolves when everyone who has asked so far is done. */
  readonly #queues = new Map<number, Promise<unknown>>();

  isHeld(tableId: number): boolean {
    return this.#queues.has(tableId);
  }

  /** `signal` ends the wait. Once `rewrite` has begun, it is for `rewrite` to stop. */
  async holding<T>(tableId: number, rewrite: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const earlier = this.#queues.get(tableId);
    const done = deferred();
    const queue = Promise.all([earlier, done.promise]).then(() => {
      if (this.#queues.get(tableId) === queue) this.#queues.delete(tableId);
    });
    this.#queues.set(tableId, queue);
    try {
      await unlessAborted(earlier, signal);
      return await rewrite();
    } finally {
      done.resolve();
    }
  }
}

/** Ends a wait when the signal says so. What was waited for goes on. */
export async function unlessAborted(promise: Promise<unknown> | undefined, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const aborted = deferred();
  const abort = (): void => aborted.reject(signal!.reason);
  signal?.addEventListener('abort', abort);
  try {
    await Promise.race([promise, aborted.promise]);
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
