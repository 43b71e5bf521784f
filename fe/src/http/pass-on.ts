/** Passes a Stream Load on, for a client that cannot follow a redirect with its body, or cannot reach the backends. */
import { request as httpRequest, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { messageOf } from '#shared/errors';
import { sendJson } from '#shared/net/http';

/** These describe one connection. Node throws for some that do not fit the next, such as `trailer` beside a length. */
const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;

/** The connection stays open, since closing it under a sender would cost that sender the reply. */
function forNextHop(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const kept = Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name));
  return { ...Object.fromEntries(kept), connection: 'keep-alive' };
}

export function passOn(request: IncomingMessage, response: ServerResponse, host: string, port: number): void {
  // The client left while the FE waited for its backends, so no event would end the load.
  if (request.socket.destroyed) return;
  // Host and Origin name the FE, and would be foreign to the backend.
  const { expect, host: clientsHost, origin: _origin, ...headers } = forNextHop(request.headers);
  // The reply's ErrorURL must be one that the client can reach.
  if (clientsHost) headers['x-forwarded-host'] = clientsHost;
  // Node undoes only the chunking, so any other coding is still on the body.
  const coding = request.headers['transfer-encoding'];
  if (coding) headers['transfer-encoding'] = coding;
  const upstream = httpRequest({ host, port, method: 'PUT', path: request.url, headers, agent: false }, (reply) => {
    request.unpipe(upstream).resume();
    reply.on('error', () => response.destroy()).pipe(response.writeHead(reply.statusCode!, forNextHop(reply.headers)));
  });
  upstream.on('error', (error) => {
    request.resume();
    if (!response.headersSent)
      sendJson(response, 503, {
        Status: 'Fail',
        Message: `The backend was lost (${messageOf(error)}). The load may or may not have been committed: retry it with the same label`,
      });
  });
  response.on('close', () => upstream.destroy());
  // A response that waits behind another on its connection is not told when that closes.
  request.on('close', () => request.readableEnded || upstream.destroy());
  if (expect) response.writeContinue();
  request.pipe(upstream);
}
