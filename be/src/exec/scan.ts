/** Reads the tablets of one slot, skipping blocks by their zone maps and reading only the columns asked for. */
import type { Column, ColumnId } from '#shared/plan/expr';
import type { ScannedRowset } from '#shared/plan/fragments';
import { DELETE_SIGN, VERSION_COLUMN } from '#shared/plan/hidden-columns';
import type { ScanNode } from '#shared/plan/nodes';
import { mayMatch, mustMatch } from '#shared/plan/ranges';
import { BOOLEAN, type Value } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import type { Arena } from '../engine/memory.ts';
import { writeValues } from '../engine/values.ts';
import { eitherFlag, gather, type Selection, selectFlagged, type Vector } from '../engine/vector.ts';
import { RowsetReader } from '../storage/rowset-reader.ts';
import { replacedRowMasks } from '../storage/unique-masks.ts';
import { BatchCollector } from './batch-collector.ts';
import type { Batches, Operation } from './context.ts';
import { applyFilters } from './runtime-filters.ts';

/** A hidden column in a rowset that does not store it. */
function unstoredColumn(arena: Arena, { name, type }: Column, { version }: ScannedRowset, rows: number): Vector {
  const value = name === VERSION_COLUMN ? BigInt(version) : name === DELETE_SIGN ? false : null;
  return writeValues(arena, type, new Array<Value>(rows).fill(value));
}

export async function* scan(node: ScanNode, operation: Operation): Batches {
  const { context, scope, arena, slot } = operation;
  const { thread, evaluator } = context;
  const types = node.columns.slice(0, node.columns.length - (node.hiddenCount ?? 0)).map((column) => column.type);
  const positions = new Map(node.columns.map((column, index) => [column.id, index]));
  const filters = await context.filters.forScan(node.runtimeFilters ?? [], context);
  const collector = new BatchCollector(scope, node.output);

  for (const tabletId of thread.slotTablets.get(node.id!)!.get(slot)!) {
    const tablet = thread.tablets.get(tabletId)!;
    const rowsets = node.readsPending ? (tablet.pendingRowsets ?? []) : tablet.rowsets;
    const openRowset = (index: number): RowsetReader =>
      new RowsetReader(scope, thread, tabletId, rowsets[index]!, { types, stored: node.stored });
    const keyTypes = types.slice(0, node.uniqueKeyCount ?? 0);
    const masks =
      keyTypes.length > 0
        ? await replacedRowMasks(scope, {
            rowsets,
            keyTypes,
            sequence: node.sequence,
            open: openRowset,
            checkpoint: () => context.checkpoint(),
          })
        : [];

    for (const rowsetIndex of rowsets.keys()) {
      // A first open reads the whole file, even if every block is then skipped.
      if (context.isDueForBreak) await context.checkpoint();
      const reader = openRowset(rowsetIndex);
      try {
        for (const block of reader.blocks) {
          const rangeOf = (id: ColumnId) => reader.rangeOf(block, positions.get(id)!);
          const bound = context.topBounds.get(node.id!)?.scanPredicates;
          const predicates = bound?.length ? [...bound, ...node.predicates] : node.predicates;
          if (!predicates.every((predicate) => mayMatch(predicate, rangeOf))) continue;
          if (!filters.every((filter) => filter.mayMatch(rangeOf))) continue;

          arena.reset();
          const { rows } = block.layout;
          const load = (into: Arena, column: Column, selection?: Selection): Vector => {
            const position = positions.get(column.id)!;
            if (position < types.length) return reader.read(into, block, position, selection);
            const hidden =
              reader.readHidden(into, block, column.name, column.type) ??
              unstoredColumn(into, column, rowsets[rowsetIndex]!, rows);
            return selection ? gather(into, hidden, selection) : hidden;
          };
          let batch = new Batch(rows, (column) => load(arena, column), load);
          const replaced = masks[rowsetIndex]?.subarray(block.firstRow, block.firstRow + rows);
          const signs = node.keepsDeleted ? undefined : reader.readHidden(arena, block, DELETE_SIGN, BOOLEAN);
          const skipped = eitherFlag(arena, replaced ? arena.copyIn(replaced) : 0, signs?.values ?? 0, rows);
          if (skipped) batch = batch.select(arena, selectFlagged(arena, skipped, rows, 0));
          batch = evaluator.filter(
            arena,
            predicates.filter((predicate) => !mustMatch(predicate, rangeOf)),
            batch,
          );
          batch = applyFilters(arena, filters, batch);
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
