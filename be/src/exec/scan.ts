/** Reads the tablets of one slot, skipping blocks by their zone maps and reading only the columns asked for. */
import type { ColumnId } from '#shared/plan/expr';
import type { ScanNode } from '#shared/plan/nodes';
import { mayMatch, mustMatch } from '#shared/plan/ranges';
import { Batch } from '../engine/batch.ts';
import { selectFlagged } from '../engine/vector.ts';
import { RowsetReader } from '../storage/rowset-reader.ts';
import { replacedRowMasks } from '../storage/unique-masks.ts';
import { BatchCollector } from './batch-collector.ts';
import type { Batches, Operation } from './context.ts';

export async function* scan(node: ScanNode, operation: Operation): Batches {
  const { context, scope, arena, slot } = operation;
  const { thread, evaluator } = context;
  const types = node.columns.map((column) => column.type);
  const positions = new Map(node.columns.map((column, index) => [column.id, index]));
  const filters = await context.filters.forScan(node.runtimeFilters ?? [], context);
  const collector = new BatchCollector(scope, node.output);

  for (const tabletId of node.slotTablets![slot]!) {
    const { rowsets } = thread.tablets.get(tabletId)!;
    const openRowset = (index: number): RowsetReader =>
      new RowsetReader(scope, thread, tabletId, rowsets[index]!, types);
    const keyTypes = types.slice(0, node.uniqueKeyCount ?? 0);
    const masks =
      keyTypes.length > 0
        ? await replacedRowMasks(scope, rowsets, keyTypes, openRowset, () => context.checkpoint())
        : [];

    for (const rowsetIndex of rowsets.keys()) {
      // A first open reads the whole file, even if every block is then skipped.
      if (context.isDueForBreak) await context.checkpoint();
      const reader = openRowset(rowsetIndex);
      try {
        for (const block of reader.blocks) {
          const rangeOf = (id: ColumnId) => block.ranges[positions.get(id)!];
          if (!node.predicates.every((predicate) => mayMatch(predicate, rangeOf))) continue;
          if (!filters.every((filter) => filter.mayMatch(rangeOf))) continue;

          arena.reset();
          const { rows } = block.layout;
          let batch = new Batch(rows, (column) => reader.read(arena, block, positions.get(column.id)!));
          const replaced = masks[rowsetIndex]?.subarray(block.firstRow, block.firstRow + rows);
          if (replaced) batch = batch.select(arena, selectFlagged(arena, arena.copyIn(replaced), rows, 0));
          batch = evaluator.filter(
            arena,
            node.predicates.filter((predicate) => !mustMatch(predicate, rangeOf)),
            batch,
          );
          for (const filter of filters) batch = filter.apply(arena, batch);
          for (const ready of collector.add(batch)) yield ready;
          if (context.isDueForBreak) await context.checkpoint();
        }
      } finally {
        reader.close();
      }
    }
  }
  yield* collector.flush();
}
