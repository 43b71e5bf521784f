// Processes that die or hang, and files that are damaged.
import { appendFileSync, cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { range } from '#shared/collections';
import { TestCluster, table, withCluster } from '../support/cluster.ts';
import { COLO, colo, contentsOf, FREE_PORTS, mountSmallDisk, start, temporaryDir } from '../support/processes.ts';
import {
  ANSWER,
  expectColocatedAnswer,
  FAST,
  JOIN,
  openShop,
  ordersOf,
  rowsetPaths,
  untilAlive,
} from '../support/shop.ts';

function flipByte(path, offset) {
  const bytes = readFileSync(path);
  bytes[offset] ^= 0xff;
  writeFileSync(path, bytes);
}

test('a damaged or missing replica is read around and replaced; the last one is an error', () =>
  withCluster({ config: FAST }, async (cluster) => {
    const db = await openShop(cluster, 3);
    const [first, second] = cluster.backends;
    const intact = contentsOf(join(first.dataDir, 'rowsets'));
    for (const path of rowsetPaths(first)) flipByte(path, 700);
    for (const path of rowsetPaths(second)) rmSync(path);
    expect(await db.lines(JOIN)).toEqual(ANSWER);
    await expect
      .poll(() => cluster.backends.map(({ dataDir }) => contentsOf(join(dataDir, 'rowsets'))))
      .toEqual([intact, intact, intact]);
    await expectColocatedAnswer(db);

    for (const path of cluster.backends.flatMap(rowsetPaths)) flipByte(path, 700);
    expect((await db.error(JOIN)).message).toMatch(/No good replica of bucket \d of table \w+ .* backend \d+/);
  }));

test.each(['SIGKILL', 'SIGSTOP'])('a query and a write go on when a backend gets %s under them', (signal) =>
  withCluster({ config: FAST }, async (cluster) => {
    const db = await openShop(cluster, 3);
    const writer = await cluster.connect(db.name);
    const { pid } = cluster.backends[1];
    process.kill(pid, 'SIGSTOP');
    const running = Promise.all([
      db.lines(JOIN),
      writer.query(`INSERT INTO customers VALUES ${range(20).map((k) => `(${k + 1000}, 0)`)}`),
    ]);
    const observer = await cluster.connect();
    await expect.poll(async () => (await observer.query("SHOW PROCESSLIST WHERE Command = 'Query'")).length).toBe(3);
    process.kill(pid, signal);
    expect((await running)[0]).toEqual(ANSWER);
    expect(await db.value('SELECT count(*) FROM customers')).toBe('120');
    if (signal === 'SIGSTOP') process.kill(pid, 'SIGCONT');
    else await cluster.restartBackend(10002);
    await expectColocatedAnswer(db);
  }),
);

test('a statement under which backends die is tried once more, and then no longer', () =>
  withCluster({ config: { ...FAST, disable_auto_compaction: true } }, async (cluster) => {
    const db = await openShop(cluster, 3);
    const observer = await cluster.connect();
    const failure = db.error(
      `SELECT sum(${range(6)
        .map((n) => `t${n}.n`)
        .join(' + ')}) FROM ${range(6).map((n) => `orders t${n}`)}`,
    );
    const runningCounts = async () =>
      (await observer.query("SHOW BACKENDS WHERE Alive = 'true'")).map(
        ({ Status }) => JSON.parse(Status).runningQueries,
      );
    const sentTo10002 = async () => {
      const metrics = await (await fetch(`http://${cluster.host}:${cluster.ports.httpPort}/metrics`)).text();
      return Number(/kind="control",peer="10002"} (\d+)/.exec(metrics)[1]);
    };
    await expect.poll(runningCounts).toEqual([1, 1, 1]);
    const before = await sentTo10002();
    await cluster.stopBackend(10001, 'SIGKILL');
    // Only a second plan is this large, so the second attempt has begun.
    await expect.poll(sentTo10002).toBeGreaterThan(before + 1000);
    await expect.poll(runningCounts).toEqual([1, 1]);
    await cluster.stopBackend(10002, 'SIGKILL');
    expect((await failure).message).toMatch(/lost under each of 2 attempts.*not tried again/);
    expect(await db.lines(JOIN)).toEqual(ANSWER);
  }));

test('once rows have reached the client, a lost backend is an error and never a short answer', () =>
  withCluster({ config: FAST }, async (cluster) => {
    const db = await openShop(cluster, 3);
    const read = async () => {
      let rows = 0;
      for await (const _ of db.client.connection.connection
        .query('SELECT a.n, b.n, c.n, d.n FROM orders a, orders b, orders c, orders d')
        .stream()) {
        if (rows++ === 0) await cluster.stopBackend(10002, 'SIGKILL');
      }
    };
    await expect(read()).rejects.toThrow(/Backend 10002/);
    expect(await db.lines(JOIN)).toEqual(ANSWER);
  }));

test('backends reconnect to an FE that was killed, which drops a torn journal tail', () =>
  withCluster({ config: FAST }, async (cluster) => {
    const { name } = await openShop(cluster, 3);
    const journal = join(cluster.dataDir, 'fe', 'journal');
    for (const tail of [readFileSync(journal).subarray(0, 20), Buffer.alloc(100), Buffer.from('garbage')]) {
      process.kill(cluster.frontendPid, 'SIGKILL');
      await cluster.frontendExited;
      appendFileSync(journal, tail);
      await cluster.restartFrontend();
      const db = await cluster.connect(name);
      await db.query('INSERT INTO orders VALUES (-1, 0)');
    }
    await (await cluster.connect(name)).run(
      'CREATE TABLE swapped LIKE orders',
      'ALTER TABLE swapped REPLACE WITH TABLE orders',
    );
    await cluster.restartFrontend('SIGKILL');
    const db = await cluster.connect(name);
    await untilAlive(db, 3);
    expect(await db.lines('SELECT (SELECT count(*) FROM swapped), (SELECT count(*) FROM orders)')).toEqual(['203 | 0']);
  }));

test('a damaged journal or a newer format stops the start and touches nothing', async () => {
  const original = temporaryDir();
  await withCluster({ dataDir: original, backends: 1 }, (cluster) => openShop(cluster, 1));
  const bumpVersion = (path) =>
    writeFileSync(path, readFileSync(path, 'utf8').replace(/"formatVersion": \d+/, '"formatVersion": 999'));
  const journalBytes = statSync(join(original, 'fe/journal')).size;
  for (const [damage, message, untouched] of [
    [(dir) => flipByte(join(dir, 'fe/journal'), 2), /journal .* is damaged/, '.'],
    [(dir) => flipByte(join(dir, 'fe/journal'), journalBytes - 100), /journal .* is damaged/, '.'],
    [(dir) => rmSync(join(dir, 'fe/journal')), /journal .* is missing/, '.'],
    [(dir) => bumpVersion(join(dir, 'fe/colo.json')), /format version 999/, '.'],
    [(dir) => bumpVersion(join(dir, 'be1/colo.json')), /format version 999/, 'be1'],
  ]) {
    const dataDir = temporaryDir();
    cpSync(original, dataDir, { recursive: true });
    damage(dataDir);
    const before = contentsOf(join(dataDir, untouched));
    await expect(new TestCluster({ dataDir }).start()).rejects.toThrow(message);
    expect(contentsOf(join(dataDir, untouched))).toEqual(before);
  }
});

test.for(['fe', 'be1'])('a full disk under %s fails the write and no more', async (name, { skip }) => {
  const dataDir = temporaryDir();
  skip(!mountSmallDisk(join(dataDir, name)), 'mounting a small disk needs root on Linux');
  const database = await withCluster({ dataDir, config: FAST }, async (cluster) => {
    const db = await openShop(cluster, 1);
    const filler = join(dataDir, name, 'filler');
    expect(() => writeFileSync(filler, Buffer.alloc(4e6))).toThrow(/ENOSPC/);
    // A small record may still fit the journal's last page.
    await expect
      .poll(() =>
        db.query(`INSERT INTO orders VALUES ${range(60).map((k) => `(${-k - 1}, 0)`)}`).catch((error) => error.message),
      )
      .toMatch(/no space left/);
    expect(Number(await db.value('SELECT count(*) FROM orders WHERE k < 0')) % 60).toBe(0);
    await expectColocatedAnswer(db);
    rmSync(filler);
    await db.query(ordersOf(100));
    return db.name;
  });
  await withCluster({ dataDir }, async (cluster) =>
    expectColocatedAnswer(await cluster.connect(database), ['300 | 14850']),
  );
});

test('a folder of format version 1 opens whole, whichever step of its migration a kill has ended', async () => {
  const dataDir = temporaryDir();
  cpSync(new URL('../fixtures/format-1/data', import.meta.url), dataDir, { recursive: true });
  const expected = JSON.parse(readFileSync(new URL('../fixtures/format-1/expected.json', import.meta.url), 'utf8'));
  // The fixture's recycle bin and label must not expire, however old they get.
  const config = { catalog_trash_expire_second: 1e12, streaming_label_keep_max_second: 1e12 };
  const versions = () =>
    ['fe', 'be1', 'be2'].map(
      (node) => JSON.parse(readFileSync(join(dataDir, node, 'colo.json'), 'utf8')).formatVersion,
    );

  // A migration is one rename for each process. Every start gets a step further before one of them is killed.
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('NODE_OPTIONS', `--import ${new URL('../support/die-in-migration.js', import.meta.url)}`);
  for (const [step, reached] of [
    ['fe:writing', [1, 1, 1]],
    ['fe:renamed', [2, 1, 1]],
    ['be1:written', [2, 1, 1]],
    ['be1:renamed', [2, 2, 1]],
  ]) {
    vi.stubEnv('DIE_IN_MIGRATION', step);
    await expect(
      withCluster({ dataDir, config }, () => {}),
      step,
    ).rejects.toThrow(/ended while starting/);
    expect(versions(), step).toEqual(reached);
  }
  vi.unstubAllEnvs();

  await withCluster({ dataDir, config }, async (cluster) => {
    const db = await cluster.connect('kept');
    for (const [sql, lines] of Object.entries(expected)) expect(await db.lines(sql), sql).toEqual(lines);
    expect(await db.joins('SELECT 1 FROM kinds JOIN latest USING (k)')).toEqual(['COLOCATE']);
    expect((await db.error('INSERT INTO latest WITH LABEL first_load VALUES (9, "x")')).message).toContain(
      'already been used',
    );
    await db.run('RECOVER TABLE binned', 'INSERT INTO binned VALUES (2)');
    expect(await db.lines('SELECT k FROM binned ORDER BY k')).toEqual(['1', '2']);
    // Its files name no column ids.
    await db.run("ALTER TABLE binned ADD COLUMN tag INT KEY DEFAULT '7' FIRST", 'INSERT INTO binned VALUES (8, 3)');
    expect(await db.lines('SELECT * FROM binned ORDER BY k')).toEqual(['7 | 1', '7 | 2', '8 | 3']);
  });
  expect(versions()).toEqual([2, 2, 2]);
});

test('a cluster starts on a full disk, with its log on it, and DROP frees the space', async ({ skip }) => {
  const disk = join(temporaryDir(), 'disk');
  skip(!mountSmallDisk(disk), 'mounting a small disk needs root on Linux');
  const { name } = await withCluster({ dataDir: disk, config: FAST }, async (cluster) => {
    const db = await openShop(cluster, 3);
    await db.query(table('bulky', 'k INT, v BIGINT'));
    await db.load(
      'bulky',
      range(60_000)
        .map((k) => `${k}\t${k}\n`)
        .join(''),
    );
    return db;
  });
  expect(() => writeFileSync(join(disk, 'filler'), Buffer.alloc(4e6))).toThrow(/ENOSPC/);

  const up = start(
    'sh',
    ['-c', 'exec "$@" 2>/dev/full', 'sh', process.execPath, COLO, 'up', '--json', '--data-dir', disk, ...FREE_PORTS],
    { env: { COLO_LOG_LEVEL: 'info' } },
  );
  await expect.poll(() => up.stdout || up.child.exitCode).toMatch(/queryPort/);
  const sql = async (text) => {
    const port = String(JSON.parse(up.stdout).queryPort);
    const { stdout, stderr } = await colo([
      'sql',
      '--query-port',
      port,
      '--format',
      'csv',
      '-e',
      `USE ${name}; ${text}`,
    ]);
    return stdout + stderr;
  };
  expect(await sql(JOIN)).toContain('200,9900');
  // These use up the rest of the journal's last page.
  expect(
    await sql(
      range(200)
        .map((n) => `CREATE DATABASE filler${n}`)
        .join(';'),
    ),
  ).toContain('no space left');
  expect(await sql('DROP TABLE bulky FORCE')).not.toContain('no space left');
  await expect.poll(() => sql(`${ordersOf(100)}; ${JOIN}`)).toContain('300,14850');
});

test('the trash takes files from a volume of its own', async ({ skip }) => {
  const dataDir = temporaryDir();
  const rowsets = join(dataDir, 'be1', 'rowsets');
  mkdirSync(join(dataDir, 'be1'));
  skip(!mountSmallDisk(rowsets), 'mounting a small disk needs root on Linux');
  writeFileSync(join(rowsets, '777.stranger.arrow'), 'rows');
  await withCluster({ dataDir, config: FAST }, async () => {
    await expect.poll(() => contentsOf(rowsets)).toEqual([]);
    expect(readFileSync(join(dataDir, 'be1', 'trash', '777.stranger.arrow'), 'utf8')).toBe('rows');
  });
});

test.runIf(process.platform === 'linux')(
  'a cluster runs on a file system that refuses what Windows refuses',
  async () => {
    vi.stubEnv('NODE_OPTIONS', `--require "${fileURLToPath(new URL('../support/windows-fs.cjs', import.meta.url))}"`);
    onTestFinished(() => vi.unstubAllEnvs());
    await withCluster({ backends: 1 }, async (cluster) => {
      const db = await openShop(cluster, 1);
      // Enough for the journal to be replaced by a snapshot.
      for (const _ of range(5)) await db.query(`CREATE OR REPLACE VIEW long AS SELECT '${'x'.repeat(1e6)}' AS text`);
      expect(statSync(join(cluster.dataDir, 'fe', 'journal')).size).toBeLessThan(3e6);
      await db.query(ordersOf(100));
      await cluster.restartFrontend('SIGKILL');
      await expectColocatedAnswer(await cluster.connect(db.name), ['300 | 14850']);
    });
  },
);
