/** A file's bytes, readable more than once. Pipes and gzip are first unpacked into a temporary file. */
import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { messageOf, systemCodeOf } from '#shared/errors';
import { refusedAt } from './source.ts';

/** Small, so that a chunk's rows are garbage before the collector has to move them. */
const CHUNK_BYTES = 64 * 1024;
const READ_BYTES = 1024 * 1024;

export class Input {
  readonly name: string;
  readonly size: number;
  readonly wasGzipped: boolean;
  readonly #file: FileHandle;

  private constructor(name: string, file: FileHandle, size: number, wasGzipped: boolean) {
    this.name = name;
    this.#file = file;
    this.size = size;
    this.wasGzipped = wasGzipped;
  }

  static async open(path: string): Promise<Input> {
    const name = path === '-' ? 'stdin' : path;
    try {
      const input = path === '-' ? await Input.#spool(name, process.stdin, false) : await Input.#openPath(path);
      if ((await input.slice(0, 2)).toString('hex') !== '1f8b') return input;
      const gunzip = createGunzip({ chunkSize: READ_BYTES });
      // A failure on either side surfaces where `gunzip` is read.
      pipeline(input.chunks(), gunzip).catch(() => {});
      return await Input.#spool(name, gunzip, true).finally(() => input.close());
    } catch (error) {
      const code = systemCodeOf(error) ?? '';
      const causes: Record<string, string> = { ENOENT: 'no such file', EISDIR: 'it is a folder; name its files' };
      const cause = code.startsWith('Z_') ? `the gzip data is cut off or damaged (${messageOf(error)})` : causes[code];
      throw refusedAt(name, undefined, cause ?? messageOf(error));
    }
  }

  static async #openPath(path: string): Promise<Input> {
    const file = await open(path);
    const stats = await file.stat();
    return stats.isFile()
      ? new Input(path, file, stats.size, false)
      : Input.#spool(path, file.createReadStream(), false);
  }

  static async #spool(name: string, chunks: AsyncIterable<Buffer>, wasGzipped: boolean): Promise<Input> {
    const path = join(tmpdir(), `colo-load-${randomUUID()}`);
    const file = await open(path, 'wx+', 0o600);
    try {
      // Without a name, the file goes when the process does, however that ends.
      await unlink(path);
      for await (const chunk of chunks) await file.appendFile(chunk);
      return new Input(name, file, (await file.stat()).size, wasGzipped);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** The buffer is the caller's, and has its memory to itself. */
  slice(start: number, end: number): Promise<Buffer<ArrayBuffer>> {
    return this.#fill(Buffer.allocUnsafeSlow(Math.max(0, Math.min(end, this.size) - start)), start);
  }

  /** Each chunk is the caller's to keep. */
  async *chunks(): AsyncGenerator<Buffer> {
    for (let start = 0; start < this.size; start += READ_BYTES) yield await this.slice(start, start + READ_BYTES);
  }

  /** Each chunk is valid only until the next is asked for. Fresh buffers would keep the garbage collector busy. */
  async *reusedChunks(start = 0): AsyncGenerator<Buffer> {
    const buffer = Buffer.allocUnsafeSlow(Math.min(READ_BYTES, this.size));
    for (let position = start; position < this.size; position += READ_BYTES) {
      const block = await this.#fill(buffer.subarray(0, this.size - position), position);
      for (let at = 0; at < block.length; at += CHUNK_BYTES) yield block.subarray(at, at + CHUNK_BYTES);
    }
  }

  async #fill(buffer: Buffer<ArrayBuffer>, start: number): Promise<Buffer<ArrayBuffer>> {
    for (let filled = 0; filled < buffer.length; ) {
      const { bytesRead } = await this.#file.read(buffer, filled, buffer.length - filled, start + filled);
      if (bytesRead === 0) throw refusedAt(this.name, undefined, 'the file shrank while it was being read');
      filled += bytesRead;
    }
    return buffer;
  }

  /** For a library that reads at positions of its own, and closes what it is given. */
  borrowHandle(): FileHandle {
    const file = this.#file;
    return { fd: file.fd, stat: () => file.stat(), read: file.read.bind(file), close: async () => {} } as FileHandle;
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}
