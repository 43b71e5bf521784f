/** A file that only takes up room, so that on a full disk the journal can still record a DROP. */
import { randomBytes } from 'node:crypto';
import { appendFileSync, statSync, truncateSync } from 'node:fs';

const STEP_BYTES = 128 * 1024;
/** The largest block of common file systems: less than this may free nothing. */
const BLOCK_BYTES = 16 * 1024;

export class Reserve {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  get #bytes(): number {
    return statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Grows to hold a record of this size and more, as far as the disk allows. */
  fill(recordBytes: number): void {
    try {
      const missingBytes = (Math.ceil(recordBytes / STEP_BYTES) + 1) * STEP_BYTES - this.#bytes;
      // Zeros would take no room on a file system that compresses.
      if (missingBytes > 0) appendFileSync(this.#path, randomBytes(missingBytes));
    } catch {
      // The next commit tries again.
    }
  }

  /** Gives up just enough for one record, because other writers take whatever stays free. */
  release(recordBytes: number): void {
    const bytes = this.#bytes;
    if (bytes > 0) truncateSync(this.#path, Math.max(0, bytes - recordBytes - BLOCK_BYTES));
  }
}
