/**
 * What a backend's main thread and its workers say to each other.
 *
 * A query has one piscina task per thread, and in it one *driver* per fragment. A driver claims slots from a counter
 * that it shares with the fragment's other drivers on this backend. All its input and output, other than reading
 * rowsets, goes through here.
 */
import type { MessagePort } from 'node:worker_threads';
import { ownsItsMemory } from '#shared/buffers';
import type { ErrorData } from '#shared/errors';
import type { AssignedFragment, QueryAssignment, RuntimeFilterData } from '#shared/plan/fragments';
import type { RowsetFile, TargetPartition, TargetTablet, WriteReport, WrittenRowset } from '#shared/plan/load';
import { type Api, Channel, type Envelope, type Handlers } from '#shared/rpc/channel';
import type { Value } from '#shared/types';
import type { SharedBudget } from '../engine/memory-budget.ts';
import type { TakenFrames } from '../exchange/inbox.ts';
import type { LabelledFrames } from '../exchange/parcels.ts';
import type { RowsetFolder } from '../storage/rowset-reader.ts';

export interface DriverTask extends AssignedFragment {
  /** The index in `slots` of the next unclaimed slot. */
  readonly nextSlot: Int32Array;
  /** Unique in the cluster for all time; the ids of new rowsets start with it. */
  readonly name: string;
}

export interface ThreadTask extends RowsetFolder, Pick<QueryAssignment, 'tablets' | 'slotTablets'> {
  readonly drivers: readonly DriverTask[];
  readonly budget: SharedBudget;
  readonly spillDir: string;
  /** Shared with the main thread, which sets it to 1 when the query ends. */
  readonly stopFlag: Int32Array;
  readonly port: MessagePort;
}

/** With the driver's last frames, which so need no message of their own. */
export interface DriverResult extends LabelledFrames {
  readonly write?: WriteReport;
  readonly filters: ReadonlyMap<number, RuntimeFilterData>;
}

export interface HostApi {
  driverEnded(end: DriverResult & { exchangeId: number }): void;
  driverFailed(error: ErrorData): void;
  /** Waits for frames after the first `taken`, or for the exchange's end. */
  takeFrames(request: { exchangeId: number; slot: number; taken: number }): TakenFrames;
  /** The slot's reader wants no more. */
  abandonFrames(request: { exchangeId: number; slot: number }): void;
  /** Answers once the frames are within their receivers' credit. */
  sendFrames(request: LabelledFrames & { exchangeId: number }): void;
  awaitFilter(request: { id: number }): RuntimeFilterData;
  /** The next part of a load's body, or null at its end. */
  readBody(request: { bodyId: number; maxBytes: number }): Uint8Array | null;
  /** Saves the rest of a load's body to a file and gives its path. */
  spoolBody(request: { bodyId: number; maxBytes: number }): string;
  partitionsFor(request: { keys: readonly (readonly Value[])[] }): TargetPartition[];
  takeNumbers(request: { tableId: number; count: number }): bigint;
  storeRowset(request: { tablet: TargetTablet; rowset: RowsetFile; bytes: Uint8Array }): WrittenRowset;
}

export type NoApi = Record<never, never>;

/** A buffer that has its ArrayBuffer to itself moves to the other thread; one from a pool must be copied. */
function transferablesOf(body: unknown): ArrayBuffer[] {
  const { frames = [], bytes } = (body ?? {}) as { frames?: Uint8Array[]; bytes?: unknown };
  const buffers = body instanceof Uint8Array ? [body] : bytes instanceof Uint8Array ? [bytes] : frames;
  return buffers.filter(ownsItsMemory).map(({ buffer }) => buffer as ArrayBuffer);
}

/** A body that is a buffer is given away, and so are a body's `bytes` and `frames`. Closing the port cancels the task. */
export class PortChannel<Remote extends Api<Remote>, Local extends Api<Local>> extends Channel<Remote, Local, never> {
  readonly #port: MessagePort;

  constructor(port: MessagePort, handlers: Handlers<Local>) {
    super(handlers);
    this.#port = port;
    port.on('message', (envelope: Envelope) => this.receive(envelope));
    port.on('close', () => this.close());
  }

  close(): void {
    this.shutDown(new Error('the query has ended'));
    this.#port.close();
  }

  protected transmit(envelope: Envelope): void {
    this.#port.postMessage(envelope, transferablesOf(envelope.body));
  }

  protected onNoticeError(): void {
    this.close();
  }
}
