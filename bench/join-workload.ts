/** Two colocated tables of any shape, `fact` and `dim`. DuckDB makes their rows, and keeps them to give the answers. */
import { createReadStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { loadCsv } from '#cli/demo/click-data';
import { type Server, settle } from './bench.ts';

/** Each turns the number `n` into a key of its own. */
const KEY_TYPES = {
  BIGINT: '(hash(n) >> 1)::BIGINT',
  INT: 'n::INT',
  'DECIMAL(24, 4)': '(hash(n)::DECIMAL(24, 4))',
  'DATETIME(6)': "TIMESTAMP '2020-01-01' + to_microseconds(n * 1000003)",
  'VARCHAR(40)': 'md5(n::VARCHAR)',
} as const;

export interface JoinShape {
  readonly factRows: number;
  readonly dimRows: number;
  readonly buckets: number;
  readonly keyType: keyof typeof KEY_TYPES;
  /** How many rows of `dim` have each key. */
  readonly rowsPerKey: number;
  /** Of the rows of `fact`: those with the one hot key, and those with a NULL key. */
  readonly hotShare: number;
  readonly nullShare: number;
  /** Of a text column of `fact` that the query reads after the join. */
  readonly padBytes: number;
  /** If not, `fact` is sorted by a sequence number and its keys come in no order. */
  readonly isSortedByKey: boolean;
}

export function joinShape(factRows: number, changes: Partial<JoinShape> = {}): JoinShape {
  const usual = {
    buckets: 12,
    keyType: 'BIGINT',
    rowsPerKey: 1,
    hotShare: 0,
    nullShare: 0,
    padBytes: 0,
    isSortedByKey: true,
  } as const;
  return { factRows, dimRows: Math.ceil(factRows / 10), ...usual, ...changes };
}

export function joinSql({ padBytes }: JoinShape, hint = ''): string {
  const padded = padBytes > 0 ? ', sum(length(concat(f.pad, d.v)))' : '';
  return `SELECT count(*), sum(d.v)${padded} FROM fact f JOIN ${hint} dim d ON f.k = d.k`;
}

/** Replaces the tables on both sides. */
export async function loadJoin(
  server: Server,
  duck: DuckDBConnection,
  shape: JoinShape,
  replicaCount: number,
): Promise<void> {
  const { factRows, dimRows, buckets, keyType, rowsPerKey, hotShare, nullShare, padBytes, isSortedByKey } = shape;
  const keyCount = Math.ceil(dimRows / rowsPerKey);
  const drawn = `CASE WHEN hash(i, 1) % 1000 < ${1000 * hotShare} THEN 0 ELSE (hash(i, 2) % ${keyCount})::BIGINT END`;
  const [key, sequence] = [`k ${keyType}`, 'seq BIGINT'];
  const tables = [
    {
      name: 'fact',
      columns: [...(isSortedByKey ? [key, sequence] : [sequence, key]), `pad VARCHAR(${padBytes + 1})`],
      rows: `SELECT CASE WHEN hash(i, 3) % 1000 >= ${1000 * nullShare} THEN ${KEY_TYPES[keyType]} END AS k, i AS seq,
        lpad(i::VARCHAR, ${Math.max(padBytes, 1)}, 'x') AS pad FROM (SELECT i, ${drawn} AS n FROM range(${factRows}) t(i))`,
    },
    {
      name: 'dim',
      columns: [key, 'v INT'],
      rows: `SELECT ${KEY_TYPES[keyType]} AS k, (i % 1000)::INT AS v FROM (SELECT i, i % ${keyCount} AS n FROM range(${dimRows}) t(i))`,
    },
  ];
  for (const { name } of tables) await server.client.query(`DROP TABLE IF EXISTS ${name} FORCE`);
  for (const { name, columns, rows } of tables) {
    const names = columns.map((column) => column.split(' ')[0]);
    const path = join(server.scratchDir, `${name}.csv`);
    await duck.run(`COPY (SELECT ${names} FROM (${rows})) TO '${path}' (HEADER false, NULLSTR '\\N')`);
    await duck.run(`CREATE OR REPLACE TABLE ${name} AS ${rows} ORDER BY ${names[0]}`);
    await server.client.query(`CREATE TABLE ${name} (${columns}) DUPLICATE KEY(${names[0]}) DISTRIBUTED BY HASH(k) BUCKETS ${buckets}
      PROPERTIES ('replication_num' = '${replicaCount}', 'colocate_with' = 'by_k')`);
    await loadCsv(server.endpoint, server.database, name, createReadStream(path, { highWaterMark: 1024 * 1024 }));
    rmSync(path);
  }
  await settle(server);
}
