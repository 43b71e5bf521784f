/** A backend's HTTP port. It receives the bodies of Stream Loads; the FE plans and commits them. */
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { messageOf } from '#shared/errors';
import { isAuthorized, isForeignRequest } from '#shared/net/access';
import {
  ACCESS_DENIED,
  createGuardedServer,
  headersOf,
  sendJson,
  servesSecondPhase,
  streamLoadTarget,
} from '#shared/net/http';
import { type Metric, renderMetrics } from '#shared/process/metrics';
import type { FrontendSocket } from './exchange/peers.ts';
import { RequestBody } from './load/request-body.ts';

const BASE_URL = 'http://backend';

/** Adds what only the backend can measure, where Doris's reply has it. */
function withBodyFigures(reply: Record<string, string | number>, body: RequestBody): object {
  const {
    LoadTimeMs,
    BeginTxnTimeMs,
    StreamLoadPutTimeMs,
    WriteDataTimeMs,
    CommitAndPublishTimeMs,
    ErrorURL,
    ...head
  } = reply;
  return {
    ...head,
    LoadBytes: body.receivedBytes,
    ...{ LoadTimeMs, BeginTxnTimeMs, StreamLoadPutTimeMs },
    ReadDataTimeMs: Math.round(body.readMs),
    ...{ WriteDataTimeMs, CommitAndPublishTimeMs, ErrorURL },
  };
}

export function createHttpServer(
  frontend: () => FrontendSocket,
  bodies: Map<number, RequestBody>,
  metrics: () => Metric[],
): Server {
  let nextBodyId = 1;

  async function streamLoad(
    request: IncomingMessage,
    response: ServerResponse,
    database: string,
    table: string,
  ): Promise<void> {
    // Closing the connection under a client that is still sending would reset it before the client reads the reply.
    const stayOpen = (): void => void response.setHeader('connection', 'keep-alive');
    const { expect } = request.headers;
    if (!expect) stayOpen();
    const body = new RequestBody(request, () => {
      stayOpen();
      if (expect) response.writeContinue();
    });
    const bodyId = nextBodyId++;
    const headers = headersOf(request);
    bodies.set(bodyId, body);
    try {
      const socket = frontend();
      const { status, reply } = await socket.call('streamLoad', { database, table, headers, bodyId }).catch((error) => {
        throw new Error(
          `${messageOf(error)}. The load may or may not have been committed: retry it with the same label`,
        );
      });
      sendJson(response, status, status === 200 ? withBodyFigures(reply, body) : reply);
    } finally {
      bodies.delete(bodyId);
      await body.close();
    }
  }

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (isForeignRequest(request))
      return sendJson(response, 403, { status: 'FAILED', msg: 'Requests with a foreign Origin or Host are refused' });
    const target = streamLoadTarget(request);
    if (target) return streamLoad(request, response, ...target);
    if (await servesSecondPhase(request, response, (second) => frontend().call('secondPhase', second))) return;
    if (!URL.canParse(request.url ?? '/', BASE_URL))
      return sendJson(response, 400, { status: 'FAILED', msg: 'The URL is malformed' });
    const url = new URL(request.url ?? '/', BASE_URL);
    if (url.pathname === '/api/health') return sendJson(response, frontend().isClosed ? 503 : 200, { status: 'OK' });
    if (url.pathname === '/metrics') {
      if (!isAuthorized(request.headers.authorization))
        return sendJson(response, 401, { status: 'FAILED', msg: ACCESS_DENIED });
      const { contentType, text } = await renderMetrics(metrics());
      return void response.writeHead(200, { 'content-type': contentType }).end(text);
    }
    const log =
      url.pathname === '/api/_load_error_log' &&
      (await frontend().call('loadErrorLog', { id: url.searchParams.get('file') ?? '' }));
    if (!log)
      return sendJson(response, 404, { status: 'FAILED', msg: `Nothing answers ${request.method} ${url.pathname}` });
    response
      .writeHead(200, { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' })
      .end(log);
  }

  return createGuardedServer(route);
}
