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

export interface HistoryEntry {
  readonly id: number;
  readonly startedAtMs: number;
  readonly sql: string;
  readonly isCut: boolean;
  readonly database?: string;
  readonly client: string;
  readonly summary?: RunSummary;
  readonly error?: string;
}
