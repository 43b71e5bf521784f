/** What the FE and the console's page send each other, as JSON. The page imports these types and nothing else of the FE. */
import type { Fix, JoinStrategy } from '#shared/plan/nodes';
import type { HistoryEntry, RunSummary } from '../statements/history-entry.ts';

export type { HistoryEntry, RunSummary };

export interface BackendState {
  readonly id: number;
  readonly address: string;
  readonly state: 'alive' | 'dead' | 'decommissioning';
  /** For a dead one: the seconds until its buckets may go to others. */
  readonly graceSeconds?: number;
  readonly tablets: number;
  readonly rows: number;
  readonly bytes: number;
  readonly copiedBytes: number;
}

export interface ReplicaState {
  readonly backendId: number;
  /** `incomplete` belongs here and lacks rowsets; `leaving` has files here and belongs elsewhere. */
  readonly state: 'complete' | 'incomplete' | 'leaving';
}

export interface BucketState {
  /** Stored in one replica, over all partitions of the group's live tables. */
  readonly rows: number;
  readonly bytes: number;
  readonly replicas: readonly ReplicaState[];
}

export interface TableState {
  readonly id: number;
  /** With its database. */
  readonly name: string;
  readonly bucketColumns: readonly string[];
  readonly rows: number;
  readonly isDropped: boolean;
}

export interface GroupState {
  readonly id: number;
  readonly name: string;
  /** Left out for a global group. */
  readonly database?: string;
  readonly bucketTypes: readonly string[];
  readonly replicaCount: number;
  readonly isStable: boolean;
  readonly message: string;
  readonly tables: readonly TableState[];
  readonly buckets: readonly BucketState[];
  /** A write that changes no answer and that a dead replica would miss, if a table allows one. */
  readonly missedWrite?: string;
}

export interface ClusterState {
  readonly backends: readonly BackendState[];
  readonly groups: readonly GroupState[];
  readonly ungroupedTables: readonly TableState[];
  readonly linkMbps: number;
  readonly linkLatencyMs: number;
  readonly relocateDelaySeconds: number;
}

export interface Example {
  readonly title: string;
  readonly sql: string;
  readonly isJoin: boolean;
}

export interface DatabaseSchema {
  readonly name: string;
  /** Column names by table. */
  readonly tables: Readonly<Record<string, readonly string[]>>;
  readonly examples: readonly Example[];
}

/** The socket's first message has all of this, and each later one the parts that have changed. */
export interface LiveState {
  readonly version: string;

  readonly cluster: ClusterState;
  readonly databases: readonly DatabaseSchema[];
  /** The newest entry's id, so that the History page knows when to ask again. */
  readonly lastQueryId: number;
}

/** What one process sent another. The FE's id is 0. */
export interface Flow {
  readonly from: number;
  readonly to: number;
  readonly bytes: number;
  readonly rows: number;
}

export interface JoinVerdict {
  readonly tables: string;
  readonly strategy: JoinStrategy;
  readonly refusal?: Fix & { readonly reason: string };
}

export interface Operator {
  readonly id: number;
  readonly title: string;
  readonly subject: string;
  /** EXPLAIN's lines. */
  readonly details: readonly string[];
  readonly inputIds: readonly number[];
  readonly rows: number;
  /** Left out for the sink, which is not timed. */
  readonly timeMs?: number;
  readonly strategy?: JoinStrategy;
  /** Set for an exchange and for the sink. */
  readonly sent?: { readonly isShuffle: boolean; readonly flows: readonly Flow[] };
}

export interface SqlRequest {
  readonly sql: string;
  readonly database?: string;
  readonly strategy?: string;
}

export interface StatementResult {
  readonly sql: string;
  readonly error?: string;
  /** Left out for a statement without a result set. */
  readonly columns?: readonly { readonly name: string; readonly type: string; readonly isNumeric: boolean }[];
  /** The first ones only. */
  readonly rows: readonly (readonly (string | null)[])[];
  /** All that it returned or, without columns, wrote. */
  readonly rowCount: number;
  readonly warnings: readonly string[];
  readonly run?: RunSummary & { readonly operators: readonly Operator[]; readonly joins: readonly JoinVerdict[] };
}

export interface SqlReply {
  /** The last ones, if the script was long. A failed one ends it. */
  readonly results: readonly StatementResult[];
  readonly statementCount: number;
  /** The session's, at the script's end. */
  readonly database?: string;
}

export interface Trial extends RunSummary {
  /** The value of `colo_join_strategy`. */
  readonly setting: string;
  /** The part of `shuffleBytes` that fed a join, and not a GROUP BY, say. */
  readonly joinBytes: number;
  readonly flows: readonly Flow[];
}

export interface Comparison {
  /** Each is the run of its setting that took the median time. */
  readonly trials: readonly Trial[];
  readonly skipped: readonly { readonly setting: string; readonly reason: string }[];
  /** As the planner chooses by itself. */
  readonly joins: readonly JoinVerdict[];
  readonly rounds: number;
  readonly rowCount: number;
  readonly areAnswersEqual: boolean;
  readonly backendIds: readonly number[];
  readonly linkMbps: number;
  readonly linkLatencyMs: number;
}

export type DrillAction = { readonly action: 'stop' | 'restart'; readonly id: number } | { readonly action: 'add' };

/** The routes under `/api/console/`. Each takes a POST of JSON, and answers a failure with `{ error }`. */
export interface ConsoleApi {
  state(request: object): LiveState;
  /** Newest first. */
  history(request: object): HistoryEntry[];
  sql(request: SqlRequest): SqlReply;
  compare(request: SqlRequest): Comparison;
  /** Runs one SELECT, and leaves it out of the history. */
  probe(request: SqlRequest): RunSummary;
  /** The backends that `drill` can stop and restart; null if no launcher started this FE. */
  controls(request: object): { backendIds: number[] | null };
  drill(request: DrillAction): { id: number };
}
