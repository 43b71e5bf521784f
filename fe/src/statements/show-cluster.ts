/** SHOW statements about the cluster: groups, backends, config, the recycle bin and the trash. */

import { groupFullName, groupIdText } from '#compiler/schema/groups';
import { replicaAllocation } from '#compiler/schema/properties';
import { binEntries } from '#compiler/schema/recycle-bin';
import { groupBy, sumOf } from '#shared/collections';
import { refused, unsupported } from '#shared/errors';
import { hostPort } from '#shared/net/listen';
import { COLO_VERSION } from '#shared/process/version';
import { type SqlType, typeName } from '#shared/types';
import { formatTimestampMs } from '#shared/values/calendar';
import { type ConfigValues, SETTINGS } from '../cluster/config.ts';
import { dataSize, type Listing, listing } from './listing.ts';
import type { Services } from './services.ts';
import { replicasOf } from './show-table.ts';

const DEFAULT_TAG = '{"location" : "default"}';
const DISPLAY_WIDTHS: Partial<Record<SqlType['kind'], number>> = {
  tinyint: 4,
  smallint: 6,
  int: 11,
  bigint: 20,
  largeint: 40,
};

const typeWithWidth = (type: SqlType): string =>
  type.kind in DISPLAY_WIDTHS ? `${type.kind}(${DISPLAY_WIDTHS[type.kind]})` : typeName(type);

export function showGroups({ catalog, membership }: Services): Listing {
  return listing(
    'GroupId GroupName TableIds BucketsNum ReplicaAllocation DistCols IsStable ErrorMsg',
    [...catalog.groups.values()].map((group) => {
      const { isStable, message } = membership.health(group);
      const layout = [
        group.sequence.length,
        replicaAllocation(group.replicaCount),
        group.bucketTypes.map(typeWithWidth).join(', '),
      ];
      return [groupIdText(group), groupFullName(group), group.tableIds.join(', '), ...layout, isStable, message];
    }),
  );
}

export function showBackends({ catalog, membership }: Services): Listing {
  const replicas = groupBy(
    [...catalog.tables.values()].flatMap((table) => replicasOf(table)),
    (replica) => replica.backendId,
  );
  return listing(
    `BackendId Host HeartbeatPort BePort HttpPort BrpcPort ArrowFlightSqlPort LastStartTime LastHeartbeat Alive
    SystemDecommissioned TabletNum DataUsedCapacity Tag ErrMsg Version Status HeartbeatFailureCounter NodeRole`,
    catalog.knownBackends().map(({ id, host, rpcPort, httpPort, state }) => {
      const status = membership.status(id);
      const own = replicas.get(id) ?? [];
      const times = [status?.registration.startedAtMs, status?.heartbeatAtMs].map((ms) =>
        ms === undefined ? undefined : formatTimestampMs(ms),
      );
      const flags = [status !== undefined && status.deadSinceMs === undefined, state === 'decommissioning'];
      const problem =
        catalog.staleness?.message ?? (status ? (status.cause ?? '') : 'It has not connected since this FE started');
      const activity = JSON.stringify({ ...status?.heartbeat, copiedBytes: status?.copiedBytes ?? 0 });
      const stored = [own.length, dataSize(sumOf(own, (replica) => replica.bytes))];
      const version = status ? `colo-${status.registration.version}` : '';
      return [
        id,
        host,
        rpcPort,
        rpcPort,
        httpPort,
        rpcPort,
        -1,
        ...times,
        ...flags,
        ...stored,
        DEFAULT_TAG,
        problem,
        version,
        activity,
        Math.max(0, (status?.missedHeartbeats ?? 0) - 1),
        'mix',
      ];
    }),
  );
}

export function showFrontends({ host, ports, catalog }: Services): Listing {
  const row = [
    'fe',
    host,
    ports.httpPort,
    ports.queryPort,
    ports.rpcPort,
    'FOLLOWER',
    true,
    catalog.clusterId,
    true,
    `colo-${COLO_VERSION}`,
  ];
  return listing('Name Host HttpPort QueryPort RpcPort Role IsMaster ClusterId Alive Version', [row]);
}

export function showProc(services: Services, path: string): Listing {
  const [directory, groupId, ...rest] = path.split('/').filter(Boolean);
  if (directory === undefined) return listing('name', [['backends'], ['colocation_group'], ['frontends']]);
  if (directory === 'backends' && groupId === undefined) return showBackends(services);
  if (directory === 'frontends' && groupId === undefined) return showFrontends(services);
  if (directory !== 'colocation_group' || rest.length > 0) throw unsupported(`SHOW PROC '${path}'`);
  if (groupId === undefined) return showGroups(services);
  const group = [...services.catalog.groups.values()].find((candidate) => groupIdText(candidate) === groupId);
  if (!group) throw refused(`Group ${groupId} does not exist; SHOW PROC '/colocation_group' lists those that do`);
  return {
    columns: ['BucketIndex', DEFAULT_TAG],
    rows: group.sequence.map((backendIds, bucket) => [bucket, backendIds.join(', ')]),
  };
}

export function showConfig({ config }: Services): Listing {
  const rows = Object.entries(SETTINGS).map(([key, { initial, comment }]) => [
    key,
    config[key as keyof ConfigValues],
    typeof initial === 'boolean' ? 'boolean' : 'long',
    true,
    true,
    comment,
  ]);
  return listing('Key Value Type IsMutable MasterOnly Comment', rows);
}

export function showTrash({ catalog, membership }: Services): Listing {
  const rows = catalog.knownBackends().map(({ id, host, rpcPort }) => {
    const status = membership.status(id);
    return [id, hostPort(host, rpcPort), status ? dataSize(status.trashBytes) : ''];
  });
  return listing('BackendId Backend TrashUsedCapacity', rows);
}

export function showRecycleBin({ catalog }: Services): Listing {
  const rows = binEntries(catalog).map(
    ({ type, name, databaseId, tableId = '', partitionId = '', droppedAtMs, bytes }) => [
      type,
      name,
      databaseId,
      tableId,
      partitionId,
      formatTimestampMs(droppedAtMs),
      dataSize(bytes),
      dataSize(0),
    ],
  );
  return listing('Type Name DbId TableId PartitionId DropTime DataSize RemoteDataSize', rows, 'Name');
}
