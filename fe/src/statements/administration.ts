import { forgetHolder } from '#compiler/cluster/repair';
import type { BackendRecord } from '#compiler/schema/model';
import { put } from '#compiler/schema/state';
import type { StatementOf } from '#compiler/syntax/ast';
import { refused } from '#shared/errors';
import { hostPort } from '#shared/net/listen';
import { setConfig } from '../cluster/config.ts';
import type { Services } from './services.ts';

export function setFrontendConfig(
  { config, membership, coordinator, partitionScheduler }: Services,
  { properties }: StatementOf<'setConfig'>,
): void {
  if (properties.size !== 1) throw refused('ADMIN SET FRONTEND CONFIG takes one key');
  for (const [key, value] of properties) setConfig(config, key, value);
  membership.announceLink();
  coordinator.admission.admitWaiting();
  partitionScheduler.tick(membership.view());
}

const isNamed = (record: BackendRecord, name: string): boolean =>
  name === String(record.id) || name.replace(/^localhost:/, '127.0.0.1:') === hostPort(record.host, record.rpcPort);

function findBackend({ catalog }: Services, name: string): BackendRecord {
  const record = catalog.knownBackends().find((candidate) => isNamed(candidate, name));
  if (!record)
    throw refused(`Backend "${name}" does not exist; SHOW BACKENDS gives each one's id, Host and HeartbeatPort`);
  return record;
}

export async function cleanTrash(services: Services, { backends }: StatementOf<'cleanTrash'>): Promise<void> {
  const { membership } = services;
  const aliveIds = membership.aliveIds();
  const backendIds = backends?.map((name) => findBackend(services, name).id) ?? aliveIds;
  const deadId = backendIds.find((id) => !aliveIds.includes(id));
  if (deadId !== undefined) throw refused(`Backend ${deadId} is dead, so its trash cannot be emptied`);
  for (const status of backendIds.map((id) => membership.status(id)!)) {
    await status.socket.call('emptyTrash', undefined);
    status.trashBytes = 0;
  }
}

/** Frees the labels of finished loads for use again. */
export function cleanLabel({ catalog }: Services, { database, label }: StatementOf<'cleanLabel'>): void {
  catalog.commit([{ op: 'cleanLabels', databaseId: catalog.database(database).id, name: label }]);
}

/** A backend registers itself, so this only announces one, or takes a dropped one back. */
function addedBackend({ catalog }: Services, address: string): BackendRecord {
  const [, host, port] = /^\[?(.+?)\]?:(\d{1,5})$/.exec(address.replace(/^localhost:/, '127.0.0.1:')) ?? [];
  if (!host) throw refused(`A backend is named "host:port", not "${address}"`);
  if (catalog.knownBackends().some((record) => isNamed(record, address)))
    throw refused(`Same backend already exists: ${address}`);
  const dropped = [...catalog.backends.values()].findLast((record) => isNamed(record, address));
  return {
    ...(dropped ?? { kind: 'backend', id: catalog.allocateId(), host, rpcPort: Number(port), httpPort: 0 }),
    state: 'active',
  };
}

function checkCanSpare({ catalog }: Services, leaving: readonly BackendRecord[]): void {
  const remaining = catalog
    .knownBackends()
    .filter((record) => record.state === 'active' && record.instanceId && !leaving.includes(record)).length;
  for (const table of catalog.tables.values()) {
    const needed = Math.max(
      table.groupId === undefined ? 0 : table.replicaCount,
      ...table.partitions.map((partition) => partition.replicaCount),
    );
    if (table.droppedAtMs === undefined && needed > remaining) {
      throw refused(
        `Table ${table.name} has ${needed} replicas, but only ${remaining} backends would remain: add a backend first`,
      );
    }
  }
}

export function alterSystem(services: Services, { action, backends }: StatementOf<'alterSystem'>): void {
  const { catalog, membership } = services;
  if (action === 'drop')
    throw refused(
      'DROP BACKEND discards its replicas at once. Use DECOMMISSION BACKEND to move them first, or spell it DROPP if you are sure',
    );
  if (action === 'add') {
    catalog.commit([...new Set(backends)].map((address) => put(addedBackend(services, address))));
    membership.joinedAtMs = Date.now();
    return;
  }
  const records = backends.map((name) => findBackend(services, name));
  if (action === 'decommission') checkCanSpare(services, records);
  const state = action === 'dropp' ? 'dropped' : action === 'decommission' ? 'decommissioning' : 'active';
  catalog.commit(records.map((record) => put({ ...record, state })));
  if (state !== 'dropped') return;
  for (const { id } of records) {
    membership.status(id)?.socket.close('it was dropped');
    catalog.commit(
      forgetHolder(catalog, id, () => true),
      'upkeep',
    );
  }
}
