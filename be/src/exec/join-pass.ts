/**
 * One pass of a hash join: a table of as many build rows as fit in memory, and the left rows that probe it.
 *
 * Nearly every join is a single pass. When the table is full, the other build rows are spilled into partitions by their
 * keys. The left rows still probe the table, and are then spilled into the same partitions, each with a flag that says
 * whether it has matched so far. Every partition is a further pass, and a left row's last pass decides what becomes of it.
 *
 * Rows that no hash can split, those of one hot key or of a join without keys, stay in one partition. Each pass takes a
 * table's worth of them, so the join ends all the same.
 */
import { sumOf } from '#shared/collections';
import type { Column } from '#shared/plan/expr';
import type { JoinNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import type { Pointer } from '../engine/kernels.ts';
import type { Scope } from '../engine/memory.ts';
import { type Vector, vectorOf } from '../engine/vector.ts';
import { MAX_PARTITIONS, Partitioner, type Partitioning } from '../spill/partitioner.ts';
import { Reservation } from '../spill/reservation.ts';
import type { SpilledRows } from '../spill/spilled-rows.ts';
import { alternativeKeys } from './alternative-index.ts';
import { type Batches, type Operation, spillSiteOf } from './context.ts';
import { JoinTable } from './join-table.ts';

/** What a table needs for each row besides the row: slots, chains, key ids and a runtime filter. */
const TABLE_BYTES_PER_ROW = 80;
/** A partition that got this share of the rows is mostly one key, and is not split again. */
const HOT_KEY_SHARE = 0.9;
const HAS_MATCHED: Column = { kind: 'column', id: -1, name: 'has_matched', type: BOOLEAN };

/** The inputs of a pass other than the first. */
interface Partition {
  readonly build: SpilledRows;
  readonly left: SpilledRows;
  readonly level: number;
  readonly canSplit: boolean;
}

export class JoinPass {
  /** For NOT IN: whether a build row of any pass so far has a NULL key. The first pass sees them all. */
  hasNullKey = false;
  readonly #node: JoinNode;
  readonly #operation: Operation;
  readonly #input: Partition | undefined;
  /** The build rows that did not fit. */
  #overflow: { readonly partitioning: Partitioning; readonly partitions: readonly SpilledRows[] } | undefined;
  #deferred: Partitioner | undefined;

  constructor(node: JoinNode, operation: Operation, input?: Partition) {
    this.#node = node;
    this.#operation = operation;
    this.#input = input;
  }

  get isFirst(): boolean {
    return this.#input === undefined;
  }

  /** Whether the left rows meet no more build rows after this table. */
  get isLast(): boolean {
    return this.#overflow === undefined;
  }

  async buildTable(scope: Scope): Promise<JoinTable> {
    const table = new JoinTable(this.#node, scope);
    const reservation = new Reservation(scope);
    await table.build({ ...this.#operation, open: () => this.#rowsThatFit(scope, reservation) });
    reservation.release();
    this.hasNullKey ||= table.hasNullKey;
    return table;
  }

  leftRows(): Batches {
    return this.#input?.left.batches(spillSiteOf(this.#node, this.#operation)) ?? this.#operation.open(this.#node.left);
  }

  skipLeftRows(): void {
    this.#input?.left.discard();
  }

  /** The flags of the left rows that matched in an earlier pass, for a join that tracks them. */
  earlierMatches(batch: Batch): Pointer {
    return this.#input ? batch.column(HAS_MATCHED).values : 0;
  }

  /** Keeps left rows for the passes to come. `matched` is 0 if the join does not track them. */
  defer(batch: Batch, matched: Pointer): void {
    const columns = [...this.#node.left.output, ...(matched ? [HAS_MATCHED] : [])];
    this.#deferred ??= this.#newPartitioner(columns, this.#overflow!.partitioning);
    const flagged = new Batch(batch.count, (column) =>
      column === HAS_MATCHED ? vectorOf(BOOLEAN, matched) : batch.column(column),
    );
    this.#deferred.add(flagged, this.#keysOf(batch, 'left'));
  }

  /** Call it when all left rows have probed the table. */
  nextPasses(): JoinPass[] {
    if (!this.#overflow) return [];
    const { partitioning, partitions } = this.#overflow;
    const lefts = (this.#deferred ?? this.#newPartitioner([], partitioning)).finish();
    const rowCount = sumOf(partitions, (partition) => partition.rowCount);
    return partitions.map((build, index) => {
      const canSplit = build.rowCount < rowCount * HOT_KEY_SHARE;
      const input = { build, left: lefts[index]!, level: partitioning.level + 1, canSplit };
      const pass = new JoinPass(this.#node, this.#operation, input);
      pass.hasNullKey = this.hasNullKey;
      return pass;
    });
  }

  async *#rowsThatFit(tableScope: Scope, reservation: Reservation): Batches {
    const [node, input] = [this.#node, this.#input];
    const batches = input?.build.batches(spillSiteOf(node, this.#operation)) ?? this.#operation.open(node.right);
    const bytesPerRow = TABLE_BYTES_PER_ROW * Math.max(1, alternativeKeys(node).length);
    let rowCount = 0;
    let partitioning: Partitioning | undefined;
    let partitioner: Partitioner | undefined;
    for await (const batch of batches) {
      if (partitioning) {
        partitioner ??= this.#newPartitioner(node.right.output, partitioning);
        this.#spillBuildRows(partitioner, batch);
        continue;
      }
      yield batch;
      rowCount += batch.count;
      // The next batch may double the table's columns.
      if (reservation.hasRoomAfter(tableScope.heldBytes + rowCount * bytesPerRow)) continue;
      partitioning = this.#partitioningAfter(rowCount);
      // Rows that are on disk already, and will not be split, stay where they are.
      if (input && partitioning.count === 1) break;
    }
    const partitions = partitioner?.finish() ?? (input?.build.isExhausted === false ? [input.build] : undefined);
    this.#overflow = partitioning && partitions && { partitioning, partitions };
  }

  /** Aims at partitions of half as many rows as have fitted. */
  #partitioningAfter(fittedRows: number): Partitioning {
    const input = this.#input;
    if (this.#node.keys.length === 0 || input?.canSplit === false) return { level: 0, count: 1 };
    if (!input) return { level: 0, count: MAX_PARTITIONS };
    const wanted = Math.ceil((2 * (input.build.rowCount - fittedRows)) / fittedRows);
    return { level: input.level, count: Math.max(1, Math.min(MAX_PARTITIONS, wanted)) };
  }

  #spillBuildRows(partitioner: Partitioner, batch: Batch): void {
    const { arena } = this.#operation;
    arena.reset();
    const keys = this.#keysOf(batch, 'right');
    this.hasNullKey ||= keys.some(({ nulls }) => nulls !== 0 && arena.kernels.countFlags(nulls, batch.count) > 0);
    partitioner.add(batch, keys);
  }

  #keysOf(batch: Batch, side: 'left' | 'right'): Vector[] {
    const { context, arena } = this.#operation;
    return this.#node.keys.map((key) => context.evaluator.evaluate(arena, key[side], batch));
  }

  #newPartitioner(columns: readonly Column[], partitioning: Partitioning): Partitioner {
    return new Partitioner(spillSiteOf(this.#node, this.#operation), columns, partitioning);
  }
}
