/**
 * What a backend's main thread and one of its drivers say to each other.
 *
 * A driver is one piscina task. It runs one fragment, claiming slots from a counter that it shares with the
 * fragment's other drivers on this backend. All its input and output, other than reading rowsets, goes through here.
 */
import type { MessagePort } from 'node:worker_threads';
import type { Fragment, OperatorProfile, RuntimeFilterData, TabletScan } from '#shared/plan/fragments';
import type { RowsetFile, TargetTablet, WriteReport, WrittenRowset } from '#shared/plan/load';
import { type Api, Channel, type Envelope, type Handlers } from '#shared/rpc/channel';

export interface DriverTask {
  readonly fragment: Fragment;
  readonly slots: readonly number[];
  /** The index in `slots` of the next unclaimed slot. */
  readonly nextSlot: Int32Array;
  readonly tablets: ReadonlyMap<number, TabletScan>;
  readonly rowsetDir: string;
  /** Unique in the cluster for all time; the ids of new rowsets start with it. */
  readonly name: string;
  readonly memoryLimitBytes: number;
  readonly memoryCounters: BigInt64Array;
  readonly port: MessagePort;
}

export interface DriverResult {
  readonly operators: readonly OperatorProfile[];
  readonly write?: WriteReport;
  readonly filters: ReadonlyMap<number, RuntimeFilterData>;
}

export interface HostApi {
  /** Waits for frames after the first `taken`. No frames means that the exchange has ended. */
  takeFrames(request: { exchangeId: number; slot: number; taken: number }): Uint8Array[];
  /** Answers once the frame is within the receiver's credit. */
  sendFrame(request: { slot: number; rows: number; bytes: Uint8Array }): void;
  awaitFilter(request: { id: number }): RuntimeFilterData;
  /** The next part of a load's body, or null at its end. */
  readBody(request: { bodyId: number; maxBytes: number }): Uint8Array | null;
  /** Saves the rest of a load's body to a file and gives its path. */
  spoolBody(request: { bodyId: number; maxBytes: number }): string;
  storeRowset(request: { tablet: TargetTablet; rowset: RowsetFile; bytes: Uint8Array }): WrittenRowset;
}

export type NoApi = Record<never, never>;

/** A buffer that has its ArrayBuffer to itself moves to the other thread; one from a pool must be copied. */
function transferablesOf(body: unknown): ArrayBuffer[] {
  const candidates: unknown[] = body instanceof Uint8Array ? [body] : Object.values(body ?? {});
  return candidates.flatMap((candidate) =>
    candidate instanceof Uint8Array && candidate.byteLength === candidate.buffer.byteLength
      ? [candidate.buffer as ArrayBuffer]
      : [],
  );
}

/** Buffers at the top level of a message's body are given away, not copied. Closing the port cancels the driver. */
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
