/** A Stream Load client. It asks before it sends, as Doris requires, so a redirect usually comes before the body. */
import { type IncomingMessage, request } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { messageOf, refused } from '#shared/errors';
import { basicAuthorization } from '#shared/net/access';
import { hostPort } from '#shared/net/listen';
import type { Endpoint } from './sql-client.ts';

export interface LoadReply {
  readonly Status: string;
  readonly Message: string;
  readonly NumberLoadedRows: number;
  readonly NumberFilteredRows: number;
  readonly ErrorURL?: string;
}

/** After a Publish Timeout the rows are safe, and become visible later. */
export const isCommitted = ({ Status }: LoadReply): boolean => Status === 'Success' || Status === 'Publish Timeout';

type Chunks = AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;

/** A function's chunks can be sent again, if a server or proxy asks for them and only then redirects. */
type Body = Chunks | (() => Chunks);

function readOnce(chunks: Chunks): () => Chunks {
  let isRead = false;
  return async function* () {
    if (isRead) throw refused('Stream Load was redirected after it had begun to send');
    isRead = true;
    yield* chunks;
  };
}

const MAX_REDIRECTS = 3;

/** If the body throws, the connection is cut, so that nothing is loaded, and that error is the result. */
function put(url: URL, headers: Record<string, string>, read: () => Chunks): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method: 'PUT', headers, agent: false }, resolve);
    // With `expect`, Node writes the head in the socket's default encoding, which would encode those bytes again.
    outgoing.on('socket', (socket) => socket.setDefaultEncoding('latin1'));
    outgoing.on('error', (error) => reject(refused(`Stream Load to ${url.host} failed: ${messageOf(error)}`)));
    outgoing.on('continue', () => {
      const source = Readable.from(read(), { objectMode: false }).on('error', (error) => {
        reject(error);
        outgoing.destroy();
      });
      source.pipe(outgoing.on('close', () => source.destroy()));
    });
  });
}

export async function streamLoad(
  endpoint: Endpoint,
  database: string,
  table: string,
  options: Record<string, string>,
  body: Body,
): Promise<LoadReply> {
  const authorization = basicAuthorization(endpoint.user);
  // Node takes only Latin-1 in a header, so each byte of the UTF-8 goes as one character.
  const encoded = Object.entries(options).map(([name, value]) => [name, Buffer.from(value).toString('latin1')]);
  const headers = { ...Object.fromEntries(encoded), authorization, expect: '100-continue' };
  let url = new URL(
    `http://${hostPort(endpoint.host, endpoint.httpPort)}/api/${encodeURIComponent(database)}/${encodeURIComponent(table)}/_stream_load`,
  );
  const read = typeof body === 'function' ? body : readOnce(body);
  for (let redirects = 0; ; redirects++) {
    const response = await put(url, headers, read);
    const replyText = await text(response);
    response.socket?.destroy();
    if (response.statusCode !== 307 || redirects === MAX_REDIRECTS) return parseReply(replyText, response.statusCode);
    url = new URL(response.headers.location!);
  }
}

function parseReply(replyText: string, statusCode: number | undefined): LoadReply {
  let reply: Partial<LoadReply> & { msg?: string } = {};
  try {
    reply = JSON.parse(replyText);
  } catch {
    // Reported below, with the text.
  }
  if (reply.Status === undefined)
    throw refused(`Stream Load was refused (HTTP ${statusCode}): ${reply.msg ?? replyText.slice(0, 200)}`);
  return reply as LoadReply;
}
