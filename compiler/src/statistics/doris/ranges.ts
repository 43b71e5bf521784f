/** How the values of two columns overlap, if each is spread evenly between its bounds (Doris's StatisticRange). */
import type { ColumnEstimate } from './estimate.ts';

export type Range = Pick<ColumnEstimate, 'min' | 'max' | 'distinct'>;

const BOUNDED_SHARE_OF_UNBOUNDED = 0.25;

/** The share of `own`'s values that lie within `other`. */
export function shareWithin(own: Range, other: Range): number {
  if (own.distinct === 0 || other.distinct === 0) return 0;
  const length = Math.min(own.max, other.max) - Math.max(own.min, other.min);
  if (Math.abs(length) === Infinity) return Math.min(other.distinct / own.distinct, 1);
  if (length === 0) return 1 / Math.max(own.distinct, 1);
  if (length < 0) return 0;
  const share = length / (own.max - own.min);
  return share > 0 ? share : BOUNDED_SHARE_OF_UNBOUNDED;
}

/** Both ranges have bounds. */
export function intersection(a: Range, b: Range): Range {
  const [min, max] = [Math.max(a.min, b.min), Math.min(a.max, b.max)];
  if (min > max) return { min: -Infinity, max: Infinity, distinct: 0 };
  const shared = (own: Range, other: Range): number =>
    own.min === own.max ? a.distinct : shareWithin(own, other) * own.distinct;
  return { min, max, distinct: Math.min(shared(a, b), shared(b, a)) };
}

export function union(a: Range, b: Range): Range {
  const [sharedOfA, sharedOfB] = [shareWithin(a, b) * a.distinct, shareWithin(b, a) * b.distinct];
  return {
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
    distinct: a.distinct + b.distinct - Math.min(sharedOfA, sharedOfB),
  };
}
