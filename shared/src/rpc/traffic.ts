import { getOrCreate } from '../collections.ts';
import type { Traffic, TrafficKind } from '../plan/fragments.ts';

/** Adds up the bytes that one process's sockets carried for one query. */
export class TrafficLog {
  readonly #from: number;
  readonly #entries = new Map<string, Traffic & { bytes: number; rows: number }>();

  constructor(from: number) {
    this.#from = from;
  }

  /** A `count` callback for one message. */
  counter(kind: TrafficKind, to: number, exchangeId?: number, rows = 0): (bytes: number) => void {
    return (bytes) => {
      const entry = getOrCreate(this.#entries, `${kind} ${to} ${exchangeId}`, () => ({
        kind,
        exchangeId,
        from: this.#from,
        to,
        bytes: 0,
        rows: 0,
      }));
      entry.bytes += bytes;
      entry.rows += rows;
    };
  }

  entries(): Traffic[] {
    return [...this.#entries.values()];
  }
}
