import { type Column, columnsOf, idsOf } from '#shared/plan/expr';
import { tracksBuildRows } from '#shared/plan/join-kinds';
import type { JoinNode } from '#shared/plan/nodes';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import type { Evaluator } from '../engine/evaluator.ts';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { BATCH_ROWS, eitherFlag, type Selection, sliceVector } from '../engine/vector.ts';
import { AlternativeIndex } from './alternative-index.ts';
import { BuildColumn } from './build-column.ts';
import type { Operation } from './context.ts';
import { RangeIndex } from './range-index.ts';

/**
 * The build side of a join: its distinct keys, and for each a chain of the rows that have it.
 * A join without keys is the same thing with one chain that holds every row.
 */
export class JoinTable {
  readonly scope: Scope;
  readonly keyTable: KeyTable;
  heads: Pointer = 0;
  next: Pointer = 0;
  hasNullKey = false;
  /** For a join without keys, where its conditions can narrow the pairs. */
  index: AlternativeIndex | RangeIndex | undefined;
  readonly #node: JoinNode;
  readonly #payloadColumns: readonly Column[];
  readonly #payload: ColumnStore;
  #columns: readonly BuildColumn[] = [];

  constructor(node: JoinNode, scope: Scope) {
    const needed = idsOf([...node.output, ...columnsOf(node.conditions)]);
    this.scope = scope;
    this.keyTable = new KeyTable(
      scope,
      node.keys.map((key) => key.right.type),
    );
    this.#node = node;
    this.#payloadColumns = node.right.output.filter((column) => needed.has(column.id));
    this.#payload = new ColumnStore(
      scope,
      this.#payloadColumns.map((column) => column.type),
    );
  }

  get rowCount(): number {
    return this.#payload.count;
  }

  get hasUniqueKeys(): boolean {
    return this.keyTable.size === this.rowCount;
  }

  async build({ context, arena, open }: Operation): Promise<void> {
    const { kernels, memory } = this.scope;
    const building = this.scope.child();
    // The keys wait until all have come, so that the table is sized once.
    const keys = new ColumnStore(
      building,
      this.#node.keys.map((key) => key.right.type),
    );
    for await (const batch of open(this.#node.right)) {
      arena.reset();
      keys.append(
        this.#node.keys.map((key) => context.evaluator.evaluate(arena, key.right, batch)),
        batch.count,
      );
      this.#payload.append(batch.columns(this.#payloadColumns), batch.count);
    }

    const { count } = keys;
    const vectors = keys.vectors();
    const ids = building.allocate(count * 4);
    const scratch = new Arena(building);
    this.hasNullKey = vectors.some((vector) => vector.nulls !== 0 && kernels.countFlags(vector.nulls, count) > 0);
    this.keyTable.prepareFor(vectors, count);
    for (let start = 0; start < count; start += BATCH_ROWS) {
      scratch.reset();
      const rows = Math.min(BATCH_ROWS, count - start);
      const { collisionCount } = this.keyTable;
      const batchIds = this.keyTable.add(
        scratch,
        vectors.map((vector) => sliceVector(vector, start)),
        rows,
      );
      memory.copy(batchIds, rows * 4, ids + start * 4);
      // While keys are unique, a key's id is to be its row. Only a collision of hashes gives ids in another order.
      const isUnique = this.keyTable.size === start + rows;
      if (isUnique && this.keyTable.collisionCount > collisionCount) {
        this.#payload.rearrange(scratch, start, rows, batchIds);
        kernels.sequence(start, rows, ids + start * 4);
      }
      if (start === 0 && this.keyTable.size > rows / 2) this.keyTable.reserve(count);
      await context.checkpoint();
    }
    // Pairs of rows need no chains while a key's id is its row.
    if (!this.hasUniqueKeys || tracksBuildRows(this.#node.joinKind)) {
      this.heads = this.scope.zeroed(this.keyTable.size * 4);
      this.next = this.scope.allocate(count * 4);
      kernels.chainRows(ids, count, this.heads, this.next);
    }
    building.dispose();
    this.#columns = this.#payload.vectors().map((vector) => new BuildColumn(this.scope, vector, count));
    const rows = Batch.of(count, this.#payloadColumns, (index) => this.#payload.vector(index));
    this.index =
      AlternativeIndex.of(this.#node, rows, this.scope, context.evaluator) ??
      RangeIndex.of(this.#node, rows, this.scope, context.evaluator);
  }

  /** Each probe row's key id, or -1; and the flags of the rows with a NULL that `=` cannot match. */
  lookUp(arena: Arena, evaluator: Evaluator, batch: Batch): { ids: Pointer; nullKeys: Pointer } {
    const keys = this.#node.keys.map((key) => evaluator.evaluate(arena, key.left, batch));
    const ids = this.keyTable.find(arena, keys, batch.count);
    const nullKeys = keys.reduce(
      (flags, key, index) =>
        this.#node.keys[index]!.nullSafe ? flags : eitherFlag(arena, flags, key.nulls, batch.count),
      0,
    );
    if (nullKeys && this.hasNullKey) arena.kernels.forgetFlaggedIds(ids, nullKeys, batch.count);
    return { ids, nullKeys };
  }

  rows(arena: Arena, selection: Selection): Batch {
    return Batch.of(selection.count, this.#payloadColumns, (index) => this.#columns[index]!.read(arena, selection));
  }
}
