/**
 * Holds `colo forecast` against what a cluster then measures, as a user would get there: from `colo capture`, and from
 * `colo dump --sample 1%`. `docs/forecasting.md` has the figures.
 */
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Command } from 'commander';
import { ClusterWithFiles } from '#cli/design/cluster';
import { readInputs } from '#cli/design/files';
import { withThrowawayCluster } from '#client/launcher/launcher';
import type { Forecast } from '#design/forecast/forecast';
import { Sample } from '#design/measure/sample';
import { setupOf } from '#design/workload/session';
import { median } from '#shared/collections';
import { formatBytes, quoteName } from '#shared/values/format';
import { peakMemoryIn } from './bench.ts';

const BACKENDS = 3;
/** The figures that are compared, each with the least measurement that counts. */
const LEAST_BYTES = {
  // Below this, the framing of a few rows is much of the count.
  shuffleBytes: 50 * 1024,
  // Below this, the batches in flight are much of the count.
  peakMemoryBytes: 8 * 1024 * 1024,
};
type Figure = keyof typeof LEAST_BYTES;
type Measurements = Record<string, Record<Figure, number>>;

const WORST_COUNT = 5;
const CLI = fileURLToPath(new URL('../cli/src/main.js', import.meta.url));

const { schema, queries, data, work } = new Command('forecast-accuracy')
  .requiredOption('--schema <file>')
  .requiredOption('--queries <dir>', 'one query in each file')
  .requiredOption('--data <dir>')
  .requiredOption('--work <dir>', 'keeps the measurements, the capture and the sample, which a later run uses again')
  .parse()
  .opts<{ schema: string; queries: string; data: string; work: string }>();

const colo = async (...args: string[]): Promise<string> =>
  (await promisify(execFile)(process.execPath, [CLI, ...args], { maxBuffer: 2 ** 28 })).stdout;
const [measuredFile, captured, sampled] = ['measured.json', 'captured', 'sampled'].map((name) => join(work, name)) as [
  string,
  string,
  string,
];

async function measure(): Promise<void> {
  const { workload } = readInputs({ schema, queries, backends: BACKENDS });
  const database = workload.schema.defaultDatabase;
  await withThrowawayCluster({ backends: BACKENDS, threads: 1 }, async ({ endpoint }) => {
    const cluster = new ClusterWithFiles(endpoint, BACKENDS, data);
    await Sample.load(cluster, workload);
    await cluster.connected([], (connection) => connection.query(`ANALYZE DATABASE ${quoteName(database)}`));
    const measured: Measurements = {};
    for (const { file, sql, session } of workload.queries)
      measured[basename(file)] = await cluster.connected(setupOf(session), async (connection) => {
        const shuffleBytes = await connection.measure(sql, () => {});
        const plan = (await connection.query(`EXPLAIN ANALYZE ${sql}`)).flatMap(Object.values).join('\n');
        return { shuffleBytes, peakMemoryBytes: peakMemoryIn(plan) };
      });
    const ports = ['--query-port', String(endpoint.queryPort), '--http-port', String(endpoint.httpPort)];
    await colo('capture', database, captured, '--days', '0', ...ports);
    await colo('dump', database, sampled, '--sample', '1%', ...ports);
    writeFileSync(measuredFile, JSON.stringify(measured));
  });
}

async function report(title: string, folder: string, ...flags: string[]): Promise<void> {
  const inputs = ['--schema', join(folder, 'schema.sql'), '--queries', queries, '--backends', String(BACKENDS)];
  const forecast: Forecast = JSON.parse(await colo('forecast', '--json', ...inputs, ...flags));
  compare(`${title}, shuffled bytes`, forecast, 'shuffleBytes');
  compare(`${title}, memory`, forecast, 'peakMemoryBytes');
}

function compare(title: string, forecast: Forecast, figure: Figure): void {
  const measured: Measurements = JSON.parse(readFileSync(measuredFile, 'utf8'));
  const cases = forecast.queries
    .map((query) => ({ name: basename(query.file), expected: query[figure] }))
    .map((one) => ({ ...one, real: measured[one.name]![figure] }))
    .filter(({ real }) => real > LEAST_BYTES[figure])
    .map((one) => ({ ...one, factor: Math.max(one.expected / one.real, one.real / one.expected) }))
    .sort((a, b) => b.factor - a.factor);
  const within = cases.filter(({ factor }) => factor <= 2).length;
  console.log(
    `${title}: median factor ${median(cases.map(({ factor }) => factor)).toFixed(2)}; ${within} of ${cases.length} queries within 2`,
  );
  for (const { name, expected, real, factor } of cases.slice(0, Number(process.env.COLO_WORST ?? WORST_COUNT)))
    console.log(`  ${name}: forecast ${formatBytes(expected)}, measured ${formatBytes(real)} (${factor.toFixed(1)})`);
}

mkdirSync(work, { recursive: true });
if (!existsSync(measuredFile)) await measure();
await report('From statistics alone', captured);
await report('From a 1% sample', sampled, '--data', sampled);
