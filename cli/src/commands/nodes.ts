/** `colo up`, `colo fe` and `colo be`. */
import { entryUrl, type LaunchOptions, LocalCluster, stopOnSignals } from '#client/launcher/launcher';
import { refused } from '#shared/errors';
import { hostPort } from '#shared/net/listen';
import { IN_PROCESS_OPTIONS, type Roles } from '#shared/process/node';
import { DEFAULT_HOST, DEFAULT_QUERY_PORT } from './default-address.ts';

export async function runHere<Role extends keyof Roles>(role: Role, options: Roles[Role]['options']): Promise<void> {
  Reflect.set(globalThis, IN_PROCESS_OPTIONS, options);
  await import(entryUrl(role).href);
}

/** The cluster runs until a signal stops it or its FE ends. */
export async function serveUntilStopped(cluster: LocalCluster): Promise<void> {
  await cluster.frontendExited;
  if (cluster.isStopping) return;
  await cluster.stop();
  throw refused('The FE process has ended, so the backends were stopped too');
}

export function connectionHints({ host, ports }: LocalCluster): string[] {
  const flags =
    (host === DEFAULT_HOST ? '' : ` --host ${host}`) +
    (ports.queryPort === DEFAULT_QUERY_PORT ? '' : ` --query-port ${ports.queryPort}`);
  return [`mysql -h${host} -P${ports.queryPort} -uroot`, `colo sql${flags}`];
}

export const consoleUrl = ({ host, ports }: LocalCluster): string => `http://${hostPort(host, ports.httpPort)}/`;

export async function up(options: LaunchOptions & { json?: boolean }): Promise<void> {
  const cluster = new LocalCluster(options);
  stopOnSignals(cluster);
  await cluster.start();
  const { queryPort, httpPort, rpcPort } = cluster.ports;
  const backends = cluster.backends
    .filter(({ isDropped }) => !isDropped)
    .map(({ id, pid, dataDir }) => ({ id, pid, dataDir }));
  if (options.json) {
    console.log(JSON.stringify({ queryPort, httpPort, frontend: { pid: cluster.frontendPid, rpcPort }, backends }));
  } else {
    console.log(`Colo is up: one FE and ${backends.length} BEs, with data in ${cluster.dataDir}`);
    console.log(`  Console      ${consoleUrl(cluster)}`);
    console.log(`  SQL          ${connectionHints(cluster).join('   or   ')}`);
    console.log(`  Stream Load  ${consoleUrl(cluster)}api/DB/TABLE/_stream_load`);
    console.log('Ctrl-C stops it.');
  }
  await serveUntilStopped(cluster);
}
