/**
 * A process that decodes Parquet and Arrow for a backend, one file at a time.
 *
 * Their libraries trust the lengths in a file. One damaged byte can make them loop for minutes or exhaust the heap,
 * which ends a whole process even from a worker thread. A process of its own can be killed, and costs only its load.
 */
import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { type Deferred, deferred } from '#shared/collections';
import { messageOf, refused } from '#shared/errors';
import { LauncherChannel, type NoCalls } from '#shared/process/launcher-channel';
import type { DecodedBatch, DecodeRequest } from './columnar-batches.ts';
import type { DecoderApi } from './decoder-main.ts';

/** Long enough that a run of loads starts one process, and not one each. */
const IDLE_MS = 5000;

class DecoderChannel extends LauncherChannel<DecoderApi, NoCalls> {
  fail(cause: string): void {
    this.shutDown(refused(`The body cannot be read: ${cause}`));
  }
}

export class Decoder {
  static #idle: Decoder | undefined;

  readonly #process = fork(fileURLToPath(new URL('./decoder-main.js', import.meta.url)), [], {
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  readonly #channel = new DecoderChannel(this.#process, {});
  readonly #ended: Deferred<void> = deferred();
  #idleTimer: NodeJS.Timeout | undefined;

  private constructor() {
    const end = (cause: string): void => {
      this.#channel.fail(cause);
      this.#ended.resolve();
    };
    this.#process
      .on('error', (error) => end(`its decoder failed (${messageOf(error)})`))
      .on('exit', () => end('its decoder ended, so it is damaged, or a row group or batch is too large for memory'));
  }

  /** The caller must `release` or `kill` it. */
  static open(request: DecodeRequest): Decoder {
    const idle = Decoder.#idle;
    Decoder.#idle = undefined;
    const decoder = idle && !idle.#channel.isClosed ? idle : new Decoder();
    clearTimeout(decoder.#idleTimer);
    decoder.#channel.notify('open', request);
    return decoder;
  }

  next(): Promise<DecodedBatch | undefined> {
    return this.#channel.call('next', undefined);
  }

  /** For one that has reached the end of its file. */
  release(): void {
    void Decoder.#idle?.kill();
    Decoder.#idle = this;
    this.#idleTimer = setTimeout(() => this.kill(), IDLE_MS).unref();
  }

  /** Resolves once it has let go of its file. */
  kill(): Promise<void> {
    this.#channel.fail('its load has ended');
    this.#process.kill('SIGKILL');
    return this.#ended.promise;
  }
}
