/** Turns a logical plan into candidates for a distributed one, bottom up, deriving each node's distribution. */
import type { PlanNode, UnaryNode } from '#shared/plan/nodes';
import { type Candidate, onTop, shortlist } from './candidates.ts';
import { distributeAggregate, withFinestGroupsFirst } from './distribute-aggregate.ts';
import { distributeExternal, distributeScan, distributeSharedRead } from './distribute-scan.ts';
import { distributeCopies, distributeLeadingRows, distributeProject, distributeWindow } from './distribute-unary.ts';
import { distributeUnion } from './distribute-union.ts';
import { equalIds, SINGLE_SLOT, withEqual } from './distribution.ts';
import { isReorderable, joinAll, orderJoins } from './join-order.ts';
import type { Planning } from './planning.ts';

/** Puts an operator of one input on top of a candidate for that input, with an exchange if it needs one. */
export function distributeOver(node: UnaryNode, input: Candidate, planning: Planning): Candidate {
  switch (node.kind) {
    case 'generate':
    case 'repeat':
      return distributeCopies(node, input, planning);
    case 'filter': {
      const rows = Math.max(1, input.rows * planning.estimator.selectivity(node.predicates));
      return onTop(input, node, { rows, distribution: withEqual(input.distribution, equalIds(node.predicates)) });
    }
    case 'project':
      return distributeProject(node, input, planning);
    case 'aggregate':
      return distributeAggregate(node, input, planning);
    case 'sort':
    case 'limit':
      return distributeLeadingRows(node, input, planning);
    case 'window':
      return distributeWindow(node, input, planning);
    default:
      throw new Error(`a rewritten plan has no ${node.kind}`);
  }
}

/** Best first. */
export function distribute(node: PlanNode, planning: Planning): Candidate[] {
  const below = (input: PlanNode): Candidate[] => distribute(input, planning);
  switch (node.kind) {
    case 'scan':
      return [distributeScan(node, planning)];
    case 'values':
    case 'numbers':
    case 'load': {
      const rows = Math.max(1, node.kind === 'values' ? node.rows.length : node.kind === 'numbers' ? node.rowCount : 1);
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
    case 'previousRound':
      return [distributeExternal(node, planning)];
    case 'sharedRead':
      return [distributeSharedRead(node, planning)];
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
    case 'aggregate': {
      const aggregate = withFinestGroupsFirst(node, planning.columns) ?? node;
      return shortlist(below(aggregate.input).map((input) => distributeAggregate(aggregate, input, planning)));
    }
    case 'receive':
      throw new Error('a logical plan has no exchange');
    default:
      return shortlist(below(node.input).map((input) => distributeOver(node, input, planning)));
  }
}
