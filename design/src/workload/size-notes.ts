/** What the notes above a CREATE TABLE say of its real size. `colo capture` and `colo dump` write them. */
import type { Table } from '#compiler/schema/model';
import { unplacedTablets } from '#compiler/schema/placement';
import type { CatalogState } from '#compiler/schema/state';
import type { Note } from './notes.ts';

export interface NotedPartition {
  readonly rows: number;
  readonly bytes?: number;
  /** Where it was made before the table's count changed. */
  readonly bucketCount?: number;
}

export interface NotedSize {
  readonly rows?: number;
  /** As stored, for one replica. */
  readonly bytes?: number;
  /** By name, in lower case. */
  readonly partitions: ReadonlyMap<string, NotedPartition>;
  /**
   * The columns whose values chose the rows of a sample, so that it has all rows of each value or none.
   * A hot value is the exception: its rows are sampled one by one, so it has its true share of the sample.
   */
  readonly sampledBy: readonly string[];
}

export function notedSize(notes: readonly Note[]): NotedSize {
  const last = (wanted: Note['name']): Note | undefined => notes.findLast(({ name }) => name === wanted);
  const partitions = notes.filter(({ name }) => name === 'partition-size');
  return {
    rows: last('rows')?.value,
    bytes: last('bytes')?.value,
    partitions: new Map(
      partitions.map(({ names, value, bytes, bucketCount }) => [
        names![0]!.toLowerCase(),
        { rows: value, bytes, bucketCount },
      ]),
    ),
    sampledBy: last('sampled-by')?.names ?? [],
  };
}

/** The table with the bucket counts that are noted for its partitions. In a group all have one count, so none applies. */
export function withNotedBuckets(catalog: CatalogState, table: Table, noted: NotedSize): Table {
  const countOf = (name: string): number | undefined => noted.partitions.get(name.toLowerCase())?.bucketCount;
  if (table.groupId !== undefined || !table.partitions.some(({ name }) => countOf(name))) return table;
  const partitions = table.partitions.map((partition) => {
    const count = countOf(partition.name);
    return count === undefined ? partition : { ...partition, tablets: unplacedTablets(catalog, count) };
  });
  return { ...table, partitions };
}
