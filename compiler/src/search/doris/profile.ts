/** Doris's profile: the plan that Doris's optimizer, Nereids, would choose. */
import { type Column, columnsOf } from '#shared/plan/expr';
import type { PlanNode, ScanNode } from '#shared/plan/nodes';
import { nodesOf } from '#shared/plan/tree';
import { exprsOf } from '../../logical/builders.ts';
import { DORIS_RULES } from '../../logical/doris/rules.ts';
import type { Part } from '../../logical/share.ts';
import type { Table } from '../../schema/model.ts';
import { storedRows } from '../../statistics/loaded.ts';
import type { Statistics, TableStatistics } from '../../statistics/statistics.ts';
import { type Candidate, hashSlotCount } from '../candidates.ts';
import { COLO_PROFILE } from '../colo-profile.ts';
import { hashLayout } from '../distribution.ts';
import type { Planning, Profile } from '../planning.ts';
import { CostModel } from './costs.ts';
import { Groups } from './groups.ts';
import { withLateRewrites } from './late-rewrites.ts';

/** A column cannot have this many times as many values as its table has rows. */
const MAX_DISTINCT_RATIO = 10;

function hasUnknownKeys(nodes: readonly PlanNode[], figuresOf: (scan: ScanNode) => TableStatistics): boolean {
  const keysOf = (node: PlanNode): readonly Column[] => {
    if (node.kind === 'aggregate') return node.groups;
    return node.kind === 'scan' ? columnsOf(node.predicates) : node.kind === 'join' ? columnsOf(exprsOf(node)) : [];
  };
  const keyIds = new Set(nodes.flatMap(keysOf).map(({ id }) => id));
  return nodes.some(
    (node) =>
      node.kind === 'scan' &&
      node.columns.some(
        ({ id }, position) => keyIds.has(id) && figuresOf(node).columns[position]?.distinct === undefined,
      ),
  );
}

/** StatsCalculator.disableJoinReorderIfStatsInvalid. */
const isContradictory = ({ rows, columns }: TableStatistics): boolean =>
  columns.some(
    ({ distinct, min, max } = {}) =>
      distinct !== undefined && (distinct === 0 ? (min ?? max ?? null) !== null : distinct > rows * MAX_DISTINCT_RATIO),
  );

const joinsInRow = (node: PlanNode): number =>
  node.kind === 'join' && !node.setOperator ? 1 + joinsInRow(node.left) + joinsInRow(node.right) : 0;

const tablesIn = (nodes: readonly PlanNode[], { catalog }: Planning): Table[] =>
  nodes.flatMap((node) => (node.kind === 'scan' ? catalog.tables.get(node.tableId)! : []));

const nodesIn = (parts: readonly Part[]): PlanNode[] => parts.flatMap(({ plan }) => nodesOf(plan));

function newGroups(nodes: readonly PlanNode[], planning: Planning): Groups {
  const { catalog, settings, backendCount } = planning;
  const statistics: Statistics = settings.doris.usesColumnStatistics
    ? planning.statistics
    : (table) => ({ ...planning.statistics(table), columns: [] });
  const isUnknown = hasUnknownKeys(nodes, ({ tableId }) => statistics(catalog.tables.get(tableId)!));
  return new Groups({
    planning,
    nodes,
    statistics,
    costs: new CostModel(settings.doris, backendCount),
    keepsJoinOrder: settings.keepsJoinOrder || tablesIn(nodes, planning).map(statistics).some(isContradictory),
    hasUnknownKeys: isUnknown,
    isBeyondRules: nodes.some((node) => joinsInRow(node) > settings.doris.maxExploredJoins * (isUnknown ? 2 : 1)),
    mostInnerInputs: 0,
    memoSize: 0,
  });
}

function search(parts: readonly Part[], planning: Planning): (part: Part) => Candidate[] {
  const nodes = nodesIn(parts);
  const groups = newGroups(nodes, planning);
  // The largest tree of joins in any part decides how all are explored, so every group is made before any is searched.
  const roots = new Map(parts.map((part) => [part, groups.ofPart(part)]));
  // Colo sizes its hash partitions for what the tables really hold, whatever Doris has been told of them.
  const hashed = hashLayout(hashSlotCount(planning, Math.max(0, ...tablesIn(nodes, planning).map(storedRows))));
  // Every instance sends its own rows to the client (`enable_parallel_result_sink`), so any placement will do.
  return (part) => [roots.get(part)!.anywhere().build(hashed)];
}

export const DORIS_PROFILE: Profile = {
  name: 'doris',
  shares: (_, useCount, { settings }) => useCount > settings.doris.maxInlinedUses,
  rules: DORIS_RULES,
  lateRewrites: (parts, planning) => withLateRewrites(parts, planning, () => newGroups(nodesIn(parts), planning)),
  costs: COLO_PROFILE.costs,
  search,
};
