import { type ColumnId, columnsOf, type Expr, isCall, isVolatile, readsOnly } from './expr.ts';
import type { JoinKey } from './nodes.ts';

/** The condition as a key, if it is an equality that has one side from each input. */
export function joinKeyOf(
  condition: Expr,
  leftIds: ReadonlySet<ColumnId>,
  rightIds: ReadonlySet<ColumnId>,
): JoinKey | undefined {
  if (!isCall(condition, '=', '<=>') || isVolatile(condition)) return undefined;
  const isOver = (expr: Expr, ids: ReadonlySet<ColumnId>): boolean =>
    readsOnly(expr, ids) && columnsOf([expr]).length > 0;
  const [a, b] = condition.args as [Expr, Expr];
  const [left, right] = isOver(a, leftIds) ? [a, b] : [b, a];
  return isOver(left, leftIds) && isOver(right, rightIds)
    ? { left, right, nullSafe: condition.name === '<=>' }
    : undefined;
}
