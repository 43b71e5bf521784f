/**
 * Makes recursive CTEs runnable. A fragment runs once, so everything that a round changes is put in the union's own.
 *
 * The operators between the union and its previous round lose their exchanges and runtime filters. Their other inputs
 * are gathered, once, and the backend reads them again in every round.
 */
import type { PlanNode } from '#shared/plan/nodes';
import { mapInputs, nodesOf, readsOuterRound } from '#shared/plan/tree';

function inOnePlace(node: PlanNode, droppedFilters: Set<number>): PlanNode {
  if (!readsOuterRound(node)) {
    const input = node.kind === 'exchange' ? node.input : node;
    return {
      kind: 'exchange',
      input,
      routing: { kind: 'gather' },
      output: node.output,
      estimatedRows: node.estimatedRows,
    };
  }
  if (node.kind === 'exchange') return inOnePlace(node.input, droppedFilters);
  const moved = mapInputs(node, (input) => inOnePlace(input, droppedFilters));
  if (moved.kind === 'union') return { ...moved, slotCounts: undefined };
  if (moved.kind !== 'join') return moved;
  for (const { id } of moved.runtimeFilters ?? []) droppedFilters.add(id);
  return { ...moved, runtimeFilters: [] };
}

export function withLocalRounds(root: PlanNode): PlanNode {
  if (!nodesOf(root).some((node) => node.kind === 'union' && node.recursion)) return root;
  const droppedFilters = new Set<number>();
  const localized = (node: PlanNode): PlanNode => {
    const visited = mapInputs(node, localized);
    if (visited.kind !== 'union' || !visited.recursion) return visited;
    const [first, step] = visited.inputs as [PlanNode, PlanNode];
    return { ...visited, inputs: [first, inOnePlace(step, droppedFilters)], slotCounts: undefined };
  };
  const unfiltered = (node: PlanNode): PlanNode =>
    node.kind === 'scan'
      ? { ...node, runtimeFilters: node.runtimeFilters?.filter(({ id }) => !droppedFilters.has(id)) }
      : mapInputs(node, unfiltered);
  return unfiltered(localized(root));
}
