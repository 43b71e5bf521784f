/**
 * The sorted runs of a sort that does not fit in memory, and their merge.
 *
 * The merge compares no rows one by one. It reads the blocks of all runs in the order of their first rows, some at a
 * time, and sorts them together with what is left from before. No unread row can come before the first row of the block
 * that was read last, so the rows up to that one are done. At most a block of each run is left over.
 */
import { chunk, range } from '#shared/collections';
import type { Column } from '#shared/plan/expr';
import type { SortKey } from '#shared/plan/nodes';
import { INT } from '#shared/types';
import { ColumnStore } from '../engine/column-store.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, SORT_BYTES_PER_ROW, type SortVector, sortedRows } from '../engine/sorting.ts';
import { BATCH_ROWS, chunksOf, gather, type Selection, type Vector, vectorOf } from '../engine/vector.ts';
import type { SpillFile } from './spill-file.ts';
import { SpilledRows, type SpillSite } from './spilled-rows.ts';

const MAX_MERGED_RUNS = 64;
/** With fewer, the rows that are left over would be sorted many times. */
const MIN_BLOCKS_PER_ROUND = 8;
/** A merge holds up to two blocks for each run, and so a quarter of the limit. */
const BLOCK_SHARE = 1 / (8 * MAX_MERGED_RUNS);
const MAX_BLOCK_BYTES = 256 * 1024;

/** Some of a store's rows, in order. Columns beyond the sort's own are ignored. */
export interface OrderedRows {
  readonly store: ColumnStore;
  readonly order: Selection;
}

interface Run {
  readonly scope: Scope;
  readonly rows: SpilledRows;
  /** The sort keys of each block's first row. */
  readonly firstKeys: ColumnStore;
}

export class SortedRuns {
  readonly #site: SpillSite;
  readonly #columns: readonly Column[];
  readonly #keys: readonly SortKey[];
  readonly #keyPositions: readonly number[];
  readonly #blockBytes: number;
  readonly #blockArena: Arena;
  #file: SpillFile;
  /** In the order of the input, which decides ties. */
  #runs: Run[] = [];

  constructor(site: SpillSite, columns: readonly Column[], keys: readonly SortKey[]) {
    this.#site = site;
    this.#columns = columns;
    this.#keys = keys;
    this.#keyPositions = keys.map((key) => columns.findIndex(({ id }) => id === key.column.id));
    this.#blockBytes = Math.min(MAX_BLOCK_BYTES, site.scope.budget.capacityBytes * BLOCK_SHARE);
    this.#blockArena = new Arena(site.scope);
    this.#file = site.newFile();
  }

  add(rows: OrderedRows): void {
    this.#append(this.#startRun(), rows);
  }

  /** All rows in order, in parts. A part is valid until the next is asked for. */
  async *merged(): AsyncGenerator<OrderedRows, void> {
    while (this.#runs.length > MAX_MERGED_RUNS) {
      this.#file = this.#site.newFile();
      for (const runs of chunk(this.#runs.splice(0), MAX_MERGED_RUNS)) {
        const longer = this.#startRun();
        for await (const rows of this.#merge(runs)) this.#append(longer, rows);
      }
    }
    yield* this.#merge(this.#runs);
  }

  #startRun(): Run {
    const scope = this.#site.scope.child();
    const run = { scope, rows: new SpilledRows(this.#file, this.#columns), firstKeys: this.#newKeyStore(scope) };
    this.#runs.push(run);
    return run;
  }

  #newKeyStore(scope: Scope): ColumnStore {
    return new ColumnStore(
      scope,
      this.#keys.map(({ column }) => column.type),
    );
  }

  #append(run: Run, { store, order }: OrderedRows): void {
    const arena = this.#blockArena;
    const rowBytes = store.usedBytes / Math.max(1, store.count) + SORT_BYTES_PER_ROW;
    for (const block of chunksOf(order, Math.min(BATCH_ROWS, Math.ceil(this.#blockBytes / rowBytes)))) {
      arena.reset();
      const vectors = this.#columns.map((_, index) => gather(arena, store.vector(index), block));
      run.rows.append(arena, vectors, block.count);
      run.firstKeys.append(this.#keysOf(vectors), 1);
    }
  }

  #keysOf(vectors: readonly Vector[]): Vector[] {
    return this.#keyPositions.map((position) => vectors[position]!);
  }

  #sortVectors(keyVectors: readonly Vector[]): SortVector[] {
    return this.#keys.map(({ descending, nullsFirst }, index) => ({
      vector: keyVectors[index]!,
      descending,
      nullsFirst,
    }));
  }

  /** For each block in the order of the first rows, the position of its run. */
  #readingOrder(runs: readonly Run[]): number[] {
    const scope = this.#site.scope.child();
    const firstKeys = this.#newKeyStore(scope);
    const owners = runs.flatMap((run, position) => range(run.firstKeys.count).map(() => position));
    for (const run of runs) {
      firstKeys.append(run.firstKeys.vectors(), run.firstKeys.count);
      run.scope.dispose();
    }
    const { rows, count } = sortedRows(scope, new Arena(scope), this.#sortVectors(firstKeys.vectors()), owners.length);
    const order = Array.from(scope.memory.ints(rows, count), (block) => owners[block]!);
    scope.dispose();
    return order;
  }

  async *#merge(runs: readonly Run[]): AsyncGenerator<OrderedRows, void> {
    const rounds = chunk(this.#readingOrder(runs), Math.max(MIN_BLOCKS_PER_ROUND, runs.length));
    const scope = this.#site.scope.child();
    const arena = new Arena(scope);
    // The last column is the position of the row's run.
    const types = [...this.#columns.map((column) => column.type), INT];
    const [store, leftOver] = [new ColumnStore(scope, types), new ColumnStore(scope, types)];
    for (const round of rounds) {
      await this.#site.checkpoint();
      let lastBlockStart = 0;
      for (const position of round) {
        arena.reset();
        const block = runs[position]!.rows.take(arena);
        const positions = arena.allocate(block.count * 4);
        arena.memory.ints(positions, block.count).fill(position);
        lastBlockStart = store.count;
        store.append([...block.columns(this.#columns), vectorOf(INT, positions)], block.count);
      }
      const vectors = store.vectors();
      const keys = [...this.#sortVectors(this.#keysOf(vectors)), ascending(vectors.at(-1)!)];
      const { rows, count } = sortedRows(scope, arena, keys, store.count);
      const doneCount = round === rounds.at(-1) ? count : arena.memory.ints(rows, count).indexOf(lastBlockStart) + 1;
      yield { store, order: { rows, count: doneCount } };
      leftOver.clear();
      leftOver.append(vectors, { rows: rows + doneCount * 4, count: count - doneCount });
      store.clear();
      store.append(leftOver.vectors(), leftOver.count);
    }
    scope.dispose();
  }
}
