/** Loading the click CSV with one replica, against DuckDB reading it into a sorted table on disk. */
import { strictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { createReadStream, statSync } from 'node:fs';
import { promisify } from 'node:util';
import { ClickData, clickSchema, loadCsv } from '#cli/demo/click-data';
import { formatBytes } from '#shared/values/format';
import { COLO, type SuiteOptions, withBench } from './bench.ts';
import { writeClickFile } from './click-files.ts';
import { openDuckDb } from './duckdb.ts';
import { type Contestant, inTurns } from './measure.ts';
import { peakResidentBytes } from './processes.ts';
import type { Report, Result } from './report.ts';

/** On a cluster of its own, so that the peak memory is this size's. */
function measure(rows: number, { rounds, config = [] }: SuiteOptions): Promise<Result[]> {
  // A merge would run in DuckDB's turn.
  const options = { config: [['disable_auto_compaction', 'true'] as const, ...config] };
  return withBench(options, async ({ cluster, client, endpoint, database, scratchDir }) => {
    const { path, duckDbSql } = await writeClickFile(scratchDir, new ClickData(rows), 'click');
    const duck = await openDuckDb(scratchDir);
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
      'Stream Load': checked(() =>
        loadCsv(endpoint, database, 'click', createReadStream(path, { highWaterMark: 1024 * 1024 })),
      ),
      'colo load': checked(() =>
        promisify(execFile)(process.execPath, [COLO, 'load', `${database}.click`, path, ...ports]),
      ),
    };
    const turns = await inTurns(Object.values(contestants), rounds, 1);
    const backendPeakBytes = Math.max(...cluster.backends.map(({ pid }) => peakResidentBytes(pid)));
    return Object.keys(contestants).map((contestant, index) => ({
      case: `${rows} rows, ${formatBytes(statSync(path).size)}`,
      contestant,
      timing: turns[index]!.timing,
      figures: index > 0 ? { backendPeakBytes } : {},
    }));
  });
}

export async function load({ rows, ...options }: SuiteOptions & { rows: number }): Promise<Report> {
  const results = [...(await measure(Math.ceil(rows / 10), options)), ...(await measure(rows, options))];
  return {
    title: 'Loading a CSV file, against DuckDB',
    results,
    notes: ['Every load was checked by counting its rows.'],
  };
}
