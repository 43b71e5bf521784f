/** Holds back the writes to a table while all its rows are written again. */

import { deferred } from '#shared/collections';
import { ColoError } from '#shared/errors';
import { unlessAborted } from './rewrite-locks.ts';

/** A write has waited at a gate, so its plan is out of date. */
export class StalePlanError extends ColoError {
  constructor() {
    super('general', "Nothing was written: the type of one of the table's columns was being changed. Try again");
  }
}

export class WriteGates {
  /** By table id: resolves when the gate opens. */
  readonly #closed = new Map<number, Promise<void>>();

  isClosed(tableId: number): boolean {
    return this.#closed.has(tableId);
  }

  /** The caller holds the table's rewrite lock, so the gate is open. */
  async closing<T>(tableId: number, rewrite: () => Promise<T>): Promise<T> {
    const opened = deferred();
    this.#closed.set(tableId, opened.promise);
    try {
      return await rewrite();
    } finally {
      this.#closed.delete(tableId);
      opened.resolve();
    }
  }

  /** Await it before a write is planned. */
  async opened(tableId: number, signal?: AbortSignal): Promise<void> {
    while (this.isClosed(tableId)) await unlessAborted(this.#closed.get(tableId)!, signal);
  }
}
