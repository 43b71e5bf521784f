/** SHOW statements about one table. */

import { qualifiedViewText, resolveRelation } from '#compiler/bind/bind-relation';
import { type ClusterView, isAlive } from '#compiler/cluster/view';
import { indexOfText } from '#compiler/schema/index-ddl';
import {
  type ColumnShape,
  holdsAll,
  namesAt,
  type Partition,
  replicaBackends,
  type Table,
  type TabletPlace,
  tabletPlaces,
  tabletTotal,
} from '#compiler/schema/model';
import { boundsToSql, boundTexts } from '#compiler/schema/partition-bounds';
import { findPartitions } from '#compiler/schema/partition-ddl';
import { replicaAllocation } from '#compiler/schema/properties';
import { createTableSql, defaultText } from '#compiler/schema/table-sql';
import { isSystemDatabase, relationColumns, systemColumns } from '#compiler/session/information-schema';
import { CHARSET, COLLATION } from '#compiler/session/variables';
import type { ShowSubject } from '#compiler/syntax/ast';
import { sumOf } from '#shared/collections';
import type { RangeBound } from '#shared/plan/load';
import { typeName } from '#shared/types';
import { formatTimestampMs } from '#shared/values/calendar';
import { quoteName } from '#shared/values/format';
import { dataSize, graphAndPercent, type Listing, listing } from './listing.ts';
import type { Services } from './services.ts';
import type { Session } from './session.ts';

type TableSubject = Exclude<
  Extract<ShowSubject, { table: object }>,
  { kind: 'tableStatistics' | 'columnStatistics' | 'constraints' }
>;

export interface Replica extends TabletPlace {
  readonly backendId: number;
  readonly id: number;
  /** The version up to which it has every write. */
  readonly version: number;
  readonly rowsetCount: number;
  readonly rows: number;
  readonly bytes: number;
}

export function replicasOf(table: Table, partitions: readonly Partition[] = table.partitions): Replica[] {
  return tabletPlaces(table, partitions).flatMap((place) =>
    replicaBackends(place.tablet).map((backendId) => {
      const held = place.tablet.rowsets.filter((rowset) => rowset.holders.includes(backendId));
      const missed = place.tablet.rowsets.find((rowset) => !held.includes(rowset));
      const version = missed ? missed.version - 1 : place.partition.version;
      // Replicas have no ids of their own, so one is made that is stable and unique.
      const id = place.tablet.id * 1_000_000 + (backendId % 1_000_000);
      return {
        ...place,
        backendId,
        id,
        version,
        rowsetCount: held.length,
        rows: sumOf(held, ({ rows }) => rows),
        bytes: sumOf(held, ({ bytes }) => bytes),
      };
    }),
  );
}

const failedVersion = (replica: Replica): number =>
  holdsAll(replica.tablet, replica.backendId) ? -1 : replica.partition.version;

function replicaStatus(view: ClusterView, replica: Replica): string {
  if (view.state.backends.get(replica.backendId)?.state === 'dropped') return 'DROP';
  if (!isAlive(view, replica.backendId)) return 'DEAD';
  return failedVersion(replica) < 0 ? 'OK' : replica.rowsetCount === 0 ? 'MISSING' : 'VERSION_ERROR';
}

function describeRange(table: Table, { bounds }: Partition): string {
  if (bounds.kind !== 'range') return boundsToSql(table, bounds).replace(/^IN /, '');
  const types = table.partitionColumns
    .map((position) => table.columns[position]!.type.kind.toUpperCase().replace(/^DATE(TIME)?$/, '$&V2'))
    .join(', ');
  const end = (bound: readonly RangeBound[]): string =>
    `types: [${types}]; keys: [${boundTexts(table, bound)
      .map((text) => (typeof text === 'string' ? text : 'MAXVALUE'))
      .join(', ')}]; `;
  return `[${end(bounds.lower)}..${end(bounds.upper)})`;
}

function describeColumns(session: Session, subject: TableSubject): Listing {
  const { table } = subject;
  const relation = isSystemDatabase(table.database ?? session.database)
    ? undefined
    : resolveRelation(session.state.schema, table, session.database);
  const columns: readonly ColumnShape[] = relation
    ? relationColumns(relation, session.bindingContext())
    : systemColumns(table.name).map((column) => ({ ...column, isNullable: true }));
  const rows = columns.map((column, index) => {
    const isKey = relation?.kind === 'table' && index < relation.keyCount;
    const extra = column.aggregation?.toUpperCase() ?? (isKey || relation?.kind !== 'table' ? '' : 'NONE');
    const [name, type, ...rest] = [
      column.name,
      typeName(column.type),
      column.isNullable ? 'Yes' : 'No',
      isKey,
      defaultText(column),
      extra,
    ];
    return subject.kind === 'fullColumns' ? [name, type, '', ...rest, '', column.comment ?? ''] : [name, type, ...rest];
  });
  return listing(
    subject.kind === 'fullColumns'
      ? 'Field Type Collation Null Key Default Extra Privileges Comment'
      : 'Field Type Null Key Default Extra',
    rows,
  );
}

function showCreate(session: Session, subject: TableSubject): Listing {
  const catalog = session.state.schema;
  const relation = resolveRelation(catalog, subject.table, session.database);
  if (relation.kind === 'table')
    return {
      columns: ['Table', 'Create Table'],
      rows: [[relation.name, createTableSql(relation, catalog.groupOf(relation))]],
    };
  const query = qualifiedViewText(relation, session.bindingContext());
  const sql = `CREATE VIEW ${quoteName(relation.name)} (${relation.columnNames.map(quoteName).join(', ')}) AS ${query};`;
  return {
    columns: ['View', 'Create View', 'character_set_client', 'collation_connection'],
    rows: [[relation.name, sql, CHARSET, COLLATION]],
  };
}

/** As in Doris, these are the INDEX clauses, not the table's key. */
function showIndexes(session: Session, subject: TableSubject): Listing {
  const relation = resolveRelation(session.state.schema, subject.table, session.database);
  const indexes = relation.kind === 'table' ? relation.indexes.map(indexOfText) : [];
  return listing(
    'Table Non_unique Key_name Seq_in_index Column_name Collation Cardinality Sub_part Packed Null Index_type Comment',
    indexes.flatMap(({ name, columns, method, comment }) =>
      columns.map((column, at) => [relation.name, 1, name, at + 1, column, '', '', '', '', '', method, comment]),
    ),
  );
}

export function showTable({ membership }: Services, session: Session, subject: TableSubject): Listing {
  if (subject.kind === 'columns' || subject.kind === 'fullColumns') return describeColumns(session, subject);
  if (subject.kind === 'createTable') return showCreate(session, subject);
  if (subject.kind === 'indexes') return showIndexes(session, subject);
  const view = membership.view();
  const table = session.table(subject.table);
  const partitions = findPartitions(table, subject.partitions);
  const replicas = replicasOf(table, partitions);
  switch (subject.kind) {
    case 'tablets':
      return listing(
        `TabletId ReplicaId BackendId SchemaHash Version LstSuccessVersion LstFailedVersion LstFailedTime LocalDataSize
        RemoteDataSize RowCount State VersionCount`,
        replicas.map((replica) => {
          const { tablet, id, backendId, version, bytes, rows, rowsetCount } = replica;
          return [
            tablet.id,
            id,
            backendId,
            table.id,
            version,
            version,
            failedVersion(replica),
            undefined,
            bytes,
            0,
            rows,
            'NORMAL',
            rowsetCount,
          ];
        }),
      );
    case 'replicaStatus':
      return listing(
        `TabletId ReplicaId BackendId Version LastFailedVersion LastSuccessVersion CommittedVersion SchemaHash VersionNum
        IsBad IsUserDrop State Status`,
        replicas.map((replica) => {
          const { tablet, id, backendId, version, partition, rowsetCount } = replica;
          return [
            tablet.id,
            id,
            backendId,
            version,
            failedVersion(replica),
            version,
            partition.version,
            table.id,
            rowsetCount,
            false,
            false,
            'NORMAL',
            replicaStatus(view, replica),
          ];
        }),
      );
    case 'replicaDistribution':
      return listing(
        'BackendId ReplicaNum ReplicaSize NumGraph NumPercent SizeGraph SizePercent',
        view.state.knownBackends().map(({ id }) => {
          const own = replicas.filter((replica) => replica.backendId === id);
          const [bytes, allBytes] = [
            sumOf(own, (replica) => replica.bytes),
            sumOf(replicas, (replica) => replica.bytes),
          ];
          return [
            id,
            own.length,
            bytes,
            ...graphAndPercent(own.length, replicas.length),
            ...graphAndPercent(bytes, allBytes),
          ];
        }),
      );
    case 'dataSkew':
      return listing(
        'PartitionName BucketIdx AvgRowCount AvgDataSize Graph Percent',
        partitions.flatMap(({ name, tablets }) => {
          const allBytes = tabletTotal(tablets, 'bytes');
          return tablets.map((tablet, bucket) => [
            name,
            bucket,
            tabletTotal([tablet], 'rows'),
            tabletTotal([tablet], 'bytes'),
            ...graphAndPercent(tabletTotal([tablet], 'bytes'), allBytes),
          ]);
        }),
      );
    default:
      return listing(
        `PartitionId PartitionName VisibleVersion VisibleVersionTime State PartitionKey Range DistributionKey Buckets
        ReplicationNum StorageMedium DataSize IsInMemory ReplicaAllocation RowCount`,
        partitions.map((partition) => {
          const { id, name, version, versionAtMs, tablets, replicaCount } = partition;
          const keys = [
            namesAt(table, table.partitionColumns).join(', '),
            describeRange(table, partition),
            namesAt(table, table.bucketColumns).join(', ') || 'RANDOM',
          ];
          const size = dataSize(tabletTotal(tablets, 'bytes'));
          return [
            id,
            name,
            version,
            formatTimestampMs(versionAtMs),
            'NORMAL',
            ...keys,
            tablets.length,
            replicaCount,
            'HDD',
            size,
            false,
            replicaAllocation(replicaCount),
            tabletTotal(tablets, 'rows'),
          ];
        }),
        'PartitionName',
      );
  }
}
