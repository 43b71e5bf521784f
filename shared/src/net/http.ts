/** What the FE's and the backends' HTTP ports have in common. */
import { createServer, type IncomingMessage, type Server, type ServerOptions, type ServerResponse } from 'node:http';
import { unescape as percentDecoded } from 'node:querystring';
import { messageOf } from '../errors.ts';

export interface HttpReply {
  readonly status: number;
  readonly reply: Record<string, string | number>;
}

export interface SecondPhaseRequest {
  readonly database: string;
  readonly headers: ReadonlyMap<string, string>;
}

export const ACCESS_DENIED = 'Access denied: wrong user or password';
const STREAM_LOAD_PATH = /^\/api\/([^/?]+)\/([^/?]+)\/_stream_load\/?(?:\?|$)/;
const SECOND_PHASE_PATH = /^\/api\/([^/?]+)(?:\/[^/?]+)?\/_stream_load_2pc\/?(?:\?|$)/;

/** The database and the table, if the request is a Stream Load. A `%` that starts no escape stands for itself. */
export function streamLoadTarget({ method, url = '' }: IncomingMessage): [database: string, table: string] | undefined {
  const match = method === 'PUT' ? STREAM_LOAD_PATH.exec(url) : null;
  return match ? [percentDecoded(match[1]!), percentDecoded(match[2]!)] : undefined;
}

/** Node reads header bytes as Latin-1; clients send names and separators in UTF-8. */
export const headersOf = ({ headers }: IncomingMessage): Map<string, string> =>
  new Map(Object.entries(headers).map(([name, value]) => [name, Buffer.from(String(value), 'latin1').toString()]));

/** Answers the request with what `end` gives, if it is for the second phase of a load. */
export async function servesSecondPhase(
  request: IncomingMessage,
  response: ServerResponse,
  end: (request: SecondPhaseRequest) => Promise<HttpReply>,
): Promise<boolean> {
  const match = request.method === 'PUT' ? SECOND_PHASE_PATH.exec(request.url ?? '') : null;
  if (!match) return false;
  if (request.headers.expect) response.writeContinue();
  request.resume();
  const { status, reply } = await end({ database: percentDecoded(match[1]!), headers: headersOf(request) });
  sendJson(response, status, reply);
  return true;
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  const challenge = status === 401 ? { 'www-authenticate': 'Basic realm="colo"' } : {};
  response
    .writeHead(status, { 'content-type': 'application/json', ...challenge })
    .end(`${JSON.stringify(body, null, 4)}\n`);
}

/** A server in which a failure of `route` costs one request, and never the process. `route` answers `Expect` itself. */
export function createGuardedServer(
  route: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
  options: ServerOptions = {},
): Server {
  const handle = (request: IncomingMessage, response: ServerResponse): void => {
    route(request, response)
      .catch((error) => sendJson(response, 503, { Status: 'Fail', Message: messageOf(error) }))
      // Another reply has begun, and must not pass for a whole one.
      .catch(() => response.destroy());
  };
  // A load's own `timeout` header bounds it, not Node's five minutes.
  const server = createServer({ ...options, requestTimeout: 0 }, handle).on('checkContinue', handle);
  // Node would silently drop the headers beyond a count. Their size is bounded anyway.
  server.maxHeadersCount = 0;
  return server;
}
