/** Loading the clicks with one replica, against DuckDB reading them into a sorted table on disk. */
import { deepStrictEqual, strictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { createReadStream, statSync } from 'node:fs';
import { promisify } from 'node:util';
import { ClickData, clickSchema } from '#cli/demo/click-data';
import { streamLoad } from '#client/connection/stream-load';
import { formatBytes } from '#shared/values/format';
import { COLO, type SuiteOptions, withBench } from './bench.ts';
import { writeAsArrow, writeAsParquet, writeClickFile } from './click-files.ts';
import { duckRows, openDuckDb } from './duckdb.ts';
import { type Contestant, inTurns } from './measure.ts';
import { peakResidentBytes } from './processes.ts';
import type { Report, Result } from './report.ts';

type Format = 'csv' | 'parquet' | 'arrow';

const TOTALS =
  'SELECT count(*), sum(user_id % 1000), sum(dayofyear(click_date)), sum(length(city)), sum(length(url)), max(url) FROM click';

/** On a cluster of its own, so that the peak memory is this size's. */
function measure(format: Format, rows: number, { rounds, config = [] }: SuiteOptions): Promise<Result[]> {
  // A merge would run in DuckDB's turn.
  const options = { config: [['disable_auto_compaction', 'true'] as const, ...config] };
  return withBench(options, async ({ cluster, client, endpoint, database, scratchDir }) => {
    const duck = await openDuckDb(scratchDir);
    let file = await writeClickFile(scratchDir, new ClickData(rows), 'click');
    if (format !== 'csv') file = await writeAsParquet(duck, file);
    if (format === 'arrow') file = await writeAsArrow(duck, file);
    const { path, duckDbSql } = file;
    await client.query(clickSchema(1)[0]!);
    const checked = (load: () => Promise<unknown>): Contestant => ({
      prepare: () => client.query('TRUNCATE TABLE click FORCE'),
      run: async () => {
        await load();
        strictEqual((await client.query('SELECT count(*) AS n FROM click'))[0]!.n, String(rows));
      },
    });
    const ports = ['--query-port', String(endpoint.queryPort), '--http-port', String(endpoint.httpPort)];
    const contestants = {
      DuckDB: { run: () => duck.run(`${duckDbSql}; CHECKPOINT`) },
      'Stream Load': checked(async () => {
        const headers = { format, strict_mode: 'true', ...(format === 'csv' ? { column_separator: ',' } : {}) };
        const body = createReadStream(path, { highWaterMark: 1024 * 1024 });
        strictEqual((await streamLoad(endpoint, database, 'click', headers, body)).Message, 'OK');
      }),
      'colo load': checked(() =>
        promisify(execFile)(process.execPath, [COLO, 'load', `${database}.click`, path, ...ports]),
      ),
    };
    const turns = await inTurns(Object.values(contestants), rounds, 1);
    const backendPeakBytes = Math.max(...cluster.backends.map(({ pid }) => peakResidentBytes(pid)));
    deepStrictEqual((await client.query(TOTALS)).map(Object.values), await duckRows(duck, TOTALS));
    return Object.keys(contestants).map((contestant, index) => ({
      case: `${format}, ${rows} rows, ${formatBytes(statSync(path).size)}`,
      contestant,
      timing: turns[index]!.timing,
      figures: index > 0 ? { backendPeakBytes } : {},
    }));
  });
}

export async function load({
  rows,
  only,
  ...options
}: SuiteOptions & { rows: number; only?: RegExp }): Promise<Report> {
  const cases: [Format, number][] = [
    ['csv', Math.ceil(rows / 10)],
    ['csv', rows],
    ['parquet', rows],
    ['arrow', rows],
  ];
  const results: Result[] = [];
  for (const [format, count] of cases)
    if (only?.test(format) ?? true) results.push(...(await measure(format, count, options)));
  return {
    title: 'Loading a file, against DuckDB',
    results,
    notes: [
      "Every load was checked by counting its rows, and the last of each case by totals of every column against DuckDB's.",
      'DuckDB reads Arrow only with an extension, so in that case it reads the same rows from Parquet.',
    ],
  };
}
