import type { ColumnStore } from './column-store.ts';
import { KeyTable } from './key-table.ts';
import type { Arena, Scope } from './memory.ts';
import { BATCH_ROWS, sliceVector, type Vector } from './vector.ts';

export interface CodedColumn {
  /** The distinct values, in the order in which they first occur. */
  readonly entries: ColumnStore;
  /** For each row, its entry as a 32-bit number. */
  readonly codes: number;
}

/**
 * Codes a column of any length, in memory of `scope`. `scratch` is reset for each batch. Undefined as soon as there are
 * more entries than `mostEntries` allows for the rows so far.
 */
export function codeColumn(
  scope: Scope,
  scratch: Arena,
  vector: Vector,
  count: number,
  mostEntries: (rows: number) => number = () => Infinity,
): CodedColumn | undefined {
  const table = new KeyTable(scope, [vector.type]);
  const codes = scope.allocate(count * 4);
  for (let start = 0; start < count; start += BATCH_ROWS) {
    scratch.reset();
    const rows = Math.min(BATCH_ROWS, count - start);
    scope.memory.copy(table.add(scratch, [sliceVector(vector, start)], rows), rows * 4, codes + start * 4);
    if (table.size > mostEntries(start + rows)) return undefined;
  }
  return { entries: table.keys, codes };
}
