/** The click join by each strategy, against DuckDB on the same rows. */
import { deepStrictEqual } from 'node:assert';
import { createReadStream } from 'node:fs';
import { joinStrategies } from '#cli/client/sql-client';
import { ClickData, clickSchema, JOIN_CLAUSE, JOIN_QUERY, loadCsv } from '#cli/demo/click-data';
import { STRATEGY_SETTINGS } from '#cli/demo/strategies';
import { formatBytes } from '#shared/values/format';
import { writeClickFile } from './click-files.ts';
import { DATABASE, describeTiming, duckRows, inTurns, openDuckDb, printTable, ratio, withBench } from './measure.ts';

const QUERIES = [JOIN_QUERY, `SELECT c.city, count(*), sum(u.points) ${JOIN_CLAUSE} GROUP BY c.city ORDER BY c.city`];

export function peers(rows: number, rounds: number): Promise<void> {
  return withBench(async ({ client, endpoint, scratchDir }) => {
    const data = new ClickData(rows);
    const duck = await openDuckDb();
    for (const ddl of clickSchema(3)) await client.query(ddl);
    for (const table of ['user_live', 'click'] as const) {
      console.error(`Generating and loading ${table}`);
      const file = await writeClickFile(scratchDir, data, table);
      await loadCsv(endpoint, DATABASE, table, createReadStream(file.path, { highWaterMark: 1024 * 1024 }));
      await duck.run(file.duckDbSql);
    }

    console.log(
      `${data.clickCount} clicks and ${data.userCount} users; three BEs, three replicas, 8 buckets; DuckDB ${(await duckRows(duck, 'SELECT version()'))[0]} with two threads\n`,
    );
    for (const query of QUERIES) {
      const expected = await duckRows(duck, query);
      const runBy = (setting: string) => async (): Promise<void> => {
        await client.query(`SET colo_join_strategy = '${setting}'`);
        deepStrictEqual((await client.query(query)).map(Object.values), expected);
      };
      const [peer, ...timings] = await inTurns([() => duckRows(duck, query), ...STRATEGY_SETTINGS.map(runBy)], rounds);
      const table = [['DuckDB', describeTiming(peer!), '1.00', '']];
      for (const [index, setting] of STRATEGY_SETTINGS.entries()) {
        await runBy(setting)();
        const shuffled = formatBytes((await client.counters()).shuffle_bytes!);
        table.push([
          joinStrategies(await client.explain(query)).join(),
          describeTiming(timings[index]!),
          ratio(timings[index]!, peer!),
          shuffled,
        ]);
      }
      console.log(query);
      printTable(['', 'median ms (range)', '× DuckDB', 'shuffled'], table);
    }
    console.log("Every answer equalled DuckDB's.");
  });
}
