// `colo forecast`, and what advice makes of costs and of writes.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { median, range } from '#shared/collections';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { adviceFrom } from '../../dist/design/src/advise/advice.js';
import { advise } from '../../dist/design/src/advise/advisor.js';
import { runCheck } from '../../dist/design/src/check/check.js';
import { runForecast } from '../../dist/design/src/forecast/forecast.js';
import { distinctAtFullSize } from '../../dist/design/src/measure/full-size.js';
import { checkText } from '../../dist/design/src/report/check-text.js';
import { useCluster } from '../support/cluster.ts';
import { csv, flagsOf, inputsOn, randomWorkload, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const cluster = useCluster();
const GB = 2 ** 30;
const workloadOf = (schema, queries, backends = 20) =>
  readInputs({ ...writeInputs({ 'schema.sql': schema, 'queries.sql': queries }), backends }).workload;
const adviceOn = async (...inputs) => adviceFrom(await advise(workloadOf(...inputs)));
const tableOf = (name, rows, { key = 'id', buckets = 200, group = '', notes = '' } = {}) => `-- rows: ${rows}\n${notes}
CREATE TABLE ${name} (id BIGINT, x BIGINT, v BIGINT) DISTRIBUTED BY HASH(${key}) BUCKETS ${buckets}
PROPERTIES ("replication_num" = "3"${group && `, "colocate_with" = "${group}"`});\n`;
const statisticsOf = (name, column, figures) =>
  `ALTER TABLE ${name} MODIFY COLUMN ${column} SET STATS (${Object.entries(figures).map(([key, value]) => `'${key}' = '${value}'`)});\n`;
const JOIN = 'SELECT sum(a.v + b.v) FROM a JOIN b USING (id);';

test('the command gives the figures of each query and table, and of a change of backends', async () => {
  const schema = ['a', 'b'].map((name) => tableOf(name, '1B', { group: 'g', notes: '-- bytes: 100 GB' })).join('');
  const options = writeInputs({ 'schema.sql': schema, 'queries.sql': `${JOIN}\nSELECT nothing FROM a;` });
  const flags = flagsOf({ ...options, backends: 20, 'to-backends': 25, 'copy-mbps': 800 });
  const { queries, tables, change, coverage, findings } = JSON.parse(
    (await colo(['forecast', '--json', ...flags])).stdout,
  );
  expect([coverage, findings]).toMatchObject([{ queries: 2, planned: 1 }, [{ line: 2, severity: 'warning' }]]);
  expect(queries).toMatchObject([
    { line: 1, shuffleBytes: 0, shuffleRows: 0, busiestShare: 0.05, joins: [{ strategy: 'COLOCATE' }] },
  ]);
  // A twentieth of a billion rows, each with two BIGINTs and its place in the hash table.
  expect(queries[0].peakMemoryBytes / (50e6 * 32)).toBeCloseTo(1, 3);
  expect(tables[0]).toMatchObject({ tablets: 200, replicas: 3, tabletBytes: GB / 2, basis: 'forecast' });
  // Five new backends each take 24 of the 600 bucket replicas, of 1 GB each.
  expect(change).toMatchObject({ bucketsMoved: 120, bytesMoved: 120 * GB });
  expect(change.seconds).toBeCloseTo((24 * GB * 8) / 800e6);
  expect(queries[0].meanwhile.joins[0].reason).toContain('its buckets are moving');
  expect(queries[0].meanwhile.shuffleBytes).toBeGreaterThan(10 * GB);
  expect(queries[0].afterwards.shuffleBytes).toBe(0);
  expect((await colo(['forecast', ...flags])).stdout).toMatch(
    /while unstable.*Planned 1 of 2 queries.* for 20 backends/s,
  );
});

test('a query on a table that has lost its only replica gets no figures', async () => {
  const workload = workloadOf(
    tableOf('a', '1B').replace('"3"', '"1"') + tableOf('b', '1B'),
    `${JOIN} SELECT max(v) FROM b`,
  );
  const { queries } = await runForecast(workload, { change: { lose: 1, copyMbps: 1000 } });
  expect(queries.map(({ failsFor, meanwhile }) => failsFor ?? meanwhile.shuffleBytes)).toEqual([['a'], 0]);
});

test('a hot key and too few buckets show in the share of the busiest backend', async () => {
  const shareOf = async (schema) =>
    (await runForecast(workloadOf(schema, 'SELECT max(v) FROM a'))).queries[0].busiestShare;
  expect(await shareOf(tableOf('a', '1B', { buckets: 30 }))).toBeCloseTo(2 / 30, 3);
  const hot = statisticsOf('a', 'id', { row_count: 1e9, ndv: 1e6, hot_values: '0 :0.4' });
  expect(await shareOf(tableOf('a', '1B') + hot)).toBeCloseTo(0.4 + 0.6 / 20, 3);
});

test('the memory of count(DISTINCT) follows the values that it must remember', async () => {
  const figures = Object.entries({ id: 1e9, x: 1e8, v: 10 });
  const schema =
    tableOf('a', '1B') + figures.map(([name, ndv]) => statisticsOf('a', name, { row_count: 1e9, ndv })).join('');
  const { queries } = await runForecast(
    workloadOf(schema, ['id', 'x', 'v'].map((name) => `SELECT count(DISTINCT ${name}) FROM a;`).join('\n')),
  );
  // A twentieth of the values, each a BIGINT with its place in the hash table.
  const [ofKey, ofMany, ofFew] = queries.map(({ peakMemoryBytes }) => peakMemoryBytes);
  expect(ofKey / (50e6 * 24)).toBeCloseTo(1, 1);
  expect(ofMany / (5e6 * 24)).toBeCloseTo(1, 0);
  expect(ofFew).toBeLessThan(1024);
});

test("a partition's stated size counts for the queries that read it, and for its tablets", async () => {
  const schema = `-- partition-size: old 1M rows 10 MB\n-- partition-size: new 9B rows 90 GB
    CREATE TABLE a (d DATE, id BIGINT) PARTITION BY RANGE(d) (PARTITION old VALUES LESS THAN ('2026-01-01'),
    PARTITION new VALUES LESS THAN ('2027-01-01')) DISTRIBUTED BY HASH(id) BUCKETS 4`;
  const filters = ["d < '2026-01-01'", "d >= '2026-01-01'"].map((filter) => `SELECT max(id) FROM a WHERE ${filter};`);
  const { queries, tables, findings } = await runForecast(workloadOf(schema, filters.join('')));
  expect(queries.map(({ scannedBytes }) => scannedBytes)).toEqual([12e6, 108e9]);
  expect(tables[0].tabletBytes / GB).toBeCloseTo(22.5, 1);
  expect(findings).toMatchObject([{ message: expect.stringContaining('too few buckets') }]);
});

test.each([
  ['each value once', 1e6],
  ['each value four times', 250_000],
  ['a few values', 50],
])('the values of a column with %s are told from one row in a hundred', (_, distinct) => {
  const rowsPerValue = 1e6 / distinct;
  const seen = distinct * (1 - 0.99 ** rowsPerValue);
  const singles = distinct * rowsPerValue * 0.01 * 0.99 ** (rowsPerValue - 1);
  expect(distinctAtFullSize(seen, singles, 1e4, 1e6) / distinct).toBeCloseTo(1, 1);
});

test('a sample tells the share of a filter that no statistic can', async () => {
  const rows = (count) => csv('id,name', count, (row) => [row, row % 5 < 2 ? `green ${row}` : `red ${row}`]);
  const files = {
    'schema.sql': ['a', 'b']
      .map(
        (name) =>
          `-- rows: 50000\nCREATE TABLE ${name} (id BIGINT, name VARCHAR(20)) DISTRIBUTED BY RANDOM BUCKETS 6;\n`,
      )
      .join(''),
    'queries.sql': "SELECT count(*) FROM a JOIN b USING (id) WHERE b.name LIKE 'green%' AND b.id NOT IN (1, 2)",
  };
  const dataOf = (count) => ({ ...files, 'data/a.csv': rows(count), 'data/b.csv': rows(count) });
  const { shuffleBytes } = (await runCheck(...inputsOn(cluster, writeInputs(dataOf(50_000))))).queries[0];
  const [workload, measuring] = inputsOn(cluster, writeInputs(dataOf(500)));
  const [sampled] = (await runForecast(workload, { cluster: measuring })).queries;
  expect(sampled.basis).toBe('forecast');
  expect(sampled.shuffleBytes / shuffleBytes).toBeCloseTo(1, 1);
  const [guessed] = (await runForecast(workload)).queries;
  expect(guessed.settledBy).toContainEqual({ statistic: 'a sample', table: 'b', column: 'name' });
});

const tpchDir = process.env.COLO_TPCH_DIR;

test.skipIf(!tpchDir)('forecasts of TPC-H are near what is then measured', async () => {
  const schema = fileURLToPath(new URL('../../examples/tpch/schema.sql', import.meta.url));
  const { queries } = await runCheck(
    ...inputsOn(cluster, { schema, queries: join(tpchDir, 'queries'), data: join(tpchDir, 'data') }),
  );
  const ratios = queries
    .filter(({ shuffleBytes }) => shuffleBytes > 10_000)
    .map((one) => one.forecast.shuffleBytes / one.shuffleBytes);
  expect(ratios.length).toBeGreaterThan(8);
  expect(median(ratios.map((ratio) => Math.max(ratio, 1 / ratio)))).toBeLessThan(1.5);
});

test('a change shows its cost beside its gain, and is not advised if it would not pay', async () => {
  const schema =
    tableOf('a', '1B', { key: 'x', notes: '-- bytes: 100 GB' }) + tableOf('b', '1B', { notes: '-- bytes: 8 GB' });
  const { changes, shuffleBytes, cautions } = await adviceOn(schema, JOIN);
  expect(changes).toMatchObject([
    { rewrittenBytes: 300 * GB, savedBytes: shuffleBytes.before, cost: { basis: 'forecast' } },
  ]);
  expect(cautions).toEqual([expect.stringContaining('nothing tells how evenly (id) spreads a')]);
  expect((await adviceOn(schema, `-- weight: 0.1\n${JOIN}`)).changed).toBe(false);
});

test('of two tables with different bucket counts, the smaller is rebuilt', async () => {
  const { tables, cautions } = await adviceOn(
    tableOf('a', '2B', { buckets: 16 }) + tableOf('b', '500M', { buckets: 40 }),
    JOIN,
  );
  expect(tables).toMatchObject([{ rewrittenBytes: 0 }, { after: { buckets: 16 } }]);
  expect(cautions).toEqual([]);
});

test('the migration takes existing tables to the advised layout', async () => {
  const schema = tableOf('a', '1B', { key: 'x', group: 'g' }) + tableOf('b', '100M', { buckets: 40 });
  const options = writeInputs({ 'schema/V1__start.sql': schema, 'queries.sql': `-- expect: colocate\n${JOIN}` });
  const folder = join(dirname(options.queries), 'schema');
  const migration = join(folder, 'V2__colocate.sql');
  const inputs = flagsOf({ ...options, schema: folder, backends: 20 });
  expect((await colo(['advise', ...inputs, '--migration', migration])).stdout).toMatch(
    /Cost: rewrites [\d.]+ GB.*Gain: saves/,
  );
  const written = readFileSync(migration, 'utf8');
  expect(written).toContain('REPLACE WITH TABLE');
  expect((await colo(['check', ...inputs])).status).toBe(0);
  expect((await colo(['advise', ...inputs, '--migration', migration])).stderr).toContain('one of the inputs');
  expect(readFileSync(migration, 'utf8')).toBe(written);
});

test('the exchange that writes rows to their buckets counts', async () => {
  const schema =
    tableOf('a', '1B') + tableOf('b', '10M', { key: 'x' }) + statisticsOf('a', 'id', { row_count: 1e9, ndv: 1e8 });
  const advice = await adviceOn(schema, 'INSERT OVERWRITE TABLE b SELECT id, max(x), sum(v) FROM a GROUP BY id');
  expect(advice.shuffleBytes.before).toBeGreaterThan(1e8);
  expect(advice.shuffleBytes.after).toBe(0);
  expect(advice.tables[1].after).toMatchObject({ columns: ['id'], group: advice.tables[0].after.group });
});

test('a key that frequent lookups need is not given up for a rare join', async () => {
  const schema = tableOf('a', '1B', { key: 'x' }) + tableOf('b', '1B');
  const withLookups = (weight) => adviceOn(schema, `${JOIN}\n-- weight: ${weight}\nSELECT * FROM a WHERE x = 5`);
  expect((await withLookups(1)).tables[0].after.columns).toEqual(['id']);
  expect((await withLookups(1e6)).tables[0].after.columns).toEqual(['x']);
});

test('advice skips what it cannot plan, and says how much that is', async () => {
  const broken = range(3).map(() => 'SELECT * FROM gone;\n');
  const advice = await adviceOn(tableOf('a', '1B') + tableOf('b', '1B'), `-- weight: 7\n${JOIN}\n${broken.join('')}`);
  expect(advice).toMatchObject({ changed: true, coverage: { queries: 4, planned: 1, weightShare: 0.7 } });
  expect(advice.findings).toMatchObject([
    { message: expect.stringMatching(/skipped: .*gone.* \(and in 2 more places\)/) },
  ]);
});

test('a long check is cut to a digest', async () => {
  const files = randomWorkload(1, 30, 150);
  const result = await runCheck(workloadOf(files['schema.sql'], files['queries.sql']));
  expect(checkText(result).split('\n').length).toBeLessThan(100);
  expect(checkText(result, true).match(/queries\.sql:\d+ {2}ok/g)).toHaveLength(150);
});
