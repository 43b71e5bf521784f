/** A frontend process: opens the catalog and serves MySQL clients, HTTP and the backends. */
import { createServer } from 'node:net';
import { fromErrorData, refused } from '#shared/errors';
import { listen } from '#shared/net/listen';
import { DataFolder } from '#shared/process/data-folder';
import { createLogger } from '#shared/process/log';
import type { FrontendOptions, FrontendPorts } from '#shared/process/node';
import type { FrontendApi } from '#shared/rpc/api';
import type { Handlers } from '#shared/rpc/channel';
import { createRpcServer } from '#shared/rpc/server';
import { RpcSocket } from '#shared/rpc/socket';
import { Catalog } from './catalog/catalog.ts';
import { defaultConfig, setConfig } from './cluster/config.ts';
import { type BackendSocket, Membership } from './cluster/membership.ts';
import { PartitionScheduler } from './cluster/partition-scheduler.ts';
import { Coordinator } from './coordinator/coordinator.ts';
import { Labels } from './coordinator/labels.ts';
import { Transactions } from './coordinator/transactions.ts';
import { secondPhase } from './http/second-phase.ts';
import { createHttpServer } from './http/server.ts';
import { StreamLoads } from './http/stream-load.ts';
import { Maintenance } from './maintenance/maintenance.ts';
import { Connection } from './mysql/connection.ts';
import { History } from './statements/history.ts';
import type { Services } from './statements/services.ts';

/** The handlers for one backend's connection. */
function backendHandlers(
  services: Services,
  loads: StreamLoads,
  maintenance: Maintenance,
  socket: () => BackendSocket,
): Handlers<FrontendApi> {
  const { catalog, coordinator, membership } = services;
  let registeredId: number | undefined;
  const backendId = (): number => {
    if (registeredId === undefined) throw refused('The backend has not registered');
    return registeredId;
  };
  return {
    register: (registration) => {
      registeredId = membership.register(socket(), registration);
      return { backendId: registeredId, clusterId: catalog.clusterId };
    },
    checkFiles: () => maintenance.checkFiles(backendId()),
    heartbeat: (heartbeat) => {
      membership.heartbeat(backendId(), heartbeat);
      return { intervalMs: membership.heartbeatIntervalMs };
    },
    // A result has one slot, and so one frame to a message.
    frames: ({ queryId, isLast }, payload) => {
      const run = coordinator.find(queryId);
      run?.frame(payload);
      if (isLast) run?.endOfStream();
    },
    endOfStream: ({ queryId }) => coordinator.find(queryId)?.endOfStream(),
    queryFailed: ({ queryId, error }) => coordinator.find(queryId)?.fail(fromErrorData(error)),
    tableWritten: ({ queryId, report }) => coordinator.find(queryId)?.tableWritten(report),
    partitionsFor: ({ queryId, keys }) => coordinator.partitionsFor(queryId, keys),
    takeNumbers: ({ tableId, count }) => coordinator.autoIncrement.take(tableId, count),
    filterPart: ({ queryId, id, data }) => coordinator.find(queryId)?.filterPart(id, data),
    streamLoad: (request) => loads.run(backendId(), request),
    secondPhase: (request) => secondPhase(services, request),
    loadErrorLog: ({ id }) => loads.errorLog(id),
  };
}

export async function startFrontend(options: FrontendOptions): Promise<FrontendPorts> {
  const { host } = options;
  const log = createLogger('fe');
  const config = defaultConfig();
  for (const [key, value] of options.config) setConfig(config, key, value);
  const catalog = new Catalog(new DataFolder(options.dataDir, 'fe'), log);
  if (options.planner) catalog.variableDefaults.set('colo_planner', options.planner);
  const membership = new Membership(catalog, config, log);
  const coordinator = new Coordinator(catalog, membership, config);
  const services: Services = {
    catalog,
    config,
    membership,
    coordinator,
    partitionScheduler: new PartitionScheduler(catalog, log),
    labels: new Labels(catalog),
    transactions: new Transactions(catalog, coordinator),
    history: new History(),
    log,
    sessions: new Map(),
    nextSessionId: 1,
    host,
    hasLauncher: options.hasLauncher ?? false,
    ports: options,
  };
  const loads = new StreamLoads(services);
  const maintenance = new Maintenance(services);

  const mysqlServer = createServer((socket) => void new Connection(socket, services, services.nextSessionId++).serve());
  const rpcServer = createRpcServer((webSocket, request) => {
    const socket: BackendSocket = new RpcSocket(
      webSocket,
      request.socket,
      backendHandlers(services, loads, maintenance, () => socket),
      true,
    );
  });
  services.ports = {
    queryPort: await listen(mysqlServer, host, options.queryPort, '--query-port'),
    httpPort: await listen(createHttpServer(services, loads), host, options.httpPort, '--http-port'),
    rpcPort: await listen(rpcServer, host, options.rpcPort, '--rpc-port'),
  };
  process.once('exit', () => catalog.seal());
  log.info(services.ports, 'listening');
  return services.ports;
}
