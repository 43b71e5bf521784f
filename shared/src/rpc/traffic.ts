import { getOrCreate } from '../collections.ts';
import type { Traffic, TrafficKind } from '../plan/fragments.ts';

export interface PeerTotal {
  /** `copy` is a rowset fetched for repair or balance. */
  readonly kind: TrafficKind | 'copy';
  readonly peerId: number;
  bytes: number;
}

const totals = new Map<string, PeerTotal>();

/** Since this process started, over all queries. */
export const peerTotals = (): Iterable<PeerTotal> => totals.values();

export const peerTotal = (kind: PeerTotal['kind'], peerId: number): PeerTotal =>
  getOrCreate(totals, `${kind} ${peerId}`, () => ({ kind, peerId, bytes: 0 }));

/** Adds up the bytes that one process's sockets carried for one query. */
export class TrafficLog {
  readonly #from: number;
  readonly #entries = new Map<string, { entry: Traffic & { bytes: number; rows: number }; total: PeerTotal }>();

  constructor(from: number) {
    this.#from = from;
  }

  /** A `count` callback for one message. */
  counter(kind: TrafficKind, to: number, exchangeId?: number, rows = 0): (bytes: number) => void {
    return (bytes) => {
      const { entry, total } = getOrCreate(this.#entries, `${kind} ${to} ${exchangeId}`, () => ({
        entry: { kind, exchangeId, from: this.#from, to, bytes: 0, rows: 0 },
        total: peerTotal(kind, to),
      }));
      entry.bytes += bytes;
      entry.rows += rows;
      total.bytes += bytes;
    };
  }

  entries(): Traffic[] {
    return [...this.#entries.values()].map(({ entry }) => entry);
  }
}
