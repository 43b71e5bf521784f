/** What a backend is told to run for one query, and what it reports afterwards. */
import type { Value } from '../types.ts';
import type { Column } from './expr.ts';
import type { RowsetFile, TableSink } from './load.ts';
import type { PlanNode, Routing, RuntimeFilterSource } from './nodes.ts';

export interface ExchangeSink {
  readonly kind: 'exchange';
  readonly exchangeId: number;
  readonly routing: Routing;
  readonly runtimeFilters: readonly RuntimeFilterSource[];
}

export type Sink = ExchangeSink | TableSink | { readonly kind: 'result' };

/** A part of the plan that runs without moving rows, and where its rows go. */
export interface Fragment {
  readonly id: number;
  readonly root: PlanNode;
  readonly sink: Sink;
  /** The columns of its frames, in order. One that only routes the rows is not among them. */
  readonly sent: readonly Column[];
}

export interface ScannedRowset extends RowsetFile {
  readonly version: number;
}

export interface TabletScan {
  readonly tabletId: number;
  /** Oldest first. */
  readonly rowsets: readonly ScannedRowset[];
  /** Those of the pending write that the query applies, if it does. */
  readonly pendingRowsets?: readonly ScannedRowset[];
}

export interface ExchangeRoute {
  readonly senders: readonly number[];
  /** The backend of each slot, or for a broadcast each receiving backend. */
  readonly receivers: readonly number[];
  readonly kind: Routing['kind'];
}

export interface BackendAddress {
  readonly host: string;
  readonly rpcPort: number;
}

/** What a backend's main thread knows of a fragment. Only the drivers read the fragment itself. */
export interface AssignedFragment {
  readonly exchangeId: number;
  /** From `packFragment`. */
  readonly packed: Uint8Array;
  readonly slots: readonly number[];
}

/** One backend's share of a query. */
export interface QueryAssignment {
  readonly queryId: string;
  readonly backendId: number;
  readonly memoryLimitBytes: number;
  readonly fragments: readonly AssignedFragment[];
  /** By exchange id. */
  readonly routes: ReadonlyMap<number, ExchangeRoute>;
  /** The tablets that this backend scans, by id. */
  readonly tablets: ReadonlyMap<number, TabletScan>;
  /** By the id of a scan and then by slot, the ids of those tablets. */
  readonly slotTablets: ReadonlyMap<number, ReadonlyMap<number, readonly number[]>>;
  readonly addresses: ReadonlyMap<number, BackendAddress>;
}

/** The exchange id under which result frames go to the FE. */
export const RESULT_EXCHANGE = -1;
export const exchangeIdOf = ({ sink }: Fragment): number =>
  sink.kind === 'exchange' ? sink.exchangeId : RESULT_EXCHANGE;
/** Stands for the FE where a backend id is expected. */
export const FRONTEND_ID = 0;

/** A runtime filter, or one driver's part of it: the keys' hashes while they are few, else a Bloom filter. */
export interface RuntimeFilterData {
  readonly min: Value;
  readonly max: Value;
  readonly hashes: readonly number[];
  readonly bloom?: Uint8Array;
}

export interface OperatorProfile {
  readonly nodeId: number;
  readonly rows: number;
  /** Running time of the operator itself, without its inputs and without waits. */
  readonly timeMs: number;
  /** What it wrote to spill files, if anything. */
  readonly spilledBytes?: number;
}

/** The frames of one exchange that waited for their reader on a backend's disk. */
export interface SpilledFrames {
  readonly exchangeId: number;
  readonly bytes: number;
}

/** `write` is a load's rowsets on their way to replicas. */
export type TrafficKind = 'shuffle' | 'gather' | 'control' | 'write';

/** What one process wrote to the socket of one peer. */
export interface Traffic {
  readonly kind: TrafficKind;
  readonly exchangeId?: number;
  readonly from: number;
  readonly to: number;
  readonly bytes: number;
  readonly rows: number;
}

export interface QueryReport {
  readonly traffic: readonly Traffic[];
  readonly operators: readonly OperatorProfile[];
  readonly peakMemoryBytes: number;
  readonly spilledFrames?: readonly SpilledFrames[];
}

/** The reports of all processes, put together by the FE. */
export interface RunReport extends QueryReport {
  /** Why a part of the query's work is not counted. Every figure is then only a lower bound. */
  readonly incomplete?: string;
}
