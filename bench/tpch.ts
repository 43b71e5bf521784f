/** The 22 TPC-H queries in Doris's layout, against DuckDB on the same rows in the same order. */
import { joinStrategies } from '#client/connection/sql-client';
import { sumOf } from '#shared/collections';
import { inspect, type SuiteOptions, settle, withBench } from './bench.ts';
import { duckQuerying, openDuckDb, PEER_NOTE } from './duckdb.ts';
import { inTurns } from './measure.ts';
import { cpuMs, pidsOf } from './processes.ts';
import type { Report, Result } from './report.ts';
import { differenceFrom, loadTpch, tpchQueries, tpchTables } from './tpch-data.ts';

export function tpch(dir: string, { rounds, config }: SuiteOptions): Promise<Report> {
  return withBench({ config }, async (bench) => {
    const { client, cluster } = bench;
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

    const results: Result[] = [];
    const ratios: number[] = [];
    for (const { name, sql, answer } of tpchQueries(dir)) {
      const expected = answer();
      const run = async (): Promise<void> => {
        const difference = differenceFrom(expected, (await client.query(sql)).map(Object.values));
        if (difference) throw new Error(`${name}: ${difference}`);
      };
      const [peer, colo] = await inTurns(
        [duckQuerying(duck, sql), { run, cpuMs: () => cpuMs(pidsOf(cluster)) }],
        rounds,
      );
      const { plan, ...counted } = await inspect(bench, sql);
      const joins = joinStrategies(plan);
      const colocatedJoins = `${joins.filter((strategy) => strategy === 'COLOCATE').length} of ${joins.length}`;
      results.push(
        { case: name, contestant: 'DuckDB', timing: peer!.timing, figures: { cpuMs: peer!.cpuMs } },
        {
          case: name,
          contestant: 'Colo',
          timing: colo!.timing,
          figures: { cpuMs: colo!.cpuMs, ...counted, colocatedJoins },
        },
      );
      ratios.push(colo!.timing.medianMs / peer!.timing.medianMs);
    }
    const mean = Math.exp(sumOf(ratios, Math.log) / ratios.length);
    const summary = `Geometric mean: ${mean.toFixed(2)} × DuckDB's time; at worst ${Math.max(...ratios).toFixed(2)} ×.`;
    return {
      title: 'TPC-H against DuckDB',
      results,
      notes: [summary, PEER_NOTE, 'Every answer equalled the reference.'],
    };
  });
}
