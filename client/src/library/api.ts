/** The types of the library, which are a promise to its users. */
import type { Counters } from '../connection/counters.ts';

export interface ClusterOptions {
  /** How many BEs to start. The default is 3. */
  readonly backends?: number;
  /** Worker threads per BE. By default the cores are shared out. */
  readonly threads?: number;
  /** Whose rules queries are planned by, as `colo up --planner` takes it. The default is `colo`. */
  readonly planner?: 'colo' | 'doris';
  /** FE settings, as `colo up --config` takes them. */
  readonly config?: Readonly<Record<string, string | number | boolean>>;
}

/** DECIMAL, LARGEINT, dates and any BIGINT that a number would round are strings. BOOLEAN is 0 or 1. */
export type Row = Record<string, string | number | null>;

/** A Date counts in UTC. */
export type Value = string | number | bigint | boolean | Date | null;

/** An array becomes a list, as for `IN (?)`, and an array of arrays becomes rows, as for `VALUES ?`. */
export type Parameter = Value | readonly Parameter[];

export type JoinStrategy = 'COLOCATE' | 'BUCKET_SHUFFLE' | 'BROADCAST' | 'PARTITIONED' | 'NESTED_LOOP';

export interface Backend {
  /** As in SHOW BACKENDS. */
  readonly id: number;
  readonly pid: number;
}

/** The flags of `colo load` with the same names. What is left out is detected. */
export interface LoadOptions {
  readonly maxFilterRatio?: number;
  readonly label?: string;
  readonly format?: 'csv' | 'json' | 'parquet' | 'arrow';
  readonly encoding?: string;
  readonly separator?: string;
  readonly header?: boolean;
  readonly skipLines?: number;
  readonly columns?: readonly string[];
  readonly ignoreExtraColumns?: boolean;
  readonly null?: readonly string[];
  readonly decimal?: 'point' | 'comma';
  readonly dateOrder?: 'dmy' | 'mdy';
  readonly create?: boolean;
  readonly distributedBy?: readonly string[];
  readonly buckets?: number;
  readonly colocateWith?: string;
  readonly replicas?: number;
}

/** A file, several files, or rows as objects whose keys are column names. */
export type LoadSource = string | URL | Iterable<string | URL> | Iterable<object> | AsyncIterable<object>;

export interface LoadResult {
  readonly loadedRows: number;
  /** Bad rows that `maxFilterRatio` allowed. */
  readonly skippedRows: number;
}

/** A running cluster with one SQL session, in which USE and SET last. */
export interface Cluster {
  readonly host: string;
  /** For MySQL clients, as `root`. */
  readonly queryPort: number;
  /** For Stream Load and the console. */
  readonly httpPort: number;
  /** By id, those that have been stopped too. */
  readonly backends: readonly Backend[];

  /** Runs one or more statements, with a parameter for each `?`, and gives the rows of the last. */
  query<Result = Row>(sql: string, params?: readonly Parameter[]): Promise<Result[]>;
  /** The query's plan as text, which says why a join is not colocated. */
  explain(sql: string, params?: readonly Parameter[]): Promise<string>;
  /** The strategy of each join in the query's plan, from the top. */
  joins(sql: string, params?: readonly Parameter[]): Promise<JoinStrategy[]>;
  /** What the latest SELECT moved. Rejects if that is not fully known: the query failed, or lost a backend. */
  counters(): Promise<Counters>;
  /** Loads everything or nothing into `db.table`, or into a table of the current database. */
  load(table: string, source: LoadSource, options?: LoadOptions): Promise<LoadResult>;

  /** Resolves once the FE holds the backend for dead. */
  stopBackend(backend: number | Backend): Promise<void>;
  /** Starts a backend again, with its id and its data. */
  restartBackend(backend: number | Backend): Promise<Backend>;
  addBackend(): Promise<Backend>;
  /** Resolves when the balancer has had its turn and every group is stable. The default timeout is 30 seconds. */
  waitUntilStable(options?: { readonly timeoutMs?: number }): Promise<void>;
  /** Ends the processes and removes the data. It may be called again. */
  stop(): Promise<void>;
}
