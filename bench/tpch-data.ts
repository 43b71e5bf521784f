/** TPC-H from a folder made by scripts/generate-tpch: `data/TABLE.csv.gz`, `queries/qNN.sql`, `answers/qNN.txt`. */
import { createReadStream, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createGunzip } from 'node:zlib';
import type { Endpoint, SqlClient } from '#client/connection/sql-client';
import { statementsOf } from '#client/connection/statements';
import { streamLoad } from '#client/connection/stream-load';

type Row = readonly (string | null)[];

export interface TpchQuery {
  readonly name: string;
  readonly sql: string;
  readonly answer: () => Row[];
}

export function tpchTables(dir: string): { table: string; path: string }[] {
  return readdirSync(join(dir, 'data')).map((name) => ({ table: name.split('.')[0]!, path: join(dir, 'data', name) }));
}

export function tpchQueries(dir: string): TpchQuery[] {
  return readdirSync(join(dir, 'queries'))
    .sort()
    .map((file) => {
      const name = file.replace('.sql', '');
      const lines = (): string[] =>
        readFileSync(join(dir, 'answers', `${name}.txt`), 'utf8')
          .replace(/\n$/, '')
          .split('\n')
          .slice(1);
      const answer = (): Row[] =>
        lines().map((line) => line.split('|').map((cell) => (cell === '' || cell === 'NULL' ? null : cell)));
      return { name, sql: readFileSync(join(dir, 'queries', file), 'utf8'), answer };
    });
}

async function headerOf(path: string): Promise<string> {
  const file = createReadStream(path);
  try {
    for await (const line of createInterface({ input: file.pipe(createGunzip()) })) return line;
    throw new Error(`${path} is empty`);
  } finally {
    file.destroy();
  }
}

export async function loadTpch(client: SqlClient, endpoint: Endpoint, database: string, dir: string): Promise<void> {
  const schema = readFileSync(new URL('../../examples/tpch/schema.sql', import.meta.url), 'utf8');
  for (const { sql } of statementsOf(schema)) await client.query(sql);
  for (const { table, path } of tpchTables(dir)) {
    const headers = {
      format: 'csv_with_names',
      column_separator: ',',
      enclose: '"',
      compress_type: 'gz',
      strict_mode: 'true',
      columns: await headerOf(path),
    };
    const reply = await streamLoad(endpoint, database, table, headers, createReadStream(path));
    if (reply.Status !== 'Success') throw new Error(`${table}: ${reply.Message}`);
  }
}

/** A number may be the reference cut off at the digits that it has, as Doris divides, if those are at least four. */
function isSameCell(actual: string | null, expected: string | null): boolean {
  if (actual === expected || actual === null || expected === null) return actual === expected;
  if (!/^-?\d+(\.\d+)?$/.test(actual)) return actual.trim() === expected.trim();
  const digits = actual.split('.')[1]?.length ?? 0;
  const tolerance = (digits >= 4 ? 10 ** -digits : 0) + 1e-15 * Math.abs(Number(expected));
  return Math.abs(Number(actual) - Number(expected)) <= tolerance;
}

/** Describes the first difference, if there is one. */
export function differenceFrom(answer: readonly Row[], rows: readonly Row[]): string | undefined {
  if (rows.length !== answer.length) return `${rows.length} rows, not ${answer.length}`;
  const at = rows.findIndex(
    (row, index) =>
      row.length !== answer[index]!.length || row.some((cell, column) => !isSameCell(cell, answer[index]![column]!)),
  );
  return at < 0 ? undefined : `row ${at + 1} is ${JSON.stringify(rows[at])}, not ${JSON.stringify(answer[at])}`;
}
