/** A backend's rowset files. The FE's catalog decides which of them count; this is only a place to keep them. */
import { mkdirSync } from 'node:fs';
import { open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { ColoError, messageOf, refused } from '#shared/errors';
import type { RowsetFile } from '#shared/plan/load';
import type { RowsetRef } from '#shared/rpc/api';
import { rowsetPath } from './rowset-format.ts';

const FILE_NAME = /^(\d+)\.([\w-]+)\.arrow$/;
const UNFINISHED = '.part';

export class RowsetStore {
  readonly dir: string;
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
      await rename(temporary, rowsetPath(this.dir, tabletId, rowset.id));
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

  async list(): Promise<RowsetRef[]> {
    return (await readdir(this.dir)).flatMap((name) => {
      const match = FILE_NAME.exec(name);
      return match ? [{ tabletId: Number(match[1]), rowsetId: match[2]! }] : [];
    });
  }

  async remove(rowsets: readonly RowsetRef[]): Promise<void> {
    for (const { tabletId, rowsetId } of rowsets) await rm(rowsetPath(this.dir, tabletId, rowsetId), { force: true });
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
