/** The catalog and the membership as the Cluster page draws them. */

import { crc32 } from 'node:zlib';
import { quorumOf, readableReplicas } from '#compiler/cluster/health';
import { type ClusterView, isAlive } from '#compiler/cluster/view';
import {
  type Group,
  holdsAll,
  livePartitions,
  namesAt,
  replicaBackends,
  type Table,
  type Tablet,
  type TabletPlace,
  tabletPlaces,
  tabletTotal,
} from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { storedRows } from '#compiler/statistics/loaded';
import { groupBy, minBy, sumOf } from '#shared/collections';
import { refused } from '#shared/errors';
import { hostPort } from '#shared/net/listen';
import { typeName } from '#shared/types';
import type { Services } from '../statements/services.ts';
import { replicasOf } from '../statements/show-table.ts';
import type {
  BackendState,
  BucketState,
  ClusterState,
  GroupState,
  ReplicaState,
  TableMap,
  TableState,
} from './protocol.ts';
import { written } from './schemas.ts';
import { viewStampOf } from './view-stamp.ts';

function backendStates({ catalog, config, membership }: Services): BackendState[] {
  const view = membership.view();
  const replicas = groupBy(
    [...catalog.tables.values()].flatMap((table) => replicasOf(table)),
    (replica) => replica.backendId,
  );
  return catalog.knownBackends().map(({ id, host, rpcPort, state }) => {
    const own = replicas.get(id) ?? [];
    const deadSinceMs = view.deadSinceMs(id);
    return {
      id,
      address: hostPort(host, rpcPort),
      state: deadSinceMs !== undefined ? 'dead' : state === 'active' ? 'alive' : 'decommissioning',
      graceSeconds:
        deadSinceMs &&
        Math.max(0, Math.ceil(config.colocate_group_relocate_delay_second - (view.nowMs - deadSinceMs) / 1000)),
      tablets: own.length,
      rows: sumOf(own, ({ rows }) => rows),
      bytes: sumOf(own, ({ bytes }) => bytes),
      copiedBytes: membership.status(id)?.copiedBytes ?? 0,
    };
  });
}

export function tableState(catalog: CatalogState, table: Table): TableState {
  return {
    id: table.id,
    name: `${catalog.databases.get(table.databaseId)!.name}.${table.name}`,
    bucketColumns: namesAt(table, table.bucketColumns),
    rows: storedRows(table),
    mayRepeatKeys: table.model !== 'duplicate',
    isDropped: table.droppedAtMs !== undefined,
    stamp: [
      ...[table.name, table.groupId, sumOf(livePartitions(table), ({ id, version }) => id + version)],
      crc32(table.columns.map(({ id, name, type }) => `${id} ${name} ${typeName(type)}`).join()),
    ].join(),
  };
}

function bucketState(backendIds: readonly number[], tablets: readonly Tablet[]): BucketState {
  const stateOn = (id: number): ReplicaState['state'] => {
    if (!backendIds.includes(id)) return 'leaving';
    return tablets.every((tablet) => holdsAll(tablet, id)) ? 'complete' : 'incomplete';
  };
  return {
    rows: tabletTotal(tablets, 'rows'),
    bytes: tabletTotal(tablets, 'bytes'),
    replicas: [...new Set([...backendIds, ...tablets.flatMap(replicaBackends)])].map((backendId) => ({
      backendId,
      state: stateOn(backendId),
    })),
  };
}

export function tableMap(catalog: CatalogState, tableId: unknown, partitionId: unknown): TableMap {
  const table = typeof tableId === 'number' ? catalog.tables.get(tableId) : undefined;
  if (!table) throw refused('No table has that id');
  const partitions = livePartitions(table);
  const shown =
    partitions.find(({ id }) => id === partitionId) ??
    minBy(partitions, ({ tablets }) => -tabletTotal(tablets, 'rows'));
  return {
    tableId: table.id,
    partitions: partitions.map(({ id, name }) => ({ id, name })),
    partitionId: shown?.id,
    buckets: shown?.tablets.map((tablet) => bucketState(tablet.backendIds, [tablet])) ?? [],
  };
}

const hasQuorum = (view: ClusterView, { table, partition, tablet }: TabletPlace): boolean =>
  tablet.backendIds.filter((id) => isAlive(view, id)).length >= quorumOf(table, partition.replicaCount);

/** In a UNIQUE table, a row that is written again replaces itself. */
function missedWrite(view: ClusterView, places: readonly TabletPlace[]): string | undefined {
  const place = places.find(
    (place) =>
      place.table.model === 'unique' &&
      tabletTotal([place.tablet], 'rows') > 0 &&
      place.tablet.backendIds.some((id) => !isAlive(view, id)) &&
      hasQuorum(view, place),
  );
  if (!place) return undefined;
  const name = [view.state.databases.get(place.table.databaseId)!.name, place.table.name].map(written).join('.');
  return `INSERT INTO ${name} SELECT * FROM ${name} TABLET(${place.tablet.id}) LIMIT 1`;
}

function groupState({ catalog, membership }: Services, group: Group): GroupState {
  const members = catalog.membersOf(group);
  const places = members.flatMap((table) =>
    table.droppedAtMs === undefined ? tabletPlaces(table, livePartitions(table)) : [],
  );
  const byBucket = groupBy(places, ({ bucket }) => bucket);
  const view = membership.view();
  const isAnyDead = [...catalog.backends.keys()].some((id) => !isAlive(view, id));
  const bucketsWith = (test: (place: TabletPlace) => boolean): number =>
    isAnyDead ? [...byBucket.values()].filter((own) => own.some(test)).length : 0;
  return {
    id: group.id,
    name: group.name,
    database: catalog.databases.get(group.databaseId)?.name,
    bucketTypes: group.bucketTypes.map(typeName),
    replicaCount: group.replicaCount,
    ...membership.health(group),
    tables: members.map((table) => tableState(catalog, table)),
    unreadableCount: bucketsWith(({ tablet }) => readableReplicas(view, tablet).length === 0),
    unwritableCount: bucketsWith((place) => !hasQuorum(view, place)),
    missedWrite: missedWrite(view, places),
    buckets: group.sequence.map((backendIds, bucket) =>
      bucketState(backendIds, byBucket.get(bucket)?.map(({ tablet }) => tablet) ?? []),
    ),
  };
}

export function clusterState(services: Services): ClusterState {
  const { catalog, config } = services;
  return {
    backends: backendStates(services),
    groups: [...catalog.groups.values()].map((group) => groupState(services, group)),
    ungroupedTables: [...catalog.tables.values()]
      .filter((table) => table.groupId === undefined && table.droppedAtMs === undefined)
      .map((table) => tableState(catalog, table)),
    viewStamp: viewStampOf(catalog),
    linkMbps: config.colo_link_mbps,
    linkLatencyMs: config.colo_link_latency_ms,
    relocateDelaySeconds: config.colocate_group_relocate_delay_second,
  };
}
