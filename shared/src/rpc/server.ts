import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { WebSocket } from 'ws';
import { isClusterMember } from '../net/access.ts';
import { requireLibrary } from '../require-library.ts';
import { MAX_MESSAGE_BYTES } from './socket.ts';

const { WebSocketServer }: typeof import('ws') = requireLibrary('ws');

/** An HTTP server that takes RPC connections from the cluster's own processes. It is not yet listening. */
export function createRpcServer(onConnection: (webSocket: WebSocket, request: IncomingMessage) => void): Server {
  const server = createServer((_, response) =>
    response.writeHead(426).end('This port is for the processes of a Colo cluster.\n'),
  );
  const sockets = new WebSocketServer({ noServer: true, perMessageDeflate: false, maxPayload: MAX_MESSAGE_BYTES });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    if (isClusterMember(request.headers))
      sockets.handleUpgrade(request, socket, head, (webSocket) => onConnection(webSocket, request));
    else socket.end('HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n');
  });
  return server;
}
