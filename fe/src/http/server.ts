/** The FE's HTTP port. */
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { availableBackends } from '#compiler/cluster/view';
import { refused } from '#shared/errors';
import { basicCredentials, isAuthorized, isForeignRequest } from '#shared/net/access';
import { ACCESS_DENIED, createGuardedServer, sendJson, servesSecondPhase, streamLoadTarget } from '#shared/net/http';
import { hostPort } from '#shared/net/listen';
import { renderMetrics } from '#shared/process/metrics';
import { formatBytes } from '#shared/values/format';
import { ConsoleGate, ConsoleRequest } from '../console/gate.ts';
import type { Services } from '../statements/services.ts';
import { colocateRoutes, success } from './colocate-routes.ts';
import { connectorRoutes } from './connector-routes.ts';
import { frontendMetrics } from './metrics.ts';
import { passOn } from './pass-on.ts';
import { secondPhase } from './second-phase.ts';
import type { StreamLoads } from './stream-load.ts';

const MAX_JSON_BODY_BYTES = 1024 * 1024;
/** A schema with its statistics takes some kilobytes for each table. */
const MAX_DESIGN_BODY_BYTES = 16 * 1024 * 1024;

/** Reads the body to its end first, or a client that is still sending might never see the reply. */
async function refuseLargeBody({ req }: Context, maxSize: number): Promise<never> {
  if (!req.raw.body!.locked) await req.raw.body!.pipeTo(new WritableStream());
  throw refused(`The request is larger than the limit of ${formatBytes(maxSize)}`);
}

const limitBody: MiddlewareHandler = (context, next) => {
  const maxSize = context.req.path.startsWith('/api/console/design/') ? MAX_DESIGN_BODY_BYTES : MAX_JSON_BODY_BYTES;
  return bodyLimit({ maxSize, onError: () => refuseLargeBody(context, maxSize) })(context, next);
};

function routes(services: Services, loads: StreamLoads, gate: ConsoleGate): Hono {
  const { catalog, membership } = services;
  return new Hono()
    .get('/api/health', (context) =>
      catalog.staleness
        ? context.json({ msg: 'Error', code: 1, data: catalog.staleness.message, count: 0 }, 503)
        : success(context, {
            online_backend_num: membership.aliveIds().length,
            total_backend_num: catalog.knownBackends().length,
          }),
    )
    .get('/api/_load_error_log', (context) => {
      const log = loads.errorLog(context.req.query('file') ?? '');
      return log === undefined ? context.notFound() : context.text(log, 200, { 'x-content-type-options': 'nosniff' });
    })
    .use(async (context, next) => {
      if (isAuthorized(context.req.header('authorization'))) return next();
      // With a challenge, the browser would prompt for each request that an open console makes.
      if (context.req.header('x-requested-with') !== 'colo-console')
        context.header('www-authenticate', 'Basic realm="colo"');
      return context.json({ msg: 'Unauthorized', code: 401, data: ACCESS_DENIED, count: 0 }, 401);
    })
    .use(limitBody)
    .get('/metrics', async (context) => {
      const { contentType, text } = await renderMetrics(frontendMetrics(services));
      return context.body(text, 200, { 'content-type': contentType });
    })
    .route('/api/colocate', colocateRoutes(services))
    .route('/api', connectorRoutes(services))
    .route('/', gate.routes())
    .notFound((context) =>
      context.json(
        { msg: 'Not Found', code: 404, data: `Nothing answers ${context.req.method} ${context.req.path}`, count: 0 },
        404,
      ),
    )
    .onError((error, context) => context.json({ msg: 'Error', code: 1, data: error.message, count: 0 }, 400));
}

export function createHttpServer(services: Services, loads: StreamLoads): Server {
  const { catalog, config, membership } = services;
  const gate = new ConsoleGate(services);
  const listener = getRequestListener(routes(services, loads, gate).fetch);
  let turn = 0;

  const handle = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { authorization, expect } = request.headers;
    if (isForeignRequest(request))
      return sendJson(response, 403, { status: 'FAILED', msg: 'Requests with a foreign Origin or Host are refused' });
    if (!streamLoadTarget(request)) {
      if (await servesSecondPhase(request, response, (second) => secondPhase(services, second))) return;
      if (expect) response.writeContinue();
      return listener(request, response);
    }
    // Without Expect the body is already on its way, and closing under it would cost the client the reply.
    if (!expect) response.setHeader('connection', 'keep-alive');
    if (!isAuthorized(authorization)) return sendJson(response, 401, { status: 'FAILED', msg: ACCESS_DENIED });
    await membership.returned;
    const backendIds = availableBackends(membership.view());
    const backend = catalog.backends.get(backendIds[turn++ % backendIds.length]!);
    if (!backend)
      return sendJson(response, 200, { status: 'FAILED', msg: catalog.staleness?.message ?? 'No backend is alive' });
    if (!expect || !config.colo_stream_load_redirect) return passOn(request, response, backend.host, backend.httpPort);
    const credentials = authorization ? `${basicCredentials(authorization).map(encodeURIComponent).join(':')}@` : '';
    response
      .writeHead(307, {
        location: `http://${credentials}${hostPort(backend.host, backend.httpPort)}${request.url}`,
        'content-length': 0,
      })
      .end();
  };
  return createGuardedServer(handle, { IncomingMessage: ConsoleRequest }).on('upgrade', (request, socket, head) =>
    gate.upgrade(request, socket, head),
  );
}
