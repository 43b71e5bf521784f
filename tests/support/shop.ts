// Two colocated tables with a known join, for the tests that break things.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { range } from '#shared/collections';
import { table } from './cluster.ts';

export const FAST = {
  tablet_checker_interval_ms: 50,
  heartbeat_interval_second: 0.2,
  max_backend_heartbeat_failure_tolerance_count: 15,
};
export const JOIN = 'SELECT count(*), sum(c.score) FROM orders o JOIN customers c ON o.k = c.k';
export const ANSWER = ['200 | 9900'];
export const ordersOf = (count) => `INSERT INTO orders VALUES ${range(count).map((n) => `(${n % 100}, ${n})`)}`;

export async function openShop(cluster, replicas) {
  const db = await cluster.fresh();
  const layout = { group: 'shop', buckets: 6, replicas };
  await db.run(
    table('orders', 'k INT, n INT', layout),
    table('customers', 'k INT, score INT', { ...layout, clauses: 'UNIQUE KEY(k)' }),
    `INSERT INTO customers VALUES ${range(100).map((k) => `(${k}, ${k})`)}`,
    ordersOf(200),
  );
  return db;
}

export const rowsetPaths = ({ dataDir }) =>
  readdirSync(join(dataDir, 'rowsets')).map((name) => join(dataDir, 'rowsets', name));

export async function setConfig(db, key, value) {
  await db.query(`ADMIN SET FRONTEND CONFIG ("${key}" = "${value}")`);
}

export function untilAlive(db, count) {
  return expect.poll(async () => (await db.query("SHOW BACKENDS WHERE Alive = 'true'")).length).toBe(count);
}

export async function expectColocatedAnswer(db, answer = ANSWER) {
  await db.waitUntilStable();
  expect(await db.joins(JOIN)).toEqual(['COLOCATE']);
  expect(await db.lines(JOIN)).toEqual(answer);
  expect((await db.counters()).shuffle_bytes).toBe(0);
}
