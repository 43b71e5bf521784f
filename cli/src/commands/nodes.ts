/** `colo up`, `colo fe` and `colo be`. */
import { availableParallelism } from 'node:os';
import { type Command, InvalidArgumentError } from 'commander';
import { entryUrl, type LaunchOptions, LocalCluster, stopOnSignals } from '#client/launcher/launcher';
import { refused } from '#shared/errors';
import { isLoopback } from '#shared/process/access';
import { hostPort } from '#shared/process/listen';
import { type BackendOptions, type FrontendOptions, IN_PROCESS_OPTIONS, type Roles } from '#shared/process/node';
import {
  configEntry,
  DEFAULT_HOST,
  DEFAULT_QUERY_PORT,
  port,
  wholeNumber,
  withAddress,
  withExample,
} from '../options.ts';

const CONFIG_HELP = 'an FE setting; may be repeated';
const threads = wholeNumber(1, 256);

/** Adds the flag, and the check, that keep a node from being opened to the network by accident. */
function guarded(command: Command, ...secrets: string[]): Command {
  return command
    .option('--insecure', `allow an address other than loopback without ${secrets.join(' and ')}`)
    .hook('preAction', () => {
      const { host, insecure } = command.opts<{ host: string; insecure?: boolean }>();
      const missing = secrets.filter((name) => !process.env[name]);
      if (isLoopback(host) || insecure || missing.length === 0) return;
      throw refused(
        `Anyone who can reach ${host} could use this cluster: set ${missing.join(' and ')}, or pass --insecure`,
      );
    });
}

async function runHere<Role extends keyof Roles>(role: Role, options: Roles[Role]['options']): Promise<void> {
  Reflect.set(globalThis, IN_PROCESS_OPTIONS, options);
  await import(entryUrl(role).href);
}

function frontendAddress(text: string): BackendOptions['frontend'] {
  const [, host, portText] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (!host) throw new InvalidArgumentError('It must be HOST:RPC_PORT.');
  return { host, port: port(portText!) };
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

async function up(options: LaunchOptions & { json?: boolean }): Promise<void> {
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

export function addNodeCommands(program: Command): void {
  withExample(
    withAddress(guarded(program.command('up'), 'COLO_PASSWORD', 'COLO_CLUSTER_TOKEN'), 'the address to listen on'),
    'colo up --backends 4 --data-dir ./shop',
    'colo up --query-port 0 --http-port 0 --json',
  )
    .description('start an FE and its BEs as separate processes')
    .option('--backends <n>', 'how many BEs (default: as many as the folder has, or 3)', wholeNumber(1, 256))
    .option('--data-dir <dir>', 'where the cluster keeps its data; reopened if it holds one', 'colo-data')
    .option('--threads <n>', 'worker threads per BE (default: the cores, shared out)', threads)
    .option('--config <key=value>', CONFIG_HELP, configEntry)
    .option('--json', 'print one line of JSON once the cluster is ready')
    .action(up);

  withExample(
    withAddress(guarded(program.command('fe'), 'COLO_PASSWORD', 'COLO_CLUSTER_TOKEN'), 'the address to listen on'),
    'colo fe --data-dir ./fe',
  )
    .description('run one FE')
    .option('--rpc-port <port>', 'the port that BEs connect to', port, 9020)
    .option('--data-dir <dir>', 'where the FE keeps its catalog', 'colo-data/fe')
    .option('--config <key=value>', CONFIG_HELP, configEntry)
    .action((options: Omit<FrontendOptions, 'config'> & Partial<FrontendOptions>) =>
      runHere('fe', { config: [], ...options }),
    );

  withExample(guarded(program.command('be'), 'COLO_CLUSTER_TOKEN'), 'colo be --fe 127.0.0.1:9020 --data-dir ./be4')
    .description('run one BE, which registers itself with the FE')
    .requiredOption('--fe <host:rpc_port>', "the FE's address", frontendAddress)
    .requiredOption('--data-dir <dir>', 'where the BE keeps its id and its rowsets')
    .option('--host <host>', 'the address to listen on', DEFAULT_HOST)
    .option(
      '--advertise-host <host>',
      'the address that others use (default: --host, or for 0.0.0.0 the one the FE sees)',
    )
    .option('--rpc-port <port>', 'the port for other BEs; 0 picks a free one', port, 0)
    .option('--http-port <port>', 'the port for Stream Load; 0 picks a free one', port, 0)
    .option('--threads <n>', 'worker threads', threads, availableParallelism())
    .action(({ fe, ...options }: Omit<BackendOptions, 'frontend'> & { fe: BackendOptions['frontend'] }) =>
      runHere('be', { ...options, frontend: fe }),
    );
}
