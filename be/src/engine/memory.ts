/**
 * The kernels' memory and who owns it.
 *
 * All column data of a query on one thread lives in one WebAssembly memory. A `Scope` owns allocations and frees them
 * together; an `Arena` hands out pieces that die at its next reset. Any allocation may grow the memory, which
 * detaches every typed array over it: take a view after allocating, and never keep one, least of all over an await.
 */
import { getHeapStatistics } from 'node:v8';
import { ColoError } from '#shared/errors';
import { formatBytes } from '#shared/values/format';
import { instantiateKernels, type Kernels, type Pointer } from './kernels.ts';
import type { MemoryBudget } from './memory-budget.ts';

/** SIMD kernels take up to 16 rows at a time, and so may read and write this far past the end of a buffer. */
const READ_SLACK_BYTES = 256;
const WRITE_SLACK_BYTES = 64;
/** The allocator's own limit is 1 GB. */
const MAX_ALLOCATION_BYTES = 1000 * 1024 * 1024;

/** A full heap would end the thread. The rest is for garbage, and for states as they are copied, sorted and sent. */
const MAX_HEAP_BYTES = getHeapStatistics().heap_size_limit / 4;
let threadHeapBytes = 0;

export class Memory {
  /** Of the query that uses this memory. The backend's main thread sets it, since no message reaches a busy thread. */
  stopFlag: Int32Array = new Int32Array(1);
  /** Throws once the query has ended. Every step of a query allocates, and so comes by here; long ones call it too. */
  readonly checkStop = (): void => {
    if (Atomics.load(this.stopFlag, 0) !== 0) throw new ColoError('interrupted', 'The query has ended');
  };
  readonly kernels: Kernels = instantiateKernels(this.checkStop);
  #bytes = Buffer.from(this.kernels.memory.buffer);

  /** The whole memory. */
  get bytes(): Buffer {
    if (this.#bytes.length === 0) this.#bytes = Buffer.from(this.kernels.memory.buffer);
    return this.#bytes;
  }

  slice(pointer: Pointer, length: number): Uint8Array {
    return new Uint8Array(this.bytes.buffer, pointer, length);
  }

  ints(pointer: Pointer, count: number): Int32Array {
    return new Int32Array(this.bytes.buffer, pointer, count);
  }

  intAt(pointer: Pointer): number {
    return this.kernels.intAt(pointer);
  }

  doubles(pointer: Pointer, count: number): Float64Array {
    return new Float64Array(this.bytes.buffer, pointer, count);
  }

  longs(pointer: Pointer, count: number): BigInt64Array {
    return new BigInt64Array(this.bytes.buffer, pointer, count);
  }

  fill(pointer: Pointer, length: number, byte: number): void {
    this.kernels.fillBytes(pointer, byte, length);
  }

  copy(from: Pointer, length: number, to: Pointer): void {
    this.kernels.copyBytes(to, from, length);
  }
}

export class Scope {
  readonly memory: Memory;
  readonly kernels: Kernels;
  readonly budget: MemoryBudget;
  readonly #sizes = new Map<Pointer, number>();
  readonly #children = new Set<Scope>();
  #parent: Scope | undefined;
  #heapBytes = 0;
  #allocatedBytes = 0;
  #cleanUps: (() => void)[] | undefined;

  constructor(memory: Memory, budget: MemoryBudget) {
    this.memory = memory;
    this.kernels = memory.kernels;
    this.budget = budget;
  }

  /** With its children's. */
  get heldBytes(): number {
    let bytes = this.#allocatedBytes + this.#heapBytes;
    for (const child of this.#children) bytes += child.heldBytes;
    return bytes;
  }

  /** For what the scope owns besides memory. */
  onDispose(cleanUp: () => void): void {
    this.#cleanUps ??= [];
    this.#cleanUps.push(cleanUp);
  }

  /** A scope that may be disposed earlier than this one, and is at the latest with it. */
  child(): Scope {
    const child = new Scope(this.memory, this.budget);
    child.#parent = this;
    this.#children.add(child);
    return child;
  }

  /** Allocates when `pointer` is 0. The contents move along; new bytes hold anything. */
  resize(pointer: Pointer, bytes: number): Pointer {
    const growth = bytes - (this.#sizes.get(pointer) ?? 0);
    this.budget.take(growth);
    let resized = 0;
    try {
      if (bytes <= MAX_ALLOCATION_BYTES) {
        const size = bytes + READ_SLACK_BYTES;
        resized = (pointer === 0 ? this.kernels.allocate(size) : this.kernels.reallocate(pointer, size)) >>> 0;
      }
    } catch {
      // The allocator traps when the memory cannot grow.
    }
    if (resized === 0) {
      this.budget.giveBack(growth);
      throw new ColoError('memoryLimit', 'MEM_LIMIT_EXCEEDED: one task can hold 4 GB, and 1 GB of one column');
    }
    this.#sizes.delete(pointer);
    this.#sizes.set(resized, bytes);
    this.#allocatedBytes += growth;
    return resized;
  }

  allocate(bytes: number): Pointer {
    return this.resize(0, bytes);
  }

  zeroed(bytes: number): Pointer {
    const pointer = this.allocate(bytes);
    this.memory.fill(pointer, bytes, 0);
    return pointer;
  }

  release(pointer: Pointer): void {
    const bytes = this.#sizes.get(pointer)!;
    this.budget.giveBack(bytes);
    this.#allocatedBytes -= bytes;
    this.#sizes.delete(pointer);
    this.kernels.release(pointer);
  }

  /** States how much the scope's owner now keeps in JavaScript objects. That counts against the query's limit too. */
  holdHeap(bytes: number): void {
    const growth = Math.ceil(bytes) - this.#heapBytes;
    if (threadHeapBytes + growth > MAX_HEAP_BYTES) {
      const limit = formatBytes(MAX_HEAP_BYTES);
      throw new ColoError('memoryLimit', `MEM_LIMIT_EXCEEDED: one thread can hold ${limit} of aggregates' states`);
    }
    if (growth > 0) this.budget.take(growth);
    else this.budget.giveBack(-growth);
    this.#heapBytes += growth;
    threadHeapBytes += growth;
  }

  /** Frees everything. A child scope must not be used afterwards. */
  dispose(): void {
    for (const child of this.#children) child.dispose();
    for (const pointer of this.#sizes.keys()) this.release(pointer);
    if (this.#heapBytes > 0) this.holdHeap(0);
    if (this.#cleanUps) for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    if (this.#parent) this.#parent.#children.delete(this);
  }
}

const FIRST_CHUNK_BYTES = 2048;
const LARGEST_CHUNK_BYTES = 1024 * 1024;

export class Arena {
  readonly memory: Memory;
  readonly kernels: Kernels;
  readonly #scope: Scope;
  #chunks: Pointer[] = [];
  #next = 0;
  #end = 0;
  #usedBytes = 0;
  #nextChunkBytes = FIRST_CHUNK_BYTES;

  constructor(scope: Scope) {
    this.memory = scope.memory;
    this.kernels = scope.kernels;
    this.#scope = scope;
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  allocate(bytes: number): Pointer {
    this.memory.checkStop();
    const size = Math.ceil(bytes / 16) * 16 + WRITE_SLACK_BYTES;
    if (this.#next + size > this.#end) {
      const chunkBytes = Math.max(size, this.#nextChunkBytes);
      this.#next = this.#scope.allocate(chunkBytes);
      this.#end = this.#next + chunkBytes;
      this.#chunks.push(this.#next);
      this.#nextChunkBytes = Math.min(chunkBytes * 2, LARGEST_CHUNK_BYTES);
    }
    this.#usedBytes += size;
    this.#next += size;
    return this.#next - size;
  }

  filled(bytes: number, byte: number): Pointer {
    const pointer = this.allocate(bytes);
    this.memory.fill(pointer, bytes, byte);
    return pointer;
  }

  copyIn(bytes: Uint8Array): Pointer {
    const pointer = this.allocate(bytes.length);
    this.memory.bytes.set(bytes, pointer);
    return pointer;
  }

  copyInInts(numbers: ArrayLike<number>): Pointer {
    const pointer = this.allocate(numbers.length * 4);
    this.memory.ints(pointer, numbers.length).set(numbers);
    return pointer;
  }

  reset(): void {
    if (this.#chunks.length > 1) {
      // The next batch will need about as much, so give it one chunk.
      for (const chunk of this.#chunks) this.#scope.release(chunk);
      this.#chunks = [];
      this.#nextChunkBytes = Math.ceil(this.#usedBytes * 1.25);
      this.#end = 0;
    }
    this.#next = this.#chunks[0] ?? 0;
    this.#usedBytes = 0;
  }
}

/** A buffer that grows by doubling. Growing may move it. */
export class GrowingBuffer {
  pointer: Pointer = 0;
  readonly #scope: Scope;
  readonly #isZeroed: boolean;
  #capacity = 0;

  constructor(scope: Scope, isZeroed = false) {
    this.#scope = scope;
    this.#isZeroed = isZeroed;
  }

  ensure(bytes: number): Pointer {
    if (bytes > this.#capacity || this.pointer === 0) {
      const capacity = Math.max(bytes, Math.min(this.#capacity * 2, MAX_ALLOCATION_BYTES));
      this.pointer = this.#scope.resize(this.pointer, capacity);
      if (this.#isZeroed) this.#scope.memory.fill(this.pointer + this.#capacity, capacity - this.#capacity, 0);
      this.#capacity = capacity;
    }
    return this.pointer;
  }
}
