/**
 * Runtime filters: what a join's build keys tell the scans below its probe side.
 *
 * A filter holds the keys' range, which skips blocks, and a Bloom filter of their hashes, which drops rows. While the
 * keys are few, their hashes travel in its place. It may keep rows that will not match, never drop one that will.
 */
import { getOrCreate } from '#shared/collections';
import type { Column, ColumnId } from '#shared/plan/expr';
import type { RuntimeFilterData } from '#shared/plan/fragments';
import { type Bounds, mergeBounds } from '#shared/plan/merge';
import type { JoinNode, RuntimeFilterUse } from '#shared/plan/nodes';
import { mayCompare, type ValueRange } from '#shared/plan/ranges';
import type { Batch } from '../engine/batch.ts';
import { hashRows } from '../engine/hashing.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { boundsOf } from '../engine/values.ts';
import { BATCH_ROWS, type Selection, type Vector } from '../engine/vector.ts';
import type { DriverContext } from './context.ts';
import type { JoinTable } from './join-table.ts';

/** Doris's `runtime_filter_max_in_num`. */
const MAX_IN_KEYS = 1024;
/** A Bloom filter of this size keeps some 2% of the other rows. One that still fits the L1 cache may as well be sparser. */
const BLOOM_BYTES_PER_KEY = 2;
const SPARSE_BLOOM_BYTES_PER_KEY = 32;
const MAX_SPARSE_BLOOM_BYTES = 32 * 1024;
/** A filter that has seen this many rows and kept most of them costs more than it saves, and then only skips blocks. */
const TRIAL_ROWS = 3 * BATCH_ROWS;
const USELESS_KEPT_SHARE = 0.75;

type KeyFilter = Pick<FilterBuilder, 'bounds' | 'select'>;

/** Collects a filter from keys. */
export class FilterBuilder {
  bounds: Bounds = { min: null, max: null };
  readonly #scope: Scope;
  readonly #bloom: Pointer;
  readonly #bloomBytes: number;
  /** For a filter that will travel, while there are few. */
  #hashes: Set<number> | undefined;

  /** `bloomBytes` is a power of two. */
  constructor(scope: Scope, bloomBytes: number, willTravel = false) {
    this.#scope = scope;
    this.#bloom = scope.zeroed(bloomBytes);
    this.#bloomBytes = bloomBytes;
    this.#hashes = willTravel ? new Set() : undefined;
  }

  static from(scope: Scope, { min, max, hashes, bloom }: RuntimeFilterData): FilterBuilder {
    const builder = new FilterBuilder(scope, bloom?.length ?? bloomBytesFor(hashes.length));
    builder.bounds = { min, max };
    if (bloom) scope.memory.bytes.set(bloom, builder.#bloom);
    scope.kernels.addToBloom(
      builder.#bloom,
      builder.#bloomBytes / 4,
      new Arena(scope).copyInInts(hashes),
      hashes.length,
    );
    return builder;
  }

  /** Of one of a join table's keys, and valid as long as the table. Each half is worked out when a scan first needs it. */
  static ofTable({ scope, keyTable }: JoinTable, keyIndex: number): KeyFilter {
    const [keys, count] = [keyTable.keys.vector(keyIndex), keyTable.size];
    const bloomFilter = (): FilterBuilder => {
      const [builder, scratch] = [new FilterBuilder(scope, bloomBytesFor(count)), scope.child()];
      builder.#addHashes(new Arena(scratch), keys, count);
      scratch.dispose();
      return builder;
    };
    let bounds: Bounds | undefined;
    let selector: Pick<KeyFilter, 'select'> | undefined = keyTable.dense;
    return {
      get bounds() {
        bounds ??= boundsOf(new Arena(scope), keys, count);
        return bounds;
      },
      select(arena, probed, rows) {
        selector ??= bloomFilter();
        return selector.select(arena, probed, rows);
      },
    };
  }

  add(arena: Arena, keys: Vector, count: number): void {
    this.bounds = mergeBounds(this.bounds, boundsOf(arena, keys, count));
    this.#addHashes(arena, keys, count);
  }

  #addHashes(arena: Arena, keys: Vector, count: number): void {
    const { hashes } = hashRows(arena, [keys], count);
    arena.kernels.addToBloom(this.#bloom, this.#bloomBytes / 4, hashes, count);
    if (!this.#hashes) return;
    for (const hash of arena.memory.ints(hashes, count)) if (this.#hashes.add(hash).size > MAX_IN_KEYS) break;
    if (this.#hashes.size > MAX_IN_KEYS) this.#hashes = undefined;
  }

  /** The rows whose key may be among those added. */
  select(arena: Arena, keys: Vector, count: number): Selection {
    const [{ hashes }, rows] = [hashRows(arena, [keys], count), arena.allocate(count * 4)];
    return { rows, count: arena.kernels.selectInBloom(this.#bloom, this.#bloomBytes / 4, hashes, count, rows) };
  }

  toData(): RuntimeFilterData {
    if (this.#hashes) return { ...this.bounds, hashes: [...this.#hashes] };
    return { ...this.bounds, hashes: [], bloom: this.#scope.memory.slice(this.#bloom, this.#bloomBytes).slice() };
  }
}

function bloomBytesFor(keyCount: number): number {
  const sparse = Math.min(MAX_SPARSE_BLOOM_BYTES, keyCount * SPARSE_BLOOM_BYTES_PER_KEY);
  return 2 ** Math.ceil(Math.log2(Math.max(64, sparse, keyCount * BLOOM_BYTES_PER_KEY)));
}

interface Trial {
  seen: number;
  kept: number;
}

const hasFailed = (trial: Trial): boolean => trial.seen >= TRIAL_ROWS && trial.kept > trial.seen * USELESS_KEPT_SHARE;

/** A filter as one scan applies it. */
export class ScanFilter {
  readonly #filter: KeyFilter;
  readonly #column: Column;
  readonly #trial: Trial;

  constructor(filter: KeyFilter, column: Column, trial: Trial) {
    this.#filter = filter;
    this.#column = column;
    this.#trial = trial;
  }

  mayMatch(rangeOf: (id: ColumnId) => ValueRange | undefined): boolean {
    const range = rangeOf(this.#column.id);
    if (!range) return true;
    const { min, max } = this.#filter.bounds;
    return min !== null && mayCompare('>=', range, min) && mayCompare('<=', range, max);
  }

  /** Of the rows that it has seen. A filter that has seen none comes first, and is so tried. */
  get keptShare(): number {
    return this.#trial.kept / (this.#trial.seen || 1);
  }

  apply(arena: Arena, batch: Batch): Batch {
    if (batch.count === 0 || hasFailed(this.#trial)) return batch;
    const kept = this.#filter.select(arena, batch.column(this.#column), batch.count);
    this.#trial.seen += batch.count;
    this.#trial.kept += kept.count;
    return batch.select(arena, kept);
  }
}

/** Sorts the filters so that the one which has dropped the most goes first: the others then read and test fewer rows. */
export function applyFilters(arena: Arena, filters: ScanFilter[], batch: Batch): Batch {
  if (filters.length > 1) filters.sort((a, b) => a.keptShare - b.keptShare);
  return filters.reduce((rows, filter) => filter.apply(arena, rows), batch);
}

/** The filters of one driver. */
export class RuntimeFilters {
  /** A local filter is built when a scan first asks for it, and again for each new join table. */
  readonly #local = new Map<number, () => KeyFilter>();
  readonly #global = new Map<number, FilterBuilder>();
  readonly #trials = new Map<RuntimeFilterUse, Trial>();

  offer(node: JoinNode, table: JoinTable): void {
    for (const source of node.runtimeFilters ?? []) {
      let built: KeyFilter | undefined;
      this.#local.set(source.id, () => {
        built ??= FilterBuilder.ofTable(table, source.keyIndex);
        return built;
      });
    }
  }

  /** For a join whose table lacks some of the build rows: its scans then keep every row. */
  withhold(node: JoinNode): void {
    for (const source of node.runtimeFilters ?? []) this.#local.delete(source.id);
  }

  /** Waits for the global filters among `uses`. */
  async forScan(uses: readonly RuntimeFilterUse[], context: DriverContext): Promise<ScanFilter[]> {
    const filters: ScanFilter[] = [];
    for (const use of uses) {
      const trial = getOrCreate(this.#trials, use, () => ({ seen: 0, kept: 0 }));
      if (!use.isGlobal && !this.#local.has(use.id)) continue;
      if (use.isGlobal && !this.#global.has(use.id)) {
        const data = await context.wait(context.host.call('awaitFilter', { id: use.id }));
        this.#global.set(use.id, FilterBuilder.from(context.scope, data));
      }
      filters.push(
        new ScanFilter(use.isGlobal ? this.#global.get(use.id)! : this.#local.get(use.id)!(), use.column, trial),
      );
    }
    return filters;
  }
}
