import type { Piscina } from 'piscina';
import type { MemoryBudget } from './engine/memory-budget.ts';
import type { Destinations } from './exchange/query-links.ts';
import type { RequestBody } from './load/request-body.ts';

/** What a running query needs from its backend. */
export interface Services extends Destinations {
  readonly pool: Piscina;
  readonly threads: number;
  /** Of all the backend's queries together. */
  readonly budget: MemoryBudget;
  /** The bodies of the Stream Load requests that this backend is receiving. */
  readonly bodies: ReadonlyMap<number, RequestBody>;
}
