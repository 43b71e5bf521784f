/** Which sides of a join Doris sends where, and where that leaves the join's rows. */
import type { Column } from '#shared/plan/expr';
import { keepsUnmatchedRight, tracksBuildRows } from '#shared/plan/join-kinds';
import type { JoinKey, JoinKind } from '#shared/plan/nodes';
import type { JoinSpec } from '../join-strategies.ts';
import { type Group, hasTooFewBuckets, type Search, type Way } from './group.ts';
import {
  type Hashed,
  hashedBy,
  isHashed,
  isHashedBy,
  meets,
  merged,
  type Placement,
  partnersOf,
  unkeyed,
} from './placement.ts';

export interface Side {
  readonly group: Group;
  /** Its column of each equality. */
  readonly keys: readonly Column[];
}

export type WayPair = readonly [left: Way, right: Way];

const positionOf = ({ equal }: Hashed, { id }: Column): number => equal.findLastIndex((ids) => ids.includes(id));

/**
 * An equality that pairs a bucket column with any other column than its partner. Doris overlooks one whose bucket
 * column is the right input's and is written second.
 */
export const strayKey = (a: Hashed, b: Hashed, keys: readonly JoinKey[]): JoinKey | undefined =>
  keys.find(({ left, right, isReversed }) => {
    const [ofLeft, ofRight] = [positionOf(a, left as Column), positionOf(b, right as Column)];
    return ofLeft !== ofRight && (ofLeft >= 0 || isReversed);
  });

/** JoinUtils.couldColocateJoin. Both sides already have all their bucket columns among the keys. */
function areColocated({ planning }: Search, a: Hashed, b: Hashed, keys: readonly JoinKey[]): boolean {
  const { allowsColocate, forcedStrategy } = planning.settings;
  if (!allowsColocate || forcedStrategy || a.kind !== 'stored' || b.kind !== 'stored') return false;
  return a.home !== undefined && a.home === b.home && strayKey(a, b, keys) === undefined;
}

/**
 * Each side has been asked to keep equal keys together, and has done so in its own way. These are the ways in which
 * Doris then brings the two into line (ChildrenPropertiesRegulator.visitPhysicalHashJoin).
 */
export function alignedSides(search: Search, { joinKind, keys }: JoinSpec, left: Side, right: Side): WayPair[] {
  const [leftWay, rightWay] = [left.group.best(left.keys), right.group.best(right.keys)];
  const [a, b] = [leftWay.placement as Hashed, rightWay.placement as Hashed];
  if (areColocated(search, a, b, keys)) return [[leftWay, rightWay]];

  const { doris, forcedStrategy } = search.planning.settings;
  const followingLeft = (kind: Hashed['kind']): Way =>
    right.group.send(rightWay, hashedBy(kind, partnersOf(a, left.keys, right.keys)));
  const followingRight = (kind: Hashed['kind']): Way =>
    left.group.send(leftWay, hashedBy(kind, partnersOf(b, right.keys, left.keys)));
  const bothShuffled = (): WayPair => [
    a.kind === 'shuffled'
      ? leftWay
      : left.group.send(leftWay, hashedBy('shuffled', partnersOf(a, left.keys, left.keys))),
    followingLeft('shuffled'),
  ];
  const mayStay = ({ group }: Side): boolean => forcedStrategy !== 'shuffle' && !hasTooFewBuckets(search, group);

  if (a.kind === 'stored') {
    if (!mayStay(left) || (!doris.usesDistributePlanner && keepsUnmatchedRight(joinKind))) return [bothShuffled()];
    const toLeft: WayPair = [leftWay, followingLeft('toBuckets')];
    return doris.usesDistributePlanner && b.kind === 'shuffled'
      ? [toLeft, [followingRight('shuffled'), rightWay]]
      : [toLeft];
  }
  if (b.kind === 'stored' && doris.usesDistributePlanner && mayStay(right))
    return [bothShuffled(), [followingRight('toBuckets'), rightWay]];
  const isInLine = b.kind === 'shuffled' && isHashedBy(b, partnersOf(a, left.keys, right.keys));
  return [isInLine ? [leftWay, rightWay] : bothShuffled()];
}

/** ChildOutputPropertyDeriver.visitPhysicalHashJoin. */
export function joinedPlacement(joinKind: JoinKind, [leftWay, rightWay]: WayPair, left: Side, right: Side): Placement {
  const [a, b] = [leftWay.placement, rightWay.placement];
  if (!isHashed(a)) return a;
  if (!isHashed(b)) {
    // A broadcast keeps the left's placement, and adds the right's keys to it only if it is placed by the join's keys.
    const isByKeys = joinKind === 'inner' && meets(a, left.keys);
    return isByKeys ? merged(a, hashedBy(a.kind, partnersOf(a, left.keys, right.keys))) : a;
  }
  if (joinKind === 'full') return unkeyed(a, b);
  const [staying, following] = a.kind === 'toBuckets' ? [b, a] : [a, b];
  if (joinKind === 'inner') return merged(staying, following);
  // A side that was sent to the other's buckets is in buckets now, but Doris no longer knows whose.
  const shown = tracksBuildRows(joinKind) ? b : a;
  return shown.kind === 'toBuckets' ? { ...shown, kind: 'stored' } : shown;
}
