/**
 * A query's scratch space on disk.
 *
 * A spill file loses its name as soon as it is open, so the system frees it however the process ends. It is also closed
 * whenever all that was written has been released, and the next write starts a new one.
 */
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, read, readSync, unlinkSync, writev, writevSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sumOf } from '#shared/collections';
import { type ColoError, messageOf, refused } from '#shared/errors';

const EXTENSION = '.spill';
const [readAsync, writevAsync] = [promisify(read), promisify(writev)];

/** Where some bytes lie in the file. */
export interface Extent {
  readonly offset: number;
  readonly length: number;
}

/** Removes the empty files of a process that was killed between opening one and taking its name away. */
export async function removeSpillFiles(dir: string): Promise<void> {
  for (const name of await readdir(dir).catch(() => [])) if (name.endsWith(EXTENSION)) await rm(join(dir, name));
}

const failure = (cause: unknown): ColoError =>
  refused(`The query is short of memory and could not spill to disk: ${messageOf(cause)}`);

function checkWritten(writtenBytes: number, { length }: Extent): void {
  if (writtenBytes < length) throw new Error('no space left on device');
}

function checkRead(readBytes: number, { length }: Extent): void {
  if (readBytes < length) throw new Error('a spill file has been cut short');
}

/** Worker threads use the blocking calls, and the main thread the others. */
export class SpillFile {
  readonly #dir: string;
  readonly #countWritten: (bytes: number) => void;
  #descriptor: number | undefined;
  #end = 0;
  #extentCount = 0;
  /** The system gives a closed descriptor's number to the next file, so none is closed under a running call. */
  #runningCalls = 0;
  #isDisposed = false;

  constructor(dir: string, countWritten: (bytes: number) => void) {
    this.#dir = dir;
    this.#countWritten = countWritten;
  }

  appendSync(pieces: readonly Uint8Array[]): Extent {
    try {
      const extent = this.#claim(sumOf(pieces, (piece) => piece.length));
      if (extent.length > 0) checkWritten(writevSync(this.#descriptor!, pieces, extent.offset), extent);
      return extent;
    } catch (error) {
      throw failure(error);
    }
  }

  readSync(extent: Extent, target: Uint8Array): void {
    try {
      checkRead(readSync(this.#descriptor!, target, 0, extent.length, extent.offset), extent);
    } catch (error) {
      throw failure(error);
    }
  }

  append(bytes: Uint8Array): Promise<Extent> {
    return this.#keepingOpen(async () => {
      const extent = this.#claim(bytes.length);
      checkWritten((await writevAsync(this.#descriptor!, [bytes], extent.offset)).bytesWritten, extent);
      return extent;
    });
  }

  /** Into a buffer of its own, which may be transferred. */
  read(extent: Extent): Promise<Uint8Array> {
    return this.#keepingOpen(async () => {
      const bytes = Buffer.allocUnsafeSlow(extent.length);
      checkRead((await readAsync(this.#descriptor!, bytes, 0, extent.length, extent.offset)).bytesRead, extent);
      return bytes;
    });
  }

  /** This many extents will not be read again. */
  release(extentCount = 1): void {
    this.#extentCount -= extentCount;
    this.#closeIfUnused();
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#closeIfUnused();
  }

  #claim(length: number): Extent {
    if (this.#descriptor === undefined) {
      const path = join(this.#dir, randomUUID() + EXTENSION);
      mkdirSync(this.#dir, { recursive: true });
      this.#descriptor = openSync(path, 'wx+', 0o600);
      this.#end = 0;
      unlinkSync(path);
    }
    this.#extentCount++;
    this.#end += length;
    this.#countWritten(length);
    return { offset: this.#end - length, length };
  }

  async #keepingOpen<T>(call: () => Promise<T>): Promise<T> {
    this.#runningCalls++;
    try {
      if (this.#isDisposed) throw new Error('the query has ended');
      return await call();
    } catch (error) {
      throw failure(error);
    } finally {
      this.#runningCalls--;
      this.#closeIfUnused();
    }
  }

  #closeIfUnused(): void {
    if (this.#descriptor === undefined || this.#runningCalls > 0) return;
    if (this.#extentCount > 0 && !this.#isDisposed) return;
    closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}
