import type { AddressInfo, Server } from 'node:net';
import { messageOf, refused, systemCodeOf } from '../errors.ts';

export const hostPort = (host: string, port: number): string => `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** Resolves with the port, which the system picks when `port` is 0. `flag` is what the user would change. */
export function listen(server: Server, host: string, port: number, flag: string): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', (error) => {
      const isTaken = systemCodeOf(error) === 'EADDRINUSE';
      const cause = isTaken ? `it is already in use; choose another with ${flag}` : messageOf(error);
      reject(refused(`Cannot listen on port ${port} of ${host}: ${cause}`));
    });
    server.listen(port, host, () => resolve((server.address() as AddressInfo).port));
  });
}
