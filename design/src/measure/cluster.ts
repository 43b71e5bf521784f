/** What the design tools need of a cluster that has the user's data. Their caller supplies it, with all of the I/O. */

export type TextRow = Readonly<Record<string, string | null>>;

export interface TableName {
  readonly database: string;
  readonly name: string;
}

export interface Connection {
  query(sql: string): Promise<TextRow[]>;
  /** Hands on each row as the server's bytes, and gives the bytes that the query shuffled. */
  measure(sql: string, onRow: (cells: readonly (Buffer | null)[]) => void): Promise<number>;
  /** The strategy of each join, as the cluster itself plans the query. */
  joinStrategies(sql: string): Promise<string[]>;
}

export interface LoadOptions<Table> {
  /** Otherwise it is an error that no table has any. */
  readonly mayLackFiles: boolean;
  /** The files of any other table are left unread. */
  readonly isLoaded: (table: Table) => boolean;
}

export interface LoadedFiles<Table> {
  /** Where the files are, as messages name it. */
  readonly folder: string;
  readonly tablesWithFiles: ReadonlySet<Table>;
  readonly unusedFiles: readonly string[];
}

export interface MeasuringCluster {
  /** Worker threads, over all backends. */
  readonly threadCount: number;
  /** Runs `work` on a new connection, after the statements of `setup`. */
  connected<T>(setup: readonly string[], work: (connection: Connection) => Promise<T>): Promise<T>;
  /** Loads each table's data files. */
  load<Table extends TableName>(tables: readonly Table[], options: LoadOptions<Table>): Promise<LoadedFiles<Table>>;
  waitUntilStable(): Promise<void>;
}
