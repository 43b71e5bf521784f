/** The 22 TPC-H queries in Doris's layout, against DuckDB on the same rows in the same order. */
import { joinStrategies } from '#cli/client/sql-client';
import { sumOf } from '#shared/collections';
import { formatBytes } from '#shared/values/format';
import { DATABASE, describeTiming, duckRows, inTurns, openDuckDb, printTable, ratio, withBench } from './measure.ts';
import { differenceFrom, loadTpch, tpchQueries, tpchTables } from './tpch-data.ts';

export function tpch(dir: string, rounds: number): Promise<void> {
  return withBench(async ({ client, endpoint }) => {
    console.error('Loading');
    await loadTpch(client, endpoint, DATABASE, dir);
    const duck = await openDuckDb();
    for (const { table, path } of tpchTables(dir)) {
      const columns = await client.query(`DESC ${table}`);
      const types = columns.map((column) => `${column.Field}: '${column.Type}'`).join(', ');
      const keys = columns.filter((column) => column.Key === 'true').map((column) => column.Field);
      await duck.run(
        `CREATE TABLE ${table} AS SELECT * FROM read_csv('${path}', header = true, types = {${types}}) ORDER BY ${keys.join(', ')}`,
      );
    }

    const table: string[][] = [];
    for (const { name, sql, answer } of tpchQueries(dir)) {
      const expected = answer();
      const runColo = async (): Promise<void> => {
        const difference = differenceFrom(expected, (await client.query(sql)).map(Object.values));
        if (difference) throw new Error(`${name}: ${difference}`);
      };
      const [peer, colo] = await inTurns([() => duckRows(duck, sql), runColo], rounds);
      const shuffled = formatBytes((await client.counters()).shuffle_bytes!);
      const joins = joinStrategies(await client.explain(sql));
      const colocated = `${joins.filter((strategy) => strategy === 'COLOCATE').length} of ${joins.length}`;
      table.push([name, describeTiming(colo!), describeTiming(peer!), ratio(colo!, peer!), shuffled, colocated]);
    }
    printTable(['query', 'Colo ms (range)', 'DuckDB ms (range)', '× DuckDB', 'shuffled', 'colocated joins'], table);
    const mean = Math.exp(sumOf(table, (row) => Math.log(Number(row[3]))) / table.length);
    console.log(`Geometric mean: ${mean.toFixed(2)} × DuckDB. Every answer equalled the reference.`);
  });
}
