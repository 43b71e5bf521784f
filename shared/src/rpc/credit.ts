/** Flow control for one stream of frames: a sender may be at most `CREDIT_BYTES` ahead of its receiver. */
import { type Deferred, deferred } from '../collections.ts';

const CREDIT_BYTES = 4 * 1024 * 1024;

export class CreditWindow {
  #unacknowledgedBytes = 0;
  #granted: Deferred<void> | undefined;
  #queue: Promise<void> = Promise.resolve();

  /** Calls `send` when there is credit, after every earlier call. */
  spend(bytes: number, send: () => void | Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(async () => {
      while (bytes > 0 && this.#unacknowledgedBytes >= CREDIT_BYTES) {
        this.#granted = deferred();
        await this.#granted.promise;
      }
      this.#unacknowledgedBytes += bytes;
      await send();
    });
    return this.#queue;
  }

  grant(bytes: number): void {
    this.#unacknowledgedBytes -= bytes;
    this.#granted?.resolve();
  }
}

/** The receiver's side: adds up consumed bytes, and grants them in a few large steps. */
export function batchedGrants(grant: (bytes: number) => void): (consumedBytes: number) => void {
  let owed = 0;
  return (consumedBytes) => {
    owed += consumedBytes;
    if (owed < CREDIT_BYTES / 4) return;
    grant(owed);
    owed = 0;
  };
}
