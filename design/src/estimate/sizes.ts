/** How much a table stores at its full size, and how that is shared out among its partitions. */

import { ASSUMED_COMPRESSION } from '#compiler/schema/auto-buckets';
import { listedPartitions, livePartitions, type Partition, type Table } from '#compiler/schema/model';
import { periodOf, timeOf } from '#compiler/schema/periods';
import { rowsIn } from '#compiler/statistics/statistics';
import { sumOf } from '#shared/collections';
import type { NotedSize } from '../workload/size-notes.ts';
import type { Guess } from './basis.ts';
import type { TableKnowledge } from './knowledge.ts';
import { hasVaryingWidth, typicalBytes } from './relation.ts';

/** Doris counts on this when it chooses a bucket count. */
export const COMPRESSION = ASSUMED_COMPRESSION;

export interface TableSize {
  readonly rows: number;
  /** As stored, for one replica. */
  readonly bytes: number;
  readonly partitionCount: number;
  /** How many of the partitions have rows. */
  readonly filledCount: number;
  readonly largestPartitionBytes: number;
  /** False if the rows are only assumed, or are those of the data files, which may be a sample of any size. */
  readonly isStated: boolean;
  readonly isPartitionCountGuessed: boolean;
  readonly guesses: readonly Guess[];
  /** One that stands for a rule's partitions may stand for more or fewer than one. */
  bytesIn(partition: Partition): number;
}

/** By partition id, scaled to the table's rows. A partition without a note has none, unless no note names a partition. */
export function notedPartitionRows(table: Table, noted: NotedSize, rows: number): Map<number, number> | undefined {
  const counts = livePartitions(table).map(
    ({ id, name }) => [id, noted.partitions.get(name.toLowerCase())?.rows ?? 0] as const,
  );
  const total = sumOf(counts, ([, count]) => count);
  return total > 0 ? new Map(counts.map(([id, count]) => [id, (count * rows) / total])) : undefined;
}

/** How many periods of the table's rule lie between the least and the greatest value, or how many keys there are. */
function filledByRule(table: Table, known: TableKnowledge): number | undefined {
  const { unit, offsetDays } = table.partitionRule!;
  const figures = table.partitionColumns.map((position) => known.columns[position]);
  if (figures.some((one) => !one || one.isGuessed)) return undefined;
  if (!unit) return figures.reduce((count, one) => count * (one!.distinct || 1), 1);
  const { type } = table.columns[table.partitionColumns[0]!]!;
  const [first, last] = [figures[0]!.min, figures[0]!.max].map((value) => timeOf(value ?? null, type));
  if (first === undefined || last === undefined) return undefined;
  const periods = periodOf(last, { unit, offsetDays }) - periodOf(first, { unit, offsetDays }) + 1;
  // A stray date such as 9999-12-31 makes one partition, not thousands.
  return Math.min(periods, figures[0]!.distinct || Infinity);
}

function storedBytes(table: Table, noted: NotedSize, known: TableKnowledge): number {
  const inPartitions = sumOf([...noted.partitions.values()], ({ bytes = NaN }) => bytes);
  if (noted.bytes !== undefined || inPartitions > 0) return noted.bytes ?? inPartitions;
  const columnBytes = table.columns.map(({ type }, position) =>
    hasVaryingWidth(type) && known.columns[position]?.bytes !== undefined
      ? known.columns[position].bytes
      : known.rows * typicalBytes(type),
  );
  return sumOf(columnBytes, Number) / COMPRESSION;
}

export function sizeOf(table: Table, noted: NotedSize, known: TableKnowledge, isStated: boolean): TableSize {
  const { name, partitionRule: rule } = table;
  const bytes = storedBytes(table, noted, known);
  const [live, listedCount] = [livePartitions(table), listedPartitions(table).length];
  const rowsOf = rowsIn(known, table);
  const bytesIn = (one: Partition): number => (known.rows > 0 ? (bytes * rowsOf(one, one.tablets)) / known.rows : 0);
  const hasShares = known.partitionRows !== undefined || known.tabletRows !== undefined || !rule;
  const byRule = hasShares ? undefined : filledByRule(table, known);
  // SHOW CREATE TABLE lists what a rule has made so far, and a rule that has made one has made more.
  const isListed = listedCount > 1 || hasShares;
  const knownCount = rule?.partitionCount ?? byRule ?? (isListed ? listedCount : undefined);
  const partitionCount = Math.max(listedCount, knownCount ?? rule!.assumedCount);
  const sizes = hasShares ? live.map(bytesIn).filter((size) => size > 0) : [];
  const filledCount = Math.max(1, sizes.length || Math.min(partitionCount, byRule ?? Infinity));
  const hasBytes = noted.bytes !== undefined || [...noted.partitions.values()].some((one) => one.bytes !== undefined);
  const column = table.columns[table.partitionColumns[0] ?? 0]!.name;
  const guesses: (Guess | false)[] = [
    known.isGuessed === true && { statistic: 'row_count', table: name },
    knownCount === undefined && { statistic: rule!.unit ? 'min_value and max_value' : 'ndv', table: name, column },
    !hasBytes && { statistic: 'the stored bytes', table: name },
  ];
  return {
    ...{ rows: known.rows, bytes, partitionCount, filledCount, isStated, bytesIn },
    largestPartitionBytes: sizes.reduce((a, b) => Math.max(a, b), bytes / filledCount),
    isPartitionCountGuessed: knownCount === undefined,
    guesses: guesses.filter((guess) => guess !== false),
  };
}
