// Layouts on which a design tool can mislead. The cases of migrations and dynamic partitions are in without-data.test.ts.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { range, seededRandom } from '#shared/collections';
import { adviceFrom } from '../../dist/design/src/advise/advice.js';
import { advise } from '../../dist/design/src/advise/advisor.js';
import { runCheck } from '../../dist/design/src/check/check.js';
import { runForecast } from '../../dist/design/src/forecast/forecast.js';
import { adviceText } from '../../dist/design/src/report/advice-text.js';
import { checkText } from '../../dist/design/src/report/check-text.js';
import { useCluster } from '../support/cluster.ts';
import { csv, flagsOf, inputsOn, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const cluster = useCluster();
const textOf = (path) => readFileSync(fileURLToPath(new URL(`../fixtures/design/${path}`, import.meta.url)), 'utf8');
const caseOf = (name, files = {}) =>
  writeInputs({ 'schema.sql': textOf(`${name}/schema.sql`), 'queries.sql': textOf(`${name}/queries.sql`), ...files });
const check = (options, flags) => runCheck(...inputsOn(cluster, options), flags);
const messagesOf = ({ findings }) => findings.map(({ message }) => message);

async function adviseOn(options) {
  const [workload, measuring] = inputsOn(cluster, options);
  const outcome = await advise(workload, { cluster: measuring });
  return { ...adviceFrom(outcome), schema: outcome.after.workload.schema.source.text };
}

function forecast(options) {
  const [workload, measuring] = inputsOn(cluster, options);
  return runForecast(workload, { cluster: measuring });
}

const random = seededRandom(1);
const below = (count) => Math.floor(random() * count);
const day = (index) => new Date(Date.UTC(2020, 0, 1 + index)).toISOString().slice(0, 10);
const DAYS = {
  'data/cal.csv': csv('dt,yr', 3650, (row) => [day(row), day(row).slice(0, 4)]),
  'data/detail.csv': csv('id,dt,amt', 14_600, (row) => [row, day(row % 730), 1]),
};

test.each([
  ['without data', {}],
  ['with data', DAYS],
])('a daily table is not bucketed by its date, %s', async (_, data) => {
  // The note takes away what is let off for a small broadcast, so only the spread speaks against the key.
  const queries = `-- expect: colocate\n-- weight: 1000000\n${textOf('partition-column/queries.sql')}`;
  const advice = await adviseOn(caseOf('partition-column', { 'queries.sql': queries, ...data }));
  expect(advice).toMatchObject({ changed: false, refusedKeys: ['detail(dt): too few values (1 in each partition)'] });

  const schema = textOf('partition-column/schema.sql').replace('HASH(id)', 'HASH(dt)');
  const byDate = caseOf('partition-column', { 'schema.sql': schema, ...data });
  const result = await check(byDate, { maxSkew: 2 });
  expect([result.ok, result.tables[0].skew.ratio]).toEqual([false, 32]);
  expect(messagesOf(result)).toContainEqual(expect.stringContaining('(dt) has 1 in each partition for 32 buckets'));
  expect((await adviseOn(byDate)).tables[0].after.columns).toEqual(['id']);
});

test('a key that follows the partition column is found out by the data', async () => {
  const { refusedKeys, changed } = await adviseOn(
    caseOf('partition-column', {
      'schema.sql': textOf('partition-column/schema.sql')
        .replace('UNIQUE KEY(id,dt)', 'DUPLICATE KEY(id)')
        .replace('UNIQUE KEY(dt)', 'DUPLICATE KEY(dt)'),
      'queries.sql': '-- expect: colocate\n-- weight: 1000000\nSELECT count(*) FROM detail JOIN cal ON amt = yr',
      'data/cal.csv': csv('dt,yr', 3650, (row) => [day(row), row]),
      'data/detail.csv': csv('id,dt,amt', 3650, (row) => [row, day(row % 730), row % 730]),
    }),
  );
  expect([changed, refusedKeys]).toEqual([false, ['detail(amt): too few values (1 in each partition)']]);
});

test('a sample stands for the size that its table is said to have', async () => {
  const users = range(2000).map((index) => index * 199_999 + below(1000));
  const options = caseOf('sampled-data', {
    'data/users.csv': csv('user_id,age', users.length, (row) => [users[row], 18 + below(50)]),
    'data/skus.csv': csv('sku_id,brand', 20_000, (row) => [row, `brand-${row % 20}`]),
    'data/orders.csv': csv('order_id,user_id,sku_id,amt', 25_000, (row) => [row, users[below(2000)], below(20_000), 1]),
  });
  const advice = await adviseOn(options);
  expect(advice).toMatchObject({
    changed: false,
    basis: 'forecast',
    findings: [],
    schema: textOf('sampled-data/schema.sql'),
  });

  // The sample's 2,000 users fill 120 buckets unevenly, and 400 million will not.
  const { tables, queries, findings } = await check(options, { maxSkew: 1.2 });
  expect(findings).toEqual([]);
  expect(tables[0].largestOverMean).toBeGreaterThan(1.5);
  expect(tables[0]).toMatchObject({ distinctKeys: 400e6, skew: { ratio: expect.closeTo(1, 1), basis: 'forecast' } });
  expect(queries.map(({ joins }) => joins[0].strategy)).toEqual(['COLOCATE', 'BROADCAST']);

  const bySku = textOf('sampled-data/schema.sql').replace(
    'HASH(user_id) BUCKETS 120 PROPERTIES("colocate_with"="u")',
    'HASH(sku_id) BUCKETS 120',
  );
  const broken = await adviseOn({ ...options, schema: writeInputs({ 'schema.sql': bySku }).schema });
  expect(broken.shuffleBytes.before).toBeGreaterThan(5e9);
  expect(broken.tables[0].after).toMatchObject({ columns: ['user_id'], group: 'u' });
});

test("a filter's share is a guess until its column's values are counted", async () => {
  const data = {
    'data/c.csv': csv('cust,region,nation', 50_000, (row) => [
      row,
      ['ASIA', 'EU', 'AF', 'AM', 'ME'][row % 5],
      row % 25,
    ]),
    'data/f.csv': csv('id,cust,part,amt', 200_000, (row) => [row, below(50_000), 1, 1]),
  };
  const measured = (await check(caseOf('filter-estimate', data))).queries[0].shuffleBytes;
  const guess = await check(caseOf('filter-estimate'));
  expect(guess.queries[0].forecast.settledBy[0]).toEqual({ statistic: 'ndv', table: 'c', column: 'region' });
  expect(checkText(guess)).toContain('guessed; to settle it, give ndv of c.region');
  // So small a guess must not pass for a small broadcast.
  expect(guess.queries[0].joins[0].isSmallBroadcast).toBe(false);

  const statistics = [
    ['c', 'region', 5],
    ['c', 'nation', 25],
    ['c', 'cust', 50_000],
    ['f', 'cust', 49_000],
  ].map(
    ([table, column, ndv]) =>
      `ALTER TABLE ${table} MODIFY COLUMN ${column} SET STATS ('row_count' = '${table === 'c' ? 50_000 : 200_000}', 'ndv' = '${ndv}');`,
  );
  const schema = textOf('filter-estimate/schema.sql') + statistics.join('\n');
  const [query] = (await forecast(caseOf('filter-estimate', { 'schema.sql': schema }))).queries;
  expect(query.basis).toBe('forecast');
  expect(query.shuffleBytes / measured).toBeCloseTo(1, 1);
});

test('bucket counts are held against the size of one partition', async () => {
  const result = await check(caseOf('bucket-counts'));
  expect(messagesOf(result)).toEqual([
    expect.stringMatching(/^few has too few buckets: 50,000,000,000 rows in 4 buckets/),
    expect.stringMatching(/^auto_flat has too few buckets: .* 10 buckets from BUCKETS AUTO/),
    expect.stringMatching(/^many has too many buckets: 1,000 rows in 1024 buckets/),
  ]);
  expect(result.tables.map(({ suggestedBuckets }) => suggestedBuckets)).toEqual([45, 45, 1, 1]);
  expect(checkText(result)).toContain('auto_daily gets 1 bucket in each partition');

  const advice = await adviseOn(caseOf('bucket-counts'));
  expect(advice.tables.map(({ changed, after }) => changed && after.buckets)).toEqual([45, 45, false, 1]);
  const joined = await adviseOn(caseOf('bucket-counts', { 'queries.sql': textOf('bucket-counts/join.sql') }));
  expect(joined.tables[2].changed).toBe(false);
  expect(joined.refusedKeys).toEqual([expect.stringMatching(/^auto_daily would need .* tablets/)]);
});

test.each([1, 1e7])('a small broadcast is fine, and gets no rebuild at the weight %d', async (weight) => {
  const queries = textOf('small-broadcast/queries.sql').replace(/^(?=SELECT)/gm, `-- weight: ${weight}\n`);
  const options = caseOf('small-broadcast', { 'queries.sql': queries });
  const advice = await adviseOn(options);
  expect(advice).toMatchObject({ changed: false, migration: [], smallBroadcasts: 2 });
  expect(adviceText(advice)).toContain('2 small broadcasts are fine');
  const text = checkText(await check(options));
  expect(text).toContain('so small a broadcast is fine');
  expect(text).not.toMatch(/rebuild|CREATE TABLE/);
});

test('--max-skew fails on a hot key, whether it is counted or stated', async () => {
  const data = {
    'data/u.csv': csv('uid,a', 5000, (row) => [row, row % 9]),
    'data/ev.csv': csv('id,uid,v', 30_000, (row) => [row, row % 10 < 3 ? 0 : below(5000), 1]),
  };
  const options = caseOf('hot-key', data);
  expect((await check(options, { maxSkew: 20 })).ok).toBe(true);
  expect((await check(options, { maxSkew: 3 })).findings).toMatchObject([
    { severity: 'warning' },
    { severity: 'error', message: expect.stringMatching(/ev is 18\.\d+ times the mean \(measured\)/) },
    { severity: 'warning', message: expect.stringContaining('close call: ev.uid has hot values') },
  ]);

  expect(messagesOf(await check(caseOf('hot-key'), { maxSkew: 3 }))[0]).toContain('was not checked for ev');
  const stated = `${textOf('hot-key/schema.sql')}
    ALTER TABLE ev MODIFY COLUMN uid SET STATS ('row_count' = '3e9', 'ndv' = '5e6', 'hot_values' = '0 :0.3');`;
  const flags = flagsOf({ ...caseOf('hot-key', { 'schema.sql': stated }), 'max-skew': 3 });
  const { status, stdout } = await colo(['check', ...flags]);
  expect([status, stdout]).toEqual([1, expect.stringContaining('ev is 18.70 times the mean (forecast)')]);
});

test('no change is advised that moves more in all, by turning a frequent local join into a small broadcast', async () => {
  const table = (name, rows, key, group) => `-- rows: ${rows}
    CREATE TABLE ${name} (user_id BIGINT, order_id BIGINT) DISTRIBUTED BY HASH(${key}) BUCKETS 12
    PROPERTIES ("replication_num" = "1", "colocate_with" = "${group}");`;
  const schema = [
    table('items', '100M', 'user_id', 'by_user'),
    table('users', '10K', 'user_id', 'by_user'),
    table('orders', '100M', 'order_id', 'by_order'),
  ].join('\n');
  const adviceWith = (weight) =>
    adviseOn(
      writeInputs({
        'schema.sql': schema,
        'queries.sql': `-- weight: ${weight}
          SELECT count(*) FROM items JOIN users USING (user_id);
          SELECT count(*) FROM items JOIN orders USING (order_id);`,
      }),
    );
  expect(await adviceWith(1)).toMatchObject({ changed: true });
  expect(await adviceWith(100_000)).toMatchObject({ changed: false });
});
