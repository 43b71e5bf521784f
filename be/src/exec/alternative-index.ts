/**
 * Narrows a join without keys by an OR whose every branch has an equality, such as `a.phone = b.phone OR a.mail = b.mail`.
 *
 * Each branch gets a hash table of its own. A pair of rows comes out under the first branch whose keys agree, and so only
 * once. It is only a candidate: the join tests all its conditions on it.
 */

import { type Expr, idsOf, isCall, isVolatile, literal, readsOnly } from '#shared/plan/expr';
import { joinKeyOf } from '#shared/plan/join-keys';
import type { JoinKey, JoinNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import type { Batch } from '../engine/batch.ts';
import type { Evaluator } from '../engine/evaluator.ts';
import type { Pointer } from '../engine/kernels.ts';
import { KeyTable } from '../engine/key-table.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { BATCH_ROWS } from '../engine/vector.ts';
import type { NextPairs } from './range-index.ts';

const TRUE = literal(true, BOOLEAN);

/** The keys of each branch of the first OR that has some in all its branches. */
export function alternativeKeys({ left, right, keys, conditions }: JoinNode): JoinKey[][] {
  if (keys.length > 0) return [];
  const [leftIds, rightIds] = [idsOf(left.output), idsOf(right.output)];
  const keysIn = (part: Expr): JoinKey[] => {
    if (isCall(part, '$and')) return part.args.flatMap(keysIn);
    // A test for NULL on one side is an equality with TRUE on the other.
    if (isCall(part, 'isnull') && readsOnly(part, leftIds)) return [{ left: part, right: TRUE, nullSafe: false }];
    if (isCall(part, 'isnull') && readsOnly(part, rightIds)) return [{ left: TRUE, right: part, nullSafe: false }];
    return [joinKeyOf(part, leftIds, rightIds) ?? []].flat();
  };
  const ors = conditions.flatMap((one) => (isCall(one, '$or') && !isVolatile(one) ? [one.args.map(keysIn)] : []));
  return ors.find((branches) => branches.every(({ length }) => length > 0)) ?? [];
}

interface Branch {
  readonly keys: readonly JoinKey[];
  readonly table: KeyTable;
  /** The key id of each build row, and the chains of `chainRows`. */
  readonly ids: Pointer;
  readonly heads: Pointer;
  readonly next: Pointer;
}

function branchOf(keys: readonly JoinKey[], rows: Batch, scope: Scope, evaluator: Evaluator): Branch {
  const { count } = rows;
  const table = new KeyTable(
    scope,
    keys.map(({ right }) => right.type),
  );
  const [ids, next] = [scope.allocate(count * 4), scope.allocate(count * 4)];
  const building = scope.child();
  const arena = new Arena(building);
  for (let start = 0; start < count; start += BATCH_ROWS) {
    arena.reset();
    const batch = rows.slice(start, Math.min(BATCH_ROWS, count - start));
    const values = keys.map(({ right }) => evaluator.evaluate(arena, right, batch));
    scope.memory.copy(table.add(arena, values, batch.count), batch.count * 4, ids + start * 4);
  }
  building.dispose();
  const heads = scope.zeroed(table.size * 4);
  scope.kernels.chainRows(ids, count, heads, next);
  return { keys, table, ids, heads, next };
}

/** Each probe row's key id, or -1. */
function lookUp({ keys, table }: Branch, arena: Arena, evaluator: Evaluator, batch: Batch): Pointer {
  const values = keys.map(({ left }) => evaluator.evaluate(arena, left, batch));
  const ids = table.find(arena, values, batch.count);
  for (const [index, { nulls }] of values.entries())
    if (nulls && !keys[index]!.nullSafe) arena.kernels.forgetFlaggedIds(ids, nulls, batch.count);
  return ids;
}

export class AlternativeIndex {
  readonly #branches: readonly Branch[];
  readonly #rowCount: number;

  private constructor(branches: readonly Branch[], rowCount: number) {
    this.#branches = branches;
    this.#rowCount = rowCount;
  }

  /** `rows` are all those of the build side. Undefined if the join has keys, or no such OR. */
  static of(node: JoinNode, rows: Batch, scope: Scope, evaluator: Evaluator): AlternativeIndex | undefined {
    const alternatives = alternativeKeys(node);
    // With no more rows than branches, testing every pair costs less than the lookups.
    if (alternatives.length === 0 || rows.count <= alternatives.length) return undefined;
    const branches = alternatives.map((keys) => branchOf(keys, rows, scope, evaluator));
    return new AlternativeIndex(branches, rows.count);
  }

  candidates(arena: Arena, evaluator: Evaluator, batch: Batch): NextPairs {
    const { memory } = arena;
    const found = this.#branches.map((branch) => lookUp(branch, arena, evaluator, batch));
    // Where to go on from. A link of -1 stands for the start of the row's chain.
    let [at, row, link] = [0, 0, -1];
    return (probePointer, buildPointer) => {
      // The memory may have grown since the last call, so the views are made anew.
      const [probeRows, buildRows] = [memory.ints(probePointer, BATCH_ROWS), memory.ints(buildPointer, BATCH_ROWS)];
      const probeIds = found.map((ids) => memory.ints(ids, batch.count));
      const buildIds = this.#branches.map(({ ids }) => memory.ints(ids, this.#rowCount));
      let count = 0;
      for (; at < found.length; at++, row = 0) {
        const { table, heads, next } = this.#branches[at]!;
        const [ids, firsts, links] = [probeIds[at]!, memory.ints(heads, table.size), memory.ints(next, this.#rowCount)];
        for (; row < batch.count; row++, link = -1) {
          if (link < 0) link = ids[row]! < 0 ? 0 : firsts[ids[row]!]!;
          for (; link > 0; link = links[link - 1]!) {
            if (count === BATCH_ROWS) return count;
            let first = 0;
            while (probeIds[first]![row] !== buildIds[first]![link - 1]) first++;
            if (first < at) continue;
            probeRows[count] = row;
            buildRows[count++] = link - 1;
          }
        }
      }
      return count;
    };
  }
}
