// Stopping a query, bounding its memory, and inputs that are large or skewed.
import { existsSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { residentBytes } from '../../bench/processes.ts';
import { STRATEGIES, table, useCluster } from '../support/cluster.ts';

const ROWS = 200_000;
/** 4 × 10^10 pairs, none of which matches. */
const ENDLESS = 'SELECT count(*) FROM wide a JOIN wide b ON a.hot = b.hot AND a.k + b.k < 0';
const cluster = useCluster({
  config: { heartbeat_interval_second: 0.1, max_backend_heartbeat_failure_tolerance_count: 100 },
});
let db;

const activity = async () => (await db.query('SHOW BACKENDS')).map((backend) => JSON.parse(backend.Status));
const untilBusy = () =>
  expect.poll(async () => (await activity()).some((status) => status.queryMemoryBytes > 0)).toBe(true);
const untilIdle = () =>
  expect.poll(activity).toMatchObject(range(3).map(() => ({ runningQueries: 0, queryMemoryBytes: 0 })));

beforeAll(async () => {
  db = await cluster.fresh();
  await db.query(table('wide', 'k INT, hot INT, pad VARCHAR(100)', { group: 'g' }));
  await db.load(
    'wide',
    range(ROWS)
      .map((k) => `${k}\t7\t${String(k).padEnd(100, '.')}\n`)
      .join(''),
  );
});

test('KILL QUERY stops the work on every backend and keeps the connection', async () => {
  const victim = await cluster.connect(db.name);
  const [id, failure] = [await victim.value('SELECT connection_id()'), victim.error(ENDLESS)];
  await untilBusy();
  expect(await db.query(`SHOW PROCESSLIST WHERE Id = ${id}`)).toMatchObject([{ Command: 'Query', Info: ENDLESS }]);
  expect(await db.value('SELECT max(k) FROM wide')).toBe(String(ROWS - 1));
  await db.query(`KILL QUERY ${id}`);
  expect((await failure).errno).toBe(1317);
  await untilIdle();
  expect(await victim.value('SELECT count(*) FROM wide')).toBe(String(ROWS));
});

test("a client's disconnect stops the work", async () => {
  const leaver = await cluster.connect(db.name);
  leaver.query(ENDLESS).catch(() => {});
  await untilBusy();
  leaver.client.close();
  await untilIdle();
});

test('query_timeout stops the work', async () => {
  expect((await db.error(ENDLESS.replace('SELECT', 'SELECT /*+ SET_VAR(query_timeout = 1) */'))).message).toContain(
    'query_timeout is 1 s',
  );
  expect(await db.value('SELECT @@query_timeout')).toBe('900');
  await untilIdle();
});

test.each(STRATEGIES)('exec_mem_limit stops a join by %s', async (strategy) => {
  const hint = `/*+ SET_VAR(exec_mem_limit = 3000000, colo_join_strategy = '${strategy}') */`;
  expect(
    (await db.error(`SELECT ${hint} max(a.pad), max(b.pad) FROM wide a JOIN wide b ON a.k = b.k`)).message,
  ).toContain('exec_mem_limit');
  await untilIdle();
});

test('a skewed key makes no unbounded batch', async () => {
  const hint = '/*+ SET_VAR(exec_mem_limit = 32000000) */';
  expect(
    await db.value(
      `SELECT ${hint} count(b.pad) FROM wide a JOIN wide b ON a.hot = b.hot WHERE a.k < 5000 AND b.k < 10000`,
    ),
  ).toBe('50000000');
  expect(await db.value(`SELECT ${hint} count(*) FROM wide a LEFT SEMI JOIN wide b ON a.hot = b.hot`)).toBe(
    String(ROWS),
  );
});

test.skipIf(!existsSync('/proc/self/status'))(
  'a stalled client stalls the backends, and holds up nobody else',
  async () => {
    const reader = await cluster.connect(db.name);
    const before = residentBytes(cluster.frontendPid);
    // 40 GB if it were all produced.
    const stream = reader.client.connection.connection
      .query('SELECT a.pad, b.pad FROM wide a JOIN wide b ON a.hot = b.hot WHERE a.k < 1000')
      .stream();
    stream.on('error', () => {});
    await untilBusy();
    const recent = [];
    const isLevel = async () =>
      recent.push(JSON.stringify((await activity()).map((status) => status.queryMemoryBytes))) > 40 &&
      new Set(recent.slice(-40)).size === 1;
    await expect.poll(isLevel).toBe(true);
    expect(residentBytes(cluster.frontendPid) - before).toBeLessThan(150e6);
    for (const status of await activity()) expect(status.queryMemoryBytes).toBeLessThan(100e6);
    expect(await db.value('SELECT count(*) FROM wide')).toBe(String(ROWS));

    let rows = 0;
    for await (const _ of stream) if (++rows === 300_000) break;
    reader.client.connection.connection.stream.destroy();
    await untilIdle();
  },
);

test('a large sorted result arrives whole and in order', async () => {
  const keys = (await db.cells('SELECT k, pad FROM wide ORDER BY pad DESC')).map(([, pad]) => pad);
  expect(keys).toEqual(
    range(ROWS)
      .map((k) => String(k).padEnd(100, '.'))
      .sort()
      .reverse(),
  );
});

test('a 50,000-value IN list and a 100,000-row INSERT work', async () => {
  expect(await db.value(`SELECT count(*) FROM wide WHERE k IN (${range(50_000).map((k) => k * 5)})`)).toBe('40000');
  await db.run(
    table('many', 'k INT, v VARCHAR(9)'),
    `INSERT INTO many VALUES ${range(100_000).map((k) => `(${k}, 'v${k}')`)}`,
  );
  expect(await db.lines('SELECT count(DISTINCT v), sum(k) FROM many')).toEqual(['100000 | 4999950000']);
});

test('a join of 30 tables is planned, and stays colocated', async () => {
  const sql = `SELECT count(*) FROM wide t0 ${range(29)
    .map((n) => `JOIN wide t${n + 1} ON t${n}.k = t${n + 1}.k`)
    .join(' ')} WHERE t0.k < 10`;
  expect(await db.joins(sql)).toEqual(Array(29).fill('COLOCATE'));
  expect(await db.value(sql)).toBe('10');
});
