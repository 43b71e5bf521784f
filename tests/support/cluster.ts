// Real processes and a real client. The launcher comes from `dist`, which `npm test` builds first.
import { randomUUID } from 'node:crypto';
import mysql from 'mysql2/promise';
import { afterAll, beforeAll, expect, inject } from 'vitest';
import { joinStrategies, SqlClient } from '../../dist/client/src/connection/sql-client.js';
import { streamLoad } from '../../dist/client/src/connection/stream-load.js';
import { LocalCluster } from '../../dist/client/src/launcher/launcher.js';

export const STRATEGIES = ['auto', 'bucket_shuffle', 'broadcast', 'shuffle'];
const DORIS = "SET colo_planner = 'doris', colo_join_strategy = 'auto'";
/** SET statements for every way to plan a query. The last one restores a connection's own. */
export const PLANNINGS = [
  `${DORIS}, parallel_pipeline_task_num = 0, broadcast_row_count_limit = DEFAULT`,
  // Tables as small as a test's would otherwise be broadcast, and have too few buckets to stay in them.
  `${DORIS}, parallel_pipeline_task_num = 1, broadcast_row_count_limit = 0`,
  ...STRATEGIES.toReversed().map((name) => `SET colo_planner = 'colo', colo_join_strategy = '${name}'`),
];
let databaseCount = 0;

export class Db {
  constructor(client, endpoint, name) {
    Object.assign(this, { client, endpoint, name });
  }

  /** Rows as objects of text. */
  query(sql) {
    return this.client.query(sql);
  }

  async run(...statements) {
    for (const sql of statements) await this.query(sql);
  }

  /** Rows as arrays of text. */
  async cells(sql) {
    return (await this.client.connection.query({ sql, rowsAsArray: true }))[0];
  }

  /** Each row as one string, with cells joined by ` | `. */
  async lines(sql) {
    return (await this.cells(sql)).map((row) => row.map((cell) => cell ?? 'NULL').join(' | '));
  }

  /** The rows of a prepared statement, run after `setUp` on a connection of its own. */
  async prepared(setUp, sql, parameters) {
    const { host, queryPort: port } = this.endpoint;
    const options = { host, port, user: 'root', password: process.env.COLO_PASSWORD, database: this.name };
    const connection = await mysql.createConnection(options);
    try {
      await connection.query(setUp);
      return (await connection.execute({ sql, rowsAsArray: true }, parameters))[0];
    } finally {
      connection.destroy();
    }
  }

  async value(sql) {
    return (await this.cells(sql))[0][0];
  }

  explain(sql) {
    return this.client.explain(sql);
  }

  async joins(sql) {
    return joinStrategies(await this.explain(sql));
  }

  counters() {
    return this.client.counters();
  }

  /** The error that the statement must end with. */
  error(sql) {
    return this.query(sql).then(
      () => Promise.reject(new Error(`No error from: ${sql}`)),
      (error) => error,
    );
  }

  load(table, body, headers = {}) {
    return streamLoad(
      this.endpoint,
      this.name,
      table,
      headers,
      typeof body === 'string' || body instanceof Uint8Array ? [body] : body,
    );
  }

  async groups() {
    return await this.query("SHOW PROC '/colocation_group'");
  }

  async group(name) {
    const [table] = await this.query(`SHOW TABLETS FROM ${name}`);
    return (await this.groups()).find((group) => group.TableIds.split(', ').includes(table.SchemaHash));
  }

  /** The backends of each bucket of a table's group. */
  async sequence(table) {
    const rows = await this.cells(`SHOW PROC '/colocation_group/${(await this.group(table)).GroupId}'`);
    return rows.map(([, ids]) => ids.split(', ').map(Number));
  }

  waitUntilStable() {
    return expect.poll(async () => (await this.groups()).filter((group) => group.IsStable !== 'true')).toEqual([]);
  }
}

export class TestCluster extends LocalCluster {
  #clients = [];

  constructor(options = {}) {
    super({
      logLevel: 'error',
      ...options,
      config: Object.entries(options.config ?? {}).map(([key, value]) => [key, String(value)]),
    });
  }

  async connect(database) {
    const client = await SqlClient.connect(this.endpoint, database);
    this.#clients.push(client);
    return new Db(client, this.endpoint, database);
  }

  /** A connection to a new, empty database. */
  async fresh() {
    const db = await this.connect();
    db.name = `db${++databaseCount}`;
    await db.run(`CREATE DATABASE ${db.name}`, `USE ${db.name}`);
    return db;
  }

  stop() {
    for (const client of this.#clients.splice(0)) client.close();
    return super.stop();
  }
}

/** One cluster for a whole test file. */
export function useCluster(options) {
  const cluster = new TestCluster(options);
  beforeAll(() => cluster.start());
  afterAll(() => cluster.stop());
  return cluster;
}

/**
 * For a file in tests/sql that only checks answers. Other files use the same three backends at the same time, so a
 * test keeps to its own database and changes no setting of the cluster.
 */
export function useSharedCluster() {
  const endpoint = inject('sharedEndpoint');
  const clients = [];
  afterAll(() => {
    for (const client of clients) client.close();
  });
  return {
    async fresh() {
      const db = new Db(await SqlClient.connect(endpoint), endpoint, `db_${randomUUID().slice(0, 8)}`);
      clients.push(db.client);
      await db.run(`CREATE DATABASE ${db.name}`, `USE ${db.name}`);
      return db;
    },
  };
}

export async function withCluster(options, test) {
  const cluster = await new TestCluster(options).start();
  try {
    return await test(cluster);
  } finally {
    await cluster.stop();
  }
}

/** `columns` is DDL; the first column is the bucket column unless `by` says otherwise. */
export function table(
  name,
  columns,
  { by = columns.split(' ')[0], buckets = 4, replicas = 1, group, clauses = '' } = {},
) {
  const colocation = group ? `, "colocate_with" = "${group}"` : '';
  return `CREATE TABLE ${name} (${columns}) ${clauses} DISTRIBUTED BY HASH(${by}) BUCKETS ${buckets}
    PROPERTIES ("replication_num" = "${replicas}"${colocation})`;
}
