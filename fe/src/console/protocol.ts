/** What the FE and the console's page send each other, as JSON. The page imports these types and nothing else of the FE. */
import type { Fix, JoinStrategy } from '#shared/plan/nodes';
import type { HistoryEntry, Replay, RunSummary } from '../statements/history-entry.ts';

export type { HistoryEntry, Replay, RunSummary };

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
  /** Whether `rows` may count a key more than once, as in a UNIQUE or AGGREGATE table before compaction. */
  readonly mayRepeatKeys: boolean;
  readonly isDropped: boolean;
  /** Changes with the table's rows, its name and its group. */
  readonly stamp: string;
}

/** The buckets of one partition of a table. Outside a group, each partition has backends of its own. */
export interface TableMap {
  readonly tableId: number;
  readonly partitions: readonly { readonly id: number; readonly name: string }[];
  readonly partitionId?: number;
  readonly buckets: readonly BucketState[];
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
  /** The buckets that no live backend can serve. A query that reads one fails. */
  readonly unreadableCount: number;
  /** The buckets with too few live replicas for a write's quorum. */
  readonly unwritableCount: number;
  /** A write that changes no answer, that reaches its quorum and that a dead replica would miss, if a table allows one. */
  readonly missedWrite?: string;
}

export interface ClusterState {
  readonly backends: readonly BackendState[];
  readonly groups: readonly GroupState[];
  readonly ungroupedTables: readonly TableState[];
  readonly viewStamp: number;
  readonly linkMbps: number;
  readonly linkLatencyMs: number;
  readonly relocateDelaySeconds: number;
}

export interface Example {
  readonly title: string;
  readonly sql: string;
  readonly isJoin: boolean;
  /** For a join: those of its tables that have no rows. */
  readonly emptyTables?: readonly string[];
}

export interface DatabaseSchema {
  readonly id: number;
  readonly name: string;
  /** Column names by table. */
  readonly tables: Readonly<Record<string, readonly string[]>>;
  readonly examples: readonly Example[];
}

/** The socket's first message has all of this, and each later one the parts that have changed, or none as a heartbeat. */
export interface LiveState {
  readonly version: string;
  /** The catalog's, which grows with each change. */
  readonly revision: number;
  /** The value of `colo_planner` in a new session. */
  readonly planner: string;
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
  /** Those of the exchanges that brought its inputs together. Left out if it is colocated, or they are not known. */
  readonly movedBytes?: number;
  /** Whether that is no more than a small broadcast may move. */
  readonly isTrifling?: boolean;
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
  readonly planner?: string;
  /** Chosen by the page, so that `cancel` can name the request. */
  readonly runId?: string;
  /** For `compare` and `probe`: take a script's last SELECT with the USE and SET statements before it, and run no other. */
  readonly skipsOthers?: boolean;
}

/** How a statement ran, and on what. */
export interface RunContext {
  /** Its `sql` is there only if some join has a fix to apply. */
  readonly replay: Replay;
  readonly endedAtMs: number;
  /** The catalog's at that time, when the tables that it read had these stamps. */
  readonly revision: number;
  readonly tables: readonly Pick<TableState, 'id' | 'name' | 'stamp'>[];
  /** Left out unless the statement names a view. */
  readonly viewStamp?: number;
  /** Whether a join moved rows because its group was unstable. */
  readonly metUnstableGroup: boolean;
}

/** `sql` is a replay of the statement for which the fix was offered. */
export interface FixRequest extends SqlRequest {
  readonly statements: readonly string[];
}

export type FixOutcome =
  | { readonly kind: 'applied'; readonly fix: Fix }
  /** The planner no longer offers these statements, so none was run. */
  | { readonly kind: 'outdated' }
  | {
      readonly kind: 'failed';
      readonly wasCancelled: boolean;
      readonly statement: string;
      readonly error: string;
      /** The tables that the fix had made, and that are gone again. */
      readonly removed: readonly string[];
      /** The user's tables that earlier statements had already rebuilt or regrouped. */
      readonly changed: readonly string[];
    };

export interface Probe extends RunSummary {
  readonly columnNames: readonly string[];
  readonly firstRow?: readonly (string | null)[];
  readonly rowCount: number;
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
  readonly run?: RunSummary & {
    readonly operators: readonly Operator[];
    readonly joins: readonly JoinVerdict[];
    readonly context: RunContext;
  };
}

export interface SqlReply {
  /** The last ones, if the script was long. A failed one ends it. */
  readonly results: readonly StatementResult[];
  readonly statementCount: number;
  /** The session's, at the script's end. */
  readonly database?: string;
  /** Set if `cancel` ended the last of `results`. */
  readonly isCancelled?: boolean;
  /** Set by `fix`. The result is then the query's next run, if it was run again. */
  readonly fix?: FixOutcome;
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
  readonly context: RunContext;
  /** The script's statements that were not run. */
  readonly skippedStatementCount: number;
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
  probe(request: SqlRequest): Probe;
  fix(request: FixRequest): SqlReply;
  /** Ends the request with that `runId`, which then answers with how far it got. */
  cancel(request: { runId: string }): { isFound: boolean };
  /** Without a partition, of the largest. */
  tableMap(request: { tableId: number; partitionId?: number }): TableMap;
  /** The backends that `drill` can stop and restart; null if no launcher started this FE. */
  controls(request: object): { backendIds: number[] | null };
  drill(request: DrillAction): { id: number };
}
