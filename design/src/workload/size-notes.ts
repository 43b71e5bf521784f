/** What the notes above a CREATE TABLE say of its real size. `colo capture` and `colo dump` write them. */
import type { Note } from './notes.ts';

export interface NotedPartition {
  readonly rows: number;
  readonly bytes?: number;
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
      partitions.map(({ names, value, bytes }) => [names![0]!.toLowerCase(), { rows: value, bytes }]),
    ),
    sampledBy: last('sampled-by')?.names ?? [],
  };
}
