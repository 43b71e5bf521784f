/**
 * What the catalog holds: plain, immutable data, stored in the journal as it is here.
 * Changing the meaning of a field changes the data folder's format.
 */
import type { ColumnStatistics, PartitionBounds, RowsetFile } from '#shared/plan/load';
import { isFloating, type SqlType } from '#shared/types';
import type { ColumnDefinition, TableModel } from '../syntax/ast-definitions.ts';

export interface Database {
  readonly kind: 'database';
  readonly id: number;
  readonly name: string;
  /** Set while it is in the recycle bin. */
  readonly droppedAtMs?: number;
}

export interface Rowset extends RowsetFile {
  /** The partition's version that it first appeared in. */
  readonly version: number;
  /** The backends that have the file. */
  readonly holders: readonly number[];
}

/** A replica is not a record of its own: a backend has a good one when it holds every rowset. */
export interface Tablet {
  readonly id: number;
  /** Where the replicas belong. In a group, this is the bucket's entry in the backend sequence. */
  readonly backendIds: readonly number[];
  /** Oldest first. */
  readonly rowsets: readonly Rowset[];
}

export interface Partition {
  readonly id: number;
  readonly name: string;
  readonly bounds: PartitionBounds;
  readonly replicaCount: number;
  readonly version: number;
  readonly versionAtMs: number;
  /** By bucket. */
  readonly tablets: readonly Tablet[];
  readonly droppedAtMs?: number;
}

export interface Table {
  readonly kind: 'table';
  readonly id: number;
  readonly databaseId: number;
  readonly name: string;
  readonly columns: readonly ColumnDefinition[];
  readonly model: TableModel;
  /** The key is this many leading columns. */
  readonly keyCount: number;
  readonly partitionKind: PartitionBounds['kind'];
  /** Positions in `columns`. */
  readonly partitionColumns: readonly number[];
  /** Positions in `columns`; empty for RANDOM distribution. */
  readonly bucketColumns: readonly number[];
  /** For new partitions, as is `replicaCount`. */
  readonly bucketCount: number;
  readonly isAutoBucketed: boolean;
  readonly replicaCount: number;
  readonly groupId?: number;
  readonly comment?: string;
  readonly indexes: readonly string[];
  /** Other than the replica count and the group. */
  readonly properties: ReadonlyMap<string, string>;
  /** Dropped ones too, while they are in the recycle bin. Range partitions are in order. */
  readonly partitions: readonly Partition[];
  /** By column; empty before the first load. */
  readonly statistics: readonly ColumnStatistics[];
  readonly createdAtMs: number;
  readonly droppedAtMs?: number;
  /** Set when it went to the bin with its database, and so comes back with it. */
  readonly isDroppedWithDatabase?: boolean;
}

export interface View {
  readonly kind: 'view';
  readonly id: number;
  readonly databaseId: number;
  readonly name: string;
  readonly columnNames: readonly string[];
  readonly text: string;
  /** What table names without a database meant when the view was made. */
  readonly defaultDatabase?: string;
}

/** The database id of a `__global__` group. */
export const GLOBAL_DATABASE_ID = 0;

export interface Group {
  readonly kind: 'group';
  readonly id: number;
  readonly databaseId: number;
  readonly name: string;
  readonly bucketTypes: readonly SqlType[];
  readonly replicaCount: number;
  /** The backends of each bucket. */
  readonly sequence: readonly (readonly number[])[];
  /** In order of joining, with those in the recycle bin. */
  readonly tableIds: readonly number[];
}

export interface BackendRecord {
  readonly kind: 'backend';
  readonly id: number;
  /** Left out for one that ALTER SYSTEM added and that has not registered yet. */
  readonly instanceId?: string;
  readonly host: string;
  readonly rpcPort: number;
  readonly httpPort: number;
  readonly state: 'active' | 'decommissioning' | 'dropped';
}

export type Entity = Database | Table | View | Group | BackendRecord;

/** A finished load, remembered so that a retry loads nothing. */
export interface Label {
  readonly databaseId: number;
  readonly name: string;
  readonly atMs: number;
}

export const livePartitions = (table: Table): Partition[] =>
  table.partitions.filter((partition) => partition.droppedAtMs === undefined);
export const bucketTypesOf = (table: Table): SqlType[] =>
  table.bucketColumns.map((position) => table.columns[position]!.type);
export const canBucketBy = (table: Table, position: number): boolean =>
  !isFloating(table.columns[position]!.type) && (table.model === 'duplicate' || position < table.keyCount);
export const namesAt = (table: Table, positions: readonly number[]): string[] =>
  positions.map((position) => table.columns[position]!.name);

export function tabletTotal(tablets: readonly Tablet[], measure: 'rows' | 'bytes'): number {
  let total = 0;
  for (const tablet of tablets) for (const rowset of tablet.rowsets) total += rowset[measure];
  return total;
}

export const holdsAll = (tablet: Tablet, backendId: number): boolean =>
  tablet.rowsets.every((rowset) => rowset.holders.includes(backendId));

/** Where the tablet belongs, then wherever else it still has files. */
export function replicaBackends(tablet: Tablet): number[] {
  return [...new Set([...tablet.backendIds, ...tablet.rowsets.flatMap((rowset) => rowset.holders)])];
}

/** The backends that can serve the visible version, whether or not they are alive. */
export const goodReplicas = (tablet: Tablet): number[] =>
  replicaBackends(tablet).filter((backendId) => holdsAll(tablet, backendId));

export interface TabletPlace {
  readonly table: Table;
  readonly partition: Partition;
  readonly bucket: number;
  readonly tablet: Tablet;
}

export function tabletPlaces(table: Table, partitions: readonly Partition[] = table.partitions): TabletPlace[] {
  return partitions.flatMap((partition) =>
    partition.tablets.map((tablet, bucket) => ({ table, partition, bucket, tablet })),
  );
}

/** Those in the recycle bin too. */
export const allTablets = (tables: Iterable<Table>): Tablet[] =>
  [...tables].flatMap((table) => table.partitions.flatMap((partition) => partition.tablets));

export function describePlace({ table, partition, bucket }: TabletPlace): string {
  return `bucket ${bucket} of table ${table.name}${table.partitionKind === 'all' ? '' : `, partition ${partition.name}`}`;
}
