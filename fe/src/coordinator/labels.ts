import { LRUCache } from 'lru-cache';
import type { CatalogState, Edit } from '#compiler/schema/state';
import { refused } from '#shared/errors';

const LABEL = /^[-\w:]{1,128}$/;
const MAX_REMEMBERED_FAILURES = 10_000;

/** The write that holds a label, in one of Doris's states of a transaction. */
export interface LabelHolder {
  readonly label: string;
  readonly state: 'PREPARE' | 'PRECOMMITTED' | 'VISIBLE' | 'ABORTED';
  /** An INSERT has none. */
  readonly transactionId?: number;
  /** Set while a Stream Load runs. It resolves once the label is free or the load has gone on to its next state. */
  readonly cancel?: () => Promise<void>;
}

export const labelEdit = (databaseId: number, name: string, transactionId?: number): Edit => ({
  op: 'label',
  label: { databaseId, name, atMs: Date.now(), transactionId },
});

/** Makes a retried load safe: a label is used by at most one load that succeeds, per database. */
export class Labels {
  readonly #catalog: CatalogState;
  /** By database id and name, as are the failures. */
  readonly #running = new Map<string, LabelHolder>();
  readonly #failed = new LRUCache<string, LabelHolder>({ max: MAX_REMEMBERED_FAILURES });

  constructor(catalog: CatalogState) {
    this.#catalog = catalog;
  }

  /** The latest write with this label. One that is ABORTED has left it free. */
  find(databaseId: number, label: string): LabelHolder | undefined {
    if (!LABEL.test(label))
      throw refused(`A label has up to 128 letters, digits, '-', '_' and ':'; '${label.slice(0, 140)}' is none`);
    const key = `${databaseId} ${label}`;
    const finished = this.#catalog.labels.get(key);
    if (finished) return { label, state: 'VISIBLE', transactionId: finished.transactionId };
    return (
      this.#precommitted(databaseId).find((holder) => holder.label === label) ??
      this.#running.get(key) ??
      this.#failed.get(key)
    );
  }

  findTransaction(databaseId: number, id: number): LabelHolder | undefined {
    const pending = this.#precommitted(databaseId).find(({ transactionId }) => transactionId === id);
    if (pending) return pending;
    for (const { databaseId: owner, name, transactionId } of this.#catalog.labels.values())
      if (transactionId === id && owner === databaseId) return { label: name, state: 'VISIBLE', transactionId };
    return [...this.#running, ...this.#failed.entries()].find(
      ([key, { label, transactionId }]) => transactionId === id && key === `${databaseId} ${label}`,
    )?.[1];
  }

  noteFailure(databaseId: number, label: string, transactionId: number | undefined): void {
    this.#failed.set(`${databaseId} ${label}`, { label, state: 'ABORTED', transactionId });
  }

  /** `load` gets the edits to commit along with its rows. If it fails, the label is free again. */
  async using<T>(
    databaseId: number,
    label: string | undefined,
    load: (edits: () => Edit[]) => Promise<T>,
    { transactionId, cancel }: Pick<LabelHolder, 'transactionId' | 'cancel'> = {},
  ): Promise<T> {
    if (label === undefined) return load(() => []);
    if ((this.find(databaseId, label)?.state ?? 'ABORTED') !== 'ABORTED')
      throw refused(`Label [${label}] has already been used`);
    const key = `${databaseId} ${label}`;
    this.#failed.delete(key);
    this.#running.set(key, { label, state: 'PREPARE', transactionId, cancel });
    try {
      return await load(() => [labelEdit(databaseId, label, transactionId)]);
    } catch (error) {
      this.noteFailure(databaseId, label, transactionId);
      throw error;
    } finally {
      this.#running.delete(key);
    }
  }

  #precommitted(databaseId: number): LabelHolder[] {
    return [...this.#catalog.pendingWrites.values()].flatMap(({ id, databaseId: owner, twoPhase }) =>
      twoPhase && owner === databaseId ? { label: twoPhase.label, state: 'PRECOMMITTED', transactionId: id } : [],
    );
  }
}
