/** What the Design page asks for, and what it gets. All of it is JSON. */
import type { LayoutComparison, LayoutPicture, TableLayout } from '../pictures/model.ts';

export interface TextFile {
  readonly name: string;
  readonly text: string;
}

export interface DesignSource {
  /** Several are migrations. */
  readonly schema: readonly TextFile[];
  /** If they are blank, the schema holds the queries. */
  readonly queries: readonly TextFile[];
  /** Without it, as for the commands. */
  readonly backends?: number;
  /** By table id: the rows in each bucket, for a schema that is just as a cluster has it. */
  readonly storedBuckets?: Readonly<Record<string, readonly number[]>>;
}

/** What the user has changed. */
export interface DesignEdits {
  /** By table id. */
  readonly layouts: Readonly<Record<string, TableLayout>>;
  readonly backends?: number;
}

export interface BackendChange {
  readonly toBackends: number;
  readonly lose: number;
  readonly copyMbps: number;
}

export interface ExploredLayout {
  readonly layout: LayoutPicture;
  /** Against the source, if the edits change anything. */
  readonly comparison?: LayoutComparison;
  readonly schemaSql: string;
  /** Until it is, close calls are missing, and a fix may name a group as it was before the edits. */
  readonly isComplete: boolean;
}

export interface TakenDatabase {
  readonly source: DesignSource;
  /** What was left out, and what would make the figures better. */
  readonly notes: readonly string[];
}
