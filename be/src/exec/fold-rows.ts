/**
 * Makes one row of the buffered rows of each key, before an AGGREGATE table stores them.
 *
 * Reads fold again, with the same accumulators, so leaving rows as they are is always right. That is done where a sum
 * overflows its column: the read then names the key, and a later row can still bring the sum back into range.
 */
import { ColoError } from '#shared/errors';
import type { Aggregate } from '#shared/plan/nodes';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, flagKeyStarts, sortedRows } from '../engine/sorting.ts';
import { chunksOf, gather, type Selection, selectFlagged, type Vector } from '../engine/vector.ts';
import { Accumulator } from './accumulator.ts';
import { RegisteredAccumulator } from './registered-aggregates.ts';

/** Bounds the states that are held at once, of which an HLL's takes 16 KB. */
const KEYS_AT_ONCE = 512;

/** `rows` are sorted by key. `starts` has the position among them of each key's first row, and then their count. */
function foldKeys(
  scope: Scope,
  vectors: readonly Vector[],
  folds: readonly Aggregate[],
  rows: Selection,
  starts: Int32Array,
): Vector[] {
  const [arena, scratch] = [new Arena(scope), new Arena(scope)];
  const [keyCount, groupCount] = [vectors.length - folds.length, starts.length - 1];
  const [ids, firstRows] = [arena.allocate(rows.count * 4), arena.allocate(groupCount * 4)];
  const { memory } = scope;
  const [idOf, firstOf, rowAt] = [
    memory.ints(ids, rows.count),
    memory.ints(firstRows, groupCount),
    memory.ints(rows.rows, rows.count),
  ];
  for (let group = 0; group < groupCount; group++) {
    idOf.fill(group, starts[group], starts[group + 1]);
    firstOf[group] = rowAt[starts[group]!]!;
  }
  const values = folds.map((fold, index) => {
    const accumulator = fold.call
      ? new RegisteredAccumulator(scope, fold, fold.call)
      : new Accumulator(scope, fold, String);
    for (const chunk of chunksOf(rows)) {
      scratch.reset();
      const vector = gather(scratch, vectors[keyCount + index]!, chunk);
      accumulator.add(scratch, new Batch(chunk.count, () => vector), ids + (chunk.rows - rows.rows), groupCount);
    }
    return accumulator.results(arena, 0, groupCount);
  });
  const keys = vectors.slice(0, keyCount).map((key) => gather(arena, key, { rows: firstRows, count: groupCount }));
  return [...keys, ...values];
}

/** The value columns come last, and `folds` has an entry for each. The result is `store`, or a new one in `scope`. */
export function foldRows(scope: Scope, store: ColumnStore, folds: readonly Aggregate[]): ColumnStore {
  const work = scope.child();
  const arena = new Arena(work);
  const vectors = store.vectors();
  const keys = vectors.slice(0, vectors.length - folds.length);
  // The sort is stable, so REPLACE meets a key's rows in their order.
  const order = sortedRows(work, arena, keys.map(ascending), store.count);
  const starts = selectFlagged(arena, flagKeyStarts(arena, keys, order), order.count + 1);
  const groupCount = starts.count - 1;
  const folded =
    groupCount === store.count
      ? store
      : new ColumnStore(
          scope,
          vectors.map(({ type }) => type),
        );

  for (let first = 0; folded !== store && first < groupCount; first += KEYS_AT_ONCE) {
    const count = Math.min(KEYS_AT_ONCE, groupCount - first);
    const positions = scope.memory.ints(starts.rows + first * 4, count + 1).slice();
    const rows = { rows: order.rows + positions[0]! * 4, count: positions[count]! - positions[0]! };
    const part = work.child();
    try {
      folded.append(
        foldKeys(
          part,
          vectors,
          folds,
          rows,
          positions.map((position) => position - positions[0]!),
        ),
        count,
      );
    } catch (error) {
      if (!(error instanceof ColoError && error.kind === 'outOfRange')) throw error;
      folded.append(vectors, rows);
    }
    part.dispose();
  }
  work.dispose();
  return folded;
}
