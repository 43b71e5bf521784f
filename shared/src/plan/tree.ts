/** Walks a plan: a node's inputs, and all the nodes below it. */
import type { PlanNode } from './nodes.ts';

export function inputsOf(node: PlanNode): readonly PlanNode[] {
  if (node.kind === 'join') return [node.left, node.right];
  if (node.kind === 'union') return node.inputs;
  if (node.kind === 'with') return [node.producer, node.input];
  return 'input' in node ? [node.input] : [];
}

export function mapInputs<Node extends PlanNode>(node: Node, change: (input: PlanNode) => PlanNode): Node {
  const plain: PlanNode = node;
  if (plain.kind === 'join') return { ...node, left: change(plain.left), right: change(plain.right) };
  if (plain.kind === 'union') return { ...node, inputs: plain.inputs.map((input) => change(input)) };
  if (plain.kind === 'with') return { ...node, producer: change(plain.producer), input: change(plain.input) };
  return 'input' in plain ? { ...node, input: change(plain.input) } : node;
}

/** The node and all below it, parents first. */
export function nodesOf(node: PlanNode): PlanNode[] {
  return [node, ...inputsOf(node).flatMap(nodesOf)];
}

/** Whether a plan reads the previous round of a recursion that lies above it. */
export function readsOuterRound(plan: PlanNode): boolean {
  const nodes = nodesOf(plan);
  const ownIds = nodes.flatMap((node) => (node.kind === 'union' && node.recursion ? node.recursion.id : []));
  return nodes.some((node) => node.kind === 'previousRound' && !ownIds.includes(node.recursion.id));
}
