// A group through drops, moves, dead backends and new ones.
import { expect, test } from 'vitest';
import { sumOf } from '#shared/collections';
import { table, withCluster } from '../support/cluster.ts';
import {
  ANSWER,
  expectColocatedAnswer,
  FAST,
  JOIN,
  openShop,
  ordersOf,
  rowsetPaths,
  setConfig,
  untilAlive,
} from '../support/shop.ts';

const inShop = (replicas, options, body) =>
  withCluster({ config: FAST, ...options }, async (cluster) => body(await openShop(cluster, replicas), cluster));
const bucketCounts = async (db, cluster) => {
  const ids = (await db.sequence('orders')).flat();
  return cluster.backends.map(({ id }) => ids.filter((other) => other === id).length);
};
const copiedBytes = async (db) =>
  sumOf(await db.query('SHOW BACKENDS'), (backend) => JSON.parse(backend.Status).copiedBytes);

test('the recycle bin keeps tables, partitions and databases, and erasing frees the disks', () =>
  inShop(1, {}, async (db, cluster) => {
    const bin = async () =>
      (await db.query('SHOW CATALOG RECYCLE BIN')).map((entry) => `${entry.Type} ${entry.Name}`).sort();
    const { TableIds } = await db.group('orders');
    await db.run(
      table('parts', 'k INT', { clauses: "PARTITION BY LIST(k) (PARTITION p VALUES IN ('1'))" }),
      'INSERT INTO parts VALUES (1)',
    );
    await db.run('ALTER TABLE parts DROP PARTITION p', 'DROP TABLE orders', `DROP DATABASE ${db.name}`);
    expect(await bin()).toEqual([
      `Database ${db.name}`,
      'Partition p',
      'Table customers',
      'Table orders',
      'Table parts',
    ]);
    expect(await db.groups()).toMatchObject([{ TableIds, IsStable: 'true' }]);

    await db.query(`RECOVER DATABASE ${db.name}`);
    expect(await db.lines('SHOW TABLES')).toEqual(['customers', 'parts']);
    await db.run('RECOVER TABLE orders', 'RECOVER PARTITION p FROM parts');
    expect(await db.lines('SELECT k FROM parts')).toEqual(['1']);
    await expectColocatedAnswer(db);

    await db.run('DROP TABLE parts FORCE', 'DROP TABLE orders', 'DROP TABLE customers');
    await db.query(`DROP CATALOG RECYCLE BIN WHERE 'TableId' = ${TableIds.split(', ')[0]}`);
    expect([await bin(), (await db.groups()).length]).toEqual([['Table customers'], 1]);
    await setConfig(db, 'catalog_trash_expire_second', 0);
    await expect.poll(() => db.groups()).toEqual([]);
    await expect.poll(() => cluster.backends.flatMap(rowsetPaths)).toEqual([]);
  }));

test('a table that joins a group is copied there, and the replica count can change', () =>
  inShop(1, { config: { ...FAST, disable_colocate_balance_between_groups: true } }, async (db, cluster) => {
    const placed = async (name) =>
      (await db.query(`SHOW TABLETS FROM ${name}`)).map((tablet) => Number(tablet.BackendId));
    const [dbId, groupId] = (await db.group('orders')).GroupId.split('.');
    const route = (path, options) =>
      fetch(
        `http://127.0.0.1:${cluster.ports.httpPort}/api/colocate${path}?db_id=${dbId}&group_id=${groupId}`,
        options,
      ).then((reply) => reply.json());
    await db.query('ALTER TABLE customers SET ("colocate_with" = "")');
    const rotated = (await db.sequence('orders')).map(([id]) => [10001 + (id % 3)]);
    expect(await route('/bucketseq', { method: 'POST', body: '[[1]]' })).toMatchObject({ code: 1 });
    expect(await route('/bucketseq', { method: 'POST', body: JSON.stringify(rotated) })).toMatchObject({ code: 0 });
    await expect.poll(() => placed('orders')).toEqual(rotated.flat());
    expect(await placed('customers')).not.toEqual(rotated.flat());

    const before = await copiedBytes(db);
    await db.query('ALTER TABLE customers SET ("colocate_with" = "shop")');
    expect(await db.lines(JOIN)).toEqual(ANSWER);
    await expectColocatedAnswer(db);
    expect(await placed('customers')).toEqual(rotated.flat());
    expect(await copiedBytes(db)).toBeGreaterThan(before);
    await expect.poll(() => cluster.backends.flatMap(rowsetPaths).length).toBe(12);

    expect((await db.error('ALTER TABLE orders SET ("replication_num" = "2")')).message).toContain(
      'ALTER COLOCATE GROUP',
    );
    expect((await db.error('ALTER COLOCATE GROUP shop SET ("replication_num" = "4")')).message).toContain(
      'only 3 backends',
    );
    for (const count of [3, 2]) {
      await db.query(`ALTER COLOCATE GROUP shop SET ("replication_num" = "${count}")`);
      await expectColocatedAnswer(db);
      expect(await bucketCounts(db, cluster)).toEqual([2 * count, 2 * count, 2 * count]);
      await expect.poll(() => cluster.backends.flatMap(rowsetPaths).length).toBe(12 * count);
    }

    await setConfig(db, 'tablet_checker_interval_ms', 100_000);
    await route('/group_stable', { method: 'POST' });
    expect(await db.explain(JOIN)).toContain('unstable: marked unstable over HTTP');
    await route('/group_stable', { method: 'DELETE' });
    await expect
      .poll(async () => (await route('')).data)
      .toMatchObject({ unstableGroupIds: [], allGroupIds: [{ dbId: Number(dbId), grpId: Number(groupId) }] });
  }));

test('a dead backend: stable until a write misses it, then fallback, quorum, and catching up', () =>
  inShop(3, {}, async (db, cluster) => {
    await cluster.stopBackend(10001, 'SIGKILL');
    await untilAlive(db, 2);
    await expectColocatedAnswer(db);

    await db.query(ordersOf(100));
    expect(await db.group('orders')).toMatchObject({
      IsStable: 'false',
      ErrorMsg: expect.stringMatching(/^buckets 0, 1, 2, 3, 4, 5: VERSION_INCOMPLETE, waiting for backend 10001/),
    });
    expect(await db.explain(JOIN)).toContain('not colocated: group shop is unstable');
    expect(await db.lines(JOIN)).toEqual(['300 | 14850']);
    await setConfig(db, 'colocate_group_relocate_delay_second', 0);
    expect((await db.group('orders')).ErrorMsg).toContain('add a backend');
    await setConfig(db, 'colocate_group_relocate_delay_second', 60);

    await cluster.stopBackend(10002, 'SIGKILL');
    expect((await db.error(ordersOf(100))).message).toMatch(/quorum of 2 replicas, but only 1/);
    expect(await db.lines(JOIN)).toEqual(['300 | 14850']);

    await cluster.restartBackend(10001);
    await cluster.restartBackend(10002);
    await db.waitUntilStable();
    expect(await db.query("SHOW REPLICA STATUS FROM orders WHERE Status != 'OK'")).toEqual([]);
    await Promise.all([10002, 10003].map((id) => cluster.stopBackend(id)));
    expect(await db.lines(JOIN)).toEqual(['300 | 14850']);
  }));

test('with no good replica, the error names the table, the bucket and the backend', () =>
  inShop(1, { config: { ...FAST, colocate_group_relocate_delay_second: 0 } }, async (db, cluster) => {
    await cluster.stopBackend(10002, 'SIGKILL');
    expect((await db.error('SELECT count(*) FROM orders')).message).toMatch(
      /bucket \d of table orders .* backend 10002 is dead/,
    );
    expect((await db.group('orders')).ErrorMsg).toMatch(/UNRECOVERABLE.*restart backend 10002/);
    await cluster.restartBackend(10002);
    await expectColocatedAnswer(db);
  }));

test("a dead backend's buckets move on, and a new backend draws its share, inside groups and out", () =>
  inShop(2, {}, async (db, cluster) => {
    await db.run(table('loose', 'k INT', { replicas: 2 }), 'INSERT INTO loose SELECT n FROM orders');
    await db.run(
      'ADMIN SET FRONTEND CONFIG ("colocate_group_relocate_delay_second" = "0")',
      'ADMIN SET FRONTEND CONFIG ("disable_colocate_balance" = "true")',
    );
    await cluster.stopBackend(10001, 'SIGKILL');
    await expect.poll(() => db.query("SHOW REPLICA STATUS FROM loose WHERE Status != 'OK'")).toEqual([]);
    expect(await bucketCounts(db, cluster)).toEqual([4, 4, 4]);

    await setConfig(db, 'disable_colocate_balance', false);
    await expect.poll(() => bucketCounts(db, cluster)).toEqual([0, 6, 6]);
    await expectColocatedAnswer(db);
    await cluster.addBackend();
    await expect.poll(() => bucketCounts(db, cluster)).toEqual([0, 4, 4, 4]);
    await expectColocatedAnswer(db);
    await expect
      .poll(async () => (await db.query('SHOW REPLICA DISTRIBUTION FROM loose')).map((row) => row.ReplicaNum).sort())
      .toEqual(['0', '2', '3', '3']);
    await cluster.stopBackend(10002, 'SIGKILL');
    expect(await db.value('SELECT count(*) FROM loose')).toBe('200');
  }));

test('decommissioning drains a backend under writes; DROPP does not; ADD takes one back', () =>
  inShop(2, { backends: 4 }, async (db, cluster) => {
    const ids = async () => (await db.query('SHOW BACKENDS')).map((backend) => backend.BackendId);
    const [first] = await db.query('SHOW BACKENDS');
    const address = `${first.Host}:${first.HeartbeatPort}`;
    expect((await db.error(`ALTER SYSTEM DROP BACKEND "${address}"`)).message).toContain('DROPP');
    expect((await db.error('ALTER SYSTEM DECOMMISSION BACKEND "10001", "10002", "10003"')).message).toContain(
      'only 1 backends would remain',
    );

    await setConfig(db, 'disable_colocate_balance', true);
    await db.run(`ALTER SYSTEM DECOMMISSION BACKEND "${address}"`, `CANCEL DECOMMISSION BACKEND "${address}"`);
    expect(await db.query("SHOW BACKENDS WHERE SystemDecommissioned = 'true'")).toEqual([]);
    await setConfig(db, 'disable_colocate_balance', false);
    await db.query(`ALTER SYSTEM DECOMMISSION BACKEND "${address}"`);
    let writes = 0;
    const writeAndList = async () => {
      await db.query(ordersOf(100));
      writes++;
      return ids();
    };
    await expect.poll(writeAndList).toEqual(['10002', '10003', '10004']);
    expect(rowsetPaths(cluster.backends[0])).toEqual([]);
    const answer = [`${200 + 100 * writes} | ${9900 + 4950 * writes}`];
    await expectColocatedAnswer(db, answer);

    await db.query('ALTER SYSTEM DROPP BACKEND "10002"');
    await expect.poll(() => bucketCounts(db, cluster)).toEqual([0, 0, 6, 6]);
    const restarted = await cluster.restartBackend(10001);
    expect(restarted.isDropped).toBe(true);
    await db.query(`ALTER SYSTEM ADD BACKEND "127.0.0.1:${restarted.rpcPort}"`);
    await expect.poll(() => bucketCounts(db, cluster)).toEqual([4, 0, 4, 4]);
    await expectColocatedAnswer(db, answer);
  }));

test('compaction merges small rowsets under queries, and keeps the latest row of each key', () =>
  inShop(2, {}, async (db, cluster) => {
    for (let round = 1; round <= 30; round++) {
      await db.query(`INSERT INTO customers VALUES (1, ${round}), (2, ${-round})`);
      expect(await db.lines('SELECT score FROM customers WHERE k IN (1, 2) ORDER BY k')).toEqual([
        String(round),
        String(-round),
      ]);
    }
    await expect.poll(() => db.query('SHOW TABLETS FROM customers WHERE VersionCount > 1')).toEqual([]);
    await expect.poll(() => cluster.backends.flatMap(rowsetPaths).length).toBe(24);
    await expectColocatedAnswer(db, ['200 | 9894']);
  }));

test('a compaction that loses a replica is given up, and leaves the rows on all three', () =>
  inShop(3, { config: { ...FAST, disable_auto_compaction: true }, logLevel: 'silent' }, async (db, cluster) => {
    for (const score of [1, 2, 3, 4, 5, 6, 7, 0]) await db.query(`INSERT INTO customers VALUES (0, ${score})`);
    const unmerged = () => db.query('SHOW TABLETS FROM customers WHERE VersionCount > 1');
    const { pid } = cluster.backends[2];
    process.kill(pid, 'SIGSTOP');
    await setConfig(db, 'disable_auto_compaction', false);
    await untilAlive(db, 2);
    // It waits for the table's lock, and so for the end of the merge.
    await db.query('DELETE FROM customers WHERE k = -1');
    expect(await unmerged()).toHaveLength(3);
    expect(await db.group('orders')).toMatchObject({ IsStable: 'true' });

    process.kill(pid, 'SIGCONT');
    await expect.poll(unmerged).toEqual([]);
    expect(await copiedBytes(db)).toBe(0);
    await expectColocatedAnswer(db);
  }));
