import { deferred, getOrCreate, sumOf } from '#shared/collections';
import { messageOf } from '#shared/errors';
import { FRONTEND_ID, type QueryAssignment, type SpilledFrames } from '#shared/plan/fragments';
import type { RowsetFile, TargetTablet, WrittenRowset } from '#shared/plan/load';
import type { FrameReceiverApi } from '#shared/rpc/api';
import { batchedGrants, CreditWindow } from '#shared/rpc/credit';
import type { RpcSocket } from '#shared/rpc/socket';
import type { TrafficLog } from '#shared/rpc/traffic';
import type { MemoryBudget } from '../engine/memory-budget.ts';
import type { RowsetStore } from '../storage/rowset-store.ts';
import { Inbox } from './inbox.ts';
import { joinFrames, type LabelledFrames, type OutgoingFrame, parcelsOf } from './parcels.ts';
import type { FrontendSocket, PeerSocket, Peers } from './peers.ts';
import { WaitingRoom } from './waiting-room.ts';

/** Where a query's frames and rowsets can go from this backend. */
export interface Destinations {
  readonly backendId: number;
  readonly frontend: FrontendSocket;
  readonly peers: Peers;
  readonly store: RowsetStore;
  readonly spillDir: string;
}

/** Everything that one query sends to and receives from other processes. What stays on this backend is not counted. */
export class QueryLinks {
  readonly #assignment: QueryAssignment;
  readonly #destinations: Destinations;
  readonly #traffic: TrafficLog;
  readonly #room: WaitingRoom;
  readonly #fail: (error: unknown) => void;
  readonly #inboxes = new Map<number, Inbox>();
  readonly #windows = new Map<string, CreditWindow>();
  readonly #grants = new Map<string, (bytes: number) => void>();
  /** The query keeps to one connection per peer: frames lost with it must fail the query, not be skipped. */
  readonly #sockets = new Map<number, Promise<PeerSocket>>();
  readonly #unwatch = new Map<number, () => void>();
  readonly #opened = deferred();
  #keptFrames = 0;
  #isClosed = false;

  constructor(
    assignment: QueryAssignment,
    destinations: Destinations,
    traffic: TrafficLog,
    budget: MemoryBudget,
    fail: (error: unknown) => void,
  ) {
    this.#assignment = assignment;
    this.#destinations = destinations;
    this.#traffic = traffic;
    this.#room = new WaitingRoom(budget);
    this.#fail = fail;
  }

  inbox(exchangeId: number): Inbox {
    return getOrCreate(
      this.#inboxes,
      exchangeId,
      () => new Inbox(this.#assignment.routes.get(exchangeId)!, this.#room, this.#destinations.spillDir),
    );
  }

  /** `grant` returns credit to the frame's sender. */
  accept(
    exchangeId: number,
    senderId: number,
    slots: readonly number[],
    frames: readonly Uint8Array[],
    isLast: boolean,
    grant: (bytes: number) => void,
  ): void {
    if (this.#isClosed) return;
    const inbox = this.inbox(exchangeId);
    const acknowledge = getOrCreate(this.#grants, `${exchangeId} ${senderId}`, () =>
      batchedGrants((granted) => this.#isClosed || grant(granted)),
    );
    for (const [index, slot] of slots.entries()) inbox.put(slot, frames[index]!, acknowledge).catch(this.#fail);
    if (isLast) inbox.endSender();
  }

  window(exchangeId: number, receiverId: number): CreditWindow {
    return getOrCreate(this.#windows, `${exchangeId} ${receiverId}`, () => new CreditWindow());
  }

  /** Resolves once the frames are within their receivers' credit. `isLast` ends this backend's stream after them. */
  async sendFrames(exchangeId: number, { frames, labels }: LabelledFrames, isLast: boolean): Promise<void> {
    if (this.#isClosed) return;
    const { kind, receivers } = this.#assignment.routes.get(exchangeId)!;
    if (kind === 'keep') return this.#keep(exchangeId, frames, isLast);
    const outgoing = labels.map(({ slot, rows }, index) => ({ slot, rows, bytes: frames[index]! }));
    const sent: Promise<void>[] = [];
    for (const receiverId of new Set(receivers)) {
      const parcels = parcelsOf(outgoing.filter(({ slot }) => kind === 'broadcast' || receivers[slot] === receiverId));
      if (isLast && parcels.length === 0) parcels.push([]);
      for (const parcel of parcels)
        sent.push(this.#send(exchangeId, receiverId, parcel, isLast && parcel === parcels.at(-1)));
    }
    await Promise.all(sent);
  }

  /** Writes to every replica. Whether enough of them took it is for the FE to say. */
  async storeRowset(tablet: TargetTablet, rowset: RowsetFile, bytes: Uint8Array): Promise<WrittenRowset> {
    const holders: number[] = [];
    const failures: string[] = [];
    const writeTo = async (backendId: number): Promise<void> => {
      try {
        if (backendId === this.#destinations.backendId) await this.#destinations.store.write(tablet.id, rowset, bytes);
        else {
          const options = { payload: bytes, count: this.#traffic.counter('write', backendId) };
          await (await this.#peer(backendId)).call('writeRowset', { tabletId: tablet.id, rowset }, options);
        }
        holders.push(backendId);
      } catch (error) {
        failures.push(`backend ${backendId}: ${messageOf(error)}`);
      }
    };
    await Promise.all(tablet.backendIds.map(writeTo));
    return { ...rowset, tabletId: tablet.id, holders, failures };
  }

  open(): void {
    this.#opened.resolve();
  }

  close(): void {
    this.#isClosed = true;
    for (const unwatch of this.#unwatch.values()) unwatch();
    for (const inbox of this.#inboxes.values()) inbox.close();
  }

  spilledFrames(): SpilledFrames[] {
    return [...this.#inboxes].flatMap(([exchangeId, { spilledBytes: bytes }]) =>
      bytes > 0 ? { exchangeId, bytes } : [],
    );
  }

  /** A shared result's frames are dealt to the slots that made them here, so that its readers work side by side. */
  async #keep(exchangeId: number, frames: readonly Uint8Array[], isLast: boolean): Promise<void> {
    const { slots } = this.#assignment.fragments.find((fragment) => fragment.exchangeId === exchangeId)!;
    const inbox = this.inbox(exchangeId);
    const stored = frames.map((bytes) => inbox.put(slots[this.#keptFrames++ % slots.length]!, bytes, () => {}));
    if (isLast) inbox.endSender();
    await Promise.all(stored);
  }

  #send(exchangeId: number, receiverId: number, parcel: readonly OutgoingFrame[], isLast: boolean): Promise<void> {
    const { queryId, routes } = this.#assignment;
    const [senderId, window] = [this.#destinations.backendId, this.window(exchangeId, receiverId)];
    const [slots, frames] = [parcel.map(({ slot }) => slot), parcel.map(({ bytes }) => bytes)];
    const lengths = frames.map(({ length }) => length);
    return window.spend(sumOf(lengths, Number), async () => {
      if (receiverId === senderId)
        return this.accept(exchangeId, senderId, slots, frames, isLast, (granted) => window.grant(granted));
      const receiver = await this.#receiver(receiverId);
      if (parcel.length === 0)
        return receiver?.notify(
          'endOfStream',
          { queryId, exchangeId },
          { count: this.#traffic.counter('control', receiverId) },
        );
      const routing = routes.get(exchangeId)!.kind;
      const kind = routing === 'gather' ? 'gather' : 'shuffle';
      const count = this.#traffic.counter(
        kind,
        receiverId,
        exchangeId,
        sumOf(parcel, ({ rows }) => rows),
      );
      receiver?.notify(
        'frames',
        { queryId, exchangeId, senderId, slots, lengths, isLast },
        { payload: joinFrames(frames), freesPayload: routing !== 'broadcast', count },
      );
    });
  }

  #peer(backendId: number): Promise<PeerSocket> {
    const address = this.#assignment.addresses.get(backendId)!;
    return getOrCreate(this.#sockets, backendId, () =>
      this.#destinations.peers.get(backendId, address, this.#traffic.counter('control', backendId)),
    );
  }

  /** Undefined once the query has ended: its counters are reported, so nothing more may be sent. */
  async #receiver(receiverId: number): Promise<Pick<RpcSocket<FrameReceiverApi, never>, 'notify'> | undefined> {
    if (receiverId === FRONTEND_ID) return this.#isClosed ? undefined : this.#destinations.frontend;
    await this.#opened.promise;
    const socket = await this.#peer(receiverId);
    if (this.#isClosed) return undefined;
    getOrCreate(this.#unwatch, receiverId, () => socket.onClose(this.#fail));
    return socket;
  }
}
