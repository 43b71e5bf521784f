/** Which backends there are and which are alive. A backend is alive while its connection is open and it reports. */

import { type GroupHealth, groupHealth } from '#compiler/cluster/health';
import type { ClusterView } from '#compiler/cluster/view';
import type { BackendRecord, Group } from '#compiler/schema/model';
import { put } from '#compiler/schema/state';
import { type Deferred, deferred } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { hostPort } from '#shared/net/listen';
import type { Logger } from '#shared/process/log';
import type { BackendApi, CatalogPosition, FrontendApi, Heartbeat, Registration } from '#shared/rpc/api';
import type { RpcSocket } from '#shared/rpc/socket';
import { formatTimestampMs } from '#shared/values/calendar';
import type { Catalog } from '../catalog/catalog.ts';
import { type ConfigValues, timerMs } from './config.ts';

export type BackendSocket = RpcSocket<BackendApi, FrontendApi>;

/** What is known of a backend since this FE started. */
export interface BackendStatus {
  readonly socket: BackendSocket;
  readonly registration: Registration;
  heartbeat?: Heartbeat;
  heartbeatAtMs: number;
  missedHeartbeats: number;
  copiedBytes: number;
  trashBytes: number;
  /** Settles when the backend has noted the catalog's latest position, or has failed to. */
  positionNoted: Promise<unknown>;
  deadSinceMs?: number;
  cause?: string;
}

/** Several times what a running backend needs to find a restarted FE. */
const RECONNECT_GRACE_MS = 2000;

function olderCatalogError(seen: CatalogPosition, own: CatalogPosition | undefined): ColoError {
  const latest = own ? `, and its latest is of ${formatTimestampMs(own.atMs)}` : '';
  return new ColoError(
    'staleCatalog',
    `The FE's catalog is behind its backends: its data folder is an older copy, which lacks a change of ${formatTimestampMs(seen.atMs)} UTC${latest}. Nothing was changed. Start the FE with its latest folder, or give up the later changes with --config colo_accept_older_catalog=true`,
  );
}

export class Membership {
  /** When a backend last joined the cluster. */
  joinedAtMs = 0;
  /** Whether `returned` has resolved. */
  hasWaitedForBackends = false;
  onChange: () => void = () => {};
  readonly #catalog: Catalog;
  readonly #config: ConfigValues;
  readonly #log: Logger;
  readonly #statuses = new Map<number, BackendStatus>();
  readonly #marks = new Map<number, { readonly isStable: boolean; readonly untilMs: number }>();
  readonly #returned: Deferred<void> = deferred();
  readonly #startedAtMs = Date.now();
  #announcedPosition: CatalogPosition | undefined;

  constructor(catalog: Catalog, config: ConfigValues, log: Logger) {
    this.#catalog = catalog;
    this.#config = config;
    this.#log = log;
    this.#announcedPosition = catalog.position;
    catalog.onCommit(() => this.#announcePosition());
    void this.returned.then(() => {
      this.hasWaitedForBackends = true;
    });
    this.#watch();
    this.#noteReturns();
    setTimeout(() => this.#returned.resolve(), RECONNECT_GRACE_MS).unref();
  }

  /** Resolves when the backends have found this FE again after its start, or have had their time to. */
  get returned(): Promise<void> {
    return this.#returned.promise;
  }

  /** Whether every backend has registered with this FE, so that none knows of a newer catalog. */
  get haveAllReturned(): boolean {
    return this.#catalog.knownBackends().every(({ id, instanceId }) => !instanceId || this.#statuses.has(id));
  }

  get heartbeatIntervalMs(): number {
    return timerMs(this.#config.heartbeat_interval_second * 1000);
  }

  status(backendId: number): BackendStatus | undefined {
    return this.#statuses.get(backendId);
  }

  aliveIds(): number[] {
    return [...this.#statuses]
      .flatMap(([id, status]) => (status.deadSinceMs === undefined ? [id] : []))
      .sort((a, b) => a - b);
  }

  /** Calls on the socket of a dead backend fail with `backendLost`. */
  socket(backendId: number): BackendSocket {
    return this.#statuses.get(backendId)!.socket;
  }

  /** `suspects` count as dead, for a query that has just failed to reach them. */
  view(suspects: ReadonlySet<number> = new Set()): ClusterView<ConfigValues> {
    const nowMs = Date.now();
    const deadSinceMs = (id: number): number | undefined => {
      const status = this.#statuses.get(id);
      return status ? (status.deadSinceMs ?? (suspects.has(id) ? nowMs : undefined)) : this.#startedAtMs;
    };
    return { state: this.#catalog, config: this.#config, nowMs, deadSinceMs };
  }

  /** Overrides a group's stability for as long as one check lies after another. */
  mark(group: Group, isStable: boolean): void {
    this.#marks.set(group.id, { isStable, untilMs: Date.now() + this.#config.tablet_checker_interval_ms });
  }

  health(group: Group, view: ClusterView = this.view()): GroupHealth {
    const mark = this.#marks.get(group.id);
    if (!mark || mark.untilMs <= view.nowMs) return groupHealth(view, group);
    return { isStable: mark.isStable, message: mark.isStable ? '' : 'marked unstable over HTTP' };
  }

  register(socket: BackendSocket, registration: Registration): number {
    this.#checkCatalog(registration);
    const record = this.#recordFor(registration, registration.host ?? socket.remoteAddress);
    const backendId = record.id;
    const previous = this.#statuses.get(backendId);
    if (
      previous &&
      previous.deadSinceMs === undefined &&
      previous.registration.startedAtMs > registration.startedAtMs
    ) {
      throw refused(`Backend ${backendId} is already running from another copy of this data folder`);
    }
    previous?.socket.close('it registered again');
    const known = this.#catalog.backends.get(backendId);
    if (known?.instanceId === undefined) {
      this.joinedAtMs = Date.now();
      this.#catalog.commit([put(record)], 'upkeep');
    } else if (JSON.stringify(known) !== JSON.stringify(record)) {
      this.#catalog.commitOrKeepInMemory([put(record)]);
    }

    const status: BackendStatus = {
      socket,
      registration,
      heartbeatAtMs: Date.now(),
      missedHeartbeats: 0,
      copiedBytes: previous?.copiedBytes ?? 0,
      trashBytes: previous?.trashBytes ?? 0,
      positionNoted: this.#notePosition(socket),
    };
    this.#statuses.set(backendId, status);
    socket.lostError = (cause) =>
      new ColoError(
        'backendLost',
        `Backend ${backendId} at ${hostPort(record.host, record.rpcPort)} was lost: ${cause}`,
        { backendId },
      );
    socket.onClose((error) => {
      Object.assign(status, { deadSinceMs: Date.now(), cause: error.message });
      this.#log.warn({ backendId }, error.message);
      for (const id of this.aliveIds()) this.socket(id).notify('peerLost', { backendId });
      this.onChange();
    });
    this.announceLink([backendId]);
    this.#log.info({ backendId }, 'backend registered');
    this.#noteReturns();
    this.onChange();
    return backendId;
  }

  /** Tells backends how to pace their traffic. It reaches each before any later query does. */
  announceLink(backendIds = this.aliveIds()): void {
    const settings = { mbps: this.#config.colo_link_mbps, latencyMs: timerMs(this.#config.colo_link_latency_ms) };
    for (const id of backendIds) this.socket(id).notify('setLink', settings);
  }

  heartbeat(backendId: number, heartbeat: Heartbeat): void {
    Object.assign(this.#statuses.get(backendId)!, { heartbeat, heartbeatAtMs: Date.now(), missedHeartbeats: 0 });
  }

  #notePosition(socket: BackendSocket): Promise<unknown> {
    return socket.call('notePosition', { position: this.#catalog.position }).catch(() => {});
  }

  #announcePosition(): void {
    if (this.#announcedPosition === this.#catalog.position) return;
    this.#announcedPosition = this.#catalog.position;
    for (const status of this.#statuses.values()) status.positionNoted = this.#notePosition(status.socket);
  }

  /** An FE that finds itself behind a backend lets go of all of them, so that it can read and change nothing. */
  #checkCatalog({ clusterId, catalogPosition: seen }: Registration): void {
    const catalog = this.#catalog;
    if (clusterId !== undefined && clusterId !== catalog.clusterId) {
      throw refused(
        "This backend's data folder belongs to another cluster than the FE's. Nothing in it was changed. If the FE's folder is missing or is the wrong one, put the right one back",
      );
    }
    if (this.#config.colo_accept_older_catalog) {
      catalog.staleness = undefined;
    } else if (seen && !catalog.includes(seen) && !catalog.staleness) {
      catalog.staleness = olderCatalogError(seen, catalog.position);
      this.#log.error(catalog.staleness.message);
      for (const id of this.aliveIds()) this.socket(id).close("the FE's catalog is out of date");
      this.#returned.resolve();
    }
    if (catalog.staleness) throw catalog.staleness;
  }

  #recordFor({ instanceId, rpcPort, httpPort }: Registration, host: string): BackendRecord {
    const records = [...this.#catalog.backends.values()];
    const known =
      records.find((record) => record.instanceId === instanceId) ??
      records.find(
        (record) =>
          record.instanceId === undefined &&
          record.state === 'active' &&
          record.host === host &&
          record.rpcPort === rpcPort,
      );
    const record: BackendRecord = {
      kind: 'backend',
      id: known?.id ?? this.#catalog.allocateId(),
      instanceId,
      host,
      rpcPort,
      httpPort,
      state: known?.state ?? 'active',
    };
    if (record.state !== 'dropped') return record;
    // Its address is noted, so that ALTER SYSTEM ADD BACKEND can name it. It keeps asking until then.
    if (known?.host !== host || known.rpcPort !== rpcPort) this.#catalog.commitOrKeepInMemory([put(record)]);
    throw new ColoError(
      'backendDropped',
      `backend ${record.id} was dropped; ALTER SYSTEM ADD BACKEND "${hostPort(host, rpcPort)}" takes it back`,
    );
  }

  #noteReturns(): void {
    if (this.haveAllReturned) this.#returned.resolve();
  }

  /** Counts checks and not time, so that an FE that was itself paused blames nobody. */
  #watch(): void {
    for (const id of this.aliveIds()) {
      const status = this.#statuses.get(id)!;
      if (++status.missedHeartbeats > this.#config.max_backend_heartbeat_failure_tolerance_count)
        status.socket.close('it has stopped sending heartbeats');
    }
    setTimeout(() => this.#watch(), Math.min(this.heartbeatIntervalMs, 60_000)).unref();
  }
}
