/** The 22 TPC-H queries in Doris's layout, against DuckDB on the same rows in the same order. */
import { type Rows, type SuiteOptions, settle, withBench } from './bench.ts';
import { openDuckDb, PEER_NOTE } from './duckdb.ts';
import { raceQueries } from './queries.ts';
import type { Report } from './report.ts';
import { differenceFrom, loadTpch, tpchQueries, tpchTables } from './tpch-data.ts';

export function tpch(dir: string, { rounds, only, config }: SuiteOptions & { only?: RegExp }): Promise<Report> {
  return withBench({ config }, async (bench) => {
    const { client } = bench;
    await loadTpch(client, bench.endpoint, bench.database, dir);
    const duck = await openDuckDb();
    for (const { table, path } of tpchTables(dir)) {
      const columns = await client.query(`DESC ${table}`);
      const types = columns.map((column) => `${column.Field}: '${column.Type}'`).join(', ');
      const keys = columns.filter((column) => column.Key === 'true').map((column) => column.Field);
      await duck.run(
        `CREATE TABLE ${table} AS SELECT * FROM read_csv('${path}', header = true, types = {${types}}) ORDER BY ${keys.join(', ')}`,
      );
    }
    await settle(bench);

    const queries = tpchQueries(dir).filter(({ name }) => only?.test(name) ?? true);
    const cases = queries.map(({ name, sql, answer }) => {
      const expected = answer();
      return { name, sql, differenceFrom: (rows: Rows) => differenceFrom(expected, rows) };
    });
    const { results, summary } = await raceQueries(bench, duck, cases, rounds);
    return {
      title: 'TPC-H against DuckDB',
      results,
      notes: [summary, PEER_NOTE, 'Every answer equalled the reference.'],
    };
  });
}
