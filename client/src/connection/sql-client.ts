import { once } from 'node:events';
import mysql, { type Connection, type TypeCastField } from 'mysql2';
import type { Connection as PromiseConnection } from 'mysql2/promise';
import { sumOf } from '#shared/collections';
import { ColoError, messageOf, refused, systemCodeOf } from '#shared/errors';
import { rootPassword } from '#shared/net/access';
import type { Undo } from './undo.ts';

/** Where a client command finds its cluster. Nothing in it is specific to Colo. */
export interface Endpoint {
  readonly host: string;
  readonly queryPort: number;
  readonly httpPort: number;
  readonly user: string;
  /** Whether the password may be sent as it is, which Doris asks of a user whom LDAP checks. */
  readonly clearPassword?: boolean;
}

const CONNECTION_HINTS: ReadonlyMap<string | undefined, string> = new Map([
  ['ECONNREFUSED', 'nothing listens there. Start a cluster with `colo up`'],
  [
    'MYSQL_CLEAR_PASSWORD_NOT_ENABLED',
    'the server asks for the password unencrypted, as Doris does with LDAP. To send it so, use --clear-password',
  ],
]);

export type TextRow = Record<string, string | null>;

/** The server could not count all that the latest query sent. */
export class IncompleteCounters extends ColoError {
  constructor(cause: string) {
    super('general', `The query's counters are incomplete: ${cause}`);
  }
}

/** A MySQL connection whose results are the server's own text, so that no number is ever rounded. */
export class SqlClient {
  readonly connection: PromiseConnection;

  private constructor(connection: PromiseConnection) {
    this.connection = connection;
  }

  static async connect(
    { host, queryPort, user, clearPassword }: Omit<Endpoint, 'httpPort'>,
    database?: string,
  ): Promise<SqlClient> {
    const connection = mysql.createConnection({
      host,
      port: queryPort,
      user,
      password: rootPassword(),
      enableCleartextPlugin: clearPassword,
      database,
      charset: 'utf8mb4',
      typeCast: (field) => field.string('utf8'),
    });
    // A lost connection also fails the next query, which is where it is reported.
    connection.on('error', () => {});
    try {
      await once(connection, 'connect');
      return new SqlClient(connection.promise());
    } catch (error) {
      // A login that the client gives up leaves its socket open.
      connection.destroy();
      const hint = CONNECTION_HINTS.get(systemCodeOf(error)) ?? messageOf(error);
      throw refused(`Cannot connect to ${host}:${queryPort}: ${hint}`);
    }
  }

  /** No rows for a statement without a result. */
  async query(sql: string): Promise<TextRow[]> {
    const [rows] = await this.connection.query(sql);
    return Array.isArray(rows) ? (rows as TextRow[]) : [];
  }

  async firstCells(sql: string): Promise<string[]> {
    return (await this.query(sql)).map((row) => Object.values(row)[0]!);
  }

  /** The same connection with its events. The promise API holds a whole result in memory. */
  get streaming(): Connection {
    return (this.connection as unknown as { connection: Connection }).connection;
  }

  /** Rows as the bytes that the server sent, fetched no faster than they are taken. */
  async *rawRows(sql: string): AsyncGenerator<(Buffer | null)[]> {
    const typeCast = (field: TypeCastField): Buffer | null => field.buffer();
    const rows = this.streaming.query({ sql, rowsAsArray: true, typeCast }).stream();
    const onLost = (error: Error): void => void rows.destroy(error);
    this.streaming.once('error', onLost);
    try {
      yield* rows;
    } finally {
      this.streaming.off('error', onLost);
    }
  }

  /** Runs `create`, and leaves `drop` with `undo`. */
  async make(create: string, drop: string, undo: Undo): Promise<void> {
    await this.query(create);
    undo.add(`run ${drop}`, () => this.query(drop));
  }

  /** The `Last_query_*` counters, without their prefix. Throws `IncompleteCounters` rather than give a part. */
  async counters(): Promise<Record<string, number>> {
    const rows = await this.query("SHOW SESSION STATUS LIKE 'Last_query_%'");
    const incomplete = rows.find((row) => row.Variable_name === 'Last_query_incomplete');
    if (incomplete) throw new IncompleteCounters(incomplete.Value!);
    return Object.fromEntries(rows.map((row) => [row.Variable_name!.replace('Last_query_', ''), Number(row.Value)]));
  }

  async explain(sql: string): Promise<string> {
    return (await this.firstCells(`EXPLAIN ${sql}`)).join('\n');
  }

  close(): void {
    this.connection.destroy();
  }
}

/** The strategy of each hash join in a plan, from the top, in Doris's words. */
export function joinStrategies(plan: string): string[] {
  return [...plan.matchAll(/join op: [A-Z ]+\((\w*)/g)].map((match) => match[1] || 'NESTED_LOOP');
}

/** How many replicas an allocation such as `tag.location.default: 3` asks for. */
export const replicasIn = (allocation: string): number =>
  sumOf([...allocation.matchAll(/:\s*(\d+)/g)], ([, count]) => Number(count));
