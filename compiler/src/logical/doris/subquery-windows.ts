/**
 * A correlated aggregate over tables that the outer query reads anyway becomes a window over the outer query's rows
 * (AggScalarSubQueryToWindowFunction). The outer query has exactly one more table, which the subquery refers to:
 *
 *   FROM a, b WHERE a.k = b.k AND a.x < (SELECT avg(x) FROM a WHERE k = b.k)   becomes   avg(a.x) OVER (PARTITION BY b.k)
 */
import { split } from '#shared/collections';
import {
  type Column,
  type ColumnId,
  columnsOf,
  type Expr,
  exprKey,
  idsOf,
  isCall,
  isVolatile,
  readsOnly,
} from '#shared/plan/expr';
import type { Aggregate, FilterNode, PlanNode, ScanNode, WindowCall } from '#shared/plan/nodes';
import { mapInputs } from '#shared/plan/tree';
import { ComputedColumns, definitionsOf, filterOf, joinOf } from '../builders.ts';
import { substitute } from '../expressions.ts';
import type { RuleContext } from '../rules.ts';
import { isUniqueOn } from './traits.ts';

/** Tables that are listed with commas, and their WHERE. */
interface Listed {
  readonly scans: readonly ScanNode[];
  readonly predicates: readonly Expr[];
}

function listed(node: PlanNode): Listed | undefined {
  if (node.kind === 'scan') return { scans: [node], predicates: node.predicates };
  if (node.kind === 'filter') {
    const below = listed(node.input);
    return below && { ...below, predicates: [...below.predicates, ...node.predicates] };
  }
  if (node.kind !== 'join' || node.joinKind !== 'inner' || node.conditions.length > 0 || node.hint) return undefined;
  const [a, b] = [listed(node.left), listed(node.right)];
  return a && b && { scans: [...a.scans, ...b.scans], predicates: [...a.predicates, ...b.predicates] };
}

/** Each column of the subquery's tables as the outer query's, and the one table that only the outer query has. */
function matchTables(outer: Listed, inner: Listed): { asOuter: Map<ColumnId, Column>; extra: ScanNode } | undefined {
  const keyOf = ({ tableId, partitionIds, tabletIds, buckets }: ScanNode): string =>
    JSON.stringify([tableId, partitionIds, tabletIds, buckets]);
  const byTable = new Map(outer.scans.map((scan) => [keyOf(scan), scan]));
  if (byTable.size !== outer.scans.length) return undefined;
  const asOuter = new Map<ColumnId, Column>();
  for (const scan of inner.scans) {
    const twin = byTable.get(keyOf(scan));
    if (!twin) return undefined;
    for (const [position, { id }] of scan.columns.entries()) asOuter.set(id, twin.columns[position]!);
    byTable.delete(keyOf(scan));
  }
  return byTable.size === 1 ? { asOuter, extra: [...byTable.values()][0]! } : undefined;
}

const conditionKey = (expr: Expr): string =>
  isCall(expr, '=') ? expr.args.map(exprKey).sort().join(' = ') : exprKey(expr);

/** The binder writes AVG as a sum that is divided by a count. */
function isAverage([sum, count, more]: readonly Aggregate[], predicates: readonly Expr[]): boolean {
  if (more || sum?.name !== 'sum' || count?.name !== 'count' || sum.arg?.id !== count.arg?.id) return false;
  const bare = (expr: Expr): Expr => (isCall(expr, '$cast', 'coalesce') ? bare(expr.args[0]!) : expr);
  const isQuotient = (expr: Expr): boolean =>
    isCall(expr, '/', '$avg') && `${expr.args.map(bare).map(exprKey)}` === `${[sum.column, count.column].map(exprKey)}`;
  const readsParts = (expr: Expr): boolean =>
    expr.kind === 'call'
      ? !isQuotient(expr) && expr.args.some(readsParts)
      : expr.kind === 'column' && idsOf([sum.column, count.column]).has(expr.id);
  return !predicates.some(readsParts);
}

function windowed(filter: FilterNode, { catalog, columns }: RuleContext): PlanNode | undefined {
  const join = filter.input;
  if (join.kind !== 'join' || join.joinKind !== 'left' || join.right.kind !== 'aggregate') return undefined;
  const { aggregates, groups, input } = join.right;
  const [outer, inner] = [listed(join.left), listed(input.kind === 'project' ? input.input : input)];
  const tables = outer && inner && matchTables(outer, inner);
  if (!tables || aggregates.some(({ isDistinct }) => isDistinct)) return undefined;
  const definitions = input.kind === 'project' ? definitionsOf(input) : new Map();
  const inOuter = (expr: Expr): Expr => substitute(substitute(expr, definitions), tables.asOuter);

  const extraIds = idsOf(tables.extra.columns);
  const keys = columnsOf(join.conditions).filter(({ id }) => !idsOf(groups).has(id));
  if (!join.conditions.every((one) => isCall(one, '=') && one.args.every(({ kind }) => kind === 'column')))
    return undefined;
  if (keys.length !== groups.length || !keys.every(({ id }) => extraIds.has(id))) return undefined;
  const predicates = [...outer.predicates, ...filter.predicates];
  const wanted = new Set([...inner.predicates, ...join.conditions].map(inOuter).map(conditionKey));
  const written = new Set(predicates.map(conditionKey));
  if ([...wanted].some((key) => !written.has(key)) || [...predicates, ...definitions.values()].some(isVolatile))
    return undefined;

  // Each row of the extra table repeats the rows of its key. Doris overlooks that, and Colo keeps the right answer.
  const name = aggregates.length === 1 ? aggregates[0]!.name : undefined;
  const isAdditive = (name === 'sum' || name === 'count') && isUniqueOn(tables.extra, keys, catalog);
  if (name !== 'min' && name !== 'max' && !isAdditive && !isAverage(aggregates, predicates)) return undefined;

  const [below, above] = split(predicates, (one) => wanted.has(conditionKey(one)) || readsOnly(one, extraIds));
  const scans: PlanNode[] = outer.scans.map((scan) => ({ ...scan, predicates: [] }));
  const rows = scans.reduce((left, right) => joinOf('inner', left, right, []));
  const computed = new ComputedColumns(columns);
  const calls = aggregates.map(
    ({ column, name, arg }): WindowCall => ({
      column,
      name: name as WindowCall['name'],
      arg: arg && computed.columnFor(inOuter(arg)),
      frame: { unit: 'rows', start: null, end: null },
    }),
  );
  const source = computed.addTo(filterOf(rows, below));
  const output = [...source.output, ...calls.map(({ column }) => column)];
  return filterOf({ kind: 'window', input: source, partitionBy: keys, orderBy: [], calls, output }, above);
}

export function subqueriesToWindows(node: PlanNode, context: RuleContext): PlanNode {
  const below = mapInputs(node, (input) => subqueriesToWindows(input, context));
  const isSubquery = below.kind === 'filter' && below.input.kind === 'join' && below.input.isSubquery;
  return (isSubquery && windowed(below, context)) || below;
}
