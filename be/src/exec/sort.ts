/** ORDER BY, and top-N when there is a limit. */
import type { Column } from '#shared/plan/expr';
import type { SortKey, SortNode } from '#shared/plan/nodes';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { Arena } from '../engine/memory.ts';
import { type SortVector, sortedRows } from '../engine/sorting.ts';
import { BATCH_ROWS, chunksOf, gather, type Selection } from '../engine/vector.ts';
import type { Batches, Operation } from './context.ts';

export function storedRows(store: ColumnStore, columns: readonly Column[]): Batch {
  return Batch.of(store.count, columns, (index) => store.vector(index));
}

export function sortVectors(rows: Batch, keys: readonly SortKey[]): SortVector[] {
  return keys.map(({ column, descending, nullsFirst }) => ({ vector: rows.column(column), descending, nullsFirst }));
}

export async function* sort(node: SortNode, { scope, arena, open }: Operation): Batches {
  const columns = node.input.output;
  const limit = node.limit ?? Infinity;
  const newStore = (): ColumnStore =>
    new ColumnStore(
      scope,
      columns.map((column) => column.type),
    );
  let [store, spare] = [newStore(), newStore()];
  const leadingRows = (): Selection => {
    arena.reset();
    const { rows, count } = sortedRows(scope, arena, sortVectors(storedRows(store, columns), node.keys), store.count);
    return { rows, count: Math.min(count, limit) };
  };

  for await (const batch of open(node.input)) {
    store.append(batch.columns(columns), batch.count);
    if (store.count < Math.max(2 * limit, BATCH_ROWS)) continue;
    spare.clear();
    spare.append(store.vectors(), leadingRows());
    [store, spare] = [spare, store];
  }

  const all = storedRows(store, columns);
  const batchArena = new Arena(scope);
  for (const rows of chunksOf(leadingRows())) {
    batchArena.reset();
    yield new Batch(rows.count, (column) => gather(batchArena, all.column(column), rows));
  }
}
