import type { MemoryBudget } from '../engine/memory-budget.ts';

/** Frames give way before operators do, since a frame costs less to spill than a hash table. */
const FRAMES_GIVE_WAY_SHARE = 0.5;
const QUERY_SHARE = 1 / 4;
/** For all queries of a backend. It holds the shuffles of the `peers` benchmark. */
const MAX_WAITING_BYTES = 256 * 1024 * 1024;

let waitingBytesOfAllQueries = 0;

/** Decides which of a query's frames may wait for their reader in memory. The others wait on disk. */
export class WaitingRoom {
  readonly #budget: MemoryBudget;
  #bytes = 0;

  constructor(budget: MemoryBudget) {
    this.#budget = budget;
  }

  tryEnter(bytes: number): boolean {
    const hasRoom =
      waitingBytesOfAllQueries + bytes <= MAX_WAITING_BYTES &&
      this.#bytes + bytes <= this.#budget.capacityBytes * QUERY_SHARE &&
      this.#budget.isWithin(FRAMES_GIVE_WAY_SHARE, bytes);
    if (!hasRoom) return false;
    this.#budget.take(bytes);
    this.#bytes += bytes;
    waitingBytesOfAllQueries += bytes;
    return true;
  }

  leave(bytes: number): void {
    this.#budget.giveBack(bytes);
    this.#bytes -= bytes;
    waitingBytesOfAllQueries -= bytes;
  }
}
