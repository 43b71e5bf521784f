import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { refused } from '#shared/errors';
import type { DataFolder } from '#shared/process/data-folder';
import type { Logger } from '#shared/process/log';
import { Journal, readJournal } from './journal.ts';
import { CatalogState, type Edit } from './state.ts';

/** The catalog of a running FE: a commit is on disk before anyone sees it. */
export class Catalog extends CatalogState {
  readonly clusterId: string;
  readonly #journal: Journal;
  readonly #log: Logger;
  onCommit: () => void = () => {};

  constructor(folder: DataFolder, log: Logger) {
    super();
    const path = join(folder.dir, 'journal');
    if (!existsSync(path)) {
      // Starting empty would make every rowset on the backends look like garbage.
      if (folder.manifest.clusterId)
        throw refused(`The journal ${path} is missing. Nothing was changed; restore the folder from a copy`);
      Journal.create(path, this.snapshot());
    }
    const { records, validBytes, tornBytes } = readJournal(path);
    for (const edits of records) super.commit(edits);
    if (tornBytes > 0) log.warn({ tornBytes }, 'dropping the torn tail of the journal');
    folder.update({ clusterId: folder.manifest.clusterId ?? randomUUID() });
    this.clusterId = folder.manifest.clusterId!;
    this.#journal = new Journal(path, validBytes);
    this.#log = log;
  }

  override commit(edits: readonly Edit[]): void {
    if (edits.length === 0) return;
    this.#journal.append([...edits, { op: 'ids', next: this.nextId }]);
    super.commit(edits);
    try {
      if (this.#journal.wantsSnapshot) this.#journal.replaceWith(this.snapshot());
    } catch (error) {
      this.#log.warn(error, 'the journal could not be compacted');
    }
    this.onCommit();
  }

  /** An empty last record, so that later damage to the last real one is not taken for a torn tail. */
  seal(): void {
    try {
      this.#journal.append([]);
    } catch (error) {
      this.#log.warn(error, 'the journal could not be sealed');
    }
  }
}
