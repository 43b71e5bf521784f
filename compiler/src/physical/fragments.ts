import type { Fragment, Sink } from '#shared/plan/fragments';
import { mapInputs, type PlanNode } from '#shared/plan/nodes';

/** Turns each exchange into a sink and a `receive`, and numbers the nodes. */
export function cutFragments(root: PlanNode, rootSink: Sink): Fragment[] {
  const fragments: Fragment[] = [];
  let nextNodeId = 0;
  const cut = (node: PlanNode): PlanNode => {
    if (node.kind !== 'exchange') return { ...mapInputs(node, cut), id: nextNodeId++ };
    const { input, routing, runtimeFilters = [], output, estimatedRows } = node;
    const id = addFragment(input, (exchangeId) => ({ kind: 'exchange', exchangeId, routing, runtimeFilters }), output);
    return { kind: 'receive', id, routing, output, estimatedRows };
  };
  const addFragment = (node: PlanNode, sinkOf: (exchangeId: number) => Sink, sent: PlanNode['output']): number => {
    const id = fragments.length++;
    const fragmentRoot = cut(node);
    fragments[id] = { id, root: fragmentRoot, sink: sinkOf(nextNodeId), sent };
    return nextNodeId++;
  };
  addFragment(root, () => rootSink, root.output);
  return fragments;
}
