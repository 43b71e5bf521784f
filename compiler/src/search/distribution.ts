/**
 * Where a plan node's rows are. An exchange is added only where what a node needs differs from what its input has.
 *
 * The guarantee: if position i of `keys` is not empty for any i, then rows that agree on one column of each position
 * (NULL agreeing with NULL) are in the same slot. For two inputs with one layout that holds across both.
 */

import { mergeClasses } from '#shared/collections';
import type { ColumnId, Expr } from '#shared/plan/expr';
import type { JoinKey } from '#shared/plan/nodes';
import { equalityClasses } from '../logical/predicates.ts';

export interface Layout {
  /**
   * `bucket`: slot i is bucket i of a group or of one partition, by Doris's hash.
   * `hash`: the slots of an exchange, by the engine's hash.
   * `other`: any other division, which no other input shares unless it is the single slot.
   */
  readonly kind: 'bucket' | 'hash' | 'other';
  readonly id: string | symbol;
  readonly slotCount: number;
}

export interface Distribution {
  readonly layout: Layout;
  /** For each hashed position, the columns that hold its value. Empty when rows are not placed by value. */
  readonly keys: readonly (readonly ColumnId[])[];
  /** Sets of columns that are equal in every row. */
  readonly equal: readonly (readonly ColumnId[])[];
}

export const SINGLE_SLOT: Layout = { kind: 'other', id: 'single', slotCount: 1 };
export const hashLayout = (slotCount: number): Layout => ({ kind: 'hash', id: `hash ${slotCount}`, slotCount });
export const unsharedLayout = (slotCount: number): Layout => ({ kind: 'other', id: Symbol(), slotCount });

export const isSingleSlot = ({ layout }: Distribution): boolean => layout.slotCount === 1;

/** Whether a join on some of the columns could be colocated. */
export const isInBuckets = ({ layout, keys }: Distribution): boolean =>
  layout.kind === 'bucket' && keys.length > 0 && keys.every((ids) => ids.length > 0);

export const equalIds = (predicates: readonly Expr[]): ColumnId[][] =>
  equalityClasses(predicates).map((columns) => columns.map((column) => column.id));

/** Adds sets of equal columns, which makes each of them as good a key as the others. */
export function withEqual(distribution: Distribution, more: readonly (readonly ColumnId[])[]): Distribution {
  const equal = more.length === 0 ? distribution.equal : mergeClasses([...distribution.equal, ...more], (id) => id);
  const keys = distribution.keys.map((ids) => [
    ...new Set([...ids, ...equal.filter((members) => members.some((id) => ids.includes(id))).flat()]),
  ]);
  return { layout: distribution.layout, keys, equal };
}

/** The distribution after an exchange that routes by `keys`. */
export function routedBy(before: Distribution, layout: Layout, keys: readonly Expr[]): Distribution {
  return withEqual(
    { layout, keys: keys.map((key) => (key.kind === 'column' ? [key.id] : [])), equal: before.equal },
    [],
  );
}

export function keepingOnly({ layout, keys, equal }: Distribution, ids: ReadonlySet<ColumnId>): Distribution {
  const kept = (members: readonly ColumnId[]): ColumnId[] => members.filter((id) => ids.has(id));
  return { layout, keys: keys.map(kept), equal: equal.map(kept).filter((members) => members.length > 1) };
}

/** Whether all rows that agree on `columns` are in one slot. */
export function keepsTogether(distribution: Distribution, columns: readonly ColumnId[]): boolean {
  const { keys } = distribution;
  return isSingleSlot(distribution) || (keys.length > 0 && keys.every((ids) => ids.some((id) => columns.includes(id))));
}

const isAmong = (expr: Expr, ids: readonly ColumnId[] | undefined): boolean =>
  expr.kind === 'column' && ids?.includes(expr.id) === true;

/** For each hashed position of one side, a join key on it; undefined unless every position has one. */
export function coveringKeys(
  distribution: Distribution,
  keys: readonly JoinKey[],
  side: 'left' | 'right',
): JoinKey[] | undefined {
  const covering = distribution.keys.flatMap((ids) => keys.find((key) => isAmong(key[side], ids)) ?? []);
  return covering.length > 0 && covering.length === distribution.keys.length ? covering : undefined;
}

/** Whether rows with equal join keys are certain to be in the same slot. Position matters: hash(a, b) is not hash(b, a). */
export function areAligned(left: Distribution, right: Distribution, keys: readonly JoinKey[]): boolean {
  if (left.layout.kind === 'other' || left.layout.id !== right.layout.id) return false;
  if (left.keys.length === 0 || left.keys.length !== right.keys.length) return false;
  return left.keys.every((ids, position) =>
    keys.some((key) => isAmong(key.left, ids) && isAmong(key.right, right.keys[position])),
  );
}
