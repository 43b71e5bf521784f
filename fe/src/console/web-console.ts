/** The console's routes: the built page, and `ConsoleApi`. */
import { readdir, readFile } from 'node:fs/promises';
import type { HttpBindings } from '@hono/node-server';
import { getConnInfo } from '@hono/node-server/conninfo';
import { type Context, Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { getMimeType } from 'hono/utils/mime';
import { ColoError, refused, toColoError } from '#shared/errors';
import { basicCredentials } from '#shared/net/access';
import { type LauncherApi, LauncherChannel, type NoCalls } from '#shared/process/launcher-channel';
import type { ResultOf } from '#shared/rpc/channel';
import type { Services } from '../statements/services.ts';
import { Fixes } from './apply-fix.ts';
import { tableMap } from './cluster-state.ts';
import { compare, probe } from './compare.ts';
import { designAnswerer } from './design/routes.ts';
import { LiveFeed } from './live-feed.ts';
import type { ConsoleApi } from './protocol.ts';
import { runScript } from './run-script.ts';
import { type Caller, ConsoleSession } from './session.ts';

export interface WebConsole {
  readonly routes: Hono<{ Bindings: HttpBindings }>;
  readonly feed: LiveFeed;
}

type Body = Readonly<Record<string, unknown>>;
type Handlers = {
  [Name in keyof ConsoleApi]: (
    body: Body,
    caller: Caller,
  ) => ResultOf<ConsoleApi[Name]> | Promise<ResultOf<ConsoleApi[Name]>>;
};

const PAGE_FOLDER = new URL('../../console/', import.meta.url);
const SELF = ["'self'"];

function optionalText(body: Body, field: string): string | undefined {
  const value = body[field];
  if (value !== undefined && typeof value !== 'string') throw refused(`The field ${field} must be a string`);
  return value || undefined;
}

function apiHandlers(services: Services, feed: LiveFeed): Handlers {
  const launcher = services.hasLauncher ? new LauncherChannel<LauncherApi, NoCalls>(process, {}) : undefined;
  const fixes = new Fixes(services);
  /** By the `runId` of their request. */
  const sessions = new Map<string | undefined, ConsoleSession>();
  const inSession =
    <T>(work: (session: ConsoleSession, sql: string, body: Body) => Promise<T>) =>
    async (body: Body, caller: Caller): Promise<T> => {
      const fields = ['sql', 'database', 'strategy', 'planner', 'runId'];
      const [sql = '', database, strategy, planner, runId] = fields.map((field) => optionalText(body, field));
      const session = new ConsoleSession(services, caller);
      if (runId) sessions.set(runId, session);
      try {
        if (database) session.enter(database);
        if (strategy) await session.set('colo_join_strategy', strategy);
        if (planner) await session.set('colo_planner', planner);
        return await work(session, sql, body);
      } finally {
        sessions.delete(runId);
        session.close();
      }
    };
  return {
    state: () => services.membership.returned.then(() => feed.state()),
    history: () => services.history.entries.toReversed(),
    sql: inSession(runScript),
    compare: inSession((session, sql, { skipsOthers }) => compare(services, session, sql, skipsOthers === true)),
    probe: inSession((session, sql, { skipsOthers }) => probe(session, sql, skipsOthers === true)),
    fix: inSession((session, sql, { statements }) => fixes.apply(session, sql, statements)),
    cancel: (body) => {
      const session = sessions.get(optionalText(body, 'runId'));
      session?.stop('it was cancelled');
      return { isFound: session !== undefined };
    },
    tableMap: ({ tableId, partitionId }) => tableMap(services.catalog, tableId, partitionId),
    controls: async () => ({ backendIds: launcher ? await launcher.call('backendIds', undefined) : null }),
    drill: async ({ action, id }) => {
      if (!launcher) throw refused('Only a cluster started by colo up or colo demo can stop and start its backends');
      if (action === 'add') return { id: await launcher.call('addBackend', undefined) };
      if ((action !== 'stop' && action !== 'restart') || typeof id !== 'number')
        throw refused('The action must be add, or stop or restart with the id of a backend');
      await launcher.call(`${action}Backend`, { id });
      return { id };
    },
  };
}

function callerOf(context: Context<{ Bindings: HttpBindings }>): Caller {
  const authorization = context.req.header('authorization');
  const gone = new AbortController();
  context.env.outgoing.once('close', () => gone.abort());
  return {
    user: authorization ? basicCredentials(authorization)[0] : 'root',
    address: `${getConnInfo(context).remote.address} (console)`,
    signal: gone.signal,
  };
}

/** A form of another site cannot send this type, whatever its browser says of the origin. */
async function jsonBody({ req }: Context): Promise<Body> {
  const isJson = req.header('content-type')?.startsWith('application/json');
  const body: unknown = isJson ? await req.json().catch(() => undefined) : undefined;
  if (typeof body !== 'object' || body === null)
    throw refused('The body must be a JSON object, sent as application/json');
  return body as Body;
}

export async function openConsole(services: Services): Promise<WebConsole> {
  const feed = new LiveFeed(services);
  const routes = new Hono<{ Bindings: HttpBindings }>()
    .use(
      secureHeaders({
        strictTransportSecurity: false,
        xFrameOptions: 'DENY',
        // With no-referrer, a browser may send its own page's Origin as null.
        referrerPolicy: 'same-origin',
        contentSecurityPolicy: {
          defaultSrc: SELF,
          // The editor writes a style element.
          styleSrc: [...SELF, "'unsafe-inline'"],
          baseUri: ["'none'"],
          frameAncestors: ["'none'"],
        },
      }),
    )
    .onError((error, context) => {
      if (!(error instanceof ColoError)) services.log.error(error, 'a request of the console failed unexpectedly');
      return context.json({ error: toColoError(error).message }, error instanceof ColoError ? 400 : 500);
    });

  // One route for each built file, so that no request names a path. An asset's name has its content's hash.
  const assets = (await readdir(new URL('assets', PAGE_FOLDER))).map((name) => `assets/${name}`);
  for (const file of ['index.html', ...assets]) {
    const isPage = file === 'index.html';
    const content = await readFile(new URL(file, PAGE_FOLDER));
    const headers = {
      'content-type': getMimeType(file) ?? 'text/plain; charset=utf-8',
      'cache-control': isPage ? 'no-cache' : 'private, max-age=31536000, immutable',
    };
    routes.get(isPage ? '/' : `/${file}`, (context) => context.body(content, 200, headers));
  }
  for (const [name, handle] of Object.entries(apiHandlers(services, feed)))
    routes.post(`/api/console/${name}`, async (context) => {
      const caller = callerOf(context);
      return Response.json(await handle(await jsonBody(context), caller));
    });
  const design = designAnswerer(services);
  routes.post('/api/console/design/:task', async (context) => {
    const { signal } = callerOf(context);
    return design(context.req.param('task'), await jsonBody(context), signal);
  });
  return { routes, feed };
}
