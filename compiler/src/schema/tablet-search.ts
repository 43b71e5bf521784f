/**
 * Finds tablets without a pass over all of them.
 *
 * The catalog's values never change: a commit replaces the partitions that it touches and shares the rest. So what was
 * found out about a partition is remembered under its identity, and a search costs only what changed since the last.
 */
import { getOrCreate, sumOf } from '#shared/collections';
import { type Partition, type Table, type Tablet, type TabletPlace, tabletTotal } from './model.ts';

/** Neighbouring buckets whose tablets have consecutive ids, as all of a partition's usually do. */
interface IdRun {
  readonly firstId: number;
  /** Of the partition, in its table. */
  readonly position: number;
  readonly firstBucket: number;
}

/** In the order of their ids. */
const idRuns = new WeakMap<Table['partitions'], readonly IdRun[]>();

function idRunsOf(partitions: Table['partitions']): IdRun[] {
  const runs: IdRun[] = [];
  for (const [position, { tablets, isUnplaced }] of partitions.entries()) {
    if (isUnplaced) continue;
    tablets.forEach(({ id }, bucket) => {
      if (bucket === 0 || id !== tablets[bucket - 1]!.id + 1) runs.push({ firstId: id, position, firstBucket: bucket });
    });
  }
  return runs.sort((a, b) => a.firstId - b.firstId);
}

function locate({ partitions }: Table, tabletId: number): { position: number; bucket: number } | undefined {
  const runs = getOrCreate(idRuns, partitions, () => idRunsOf(partitions));
  let [low, high] = [0, runs.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (runs[middle]!.firstId <= tabletId) low = middle + 1;
    else high = middle;
  }
  if (low === 0) return undefined;
  const { firstId, position, firstBucket } = runs[low - 1]!;
  const bucket = firstBucket + tabletId - firstId;
  return partitions[position]!.tablets[bucket]?.id === tabletId ? { position, bucket } : undefined;
}

/** In the recycle bin too, but not in an unplaced partition. */
export function findTablet(table: Table, tabletId: number): TabletPlace | undefined {
  const found = locate(table, tabletId);
  if (!found) return undefined;
  const partition = table.partitions[found.position]!;
  return { table, partition, bucket: found.bucket, tablet: partition.tablets[found.bucket]! };
}

/** The table's partitions with these tablets in place of those with their ids. `touch` changes each that gets one. */
export function replaceTablets(
  table: Table,
  tablets: readonly Tablet[],
  touch: (partition: Partition) => Partition,
): Table['partitions'] {
  if (tablets.length === 0) return table.partitions;
  const changed = new Map<number, Tablet[]>();
  for (const tablet of tablets) {
    const found = locate(table, tablet.id);
    if (!found) continue;
    const { position, bucket } = found;
    getOrCreate(changed, position, () => table.partitions[position]!.tablets.slice())[bucket] = tablet;
  }
  const partitions = table.partitions.slice();
  for (const [position, own] of changed) partitions[position] = { ...touch(partitions[position]!), tablets: own };
  idRuns.set(partitions, idRuns.get(table.partitions)!);
  return partitions;
}

/** Remembers a value for each object, for as long as the stamp of its other inputs stays the same. */
export class StampedMemo<Key extends object, T> {
  readonly #known = new WeakMap<Key, { readonly stamp: string; readonly value: T }>();

  get(key: Key, stamp: string, compute: () => T): T {
    const known = this.#known.get(key);
    if (known?.stamp === stamp) return known.value;
    const value = compute();
    this.#known.set(key, { stamp, value });
    return value;
  }
}

interface Matches {
  readonly partition: Partition;
  readonly buckets: readonly number[];
}

function* placesOf(found: readonly (readonly [Table, readonly Matches[]])[]): Generator<TabletPlace, undefined> {
  for (const [table, matches] of found)
    for (const { partition, buckets } of matches)
      for (const bucket of buckets) yield { table, partition, bucket, tablet: partition.tablets[bucket]! };
}

/**
 * Makes a search for the tablets that pass a test, in the catalog's order and as they are at the call. `stampOf` must
 * tell apart any two contexts in which the test could judge one tablet differently.
 */
export function tabletSearch<Context = void>(
  test: (tablet: Tablet, context: Context) => boolean,
  stampOf: (context: Context) => string = () => '',
): (tables: Iterable<Table>, context: Context) => Generator<TabletPlace, undefined> {
  const byPartition = new StampedMemo<Partition['tablets'], readonly number[]>();
  const byTable = new StampedMemo<Table['partitions'], readonly Matches[]>();
  return (tables, context) => {
    const stamp = stampOf(context);
    const bucketsOf = (tablets: Partition['tablets']): number[] => {
      const buckets: number[] = [];
      for (let bucket = 0; bucket < tablets.length; bucket++) if (test(tablets[bucket]!, context)) buckets.push(bucket);
      return buckets;
    };
    const matchesOf = (partitions: Table['partitions']): Matches[] => {
      const matches: Matches[] = [];
      for (const partition of partitions) {
        const buckets = byPartition.get(partition.tablets, stamp, () => bucketsOf(partition.tablets));
        if (buckets.length > 0) matches.push({ partition, buckets });
      }
      return matches;
    };
    const found: [Table, readonly Matches[]][] = [];
    for (const table of tables) {
      const matches = byTable.get(table.partitions, stamp, () => matchesOf(table.partitions));
      if (matches.length > 0) found.push([table, matches]);
    }
    return placesOf(found);
  };
}

/** Those that have a rowset. */
export const filledTablets = tabletSearch(({ rowsets }) => rowsets.length > 0);

const totals = {
  rows: new WeakMap<Partition['tablets'], number>(),
  bytes: new WeakMap<Partition['tablets'], number>(),
};

/** Of the visible rowsets. */
export const partitionTotal = (partitions: readonly Partition[], measure: 'rows' | 'bytes'): number =>
  sumOf(partitions, ({ tablets, isUnplaced }) =>
    isUnplaced ? 0 : getOrCreate(totals[measure], tablets, () => tabletTotal(tablets, measure)),
  );
