import type { Scope } from '../engine/memory.ts';
import type { MemoryBudget } from '../engine/memory-budget.ts';

/** The rest of the limit is for the batches and frames under way, and for those who cannot spill. */
const SPILLING_SHARE = 0.75;
/** Batches take this much whatever the limit is, so a small limit leaves them a larger share. */
const BATCHES_BYTES = 12 * 1024 * 1024;
const LEAST_SPILLING_SHARE = 0.4;
/** An operator that needs so little never spills, so that each makes headway however much the others hold. */
const GUARANTEED_SHARE = 1 / 32;
const MAX_GUARANTEED_BYTES = 8 * 1024 * 1024;

/** How many times its size a hash table needs on top when it grows: its old slots live until the new ones are filled. */
export const TABLE_GROWTH = 1.5;

/** The memory that one operator may still need for the rows that it holds. It lapses with its scope. */
export class Reservation {
  readonly #budget: MemoryBudget;
  readonly #guaranteedBytes: number;
  readonly #share: number;
  #bytes = 0;

  constructor(scope: Scope) {
    this.#budget = scope.budget;
    this.#guaranteedBytes = Math.min(MAX_GUARANTEED_BYTES, scope.budget.capacityBytes * GUARANTEED_SHARE);
    this.#share = Math.max(
      LEAST_SPILLING_SHARE,
      Math.min(SPILLING_SHARE, 1 - BATCHES_BYTES / scope.budget.capacityBytes),
    );
    scope.onDispose(() => this.release());
  }

  /** Reserves `bytes` in place of the last amount, and says whether the operator may take in more rows. */
  hasRoomAfter(bytes: number): boolean {
    const isSmall = bytes <= this.#guaranteedBytes;
    this.#set(isSmall ? 0 : Math.ceil(bytes));
    return isSmall || this.#budget.isWithin(this.#share);
  }

  release(): void {
    this.#set(0);
  }

  #set(bytes: number): void {
    if (bytes !== this.#bytes) this.#budget.reserve(bytes - this.#bytes);
    this.#bytes = bytes;
  }
}
