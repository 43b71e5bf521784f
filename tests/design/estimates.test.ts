// The rows that forecasts expect of everyday SQL, on a year of orders whose true counts are easy to work out.
import { expect, test } from 'vitest';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { runForecast } from '../../dist/design/src/forecast/forecast.js';
import { writeInputs } from '../support/design.ts';

const BACKENDS = 20;
const DAY = 1e7;
const YEAR = 365 * DAY;
const COLUMNS = {
  id: ['BIGINT NOT NULL', YEAR, 1, YEAR],
  dt: ['DATE NOT NULL', 365, '2026-01-01', '2026-12-31'],
  ds: ['INT', 365, 20260101, 20261231],
  created: ['DATETIME', 3e7, '2026-01-01 00:00:00', '2026-12-31 23:59:59'],
  user: ['BIGINT', 5e7, 1, 5e7],
  amount: ['INT', 1e4, 0, 9999],
  url: ['VARCHAR(99)', 1e6, 'a', 'z'],
};

function tableOf(name, key, rows) {
  const columns = Object.entries(COLUMNS);
  const statistics = columns.map(
    ([column, [, ndv, min, max]]) => `ALTER TABLE ${name} MODIFY COLUMN \`${column}\` SET STATS
    ('row_count'='${rows}', 'ndv'='${ndv}', 'num_nulls'='0', 'min_value'='${min}', 'max_value'='${max}', 'data_size'='${rows * 8}');\n`,
  );
  return `CREATE TABLE ${name} (${columns.map(([column, [type]]) => `\`${column}\` ${type}`)}) DUPLICATE KEY(id)
    AUTO PARTITION BY RANGE(date_trunc(dt, 'day')) () DISTRIBUTED BY HASH(\`${key}\`) BUCKETS 200;\n${statistics.join('')}`;
}

const schema = tableOf('orders', 'id', YEAR) + tableOf('items', 'id', 3 * YEAR) + tableOf('visits', 'user', YEAR);

async function forecastOf(sql) {
  const inputs = writeInputs({ 'schema.sql': schema, 'queries.sql': sql });
  return (await runForecast(readInputs({ ...inputs, backends: BACKENDS }).workload)).queries[0];
}

/** Each backend sends its own copy of each group, and one row in twenty stays where it is. */
const sentOf = (rows) => rows * (1 - 1 / BACKENDS);
const groups = (count) => sentOf(count * BACKENDS);
const ranked = (from) => `SELECT sum(o.amount) OVER (PARTITION BY o.url) FROM ${from}`;

test.each([
  ["SELECT date_format(created, '%Y-%m'), sum(amount) FROM orders GROUP BY 1", groups(12)],
  ['SELECT date(created), sum(amount) FROM orders GROUP BY 1', groups(365)],
  ['SELECT CAST(created AS DATE), sum(amount) FROM orders GROUP BY 1', groups(365)],
  ["SELECT date_trunc(created, 'hour'), sum(amount) FROM orders GROUP BY 1", groups(365 * 24)],
  [
    "SELECT CASE WHEN amount < 1 THEN 'a' WHEN amount < 9 THEN 'b' ELSE 'c' END, count(*) FROM orders GROUP BY 1",
    groups(3),
  ],
  ['SELECT `user` % 10, count(*) FROM orders GROUP BY 1', groups(10)],
  ['SELECT floor(amount / 100), count(*) FROM orders GROUP BY 1', groups(100)],
  ['SELECT month(created), day(created), date(created), count(*) FROM orders GROUP BY 1, 2, 3', groups(365)],
  ['SELECT dt, count(DISTINCT `user`), sum(amount) FROM visits GROUP BY 1', groups(365)],
  ['SELECT dt, count(DISTINCT amount % 10), sum(id) FROM orders GROUP BY 1', groups(365 * 10)],
  ['SELECT dt, ndv(`user`) FROM orders GROUP BY 1', groups(365 * 2048)],
  [ranked('orders o WHERE ds BETWEEN 20261130 AND 20261201'), sentOf(2 * DAY)],
  [ranked("orders o WHERE dt = '2026-12-01' AND created >= '2026-12-01' AND created < '2026-12-02'"), sentOf(DAY)],
])('%s', async (sql, rows) => {
  const { shuffleRows, basis } = await forecastOf(sql);
  expect(shuffleRows / rows).toBeGreaterThan(0.85);
  expect(shuffleRows / rows).toBeLessThan(1.15);
  expect(basis).toBe('forecast');
});

test('the items of a day belong to the orders of that day', async () => {
  const join = ranked("orders o JOIN items i ON o.id = i.id WHERE o.dt = '2026-12-01' AND i.dt = '2026-12-01'");
  expect((await forecastOf(join)).shuffleRows).toBeGreaterThan(sentOf(3 * DAY) * 0.99);
});

test.each([
  ["b.dt > a.dt WHERE a.dt >= '2026-12-25'", "b.dt > '2026-12-25'"],
  ["b.dt = date_add(a.dt, 1) WHERE a.dt = '2026-12-01'", "b.dt = '2026-12-02'"],
])('%s bounds the other side', async (condition, implied) => {
  const sql = `SELECT count(*) FROM orders a JOIN orders b ON a.url = b.url AND ${condition}`;
  expect((await forecastOf(sql)).shuffleRows).toBe((await forecastOf(`${sql} AND ${implied}`)).shuffleRows);
});

test('groups by a function of which nothing is known are a guess', async () => {
  expect(await forecastOf("SELECT split_part(url, '/', 3), count(*) FROM orders GROUP BY 1")).toMatchObject({
    basis: 'guessed',
    settledBy: [{ statistic: 'the ndv of a function', table: 'orders', column: 'url' }],
  });
});

test.each([
  'SELECT * FROM orders JOIN visits USING (url) LIMIT 0',
  'SELECT * FROM (SELECT * FROM orders UNION ALL SELECT * FROM visits) v ORDER BY amount LIMIT 10',
])('%s moves next to nothing', async (sql) => {
  expect((await forecastOf(sql)).shuffleRows).toBeLessThanOrEqual(20);
});
