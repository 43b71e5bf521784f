/** Times a workload's queries beside DuckDB. */
import type { DuckDBConnection } from '@duckdb/node-api';
import { joinStrategies } from '#client/connection/sql-client';
import { sumOf } from '#shared/collections';
import { type Bench, inspect, type Rows } from './bench.ts';
import { duckQuerying } from './duckdb.ts';
import { inTurns } from './measure.ts';
import { cpuMs, pidsOf } from './processes.ts';
import type { Result } from './report.ts';

export interface QueryCase {
  readonly name: string;
  readonly sql: string;
  /** Describes how an answer is wrong, if it is. */
  readonly differenceFrom: (rows: Rows) => string | undefined;
}

export async function raceQueries(
  bench: Bench,
  duck: DuckDBConnection,
  cases: readonly QueryCase[],
  rounds: number,
): Promise<{ results: Result[]; summary: string }> {
  const results: Result[] = [];
  const ratios: number[] = [];
  for (const { name, sql, differenceFrom } of cases) {
    const run = async (): Promise<void> => {
      const [rows] = await bench.client.connection.query({ sql, rowsAsArray: true });
      const difference = differenceFrom(rows as unknown as Rows);
      if (difference) throw new Error(`${name}: ${difference}`);
    };
    const [peer, colo] = await inTurns(
      [duckQuerying(duck, sql.replaceAll('`', '"')), { run, cpuMs: () => cpuMs(pidsOf(bench.cluster)) }],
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
  return {
    results,
    summary: `Geometric mean: ${mean.toFixed(2)} × DuckDB's time; at worst ${Math.max(...ratios).toFixed(2)} ×.`,
  };
}
