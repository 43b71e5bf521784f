/** Who reaches the console. The console's own code is loaded at its first use, so that it costs a start nothing. */
import { IncomingMessage, STATUS_CODES } from 'node:http';

import type { Duplex } from 'node:stream';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { isAuthorized, isForeignRequest, mayBeRebound } from '#shared/net/access';
import type { Services } from '../statements/services.ts';
import type { WebConsole } from './web-console.ts';

const LIVE_PATH = '/api/console/live';

/**
 * Once a server takes upgrades, Node hands it every request with an Upgrade header. Java's HTTP client offers h2c
 * with a Stream Load, and that must stay an ordinary request.
 */
export class ConsoleRequest extends IncomingMessage {
  get upgrade(): boolean {
    return this.url === LIVE_PATH && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(_isOffered: boolean) {}
}

export class ConsoleGate {
  readonly #services: Services;
  #loaded: Promise<WebConsole> | undefined;

  constructor(services: Services) {
    this.#services = services;
  }

  /** To be mounted behind the server's checks of origin and password. */
  routes(): Hono<{ Bindings: HttpBindings }> {
    return new Hono<{ Bindings: HttpBindings }>().on(
      ['GET', 'POST'],
      ['/', '/assets/*', '/api/console/*'],
      async (context) =>
        mayBeRebound(context.req.header('host'))
          ? context.text('Open the console by its IP address or as localhost, or set COLO_PASSWORD.\n', 403)
          : (await this.#console()).routes.fetch(context.req.raw, context.env),
    );
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const { authorization } = request.headers;
    const refuse = (status: number, headers = ''): void =>
      void socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}Connection: close\r\n\r\n`, () =>
        socket.destroy(),
      );
    socket.on('error', () => socket.destroy());
    if (isForeignRequest(request)) refuse(403);
    else if (!isAuthorized(authorization)) refuse(401, 'WWW-Authenticate: Basic realm="colo"\r\n');
    else
      this.#console()
        .then(({ feed }) => feed.accept(request, socket, head))
        .catch(() => refuse(500));
  }

  #console(): Promise<WebConsole> {
    this.#loaded ??= import('./web-console.ts').then(({ openConsole }) => openConsole(this.#services));
    return this.#loaded;
  }
}
