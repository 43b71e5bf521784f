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

type Range = Omit<Extract<PartitionBounds, { kind: 'range' }>, 'kind'> & { readonly position: number };

export const listKey = (key: readonly Value[]): string =>
  JSON.stringify(key.map((value) => (value === null ? null : String(value))));

/** The bounds of partitions that do not overlap, searched without visiting them all. A position is the order of adding. */
export class PartitionIndex {
  /** In order, so both their ends rise. */
  readonly #ranges: Range[] = [];
  readonly #listed = new Map<string, number>();
  /** A default LIST partition, which takes the keys that no other lists. */
  #default: number | undefined;
  #count = 0;

  constructor(partitions: readonly PartitionBounds[] = []) {
    for (const bounds of partitions) this.add(bounds);
  }

  add(bounds: PartitionBounds): void {
    const position = this.#count++;
    if (bounds.kind === 'range')
      this.#ranges.splice(this.#endingBy(bounds.lower), 0, { lower: bounds.lower, upper: bounds.upper, position });
    if (bounds.kind === 'all') this.#default ??= position;
    if (bounds.kind === 'list') for (const key of bounds.keys) this.#listed.set(listKey(key), position);
  }

  /** The position of the partition that holds the key. */
  find(key: readonly Value[]): number | undefined {
    if (this.#ranges.length === 0) return this.#listed.get(listKey(key)) ?? this.#default;
    const next = this.#ranges[this.#endingBy(key)];
    return next && compareBounds(next.lower, key) <= 0 ? next.position : undefined;
  }

  /** The position of a partition that shares a key with these bounds. */
  overlapping(bounds: PartitionBounds): number | undefined {
    if (bounds.kind === 'all') return undefined;
    if (bounds.kind === 'list')
      return bounds.keys.map((key) => this.#listed.get(listKey(key))).find((found) => found !== undefined);
    const next = this.#ranges[this.#endingBy(bounds.lower)];
    return next && compareBounds(next.lower, bounds.upper) < 0 ? next.position : undefined;
  }

  /** Where the nearest range that ends below `bound` ends. */
  endBelow(bound: readonly RangeBound[]): readonly RangeBound[] {
    return this.#ranges[this.#countWhile(({ upper }) => compareBounds(upper, bound) < 0) - 1]?.upper ?? [];
  }

  #endingBy(bound: readonly RangeBound[]): number {
    return this.#countWhile(({ upper }) => compareBounds(upper, bound) <= 0);
  }

  #countWhile(isBefore: (range: Range) => boolean): number {
    let [low, high] = [0, this.#ranges.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(this.#ranges[middle]!)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
