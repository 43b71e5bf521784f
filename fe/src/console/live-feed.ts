/** Keeps open pages up to date. It does nothing while none is open. */
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { variableOf } from '#compiler/session/state';
import { COLO_VERSION } from '#shared/process/version';
import { requireLibrary } from '#shared/require-library';
import type { Services } from '../statements/services.ts';
import { clusterState } from './cluster-state.ts';
import type { LiveState } from './protocol.ts';
import { databaseSchemas } from './schemas.ts';

const { WebSocketServer }: typeof import('ws') = requireLibrary('ws');

/** A small repair is over in a tenth of a second, and should still be seen. */
const CHECK_MS = 25;
/** Describing a large catalog may take a tenth of the FE's time, and no more. */
const REST_PER_MS_WORKED = 9;
/** By the lack of these, a page tells an FE that hangs from a cluster in which nothing happens. */
const HEARTBEAT_MS = 1000;

export class LiveFeed {
  readonly #services: Services;
  readonly #server = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: 1024 });
  /** The JSON of each part as the page last got it. */
  readonly #pages = new Map<WebSocket, Map<string, string>>();
  #stamp = '';
  #timer: NodeJS.Timeout | undefined;

  constructor(services: Services) {
    this.#services = services;
  }

  state(): LiveState {
    const { catalog, history } = this.#services;
    return {
      version: COLO_VERSION,
      revision: catalog.revision,
      planner: String(variableOf({ schema: catalog }, 'colo_planner')),
      cluster: clusterState(this.#services),
      databases: databaseSchemas(catalog),
      lastQueryId: history.entries.at(-1)?.id ?? 0,
    };
  }

  accept(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    this.#server.handleUpgrade(request, socket, head, (page) => {
      const known = new Map<string, string>();
      const heartbeat = setInterval(
        () => known.size > 0 && page.bufferedAmount === 0 && page.send('{}'),
        HEARTBEAT_MS,
      ).unref();
      page.on('error', () => page.terminate());
      page.on('close', () => {
        clearInterval(heartbeat);
        this.#pages.delete(page);
      });
      this.#pages.set(page, known);
      this.#stamp = '';
      if (!this.#timer) this.#check();
    });
  }

  #check(): void {
    const { catalog, config, log, membership } = this.#services;
    const startMs = performance.now();
    // What only time changes, such as a dead backend's delay, is seen at the next second.
    const stamp = [
      catalog.revision,
      membership.aliveIds(),
      membership.hasWaitedForBackends,
      Object.values(config),
      Math.floor(startMs / 1000),
    ].join();
    try {
      // Just after a start, backends that have yet to find the FE would look dead.
      if (stamp !== this.#stamp && membership.hasWaitedForBackends) this.#publish();
    } catch (error) {
      log.error(error, 'the console could not describe the cluster');
    }
    this.#stamp = stamp;
    const restMs = Math.max(CHECK_MS, REST_PER_MS_WORKED * (performance.now() - startMs));
    this.#timer = this.#pages.size > 0 ? setTimeout(() => this.#check(), restMs).unref() : undefined;
  }

  #publish(): void {
    const parts = Object.entries(this.state()).map(([name, part]) => [name, JSON.stringify(part)] as const);
    for (const [page, known] of this.#pages) {
      const changed = parts.filter(([name, json]) => known.get(name) !== json);
      // A page that is not reading catches up later, so nothing piles up for it.
      if (changed.length === 0 || page.bufferedAmount > 0) continue;
      for (const [name, json] of changed) known.set(name, json);
      page.send(`{${changed.map(([name, json]) => `"${name}":${json}`).join()}}`);
    }
  }
}
