// The library, imported by its public name.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as colodb from 'colodb';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { table } from '../support/cluster.ts';
import { isRunning, temporaryDir } from '../support/processes.ts';

let cluster;
let other;
beforeAll(async () => {
  [cluster, other] = await Promise.all([colodb.startCluster({ backends: 2 }), colodb.startCluster({ backends: 1 })]);
  await cluster.query('CREATE DATABASE lib; USE lib');
});
afterAll(() => Promise.all([cluster.stop(), other.stop()]));

test('only startCluster is exported, and it refuses a bad option', async () => {
  expect(Object.keys(colodb)).toEqual(['startCluster']);
  await expect(colodb.startCluster({ backends: 0 })).rejects.toThrow(/backends must be a whole number/);
  await expect(colodb.startCluster({ nodes: 2 })).rejects.toThrow(/no option nodes/);
  await expect(colodb.startCluster({ backends: 1, config: { no_such: 1 } })).rejects.toThrow(/no_such/);
});

test('two clusters share nothing, and a stopped one says so', async () => {
  expect(new Set([cluster.queryPort, cluster.httpPort, other.queryPort, other.httpPort]).size).toBe(4);
  await expect(other.query('USE lib')).rejects.toMatchObject({ errno: 1049 });
  await expect(other.load('t', [])).rejects.toThrow(/No database is in use/);
  await Promise.all([other.stop(), other.stop()]);
  expect(other.backends.filter(({ pid }) => isRunning(pid))).toEqual([]);
  await expect(other.query('SELECT 1')).rejects.toThrow(/has been stopped/);
  await expect(other.addBackend()).rejects.toThrow(/has been stopped/);
});

test('parameters and results keep every digit and character', async () => {
  const text = "it's; ? \\N\0\n-- 北";
  const sql = `SELECT ? AS text, '?' AS mark, 1-? AS small, ? AS big, ? AS exact, 1e-1 AS d, ? AS yes, ? AS nothing,
    CAST(? AS DATETIME(3)) AS at, 2 IN (?) AS found -- ?`;
  const params = [text, -5, 2n ** 53n + 1n, 1.5, true, null, new Date('2024-02-03T04:05:06.007Z'), [1, 2]];
  expect(await cluster.query(sql, params)).toEqual([
    {
      text,
      mark: '?',
      small: 6,
      big: '9007199254740993',
      exact: '1.5',
      d: 0.1,
      yes: 1,
      nothing: null,
      at: '2024-02-03 04:05:06.007',
      found: 1,
    },
  ]);
  await expect(cluster.query('SELECT ?, ?', [1])).rejects.toThrow(/2 placeholders, but got 1 parameter/);
  await expect(cluster.query('SELECT ?', 'a')).rejects.toThrow(/must be an array/);
  await expect(cluster.query('SELECT 1 IN (?)', [[]])).rejects.toThrow(/empty array/);
  for (const bad of [undefined, Number.NaN, { a: 1 }, new Date('never')])
    await expect(cluster.query('SELECT ?', [bad])).rejects.toThrow(/is not a string/);
});

test('load takes files and rows, all or nothing', async () => {
  await cluster.query(table('t', "k BIGINT, v VARCHAR(9) DEFAULT 'none', d DATE"));
  const path = join(temporaryDir(), 'more.csv');
  writeFileSync(path, 'k;v\n3;c\nx;d\n');
  const rows = [
    { k: 2n ** 62n, v: '\\N', d: new Date('2024-02-03') },
    { k: 2, v: undefined },
  ];
  expect(await cluster.load('t', rows)).toEqual({ loadedRows: 2, skippedRows: 0 });
  expect(await cluster.load('t', [])).toEqual({ loadedRows: 0, skippedRows: 0 });
  await expect(cluster.load('t', path)).rejects.toThrow(/line 3, column `k`/);
  await expect(cluster.load('t', rows, { colocatedWith: 'g' })).rejects.toThrow(/no option colocatedWith/);
  await expect(cluster.load('t', [[1, 'a']])).rejects.toThrow(/must be an object/);
  expect(await cluster.load('lib.t', [pathToFileURL(path)], { maxFilterRatio: 0.5 })).toEqual({
    loadedRows: 1,
    skippedRows: 1,
  });
  await cluster.query('INSERT INTO t (k, v) VALUES ?', [
    [
      [4, 'e'],
      [5, null],
    ],
  ]);
  expect((await cluster.query('SELECT * FROM t ORDER BY k')).map(Object.values)).toEqual([
    [2, 'none', null],
    [3, 'c', null],
    [4, 'e', null],
    [5, null, null],
    ['4611686018427387904', '\\N', '2024-02-03'],
  ]);
});

test('counters, plans and stability follow the backends', async () => {
  const rows = Array.from({ length: 200 }, (_, k) => ({ k }));
  const layout = { create: true, colocateWith: 'g', buckets: 6, replicas: 1 };
  for (const name of ['a', 'b']) await cluster.load(name, rows, layout);
  const sql = 'SELECT count(*) AS n FROM a JOIN b USING (k)';
  await cluster.query(`SET colo_join_strategy = 'shuffle'; ${sql}`);
  const counters = await cluster.counters();
  expect(Object.entries(counters).filter(([name, value]) => name !== 'timeMs' && !(value > 0))).toEqual([]);
  await cluster.load('a', []);
  expect(await cluster.joins(sql)).toEqual(['PARTITIONED']);
  expect(await cluster.counters()).toEqual(counters);

  const added = await cluster.addBackend();
  await cluster.waitUntilStable();
  expect((await cluster.query('SHOW REPLICA DISTRIBUTION FROM a')).map((row) => Number(row.ReplicaNum))).toEqual([
    2, 2, 2,
  ]);
  await cluster.stopBackend(added);
  // The backends that its buckets came from may still have the files, which are then adopted.
  const obstacle = new RegExp(`restart backend ${added.id}|waiting for backend ${added.id} to return`);
  await expect(cluster.waitUntilStable({ timeoutMs: 50 })).rejects.toThrow(obstacle);
  expect((await cluster.restartBackend(added.id)).id).toBe(added.id);
  await cluster.waitUntilStable();
  expect(await cluster.query(`SET colo_join_strategy = 'auto'; ${sql}`)).toEqual([{ n: 200 }]);
  expect(await cluster.explain(sql)).toContain('INNER JOIN(COLOCATE');
});

test.runIf(process.platform === 'linux').each([
  ['stops its cluster', undefined],
  ['is killed', (pid) => process.kill(pid, 'SIGKILL')],
  ['is killed with its whole process group', (pid) => process.kill(-pid, 'SIGKILL')],
])('nothing is left behind by a program that %s', async (_, kill) => {
  const dir = temporaryDir();
  const program = `const cluster = await (await import('colodb')).startCluster({ backends: 1 });
    process.stdin.resume().on('end', cluster.stop);
    console.log('ready');`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
    detached: true,
    env: { ...process.env, TMPDIR: dir },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill());
  await once(child.stdout, 'data');
  const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim().split(' ').map(Number);
  expect([children.length, readdirSync(dir).length]).toEqual([3, 1]);
  if (kill) kill(child.pid);
  else child.stdin.end();
  await expect.poll(() => [...[child.pid, ...children].filter(isRunning), ...readdirSync(dir)]).toEqual([]);
});
