/**
 * UNION ALL, INTERSECT and EXCEPT. Doris has no colocated form of any: at most one input stays in its buckets
 * (ChildrenPropertiesRegulator.visitPhysicalSetOperation).
 */
import { minBy, sumOf } from '#shared/collections';
import type { Column } from '#shared/plan/expr';
import type { JoinNode, UnionNode } from '#shared/plan/nodes';
import { capped, onlyColumns } from '../../statistics/doris/estimate.ts';
import { estimateUnion } from '../../statistics/doris/operators.ts';
import { distributeUnion } from '../distribute-union.ts';
import { withKeys } from '../join-strategies.ts';
import { buildInputs, Group, hasTooFewBuckets, type Search, type Way } from './group.ts';
import type { Side } from './join-placement.ts';
import { buildJoin } from './join-ways.ts';
import { type Demand, type Hashed, hashedBy, isHashedBy, type Placement, partnersOf } from './placement.ts';

/** The inputs, placed alike by their keys. The largest one that is in its buckets stays there. */
function alignedInputs(search: Search, sides: readonly Side[]): { ways: Way[]; staying?: number } {
  const ways = sides.map(({ group, keys }) => group.best(keys));
  const mayStay = [...sides.keys()].filter(
    (index) => ways[index]!.placement.kind === 'stored' && !hasTooFewBuckets(search, sides[index]!.group),
  );
  const staying = minBy(mayStay, (index) => -sides[index]!.group.estimate.rows);
  const aligned = sides.map(({ group, keys }, index) => {
    const way = ways[index]!;
    if (staying === undefined) {
      const isInLine = way.placement.kind === 'shuffled' && isHashedBy(way.placement, keys);
      return isInLine ? way : group.send(way, hashedBy('shuffled', keys));
    }
    const partners = partnersOf(ways[staying]!.placement as Hashed, sides[staying]!.keys, keys);
    return index === staying ? way : group.send(way, hashedBy('toBuckets', partners));
  });
  return { ways: aligned, staying };
}

export function unionGroup(search: Search, node: UnionNode, inputs: readonly Group[]): Group {
  const { planning } = search;
  const way = (ways: readonly Way[], placement: Placement): Way => ({
    cost: sumOf(ways, ({ cost }) => cost),
    placement,
    isUnion: true,
    build: (hashed) => group.estimated(distributeUnion(node, buildInputs(planning, ways, hashed).after, planning)),
  });

  /** The union runs on instances of its own, so an input that is tied to a place is dealt out to them. */
  const anywhere = (): Way => {
    const ways = inputs.map((input) => {
      const below = input.anywhere();
      const isTied = ['stored', 'scattered', 'gathered'].includes(below.placement.kind) && !input.isConstant;
      return isTied ? input.send(below, { kind: 'dealt' }) : below;
    });
    return way(ways, { kind: inputs.every(({ isConstant }) => isConstant) ? 'gathered' : 'any' });
  };

  const together = (keys: readonly Column[]): Way => {
    const positions = keys.map(({ id }) => node.output.findIndex((column) => column.id === id));
    const sides = inputs.map((input, index) => ({
      group: input,
      keys: positions.map((at) => node.sources[index]![at]!),
    }));
    const { ways, staying } = alignedInputs(search, sides);
    if (staying !== undefined) {
      const stored = ways[staying]!.placement as Hashed;
      return way(ways, { ...hashedBy('stored', partnersOf(stored, sides[staying]!.keys, keys)), home: stored.home });
    }
    // Doris forgets a hash placement unless every column of the union is a key of it.
    return way(ways, new Set(positions).size === node.output.length ? hashedBy('shuffled', keys) : { kind: 'any' });
  };

  const ways = (demand: Demand): Way[] =>
    typeof demand === 'string' || inputs.some(({ isConstant }) => isConstant)
      ? [anywhere()]
      : [anywhere(), together(demand)];
  const estimate = estimateUnion(
    node,
    inputs.map((input) => input.estimate),
  );
  const group: Group = new Group(search, { output: node.output, estimate, ways });
  return group;
}

/** The binder writes INTERSECT and EXCEPT as a semi or anti join on all columns. */
export function setJoinGroup(search: Search, node: JoinNode, left: Group, right: Group): Group {
  const spec = withKeys(node, left.output, right.output);
  const [leftKeys, rightKeys] = [
    spec.keys.map((key) => key.left as Column),
    spec.keys.map((key) => key.right as Column),
  ];
  const rows = Math.min(left.estimate.rows, node.setOperator === 'intersect' ? right.estimate.rows : Infinity);

  const ways = (demand: Demand): Way[] => {
    const keys = typeof demand === 'string' ? leftKeys : demand;
    const partners = keys.map(({ id }) => rightKeys[leftKeys.findIndex((key) => key.id === id)]!);
    const aligned = alignedInputs(search, [
      { group: left, keys },
      { group: right, keys: partners },
    ]);
    const [a, b] = aligned.ways as [Way, Way];
    const isKnown = aligned.staying === 0 || (aligned.staying === undefined && keys.length === leftKeys.length);
    return [
      {
        cost: a.cost + b.cost + left.estimate.rows + right.estimate.rows,
        placement: isKnown ? a.placement : { kind: 'any' },
        build: (hashed) => buildJoin(search, spec, [a, b], rows, hashed),
      },
    ];
  };
  const estimate = onlyColumns(capped({ ...left.estimate, rows, joinWidth: 1 }), node.output);
  return new Group(search, { output: node.output, estimate, ways });
}
