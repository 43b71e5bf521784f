import { ColoError, messageOf } from '#shared/errors';
import { hostPort } from '#shared/net/listen';
import type { BackendAddress } from '#shared/plan/fragments';
import type { BackendApi, FrameSenderApi, FrontendApi, PeerApi } from '#shared/rpc/api';
import type { Handlers } from '#shared/rpc/channel';
import type { Link } from '#shared/rpc/link';
import { connect, type RpcSocket } from '#shared/rpc/socket';

export type FrontendSocket = RpcSocket<FrontendApi, BackendApi>;
export type PeerSocket = RpcSocket<PeerApi, FrameSenderApi>;

/** This backend's outgoing connections to the others: one each, opened at first use and shared by all queries. */
export class Peers {
  readonly #handlers: Handlers<FrameSenderApi>;
  readonly #link: Link;
  readonly #connections = new Map<number, { readonly address: string; readonly socket: Promise<PeerSocket> }>();

  constructor(handlers: Handlers<FrameSenderApi>, link: Link) {
    this.#link = link;
    this.#handlers = handlers;
  }

  /** `countHandshake` is called if this opens a new connection. */
  get(
    backendId: number,
    { host, rpcPort }: BackendAddress,
    countHandshake: (bytes: number) => void,
  ): Promise<PeerSocket> {
    const address = hostPort(host, rpcPort);
    const existing = this.#connections.get(backendId);
    if (existing?.address === address) return existing.socket;
    this.drop(backendId);

    const lost = (cause: string): ColoError =>
      new ColoError('backendLost', `Backend ${backendId} at ${address} cannot be reached: ${cause}`, { backendId });
    const forget = (): void => {
      if (this.#connections.get(backendId)?.socket === socket) this.#connections.delete(backendId);
    };
    const socket = connect<PeerApi, FrameSenderApi>(host, rpcPort, this.#handlers).then(
      ({ rpc, handshakeBytes }) => {
        countHandshake(handshakeBytes);
        rpc.lostError = lost;
        rpc.link = this.#link;
        rpc.onClose(forget);
        return rpc;
      },
      (error: unknown) => {
        forget();
        throw lost(messageOf(error));
      },
    );
    this.#connections.set(backendId, { address, socket });
    return socket;
  }

  dropAll(): void {
    for (const backendId of this.#connections.keys()) this.drop(backendId);
  }

  drop(backendId: number): void {
    const connection = this.#connections.get(backendId);
    this.#connections.delete(backendId);
    connection?.socket.then(
      (rpc) => rpc.close('the FE holds it for dead'),
      () => {},
    );
  }
}
