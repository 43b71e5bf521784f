/**
 * How much memory a query and a backend may use, and when those who can spill to disk should.
 *
 * A budget counts what is allocated, and refuses more at its limit. It also counts what operators have *reserved*: the
 * bytes that they may still need for the rows that they hold. Spilling starts when the two together near the limit.
 */
import { ColoError } from '#shared/errors';
import { formatBytes } from '#shared/values/format';

const USED = 0;
const PEAK = 1;
const RESERVED = 2;

/** What a thread needs to share a budget with the others. */
export interface SharedBudget {
  readonly limitBytes: number;
  readonly counters: BigInt64Array;
  readonly parent?: SharedBudget;
}

/** The memory of one query on one backend, or of all its queries, counted across threads. */
export class MemoryBudget implements SharedBudget {
  readonly limitBytes: number;
  readonly counters: BigInt64Array;
  /** For a query, its backend's. */
  readonly parent: MemoryBudget | undefined;

  constructor(
    limitBytes: number,
    parent?: MemoryBudget,
    counters: BigInt64Array = new BigInt64Array(new SharedArrayBuffer(24)),
  ) {
    this.limitBytes = limitBytes;
    this.parent = parent;
    this.counters = counters;
  }

  static from({ limitBytes, parent, counters }: SharedBudget): MemoryBudget {
    return new MemoryBudget(limitBytes, parent && MemoryBudget.from(parent), counters);
  }

  get usedBytes(): number {
    return Number(Atomics.load(this.counters, USED));
  }

  get peakBytes(): number {
    return Number(Atomics.load(this.counters, PEAK));
  }

  /** The most that the query could have if it ran alone. Buffers are sized by it. */
  get capacityBytes(): number {
    return Math.min(this.limitBytes, this.parent?.limitBytes ?? Infinity);
  }

  take(bytes: number): void {
    const used = this.#add(USED, bytes);
    const usedByAll = this.parent ? this.parent.#add(USED, bytes) : 0;
    if (used > this.limitBytes || usedByAll > (this.parent?.limitBytes ?? 0)) {
      this.giveBack(bytes);
      throw new ColoError(
        'memoryLimit',
        used > this.limitBytes
          ? `MEM_LIMIT_EXCEEDED: the query needs more memory on one backend than exec_mem_limit (${formatBytes(this.limitBytes)})`
          : `MEM_LIMIT_EXCEEDED: the queries on one backend together need more memory than its --mem-limit-mb (${formatBytes(this.parent!.limitBytes)})`,
      );
    }
    if (used > this.peakBytes) Atomics.store(this.counters, PEAK, BigInt(used));
  }

  giveBack(bytes: number): void {
    this.#add(USED, -bytes);
    this.parent?.giveBack(bytes);
  }

  /** Never refused. A negative number takes a reservation back. */
  reserve(bytes: number): void {
    this.#add(RESERVED, bytes);
    this.parent?.reserve(bytes);
  }

  /** Whether what is used and reserved, with `moreBytes`, stays within this share of both limits. */
  isWithin(share: number, moreBytes = 0): boolean {
    const bytes = this.usedBytes + Number(Atomics.load(this.counters, RESERVED)) + moreBytes;
    return bytes <= this.limitBytes * share && (this.parent?.isWithin(share, moreBytes) ?? true);
  }

  /** When the query has ended: returns to the backend whatever is still counted, as after a thread's death. */
  settle(): void {
    this.giveBack(this.usedBytes);
    this.reserve(-Number(Atomics.load(this.counters, RESERVED)));
  }

  #add(counter: number, bytes: number): number {
    return Number(Atomics.add(this.counters, counter, BigInt(bytes))) + bytes;
  }
}
