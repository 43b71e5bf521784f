import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CatalogState, type Edit } from '#compiler/schema/state';
import { type ColoError, refused } from '#shared/errors';
import type { DataFolder } from '#shared/process/data-folder';
import type { Logger } from '#shared/process/log';
import { Journal, readJournal } from './journal.ts';
import { upgraded } from './upgrade.ts';

/**
 * - `change` alters rows or definitions, and so advances the catalog's position.
 * - `removal` is a change that leads to free space, so it may use the journal's reserve on a full disk.
 * - `upkeep` records where backends and replicas are. A catalog without it finds that out again, and loses nothing.
 */
export type CommitKind = 'change' | 'removal' | 'upkeep';

/** The catalog of a running FE: a commit is on disk before anyone sees it. */
export class Catalog extends CatalogState {
  readonly clusterId: string;
  /** Tells this FE process from every other. */
  readonly runId = Date.now().toString(36) + randomBytes(2).toString('hex');
  /** Set once a backend has shown that this catalog is out of date. Nothing is committed while it is. */
  staleness: ColoError | undefined;
  readonly #journal: Journal;
  readonly #log: Logger;
  readonly #observers: (() => void)[] = [];
  #isSealed: boolean;

  constructor(folder: DataFolder, log: Logger) {
    super();
    const path = join(folder.dir, 'journal');
    if (!existsSync(path)) {
      // Starting empty would make every rowset on the backends look like garbage.
      if (folder.manifest.clusterId)
        throw refused(`The journal ${path} is missing. Nothing was changed; restore the folder from a copy`);
      Journal.create(path, this.snapshot());
    }
    const { records, snapshotBytes, validBytes, tornBytes } = readJournal(path);
    for (const edits of records) super.commit(edits.map(upgraded));
    if (tornBytes > 0) log.warn({ tornBytes }, 'dropping the torn tail of the journal');
    folder.update({ clusterId: folder.manifest.clusterId ?? randomUUID() });
    this.clusterId = folder.manifest.clusterId!;
    this.#journal = new Journal(path, validBytes, snapshotBytes);
    this.#log = log;
    this.#isSealed = records.at(-1)!.length === 0;
  }

  onCommit(observer: () => void): void {
    this.#observers.push(observer);
  }

  override commit(edits: readonly Edit[], kind: CommitKind = 'change'): void {
    // Even with no edits: DROP ... IF EXISTS might have had some in the latest catalog.
    if (this.staleness) throw this.staleness;
    if (edits.length === 0) return;
    const record: Edit[] = [...edits, { op: 'ids', next: this.nextId }];
    if (kind !== 'upkeep') record.push(this.#nextPosition());
    this.#journal.append(record, kind === 'removal');
    this.#isSealed = false;
    super.commit(record);
    try {
      if (this.#journal.wantsSnapshot) this.#journal.replaceWith(this.snapshot());
    } catch (error) {
      this.#log.warn(error, 'the journal could not be compacted');
    }
    for (const observer of this.#observers) observer();
  }

  /** For upkeep that must take effect even on a full disk, and that every start of the FE does again. */
  commitOrKeepInMemory(edits: readonly Edit[]): void {
    try {
      this.commit(edits, 'upkeep');
    } catch (error) {
      this.#log.warn(error, 'a change is kept in memory only');
      super.commit(edits);
    }
  }

  /** An empty last record, so that later damage to the last real one is not taken for a torn tail. */
  seal(): void {
    try {
      if (!this.#isSealed && !this.staleness) this.#journal.append([]);
    } catch (error) {
      this.#log.warn(error, 'the journal could not be sealed');
    }
  }

  #nextPosition(): Edit {
    const { runId, position } = this;
    const changeCount = position?.runId === runId ? position.changeCount + 1 : 1;
    return { op: 'position', position: { runId, changeCount, atMs: Date.now() } };
  }
}
