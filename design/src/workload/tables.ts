/** A table as the design tools weigh it. */
import { canBucketBy, effectiveBucketCount, livePartitions, type Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { sumOf } from '#shared/collections';
import type { SqlType } from '#shared/types';
import { quoteName } from '#shared/values/format';
import type { NotedSize } from './size-notes.ts';

/** Unlike a table's number, this stays the same when a schema is read again with other layouts. */
export type TableKey = string;

export const tableKey = (database: string, name: string): TableKey => JSON.stringify([database, name]);

export interface TableFacts {
  readonly id: TableKey;
  readonly database: string;
  readonly name: string;
  readonly columns: readonly { readonly name: string; readonly type: SqlType; readonly canBucket: boolean }[];
  /** For a UNIQUE or AGGREGATE table, how many leading columns tell its rows apart. */
  readonly uniqueKeyCount?: number;
  /** Positions in `columns`; empty for RANDOM. */
  readonly bucketColumns: readonly number[];
  readonly bucketCount: number;
  readonly isAutoBucketed: boolean;
  readonly group?: string;
  /** In one spelling. It is left out if the partitions differ in it, since such a table can be in no group. */
  readonly replicaAllocation?: string;
  readonly partitionColumns: readonly number[];
  /** `bucketRows` and `rows` count what is loaded, so without data they are empty and 0. */
  readonly partitions: readonly { readonly name: string; readonly bucketRows: readonly number[] }[];
  readonly rows: number;
  /** The real table's rows, if SET STATS or a note states them. */
  readonly notedRows?: number;
  readonly noted: NotedSize;
}

export interface Layout {
  /** Empty for RANDOM. */
  readonly columns: readonly string[];
  readonly buckets: number;
  readonly group?: string;
}

export const layoutOf = ({ columns, bucketColumns, bucketCount, group }: TableFacts): Layout => ({
  columns: bucketColumns.map((position) => columns[position]!.name),
  buckets: bucketCount,
  group,
});

export const isSameLayout = (a: Layout, b: Layout): boolean =>
  a.buckets === b.buckets && a.group === b.group && JSON.stringify(a.columns) === JSON.stringify(b.columns);

export const tableSql = ({ database, name }: Pick<TableFacts, 'database' | 'name'>): string =>
  `${quoteName(database)}.${quoteName(name)}`;

/** The most that any partition has, or will get. */
export function replicaCountOf(table: Table): number {
  return table.partitions.reduce(
    (most, { replicaCount }) => Math.max(most, replicaCount),
    table.partitionRule?.replicaCount ?? table.replicaCount,
  );
}

/** `created` is the table as its CREATE TABLE made it: a key that is written there cannot name a later column. */
export function factsOf(catalog: CatalogState, table: Table, created: Table, noted: NotedSize): TableFacts {
  const { name, bucketColumns, isAutoBucketed, partitionColumns } = table;
  const bucketCount = effectiveBucketCount(table);
  const database = catalog.databases.get(table.databaseId)!.name;
  const partitions = livePartitions(table);
  const isUniform = partitions.every(({ replicaCount }) => replicaCount === table.replicaCount);
  const wasCreated = (column: Table['columns'][number]): boolean =>
    created.columns.some((one) => one.name === column.name && one.type.kind === column.type.kind);
  return {
    ...{ database, name, bucketColumns, bucketCount, isAutoBucketed, partitionColumns },
    noted,
    notedRows:
      table.injected?.rows ??
      noted.rows ??
      (noted.partitions.size > 0 ? sumOf([...noted.partitions.values()], ({ rows }) => rows) : undefined),
    id: tableKey(database, name),
    columns: table.columns.map((column, position) => ({
      name: column.name,
      type: column.type,
      canBucket: canBucketBy(table, position) && (wasCreated(column) || bucketColumns.includes(position)),
    })),
    uniqueKeyCount: table.model === 'duplicate' ? undefined : table.keyCount,
    group: catalog.groupOf(table)?.name,
    replicaAllocation: isUniform ? (table.taggedAllocation ?? String(table.replicaCount)) : undefined,
    partitions: partitions.map((partition) => ({ name: partition.name, bucketRows: [] })),
    rows: 0,
  };
}
