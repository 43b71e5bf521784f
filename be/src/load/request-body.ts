import { rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { PassThrough, type Transform } from 'node:stream';
import { createGunzip, createInflate } from 'node:zlib';
import { ColoError, messageOf, refused } from '#shared/errors';
import { formatBytes } from '#shared/values/format';

/** A driver gets the body in parts of about this size, however the network cut it. */
const PART_BYTES = 1024 * 1024;

/** The body of one Stream Load request. It is read only as fast as the driver asks for it. */
export class RequestBody {
  receivedBytes = 0;
  readonly #request: IncomingMessage;
  readonly #invite: () => void;
  #readBytes = 0;
  #finishedReadsMs = 0;
  #readStartMs: number | undefined;
  #stream: Transform | undefined;
  #chunks: AsyncIterator<Buffer> | undefined;
  #spool: { readonly path: string; readonly written: Promise<void> } | undefined;

  /** `invite` tells a client that waits for `100 Continue` to go ahead. */
  constructor(request: IncomingMessage, invite: () => void) {
    this.#request = request;
    this.#invite = invite;
  }

  /** The time spent in waiting for the body and decompressing it, with that of a read which is still waiting. */
  get readMs(): number {
    return this.#finishedReadsMs + (this.#readStartMs === undefined ? 0 : performance.now() - this.#readStartMs);
  }

  /** Null at the end. Throws if the body is cut short, so that a part of a file is never taken for the whole. */
  async read(maxBytes: number): Promise<Uint8Array | null> {
    this.#chunks ??= this.#open()[Symbol.asyncIterator]();
    const chunks: Buffer[] = [];
    this.#readStartMs = performance.now();
    try {
      for (let bytes = 0; bytes < PART_BYTES; ) {
        const { value, done } = await this.#chunks.next();
        if (done) break;
        chunks.push(value);
        bytes += value.length;
        this.#readBytes += value.length;
      }
    } catch (error) {
      throw unreadable(error);
    } finally {
      this.#finishedReadsMs = this.readMs;
      this.#readStartMs = undefined;
    }
    if (this.#readBytes > maxBytes)
      throw refused(`The body holds more than the limit of ${formatBytes(maxBytes)}, set by streaming_load_max_mb`);
    if (chunks.length > 0) return Buffer.concat(chunks);
    // zlib stops quietly at the end of the compressed data, whatever follows it.
    const stream = this.#stream!;
    if ('bytesWritten' in stream && stream.bytesWritten !== this.receivedBytes)
      throw unreadable('other bytes follow the compressed data');
    return null;
  }

  async spool(path: string, maxBytes: number): Promise<string> {
    this.#spool = { path, written: writeFile(path, this.#parts(maxBytes)) };
    await this.#spool.written.catch((error) => Promise.reject(error instanceof ColoError ? error : unreadable(error)));
    return path;
  }

  async *#parts(maxBytes: number): AsyncGenerator<Uint8Array> {
    for (let part = await this.read(maxBytes); part; part = await this.read(maxBytes)) yield part;
  }

  /** Discards whatever was not read, so that the client gets to see the reply. */
  async close(): Promise<void> {
    this.#request.unpipe().resume();
    this.#stream?.destroy();
    if (!this.#spool) return;
    // A file that is still being opened would appear after its removal.
    await this.#spool.written.catch(() => {});
    await rm(this.#spool.path, { force: true });
  }

  #open(): Transform {
    const request = this.#request;
    const compression = String(request.headers.compress_type ?? '').toLowerCase();
    const options = { chunkSize: 256 * 1024, highWaterMark: PART_BYTES };
    const stream = compression.startsWith('gz')
      ? createGunzip(options)
      : compression === 'deflate'
        ? createInflate(options)
        : new PassThrough(options);
    const failIfCut = (): void => {
      if (!request.readableEnded) stream.destroy(new Error('the connection closed before the body ended'));
    };
    this.#stream = stream.on('error', () => {});
    if (request.destroyed) failIfCut();
    request.on('close', failIfCut).on('data', (chunk: Buffer) => {
      this.receivedBytes += chunk.length;
    });
    request.pipe(stream);
    this.#invite();
    return stream;
  }
}

function unreadable(error: unknown): ColoError {
  return refused(`The body could not be read: ${messageOf(error)}`);
}
