/** The ways in which Doris can run one join of two groups (RequestPropertyDeriver), and their plan nodes. */
import type { Column } from '#shared/plan/expr';
import { tracksBuildRows } from '#shared/plan/join-kinds';
import type { JoinStrategy } from '#shared/plan/nodes';
import { type Candidate, shuffled } from '../candidates.ts';
import { areAligned, type Layout } from '../distribution.ts';
import { type JoinSpec, placedJoin } from '../join-strategies.ts';
import { buildInputs, type Group, type Search, type Way } from './group.ts';
import { alignedSides, joinedPlacement, type Side, type WayPair } from './join-placement.ts';
import { dorisRefusal, type JoinInput } from './refusals.ts';

function strategyOf([left, right]: WayPair, { keys }: JoinSpec): JoinStrategy | undefined {
  const kinds = [left.placement.kind, right.placement.kind];
  if (kinds[1] === 'broadcast') return 'broadcast';
  if (keys.length === 0) return undefined;
  return kinds.includes('toBuckets') ? 'bucket_shuffle' : kinds[0] === 'stored' ? 'colocate' : 'shuffle';
}

export function buildJoin(search: Search, spec: JoinSpec, ways: WayPair, rows: number, hashed: Layout): Candidate {
  if (spec.mark && spec.joinKind === 'rightSemi') {
    // Colo's engine marks only rows of the left. With the sides turned back, the same rows move to the same places.
    const keys = spec.keys.map((key) => ({ ...key, left: key.right, right: key.left }));
    return buildJoin(search, { ...spec, joinKind: 'mark', keys }, [ways[1], ways[0]], rows, hashed);
  }
  const { planning } = search;
  const { before, after } = buildInputs(planning, ways, hashed);
  let [left, right] = after as [Candidate, Candidate];
  let strategy = strategyOf(ways, spec);
  if (strategy && strategy !== 'broadcast' && !areAligned(left.distribution, right.distribution, spec.keys)) {
    // Doris trusts a placement that Colo cannot vouch for. The answer comes first.
    const moved = (side: 'left' | 'right', input: Candidate): Candidate =>
      shuffled(
        planning,
        input,
        hashed,
        spec.keys.map((key) => key[side]),
      );
    [strategy, left, right] = ['shuffle', moved('left', before[0]!), moved('right', before[1]!)];
  }
  const inputAt = (at: 0 | 1): JoinInput => ({
    candidate: before[at]!,
    placement: (ways[at].sent ?? ways[at]).placement,
  });
  const refusal = () => dorisRefusal(search, spec, [inputAt(0), inputAt(1)]);
  return { ...placedJoin(planning, spec, { strategy, left, right }, rows, refusal), rows, cost: 0, preferredJoins: 0 };
}

/** The keys of `spec` are plain columns. */
export function joinWays(search: Search, spec: JoinSpec, leftGroup: Group, rightGroup: Group, rows: number): Way[] {
  const { costs, planning } = search;
  const { joinKind, keys, conditions, isNullAware } = spec;
  const left: Side = { group: leftGroup, keys: keys.map((key) => key.left as Column) };
  const right: Side = { group: rightGroup, keys: keys.map((key) => key.right as Column) };
  const [probe, build] = [leftGroup.estimate, rightGroup.estimate];
  const way = (pair: WayPair, ownCost: number): Way => ({
    cost: pair[0].cost + pair[1].cost + ownCost,
    placement: keys.length > 0 ? joinedPlacement(joinKind, pair, left, right) : pair[0].placement,
    build: (hashed) => buildJoin(search, spec, pair, rows, hashed),
  });
  const broadcastPair = (): WayPair => [leftGroup.anywhere(), rightGroup.best('broadcast')];
  const canBroadcast = !tracksBuildRows(joinKind);

  if (keys.length === 0) {
    const inOnePlace = (group: Group): Way => group.send(group.best('gathered'), { kind: 'gathered' });
    const pair: WayPair = canBroadcast ? broadcastPair() : [inOnePlace(leftGroup), inOnePlace(rightGroup)];
    return [way(pair, costs.nestedLoop(probe, build))];
  }
  const sizes = {
    joinKind,
    probe,
    build,
    rows,
    mayStopEarly: conditions.length === 0 && !isNullAware && !search.hasUnknownKeys,
  };
  const asked = spec.hint ?? planning.settings.forcedStrategy;
  const mustBroadcast = isNullAware || (canBroadcast && asked === 'broadcast');
  const mayBroadcast = mustBroadcast || (canBroadcast && asked === undefined && costs.mayBroadcast(build));
  const aligned = mustBroadcast ? [] : alignedSides(search, spec, left, right);
  return [
    ...aligned.map((pair) => way(pair, costs.hashJoin(sizes, false))),
    ...(mayBroadcast ? [way(broadcastPair(), costs.hashJoin(sizes, true))] : []),
  ];
}
