/** How the command line starts an FE or a BE, whose code it may not import: it runs their entry modules. */

import { messageOf } from '../errors.ts';
import type { PlannerName } from '../plan/strategies.ts';
import { createLogger } from './log.ts';

export interface FrontendPorts {
  readonly queryPort: number;
  readonly httpPort: number;
  readonly rpcPort: number;
}

export interface FrontendOptions extends FrontendPorts {
  readonly dataDir: string;
  readonly host: string;
  readonly config: readonly (readonly [key: string, value: string])[];
  /** What `colo_planner` is until SET changes it. */
  readonly planner?: PlannerName;
  /** Whether its parent process serves `LauncherApi`. */
  readonly hasLauncher?: boolean;
}

export interface BackendOptions {
  readonly dataDir: string;
  readonly frontend: { readonly host: string; readonly port: number };
  readonly host: string;
  readonly advertiseHost?: string;
  readonly rpcPort: number;
  readonly httpPort: number;
  readonly threads: number;
  /** For all its queries together. Left out, it follows from the machine's memory. */
  readonly memLimitMb?: number;
}

export interface BackendReady {
  /** A dropped backend runs, but only waits to be added again. */
  readonly isDropped: boolean;
  readonly id: number;
  readonly dataDir: string;
  readonly rpcPort: number;
  readonly httpPort: number;
}

export interface Roles {
  readonly fe: { readonly options: FrontendOptions; readonly ready: FrontendPorts };
  readonly be: { readonly options: BackendOptions; readonly ready: BackendReady };
}

/** What a child tells its launcher. */
export type NodeMessage<Role extends keyof Roles> =
  { readonly ready: Roles[Role]['ready'] } | { readonly error: string };

/** `colo fe` and `colo be` run the node in their own process, and leave its options under this key of `globalThis`. */
export const IN_PROCESS_OPTIONS = Symbol.for('colo.options');

/**
 * Runs a node. A launcher's child gets its options by IPC, and exits when that channel closes, so that no child
 * outlives its launcher however that ends.
 */
export function runNode<Role extends keyof Roles>(
  role: Role,
  start: (options: Roles[Role]['options'], ready: (info: Roles[Role]['ready']) => void) => Promise<unknown>,
): void {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  const options = Reflect.get(globalThis, IN_PROCESS_OPTIONS) as Roles[Role]['options'] | undefined;
  if (options) {
    Promise.resolve()
      .then(() => start(options, () => {}))
      .catch((error) => {
        console.error(`colo: ${messageOf(error)}`);
        process.exit(1);
      });
    return;
  }
  const tell = (message: NodeMessage<Role>, then?: () => void): void =>
    void process.send!(message, undefined, undefined, then);
  if (!process.connected) process.exit(0);
  process.on('disconnect', () => process.exit(0));
  let isReady = false;
  const onReady = (ready: Roles[Role]['ready']): void => {
    isReady = true;
    tell({ ready });
  };
  process.once('message', (sent: Roles[Role]['options']) => {
    Promise.resolve()
      .then(() => start(sent, onReady))
      .catch((error) => {
        // The launcher reports a failed start, and after that listens no more.
        if (isReady) createLogger(role).error(`ending: ${messageOf(error)}`);
        tell({ error: messageOf(error) }, () => process.exit(1));
      });
  });
}
