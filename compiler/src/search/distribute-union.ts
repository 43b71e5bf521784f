import { sumOf } from '#shared/collections';
import type { UnionNode } from '#shared/plan/nodes';
import { type Candidate, gathered } from './candidates.ts';
import { type Distribution, unsharedLayout } from './distribution.ts';
import type { Planning } from './planning.ts';

/** Inputs of one layout are united slot by slot, and keep a key that all of them supply in the same column. */
export function distributeUnion(node: UnionNode, candidates: readonly Candidate[], planning: Planning): Candidate {
  const { estimator } = planning;
  // As in Doris, one place collects every round of a recursion.
  const inputs = node.recursion ? candidates.map((input) => gathered(planning, input)) : candidates;
  const rows = sumOf(inputs, (input) => input.rows);
  for (const column of node.output) estimator.learn(column, undefined, rows);
  const first = inputs[0]!.distribution;
  const isAligned = inputs.every(({ distribution }) => distribution.layout.id === first.layout.id);
  const slotCounts = isAligned ? undefined : inputs.map((input) => input.distribution.layout.slotCount);
  const suppliedAt = (position: number, column: number): boolean =>
    inputs.every(
      ({ distribution: { keys } }, index) =>
        keys.length === first.keys.length && keys[position]!.includes(node.sources[index]![column]!.id),
    );
  const distribution: Distribution = slotCounts
    ? { layout: unsharedLayout(sumOf(slotCounts, (count) => count)), keys: [], equal: [] }
    : {
        layout: first.layout,
        keys: first.keys.map((_, position) =>
          node.output.filter((__, column) => suppliedAt(position, column)).map(({ id }) => id),
        ),
        equal: [],
      };
  const union = { ...node, inputs: inputs.map((input) => input.node), slotCounts, estimatedRows: rows };
  return {
    node: union,
    distribution,
    padded: [],
    rows,
    cost: sumOf(inputs, (input) => input.cost),
    preferredJoins: sumOf(inputs, (input) => input.preferredJoins),
  };
}
