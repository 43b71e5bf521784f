/** The live partitions of one table, and the rules that a new one must meet among them. */
import { refused } from '#shared/errors';
import { compareBounds, PartitionIndex } from '#shared/plan/partitions';
import type { Partition } from './model.ts';

export const MAX_PARTITIONS = 4096;
export const MAX_TABLETS = 262_144;

export class PartitionSet {
  readonly bounds = new PartitionIndex();
  /** By position in `bounds`. */
  readonly #names: string[] = [];
  readonly #takenNames = new Set<string>();
  #tabletCount = 0;
  #hasDefault = false;

  /** `strangers` only take up names: they are the temporary partitions for the live ones, and the other way round. */
  constructor(partitions: readonly Partition[] = [], strangers: readonly Partition[] = []) {
    for (const { name } of strangers) this.#takenNames.add(name.toLowerCase());
    for (const partition of partitions) if (!partition.isNotional) this.#index(partition);
  }

  hasName(name: string): boolean {
    return this.#takenNames.has(name.toLowerCase());
  }

  /** Refuses a partition that does not fit among the others. */
  add(partition: Partition): void {
    const { name, bounds, tablets, isUnplaced } = partition;
    // The limits are those of Colo's cluster. A schema of Doris's may go beyond them.
    if (!isUnplaced) this.#checkRoomFor(tablets.length);
    if (this.hasName(name)) throw refused(`Partition ${name} already exists`);
    if (bounds.kind === 'range' && compareBounds(bounds.lower, bounds.upper) >= 0)
      throw refused(`The range of partition ${name} is empty`);
    if (bounds.kind === 'all' && this.#hasDefault) throw refused('A table can have only one default partition');
    const overlapped = this.bounds.overlapping(bounds);
    if (overlapped !== undefined) throw refused(`Partition ${name} overlaps partition ${this.#names[overlapped]}`);
    this.#index(partition);
  }

  #checkRoomFor(bucketCount: number): void {
    if (this.#names.length >= MAX_PARTITIONS)
      throw refused(`A table cannot have more than the limit of ${MAX_PARTITIONS} partitions`);
    if (this.#tabletCount + bucketCount > MAX_TABLETS)
      throw refused(
        `A table cannot have more than the limit of ${MAX_TABLETS} tablets, its partitions times their buckets`,
      );
  }

  #index({ name, bounds, tablets }: Partition): void {
    this.bounds.add(bounds);
    this.#names.push(name);
    this.#hasDefault ||= bounds.kind === 'all';
    this.#takenNames.add(name.toLowerCase());
    this.#tabletCount += tablets.length;
  }
}
