import type { Fragment, Sink } from '#shared/plan/fragments';
import type { PlanNode } from '#shared/plan/nodes';
import { mapInputs, nodesOf } from '#shared/plan/tree';

/** Turns each exchange into a sink and a `receive`, and numbers the nodes. */
export function cutFragments(root: PlanNode, rootSink: Sink): Fragment[] {
  const fragments: Fragment[] = [];
  // A shared result's id serves as the id of its exchange.
  let nextNodeId = nodesOf(root).reduce(
    (next, node) => (node.kind === 'with' ? Math.max(next, node.sharedId + 1) : next),
    0,
  );
  const cut = (node: PlanNode): PlanNode => {
    if (node.kind === 'with') {
      const readers = cut(node.input);
      const sink = {
        kind: 'exchange',
        exchangeId: node.sharedId,
        routing: { kind: 'keep' },
        runtimeFilters: [],
      } as const;
      addFragment(node.producer, () => sink, node.producer.output);
      return readers;
    }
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
