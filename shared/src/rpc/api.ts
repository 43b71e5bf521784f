/** Every message between the processes of a cluster. Frames and rowsets travel as a message's payload. */
import type { ErrorData } from '../errors.ts';
import type { HttpReply, SecondPhaseRequest } from '../net/http.ts';
import type {
  BackendAddress,
  QueryAssignment,
  QueryReport,
  RuntimeFilterData,
  TrafficKind,
} from '../plan/fragments.ts';
import type { RowsetFile, TargetPartition, WriteReport } from '../plan/load.ts';
import type { Value } from '../types.ts';
import type { LinkSettings } from './link.ts';

export interface RowsetRef {
  readonly tabletId: number;
  readonly rowsetId: string;
}

export interface StoredRowset extends RowsetRef {
  /** Of the file as it was last read; left out until then. */
  readonly checksum?: number;
}

export interface TrashedRowset extends StoredRowset {
  readonly bytes: number;
  /** For how long it has been in the trash. */
  readonly ageMs: number;
}

export interface Inventory {
  readonly files: readonly StoredRowset[];
  readonly trash: readonly TrashedRowset[];
}

export interface Removals {
  readonly deleted: readonly RowsetRef[];
  readonly trashed: readonly RowsetRef[];
  /** Deleted from the trash. */
  readonly purged: readonly RowsetRef[];
}

/** One change in a catalog's history: the FE process that made it, and how many that process had made by then. */
export interface CatalogPosition {
  readonly runId: string;
  readonly changeCount: number;
  readonly atMs: number;
}

export interface Registration {
  /** Made up by the backend before it first registers, so that a crash in between creates no second backend. */
  readonly instanceId: string;
  readonly clusterId?: string;
  /** The latest that an FE has told this backend of. */
  readonly catalogPosition?: CatalogPosition;
  /** Left out, the FE uses the address that the backend connects from. */
  readonly host?: string;
  readonly rpcPort: number;
  readonly httpPort: number;
  readonly threads: number;
  readonly version: string;
  readonly startedAtMs: number;
}

export interface Heartbeat {
  readonly runningQueries: number;
  readonly queryMemoryBytes: number;
  readonly residentBytes: number;
  /** Since the backend started. */
  readonly sentBytes: Readonly<Record<TrafficKind, number>>;
}

export interface StreamRef {
  readonly queryId: string;
  readonly exchangeId: number;
}

export interface StreamLoadRequest {
  readonly database: string;
  readonly table: string;
  readonly headers: ReadonlyMap<string, string>;
  readonly bodyId: number;
}

/** What the receiver of an exchange's frames offers. */
export interface FrameReceiverApi {
  /** The payload is the frames, one after another. `isLast` stands for an `endOfStream` that would follow. */
  frames(frames: StreamRef & { senderId: number; slots: number[]; lengths: number[]; isLast: boolean }): void;
  endOfStream(stream: StreamRef): void;
}

/** What the sender of an exchange's frames offers. */
export interface FrameSenderApi {
  credit(grant: StreamRef & { receiverId: number; bytes: number }): void;
}

/** Served by the FE, to backends. */
export interface FrontendApi extends FrameReceiverApi {
  register(registration: Registration): { backendId: number; clusterId: string };
  /** Answers once the files that the backend has brought along count as replicas. */
  checkFiles(request: undefined): void;
  /** Answers with the time until the next one. */
  heartbeat(heartbeat: Heartbeat): { intervalMs: number };
  queryFailed(failure: { queryId: string; error: ErrorData }): void;
  tableWritten(written: { queryId: string; report: WriteReport }): void;
  /** Answers with the partitions of these keys, new or not. A new one becomes visible with the write's rows. */
  partitionsFor(request: { queryId: string; keys: readonly (readonly Value[])[] }): TargetPartition[];
  /** Answers with the first of so many AUTO_INCREMENT numbers in a row, which nobody else will get. */
  takeNumbers(request: { tableId: number; count: number }): bigint;
  filterPart(part: { queryId: string; id: number; data: RuntimeFilterData }): void;
  /** Runs a load whose body waits on the calling backend, and answers with the HTTP reply. */
  streamLoad(request: StreamLoadRequest): HttpReply;
  /** Commits or aborts a load of two phases. */
  secondPhase(request: SecondPhaseRequest): HttpReply;
  loadErrorLog(request: { id: string }): string | undefined;
}

/** Served by a backend, to the FE. */
export interface BackendApi extends FrameSenderApi {
  /** The work begins at once, but nothing goes to another backend yet. */
  start(assignment: QueryAssignment): void;
  /** Sent once every backend has started, so that no frame arrives before its plan. */
  openLinks(query: { queryId: string }): void;
  /** Stops whatever still runs, frees the query's memory and reports. A query that is not known has no report. */
  finish(query: { queryId: string }): QueryReport | undefined;
  filter(filter: { queryId: string; id: number; data: RuntimeFilterData }): void;
  setLink(settings: LinkSettings): void;
  /** Ends the connection to a backend that the FE holds for dead, so that nothing waits on it. */
  peerLost(peer: { backendId: number }): void;
  /** Answers with the bytes that the copy took on the socket. */
  copyRowset(copy: { tabletId: number; rowset: RowsetFile; sourceId: number; source: BackendAddress }): number;
  /** It comes before any removal that follows from that change. */
  notePosition(note: { position?: CatalogPosition }): void;
  listRowsets(request: undefined): Inventory;
  /** Answers with the ids of those that it has with the right checksum. They are then out of the trash. */
  recoverRowsets(wanted: readonly Required<StoredRowset>[]): string[];
  removeRowsets(removals: Removals): void;
  emptyTrash(request: undefined): void;
}

/** Served by a backend, to other backends. */
export interface PeerApi extends FrameReceiverApi {
  writeRowset(write: { tabletId: number; rowset: RowsetFile }): void;
  readRowset(read: { tabletId: number; rowset: RowsetFile }): Uint8Array;
}
