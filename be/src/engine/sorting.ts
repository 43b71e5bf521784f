/** Sorting whole columns, and finding where sorted keys change. */
import type { Pointer } from './kernels.ts';
import type { Arena, Scope } from './memory.ts';
import { allRows, composeSelections, type Selection, selectFlagged, type Vector } from './vector.ts';

const WORK_BYTES_PER_ROW = 30;
/** The work space and the order. */
export const SORT_BYTES_PER_ROW = WORK_BYTES_PER_ROW + 4;

export interface SortVector {
  readonly vector: Vector;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export const ascending = (vector: Vector): SortVector => ({ vector, descending: false, nullsFirst: true });

/** The rows in order; rows that tie keep their order. */
export function sortedRows(scope: Scope, arena: Arena, keys: readonly SortVector[], count: number): Selection {
  const order = allRows(arena, count);
  if (keys.length === 0) return order;
  const columns = arena.copyInInts(
    keys.flatMap(({ vector, descending, nullsFirst }) => [
      vector.lane,
      vector.values,
      vector.nulls,
      Number(descending),
      Number(nullsFirst),
    ]),
  );
  const work = scope.allocate(count * WORK_BYTES_PER_ROW);
  arena.kernels.sortRows(columns, keys.length, order.rows, count, work);
  scope.release(work);
  return order;
}

/** Flags each position of `order` where a new key starts, and the position after the last. */
export function flagKeyStarts(arena: Arena, keys: readonly Vector[], order: Selection): Pointer {
  const flags = arena.filled(order.count + 1, 0);
  for (const key of keys) arena.kernels.flagChanges(key.lane, key.values, key.nulls, order.rows, order.count, flags);
  arena.memory.bytes[flags] = 1;
  arena.memory.bytes[flags + order.count] = 1;
  return flags;
}

/** Of the rows in `order`, which has those of one key together, the last for each key. */
export function lastOfEachKey(arena: Arena, keys: readonly Vector[], order: Selection): Selection {
  return composeSelections(arena, order, selectFlagged(arena, flagKeyStarts(arena, keys, order) + 1, order.count));
}

/** Turns each run of equal keys in `order` around, in place. */
export function reverseEachKey(arena: Arena, keys: readonly Vector[], order: Selection): void {
  const starts = arena.memory.slice(flagKeyStarts(arena, keys, order), order.count + 1);
  const rows = arena.memory.ints(order.rows, order.count);
  for (let start = 0, end = 1; end <= order.count; end++) {
    if (!starts[end]) continue;
    for (let low = start, high = end - 1; low < high; low++, high--) {
      const row = rows[low]!;
      rows[low] = rows[high]!;
      rows[high] = row;
    }
    start = end;
  }
}
