/** A backend's rowset files. The FE's catalog decides which of them count; this is only a place to keep them. */
import { mkdirSync } from 'node:fs';
import { open, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { ColoError, messageOf, refused } from '#shared/errors';
import type { RowsetFile } from '#shared/plan/load';
import type { RowsetRef, StoredRowset } from '#shared/rpc/api';
import { rowsetFileName, rowsetPath } from './rowset-names.ts';

const FILE_NAME = /^(\d+)\.([\w-]+)\.arrow$/;
const UNFINISHED = '.part';
const SCRUB_INTERVAL_MS = 3000;
const SCRUB_BYTES = 64 * 1024 * 1024;

export class RowsetStore {
  readonly dir: string;
  readonly #scrubbed = new Map<string, { readonly changedAtMs: number; readonly checksum?: number }>();
  #scrubbedAtMs = 0;
  #nextTemporary = 0;

  constructor(dataDir: string) {
    this.dir = join(dataDir, 'rowsets');
    mkdirSync(this.dir, { recursive: true });
  }

  /** Removes what a crash left half written. Call it before any write. */
  async removeUnfinished(): Promise<void> {
    for (const name of await readdir(this.dir)) if (name.endsWith(UNFINISHED)) await rm(join(this.dir, name));
  }

  /** A path for a file that the next start removes. */
  temporaryPath(): string {
    return join(this.dir, `${this.#nextTemporary++}${UNFINISHED}`);
  }

  /** When this resolves, the file survives a crash. */
  async write(tabletId: number, rowset: RowsetFile, bytes: Uint8Array): Promise<void> {
    const temporary = this.temporaryPath();
    try {
      await syncedAfter(temporary, 'w', bytes);
      const path = rowsetPath(this.dir, tabletId, rowset.id);
      await rename(temporary, path);
      this.#scrubbed.set(rowsetFileName(tabletId, rowset.id), {
        changedAtMs: (await stat(path)).ctimeMs,
        checksum: rowset.checksum,
      });
      await syncedAfter(this.dir, 'r');
    } catch (error) {
      await rm(temporary, { force: true });
      throw refused(`A rowset could not be written: ${messageOf(error)}`);
    }
  }

  async read(tabletId: number, rowset: RowsetFile): Promise<Uint8Array> {
    const bytes = await readFile(rowsetPath(this.dir, tabletId, rowset.id)).catch(() => undefined);
    if (bytes && crc32(bytes) === rowset.checksum) return bytes;
    throw new ColoError('badReplica', `Rowset ${rowset.id} of tablet ${tabletId} is missing or damaged`, {
      tabletId,
      rowsetId: rowset.id,
    });
  }

  /** Now and then a listing also scrubs, so that damage is found in replicas that no query reads. */
  async list(): Promise<StoredRowset[]> {
    const names = (await readdir(this.dir)).filter((name) => FILE_NAME.test(name));
    if (Date.now() - this.#scrubbedAtMs >= SCRUB_INTERVAL_MS) await this.#scrub(names);
    return names.map((name) => {
      const [, tabletId, rowsetId] = FILE_NAME.exec(name)!;
      return { tabletId: Number(tabletId), rowsetId: rowsetId!, checksum: this.#scrubbed.get(name)?.checksum };
    });
  }

  async remove(rowsets: readonly RowsetRef[]): Promise<void> {
    for (const { tabletId, rowsetId } of rowsets) {
      await rm(rowsetPath(this.dir, tabletId, rowsetId), { force: true });
      this.#scrubbed.delete(rowsetFileName(tabletId, rowsetId));
    }
  }

  /** Reads the files that this process has not seen, or that have changed since, up to a bound. */
  async #scrub(names: readonly string[]): Promise<void> {
    let budgetBytes = SCRUB_BYTES;
    for (const name of names) {
      const path = join(this.dir, name);
      const stats = await stat(path).catch(() => undefined);
      if (!stats || stats.ctimeMs === this.#scrubbed.get(name)?.changedAtMs || budgetBytes <= 0) continue;
      budgetBytes -= stats.size;
      const checksum = await readFile(path).then(crc32, () => undefined);
      this.#scrubbed.set(name, { changedAtMs: stats.ctimeMs, checksum });
    }
    this.#scrubbedAtMs = Date.now();
  }
}

async function syncedAfter(path: string, flags: string, bytes?: Uint8Array): Promise<void> {
  const file = await open(path, flags);
  try {
    if (bytes) await file.writeFile(bytes);
    await file.sync();
  } finally {
    await file.close();
  }
}
