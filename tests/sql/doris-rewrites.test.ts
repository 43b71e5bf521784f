// Each rewrite of Doris's profile shows in the plan, and leaves DuckDB's answer.
import { beforeAll, expect, test } from 'vitest';
import { range, seededRandom } from '#shared/collections';
import { PLANNINGS, useSharedCluster } from '../support/cluster.ts';
import { comparable, openOracle } from '../support/duckdb.ts';
import { inDialect } from '../support/random-queries.ts';

const cluster = useSharedCluster();
const random = seededRandom(1);
const below = (count) => Math.floor(random() * count);
const orNull = (value) => (below(8) === 0 ? 'NULL' : value);
const facts = () => range(200).map((id) => [id, orNull(below(20)), orNull(below(6)), orNull(below(50))]);
const FACT = 'id INT NOT NULL, user_id INT, day INT, amount INT';
const TABLES = {
  users: ['id INT NOT NULL, city INT, code INT', range(25).map((id) => [id, orNull(below(4)), 100 + id])],
  days: ['day INT, kind INT', range(10).map(() => [orNull(below(7)), below(2)])],
  sales: [FACT, facts()],
  refunds: [FACT, facts()],
};
let db;
let oracle;

beforeAll(async () => {
  [db, oracle] = [await cluster.fresh(), await openOracle()];
  for (const [name, [columns, rows]] of Object.entries(TABLES)) {
    const insert = `INSERT INTO ${name} VALUES ${rows.map((row) => `(${row})`)}`;
    const layout = `DISTRIBUTED BY HASH(${columns.split(' ')[0]}) BUCKETS 4 PROPERTIES ("colocate_with" = "g")`;
    await db.run(`CREATE TABLE ${name} (${columns}) ${layout}`, insert);
    await oracle.run(`CREATE TABLE ${name} (${columns}); ${insert}`);
  }
  await db.run(
    'ALTER TABLE users ADD CONSTRAINT pk PRIMARY KEY (id)',
    'ALTER TABLE users ADD CONSTRAINT uk UNIQUE (code)',
    'ALTER TABLE sales ADD CONSTRAINT fk FOREIGN KEY (user_id) REFERENCES users (id)',
  );
});

const overDays = (call) =>
  `SELECT s.id FROM sales s, days d WHERE d.day = s.day AND d.kind = 1 AND s.id % 2 = 0
  AND s.amount * 2 < (SELECT ${call} FROM sales WHERE day = d.day)`;
const byDay = (table, kind) =>
  `SELECT d.kind, t.amount + 1 FROM ${table} t JOIN days d ON d.day = t.day AND d.kind = ${kind}`;
const byEither = (kind) =>
  `SELECT s.id, u.code FROM sales s ${kind} JOIN users u ON (u.id = s.amount OR u.city = s.day) AND u.code < s.id + 20`;

// The shape is written as its operators from the top, with a table's name for its scan.
test.each([
  ['a foreign key', 'SELECT u.id, s.amount FROM sales s JOIN users u ON u.id = s.user_id', 'sales'],
  [
    'a foreign key of a padded row',
    'SELECT r.id FROM refunds r LEFT JOIN sales s ON s.amount = r.amount AND s.id < 9 JOIN users u ON u.id = s.user_id',
    /^INNER (refunds sales|sales refunds)$/,
  ],
  ['no foreign key', 'SELECT r.amount FROM refunds r JOIN users u ON u.id = r.user_id', /INNER/],
  ['a filtered primary key', 'SELECT s.id FROM sales s JOIN users u ON u.id = s.user_id WHERE u.city = 1', /INNER/],
  ['a unique key', 'SELECT r.id FROM refunds r LEFT JOIN users u ON u.id = r.amount', 'refunds'],
  ['no unique key', 'SELECT r.id FROM refunds r LEFT JOIN days d ON d.day = r.day', /OUTER/],
  [
    'groups by a unique key',
    'SELECT u.code, u.city, s.day, sum(s.amount + 1) FROM sales s JOIN users u ON u.id = s.user_id GROUP BY 1, 2, 3',
    /^INNER .*Agg sales/,
  ],
  [
    'groups of several keys',
    'SELECT u.city, count(*) FROM sales s JOIN users u ON u.id = s.user_id GROUP BY 1',
    /^Agg/,
  ],
  ['a table in every branch', `${byDay('sales', 1)} UNION ALL ${byDay('refunds', 1)}`, /^INNER .*Union/],
  ['a table filtered in two ways', `${byDay('sales', 1)} UNION ALL ${byDay('refunds', 0)}`, /^Union/],
  ['a correlated average', overDays('avg(amount)'), /^Window INNER/],
  ['a correlated maximum', overDays('max(amount + 1)'), /^Window INNER/],
  ['a correlated sum over repeated keys', overDays('sum(amount) / 20'), /^INNER/],
  [
    'a correlated count over a unique key',
    'SELECT r.id FROM refunds r, users u WHERE u.id = r.user_id AND r.amount < (SELECT count(*) FROM refunds WHERE user_id = u.id)',
    /^Window INNER/,
  ],
  [
    'only the padded rows',
    'SELECT u.id, s.amount FROM users u LEFT JOIN sales s ON s.user_id = u.id WHERE s.id IS NULL',
    /ANTI/,
  ],
  [
    'a NULL that is no padding',
    'SELECT u.id FROM users u LEFT JOIN sales s ON s.user_id = u.id WHERE s.day IS NULL',
    /OUTER/,
  ],
  [
    'padding that a later join drops',
    'SELECT u.id, d.kind FROM users u FULL JOIN refunds r ON r.amount = u.id JOIN days d ON d.day = r.day',
    /^(?!.*FULL).*OUTER/,
  ],
  [
    'one constant on both sides',
    'SELECT s.id, r.id FROM sales s JOIN refunds r ON r.day = s.day WHERE s.day = 2',
    /^NestedLoop/,
  ],
  [
    'IN under an OR',
    'SELECT id FROM sales WHERE amount IN (SELECT amount FROM refunds WHERE id < 30) OR day = 1',
    /SEMI/,
  ],
  ['NOT IN under an OR', 'SELECT id FROM sales WHERE day NOT IN (SELECT day FROM days) OR amount = 1', /SEMI/],
  ['a mark on the smaller side', 'SELECT day, EXISTS (SELECT 1 FROM sales s WHERE s.day = d.day) FROM days d', /SEMI/],
  [
    'a WITH query with two readers',
    `WITH t AS (SELECT user_id, day, sum(amount) AS total FROM sales GROUP BY 1, 2)
    SELECT a.user_id, b.total FROM t a JOIN t b ON b.user_id = a.user_id WHERE a.day = 1 AND b.day IN (2, 3)`,
    /^CteAnchor/,
  ],
  ['an OR of equalities', byEither('INNER'), /^CteAnchor \w+ CteAnchor \w+ Union INNER INNER$/],
  ['an OR with a kept side', byEither('LEFT'), /Union INNER INNER (\w+_ANTI ?){2}$/],
  ['an OR with two kept sides', byEither('FULL'), /Union INNER INNER (\w+_ANTI ?){4}$/],
  ['an OR of a right join', byEither('RIGHT'), /^NestedLoop/],
  [
    'an OR in NOT EXISTS',
    'SELECT id FROM sales s WHERE NOT EXISTS (SELECT 1 FROM users u WHERE u.id = s.amount OR u.city + 1 = s.day)',
    /^(?!.*Union).*(\w+_ANTI ?){2}$/,
  ],
  [
    'an OR that is not all equalities',
    'SELECT s.id, d.kind FROM sales s JOIN days d ON s.day = d.day OR (s.day IS NULL AND d.day IS NULL)',
    /^NestedLoop/,
  ],
  [
    'two DISTINCT aggregates by groups',
    'SELECT day, count(DISTINCT user_id), sum(DISTINCT amount), count(DISTINCT amount), max(id) FROM sales GROUP BY 1',
    /^CteAnchor sales (?=(.*INNER){2})(?!(.*INNER){3})/,
  ],
  [
    'two DISTINCT aggregates of all rows',
    'SELECT count(DISTINCT user_id), count(DISTINCT day) FROM sales',
    /^CteAnchor sales NestedLoop/,
  ],
  [
    'sets that are asked for by name',
    'SELECT day, count(DISTINCT user_id), «multi_distinct_count(¦count(DISTINCT »amount) FROM sales GROUP BY 1',
    'Agg sales',
  ],
  [
    'two DISTINCT aggregates under ROLLUP',
    'SELECT day, count(DISTINCT user_id), count(DISTINCT amount) FROM sales GROUP BY ROLLUP (day)',
    'Agg sales',
  ],
  [
    'more joins than the rules reorder',
    `SELECT count(*), sum(t11.amount) FROM sales t0 LEFT JOIN days d ON d.day = t0.day ${range(11)
      .map((at) => `JOIN refunds t${at + 1} ON t${at + 1}.id = t${at >> 1}.id AND t${at + 1}.id <= t${at}.id + ${at}`)
      .join(' ')}`,
    /^(Agg )?(\w+ ){24}\w+$/,
  ],
  [
    'LEADING with outer joins',
    `SELECT /*+ LEADING(u d r) */ u.id, r.id, d.kind FROM users u LEFT JOIN refunds r ON r.user_id = u.id
    JOIN days d ON d.day = u.city`,
    'LEFT_OUTER INNER users days refunds',
  ],
])('%s', async (_, query, shape) => {
  const sql = inDialect(query, 'colo');
  const expected = comparable(await oracle.cells(inDialect(query, 'duck'))).sort();
  expect(expected.length).toBeGreaterThan(0);
  for (const planning of PLANNINGS.toReversed()) {
    await db.query(planning);
    expect(comparable(await db.cells(sql)).sort(), planning).toEqual(expected);
  }
  const words = /hashJoin\[(\w+)_JOIN|OlapScan\[(\w+)|(NestedLoop|Union|Window|CteAnchor)|hash(Agg)\[GLOBAL/;
  const lines = await db.lines(`EXPLAIN SHAPE PLAN ${sql}`);
  const operators = lines.flatMap((line) => words.exec(line)?.slice(1).find(Boolean) ?? []).join(' ');
  expect(operators).toMatch(typeof shape === 'string' ? new RegExp(`^${shape}$`) : shape);
});

test('a limit on groups sends only the leading ones, each of them whole', async () => {
  const totals = 'SELECT day, amount, count(*), sum(id), stddev_pop(id) > 30 FROM refunds GROUP BY 1, 2';
  const all = await db.lines(totals);
  await db.query("SET colo_planner = 'doris', colo_join_strategy = 'auto'");
  for (const [order, day] of [
    ['', /./],
    ['ORDER BY day DESC', /^5 /],
  ]) {
    const rows = await db.lines(`${totals} ${order} LIMIT 3`);
    expect(Number((await db.counters()).shuffle_rows)).toBeLessThanOrEqual(3 * 4);
    expect(rows.filter((row) => all.includes(row) && day.test(row))).toHaveLength(3);
  }
  await db.query(`SELECT /*+ SET_VAR(push_topn_to_agg = false) */ ${totals.slice('SELECT'.length)} LIMIT 3`);
  expect(Number((await db.counters()).shuffle_rows)).toBeGreaterThan(50);
});
