/** The table that every function is timed on. */
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { loadCsv } from '#cli/demo/click-data';
import { type Server, settle } from '../bench.ts';

export const ROWS_PER_GROUP = 5;

const random = (seed: number, bound: number): string => `(hash(id, ${seed}) % ${bound})::BIGINT`;
const moment = (seed: number): string => `TIMESTAMP '2015-01-01' + to_seconds(${random(seed, 3650 * 86_400)})`;

/** Each column's type, and DuckDB's SQL for its values. Only `n`, `d` and `flag` have few distinct ones. */
const columnsOf = (rows: number): Record<string, readonly [type: string, sql: string]> => ({
  id: ['BIGINT', 'id'],
  g: ['INT', random(1, Math.ceil(rows / ROWS_PER_GROUP))],
  n: ['INT', `1 + ${random(2, 12)}`],
  i: ['INT', `${random(3, 2e6)} - 1000000`],
  b: ['BIGINT', random(4, 2e9)],
  x: ['DOUBLE', `${random(5, 1e9)} / 1000`],
  y: ['DOUBLE', `(1 + ${random(6, 999_999)}) / 1000000`],
  m: ['DECIMAL(12, 2)', `${random(7, 1e9)} / 100`],
  d: ['DATE', moment(8)],
  t: ['DATETIME', moment(9)],
  u: ['DATETIME', moment(10)],
  flag: ['BOOLEAN', `${random(11, 2)} = 0`],
  maybe: ['INT', `nullif(${random(12, 5)}, 0) * ${random(13, 1e5)}`],
  s: ['VARCHAR(40)', `'User-' || ${random(14, 1e8)} || '@Site' || ${random(15, 100)} || '.example'`],
  digits: ['VARCHAR(12)', random(16, 1e9)],
  stamp: ['VARCHAR(20)', moment(17)],
});

const JSON_TEXT = `concat('{"a": ', i, ', "x": ', m, ', "b": ["', s, '"]}')`;

/** Columns that each side makes of the others: Colo's SQL, and DuckDB's. */
const DERIVED: Record<string, readonly [sql: string, peerSql: string]> = {
  nums: ['array(n, i, g)', '[n, i, g]'],
  tags: ["split_by_string(s, '-')", "string_split(s, '-')"],
  attrs: ["map('n', n, 'i', i)", "MAP {'n': n, 'i': i}"],
  pair: ["named_struct('n', n, 'i', i)", "{'n': n, 'i': i}"],
  body: [JSON_TEXT, JSON_TEXT],
  doc: [`json_parse(${JSON_TEXT})`, `${JSON_TEXT}::JSON`],
};

const LAYOUT = "DUPLICATE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 6 PROPERTIES ('replication_num' = '1')";

/** Creates `sample` on both sides. */
export async function loadSample(server: Server, duck: DuckDBConnection, rows: number): Promise<void> {
  const columns = Object.entries(columnsOf(rows));
  const path = join(server.scratchDir, 'sample.csv');
  const values = columns.map(([name, [type, sql]]) => `(${sql})::${type} AS ${name}`);
  const derived = (side: 0 | 1): string[] => Object.entries(DERIVED).map(([name, sql]) => `${sql[side]} AS ${name}`);
  await duck.run(`CREATE TABLE plain AS SELECT ${values} FROM range(${rows}) ids(id)`);
  await duck.run(`COPY plain TO '${path}' (HEADER false, NULLSTR '\\N')`);
  await duck.run(`CREATE TABLE sample AS SELECT *, ${derived(1)} FROM plain`);
  await server.client.query(`CREATE TABLE plain (${columns.map(([name, [type]]) => `${name} ${type}`)}) ${LAYOUT}`);
  await loadCsv(server.endpoint, server.database, 'plain', createReadStream(path, { highWaterMark: 1024 * 1024 }));
  await server.client.query(`CREATE TABLE sample ${LAYOUT} AS SELECT *, ${derived(0)} FROM plain`);
  await settle(server);
}
