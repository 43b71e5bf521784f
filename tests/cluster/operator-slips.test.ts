// Folders that are old, missing, swapped or put back.
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TestCluster, table, withCluster } from '../support/cluster.ts';
import { contentsOf, temporaryDir } from '../support/processes.ts';
import {
  ANSWER,
  expectColocatedAnswer,
  FAST,
  JOIN,
  openShop,
  rowsetPaths,
  setConfig,
  untilAlive,
} from '../support/shop.ts';

const BEHIND = /catalog is behind its backends.*Nothing was changed/;
const ONE_MORE = ['201 | 9907'];

const trashOf = ({ dataDir }) => (existsSync(join(dataDir, 'trash')) ? readdirSync(join(dataDir, 'trash')) : []);

function copyOf(dir) {
  const copy = join(temporaryDir(), 'copy');
  cpSync(dir, copy, { recursive: true });
  return copy;
}

/** Puts a copy of `source` in the place of `dir`. */
function replace(dir, source) {
  rmSync(dir, { recursive: true, force: true });
  cpSync(source, dir, { recursive: true });
}

async function restartFrontendOn(cluster, source) {
  process.kill(cluster.frontendPid, 'SIGKILL');
  await cluster.frontendExited;
  const replaced = copyOf(join(cluster.dataDir, 'fe'));
  replace(join(cluster.dataDir, 'fe'), source);
  await cluster.restartFrontend();
  return replaced;
}

/** A stopped cluster with one more row, compacted, than the copy of its FE's folder knows. */
async function shopWithOldCopy() {
  const dataDir = temporaryDir();
  const options = { dataDir, config: FAST, logLevel: 'silent' };
  const { name } = await withCluster(options, (cluster) => openShop(cluster, 3));
  const old = copyOf(join(dataDir, 'fe'));
  await withCluster(options, async (cluster) => {
    await (await cluster.connect(name)).query('INSERT INTO orders VALUES (7, 0)');
    await expect.poll(() => cluster.backends.flatMap(rowsetPaths).length).toBe(36);
  });
  return { dataDir, options, name, old, latest: copyOf(join(dataDir, 'fe')) };
}

test('an old or missing FE folder stops the start and touches nothing, and the trash covers for backends that cannot tell', async () => {
  const { dataDir, options, name, old, latest } = await shopWithOldCopy();
  replace(join(dataDir, 'fe'), old);
  const before = contentsOf(dataDir);
  await expect(new TestCluster(options).start()).rejects.toThrow(BEHIND);
  expect(contentsOf(dataDir)).toEqual(before);

  rmSync(join(dataDir, 'fe'), { recursive: true });
  await expect(new TestCluster(options).start()).rejects.toThrow(/another cluster.*put the right one back/);
  replace(join(dataDir, 'fe'), old);
  expect(contentsOf(dataDir)).toEqual(before);

  // As in a folder of an earlier release.
  for (const folder of ['be1', 'be2', 'be3']) rmSync(join(dataDir, folder, 'position'));
  await withCluster({ ...options, config: { ...FAST, trash_file_expire_time_sec: 0 } }, async (cluster) => {
    const db = await cluster.connect(name);
    await expect.poll(() => cluster.backends.map((backend) => trashOf(backend).length)).toEqual([1, 1, 1]);
    expect((await db.error(JOIN)).message).toContain('No good replica');
  });

  replace(join(dataDir, 'fe'), latest);
  await withCluster(options, async (cluster) => {
    const db = await cluster.connect(name);
    expect(await db.lines(JOIN)).toEqual(ONE_MORE);
    expect(cluster.backends.flatMap(trashOf)).toEqual([]);
  });
});

test('running backends wait out an FE on an old folder, which answers nothing from it', () =>
  withCluster({ config: { ...FAST, disable_auto_compaction: true }, logLevel: 'silent' }, async (cluster) => {
    const shop = await openShop(cluster, 3);
    const old = copyOf(join(cluster.dataDir, 'fe'));
    await shop.run('INSERT INTO orders VALUES (7, 0)', table('later', 'k INT'));
    const latest = await restartFrontendOn(cluster, old);
    const files = cluster.backends.map(rowsetPaths);

    let db = await cluster.connect(shop.name);
    const refusedSql = [JOIN, 'SELECT * FROM later', 'INSERT INTO orders VALUES (1, 1)', 'DROP TABLE orders FORCE'];
    // These would change nothing in the old catalog, but might in the latest.
    const idleSql = [
      'DROP TABLE IF EXISTS later',
      'CREATE TABLE IF NOT EXISTS orders LIKE customers',
      'CREATE TABLE IF NOT EXISTS orders AS SELECT 1 AS k',
    ];
    for (const sql of [...refusedSql, ...idleSql]) expect((await db.error(sql)).message, sql).toMatch(BEHIND);
    await db.query('DESC orders');
    expect(await db.query('SHOW WARNINGS')).toMatchObject([{ Message: expect.stringMatching(BEHIND) }]);
    expect((await db.query('SHOW BACKENDS')).map((backend) => backend.ErrMsg)).toEqual(
      files.map(() => expect.stringMatching(BEHIND)),
    );
    const health = await fetch(`http://127.0.0.1:${cluster.ports.httpPort}/api/health`);
    expect([health.status, (await health.json()).data]).toEqual([503, expect.stringMatching(BEHIND)]);

    await restartFrontendOn(cluster, latest);
    db = await cluster.connect(shop.name);
    await untilAlive(db, 3);
    await expectColocatedAnswer(db, ONE_MORE);
    expect(cluster.backends.map(rowsetPaths)).toEqual(files);

    // On request the old catalog runs. The row that it lacks waits in the trash for the newer one.
    await restartFrontendOn(cluster, old);
    db = await cluster.connect(shop.name);
    await setConfig(db, 'colo_accept_older_catalog', true);
    await expect.poll(() => cluster.backends.flatMap(trashOf).length).toBe(3);
    expect(await db.lines(JOIN)).toEqual(ANSWER);
    await restartFrontendOn(cluster, latest);
    db = await cluster.connect(shop.name);
    await expect.poll(() => db.lines(JOIN).catch((error) => error.message)).toEqual(ONE_MORE);
  }));

test('a copy of the FE folder is still behind when it has gone on by itself', () =>
  withCluster({ backends: 1, config: FAST, logLevel: 'silent' }, async (cluster) => {
    const shop = await openShop(cluster, 1);
    const old = copyOf(join(cluster.dataDir, 'fe'));
    await shop.query('INSERT INTO orders VALUES (7, 0)');
    await cluster.stopBackend(10001, 'SIGKILL');
    await restartFrontendOn(cluster, old);
    await (await cluster.connect()).run('CREATE DATABASE a', 'CREATE DATABASE b', 'CREATE DATABASE c');
    await expect(cluster.restartBackend(10001)).rejects.toThrow(BEHIND);
  }));

test.each(['running', 'stopped'])('the last good copy counts again when its volume returns to a %s backend', (state) =>
  withCluster({ config: FAST, logLevel: 'silent' }, async (cluster) => {
    const db = await openShop(cluster, 3);
    const rowsets = join(cluster.backends[2].dataDir, 'rowsets');
    const volume = join(temporaryDir(), 'volume');
    for (const id of [10001, 10002, 10003]) await cluster.stopBackend(id, 'SIGKILL');
    renameSync(rowsets, volume);
    await cluster.restartBackend(10003);
    await expect.poll(async () => (await db.error(JOIN)).message).toContain('backend 10003 lacks the visible version');

    if (state === 'stopped') await cluster.stopBackend(10003);
    renameSync(volume, rowsets);
    if (state === 'stopped') await cluster.restartBackend(10003);
    else await expect.poll(() => db.lines(JOIN).catch((error) => error.message)).toEqual(ANSWER);
    expect(await db.lines(JOIN)).toEqual(ANSWER);
    expect(rowsetPaths(cluster.backends[2])).toHaveLength(12);
  }),
);

test('the only replicas find their way home from swapped volumes, and from a folder that has lost its identity', () =>
  withCluster({ config: FAST, logLevel: 'silent' }, async (cluster) => {
    const db = await openShop(cluster, 1);
    const [first, second] = cluster.backends.map(({ dataDir }) => join(dataDir, 'rowsets'));
    const files = cluster.backends.map(rowsetPaths);
    for (const id of [10001, 10002]) await cluster.stopBackend(id);
    const saved = copyOf(first);
    replace(first, second);
    replace(second, saved);
    for (const id of [10001, 10002]) await cluster.restartBackend(id);
    await expect.poll(() => cluster.backends.map(rowsetPaths)).toEqual(files);
    await expectColocatedAnswer(db);

    await cluster.stopBackend(10003);
    rmSync(join(cluster.backends[2].dataDir, 'colo.json'));
    expect((await cluster.restartBackend(10003)).id).not.toBe(10003);
    expect(await db.lines(JOIN)).toEqual(ANSWER);
  }));

test('an unknown file waits in the trash, and one that the catalog has let go of does not', () =>
  withCluster({ backends: 1, config: FAST }, async (cluster) => {
    const db = await openShop(cluster, 1);
    await cluster.restartFrontend();
    const admin = await cluster.connect(db.name);
    const [backend] = cluster.backends;
    const plant = (name) => writeFileSync(join(backend.dataDir, 'rowsets', name), Buffer.alloc(2048));
    plant('777.stranger-1.arrow');
    plant('notes.txt');
    mkdirSync(join(backend.dataDir, 'rowsets', 'lost+found'));
    await admin.query(`DROP DATABASE ${db.name} FORCE`);
    await expect.poll(() => readdirSync(join(backend.dataDir, 'rowsets'))).toEqual(['lost+found', 'notes.txt']);
    expect(trashOf(backend)).toEqual(['777.stranger-1.arrow']);
    await expect
      .poll(() => admin.query('SHOW TRASH'))
      .toMatchObject([{ BackendId: '10001', TrashUsedCapacity: '2.000 KB' }]);

    expect((await admin.error('ADMIN CLEAN TRASH ON ("nowhere:1")')).message).toContain('does not exist');
    await admin.query('ADMIN CLEAN TRASH ON ("10001")');
    expect(trashOf(backend)).toEqual([]);

    plant('778.stranger-2.arrow');
    await admin.query('CREATE DATABASE prompts_a_check');
    await expect.poll(() => trashOf(backend)).toEqual(['778.stranger-2.arrow']);
    await setConfig(admin, 'trash_file_expire_time_sec', 0);
    await admin.query('DROP DATABASE prompts_a_check');
    await expect.poll(() => trashOf(backend)).toEqual([]);
  }));
