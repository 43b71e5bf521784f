// The shortcuts that only large inputs take give the answers of the long way.
import { beforeAll, expect, test } from 'vitest';
import { table, useCluster } from '../support/cluster.ts';

const ROWS = 240_000;
const cluster = useCluster();
let db;

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(
    table('sales', 'day INT, item INT, amount INT, n BIGINT', { by: 'n', buckets: 6 }),
    table('items', 'item INT, kind VARCHAR(30), brand VARCHAR(30)', { by: 'item' }),
    table('days', 'day INT, year INT', { by: 'day' }),
    `INSERT INTO sales SELECT number % 1000, number % 301, nullif(number % 7, 3), number FROM numbers("number" = "${ROWS}")`,
    `INSERT INTO items SELECT number, if(number % 9 = 0, NULL, concat('a rather long kind ', number % 5)), concat('b', number % 11)
      FROM numbers("number" = "301")`,
    'INSERT INTO days SELECT number, number DIV 250 FROM numbers("number" = "4000")',
  );
});

const expectSameLines = async (sql, other) =>
  expect((await db.lines(sql)).sort()).toEqual((await db.lines(other)).sort());

test('text of a build side keeps its values and NULLs once it is coded', () =>
  expectSameLines(
    `SELECT kind, upper(brand), count(*), sum(if(kind LIKE '%2', amount, 0)), sum(coalesce(amount, day))
      FROM sales JOIN [broadcast] items USING (item) GROUP BY 1, 2`,
    `SELECT if(item % 9 = 0, NULL, concat('a rather long kind ', item % 5)), concat('B', item % 11), count(*),
      sum(CASE WHEN item % 9 = 0 THEN 0 WHEN item % 5 = 2 THEN amount ELSE 0 END), sum(coalesce(amount, NULL, day + 0)) FROM sales GROUP BY 1, 2`,
  ));

test('a rollup of the finest groups equals each set by itself', () => {
  const totals = 'count(*), count(amount), sum(amount), min(amount), max(n), avg(amount) FROM sales';
  return expectSameLines(
    `SELECT item % 4 AS a, amount % 2 AS b, ${totals} GROUP BY ROLLUP (item % 4, amount % 2)`,
    `SELECT item % 4, amount % 2, ${totals} GROUP BY 1, 2 UNION ALL SELECT item % 4, NULL, ${totals} GROUP BY 1
      UNION ALL SELECT NULL, NULL, ${totals}`,
  );
});

test('a WITH query that is computed once gives each reader its rows', async () => {
  const totals = 'SELECT item, day % 2 AS odd, sum(amount) AS total FROM sales GROUP BY 1, 2';
  const query = (t) =>
    `SELECT a.item, a.total - b.total FROM ${t} a JOIN ${t} b USING (item) WHERE a.odd = 0 AND b.odd = 1`;
  expect(await db.explain(`WITH t AS (${totals}) ${query('t')}`)).toContain('shared result');
  await expectSameLines(`WITH t AS (${totals}) ${query('t')}`, query(`(${totals})`));
});

test('aggregates of many small groups send rows in place of states', () =>
  expectSameLines(
    'SELECT count(*), sum(m), round(sum(v)) FROM (SELECT median(n) AS m, var_pop(n) AS v FROM sales GROUP BY n DIV 3) t',
    `SELECT ${ROWS / 3}, cast(sum(n) / 3 AS DOUBLE), round(${ROWS / 3} * 2e0 / 3) FROM sales`,
  ));

test('a runtime filter that drops few rows still skips blocks', async () => {
  const plan = await db.explain('ANALYZE SELECT count(*) FROM sales JOIN [broadcast] days USING (day) WHERE year < 2');
  const [, scanned] = /sales.*?actual: rows=(\d+)/s.exec(plan);
  expect(Number(scanned)).toBeGreaterThanOrEqual(ROWS / 2);
  expect(Number(scanned)).toBeLessThan(ROWS * 0.7);
});

test('lambdas and LATERAL VIEW keep each element with its row, when a batch has more elements than rows', () =>
  expectSameLines(
    `SELECT count(*), count(e), sum(e * item) FROM sales
      LATERAL VIEW explode_outer(array_filter(x -> x > 300, array_map(x -> x + amount, array(day, item, 298)))) t AS e`,
    `SELECT sum(greatest(1, a + b + c)), sum(a + b + c), sum(item * (a * (day + amount) + b * (item + amount) + c * (298 + amount)))
      FROM (SELECT *, if(day + amount > 300, 1, 0) a, if(item + amount > 300, 1, 0) b, if(amount > 2, 1, 0) c FROM sales) t`,
  ));

test.each([
  'amount DESC, n',
  'amount NULLS FIRST, n DESC',
  'amount DESC NULLS FIRST, n DESC',
  'if(n < 200000, NULL, day) NULLS LAST, n',
  'n DESC',
  'kind DESC, day, n',
  'kind, n DESC',
  'day / 7e0 DESC, n',
])('a top-N by %s drops no row that a whole sort has first', async (order) => {
  for (const kind of ['LEFT', 'FULL']) {
    const from = `FROM sales s ${kind} JOIN items i ON i.item = s.item + 9`;
    const numbered = `SELECT n, row_number() OVER (ORDER BY ${order}, i.item) AS place ${from}`;
    expect(await db.lines(`SELECT n ${from} ORDER BY ${order}, i.item LIMIT 5, 20`)).toEqual(
      await db.lines(`SELECT n FROM (${numbered}) t WHERE place BETWEEN 6 AND 25 ORDER BY place`),
    );
  }
});

test('a top-N lets its scan leave out most rows', async () => {
  const sql = 'SELECT day FROM sales ORDER BY day LIMIT 300';
  expect(await db.lines(sql)).toEqual([...Array(240).fill('0'), ...Array(60).fill('1')]);
  const [, scanned] = /sales.*?actual: rows=(\d+)/s.exec(await db.explain(`ANALYZE ${sql}`));
  expect(Number(scanned)).toBeLessThan(ROWS / 2);
});

test("under Doris's profile, the leading groups are whole although every bucket has a part of each", async () => {
  const totals = 'day, count(*), sum(n), median(n) FROM sales GROUP BY day ORDER BY day DESC';
  const leading = await db.lines(`SELECT /*+ SET_VAR(colo_planner = 'doris') */ ${totals} LIMIT 7`);
  expect(Number((await db.counters()).shuffle_rows)).toBeLessThanOrEqual(7 * 6);
  expect(leading).toEqual((await db.lines(`SELECT ${totals}`)).slice(0, 7));
});

test('percentiles of many values are those of their sorted order', async () => {
  const shuffled = `(n * 7919) % ${ROWS}`;
  const sql = `SELECT median(${shuffled}), percentile_array(${shuffled}, [1, 0.25, 0]), median(day), median(amount) FROM sales`;
  expect(await db.lines(sql)).toEqual(['119999.5 | [239999, 59999.75, 0] | 499.5 | 2']);
});

test('NOT IN on rows looks up their members, and still sees the NULLs', () =>
  expectSameLines(
    `SELECT count(*), sum(n) FROM sales WHERE (day, amount) NOT IN (SELECT nullif(day, 5), year FROM days WHERE day % 2 = 1)`,
    `SELECT count(*), sum(n) FROM sales WHERE amount > 0 AND NOT (day % 2 = 1 AND amount = day DIV 250)`,
  ));
