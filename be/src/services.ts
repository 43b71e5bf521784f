import type { Piscina } from 'piscina';
import type { BackendApi, FrontendApi } from '#shared/rpc/api';
import type { RpcSocket } from '#shared/rpc/socket';
import type { Peers } from './exchange/peers.ts';
import type { RequestBody } from './load/request-body.ts';
import type { RowsetStore } from './storage/rowset-store.ts';

export type FrontendSocket = RpcSocket<FrontendApi, BackendApi>;

/** What a running query needs from its backend. */
export interface Services {
  readonly backendId: number;
  readonly frontend: FrontendSocket;
  readonly peers: Peers;
  readonly store: RowsetStore;
  readonly pool: Piscina;
  readonly threads: number;
  /** The bodies of the Stream Load requests that this backend is receiving. */
  readonly bodies: ReadonlyMap<number, RequestBody>;
}
