/** A backend's rowset files and their trash. The FE decides which of them count; this is only a place to keep them. */
import { mkdirSync } from 'node:fs';
import { readFile, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { ColoError, messageOf, refused } from '#shared/errors';
import type { RowsetFile } from '#shared/plan/load';
import type { Inventory, Removals, StoredRowset, TrashedRowset } from '#shared/rpc/api';
import { RowsetFolder } from './rowset-folder.ts';

const SCRUB_INTERVAL_MS = 3000;
const SCRUB_BYTES = 64 * 1024 * 1024;

export class RowsetStore {
  readonly #rowsets: RowsetFolder;
  readonly #trash: RowsetFolder;
  #scrubbedAtMs = Date.now();

  constructor(dataDir: string) {
    this.#rowsets = new RowsetFolder(join(dataDir, 'rowsets'));
    this.#trash = new RowsetFolder(join(dataDir, 'trash'));
    mkdirSync(this.dir, { recursive: true });
  }

  get dir(): string {
    return this.#rowsets.dir;
  }

  /** Removes what a crash left half written. Call it before any write. */
  async removeUnfinished(): Promise<void> {
    await Promise.all([this.#rowsets.removeUnfinished(), this.#trash.removeUnfinished()]);
  }

  /** A path for a file that the next start removes. */
  temporaryPath(): string {
    return this.#rowsets.temporaryPath();
  }

  /** When this resolves, the file survives a crash. */
  async write(tabletId: number, rowset: RowsetFile, bytes: Uint8Array): Promise<void> {
    try {
      await this.#rowsets.write({ tabletId, rowsetId: rowset.id }, bytes, rowset.checksum);
    } catch (error) {
      throw refused(`A rowset could not be written: ${messageOf(error)}`);
    }
  }

  async read(tabletId: number, rowset: RowsetFile): Promise<Uint8Array> {
    const file = { tabletId, rowsetId: rowset.id };
    const bytes = await readFile(this.#rowsets.path(file)).catch(() => undefined);
    if (bytes && crc32(bytes) === rowset.checksum) return bytes;
    throw new ColoError('badReplica', `Rowset ${rowset.id} of tablet ${tabletId} is missing or damaged`, file);
  }

  /** Now and then a listing also scrubs, so that damage is found in replicas that no query reads. */
  async list(): Promise<Inventory> {
    if (Date.now() - this.#scrubbedAtMs >= SCRUB_INTERVAL_MS) await this.#scrub();
    return { files: await this.#rowsets.list(), trash: await this.#listTrash() };
  }

  /** Returns the ids of the files that are in place with the given checksum, having taken them from the trash if need be. */
  async recover(wanted: readonly Required<StoredRowset>[]): Promise<string[]> {
    const rowsetIds: string[] = [];
    for (const file of wanted) {
      const isIn = async (folder: RowsetFolder): Promise<boolean> =>
        (await folder.check(file)).checksum === file.checksum;
      if (!(await isIn(this.#rowsets)) && (await isIn(this.#trash))) await this.#trash.moveTo(this.#rowsets, file);
      if (await isIn(this.#rowsets)) rowsetIds.push(file.rowsetId);
    }
    return rowsetIds;
  }

  /** Deletes first, since on a full disk there may be no room for the trash until then. */
  async remove({ deleted, purged, trashed }: Removals): Promise<void> {
    for (const file of deleted) await this.#rowsets.remove(file);
    for (const file of purged) await this.#trash.remove(file);
    for (const file of trashed) {
      // The file's time says since when it has been in the trash.
      await utimes(this.#rowsets.path(file), new Date(), new Date());
      await this.#rowsets.moveTo(this.#trash, file);
    }
  }

  async emptyTrash(): Promise<void> {
    for (const file of await this.#trash.list()) await this.#trash.remove(file);
  }

  async #listTrash(): Promise<TrashedRowset[]> {
    const entries = (await this.#trash.list()).map(async (file) => {
      const stats = await stat(this.#trash.path(file)).catch(() => undefined);
      return stats ? [{ ...file, bytes: stats.size, ageMs: Math.max(0, Date.now() - stats.mtimeMs) }] : [];
    });
    return (await Promise.all(entries)).flat();
  }

  async #scrub(): Promise<void> {
    let budgetBytes = SCRUB_BYTES;
    for (const file of await this.#rowsets.list())
      if (budgetBytes > 0) budgetBytes -= (await this.#rowsets.check(file)).readBytes;
    this.#scrubbedAtMs = Date.now();
  }
}
