/** A backend process: registers with the FE, then keeps rowsets and runs fragments for it. */
import { randomUUID } from 'node:crypto';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Piscina } from 'piscina';
import { ColoError, messageOf, refused } from '#shared/errors';
import { hostPort, listen } from '#shared/net/listen';
import type { TrafficKind } from '#shared/plan/fragments';
import { DataFolder } from '#shared/process/data-folder';
import { createLogger } from '#shared/process/log';
import type { Metric } from '#shared/process/metrics';
import type { BackendOptions, BackendReady } from '#shared/process/node';
import { COLO_VERSION } from '#shared/process/version';
import type { BackendApi, FrameSenderApi, FrontendApi, PeerApi, Registration } from '#shared/rpc/api';
import type { Handlers } from '#shared/rpc/channel';
import { Link } from '#shared/rpc/link';
import { createRpcServer } from '#shared/rpc/server';
import { connect, RpcSocket } from '#shared/rpc/socket';
import { peerTotal } from '#shared/rpc/traffic';
import { MemoryBudget } from './engine/memory-budget.ts';
import { splitFrames } from './exchange/parcels.ts';
import type { FrontendSocket } from './exchange/peers.ts';
import { Peers } from './exchange/peers.ts';
import { createHttpServer } from './http.ts';
import type { RequestBody } from './load/request-body.ts';
import { RunningQuery } from './query.ts';
import { watchingRoute } from './route-watch.ts';
import { removeSpillFiles } from './spill/spill-file.ts';
import { PositionFile } from './storage/position-file.ts';
import { RowsetStore } from './storage/rowset-store.ts';
import { createThreadPool } from './thread-pool.ts';

const RECONNECT_MS = 200;
/** The rest is for the process itself, its caches and the buffers of its sockets. */
const QUERY_MEMORY_SHARE = 0.7;

/** In a container, of the container's memory. */
const defaultMemoryLimitBytes = (): number =>
  Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) * QUERY_MEMORY_SHARE);

export class Backend {
  readonly #options: BackendOptions;
  readonly #log = createLogger('be');
  readonly #folder: DataFolder;
  readonly #store: RowsetStore;
  readonly #positionFile: PositionFile;
  readonly #pool: Piscina;
  readonly #budget: MemoryBudget;
  readonly #spillDir: string;
  readonly #queries = new Map<string, RunningQuery>();
  readonly #bodies = new Map<number, RequestBody>();
  readonly #sentBytes: Record<TrafficKind, number> = { shuffle: 0, gather: 0, control: 0, write: 0 };
  readonly #creditHandlers: Handlers<FrameSenderApi> = {
    credit: ({ queryId, exchangeId, receiverId, bytes }) =>
      this.#queries.get(queryId)?.links.window(exchangeId, receiverId).grant(bytes),
  };
  readonly #link = new Link();
  readonly #peers = new Peers(this.#creditHandlers, this.#link);
  #frontend: FrontendSocket | undefined;
  #hasRegistered = false;

  constructor(options: BackendOptions) {
    this.#options = options;
    this.#folder = new DataFolder(options.dataDir, 'be');
    this.#folder.update({ instanceId: this.#folder.manifest.instanceId ?? randomUUID() });
    this.#store = new RowsetStore(this.#folder.dir);
    this.#positionFile = new PositionFile(this.#folder.dir);
    this.#budget = new MemoryBudget(options.memLimitMb ? options.memLimitMb * 1024 * 1024 : defaultMemoryLimitBytes());
    this.#spillDir = join(this.#folder.dir, 'spill');
    this.#pool = createThreadPool(options.threads);
    this.#pool.on('error', (error) => this.#log.error(error, 'a worker thread failed'));
  }

  get id(): number {
    return this.#folder.manifest.backendId!;
  }

  /** Runs for good, through any number of FE restarts. Rejects only if the FE refuses this backend. */
  async run(onReady: (ready: BackendReady) => void): Promise<never> {
    const { host, advertiseHost, threads } = this.#options;
    await Promise.all([this.#store.removeUnfinished(), removeSpillFiles(this.#spillDir)]);
    const rpcServer = createRpcServer((webSocket, request) => {
      const peer: RpcSocket<FrameSenderApi, PeerApi> = new RpcSocket(
        webSocket,
        request.socket,
        this.#peerHandlers(() => peer),
        true,
      );
      peer.link = this.#link;
    });
    const rpcPort = await listen(rpcServer, host, this.#options.rpcPort, '--rpc-port');
    const httpPort = await listen(
      createHttpServer(
        () => this.#connectedFrontend(),
        this.#bodies,
        () => this.#metrics(),
      ),
      host,
      this.#options.httpPort,
      '--http-port',
    );
    const registration = {
      instanceId: this.#folder.manifest.instanceId!,
      host: advertiseHost ?? (host === '0.0.0.0' || host === '::' ? undefined : host),
      rpcPort,
      httpPort,
      threads,
      version: COLO_VERSION,
      startedAtMs: Date.now(),
    };

    let isFirstAnswer = true;
    const onAnswer = (isDropped: boolean): void => {
      if (isFirstAnswer) onReady({ id: this.id, dataDir: this.#folder.dir, rpcPort, httpPort, isDropped });
      isFirstAnswer = false;
    };
    for (;;) {
      const frontend = await this.#register(registration, () => onAnswer(true));
      const checked = frontend.call('checkFiles', undefined).catch(() => {});
      await Promise.all([checked.then(() => onAnswer(false)), this.#sendHeartbeats(frontend)]);
      this.#log.info({ backendId: this.id }, 'lost the FE; reconnecting');
    }
  }

  #metrics(): Metric[] {
    return [
      { name: 'colo_running_queries', help: 'Queries with work on this backend', value: this.#queries.size },
      { name: 'colo_query_memory_bytes', help: 'Memory that they hold', value: this.#budget.usedBytes },
    ];
  }

  #connectedFrontend(): FrontendSocket {
    if (!this.#frontend || this.#frontend.isClosed) throw refused('This backend is not connected to its FE');
    return this.#frontend;
  }

  async #register(registration: Registration, onDropped: () => void): Promise<FrontendSocket> {
    const { host, port } = this.#options.frontend;
    let loggedKind: string | undefined;
    for (;;) {
      try {
        const { rpc } = await connect<FrontendApi, BackendApi>(host, port, this.#frontendHandlers());
        this.#frontend = rpc;
        rpc.link = this.#link;
        rpc.onClose(() => {
          for (const queryId of this.#queries.keys()) void this.#finish(queryId);
          // If this backend's address has changed, they are dead too.
          this.#peers.dropAll();
        });
        const history = { clusterId: this.#folder.manifest.clusterId, catalogPosition: this.#positionFile.position };
        this.#folder.update(await rpc.call('register', { ...registration, ...history }));
        this.#hasRegistered = true;
        this.#log.info({ backendId: this.id }, 'registered');
        return rpc;
      } catch (error) {
        this.#frontend?.close('the registration failed');
        const kind = error instanceof ColoError ? error.kind : 'backendLost';
        if (kind === 'accessDenied')
          throw refused(`The FE at ${hostPort(host, port)} refused this backend's COLO_CLUSTER_TOKEN`);
        // A running backend outlasts an FE that was started on an old copy of its folder.
        const isWrongFrontend = kind === 'staleCatalog' && this.#hasRegistered;
        if (kind === 'backendDropped') onDropped();
        else if (kind !== 'backendLost' && !isWrongFrontend) throw error;
        if (kind !== loggedKind)
          this.#log[isWrongFrontend ? 'warn' : 'info'](
            `waiting for the FE at ${hostPort(host, port)}: ${messageOf(error)}`,
          );
        loggedKind = kind;
        await delay(RECONNECT_MS);
      }
    }
  }

  /** Returns when the connection has ended. */
  async #sendHeartbeats(frontend: FrontendSocket): Promise<void> {
    const ended = new AbortController();
    frontend.onClose(() => ended.abort());
    try {
      for (;;) {
        const heartbeat = {
          runningQueries: this.#queries.size,
          queryMemoryBytes: this.#budget.usedBytes,
          residentBytes: process.memoryUsage.rss(),
          sentBytes: this.#sentBytes,
        };
        const answer = frontend.call('heartbeat', heartbeat, { isUrgent: true });
        const { intervalMs } = await watchingRoute(frontend, this.#options.frontend, answer);
        await delay(intervalMs, undefined, { signal: ended.signal });
      }
    } catch (error) {
      frontend.close(messageOf(error));
    }
  }

  async #finish(queryId: string): Promise<ReturnType<BackendApi['finish']>> {
    const report = await this.#queries.get(queryId)?.finish();
    if (!report || !this.#queries.delete(queryId)) return undefined;
    for (const { kind, bytes } of report.traffic) this.#sentBytes[kind] += bytes;
    return report;
  }

  #frontendHandlers(): Handlers<BackendApi> {
    return {
      ...this.#creditHandlers,
      start: (assignment) => {
        const services = {
          backendId: assignment.backendId,
          frontend: this.#connectedFrontend(),
          peers: this.#peers,
          store: this.#store,
          spillDir: this.#spillDir,
          budget: this.#budget,
          pool: this.#pool,
          threads: this.#options.threads,
          bodies: this.#bodies,
        };
        const query = new RunningQuery(assignment, services);
        this.#queries.set(assignment.queryId, query);
        query.start();
      },
      openLinks: ({ queryId }) => this.#queries.get(queryId)?.links.open(),
      finish: ({ queryId }) => this.#finish(queryId),
      filter: ({ queryId, id, data }) => this.#queries.get(queryId)?.filter(id).resolve(data),
      setLink: (settings) => {
        this.#link.settings = settings;
      },
      peerLost: ({ backendId }) => this.#peers.drop(backendId),
      copyRowset: async ({ tabletId, rowset, sourceId, source }) => {
        let copiedBytes = 0;
        const count = (bytes: number): void => {
          copiedBytes += bytes;
          peerTotal('copy', sourceId).bytes += bytes;
        };
        const peer = await this.#peers.get(sourceId, source, count);
        await this.#store.write(tabletId, rowset, await peer.call('readRowset', { tabletId, rowset }, { count }));
        return copiedBytes;
      },
      notePosition: ({ position }) => this.#positionFile.write(position),
      listRowsets: () => this.#store.list(),
      recoverRowsets: (wanted) => this.#store.recover(wanted),
      removeRowsets: (removals) => this.#store.remove(removals),
      emptyTrash: () => this.#store.emptyTrash(),
    };
  }

  #peerHandlers(socket: () => RpcSocket<FrameSenderApi, PeerApi>): Handlers<PeerApi> {
    return {
      frames: ({ queryId, exchangeId, senderId, slots, lengths, isLast }, payload) => {
        const query = this.#queries.get(queryId);
        if (!query) return;
        const grant = (bytes: number): void =>
          socket().notify(
            'credit',
            { queryId, exchangeId, receiverId: this.id, bytes },
            { count: query.traffic.counter('control', senderId) },
          );
        query.links.accept(exchangeId, senderId, slots, splitFrames(payload, lengths), isLast, grant);
      },
      endOfStream: ({ queryId, exchangeId }) => this.#queries.get(queryId)?.links.inbox(exchangeId).endSender(),
      writeRowset: ({ tabletId, rowset }, payload) => this.#store.write(tabletId, rowset, payload),
      readRowset: ({ tabletId, rowset }) => this.#store.read(tabletId, rowset),
    };
  }
}
