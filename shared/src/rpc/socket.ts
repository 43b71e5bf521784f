/**
 * RPC over a WebSocket, with every byte accounted for.
 *
 * A message is a msgpackr envelope. A payload follows as a message of its own, so that it arrives in a buffer that
 * can be handed to another thread without a copy.
 */
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { freeBuffer } from '../buffers.ts';
import { sumOf } from '../collections.ts';
import { ColoError, messageOf } from '../errors.ts';
import { clusterAuthorization } from '../net/access.ts';
import { hostPort } from '../net/listen.ts';
import { requireLibrary } from '../require-library.ts';
import { type Api, Channel, type Envelope, type Handlers } from './channel.ts';
import { decode, encode } from './codec.ts';
import type { Link } from './link.ts';

const { WebSocket }: typeof import('ws') = requireLibrary('ws');
type WebSocket = InstanceType<typeof WebSocket>;

export const MAX_MESSAGE_BYTES = 1024 * 1024 * 1024;
const CONNECT_TIMEOUT_MS = 5000;

export interface SendOptions {
  readonly payload?: Uint8Array;
  /** Nobody else has the payload, so it is freed once it has been written. */
  readonly freesPayload?: boolean;
  /** Told how many bytes the message took on the socket and, for a call, how many its reply took. */
  readonly count?: (bytes: number) => void;
  /** Goes past whatever waits for the link. */
  readonly isUrgent?: boolean;
}

type WireEnvelope = Envelope & { readonly hasPayload?: boolean };

function decodeEnvelope(message: Buffer): WireEnvelope {
  const envelope = decode(message);
  if (typeof envelope !== 'object' || envelope === null) throw new Error('the envelope is not an object');
  return envelope;
}

/** The length of the one WebSocket frame that carries a message. Frames to a server have a 4-byte mask. */
function frameBytes(length: number, isMasked: boolean): number {
  return length + (length < 126 ? 2 : length < 65_536 ? 4 : 10) + (isMasked ? 4 : 0);
}

/** The addresses of a connection's two ends, without their ports. */
export const routeOf = (socket: Socket): string => `${socket.localAddress} ${socket.remoteAddress}`;

export class RpcSocket<Remote extends Api<Remote>, Local extends Api<Local>> extends Channel<
  Remote,
  Local,
  SendOptions
> {
  readonly #webSocket: WebSocket;
  readonly #socket: Socket;
  readonly #isServer: boolean;
  readonly #replyCounters = new Map<number, (bytes: number) => void>();
  readonly #closeListeners = new Set<(error: Error) => void>();
  /** What has been read from the socket since the chunk in which the last message ended. */
  readonly #chunks: Buffer[] = [];
  readonly route: string;
  #closeError: Error | undefined;
  #awaitingPayload: WireEnvelope | undefined;
  /** Paces what is sent. */
  link: Link | undefined;
  /** What open calls fail with when the connection ends. */
  lostError = (cause: string): Error => new ColoError('backendLost', `The connection was lost: ${cause}`);

  constructor(webSocket: WebSocket, socket: Socket, handlers: Handlers<Local>, isServer: boolean) {
    super(handlers);
    this.#webSocket = webSocket;
    this.#socket = socket;
    this.route = routeOf(socket);
    this.#isServer = isServer;
    // Without compression, ws gives a chunk's messages at once, so a message always ends in the latest chunk.
    socket.prependListener('data', (chunk: Buffer) => this.#chunks.push(chunk));
    webSocket.on('message', (message: Buffer) => {
      try {
        this.#onMessage(message);
        while (this.#chunks.length > 1) freeBuffer(this.#chunks.shift()!);
      } catch (error) {
        this.close(`a message could not be read (${messageOf(error)})`);
      }
    });
    webSocket.on('error', (error) => this.close(error.message));
    webSocket.on('close', () => this.close('the peer closed it'));
  }

  /** Calls `listener` when the connection ends, or now if it has. Returns a function that removes the listener. */
  onClose(listener: (error: Error) => void): () => void {
    if (this.#closeError) listener(this.#closeError);
    else this.#closeListeners.add(listener);
    return () => this.#closeListeners.delete(listener);
  }

  get remoteAddress(): string {
    return (this.#socket.remoteAddress ?? '').replace(/^::ffff:/, '');
  }

  close(cause: string): void {
    if (this.#closeError) return;
    this.#closeError = this.lostError(cause);
    this.shutDown(this.#closeError);
    this.#socket.uncork();
    this.#webSocket.terminate();
    for (const listener of this.#closeListeners) listener(this.#closeError);
  }

  #onMessage(message: Buffer): void {
    const awaiting = this.#awaitingPayload;
    const envelope = awaiting ?? decodeEnvelope(message);
    this.#awaitingPayload = !awaiting && envelope.hasPayload ? envelope : undefined;
    if (this.#awaitingPayload) return;
    if (envelope.method === undefined) {
      this.#replyCounters.get(envelope.id!)?.(frameBytes(message.length, this.#isServer));
      this.#replyCounters.delete(envelope.id!);
    }
    const isInChunk = this.#chunks.some(({ buffer }) => buffer === message.buffer);
    this.receive(envelope, awaiting && (isInChunk ? new Uint8Array(message) : message));
  }

  protected transmit(envelope: Envelope, { payload, freesPayload, count, isUrgent }: SendOptions = {}): void {
    const messages = payload ? [encode({ ...envelope, hasPayload: true }), payload] : [encode(envelope)];
    if (count && envelope.id !== undefined) this.#replyCounters.set(envelope.id, count);
    const onWritten = payload && freesPayload ? () => freeBuffer(payload) : undefined;
    if (!this.link || this.link.isOff || isUrgent) {
      const bytes = this.#write(messages, onWritten);
      count?.(bytes);
      return;
    }
    // Counted as it joins the queue, like any write: its query may have reported by the time that it leaves.
    const bytes = sumOf(messages, ({ length }) => frameBytes(length, !this.#isServer));
    count?.(bytes);
    this.link.send(bytes, () => this.isClosed || this.#write(messages, onWritten));
  }

  /** Returns the bytes that the messages took on the socket. */
  #write(messages: readonly Uint8Array[], onWritten?: () => void): number {
    // Without compression ws writes at once, and bytesWritten includes what is still queued.
    const before = this.#socket.bytesWritten;
    if (this.#socket.writableCorked === 0) {
      // A write wakes another process, so all that one turn of the event loop sends goes out together.
      this.#socket.cork();
      setImmediate(() => this.#socket.uncork());
    }
    for (const message of messages)
      this.#webSocket.send(message, { binary: true }, message === messages.at(-1) ? onWritten : undefined);
    return this.#socket.bytesWritten - before;
  }

  protected onNoticeError(error: unknown): void {
    this.close(`a notice failed (${messageOf(error)})`);
  }
}

/**
 * Resolves with the open connection and the bytes that its handshake took in both directions. A peer that refuses the
 * cluster's token gives `accessDenied`.
 */
export function connect<Remote extends Api<Remote>, Local extends Api<Local>>(
  host: string,
  port: number,
  handlers: Handlers<Local>,
): Promise<{ rpc: RpcSocket<Remote, Local>; handshakeBytes: number }> {
  return new Promise((resolve, reject) => {
    const webSocket = new WebSocket(`ws://${hostPort(host, port)}/rpc`, {
      perMessageDeflate: false,
      maxPayload: MAX_MESSAGE_BYTES,
      handshakeTimeout: CONNECT_TIMEOUT_MS,
      headers: { authorization: clusterAuthorization() },
      // Masking guards browsers' proxies and costs a pass over every byte; ws skips it for a zero mask.
      generateMask: (mask: Buffer) => mask.fill(0),
    });
    webSocket.on('error', reject);
    webSocket.once('unexpected-response', (_, { statusCode }) => {
      const kind = statusCode === 401 ? 'accessDenied' : 'backendLost';
      reject(new ColoError(kind, `the connection was answered with HTTP status ${statusCode}`));
      webSocket.terminate();
    });
    webSocket.once('upgrade', ({ socket }: IncomingMessage) => {
      webSocket.once('open', () => {
        resolve({
          rpc: new RpcSocket(webSocket, socket, handlers, false),
          handshakeBytes: socket.bytesWritten + socket.bytesRead,
        });
      });
    });
  });
}
