/** Starts an FE and its BEs as child processes, and stops them again. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { range } from '#shared/collections';
import { refused } from '#shared/errors';
import { type LauncherApi, LauncherChannel, type NoCalls } from '#shared/process/launcher-channel';
import type { BackendReady, FrontendOptions, FrontendPorts, NodeMessage, Roles } from '#shared/process/node';
import type { Endpoint } from '../connection/sql-client.ts';
import { backendControls } from './backend-controls.ts';
import { TemporaryFolder } from './temporary-folder.ts';

export const DEFAULT_BACKEND_COUNT = 3;
const STOP_TIMEOUT_MS = 3000;

export const entryUrl = (role: keyof Roles): URL => new URL(`../../../${role}/src/main.js`, import.meta.url);

export interface LaunchOptions {
  /** A folder that holds more backends starts them all. */
  readonly backends?: number;
  /** Left out, a temporary folder is used and removed again. */
  readonly dataDir?: string;
  readonly host?: string;
  readonly queryPort?: number;
  readonly httpPort?: number;
  readonly threads?: number;
  /** Of each backend. */
  readonly memLimitMb?: number;
  readonly config?: FrontendOptions['config'];
  readonly planner?: FrontendOptions['planner'];
  /** Of the children, unless COLO_LOG_LEVEL is set. */
  readonly logLevel?: string;
}

export interface RunningBackend extends BackendReady {
  readonly pid: number;
}

/** One child. It starts loading its code at once, and does nothing else until it is given its options. */
class Child<Role extends keyof Roles> {
  readonly process: ChildProcess;
  readonly exited: Promise<void>;
  readonly #ready: Promise<Roles[Role]['ready']>;

  constructor(role: Role, logLevel: string, temporary?: TemporaryFolder) {
    this.process = fork(fileURLToPath(entryUrl(role)), [], {
      execArgv: [],
      env: { COLO_LOG_LEVEL: logLevel, ...process.env },
      stdio: ['ignore', 2, 2, 'ipc', ...(temporary ? [temporary.lease] : [])],
    });
    this.exited = once(this.process, 'close').then(
      () => {},
      () => {},
    );
    this.#ready = new Promise((onReady, onError) => {
      this.process.on('message', (message: NodeMessage<Role>) => {
        if ('ready' in message) onReady(message.ready);
        else if ('error' in message) onError(refused(message.error));
      });
      void this.exited.then(() =>
        onError(
          refused(
            `The ${role.toUpperCase()} process ended while starting (${this.process.signalCode ?? `exit status ${this.process.exitCode}`})`,
          ),
        ),
      );
    });
    this.#ready.catch(() => {});
  }

  start(options: Roles[Role]['options']): Promise<Roles[Role]['ready']> {
    this.process.send(options, () => {});
    return this.#ready;
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.process.kill(signal);
    // A paused process must wake to exit. Windows has no such signal, and Node throws for it.
    if (process.platform !== 'win32') this.process.kill('SIGCONT');
    const timeout = setTimeout(() => this.process.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await this.exited;
    clearTimeout(timeout);
  }
}

export class LocalCluster {
  readonly dataDir: string;
  readonly host: string;
  ports: FrontendPorts = { queryPort: 0, httpPort: 0, rpcPort: 0 };
  readonly #options: LaunchOptions;
  readonly #children = new Set<Child<'fe'> | Child<'be'>>();
  readonly #backends = new Map<number, { readonly info: RunningBackend; readonly child: Child<'be'> }>();
  readonly #threads: number;
  readonly #temporary: TemporaryFolder | undefined;
  #folderCount: number;
  #frontend: Child<'fe'> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(options: LaunchOptions) {
    this.#options = options;
    this.#temporary = options.dataDir === undefined ? new TemporaryFolder() : undefined;
    this.dataDir = this.#temporary?.dir ?? resolve(options.dataDir!);
    const host = options.host ?? '127.0.0.1';
    this.host = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
    const names = statSync(this.dataDir, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(this.dataDir) : [];
    const existing = Math.max(0, ...names.map((name) => Number(/^be(\d+)$/.exec(name)?.[1] ?? 0)));
    this.#folderCount = Math.max(existing, options.backends ?? (existing || DEFAULT_BACKEND_COUNT));
    this.#threads = options.threads ?? Math.ceil(availableParallelism() / this.#folderCount);
  }

  get endpoint(): Endpoint {
    return { host: this.host, user: 'root', ...this.ports };
  }

  get isStopping(): boolean {
    return this.#stopped !== undefined;
  }

  get frontendPid(): number {
    return this.#frontend!.process.pid!;
  }

  get frontendExited(): Promise<void> {
    return this.#frontend!.exited;
  }

  /** By id, those that have been stopped too. */
  get backends(): RunningBackend[] {
    return [...this.#backends.values()].map(({ info }) => info).sort((a, b) => a.id - b.id);
  }

  /** If any child fails to start, all are stopped. */
  async start(): Promise<this> {
    const { queryPort = 0, httpPort = 0 } = this.#options;
    try {
      const starting = this.#startFrontend({ queryPort, httpPort, rpcPort: 0 });
      const waiting = range(this.#folderCount).map(() => this.#spawn('be'));
      await starting;
      // One after another, so that ids follow the folders' numbers.
      for (const [index, child] of waiting.entries())
        await this.#startBackend(child, join(this.dataDir, `be${index + 1}`));
      return this;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  addBackend(): Promise<RunningBackend> {
    return this.#startBackend(this.#spawn('be'), join(this.dataDir, `be${++this.#folderCount}`));
  }

  stopBackend(id: number, signal?: NodeJS.Signals): Promise<void> {
    return this.#backend(id).child.stop(signal);
  }

  async restartBackend(id: number): Promise<RunningBackend> {
    await this.stopBackend(id);
    return this.#startBackend(this.#spawn('be'), this.#backend(id).info.dataDir);
  }

  /** On the same ports, so that the backends find it again. */
  async restartFrontend(signal?: NodeJS.Signals): Promise<void> {
    await this.#frontend!.stop(signal);
    await this.#startFrontend(this.ports);
  }

  stop(): Promise<void> {
    this.#stopped ??= (async () => {
      // The FE first, or it would log the loss of each backend.
      await this.#frontend?.stop();
      await Promise.all([...this.#children].map((child) => child.stop()));
      await this.#temporary?.remove();
    })();
    return this.#stopped;
  }

  #backend(id: number) {
    const backend = this.#backends.get(id);
    if (!backend) throw refused(`This cluster has no backend ${id}`);
    return backend;
  }

  #spawn<Role extends keyof Roles>(role: Role): Child<Role> {
    if (this.#stopped) throw refused('The cluster has been stopped');
    const child = new Child(role, this.#options.logLevel ?? 'warn', this.#temporary);
    const tracked = child as Child<'fe'> | Child<'be'>;
    this.#children.add(tracked);
    void child.exited.then(() => this.#children.delete(tracked));
    return child;
  }

  async #startFrontend(ports: FrontendPorts): Promise<void> {
    const { host = this.host, planner } = this.#options;
    // The backends stay on loopback, where a client from elsewhere cannot follow a redirect.
    const config = [
      ['colo_stream_load_redirect', String(host === this.host)] as const,
      ...(this.#options.config ?? []),
    ];
    this.#frontend = this.#spawn('fe');
    new LauncherChannel<NoCalls, LauncherApi>(this.#frontend.process, backendControls(this));
    const dataDir = join(this.dataDir, 'fe');
    this.ports = await this.#frontend.start({ ...ports, dataDir, host, config, planner, hasLauncher: true });
  }

  async #startBackend(child: Child<'be'>, dataDir: string): Promise<RunningBackend> {
    const frontend = { host: this.host, port: this.ports.rpcPort };
    const starting = child.start({
      dataDir,
      frontend,
      host: this.host,
      rpcPort: 0,
      httpPort: 0,
      threads: this.#threads,
      memLimitMb: this.#options.memLimitMb,
    });
    const ready = await Promise.race([
      starting,
      this.frontendExited.then(() => Promise.reject(refused('The FE process ended while a backend was starting'))),
    ]);
    const info = { ...ready, pid: child.process.pid! };
    this.#backends.set(info.id, { info, child });
    return info;
  }
}

/** Stops the cluster, then ends the process, on SIGINT or SIGTERM. */
export function stopOnSignals(cluster: LocalCluster, exitCode: () => number = () => 0): void {
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.on(signal, () => void cluster.stop().then(() => process.exit(exitCode())));
}

/** For a command's job, which a signal fails. The nodes log only errors. */
export async function withThrowawayCluster<T>(
  options: LaunchOptions,
  work: (cluster: LocalCluster) => Promise<T>,
): Promise<T> {
  const cluster = new LocalCluster({ logLevel: 'error', ...options });
  stopOnSignals(cluster, () => 1);
  try {
    return await work(await cluster.start());
  } finally {
    await cluster.stop();
  }
}
