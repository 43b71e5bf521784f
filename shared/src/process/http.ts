/** What the FE's and the backends' HTTP ports have in common. */
import type { IncomingMessage, ServerResponse } from 'node:http';

export const ACCESS_DENIED = 'Access denied: wrong user or password';
const STREAM_LOAD_PATH = /^\/api\/([^/?]+)\/([^/?]+)\/_stream_load\/?(?:\?|$)/;

/** The database and the table, still percent-encoded, if the request is a Stream Load. */
export function streamLoadTarget({ method, url = '' }: IncomingMessage): [database: string, table: string] | undefined {
  const match = method === 'PUT' ? STREAM_LOAD_PATH.exec(url) : null;
  return match ? [match[1]!, match[2]!] : undefined;
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  const challenge = status === 401 ? { 'www-authenticate': 'Basic realm="colo"' } : {};
  response
    .writeHead(status, { 'content-type': 'application/json', ...challenge })
    .end(`${JSON.stringify(body, null, 4)}\n`);
}
