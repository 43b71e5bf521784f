// Partitions and columns that change beside other work, and under kills.
import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';
import { expectColocatedAnswer, FAST, JOIN, openShop, ordersOf, setConfig, untilAlive } from '../support/shop.ts';

const cluster = useCluster({ config: { ...FAST, dynamic_partition_check_interval_seconds: 0.05 } });
const SHOP = { group: 'shop', buckets: 6, replicas: 3 };

const partitionNames = async (db, name) =>
  (await db.query(`SHOW PARTITIONS FROM ${name}`)).map((row) => row.PartitionName);
const typeOfN = async (db) => (await db.query('DESC orders')).find(({ Field }) => Field === 'n').Type;

test('writers that meet the same new keys share their partitions, which follow the group', async () => {
  const db = await openShop(cluster, 3);
  await db.query(
    table('daily', 'k INT, day DATE NOT NULL', {
      ...SHOP,
      clauses: "AUTO PARTITION BY RANGE (date_trunc(day, 'day')) ()",
    }),
  );
  const csv = range(100)
    .map((k) => `${k}\t2024-01-0${1 + (k % 5)}\n`)
    .join('');
  const insert = async () =>
    (await cluster.connect(db.name)).query("INSERT INTO daily SELECT k, date_add('2024-01-01', k % 5) FROM customers");
  const [loads] = await Promise.all([Promise.all(range(3).map(() => db.load('daily', csv))), ...range(3).map(insert)]);
  expect(loads.map(({ Status }) => Status)).toEqual(['Success', 'Success', 'Success']);
  expect((await db.load('daily', '1\t2025-01-01\n2\tnever\n')).Status).toBe('Fail');
  expect(await partitionNames(db, 'daily')).toEqual(range(1, 6).map((day) => `p2024010${day}000000`));

  await db.query("INSERT INTO daily SELECT k, '2024-02-01' FROM customers");
  expect((await db.counters()).shuffle_bytes).toBe(0);
  expect(await db.lines('SELECT count(*), sum(score) FROM daily JOIN customers USING (k)')).toEqual(['700 | 34650']);
  expect((await db.counters()).shuffle_bytes).toBe(0);
});

test('the FE adds and drops dynamic partitions as its clock goes on', async () => {
  const db = await cluster.fresh();
  await db.query(`CREATE TABLE recent (day DATE) PARTITION BY RANGE (day) () DISTRIBUTED BY HASH(day) BUCKETS 1
    PROPERTIES ("dynamic_partition.time_unit" = "DAY", "dynamic_partition.start" = "-1", "dynamic_partition.end" = "1",
    "dynamic_partition.prefix" = "p")`);
  await db.query('INSERT INTO recent VALUES (curdate())');
  await setConfig(db, 'colo_partition_clock_ahead_second', 10 * 86_400);
  await expect.poll(() => db.value('SELECT count(*) FROM recent')).toBe('0');
  await db.query('INSERT INTO recent VALUES (date_add(curdate(), 10))');
  expect(await db.query('SHOW DYNAMIC PARTITION TABLES')).toMatchObject([{ TableName: 'recent', State: 'NORMAL' }]);
  expect(await db.query("SHOW CATALOG RECYCLE BIN WHERE Type = 'Partition'")).not.toEqual([]);
});

test('columns change beside loads, queries and compaction, and no row is lost', async () => {
  const db = await openShop(cluster, 3);
  let [isChanging, addedRows] = [true, 0];
  const repeat = async (work) => {
    const own = await cluster.connect(db.name);
    while (isChanging) await work(own);
  };
  const others = Promise.all([
    repeat(async (own) => {
      await own.query('INSERT INTO orders (k, n) VALUES (-1, 1), (-2, 1)');
      addedRows += 2;
    }),
    repeat(async (own) => {
      expect(await own.load('orders', '-3\t1\n', { columns: 'k, n' })).toMatchObject({ Status: 'Success' });
      addedRows++;
    }),
    repeat(async (own) => expect(await own.value('SELECT sum(n) FROM orders WHERE k >= 0')).toBe('19900')),
  ]);
  for (const change of [
    "ADD COLUMN unit VARCHAR(5) DEFAULT 'kg'",
    'MODIFY COLUMN n BIGINT KEY',
    'ORDER BY (n, k, unit)',
    'MODIFY COLUMN n LARGEINT KEY',
  ]) {
    const before = addedRows;
    await db.query(`ALTER TABLE orders ${change}`);
    await Promise.race([others, expect.poll(() => addedRows).toBeGreaterThan(before + 2)]);
  }
  isChanging = false;
  await others;
  expect(await db.lines("SELECT count(*), sum(n) FROM orders WHERE k < 0 AND unit = 'kg'")).toEqual([
    `${addedRows} | ${addedRows}`,
  ]);
  await expectColocatedAnswer(db);
});

test('a kill of the FE amid a change of type, or amid a write with new partitions, leaves the tables as they were', async () => {
  const { name } = await openShop(cluster, 3);
  const [altering, writing, observer] = await Promise.all(range(3).map(() => cluster.connect(name)));
  await writing.query(table('listed', 'k INT, n INT', { ...SHOP, clauses: 'AUTO PARTITION BY LIST (n) ()' }));
  // The other replicas store their files, and each statement waits for this one.
  const { pid } = cluster.backends[1];
  process.kill(pid, 'SIGSTOP');
  const cut = Promise.all([
    altering.error('ALTER TABLE orders MODIFY COLUMN n BIGINT KEY'),
    writing.error('INSERT INTO listed SELECT k, k % 3 FROM customers'),
  ]);
  await expect.poll(async () => (await observer.query("SHOW PROCESSLIST WHERE Command = 'Query'")).length).toBe(3);
  process.kill(cluster.frontendPid, 'SIGKILL');
  await cut;
  process.kill(pid, 'SIGCONT');
  await cluster.restartFrontend();

  const db = await cluster.connect(name);
  await untilAlive(db, 3);
  expect([await typeOfN(db), await partitionNames(db, 'listed')]).toEqual(['int', []]);
  // A replica that misses the change is repaired with the new files.
  await cluster.stopBackend(10002, 'SIGKILL');
  await db.run('ALTER TABLE orders MODIFY COLUMN n BIGINT KEY', ordersOf(100));
  await cluster.restartBackend(10002);
  await expect.poll(() => db.query("SHOW REPLICA STATUS FROM orders WHERE Status != 'OK'")).toEqual([]);
  expect([await typeOfN(db), await db.lines(JOIN)]).toEqual(['bigint', ['300 | 14850']]);
  expect(await db.value('SELECT sum(n) FROM orders')).toBe('24850');
});
