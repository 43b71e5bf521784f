/** The live partitions of one table, indexed so that checking a new one does not mean visiting them all. */
import { refused } from '#shared/errors';
import type { PartitionBounds, RangeBound } from '#shared/plan/load';
import { compareBounds } from '#shared/plan/partitions';
import type { Value } from '#shared/types';
import type { Partition } from './model.ts';

export const MAX_PARTITIONS = 4096;
const MAX_TABLETS = 262_144;

type Named = Pick<Partition, 'name' | 'bounds'>;
type Range = Extract<PartitionBounds, { kind: 'range' }> & { readonly name: string };

const listKey = (key: readonly Value[]): string =>
  JSON.stringify(key.map((value) => (value === null ? null : String(value))));

export class PartitionSet {
  readonly #names = new Set<string>();
  /** In order. They do not overlap, so both their ends rise. */
  readonly #ranges: Range[] = [];
  readonly #listed = new Map<string, string>();
  #tabletCount = 0;

  constructor(partitions: readonly Partition[] = []) {
    for (const partition of partitions) this.#index(partition, partition.tablets.length);
  }

  /** Where the nearest range that ends below `bound` ends. */
  endBelow(bound: readonly RangeBound[]): readonly RangeBound[] {
    return this.#ranges[this.#countWhile(({ upper }) => compareBounds(upper, bound) < 0) - 1]?.upper ?? [];
  }

  /** Refuses a partition that does not fit among the others. */
  add({ name, bounds }: Named, bucketCount: number): void {
    if (this.#names.size >= MAX_PARTITIONS)
      throw refused(`A table cannot have more than the limit of ${MAX_PARTITIONS} partitions`);
    if (this.#tabletCount + bucketCount > MAX_TABLETS)
      throw refused(
        `A table cannot have more than the limit of ${MAX_TABLETS} tablets, its partitions times their buckets`,
      );
    if (this.#names.has(name.toLowerCase())) throw refused(`Partition ${name} already exists`);
    if (bounds.kind === 'range' && compareBounds(bounds.lower, bounds.upper) >= 0)
      throw refused(`The range of partition ${name} is empty`);
    const overlapped = this.#overlapping(bounds);
    if (overlapped !== undefined) throw refused(`Partition ${name} overlaps partition ${overlapped}`);
    this.#index({ name, bounds }, bucketCount);
  }

  #overlapping(bounds: PartitionBounds): string | undefined {
    if (bounds.kind === 'list') return bounds.keys.map((key) => this.#listed.get(listKey(key))).find(Boolean);
    if (bounds.kind === 'all') return undefined;
    const next = this.#ranges[this.#positionOf(bounds.lower)];
    return next && compareBounds(next.lower, bounds.upper) < 0 ? next.name : undefined;
  }

  #index({ name, bounds }: Named, bucketCount: number): void {
    this.#names.add(name.toLowerCase());
    this.#tabletCount += bucketCount;
    if (bounds.kind === 'range') this.#ranges.splice(this.#positionOf(bounds.lower), 0, { ...bounds, name });
    if (bounds.kind === 'list') for (const key of bounds.keys) this.#listed.set(listKey(key), name);
  }

  #positionOf(lower: readonly RangeBound[]): number {
    return this.#countWhile(({ upper }) => compareBounds(upper, lower) <= 0);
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
