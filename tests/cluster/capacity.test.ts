// The admission queue and the paced link.
import { afterEach, beforeAll, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';

const ENDLESS = 'SELECT count(*) FROM t a, t b, t c WHERE a.k + b.k > c.k';
const SHUFFLED = 'SELECT count(*), sum(b.v) FROM t a JOIN [shuffle] t b ON a.v = b.k';
const cluster = useCluster({ config: { colo_max_running_queries: 1, colo_max_queued_queries: 1 } });
let db;

const configure = (key, value) => db.query(`ADMIN SET FRONTEND CONFIG ("${key}" = "${value}")`);

/** Starts a statement on a new connection, and returns once the FE has it. */
async function begin(sql) {
  const other = await cluster.connect(db.name);
  const id = await other.value('SELECT connection_id()');
  const outcome = other.lines(sql).catch((error) => error.message);
  await expect.poll(async () => (await db.query('SHOW PROCESSLIST')).find((row) => row.Id === id).Info).toBe(sql);
  return { outcome, kill: () => db.query(`KILL QUERY ${id}`) };
}

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(table('t', 'k INT, v INT'), `INSERT INTO t VALUES ${range(20_000).map((k) => `(${k}, ${k})`)}`);
});

afterEach(async () => {
  for (const key of ['colo_link_mbps', 'colo_link_latency_ms']) await configure(key, 0);
  await configure('colo_queue_timeout_ms', 300_000);
});

test('past capacity a query waits, and past the queue it is refused', async () => {
  const running = await begin(ENDLESS);
  const waiting = await begin('SELECT count(*) FROM t');
  for (const sql of ['SELECT k FROM t', 'INSERT INTO t VALUES (-1, -1)', 'EXPLAIN ANALYZE SELECT k FROM t'])
    expect((await db.error(sql)).message).toMatch(/queue is full: 1 queries run .* 1 wait \(colo_max_queued_queries/);
  expect(await db.value('SELECT 1 + 1')).toBe('2');
  await running.kill();
  expect(await waiting.outcome).toEqual(['20000']);
});

test('a wait ends by KILL or by its timeout, and frees its place', async () => {
  const running = await begin(ENDLESS);
  const waiting = await begin('SELECT count(*) FROM t');
  await waiting.kill();
  expect(await waiting.outcome).toMatch(/interrupted/);
  await configure('colo_queue_timeout_ms', 20);
  expect((await db.error('SELECT k FROM t')).message).toMatch(/waited 20 ms for its turn/);
  await running.kill();
  await running.outcome;
  expect(await db.value('SELECT count(*) FROM t')).toBe('20000');
});

test('a client that stops reading blocks nobody', async () => {
  const stalled = (await cluster.connect(db.name)).client.connection.connection;
  await new Promise((resolve) => stalled.query('SELECT * FROM t a, t b').once('result', resolve).on('error', resolve));
  stalled.pause();
  expect(await db.value('SELECT count(*) FROM t')).toBe('20000');
  stalled.destroy();
});

test('a paced link gives the same answer and counts the same bytes', async () => {
  const measure = async () => [await db.lines(SHUFFLED), (await db.counters()).shuffle_bytes];
  const unpaced = await measure();
  await configure('colo_link_mbps', 50);
  await configure('colo_link_latency_ms', 2);
  expect(await measure()).toEqual(unpaced);
  expect(unpaced[1]).toBeGreaterThan(100_000);
});
