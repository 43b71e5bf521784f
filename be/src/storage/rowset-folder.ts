/** A folder of rowset files, and what this process has learnt of each by writing or reading it. */
import { createReadStream } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { systemCodeOf } from '#shared/errors';
import { syncDirectory } from '#shared/process/durable-files';
import type { RowsetRef, StoredRowset } from '#shared/rpc/api';
import { parseRowsetFileName, rowsetPath } from './rowset-names.ts';

const UNFINISHED = '.part';

async function checksumOfFile(path: string): Promise<number> {
  let checksum = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) checksum = crc32(chunk, checksum);
  return checksum;
}

export class RowsetFolder {
  readonly dir: string;
  /** By path. */
  readonly #checked = new Map<string, { readonly changedAtMs: number; readonly checksum?: number }>();
  #nextTemporary = 0;

  constructor(dir: string) {
    this.dir = dir;
  }

  path({ tabletId, rowsetId }: RowsetRef): string {
    return rowsetPath(this.dir, tabletId, rowsetId);
  }

  /** A path for a file that the next start removes. */
  temporaryPath(): string {
    return join(this.dir, `${this.#nextTemporary++}${UNFINISHED}`);
  }

  /** Removes what a crash left half written. Call it before any write. */
  async removeUnfinished(): Promise<void> {
    for (const name of await this.#names()) if (name.endsWith(UNFINISHED)) await rm(join(this.dir, name));
  }

  /** Files with other names are not Colo's, and are never touched. */
  async list(): Promise<StoredRowset[]> {
    const files = (await this.#names()).flatMap((name) => parseRowsetFileName(name) ?? []);
    return files.map((file) => ({ ...file, checksum: this.#checked.get(this.path(file))?.checksum }));
  }

  /** When this resolves, the file survives a crash. */
  async write(file: RowsetRef, bytes: Uint8Array, checksum?: number): Promise<void> {
    const [temporary, path] = [this.temporaryPath(), this.path(file)];
    try {
      await writeFile(temporary, bytes, { flush: true });
      await rename(temporary, path);
    } catch (error) {
      await rm(temporary, { force: true });
      throw error;
    }
    if (checksum !== undefined) this.#checked.set(path, { changedAtMs: (await stat(path)).ctimeMs, checksum });
    await syncDirectory(this.dir);
  }

  /** Reads the file if this process has not seen it, or if it has changed since. An unreadable one has no checksum. */
  async check(file: RowsetRef): Promise<{ checksum?: number; readBytes: number }> {
    const path = this.path(file);
    const stats = await stat(path).catch(() => undefined);
    const known = this.#checked.get(path);
    if (!stats) return { readBytes: 0 };
    if (stats.ctimeMs === known?.changedAtMs) return { checksum: known.checksum, readBytes: 0 };
    const checksum = await checksumOfFile(path).catch(() => undefined);
    this.#checked.set(path, { changedAtMs: stats.ctimeMs, checksum });
    return { checksum, readBytes: stats.size };
  }

  async remove(file: RowsetRef): Promise<void> {
    await rm(this.path(file), { force: true });
    this.#checked.delete(this.path(file));
  }

  async moveTo(target: RowsetFolder, file: RowsetRef): Promise<void> {
    await mkdir(target.dir, { recursive: true });
    try {
      await rename(this.path(file), target.path(file));
    } catch (error) {
      // One of the folders is a volume of its own.
      if (systemCodeOf(error) !== 'EXDEV') throw error;
      await target.write(file, await readFile(this.path(file)));
    }
    target.#checked.delete(target.path(file));
    await this.remove(file);
  }

  async #names(): Promise<string[]> {
    return readdir(this.dir).catch((error) => (systemCodeOf(error) === 'ENOENT' ? [] : Promise.reject(error)));
  }
}
