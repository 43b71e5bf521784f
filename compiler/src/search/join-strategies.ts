/** The ways in which two inputs can be brought together for one join, and what each leaves for the nodes above. */
import { type Column, idsOf } from '#shared/plan/expr';
import { joinKeyOf } from '#shared/plan/join-keys';
import { emitsLeft, emitsRight, keepsUnmatchedRight, tracksBuildRows } from '#shared/plan/join-kinds';
import type { JoinKey, JoinKind, JoinNode, JoinStrategy, Refusal } from '#shared/plan/nodes';
import { joinOutput, MIRRORED_KINDS } from '../logical/builders.ts';
import {
  broadcast,
  type Candidate,
  gathered,
  hashSlotCount,
  LazyCandidate,
  layoutOf,
  rowBytes,
  shuffled,
} from './candidates.ts';
import { areAligned, coveringKeys, type Distribution, hashLayout, withEqual } from './distribution.ts';
import type { Planning } from './planning.ts';
import { explainRefusal } from './refusals.ts';

/** Doris's `broadcast_row_count_limit` and `broadcast_hashtable_mem_limit_percentage`. */
const MAX_BROADCAST_ROWS = 30_000_000;
const MAX_BROADCAST_MEMORY_SHARE = 0.2;

export type JoinSpec = Pick<
  JoinNode,
  'joinKind' | 'keys' | 'conditions' | 'mark' | 'isNullAware' | 'hint' | 'setOperator'
>;

interface Placement {
  /** Left out for a nested loop that has to run in one place. */
  readonly strategy?: JoinStrategy;
  readonly left: Candidate;
  readonly right: Candidate;
  /** How many times the build side is built. */
  readonly copies?: number;
}

/** Makes keys of the equalities that have one side from each input. */
export function withKeys(spec: JoinSpec, left: readonly Column[], right: readonly Column[]): JoinSpec {
  const [leftIds, rightIds] = [idsOf(left), idsOf(right)];
  const keys = [...spec.keys];
  const conditions = spec.conditions.filter((condition) => {
    const key = joinKeyOf(condition, leftIds, rightIds);
    if (key) keys.push(key);
    return !key;
  });
  return { ...spec, keys, conditions };
}

function shufflePlacements(
  planning: Planning,
  keys: readonly JoinKey[],
  left: Candidate,
  right: Candidate,
): Placement[] {
  const strategy = 'shuffle';
  const layout = hashLayout(hashSlotCount(planning, right.rows));
  const move = (
    input: Candidate,
    to: Distribution['layout'],
    by: readonly JoinKey[],
    side: 'left' | 'right',
  ): Candidate =>
    shuffled(
      planning,
      input,
      to,
      by.map((key) => key[side]),
    );
  // An input that an earlier shuffle has placed by these keys can stay.
  const [onLeft, onRight] = [[left, 'left'] as const, [right, 'right'] as const].map(([{ distribution }, side]) =>
    distribution.layout.kind === 'hash' ? coveringKeys(distribution, keys, side) : undefined,
  );
  if (onLeft && areAligned(left.distribution, right.distribution, keys)) return [{ strategy, left, right }];
  return [
    ...(onLeft ? [{ strategy, left, right: move(right, left.distribution.layout, onLeft, 'right') } as const] : []),
    ...(onRight ? [{ strategy, left: move(left, right.distribution.layout, onRight, 'left'), right } as const] : []),
    { strategy, left: move(left, layout, keys, 'left'), right: move(right, layout, keys, 'right') },
  ];
}

function placements(
  planning: Planning,
  { joinKind, keys, isNullAware, hint }: JoinSpec,
  left: Candidate,
  right: Candidate,
): Placement[] {
  const { settings, backendCount, threadCount } = planning;
  const found: Placement[] = [];
  // One NULL anywhere on the right decides NOT IN for every row, so each slot must see all of the right.
  const isByKey = keys.length > 0 && !isNullAware;
  const { layout } = left.distribution;

  if (isByKey && layout.kind === 'bucket') {
    if (settings.allowsColocate && areAligned(left.distribution, right.distribution, keys))
      found.push({ strategy: 'colocate', left, right });
    const isAllowed =
      (settings.allowsBucketShuffle || settings.forcedStrategy === 'bucket_shuffle') && !keepsUnmatchedRight(joinKind);
    const covering = isAllowed ? coveringKeys(left.distribution, keys, 'left') : undefined;
    if (covering)
      found.push({
        strategy: 'bucket_shuffle',
        left,
        right: shuffled(
          planning,
          right,
          layout,
          covering.map((key) => key.right),
        ),
      });
  }
  const isSmall =
    right.rows <= MAX_BROADCAST_ROWS &&
    right.rows * rowBytes(planning, right) <= settings.memoryLimitBytes * MAX_BROADCAST_MEMORY_SHARE;
  const isAskedFor = hint === 'broadcast' || settings.forcedStrategy === 'broadcast';
  if (!tracksBuildRows(joinKind) && (!isByKey || isAskedFor || (isSmall && hint !== 'shuffle'))) {
    const copies = Math.min(threadCount, layout.slotCount);
    found.push({
      strategy: 'broadcast',
      left,
      right: broadcast(planning, right, Math.min(backendCount, layout.slotCount)),
      copies,
    });
  }
  if (isByKey) found.push(...shufflePlacements(planning, keys, left, right));
  else if (joinKind === 'full')
    found.push({ left: gathered(planning, left, true), right: gathered(planning, right, true) });
  return found;
}

/** A padded key is NULL in every slot, so only a side that is never padded still says where rows are. */
function outputDistribution({ joinKind, keys }: JoinSpec, { strategy, left, right }: Placement): Distribution {
  const [a, b] = [left.distribution, right.distribution];
  if (joinKind === 'full') return { layout: a.layout, keys: a.keys.map(() => []), equal: [] };
  if (joinKind !== 'inner') return tracksBuildRows(joinKind) ? b : a;
  const pairs = keys.flatMap((key) =>
    key.left.kind === 'column' && key.right.kind === 'column' ? [[key.left.id, key.right.id]] : [],
  );
  const placed = strategy === 'broadcast' ? a.keys : a.keys.map((ids, position) => [...ids, ...b.keys[position]!]);
  return withEqual({ ...a, keys: placed }, [...b.equal, ...pairs]);
}

function paddedColumns(joinKind: JoinKind, left: Candidate, right: Candidate): number[] {
  const of = (side: Candidate, isShown: boolean, isPadded: boolean): readonly number[] =>
    !isShown ? [] : isPadded ? side.node.output.map((column) => column.id) : side.padded;
  return [
    ...of(left, emitsLeft(joinKind), joinKind === 'right' || joinKind === 'full'),
    ...of(right, emitsRight(joinKind), joinKind === 'left' || joinKind === 'full'),
  ];
}

/** The join of two inputs that have been brought together. `refusal` says why it is not colocated. */
export function placedJoin(
  { settings, refusals }: Planning,
  spec: JoinSpec,
  placement: Placement,
  rows: number,
  refusal: () => Refusal,
): Pick<Candidate, 'node' | 'distribution' | 'padded'> {
  const { joinKind, keys, conditions, mark, isNullAware, hint, setOperator } = spec;
  const { strategy, left, right } = placement;
  const asked = hint === 'broadcast' ? hint : settings.forcedStrategy;
  const node: JoinNode = {
    kind: 'join',
    ...{ joinKind, keys, conditions, mark, isNullAware, hint, setOperator, strategy },
    left: left.node,
    right: right.node,
    output: joinOutput(joinKind, left.node, right.node, mark),
    unmetStrategy: asked === strategy ? undefined : asked,
    estimatedRows: rows,
  };
  if (strategy !== 'colocate') refusals.set(node, refusal);
  return { node, distribution: outputDistribution(spec, placement), padded: paddedColumns(joinKind, left, right) };
}

function oriented(planning: Planning, spec: JoinSpec, left: Candidate, right: Candidate, rows: number): Candidate[] {
  const asked = spec.hint === 'broadcast' ? spec.hint : planning.settings.forcedStrategy;
  const { costs } = planning.profile;
  return placements(planning, spec, left, right).map((placement) => {
    const { strategy, copies = 1 } = placement;
    const work = spec.keys.length === 0 ? left.rows * right.rows * costs.probe : left.rows * costs.probe;
    const cost =
      placement.left.cost + placement.right.cost + right.rows * copies * costs.build + work + rows * costs.output;
    const preferredJoins = left.preferredJoins + right.preferredJoins + Number(strategy === (asked ?? 'colocate'));
    return new LazyCandidate(layoutOf(placement.left), rows, cost, preferredJoins, () =>
      placedJoin(planning, spec, placement, rows, () => explainRefusal(planning, spec, left, right)),
    );
  });
}

/** Every valid way to run the join, with its sides as written or swapped. `spec` has its keys. */
export function joinCandidates(
  planning: Planning,
  spec: JoinSpec,
  left: Candidate,
  right: Candidate,
  rows: number,
): Candidate[] {
  const asWritten = oriented(planning, spec, left, right, rows);
  const joinKind = MIRRORED_KINDS[spec.joinKind];
  const keepsSides = spec.hint !== undefined || planning.settings.keepsJoinOrder;
  if (!joinKind || spec.isNullAware || (keepsSides && asWritten.length > 0)) return asWritten;
  const keys = spec.keys.map((key) => ({ ...key, left: key.right, right: key.left }));
  return [...asWritten, ...oriented(planning, { ...spec, joinKind, keys }, right, left, rows)];
}
