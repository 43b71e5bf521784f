// What `colo check` says under Doris's profile, and that each fix it names works.
import { expect, test } from 'vitest';
import { joinsInShape } from '#design/check/against';
import { runCheck } from '#design/check/check';
import { conditionKey } from '#design/plan/summary';
import { readWorkload } from '#design/workload/workload';

const table = (name, columns, key, group, rows = '1M') => `-- rows: ${rows}
CREATE TABLE ${name} (${columns}) DISTRIBUTED BY HASH(${key}) BUCKETS 24 PROPERTIES ("colocate_with" = "${group}");`;
const SCHEMA = [
  table('users', 'uid BIGINT NOT NULL, ref BIGINT', 'uid', 'g'),
  table('orders', 'uid BIGINT NOT NULL, payer BIGINT, amount INT', 'uid', 'g'),
  table('refunds', 'uid BIGINT NOT NULL, amount INT', 'uid', 'g'),
  table('guests', 'uid BIGINT, x INT', 'uid', 'g'),
  table('clicks', 'uid BIGINT NOT NULL, city VARCHAR(32) NOT NULL', 'uid, city', 'c'),
  table('homes', 'uid BIGINT NOT NULL, city VARCHAR(32) NOT NULL', 'uid, city', 'c'),
  `CREATE TABLE visits (dt DATE NOT NULL, uid BIGINT NOT NULL) AUTO PARTITION BY RANGE(date_trunc(dt, 'day')) ()
  DISTRIBUTED BY HASH(uid) BUCKETS 24;`,
].join('\n');

async function check(sql, { schema = SCHEMA, server, ...options } = {}) {
  const [source, queries] = [{ name: 's.sql', text: schema }, [{ name: 'q.sql', text: `-- expect: colocate\n${sql}` }]];
  const result = await runCheck(
    readWorkload({ schema: source, queries, queriesName: 'q.sql', ...options }),
    undefined,
    { server },
  );
  return { ...result, ...result.queries[0], findings: result.findings };
}

const IN_CITY = "SELECT 1 FROM clicks c JOIN homes h ON c.uid = h.uid AND c.city = h.city WHERE c.city = 'x'";
const SELF_JOIN = "SELECT 1 FROM visits a JOIN visits b ON a.uid = b.uid WHERE a.dt = '2026-12-01' AND b.dt =";

// Where no mended query is given, the fix's own statements mend it.
test.each([
  ['constant-key', IN_CITY],
  ['constant-key', 'SELECT 1 FROM users u JOIN orders o ON o.uid = u.uid WHERE u.uid = 5'],
  [
    'shared',
    `WITH t AS (SELECT uid, sum(amount) s FROM orders GROUP BY uid)
    SELECT 1 FROM users u JOIN t a ON a.uid = u.uid JOIN t b ON b.uid = u.uid`,
  ],
  [
    'set-operation',
    'SELECT uid FROM orders INTERSECT SELECT uid FROM refunds',
    'SELECT DISTINCT uid FROM orders o WHERE EXISTS (SELECT 1 FROM refunds r WHERE r.uid <=> o.uid)',
  ],
  [
    'stray-equality',
    'SELECT 1 FROM users u LEFT JOIN orders o ON o.uid = u.uid AND u.uid = o.payer',
    'SELECT 1 FROM users u LEFT JOIN orders o ON o.uid = u.uid AND o.payer = o.uid',
    'orders.payer = orders.uid',
  ],
  [
    'stray-equality',
    'SELECT /*+ ORDERED */ 1 FROM users u LEFT JOIN orders o ON o.uid = u.uid AND o.payer = u.uid',
    'SELECT 1 FROM users u LEFT JOIN orders o ON o.uid = u.uid AND o.payer = u.uid',
  ],
  [
    'filter-equality',
    'SELECT 1 FROM users u JOIN orders o ON o.payer = u.uid WHERE o.payer = o.uid',
    'SELECT 1 FROM users u JOIN orders o ON o.uid = u.uid WHERE o.payer = o.uid',
    'users.uid = orders.uid',
  ],
  [
    'projection',
    'SELECT x.shard FROM users u JOIN (SELECT uid AS id, uid % 10 AS shard FROM orders) x ON x.id = u.uid',
    'SELECT x.shard FROM users u JOIN (SELECT uid, uid % 10 AS shard FROM orders) x ON x.uid = u.uid',
  ],
  ['no-group', `${SELF_JOIN} '2026-12-02'`, `${SELF_JOIN} '2026-12-01'`],
])('%s: %s', async (cause, sql, mended, advice = '') => {
  const { ok, joins } = await check(sql);
  expect([ok, joins[0].cause]).toEqual([false, cause]);
  expect(joins[0].fix.advice).toContain(advice);
  const fixed = await check(mended ?? `${joins[0].fix.statements.join('\n')}\n${sql}`);
  expect(fixed).toMatchObject({ ok: true, findings: [] });
});

test("--planner colo gives the verdict of Colo's own rules", async () => {
  expect(await check(IN_CITY, { planner: 'colo' })).toMatchObject({ ok: true, planner: 'colo' });
});

test('IN under an OR is colocated, although its column may be NULL', async () => {
  const result = await check('SELECT 1 FROM guests WHERE uid IN (SELECT uid FROM orders) OR x = 1');
  expect(result).toMatchObject({ ok: true, joins: [{ strategy: 'COLOCATE' }] });
});

test.each([
  'SELECT uid, row_number() OVER (PARTITION BY uid ORDER BY amount) n FROM orders',
  'SELECT uid, sum(amount) n FROM orders GROUP BY uid',
  'SELECT DISTINCT uid, amount + 1 AS n FROM orders',
  'SELECT uid, count(DISTINCT amount) n FROM orders GROUP BY 1 HAVING n > 1',
])('%s leaves its rows in their buckets', async (sql) => {
  expect(await check(`SELECT n FROM users JOIN (${sql}) t USING (uid)`)).toMatchObject({ ok: true, findings: [] });
});

test('rows that a UNION moves fail the expectation, whatever the join above it is called', async () => {
  const union = 'SELECT uid FROM orders UNION ALL SELECT uid FROM refunds';
  for (const sql of [union, `SELECT 1 FROM users u JOIN [shuffle] (${union}) x ON x.uid = u.uid`]) {
    const { ok, findings } = await check(sql);
    expect([ok, findings.at(-1).message]).toEqual([
      false,
      expect.stringMatching(/a UNION moves the rows of .*refunds/),
    ]);
  }
});

const stats = (name, rows, columns) =>
  Object.entries(columns).map(
    ([column, ndv]) =>
      `ALTER TABLE ${name} MODIFY COLUMN ${column} SET STATS ('row_count' = '${rows}', 'ndv' = '${ndv}');`,
  );

test('a join on an OR of equalities becomes a hash join for each, and none is colocated', async () => {
  const sql = 'SELECT 1 FROM users u JOIN orders o ON o.uid = u.uid OR o.payer = u.ref';
  const { ok, joins } = await check(sql);
  expect([ok, ...joins.map(({ cause, tables }) => `${cause} ${tables.toSorted()}`)]).toEqual([
    false,
    'no-equality orders,users',
    'no-equality orders,users',
  ]);
  expect(joins.map(conditionKey)).toEqual(['orders.uid,users.uid', 'orders.payer,users.ref']);
  const unexpanded = await check(`SET disable_nereids_rules = 'OR_EXPANSION';\n${sql}`);
  expect(unexpanded.joins).toMatchObject([{ strategy: 'NESTED_LOOP' }]);
});

test('two DISTINCT aggregates of many groups move rows that lie in their buckets, unless Doris is told otherwise', async () => {
  const schemaWith = (uid) => [SCHEMA, ...stats('orders', 1e6, { uid, payer: 1e5, amount: 900 })].join('\n');
  const counts = 'SELECT uid, count(DISTINCT payer) AS a, count(DISTINCT amount) AS b FROM orders GROUP BY uid';
  const joined = `SELECT a + b FROM users JOIN (${counts}) t USING (uid)`;
  const schema = schemaWith(1e4);

  const alone = await check(counts, { schema });
  expect(alone).toMatchObject({ ok: true, joins: [{ cause: 'distinct-aggregates' }] });
  expect(alone.forecast.shuffleBytes).toBeGreaterThan(1e6);
  const { ok, joins } = await check(joined, { schema });
  expect([ok, joins.at(-1).cause]).toEqual([false, 'shared']);

  const local = { ok: true, findings: [], forecast: { shuffleBytes: 0 } };
  expect(await check(`${joins.at(-1).fix.statements}\n${joined}`, { schema })).toMatchObject(local);
  expect(await check(joined, { schema: schemaWith(900) })).toMatchObject(local);
});

test('a GROUP BY on the bucket columns moves rows once a filter fixes one of them', async () => {
  const bytesOf = async (condition) =>
    (await check(`SELECT uid, city, count(*) FROM clicks WHERE ${condition} GROUP BY 1, 2`)).forecast.shuffleBytes;
  expect(await bytesOf("city IN ('x', 'y')")).toBe(0);
  expect(await bytesOf("city = 'x'")).toBeGreaterThan(0);
});

test('a limit on groups in their own order is forecast to move only the leading ones', async () => {
  const schema = [SCHEMA, ...stats('orders', 1e9, { uid: 1e8, payer: 1e8, amount: 900 })].join('\n');
  const bytesOf = async (end) =>
    (await check(`SELECT payer, sum(amount) FROM orders GROUP BY 1 ${end}`, { schema })).forecast.shuffleBytes;
  for (const end of ['LIMIT 100', 'ORDER BY 1 DESC LIMIT 100']) expect(await bytesOf(end)).toBeLessThan(1e5);
  for (const end of ['LIMIT 2000', 'ORDER BY 2 LIMIT 100', 'HAVING sum(amount) > 5 LIMIT 100'])
    expect(await bytesOf(end)).toBeGreaterThan(1e9);
});

const shopWith = (itemRows) =>
  [
    table('sales', 'id BIGINT NOT NULL, note VARCHAR(99)', 'id', 'g'),
    table('parts', 'sale_id BIGINT NOT NULL, item_id BIGINT', 'sale_id', 'g'),
    table('items', 'id BIGINT NOT NULL', 'id', 'i'),
    ...stats('sales', 1e9, { id: 1e9, note: 1e9 }),
    ...stats('parts', 4e9, { sale_id: 1e9, item_id: 2e9 }),
    ...stats('items', itemRows, { id: itemRows }),
  ].join('\n');
const SOLD = 'max(note) FROM sales s JOIN parts p ON p.sale_id = s.id JOIN items i ON i.id = p.item_id';

test('a join that Doris could colocate and does not gets the hint that makes it', async () => {
  const schema = shopWith(4e7);
  const { joins, closeCall } = await check(`SELECT ${SOLD}`, { schema });
  const { cause, fix } = joins.find(({ condition }) => condition.includes('sale_id'));
  const [hint] = /\/\*\+.*\*\//.exec(fix.advice);
  expect([cause, hint]).toEqual(['cheaper-order', '/*+ LEADING(p s i) */']);
  expect(closeCall).toBe('if items were three times smaller, Doris would colocate 1 join, not 0');
  const hinted = await check(`SELECT ${hint} ${SOLD}`, { schema });
  expect([hinted.joins[0].strategy, hinted.closeCall]).toEqual(['COLOCATE', undefined]);
  expect((await check(`SELECT ${SOLD}`, { schema: shopWith(1000) })).closeCall).toBeUndefined();
});

test('a verdict on more joins than Doris explores by its rules is in doubt', async () => {
  const joins = Array.from({ length: 11 }, (_, at) => `JOIN orders o${at} ON o${at}.uid = u.uid`);
  expect(await check(`SELECT 1 FROM users u ${joins.join(' ')}`)).toMatchObject({
    ok: true,
    findings: [{ severity: 'warning', message: expect.stringMatching(/close call: .*more than 10 joins/) }],
  });
});

test('a hint that Doris would not follow is a warning', async () => {
  const { findings } = await check('SELECT /*+ LEADING(u x) */ 1 FROM users u JOIN orders o USING (uid)');
  expect(findings).toMatchObject([{ severity: 'warning', message: expect.stringContaining('x is not in FROM') }]);
});

// Written for this test, in the form that Doris prints.
const SHAPE = `PhysicalCteAnchor ( cteId=CTEId#0 )
--PhysicalCteProducer ( cteId=CTEId#0 )
----hashJoin[INNER_JOIN colocated] hashCondition=((o.uid = u.uid)) otherCondition=() build RFs:RF0 uid->[uid]
------PhysicalOlapScan[orders(o)] apply RFs: RF0
------PhysicalProject
--------PhysicalLazyMaterializeOlapScan[users lazySlots:(users.ref)]
--PhysicalResultSink
----hashJoin[RIGHT_SEMI_JOIN shuffleBucket] hashCondition=((t.uid = g.uid)) otherCondition=()
------PhysicalCteConsumer ( cteId=CTEId#0 )
------filter((guests.x = 1))
--------PhysicalOlapScan[guests]

Hint log:
Used: leading(o u)`.split('\n');

test("a shape of Doris's is read as what its joins move", () => {
  const joins = joinsInShape(SHAPE, (name) => Number(name === 'orders'));
  expect([...joins]).toEqual(['joins orders and users in place', 'sends orders to guests']);
});

test('a server that plans otherwise, or not at all, fails the check', async () => {
  const against = (shapeOf) =>
    check('SELECT 1 FROM users JOIN orders USING (uid)', { server: { name: 'fe', shapeOf } });
  const same = ['PhysicalResultSink', ...SHAPE.slice(2, 6).map((line) => line.slice(2))];
  expect(await against(async () => same)).toMatchObject({ ok: true, agreesWithServer: true });
  const other = await against(async () => same.map((line) => line.replace('colocated', 'broadcast')));
  expect(other.findings[0].message).toMatch(
    /only the server broadcasts users; only Colo joins orders and users in place/,
  );
  for (const shapeOf of [async () => ['OK'], () => Promise.reject(new Error('Unknown table'))])
    expect(await against(shapeOf)).toMatchObject({ ok: false });
});
