// The counters against the kernel's own count, and against EXPLAIN ANALYZE.
import { existsSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { ClickData, clickSchema, JOIN_CLAUSE } from '#cli/demo/click-data';
import { sumOf } from '#shared/collections';
import { table, useCluster } from '../../support/cluster.ts';

const CLICKS = 1_000_000;
const QUERY = `SELECT count(*) ${JOIN_CLAUSE}`;
const cluster = useCluster();
let db;

beforeAll(async () => {
  const data = new ClickData(CLICKS);
  db = await cluster.fresh();
  await db.run(...clickSchema(3));
  await db.load('user_live', data.users(), { column_separator: ',' });
  await db.load('click', data.clicks(), { column_separator: ',' });
});

async function countersBy(strategy) {
  await db.query(`SET colo_join_strategy = '${strategy}'`);
  expect(await db.value(QUERY)).toBe(String(CLICKS));
  return db.counters();
}

const loopbackBytes = () => Number(/^\s*lo:\s*(\d+)/m.exec(readFileSync('/proc/net/dev', 'utf8'))[1]);

test('a colocated join shuffles nothing', async () => {
  const counters = await countersBy('auto');
  expect(await db.joins(QUERY)).toEqual(['COLOCATE']);
  expect(Object.keys(counters)).toEqual(['shuffle_bytes', 'shuffle_rows', 'gather_bytes', 'control_bytes', 'time_ms']);
  expect(counters).toMatchObject({ shuffle_bytes: 0, shuffle_rows: 0 });
  expect(counters.gather_bytes).toBeGreaterThan(0);
  expect(counters.control_bytes).toBeGreaterThan(0);
});

test.skipIf(!existsSync('/proc/net/dev')).each([
  ['bucket_shuffle', 'BUCKET_SHUFFLE'],
  ['broadcast', 'BROADCAST'],
  ['shuffle', 'PARTITIONED'],
])("by %s, the counters are within 5%% of the loopback device's", async (strategy, name) => {
  const share = async () => {
    const before = loopbackBytes();
    const { shuffle_bytes, gather_bytes, control_bytes } = await countersBy(strategy);
    const share = (shuffle_bytes + gather_bytes + control_bytes) / (loopbackBytes() - before);
    expect(share).toBeLessThanOrEqual(1);
    return share;
  };
  // Other programs' traffic can only lower the share, so one quiet run settles it.
  await expect.poll(share).toBeGreaterThan(0.95);
  expect(await db.joins(QUERY)).toEqual([name]);
});

test('a broadcast sends each row to the two other backends, and a shuffle two thirds of all rows', async () => {
  expect((await countersBy('broadcast')).shuffle_rows).toBe((2 * CLICKS) / 10);
  expect((await countersBy('shuffle')).shuffle_rows / (1.1 * CLICKS)).toBeCloseTo(2 / 3, 2);
});

test('EXPLAIN ANALYZE gives rows and time per operator, and bytes per exchange and pair', async () => {
  await db.query("SET colo_join_strategy = 'shuffle'");
  const plan = await db.explain(`ANALYZE ${QUERY}`);
  const counters = await db.counters();
  expect(plan).toMatch(new RegExp(`VHASH JOIN[^]*?actual: rows=${CLICKS}, time=\\d`));
  expect(plan).toMatch(new RegExp(`user_live\\(user_live\\)[^]*?actual: rows=${CLICKS / 10}, time=\\d`));
  const shuffles = plan
    .split('PLAN FRAGMENT')
    .filter((fragment) => /EXCHANGE ID: \d+\n\s+HASH_PARTITIONED/.test(fragment));
  const pairs = shuffles.flatMap((fragment) => [...fragment.matchAll(/BE \d+ -> BE \d+: rows=(\d+), bytes=(\d+)/g)]);
  expect(pairs).toHaveLength(12);
  expect([1, 2].map((group) => sumOf(pairs, (pair) => Number(pair[group])))).toEqual([
    counters.shuffle_rows,
    counters.shuffle_bytes,
  ]);
});

test('GROUP BY on the bucket key is local, and on another column it is not', async () => {
  await db.query('SELECT max(n) FROM (SELECT count(*) n FROM click GROUP BY user_id, city) t');
  expect((await db.counters()).shuffle_bytes).toBe(0);
  await db.query('SELECT city, count(*) FROM click GROUP BY city');
  expect((await db.counters()).shuffle_bytes).toBeGreaterThan(0);
});

test('INSERT ... SELECT is local when source and target are colocated', async () => {
  await db.run('CREATE TABLE near LIKE user_live', table('far', 'user_id BIGINT, name VARCHAR(32)'));
  await db.query('INSERT INTO near SELECT * FROM user_live');
  expect((await db.counters()).shuffle_bytes).toBe(0);
  await db.query('INSERT INTO far SELECT user_id, name FROM user_live');
  expect((await db.counters()).shuffle_bytes).toBeGreaterThan(0);
  expect(await db.lines('SELECT count(*) FROM near UNION ALL SELECT count(*) FROM far')).toEqual(['100000', '100000']);
});

test('a runtime filter keeps rows out of a shuffle, and is local to a colocated join', async () => {
  const selective = `${QUERY} WHERE u.points < 20`;
  const run = async (strategy, mode) => {
    await db.run(`SET colo_join_strategy = '${strategy}'`, `SET runtime_filter_mode = ${mode}`);
    const plan = await db.explain(`ANALYZE ${selective}`);
    const scanned = Number(/click\(click\)[\s\S]*?actual: rows=(\d+)/.exec(plan)[1]);
    return { plan, scanned, answer: await db.value(selective), ...(await db.counters()) };
  };
  const [without, global, local] = [
    await run('shuffle', 'OFF'),
    await run('shuffle', 'GLOBAL'),
    await run('auto', 'GLOBAL'),
  ];
  expect(without.plan).not.toContain('runtime filters');
  expect(without.scanned).toBe(CLICKS);
  for (const { plan, scanned, answer } of [global, local]) {
    expect(plan).toContain('runtime filters: RF000[in_or_bloom]');
    expect(scanned).toBeLessThan(CLICKS / 20);
    expect(answer).toBe(without.answer);
  }
  expect(global.shuffle_bytes).toBeLessThan(without.shuffle_bytes / 10);
  expect(local.shuffle_bytes).toBe(0);
  expect(local.control_bytes).toBeLessThan(20_000);
});
