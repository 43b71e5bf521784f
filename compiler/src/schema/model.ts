/**
 * What the catalog holds: plain, immutable data, stored in the journal as it is here.
 * Changing the meaning of a field changes the data folder's format.
 *
 * A field marked "planned only" describes something that the engine lacks. A cluster refuses the statement that would
 * set it, so only a schema without a cluster has it, and no journal does.
 */
import { getOrCreate } from '#shared/collections';
import type { ColumnStatistics, PartitionBounds, RowsetFile } from '#shared/plan/load';
import type { SqlType, Value } from '#shared/types';
import { canBeBucketType } from './column-types.ts';

export type TableModel = 'duplicate' | 'unique' | 'aggregate';
/** Those after `replace_if_not_null` are planned only. */
export type Aggregation =
  | 'sum'
  | 'min'
  | 'max'
  | 'replace'
  | 'replace_if_not_null'
  | 'hll_union'
  | 'bitmap_union'
  | 'quantile_union'
  | 'generic';

export interface TableColumn {
  /** Unique within its table. It stays when the column moves or is renamed, and is never used again. */
  readonly id: number;
  readonly name: string;
  readonly type: SqlType;
  readonly isNullable: boolean;
  readonly aggregation?: Aggregation;
  readonly default?:
    | { readonly kind: 'text'; readonly text: string }
    | { readonly kind: 'now'; readonly scale?: number };
  readonly comment?: string;
  /** For a column that was added: its default at that time, which the rowsets from before then do not store. */
  readonly fill?: Value;
  /** The text of the expression that computes it. */
  readonly generatedBy?: string;
  readonly autoIncrementFrom?: bigint;
  readonly isSetOnUpdate?: boolean;
}

/** A column without its place in a table, such as one of a view. */
export type ColumnShape = Omit<TableColumn, 'id'>;

export type TimeUnit = 'year' | 'quarter' | 'month' | 'week' | 'day' | 'hour' | 'minute' | 'second';

/** How a table gets partitions that no statement lists. */
export interface PartitionRule {
  /** By the clock, by the rows that are loaded, or, for a materialized view, by the partitions of a table that it reads. */
  readonly kind: 'dynamic' | 'automatic' | 'followed';
  /** Each partition holds one such period. Without it, each holds one key. */
  readonly unit?: TimeUnit;
  /** How many days after Monday, or after the first of the month, a period starts. */
  readonly offsetDays: number;
  /** In steady state. Undefined where the rule sets no bound. */
  readonly partitionCount?: number;
  /** What plans count with: `partitionCount`, or a guess where that is unknown. At least 2. */
  readonly assumedCount: number;
  /** Of the partitions that the rule makes, as is `replicaCount`. */
  readonly bucketCount: number;
  readonly replicaCount: number;
}

/** A copy of some columns in another order, or a synchronous materialized view. It has its table's buckets. */
export interface Rollup {
  readonly name: string;
  /** The columns that it holds, or that its query reads. */
  readonly columnIds: readonly number[];
  readonly keyColumnIds?: readonly number[];
  /** The text of a materialized view's query. */
  readonly query?: string;
}

/** Declared for the planner's sake. Doris does not hold rows to it. */
export type Constraint = { readonly name: string; readonly columnIds: readonly number[] } & (
  | { readonly kind: 'primaryKey' | 'unique' }
  | { readonly kind: 'foreignKey'; readonly referencedTableId: number; readonly referencedColumnIds: readonly number[] }
);

/** What makes a table an asynchronous materialized view. */
export interface ViewSource {
  readonly query: string;
  /** As for a view. */
  readonly defaultDatabase?: string;
  /** The clauses that say when it is filled, such as `BUILD DEFERRED`, `COMPLETE` and `ON COMMIT`. */
  readonly refresh: { readonly build?: string; readonly method?: string; readonly trigger?: string };
}

export interface Database {
  readonly kind: 'database';
  readonly id: number;
  readonly name: string;
  /** Set while it is in the recycle bin. */
  readonly droppedAtMs?: number;
  readonly properties?: ReadonlyMap<string, string>;
  /** Kept and shown, and not enforced. That of `data` is in bytes. */
  readonly quotas?: Readonly<Partial<Record<'data' | 'replica' | 'transaction', number>>>;
}

export interface Rowset extends RowsetFile {
  /** The partition's version that it first appeared in. */
  readonly version: number;
  /** The backends that have the file. */
  readonly holders: readonly number[];
  /** The id of the pending write that it belongs to. It is repaired and moved like any other, but no query sees it. */
  readonly pendingIn?: number;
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
  /** `all` also for a default LIST partition and for a notional one, which any key may belong to. */
  readonly bounds: PartitionBounds;
  /** Planned only: it stands for one of the partitions that the table's rule makes, without saying for which. */
  readonly isNotional?: boolean;
  /** Planned only: its tablets are on no backend, and are made whenever they are read. A pass over them is slow. */
  readonly isUnplaced?: boolean;
  /** Read and written only by a statement that names it. Its keys may also be those of other partitions. */
  readonly isTemporary?: boolean;
  readonly replicaCount: number;
  readonly version: number;
  readonly versionAtMs: number;
  /** By bucket. */
  readonly tablets: readonly Tablet[];
  readonly droppedAtMs?: number;
}

export interface RecordedHotValue {
  readonly value: string;
  /** Of the table's rows. */
  readonly share: number;
}

/** A column's statistics, as a statement has stated or collected them. Bounds are kept as text. */
export interface RecordedColumn {
  readonly rows: number;
  readonly distinct: number;
  readonly nulls: number;
  readonly min?: string;
  readonly max?: string;
  readonly bytes?: number;
  readonly hotValues?: readonly RecordedHotValue[];
  readonly atMs: number;
}

/** Doris does this work in the background, and scripts poll for its end. In Colo it has ended with its statement. */
export interface AlterJob {
  readonly id: number;
  readonly kind: 'column' | 'rollup' | 'buildIndex';
  /** Of the rollup or index, if it is for one. */
  readonly name?: string;
  readonly atMs: number;
}

export interface Table {
  readonly kind: 'table';
  readonly id: number;
  readonly databaseId: number;
  readonly name: string;
  readonly columns: readonly TableColumn[];
  readonly nextColumnId: number;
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
  /** Temporary ones too, and those in the recycle bin. Range partitions are in order, and notional ones last. */
  readonly partitions: readonly Partition[];
  /** By column; empty before the first load. */
  readonly statistics: readonly ColumnStatistics[];
  /** What SET STATS has stated: the table's rows, and by column id. These win over any that are collected. */
  readonly injected?: { readonly rows: number; readonly columns: ReadonlyMap<number, RecordedColumn> };
  /** By column id: what ANALYZE found, or null after DROP STATS. Both hold until the table's rows next change. */
  readonly analyzed?: { readonly dataVersion: string; readonly columns: ReadonlyMap<number, RecordedColumn | null> };
  readonly constraints?: readonly Constraint[];
  /** The latest, oldest first. */
  readonly jobs?: readonly AlterJob[];
  /** No AUTO_INCREMENT number from this one on has been handed out. */
  readonly numbersReservedUntil?: bigint;
  readonly createdAtMs: number;
  readonly droppedAtMs?: number;
  /** Set when it went to the bin with its database, and so comes back with it. */
  readonly isDroppedWithDatabase?: boolean;
  /** `AUTO PARTITION`, or the PARTITION BY of a materialized view, with the unit of its `date_trunc`. */
  readonly automaticPartitioning?: { readonly unit?: TimeUnit };
  /** Follows from `automaticPartitioning` and the properties. */
  readonly partitionRule?: PartitionRule;
  /** The order of rows in a tablet, where that is not the key's. */
  readonly sortColumnIds?: readonly number[];
  readonly rollups?: readonly Rollup[];

  // The rest is planned only.
  /** Set where replicas go to backends with tags other than the default, as in `tag.location.ssd: 3`. */
  readonly taggedAllocation?: string;
  readonly viewSource?: ViewSource;
  /** Set for a table whose rows are in another system. It has no key and no bucket columns. */
  readonly external?: { readonly engine: string; readonly brokerProperties?: ReadonlyMap<string, string> };
  readonly isTemporary?: boolean;
}

export interface View {
  readonly kind: 'view';
  readonly id: number;
  readonly databaseId: number;
  readonly name: string;
  readonly columnNames: readonly string[];
  /** Set if its query may have a `*`: the names that the query gave its columns when the view was made. */
  readonly queryColumnNames?: readonly string[];
  readonly columnComments?: readonly (string | undefined)[];
  readonly comment?: string;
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
  /** As for a table. */
  readonly taggedAllocation?: string;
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
  /** Set for a Stream Load. */
  readonly transactionId?: number;
}

/** What a partial update says of the rows that it has stored with NULL in the other columns. */
export interface PartialUpdate {
  readonly columnIds: readonly number[];
  /** Whether its rows have the table's hidden sequence. */
  readonly hasHiddenSequence: boolean;
  readonly refusesNewKeys: boolean;
}

/** A write whose rowsets are stored and not yet visible: a partial update, or a load that awaits its second phase. */
export interface PendingWrite {
  readonly id: number;
  readonly databaseId: number;
  readonly tableId: number;
  readonly rowsetCount: number;
  /** Set for a two-phase load, which outlives the FE's process and holds its label. */
  readonly twoPhase?: { readonly label: string; readonly expiresAtMs: number; readonly timeZone?: string };
  readonly partial?: PartialUpdate;
}

/** Planning asks again and again, and a table may have thousands of partitions. */
function partitionFilter(isKept: (partition: Partition) => boolean): (table: Table) => readonly Partition[] {
  const filtered = new WeakMap<Table['partitions'], readonly Partition[]>();
  return ({ partitions }) => getOrCreate(filtered, partitions, () => partitions.filter(isKept));
}

/** All that a statement can read or write. */
export const undroppedPartitions = partitionFilter(({ droppedAtMs }) => droppedAtMs === undefined);
/** Those that hold the table's rows. */
export const livePartitions = partitionFilter((one) => one.droppedAtMs === undefined && !one.isTemporary);
export const temporaryPartitions = partitionFilter((one) => one.droppedAtMs === undefined && one.isTemporary === true);
/** Without those that stand for what a rule makes. */
export const listedPartitions = partitionFilter(
  ({ droppedAtMs, isNotional, isTemporary }) => droppedAtMs === undefined && !isNotional && !isTemporary,
);
/** That of the partitions that the table gets from now on: a dynamic rule's own count wins over the table's. */
export const effectiveBucketCount = (table: Table): number => table.partitionRule?.bucketCount ?? table.bucketCount;
export const positionOfId = (table: Pick<Table, 'columns'>, id: number): number =>
  table.columns.findIndex((column) => column.id === id);
export const namesOfIds = (table: Table, ids: readonly number[]): string[] =>
  namesAt(
    table,
    ids.map((id) => positionOfId(table, id)),
  );
export const bucketTypesOf = (table: Table): SqlType[] =>
  table.bucketColumns.map((position) => table.columns[position]!.type);
export const canBucketBy = (table: Table, position: number): boolean =>
  !table.external &&
  canBeBucketType(table.columns[position]!.type) &&
  (table.model === 'duplicate' || position < table.keyCount);
export const namesAt = (table: Table, positions: readonly number[]): string[] =>
  positions.map((position) => table.columns[position]!.name);

export const visibleRowsets = ({ rowsets }: Tablet): readonly Rowset[] =>
  rowsets.filter(({ pendingIn }) => pendingIn === undefined);

export function tabletTotal(tablets: readonly Tablet[], measure: 'rows' | 'bytes'): number {
  let total = 0;
  for (const tablet of tablets)
    for (const rowset of tablet.rowsets) if (rowset.pendingIn === undefined) total += rowset[measure];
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
export function allTablets(tables: Iterable<Table>): Tablet[] {
  const tablets: Tablet[] = [];
  for (const { partitions } of tables) for (const partition of partitions) tablets.push(...partition.tablets);
  return tablets;
}

export function describePlace({ table, partition, bucket }: TabletPlace): string {
  return `bucket ${bucket} of table ${table.name}${table.partitionKind === 'all' ? '' : `, partition ${partition.name}`}`;
}
