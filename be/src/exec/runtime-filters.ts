/**
 * Runtime filters: what a join's build keys tell the scans below its probe side.
 *
 * A filter holds the keys' range, which skips blocks, and a set of their hashes, which drops rows: exact while the
 * keys are few, a Bloom filter otherwise. It may keep rows that will not match, never drop one that will.
 */
import { getOrCreate } from '#shared/collections';
import { type Column, type ColumnId, literal } from '#shared/plan/expr';
import type { RuntimeFilterData } from '#shared/plan/fragments';
import { mergeBounds } from '#shared/plan/merge';
import type { JoinNode, RuntimeFilterSource, RuntimeFilterUse } from '#shared/plan/nodes';
import { mayMatch, type ValueRange } from '#shared/plan/ranges';
import { BOOLEAN, INT, type Value } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { boundsOf } from '../engine/values.ts';
import { BATCH_ROWS, hashRows, selectFlagged, type Vector, vectorOf } from '../engine/vector.ts';
import type { DriverContext } from './context.ts';
import type { JoinTable } from './join-table.ts';

/** Doris's `runtime_filter_max_in_num`. */
const MAX_IN_KEYS = 1024;
const BLOOM_BYTES_PER_KEY = 2;
/** A filter that has seen this many rows and kept most of them costs more than it saves, and is dropped. */
const TRIAL_ROWS = 3 * BATCH_ROWS;
const USELESS_KEPT_SHARE = 0.75;

/** Collects a filter from keys. */
export class FilterBuilder {
  bounds: { min: Value; max: Value } = { min: null, max: null };
  bloom: Pointer = 0;
  readonly #scope: Scope;
  readonly #bloomBytes: number;
  readonly #hashes: KeyTable;

  /** `bloomBytes` is a power of two. */
  constructor(scope: Scope, bloomBytes: number) {
    this.#scope = scope;
    this.#bloomBytes = bloomBytes;
    this.#hashes = new KeyTable(scope, [INT]);
  }

  static from(scope: Scope, data: RuntimeFilterData): FilterBuilder {
    const arena = new Arena(scope);
    const builder = new FilterBuilder(scope, data.bloom?.length ?? bloomBytesFor(data.hashes.length));
    builder.bounds = data;
    if (data.bloom) builder.bloom = arena.copyIn(data.bloom);
    builder.#addHashes(arena, arena.copyInInts(data.hashes), data.hashes.length);
    return builder;
  }

  add(arena: Arena, keys: Vector, count: number): void {
    this.bounds = mergeBounds(this.bounds, boundsOf(arena, keys, count));
    this.#addHashes(arena, hashRows(arena, [keys], count), count);
  }

  #addHashes(arena: Arena, hashes: Pointer, count: number): void {
    const words = this.#bloomBytes / 8;
    if (!this.bloom && count <= BATCH_ROWS) this.#hashes.add(arena, [vectorOf(INT, hashes)], count);
    if (!this.bloom && (count > BATCH_ROWS || this.#hashes.size > MAX_IN_KEYS)) {
      this.bloom = this.#scope.zeroed(this.#bloomBytes);
      arena.kernels.addToBloom(this.bloom, words, this.#hashes.keys.vector(0).values, this.#hashes.size);
    }
    if (this.bloom) arena.kernels.addToBloom(this.bloom, words, hashes, count);
  }

  /** Flags the rows whose key may be among those added. */
  test(arena: Arena, keys: Vector, count: number): Pointer {
    const [hashes, flags] = [hashRows(arena, [keys], count), arena.allocate(count)];
    if (this.bloom) arena.kernels.testBloom(this.bloom, this.#bloomBytes / 8, hashes, count, flags);
    else arena.kernels.flagFoundIds(this.#hashes.find(arena, [vectorOf(INT, hashes)], count), count, flags);
    return flags;
  }

  toData(): RuntimeFilterData {
    const { memory } = this.#scope;
    const { min, max } = this.bounds;
    if (this.bloom) return { min, max, hashes: [], bloom: memory.slice(this.bloom, this.#bloomBytes).slice() };
    return { min, max, hashes: [...memory.ints(this.#hashes.keys.vector(0).values, this.#hashes.size)] };
  }
}

function bloomBytesFor(keyCount: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(64, keyCount * BLOOM_BYTES_PER_KEY)));
}

interface Trial {
  seen: number;
  kept: number;
}

const hasFailed = (trial: Trial): boolean => trial.seen >= TRIAL_ROWS && trial.kept > trial.seen * USELESS_KEPT_SHARE;

/** A filter as one scan applies it. */
export class ScanFilter {
  readonly #filter: FilterBuilder;
  readonly #column: Column;
  readonly #trial: Trial;

  constructor(filter: FilterBuilder, column: Column, trial: Trial) {
    this.#filter = filter;
    this.#column = column;
    this.#trial = trial;
  }

  mayMatch(rangeOf: (id: ColumnId) => ValueRange | undefined): boolean {
    const { min, max } = this.#filter.bounds;
    const holds = (name: string, bound: Value): boolean =>
      mayMatch({ kind: 'call', name, args: [this.#column, literal(bound, this.#column.type)], type: BOOLEAN }, rangeOf);
    return min !== null && holds('>=', min) && holds('<=', max);
  }

  apply(arena: Arena, batch: Batch): Batch {
    if (batch.count === 0 || hasFailed(this.#trial)) return batch;
    const kept = selectFlagged(arena, this.#filter.test(arena, batch.column(this.#column), batch.count), batch.count);
    this.#trial.seen += batch.count;
    this.#trial.kept += kept.count;
    return batch.select(arena, kept);
  }
}

/** The filters of one driver. */
export class RuntimeFilters {
  /** A local filter is built when a scan first asks for it, and again for each new join table. */
  readonly #local = new Map<number, () => FilterBuilder>();
  readonly #global = new Map<number, FilterBuilder>();
  readonly #trials = new Map<RuntimeFilterUse, Trial>();

  offer(node: JoinNode, table: JoinTable): void {
    for (const source of node.runtimeFilters ?? []) {
      let built: FilterBuilder | undefined;
      this.#local.set(source.id, () => {
        built ??= buildLocal(source, table);
        return built;
      });
    }
  }

  /** Waits for the global filters among `uses`. */
  async forScan(uses: readonly RuntimeFilterUse[], context: DriverContext): Promise<ScanFilter[]> {
    const filters: ScanFilter[] = [];
    for (const use of uses) {
      const trial = getOrCreate(this.#trials, use, () => ({ seen: 0, kept: 0 }));
      if (hasFailed(trial)) continue;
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

function buildLocal(source: RuntimeFilterSource, { scope, keyTable }: JoinTable): FilterBuilder {
  const builder = new FilterBuilder(scope, bloomBytesFor(keyTable.size));
  const scratch = scope.child();
  builder.add(new Arena(scratch), keyTable.keys.vector(source.keyIndex), keyTable.size);
  scratch.dispose();
  return builder;
}
