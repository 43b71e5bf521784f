/** Which backends there are and which are alive. A backend is alive while its connection is open and it reports. */
import { type Deferred, deferred } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { hostPort } from '#shared/process/listen';
import type { Logger } from '#shared/process/log';
import type { BackendApi, FrontendApi, Heartbeat, Registration } from '#shared/rpc/api';
import type { RpcSocket } from '#shared/rpc/socket';
import type { Catalog } from '../catalog/catalog.ts';
import type { BackendRecord, Group } from '../catalog/model.ts';
import { put } from '../catalog/state.ts';
import { type ConfigValues, timerMs } from './config.ts';
import { type GroupHealth, groupHealth } from './health.ts';
import type { ClusterView } from './view.ts';

export type BackendSocket = RpcSocket<BackendApi, FrontendApi>;

/** What is known of a backend since this FE started. */
export interface BackendStatus {
  readonly socket: BackendSocket;
  readonly registration: Registration;
  heartbeat?: Heartbeat;
  heartbeatAtMs: number;
  missedHeartbeats: number;
  copiedBytes: number;
  deadSinceMs?: number;
  cause?: string;
}

/** Several times what a running backend needs to find a restarted FE. */
const RECONNECT_GRACE_MS = 2000;

export class Membership {
  /** When a backend last joined the cluster. */
  joinedAtMs = 0;
  onChange: () => void = () => {};
  readonly #catalog: Catalog;
  readonly #config: ConfigValues;
  readonly #log: Logger;
  readonly #statuses = new Map<number, BackendStatus>();
  readonly #marks = new Map<number, { readonly isStable: boolean; readonly untilMs: number }>();
  readonly #returned: Deferred<void> = deferred();
  readonly #startedAtMs = Date.now();

  constructor(catalog: Catalog, config: ConfigValues, log: Logger) {
    this.#catalog = catalog;
    this.#config = config;
    this.#log = log;
    this.#watch();
    this.#noteReturns();
    setTimeout(() => this.#returned.resolve(), RECONNECT_GRACE_MS).unref();
  }

  /** Resolves when the backends have found this FE again after its start, or have had their time to. */
  get returned(): Promise<void> {
    return this.#returned.promise;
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
  view(suspects: ReadonlySet<number> = new Set()): ClusterView {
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

  health(group: Group, view = this.view()): GroupHealth {
    const mark = this.#marks.get(group.id);
    if (!mark || mark.untilMs <= view.nowMs) return groupHealth(view, group);
    return { isStable: mark.isStable, message: mark.isStable ? '' : 'marked unstable over HTTP' };
  }

  register(socket: BackendSocket, registration: Registration): number {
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
    if (known?.instanceId === undefined) this.joinedAtMs = Date.now();
    if (JSON.stringify(known) !== JSON.stringify(record)) this.#catalog.commit([put(record)]);

    const status: BackendStatus = {
      socket,
      registration,
      heartbeatAtMs: Date.now(),
      missedHeartbeats: 0,
      copiedBytes: previous?.copiedBytes ?? 0,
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

  #recordFor({ instanceId, clusterId, rpcPort, httpPort }: Registration, host: string): BackendRecord {
    if (clusterId !== undefined && clusterId !== this.#catalog.clusterId)
      throw refused("This backend's data folder belongs to another cluster");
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
    if (known?.host !== host || known.rpcPort !== rpcPort) this.#catalog.commit([put(record)]);
    throw new ColoError(
      'backendDropped',
      `backend ${record.id} was dropped; ALTER SYSTEM ADD BACKEND "${hostPort(host, rpcPort)}" takes it back`,
    );
  }

  #noteReturns(): void {
    if (this.#catalog.knownBackends().every(({ id }) => this.#statuses.has(id))) this.#returned.resolve();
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
