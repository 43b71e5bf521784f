/** Spills rows into partitions by the hash of their keys. The rows of one partition keep their order. */
import { range } from '#shared/collections';
import type { Column } from '#shared/plan/expr';
import { INT } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { hashRows } from '../engine/hashing.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { chunksOf, gather, splitByDestination, type Vector, vectorOf } from '../engine/vector.ts';
import { SpilledRows, type SpillSite } from './spilled-rows.ts';

/** More partitions need fewer levels, but make the blocks smaller. */
export const MAX_PARTITIONS = 32;
const BUFFER_SHARE = 1 / 32;
const MAX_BUFFER_BYTES = 4 * 1024 * 1024;

export interface Partitioning {
  /** How often the rows have been partitioned before. Each level splits by another hash. */
  readonly level: number;
  readonly count: number;
}

export class Partitioner {
  readonly #scope: Scope;
  readonly #arena: Arena;
  readonly #columns: readonly Column[];
  readonly #partitioning: Partitioning;
  readonly #partitions: readonly SpilledRows[];
  /** The columns, and then each row's partition. */
  readonly #buffer: ColumnStore;
  readonly #bufferBytes: number;

  /** `sharers` is how many partitioners the operator fills at once. */
  constructor(site: SpillSite, columns: readonly Column[], partitioning: Partitioning, sharers = 1) {
    const file = site.newFile();
    this.#scope = site.scope.child();
    this.#arena = new Arena(this.#scope);
    this.#columns = columns;
    this.#partitioning = partitioning;
    this.#partitions = range(partitioning.count).map(() => new SpilledRows(file, columns));
    this.#buffer = new ColumnStore(this.#scope, [...columns.map((column) => column.type), INT]);
    this.#bufferBytes = Math.min(MAX_BUFFER_BYTES, (site.scope.budget.capacityBytes * BUFFER_SHARE) / sharers);
  }

  add(batch: Batch, keys: readonly Vector[]): void {
    const [arena, { count }] = [this.#arena, batch];
    if (count === 0) return;
    arena.reset();
    const { hashes } = hashRows(arena, keys, count);
    // Mixed again, the hash says nothing of the slot or the partitions that brought these rows together.
    for (let level = 0; level <= this.#partitioning.level; level++) arena.kernels.mixWords(hashes, 0, count, hashes);
    arena.kernels.spreadHashes(hashes, count, this.#partitions.length);
    const vectors = [...batch.columns(this.#columns), vectorOf(INT, hashes)];
    this.#buffer.append(vectors, count);
    if (this.#buffer.usedBytes >= this.#bufferBytes) this.#flush();
  }

  /** Every partition, also the empty ones. */
  finish(): readonly SpilledRows[] {
    if (this.#buffer.count > 0) this.#flush();
    this.#scope.dispose();
    return this.#partitions;
  }

  #flush(): void {
    const [arena, blockScope] = [this.#arena, this.#scope.child()];
    const blockArena = new Arena(blockScope);
    const vectors = this.#buffer.vectors();
    const targets = vectors.pop()!.values;
    for (const [partition, rows] of splitByDestination(arena, targets, this.#buffer.count, this.#partitions.length)) {
      for (const block of chunksOf(rows)) {
        blockArena.reset();
        const gathered = vectors.map((vector) => gather(blockArena, vector, block));
        this.#partitions[partition]!.append(blockArena, gathered, block.count);
      }
    }
    blockScope.dispose();
    this.#buffer.clear();
  }
}
