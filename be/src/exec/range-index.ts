/**
 * Narrows a join without keys by its inequalities, such as `x BETWEEN low AND high`.
 *
 * The build rows are sorted by `low`, so those with `low <= x` come first. Among them, none before the first that has
 * `high >= x` can match, and a running maximum of `high` finds that one. The rows in between are only candidates: the
 * join tests all its conditions on them. For intervals that do not overlap, and for points, there are no others.
 */
import { columnsOf, type Expr, idsOf, isCall, isVolatile, readsOnly } from '#shared/plan/expr';
import type { JoinNode } from '#shared/plan/nodes';
import type { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import type { Evaluator } from '../engine/evaluator.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, sortedRows } from '../engine/sorting.ts';
import { BATCH_ROWS, gather, type Vector } from '../engine/vector.ts';

/** Below this, testing every pair costs less than two searches. */
const MIN_INDEXED_ROWS = 8;

/** One side of an inequality from each input. */
interface Bound {
  readonly build: Expr;
  readonly probe: Expr;
}

/** The first condition that makes the build side at most the probe side, and the first that makes it at least that. */
function boundsOf({ left, right, conditions }: JoinNode): { low?: Bound; high?: Bound } {
  const [leftIds, rightIds] = [idsOf(left.output), idsOf(right.output)];
  const isBound = ({ build, probe }: Bound): boolean =>
    readsOnly(build, rightIds) &&
    readsOnly(probe, leftIds) &&
    [build, probe].every((side) => columnsOf([side]).length > 0);
  const ordered = conditions.flatMap((condition) => {
    if (!isCall(condition, '<', '<=', '>', '>=') || isVolatile(condition)) return [];
    const [lesser, greater] = condition.name.startsWith('<') ? condition.args : condition.args.toReversed();
    return [{ lesser: lesser!, greater: greater! }];
  });
  return {
    low: ordered.map(({ lesser, greater }) => ({ build: lesser, probe: greater })).find(isBound),
    high: ordered.map(({ lesser, greater }) => ({ build: greater, probe: lesser })).find(isBound),
  };
}

/** Ascending values of the build rows, and the probe side's expression that is looked up among them. */
interface Search {
  readonly sorted: Vector;
  readonly probe: Expr;
}

/** Writes at most a batch of pairs and returns how many. Fewer than a batch are the last. */
export type NextPairs = (probeRows: Pointer, buildRows: Pointer) => number;

export class RangeIndex {
  readonly #order: Pointer;
  readonly #count: number;
  readonly #start: Search | undefined;
  readonly #end: Search | undefined;

  private constructor(order: Pointer, count: number, start: Search | undefined, end: Search | undefined) {
    this.#order = order;
    this.#count = count;
    this.#start = start;
    this.#end = end;
  }

  /** `rows` are all those of the build side. Undefined if the join has keys, or no inequality that helps. */
  static of(node: JoinNode, rows: Batch, scope: Scope, evaluator: Evaluator): RangeIndex | undefined {
    const { low, high } = node.keys.length === 0 && rows.count >= MIN_INDEXED_ROWS ? boundsOf(node) : {};
    const first = low ?? high;
    if (!first) return undefined;
    const { count } = rows;
    const exprs = [first.build, (high ?? first).build];
    const values = new ColumnStore(
      scope,
      exprs.map(({ type }) => type),
    );
    const arena = new Arena(scope);
    for (let start = 0; start < count; start += BATCH_ROWS) {
      const batch = rows.slice(start, Math.min(BATCH_ROWS, count - start));
      values.append(
        exprs.map((expr) => evaluator.evaluate(arena, expr, batch)),
        batch.count,
      );
      arena.reset();
    }

    // A NULL matches nothing, so it may stand wherever the value under it would.
    const [lows, highs] = values.vectors().map((vector) => ({ ...vector, nulls: 0 })) as [Vector, Vector];
    const order = sortedRows(scope, arena, [ascending(lows)], count);
    const maxRows = arena.allocate(count * 4);
    arena.kernels.runningMaxRows(highs.lane, highs.values, order.rows, count, maxRows);
    const start = high && { sorted: gather(arena, highs, { rows: maxRows, count }), probe: high.probe };
    return new RangeIndex(order.rows, count, start, low && { sorted: gather(arena, lows, order), probe: low.probe });
  }

  candidates(arena: Arena, evaluator: Evaluator, batch: Batch): NextPairs {
    const { kernels, memory } = arena;
    const { count } = batch;
    const positions = (search: Search | undefined, isEnd: boolean): Pointer => {
      const found = arena.allocate(count * 4);
      if (search) {
        const { lane, values } = evaluator.evaluate(arena, search.probe, batch);
        kernels.searchSorted(lane, search.sorted.values, this.#count, values, count, isEnd, found);
      } else {
        memory.ints(found, count).fill(isEnd ? this.#count : 0);
      }
      return found;
    };
    const [starts, ends, cursor] = [positions(this.#start, false), positions(this.#end, true), arena.filled(4, 0)];
    return (probeRows, buildRows) =>
      kernels.pairRanges(starts, ends, count, this.#order, cursor, BATCH_ROWS, probeRows, buildRows);
  }
}
