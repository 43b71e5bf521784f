/** Colo's own profile: a join is local whenever it can be, and otherwise as fast as possible on this engine. */

import { sumOf } from '#shared/collections';
import type { PlanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { RULES } from '../logical/rules.ts';
import { distribute } from './distribute.ts';
import type { PlannerInput, Profile } from './planning.ts';

/** Below this, a second computation costs less than keeping the rows does. */
const MIN_SHARED_INPUT_ROWS = 200_000;

const isUnion = (node: PlanNode): boolean => node.kind === 'union' || (node.kind === 'project' && isUnion(node.input));

/** An aggregate of many rows. Anything else gains more from each use's own predicates, and a union from its branches. */
function isWorthSharing(result: PlanNode, useCount: number, { catalog, statistics }: PlannerInput): boolean {
  if (useCount < 2 || isUnion(result)) return false;
  const nodes = nodesOf(result);
  const rows = sumOf(nodes, (node) => (node.kind === 'scan' ? statistics(catalog.tables.get(node.tableId)!).rows : 0));
  return rows >= MIN_SHARED_INPUT_ROWS && nodes.some(({ kind }) => kind === 'aggregate');
}

/** It does not move aggregates below joins, or reorder outer joins. */
export const COLO_PROFILE: Profile = {
  name: 'colo',
  shares: isWorthSharing,
  keepsBuckets: true,
  // This and the costs are set by the `joins`, `tpch` and `tpcds` benchmarks.
  maxGroupsInOneSlot: 20_000,
  rules: [RULES.pushDown, RULES.pruneColumns, RULES.pruneTablets],
  // Rough nanoseconds of this engine on loopback.
  costs: { build: 25, probe: 8, output: 4, group: 12, send: 12, sendByte: 1 },
  search: (_, planning) => (part) => distribute(part.plan, planning),
};
