/** Rules that do without a join, or put it off, because of a table's keys. They need a plan whose columns are pruned. */
import { split } from '#shared/collections';
import { type Column, columnsOf, type Expr, idsOf, readsOnly } from '#shared/plan/expr';
import { type AggregateNode, argsOf, type JoinNode, type PlanNode, type ScanNode } from '#shared/plan/nodes';
import { mapInputs, nodesOf } from '#shared/plan/tree';
import { livePartitions } from '../../schema/model.ts';
import type { CatalogState } from '../../schema/state.ts';
import { aggregateOf, distinctColumns, filterOf, hasColumn, joinOf, projectOf } from '../builders.ts';
import { makeCall } from '../expressions.ts';
import { isNeverNull } from '../predicates.ts';
import { isPlainInner, joinedInOrder, partsOf } from './join-shapes.ts';
import { opened } from './projections.ts';
import { equalPairs, isUniqueOn, scanColumns } from './traits.ts';

type Pairs = readonly (readonly [primary: Column, foreign: Column])[];

/** Whether the pairs are a declared foreign key, so that each row with one finds exactly one row of `primary`. */
function isForeignKey(primary: PlanNode, foreign: PlanNode, pairs: Pairs, catalog: CatalogState): primary is ScanNode {
  if (primary.kind !== 'scan' || primary.predicates.length > 0 || primary.tabletIds || primary.buckets) return false;
  if (primary.partitionIds.length < livePartitions(catalog.tables.get(primary.tableId)!).length) return false;
  const scans = nodesOf(foreign).filter((node) => node.kind === 'scan');
  return scans.some((scan) =>
    catalog.tables.get(scan.tableId)!.constraints?.some((constraint) => {
      if (constraint.kind !== 'foreignKey' || constraint.referencedTableId !== primary.tableId) return false;
      const own = scanColumns(scan, constraint.columnIds, catalog);
      const referenced = scanColumns(primary, constraint.referencedColumnIds, catalog);
      const isPaired = (column: Column, at: number): boolean =>
        pairs.some(([a, b]) => a.id === referenced[at]!.id && b.id === column.id);
      return pairs.length === own.length && own.every(isPaired);
    }),
  );
}

/** A filter between two joins would keep them from being reordered, so it goes as far down as inner joins let it. */
function withoutNulls(plan: PlanNode, column: Column): PlanNode {
  if (!hasColumn(plan, column) || isNeverNull(plan, column)) return plan;
  if (isPlainInner(plan)) return mapInputs(plan, (input) => withoutNulls(input, column));
  const test = makeCall('$not', makeCall('isnull', column));
  return plan.kind === 'scan' ? { ...plan, predicates: [...plan.predicates, test] } : filterOf(plan, [test]);
}

/** EliminateJoinByFK: nothing but the key is wanted of the referenced table. */
function withoutReferenced(join: JoinNode, primary: PlanNode, catalog: CatalogState): PlanNode | undefined {
  const foreign = primary === join.left ? join.right : join.left;
  const pairs = equalPairs(join, primary);
  if (pairs.length < join.conditions.length || !isForeignKey(primary, foreign, pairs, catalog)) return undefined;
  const sources = join.output.flatMap((column) =>
    hasColumn(foreign, column) ? column : (pairs.find(([key]) => key.id === column.id)?.[1] ?? []),
  );
  if (sources.length < join.output.length) return undefined;
  const matched = pairs.reduce((plan, [, key]) => withoutNulls(plan, key), foreign);
  return projectOf(matched, join.output, sources);
}

/** EliminateJoinByUnique: nothing is wanted of a LEFT JOIN's right side, and it cannot repeat a row. */
function isIdleOuterJoin(join: JoinNode, catalog: CatalogState): boolean {
  if (join.joinKind !== 'left' || join.output.some((column) => hasColumn(join.right, column))) return false;
  const keys = equalPairs(join, join.right).map(([own]) => own);
  return keys.length > 0 && keys.length === join.conditions.length && isUniqueOn(join.right, keys, catalog);
}

export function dropIdleJoins(node: PlanNode, catalog: CatalogState): PlanNode {
  const join = mapInputs(node, (input) => dropIdleJoins(input, catalog));
  if (join.kind !== 'join') return join;
  if (isIdleOuterJoin(join, catalog)) return join.left;
  if (join.joinKind !== 'inner') return join;
  return withoutReferenced(join, join.right, catalog) ?? withoutReferenced(join, join.left, catalog) ?? join;
}

function aggregatedFirst(node: AggregateNode, join: JoinNode, catalog: CatalogState): PlanNode | undefined {
  const { inputs, conditions } = partsOf(join);
  for (const primary of inputs) {
    const primaryIds = idsOf(primary.output);
    const readsPrimary = (expr: Expr): boolean => columnsOf([expr]).some(({ id }) => primaryIds.has(id));
    if (primary.kind !== 'scan' || node.aggregates.flatMap(argsOf).some(readsPrimary)) continue;
    const [links, others] = split(conditions, readsPrimary);
    const foreign = joinedInOrder(
      inputs.filter((input) => input !== primary),
      others,
    );
    const pairs = equalPairs({ ...join, conditions: links }, primary);
    if (pairs.length < links.length || !isForeignKey(primary, foreign, pairs, catalog)) continue;
    const [ofPrimary, ofForeign] = split(node.groups, (group) => readsOnly(group, primaryIds));
    const keys = pairs.map(([, key]) => key);
    // The groups must tell the referenced rows apart, or a group would hold several of them.
    const isByKey = keys.every(({ id }) => idsOf(ofForeign).has(id)) || isUniqueOn(primary, ofPrimary, catalog);
    if (!isByKey) continue;
    const aggregate = aggregateOf(foreign, distinctColumns([...ofForeign, ...keys]), node.aggregates);
    return joinOf('inner', aggregate, primary, links);
  }
  return undefined;
}

/** Rows are grouped by a foreign key before they meet the table that it refers to (PushDownAggThroughJoinOnPkFk). */
export function aggregateByForeignKeys(node: PlanNode, catalog: CatalogState): PlanNode {
  const below = mapInputs(node, (input) => aggregateByForeignKeys(input, catalog));
  if (below.kind !== 'aggregate' || below.groups.length === 0) return below;
  const join = opened(below.input);
  return (isPlainInner(join) && aggregatedFirst(below, join, catalog)) || below;
}
