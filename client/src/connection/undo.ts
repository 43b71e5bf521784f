/** Takes back what a job has made when the job fails or is interrupted. */
import { messageOf, refused } from '#shared/errors';

export class Undo {
  readonly #steps: (readonly [what: string, step: () => Promise<unknown>])[] = [];
  #undoing: Promise<void> | undefined;

  /** `what` completes "Could not ...". Throws once undoing has begun, so that an interrupted job makes no more. */
  add(what: string, step: () => Promise<unknown>): void {
    this.#steps.push([what, step]);
    if (this.#undoing) throw refused('Interrupted');
  }

  /** What has been made so far stays. */
  keep(): void {
    if (this.#undoing) throw refused('Interrupted');
    this.#steps.length = 0;
  }

  /** Runs a job, which calls `keep` once it has succeeded. */
  async after<T>(job: (undo: Undo) => Promise<T>): Promise<T> {
    try {
      return await job(this);
    } finally {
      await this.run();
    }
  }

  /** The latest step first. */
  run(): Promise<void> {
    this.#undoing ??= (async () => {
      while (this.#steps.length > 0) {
        const [what, step] = this.#steps.pop()!;
        await step().catch((error) => console.error(`Could not ${what}: ${messageOf(error)}`));
      }
    })();
    return this.#undoing;
  }
}
