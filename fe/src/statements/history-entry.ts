/** What the history keeps of a query. The console's page gets these as JSON. */
import type { JoinStrategy } from '#shared/plan/nodes';

export interface RunSummary {
  /** One for each join. */
  readonly strategies: readonly JoinStrategy[];
  readonly timeMs: number;
  readonly shuffleBytes: number;
  readonly gatherBytes: number;
  readonly controlBytes: number;
  /** Why the bytes are only lower bounds. */
  readonly incomplete?: string;
}

/** What a new session needs to run a statement as it ran. */
export interface Replay {
  /**
   * The statement with its parameters written out, after a SET for each variable that bore on it. Left out if that would
   * be too long, or if a value cannot be written as SQL.
   */
  readonly sql?: string;
  readonly database?: string;
  /** The value of `colo_join_strategy`. */
  readonly strategy: string;
  /** The value of `colo_planner`. */
  readonly planner: string;
}

export interface HistoryEntry {
  readonly id: number;
  readonly startedAtMs: number;
  readonly sql: string;
  readonly isCut: boolean;
  readonly database?: string;
  /** Tells the database from a later one of the same name. */
  readonly databaseId?: number;
  readonly replay: Replay;
  readonly client: string;
  readonly summary?: RunSummary;
  readonly error?: string;
}
