import type { CatalogState, Edit } from '#compiler/schema/state';
import { refused } from '#shared/errors';

const LABEL = /^[-\w:]{1,128}$/;

/** Makes a retried load safe: a label is used by at most one load that succeeds, per database. */
export class Labels {
  readonly #catalog: CatalogState;
  readonly #running = new Set<string>();

  constructor(catalog: CatalogState) {
    this.#catalog = catalog;
  }

  statusOf(databaseId: number, name: string): 'RUNNING' | 'FINISHED' | undefined {
    if (!LABEL.test(name))
      throw refused(`A label has up to 128 letters, digits, '-', '_' and ':'; '${name.slice(0, 140)}' is none`);
    return this.#catalog.hasLabel(databaseId, name)
      ? 'FINISHED'
      : this.#running.has(`${databaseId} ${name}`)
        ? 'RUNNING'
        : undefined;
  }

  /** `load` gets the edits to commit along with its rows. If it fails, the label is free again. */
  async using<T>(databaseId: number, name: string | undefined, load: (edits: () => Edit[]) => Promise<T>): Promise<T> {
    if (name === undefined) return load(() => []);
    if (this.statusOf(databaseId, name)) throw refused(`Label [${name}] has already been used`);
    const key = `${databaseId} ${name}`;
    this.#running.add(key);
    try {
      return await load(() => [{ op: 'label', label: { databaseId, name, atMs: Date.now() } }]);
    } finally {
      this.#running.delete(key);
    }
  }
}
