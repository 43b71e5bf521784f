/** SHOW statements about where one table's rows are. */

import { type ClusterView, isAlive } from '#compiler/cluster/view';
import {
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
import type { ShowSubject } from '#compiler/syntax/ast';
import type { TableName } from '#compiler/syntax/ast-query';
import { sumOf } from '#shared/collections';
import type { RangeBound } from '#shared/plan/load';
import { formatTimestampMs } from '#shared/values/calendar';
import { dataSize, graphAndPercent, type Listing, listing } from './listing.ts';
import type { Services } from './services.ts';
import type { Session } from './session.ts';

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

export function showTable(
  { membership }: Services,
  session: Session,
  subject: ShowSubject & { readonly table: TableName; readonly partitions?: readonly string[] },
): Listing {
  const view = membership.view();
  const table = session.table(subject.table);
  const partitions = findPartitions(table, subject.partitions, subject.kind === 'temporaryPartitions');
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
