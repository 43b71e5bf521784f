// Fails when a change to the schema makes the join move rows.
// To run it, install colodb (see docs/install.md) and vitest in your project, then: npx vitest run
import { startCluster } from 'colodb';
import { afterAll, beforeAll, expect, test } from 'vitest';

const SCHEMA = `
  CREATE DATABASE shop;
  USE shop;
  CREATE TABLE users (user_id BIGINT NOT NULL, city VARCHAR(32))
  DISTRIBUTED BY HASH(user_id) BUCKETS 8 PROPERTIES ('replication_num' = '2', 'colocate_with' = 'by_user');
  CREATE TABLE orders (order_id BIGINT NOT NULL, user_id BIGINT NOT NULL, amount DECIMAL(10, 2))
  DISTRIBUTED BY HASH(user_id) BUCKETS 8 PROPERTIES ('replication_num' = '2', 'colocate_with' = 'by_user');`;

const REVENUE = `
  SELECT count(*) AS orders, sum(o.amount) AS revenue
  FROM orders o JOIN users u ON o.user_id = u.user_id WHERE u.city = ?`;

const users = Array.from({ length: 100 }, (_, id) => ({ user_id: id, city: id % 2 === 0 ? 'Oslo' : 'Lima' }));
const orders = Array.from({ length: 1000 }, (_, id) => ({ order_id: id, user_id: id % 100, amount: '2.50' }));

let cluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: 3 });
  await cluster.query(SCHEMA);
  await cluster.load('users', users);
  await cluster.load('orders', orders);
}, 60_000);

afterAll(() => cluster?.stop());

async function expectLocalRevenue() {
  // On failure the plan is printed, and says why the join is not colocated.
  expect(await cluster.joins(REVENUE, ['Oslo']), await cluster.explain(REVENUE, ['Oslo'])).toEqual(['COLOCATE']);
  expect(await cluster.query(REVENUE, ['Oslo'])).toEqual([{ orders: 500, revenue: '1250.00' }]);
  expect((await cluster.counters()).shuffleBytes).toBe(0);
}

test('orders join their users without moving a byte', expectLocalRevenue, 60_000);

test('and still do when the cluster has grown and then lost a backend', async () => {
  await cluster.addBackend();
  await cluster.waitUntilStable();
  await cluster.stopBackend(cluster.backends[0].id);
  await expectLocalRevenue();
}, 60_000);
