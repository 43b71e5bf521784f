/** Turns a logical plan into candidates for a distributed one, bottom up, deriving each node's distribution. */
import type { PlanNode } from '#shared/plan/nodes';
import { type Candidate, onTop, shortlist } from './candidates.ts';
import { distributeAggregate } from './distribute-aggregate.ts';
import { distributeExternal, distributeScan } from './distribute-scan.ts';
import { distributeCopies, distributeLeadingRows, distributeProject, distributeWindow } from './distribute-unary.ts';
import { distributeUnion } from './distribute-union.ts';
import { equalIds, SINGLE_SLOT, withEqual } from './distribution.ts';
import { isReorderable, joinAll, orderJoins } from './join-order.ts';
import type { Planning } from './planning.ts';

/** Best first. */
export function distribute(node: PlanNode, planning: Planning): Candidate[] {
  const below = (input: PlanNode): Candidate[] => distribute(input, planning);
  const each = (input: PlanNode, add: (candidate: Candidate) => Candidate): Candidate[] =>
    shortlist(below(input).map(add));
  switch (node.kind) {
    case 'scan':
      return [distributeScan(node, planning)];
    case 'values':
    case 'load': {
      const rows = node.kind === 'values' ? Math.max(1, node.rows.length) : 1;
      for (const column of node.output) planning.estimator.learn(column, undefined, rows);
      return [
        {
          node,
          distribution: { layout: SINGLE_SLOT, keys: [], equal: [] },
          padded: [],
          rows,
          cost: 0,
          preferredJoins: 0,
        },
      ];
    }
    case 'external':
      return [distributeExternal(node, planning)];
    case 'generate':
    case 'repeat':
      return each(node.input, (input) => distributeCopies(node, input, planning));
    case 'filter':
      return each(node.input, (input) => {
        const rows = Math.max(1, input.rows * planning.estimator.selectivity(node.predicates));
        return onTop(input, node, { rows, distribution: withEqual(input.distribution, equalIds(node.predicates)) });
      });
    case 'project':
      return each(node.input, (input) => distributeProject(node, input, planning));
    case 'aggregate':
      return each(node.input, (input) => distributeAggregate(node, input, planning));
    case 'sort':
    case 'limit':
      return each(node.input, (input) => distributeLeadingRows(node, input, planning));
    case 'window':
      return each(node.input, (input) => distributeWindow(node, input, planning));
    case 'union':
      return [
        distributeUnion(
          node,
          node.inputs.map((input) => below(input)[0]!),
          planning,
        ),
      ];
    case 'join': {
      const { left, right } = node;
      return shortlist(
        isReorderable(node, planning)
          ? orderJoins(node, planning, below)
          : joinAll(planning, node, below(left), below(right)),
      );
    }
    default:
      throw new Error(`a logical plan has no ${node.kind}`);
  }
}
