/** Who may connect. Secrets come from the environment, so that they never show in a process's arguments. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { hostname } from 'node:os';

/** Doris has both from the start. */
const USERS = ['root', 'admin'];

export const rootPassword = (): string => process.env.COLO_PASSWORD ?? '';
export const isKnownUser = (user: string): boolean => USERS.includes(user);

export function sameSecret(a: string | Uint8Array, b: string | Uint8Array): boolean {
  const digest = (secret: string | Uint8Array): Buffer => createHash('sha256').update(secret).digest();
  return timingSafeEqual(digest(a), digest(b));
}

export function clusterAuthorization(): string {
  return `Bearer ${Buffer.from(process.env.COLO_CLUSTER_TOKEN ?? '').toString('base64url')}`.trim();
}

/** A browser always sends an Origin with a WebSocket, and Colo's processes never do. */
export function isClusterMember(headers: IncomingHttpHeaders): boolean {
  return headers.origin === undefined && sameSecret(headers.authorization ?? '', clusterAuthorization());
}

export const isLoopback = (host: string): boolean =>
  /^(localhost|127(\.\d+){3}|\[?::1\]?|::ffff:127(\.\d+){3})$/i.test(host);

/** Whether no password stands in the way of a site that owns this host's name. None owns an address or a bare name. */
export function mayBeRebound(host = ''): boolean {
  const name = host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
  return rootPassword() === '' && name.includes('.') && isIP(name) === 0;
}

/**
 * A page from another site may make a browser send a request, but not with this server's own Origin. If it points
 * its own name at this machine instead, that name shows as the Host of a request to a loopback address. Behind a
 * container's port mapping the address is not loopback, so a browser's request must not use such a name at all.
 */
export function isForeignRequest({ headers: { origin, host = '' }, socket }: IncomingMessage): boolean {
  const name = host.replace(/:\d+$/, '').toLowerCase();
  const isOwnName = name === '' || isLoopback(name) || name === hostname().toLowerCase();
  const isRebound = isLoopback(socket.localAddress ?? '') && !isOwnName;
  return isRebound || (origin !== undefined && (origin !== `http://${host}` || mayBeRebound(host)));
}

/** A client's Authorization header, with the password from the environment. */
export const basicAuthorization = (user: string): string =>
  `Basic ${Buffer.from(`${user}:${rootPassword()}`).toString('base64')}`;

export function basicCredentials(authorization: string): [user: string, password: string] {
  const [user = '', ...password] = Buffer.from(authorization.replace(/^basic\s+/i, ''), 'base64')
    .toString()
    .split(':');
  return [user, password.join(':')];
}

/** Checks HTTP Basic credentials. Without a password set, a request may leave them out. */
export function isAuthorized(authorization: string | undefined): boolean {
  if (authorization === undefined) return rootPassword() === '';
  const [user, password] = basicCredentials(authorization);
  return isKnownUser(user) && sameSecret(password, rootPassword());
}
