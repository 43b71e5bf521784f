import { type Deferred, deferred, getOrCreate } from '#shared/collections';
import type { ExchangeRoute } from '#shared/plan/fragments';
import type { MemoryBudget } from '../engine/memory.ts';

interface Frame {
  readonly bytes: Uint8Array;
  readonly acknowledge: (bytes: number) => void;
}

export interface TakenFrames {
  readonly frames: readonly Uint8Array[];
  readonly isLast: boolean;
}

const MAX_FRAMES_PER_TAKE = 8;

/**
 * The frames that one exchange has brought to this backend, by slot.
 *
 * A gather has one reader, so credit is granted as it reads and a slow reader slows the senders. The slots of other
 * exchanges are worked off one after another: their frames must be accepted as they come, or a sender blocked on a
 * later slot would starve the current one. They count against the query's memory limit instead.
 */
export class Inbox {
  readonly #kind: ExchangeRoute['kind'];
  readonly #budget: MemoryBudget;
  readonly #slots = new Map<number, Frame[]>();
  #openSenders: number;
  #changed: Deferred<void> = deferred();

  constructor(route: ExchangeRoute, budget: MemoryBudget) {
    this.#kind = route.kind;
    this.#budget = budget;
    this.#openSenders = route.kind === 'keep' ? 1 : route.senders.length;
  }

  put(slot: number, bytes: Uint8Array, acknowledge: Frame['acknowledge']): void {
    this.#budget.take(bytes.length);
    this.#framesOf(slot).push({ bytes, acknowledge });
    if (this.#kind !== 'gather') acknowledge(bytes.length);
    this.#wake();
  }

  endSender(): void {
    this.#openSenders--;
    this.#wake();
  }

  /** A broadcast's frames stay for the other drivers, and a shared result's for the other readers. */
  async take(slot: number, taken: number): Promise<TakenFrames> {
    const waiting = this.#framesOf(slot);
    const stays = this.#kind === 'broadcast' || this.#kind === 'keep';
    const start = stays ? taken : 0;
    while (waiting.length <= start && this.#openSenders > 0) await this.#changed.promise;
    const isLast = this.#openSenders === 0 && waiting.length <= start + MAX_FRAMES_PER_TAKE;
    if (stays)
      return {
        frames: waiting.slice(start, start + MAX_FRAMES_PER_TAKE).map(({ bytes }) => new Uint8Array(bytes)),
        isLast,
      };
    const frames = waiting.splice(0, MAX_FRAMES_PER_TAKE).map(({ bytes, acknowledge }) => {
      this.#budget.giveBack(bytes.length);
      if (this.#kind === 'gather') acknowledge(bytes.length);
      return bytes;
    });
    return { frames, isLast };
  }

  #framesOf(slot: number): Frame[] {
    return getOrCreate(this.#slots, this.#kind === 'broadcast' ? 0 : slot, () => []);
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
