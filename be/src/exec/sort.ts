/** ORDER BY, and top-N when there is a limit. Short of memory, it spills what it has as a sorted run. */
import type { Column } from '#shared/plan/expr';
import type { SortKey, SortNode } from '#shared/plan/nodes';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { SORT_BYTES_PER_ROW, type SortVector, sortedRows } from '../engine/sorting.ts';
import { readValues } from '../engine/values.ts';
import { BATCH_ROWS, chunksOf, gather, sliceVector } from '../engine/vector.ts';
import { Reservation } from '../spill/reservation.ts';
import { type OrderedRows, SortedRuns } from '../spill/sorted-runs.ts';
import { type Batches, type Operation, spillSiteOf } from './context.ts';
import { TopBound } from './top-bound.ts';

export function storedRows(store: ColumnStore, columns: readonly Column[]): Batch {
  return Batch.of(store.count, columns, (index) => store.vector(index));
}

export function sortVectors(rows: Batch, keys: readonly SortKey[]): SortVector[] {
  return keys.map(({ column, descending, nullsFirst }) => ({ vector: rows.column(column), descending, nullsFirst }));
}

/** The rows that a sort has in memory. Under a limit it keeps little more than the leading ones. */
class SortBuffer {
  readonly scope: Scope;
  readonly #node: SortNode;
  readonly #limit: number;
  readonly #arena: Arena;
  readonly #reservation: Reservation;
  readonly #bound: TopBound;
  #store: ColumnStore;
  #spare: ColumnStore;

  constructor(node: SortNode, scope: Scope, bound: TopBound) {
    const types = node.input.output.map((column) => column.type);
    this.scope = scope;
    this.#node = node;
    this.#bound = bound;
    this.#limit = node.limit ?? Infinity;
    this.#arena = new Arena(scope);
    this.#reservation = new Reservation(scope);
    this.#store = new ColumnStore(scope, types);
    this.#spare = new ColumnStore(scope, types);
  }

  /** Returns whether there is room for more. */
  add(batch: Batch): boolean {
    this.#store.append(batch.columns(this.#node.input.output), batch.count);
    if (this.#store.count >= Math.max(2 * this.#limit, BATCH_ROWS)) {
      this.#spare.clear();
      this.#spare.append(this.#store.vectors(), this.leadingRows().order);
      [this.#store, this.#spare] = [this.#spare, this.#store];
      const [{ count }, { input, keys }] = [this.#store, this.#node];
      const firstKeys = keys[0] && count > 0 && storedRows(this.#store, input.output).column(keys[0].column);
      if (firstKeys) this.#bound.tighten(readValues(this.scope.memory, sliceVector(firstKeys, count - 1), 1)[0]!);
    }
    // The next batch may double the store.
    return this.#reservation.hasRoomAfter(this.scope.heldBytes + this.#store.count * SORT_BYTES_PER_ROW);
  }

  leadingRows(): OrderedRows {
    const [store, { input, keys }] = [this.#store, this.#node];
    this.#arena.reset();
    const sortKeys = sortVectors(storedRows(store, input.output), keys);
    const { rows, count } = sortedRows(this.scope, this.#arena, sortKeys, store.count);
    this.#reservation.release();
    return { store, order: { rows, count: Math.min(count, this.#limit) } };
  }
}

export async function* sort(node: SortNode, operation: Operation): Batches {
  const { context, scope, arena, open } = operation;
  const columns = node.input.output;
  const bound = new TopBound(node);
  const { source } = bound;
  if (source) {
    context.topBounds.set(source.scanId, bound);
    scope.onDispose(() => context.topBounds.delete(source.scanId));
  }
  let buffer = new SortBuffer(node, scope.child(), bound);
  let runs: SortedRuns | undefined;
  const spill = (): void => {
    runs ??= new SortedRuns(spillSiteOf(node, operation), columns, node.keys);
    runs.add(buffer.leadingRows());
    buffer.scope.dispose();
    buffer = new SortBuffer(node, scope.child(), bound);
  };
  for await (const batch of open(node.input)) {
    arena.reset();
    if (!buffer.add(context.evaluator.filter(arena, bound.predicates, batch))) spill();
  }
  if (runs) spill();

  let toEmit = node.limit ?? Infinity;
  for await (const { store, order } of runs?.merged() ?? [buffer.leadingRows()]) {
    const all = storedRows(store, columns);
    for (const rows of chunksOf({ rows: order.rows, count: Math.min(order.count, toEmit) })) {
      arena.reset();
      yield new Batch(rows.count, (column) => gather(arena, all.column(column), rows));
    }
    toEmit -= order.count;
    if (toEmit <= 0) return;
  }
}
