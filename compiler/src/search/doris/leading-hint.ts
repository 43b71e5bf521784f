/** The LEADING hint that makes two tables of one group meet before either meets another. */
import { columnsOf, type Expr, isCall } from '#shared/plan/expr';
import type { JoinKey, PlanNode, ScanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { quoteName } from '#shared/values/format';
import { type FromItem, hasColumn } from '../../logical/builders.ts';
import type { Planning } from '../planning.ts';

const hasColumnOf = (plan: PlanNode, expr: Expr): boolean =>
  columnsOf([expr]).some((column) => nodesOf(plan).some((node) => hasColumn(node, column)));

/** The others follow as they are written, each as soon as an equality leads to it. */
function connectedOrder(
  start: readonly FromItem[],
  items: readonly FromItem[],
  conditions: readonly Expr[],
): FromItem[] {
  const order = [...start];
  const waiting = items.filter((item) => !start.includes(item));
  const equalities = conditions.filter((condition) => isCall(condition, '=', '<=>'));
  const isLinked = (item: FromItem): boolean =>
    equalities.some((one) => hasColumnOf(item.plan, one) && order.some((earlier) => hasColumnOf(earlier.plan, one)));
  while (waiting.length > 0) order.push(...waiting.splice(Math.max(0, waiting.findIndex(isLinked)), 1));
  return order;
}

/** There is none unless both tables stand in one FROM of inner joins. `conditions` are those of the whole statement. */
export function leadingHint(
  planning: Planning,
  keys: readonly JoinKey[],
  conditions: readonly Expr[],
): string | undefined {
  const { estimator, fromLists, statistics, settings } = planning;
  if (settings.keepsJoinOrder) return undefined;
  const isScan = ({ plan }: FromItem, scan: ScanNode): boolean =>
    nodesOf(plan).every(({ kind }) => kind !== 'join') && hasColumnOf(plan, scan.columns[0]!);
  for (const key of keys) {
    const origins = columnsOf([key.left, key.right]).flatMap((column) => estimator.originOf(column) ?? []);
    const [a, b] = origins.toSorted((one, other) => statistics(other.table).rows - statistics(one.table).rows);
    if (!a || !b || a.table.groupId !== b.table.groupId) continue;
    if (![a, b].every(({ table, position }) => table.bucketColumns.includes(position))) continue;
    for (const items of fromLists) {
      const pair = [a, b].flatMap(({ scan }) => items.find((item) => isScan(item, scan)) ?? []);
      if (pair.length < 2) continue;
      const names = connectedOrder(pair, items, conditions).map(({ name }) => name);
      return `LEADING(${names.map((name) => (/^[a-z_]\w*$/i.test(name) ? name : quoteName(name))).join(' ')})`;
    }
  }
  return undefined;
}
