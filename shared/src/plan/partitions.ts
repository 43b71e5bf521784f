/** Finds the partition of a row. */
import type { Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import type { PartitionBounds, RangeBound } from './load.ts';

export const isMaxBound = (bound: RangeBound | undefined): bound is { readonly isMax: true } =>
  typeof bound === 'object' && bound !== null;

/** Orders keys and bounds alike. The columns that a short bound leaves out are as low as can be. */
export function compareBounds(a: readonly RangeBound[], b: readonly RangeBound[]): number {
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const x = a[index] ?? null;
    const y = b[index] ?? null;
    if (isMaxBound(x) || isMaxBound(y)) return Number(isMaxBound(x)) - Number(isMaxBound(y));
    const order = compareValues(x as Value, y as Value);
    if (order !== 0) return order;
  }
  return 0;
}

export function holdsKey(bounds: PartitionBounds, key: readonly Value[]): boolean {
  if (bounds.kind === 'list') return bounds.keys.some((listed) => compareBounds(listed, key) === 0);
  return bounds.kind === 'all' || (compareBounds(key, bounds.lower) >= 0 && compareBounds(key, bounds.upper) < 0);
}
