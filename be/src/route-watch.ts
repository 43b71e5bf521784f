/**
 * When either end of a connection gets another address, it falls silent, and TCP takes a quarter of an hour to give
 * up. Silence alone proves nothing, since the FE may be busy; a new connection between other addresses does.
 */
import { once } from 'node:events';
import { createConnection } from 'node:net';
import { routeOf } from '#shared/rpc/socket';
import type { FrontendSocket } from './exchange/peers.ts';

const SILENCE_MS = 2000;

/** Waits for the FE's answer, and closes the connection if its addresses turn out to have changed. */
export function watchingRoute<T>(
  frontend: FrontendSocket,
  address: { host: string; port: number },
  answer: Promise<T>,
): Promise<T> {
  const timer = setInterval(async () => {
    const probe = createConnection(address).on('error', () => {});
    const isOpen = await once(probe, 'connect', { signal: AbortSignal.timeout(SILENCE_MS) }).catch(() => false);
    if (isOpen && routeOf(probe) !== frontend.route) frontend.close('an address has changed');
    probe.destroy();
  }, SILENCE_MS);
  return answer.finally(() => clearInterval(timer));
}
