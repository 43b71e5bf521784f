/** Loading the click CSV with one replica, against DuckDB reading it into a sorted table on disk. */
import { strictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { createReadStream, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { ClickData, clickSchema, loadCsv } from '#cli/demo/click-data';
import { formatBytes } from '#shared/values/format';
import { writeClickFile } from './click-files.ts';
import {
  DATABASE,
  describeTiming,
  inTurns,
  openDuckDb,
  peakResidentBytes,
  printTable,
  ratio,
  withBench,
} from './measure.ts';

const COLO = fileURLToPath(new URL('../cli/src/main.js', import.meta.url));

/** On a cluster of its own, so that the peak memory is this size's. */
function measure(rows: number, rounds: number): Promise<string[]> {
  return withBench(async ({ cluster, client, endpoint, scratchDir }) => {
    const { path, duckDbSql } = await writeClickFile(scratchDir, new ClickData(rows), 'click');
    const duck = await openDuckDb(scratchDir);
    await client.query(clickSchema(1)[0]!);
    const checked = (run: () => Promise<unknown>) => async (): Promise<void> => {
      await client.query('TRUNCATE TABLE click');
      await run();
      strictEqual((await client.query('SELECT count(*) AS n FROM click'))[0]!.n, String(rows));
    };
    const ports = ['--query-port', String(endpoint.queryPort), '--http-port', String(endpoint.httpPort)];
    const [peer, streamed, command] = await inTurns(
      [
        () => duck.run(`${duckDbSql}; CHECKPOINT`),
        checked(() => loadCsv(endpoint, DATABASE, 'click', createReadStream(path, { highWaterMark: 1024 * 1024 }))),
        checked(() => promisify(execFile)(process.execPath, [COLO, 'load', `${DATABASE}.click`, path, ...ports])),
      ],
      rounds,
      1,
    );
    const peak = Math.max(...cluster.backends.map(({ pid }) => peakResidentBytes(pid)));
    const times = [streamed!, command!].flatMap((timing) => [describeTiming(timing), ratio(timing, peer!)]);
    return [String(rows), formatBytes(statSync(path).size), describeTiming(peer!), ...times, formatBytes(peak)];
  });
}

export async function load(rows: number, rounds: number): Promise<void> {
  const table = [await measure(Math.ceil(rows / 10), rounds), await measure(rows, rounds)];
  printTable(
    ['rows', 'file', 'DuckDB ms', 'Stream Load ms', '× DuckDB', 'colo load ms', '× DuckDB', 'peak of a BE'],
    table,
  );
}
