/** What `colo check` and `colo advise` ask of an FE's planner, as JSON. Tables are known by their `tableId`. */
import type { Fix, JoinStrategy } from './plan/nodes.ts';
import type { SqlType } from './types.ts';

export const DESIGN_PATH = '/api/colo_design';

/** Unlike a table's number, this stays the same when a schema is loaded again. */
export const tableId = (database: string, name: string): string => JSON.stringify([database, name]);

/** A key with fewer values cannot fill its buckets evenly. */
export const MIN_VALUES_PER_BUCKET = 2;

const MAX_GROUP_NAME_LENGTH = 48;

/** A name for a new group, such as `by_user_id`, that needs no quoting anywhere. */
export function groupNameFor(names: readonly string[]): string {
  const words = names.join('_').match(/[a-z\d]+/gi) ?? ['key'];
  return ['by', ...words].join('_').slice(0, MAX_GROUP_NAME_LENGTH);
}

export interface TableFacts {
  readonly id: string;
  readonly database: string;
  readonly name: string;
  readonly columns: readonly { readonly name: string; readonly type: SqlType; readonly canBucket: boolean }[];
  /** For a UNIQUE or AGGREGATE table, how many leading columns tell its rows apart. */
  readonly uniqueKeyCount?: number;
  /** Positions in `columns`; empty for RANDOM. */
  readonly bucketColumns: readonly number[];
  readonly bucketCount: number;
  readonly isAutoBucketed: boolean;
  readonly group?: string;
  readonly partitionColumns: readonly number[];
  readonly partitions: readonly {
    readonly name: string;
    readonly replicaCount: number;
    readonly bucketRows: readonly number[];
  }[];
  readonly rows: number;
}

/** Statistics to plan with in place of a table's own. */
export interface AssumedSize {
  readonly rows: number;
  /** By column. */
  readonly distinct: readonly number[];
}

/** A distribution to plan with in place of a table's own. */
export interface AssumedLayout {
  readonly bucketColumns: readonly number[];
  readonly group?: string;
  /** The bucket count, if it leaves backends without any. Above that it hardly changes what a plan moves. */
  readonly fewBuckets?: number;
}

export interface PlanRequest {
  readonly sizes: Readonly<Record<string, AssumedSize>>;
  readonly queries: readonly {
    /** USE and SET statements. */
    readonly setup: readonly string[];
    readonly sql: string;
    /** Only for costs: one plan is made for each entry. */
    readonly layouts?: readonly Readonly<Record<string, AssumedLayout>>[];
  }[];
}

export interface JoinSummary {
  readonly kind: string;
  readonly strategy: JoinStrategy | 'nested_loop';
  readonly tables: readonly string[];
  readonly condition: string;
  readonly cause?: string;
  readonly reason?: string;
  readonly fix?: Fix;
}

/** One reading of a table by a query. */
export interface ScanSummary {
  readonly table: string;
  /** The columns that joins compare. Those with the same `link`, in any scan of the query, must be equal. */
  readonly joined: readonly { readonly position: number; readonly link: number }[];
  /** The columns of each GROUP BY, DISTINCT and PARTITION BY. */
  readonly grouped: readonly (readonly number[])[];
  /** The names of the columns that the query does more with than pass on. */
  readonly computed: readonly string[];
  readonly skipsBuckets: boolean;
}

export interface PlanSummary {
  /** In the order in which they run. */
  readonly joins: readonly JoinSummary[];
  readonly scans: readonly ScanSummary[];
  readonly estimatedBytes: number;
  /** By result column. */
  readonly isFloating: readonly boolean[];
  /** Whether the order of rows, or chance, can change the answer. */
  readonly mayVary: boolean;
}
