/** TPC-DS from a folder with `schema.sql`, `data/TABLE.parquet` and `queries/NAME.sql`. DuckDB gives the answers. */
import { createReadStream, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { statementsOf } from '#client/connection/statements';
import { streamLoad } from '#client/connection/stream-load';
import { quoteString } from '#shared/values/format';
import { type Rows, type SuiteOptions, settle, withBench } from './bench.ts';
import { duckRows, openDuckDb, PEER_NOTE } from './duckdb.ts';
import { type QueryCase, raceQueries } from './queries.ts';
import type { Report } from './report.ts';

/** Doris's DECIMAL division and AVG cut off after four digits, where DuckDB has a DOUBLE. */
const TOLERANCE = 2e-4;

function isSameCell(actual: string | null, expected: string | null): boolean {
  if (actual === expected || actual === null || expected === null) return actual === expected;
  return Math.abs(Number(actual) - Number(expected)) <= TOLERANCE * Math.max(1, Math.abs(Number(expected)));
}

/** Rows that tie may come in any order. */
function differenceFrom(answer: Rows, rows: Rows): string | undefined {
  if (rows.length !== answer.length) return `${rows.length} rows, not ${answer.length}`;
  const isSame = (row: Rows[number], other: Rows[number]): boolean =>
    row.every((cell, column) => isSameCell(cell, other[column]!));
  const stray = rows.find((row, index) => !isSame(row, answer[index]!) && !answer.some((other) => isSame(row, other)));
  return stray && `DuckDB has no row ${JSON.stringify(stray)}`;
}

export function tpcds(dir: string, { rounds, only, config }: SuiteOptions & { only?: RegExp }): Promise<Report> {
  return withBench({ config }, async (bench) => {
    const { client, endpoint, database } = bench;
    const duck = await openDuckDb();
    await duck.run("SET default_null_order = 'nulls_first_on_asc_last_on_desc'");
    for (const { sql } of statementsOf(readFileSync(join(dir, 'schema.sql'), 'utf8'))) await client.query(sql);
    for (const file of readdirSync(join(dir, 'data'))) {
      const [table, path] = [basename(file, '.parquet'), join(dir, 'data', file)];
      const reply = await streamLoad(
        endpoint,
        database,
        table,
        { format: 'parquet', strict_mode: 'true' },
        createReadStream(path),
      );
      if (reply.Status !== 'Success') throw new Error(`${table}: ${reply.Message}`);
      const keys = (await client.query(`DESC ${table}`)).filter(({ Key }) => Key === 'true').map(({ Field }) => Field);
      await duck.run(`CREATE TABLE ${table} AS SELECT * FROM ${quoteString(path)} ORDER BY ${keys.join(', ')}`);
    }
    await settle(bench);

    const cases: QueryCase[] = [];
    for (const file of readdirSync(join(dir, 'queries'))
      .sort()
      .filter((name) => only?.test(name) ?? true)) {
      const sql = readFileSync(join(dir, 'queries', file), 'utf8');
      const answer = await duckRows(duck, sql.replaceAll('`', '"'));
      cases.push({ name: basename(file, '.sql'), sql, differenceFrom: (rows) => differenceFrom(answer, rows) });
    }
    const { results, summary } = await raceQueries(bench, duck, cases, rounds);
    return { title: 'TPC-DS against DuckDB', results, notes: [summary, PEER_NOTE, "Every answer equalled DuckDB's."] };
  });
}
