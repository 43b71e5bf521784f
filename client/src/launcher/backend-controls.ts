/** The launcher's side of the console's Drill buttons. */
import { refused } from '#shared/errors';
import type { LauncherApi } from '#shared/process/launcher-channel';
import type { Handlers } from '#shared/rpc/channel';
import type { LocalCluster } from './launcher.ts';

/** Each is a process of this machine, and a button is easy to press too often. */
const MAX_BACKENDS_BY_BUTTON = 32;

export function backendControls(cluster: LocalCluster): Handlers<LauncherApi> {
  // Two restarts at once would start two processes on one folder.
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(action: () => Promise<T>): Promise<T> => {
    const turn = last.then(action, action);
    last = turn;
    return turn;
  };
  return {
    backendIds: () => cluster.backends.map(({ id }) => id),
    stopBackend: ({ id }) => inTurn(() => cluster.stopBackend(id, 'SIGKILL')),
    restartBackend: ({ id }) => inTurn(async () => void (await cluster.restartBackend(id))),
    addBackend: () =>
      inTurn(async () => {
        if (cluster.backends.length >= MAX_BACKENDS_BY_BUTTON)
          throw refused(`The console adds backends up to ${MAX_BACKENDS_BY_BUTTON}; start more with colo be`);
        return (await cluster.addBackend()).id;
      }),
  };
}
