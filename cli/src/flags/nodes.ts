/** The flags of `colo up`, `colo fe` and `colo be`. */
import { availableParallelism } from 'node:os';
import { type Command, InvalidArgumentError } from 'commander';
import { refused } from '#shared/errors';
import { isLoopback } from '#shared/net/access';
import type { BackendOptions, FrontendOptions } from '#shared/process/node';
import { DEFAULT_HOST } from '../commands/default-address.ts';
import { configEntry, plannerOption, port, wholeNumber, withAddress, withExample } from './options.ts';

const CONFIG_HELP = 'an FE setting; may be repeated';
const commands = () => import('../commands/nodes.ts');
const threads = wholeNumber(1, 256);
const MEMORY_LIMIT = [
  '--mem-limit-mb <n>',
  "the memory for all queries of a BE (default: 70% of the machine's)",
  wholeNumber(16, 2 ** 24),
] as const;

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

function frontendAddress(text: string): BackendOptions['frontend'] {
  const [, host, portText] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (!host) throw new InvalidArgumentError('It must be HOST:RPC_PORT.');
  return { host, port: port(portText!) };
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
    .option(...MEMORY_LIMIT)
    .addOption(plannerOption('colo'))
    .option('--config <key=value>', CONFIG_HELP, configEntry)
    .option('--json', 'print one line of JSON once the cluster is ready')
    .action(async (options) => (await commands()).up(options));

  withExample(
    withAddress(guarded(program.command('fe'), 'COLO_PASSWORD', 'COLO_CLUSTER_TOKEN'), 'the address to listen on'),
    'colo fe --data-dir ./fe',
  )
    .description('run one FE')
    .option('--rpc-port <port>', 'the port that BEs connect to', port, 9020)
    .option('--data-dir <dir>', 'where the FE keeps its catalog', 'colo-data/fe')
    .addOption(plannerOption('colo'))
    .option('--config <key=value>', CONFIG_HELP, configEntry)
    .action(async (options: Omit<FrontendOptions, 'config'> & Partial<FrontendOptions>) =>
      (await commands()).runHere('fe', { config: [], ...options }),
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
    .option(...MEMORY_LIMIT)
    .action(async ({ fe, ...options }: Omit<BackendOptions, 'frontend'> & { fe: BackendOptions['frontend'] }) =>
      (await commands()).runHere('be', { ...options, frontend: fe }),
    );
}
