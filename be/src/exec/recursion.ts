/** Recursive CTEs. The whole of a round runs in this one slot; see `compiler/src/physical/recursion.ts`. */
import { refused } from '#shared/errors';
import type { Column } from '#shared/plan/expr';
import type { PlanNode, Recursion, UnionNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { KeyTable } from '../engine/key-table.ts';
import { BATCH_ROWS, selectFlagged, sliceVector } from '../engine/vector.ts';
import type { Batches, Operation } from './context.ts';

const typesOf = (columns: readonly Column[]) => columns.map((column) => column.type);

export async function* storedBatches(store: ColumnStore, columns: readonly Column[]): Batches {
  for (let start = 0; start < store.count; start += BATCH_ROWS)
    yield Batch.of(Math.min(BATCH_ROWS, store.count - start), columns, (index) =>
      sliceVector(store.vector(index), start),
    );
}

/** An exchange can be read only once, so its rows are kept for all the rounds. */
async function keepReceivedRows(receives: readonly PlanNode[], { context, scope, open }: Operation): Promise<void> {
  for (const receive of receives) {
    const store = new ColumnStore(scope, typesOf(receive.output));
    for await (const batch of open(receive)) store.append(batch.columns(receive.output), batch.count);
    context.keptRows.set(receive.id!, store);
  }
}

export async function* recurse(node: UnionNode, recursion: Recursion, operation: Operation): Batches {
  const { context, scope, arena, open } = operation;
  const types = typesOf(node.output);
  const stepNodes = nodesOf(node.inputs[1]!);
  const receives = stepNodes.filter(({ kind, id }) => kind === 'receive' && !context.keptRows.has(id!));
  const readers = stepNodes.filter((step) => step.kind === 'previousRound' && step.recursion.id === recursion.id);
  const seen = recursion.isDistinct ? new KeyTable(scope, types) : undefined;
  let [added, previous] = [new ColumnStore(scope, types), new ColumnStore(scope, types)];
  try {
    for (let round = 0; ; round++) {
      const part = Math.min(round, 1);
      for await (const batch of open(node.inputs[part]!)) {
        arena.reset();
        const vectors = batch.columns(node.sources[part]!);
        const isNew = seen ? arena.filled(batch.count, 0) : 0;
        seen?.add(arena, vectors, batch.count, isNew);
        added.append(vectors, seen ? selectFlagged(arena, isNew, batch.count) : batch.count);
      }
      if (added.count === 0) return;
      if (round >= recursion.maxRounds)
        throw refused(
          `The recursive CTE ${recursion.name} has not ended after cte_max_recursion_depth (${recursion.maxRounds}) rounds`,
        );
      yield* storedBatches(added, node.output);
      if (round === 0) await keepReceivedRows(receives, operation);
      [added, previous] = [previous, added];
      added.clear();
      for (const { id } of readers) context.keptRows.set(id!, previous);
    }
  } finally {
    for (const { id } of [...receives, ...readers]) context.keptRows.delete(id!);
  }
}
