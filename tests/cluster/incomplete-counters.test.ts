// Counters that lack a part of what a query sent must say so wherever they show, and must pass no budget.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { startCluster } from '../../dist/client/src/index.js';
import { table } from '../support/cluster.ts';
import { csv, flagsOf, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const LARGEST_BIGINT = '9223372036854775807';
const LOST = /backend \d+ was lost before it reported/;
const TABLE = table('t', 'k INT, v VARCHAR(30)', { replicas: 2 });
const ROWS = Array.from({ length: 100 }, (_, k) => ({ k, v: `v${k}` }));

const claimsDir = mkdtempSync(join(tmpdir(), 'colo-test-'));
let cluster;
let faultCount = 0;

/** A join that moves rows. See support/lose-backend.js for the faults. */
const joinWith = (fault) => `SELECT count(*) n FROM t a JOIN t b ON a.v = b.v WHERE a.v != '${fault}-${++faultCount}'`;

const status = async () =>
  Object.fromEntries(
    (await cluster.query("SHOW SESSION STATUS LIKE 'Last_query_%'")).map((row) => [row.Variable_name, row.Value]),
  );

async function expectIncomplete(cause) {
  expect(await status()).toEqual({
    Last_query_shuffle_bytes: LARGEST_BIGINT,
    Last_query_shuffle_rows: LARGEST_BIGINT,
    Last_query_gather_bytes: LARGEST_BIGINT,
    Last_query_control_bytes: LARGEST_BIGINT,
    Last_query_time_ms: expect.stringMatching(/^\d+$/),
    Last_query_incomplete: expect.stringMatching(cause),
  });
  await expect(cluster.counters()).rejects.toThrow(cause);
}

async function askConsole(route, sql) {
  const response = await fetch(`http://${cluster.host}:${cluster.httpPort}/api/console/${route}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ sql, database: 'd' }),
  });
  return response.json();
}

beforeAll(async () => {
  vi.stubEnv('NODE_OPTIONS', `--import ${new URL('../support/lose-backend.js', import.meta.url)}`);
  vi.stubEnv('FAULT_CLAIMS_DIR', claimsDir);
  cluster = await startCluster({ backends: 2, threads: 1 });
  await cluster.query(`CREATE DATABASE d; USE d; ${TABLE}; ${table('counts', 'n BIGINT', { replicas: 2 })}`);
  await cluster.load('t', ROWS);
});

afterAll(async () => {
  await cluster.stop();
  rmSync(claimsDir, { recursive: true });
});

// Each test starts from whole counters that would pass a budget of zero.
beforeEach(async () => {
  await expect
    .poll(async () => (await cluster.query('SHOW BACKENDS')).map(({ Alive }) => Alive))
    .toEqual(['true', 'true']);
  await cluster.query('SELECT count(*) FROM t');
  expect((await cluster.counters()).shuffleBytes).toBe(0);
});

test.each([
  ['cutAtFinish', LOST],
  ['forgetAtFinish', LOST],
])('after %s the answer is whole, and the counters say that they are not', async (fault, cause) => {
  expect(await cluster.query(joinWith(fault))).toEqual([{ n: 100 }]);
  expect(await cluster.query('SHOW WARNINGS')).toMatchObject([{ Message: expect.stringMatching(cause) }]);
  await expectIncomplete(cause);
});

test('a query that starts again has the whole counters of its last attempt', async () => {
  expect(await cluster.query(joinWith('cutAtStart'))).toEqual([{ n: 100 }]);
  expect(await status()).not.toHaveProperty('Last_query_incomplete');
  expect((await cluster.counters()).gatherBytes).toBeGreaterThan(0);
});

test('INSERT ... SELECT commits, and says so too', async () => {
  await cluster.query(`INSERT INTO counts ${joinWith('cutAtFinish')}`);
  await expectIncomplete(LOST);
  expect(await cluster.query('SELECT n FROM counts')).toEqual([{ n: 100 }]);
});

test('EXPLAIN ANALYZE says so first, and gives no total as a number', async () => {
  const plan = await cluster.explain(`ANALYZE ${joinWith('cutAtFinish')}`);
  expect(plan.split('\n')[0]).toMatch(LOST);
  expect(plan).toMatch(/shuffle_bytes=unknown, at least \d+/);
  await expectIncomplete(LOST);
});

test.each([
  'SELECT nonsense FROM t',
  'SELECT FROM WHERE',
  'SELECT /*+ SET_VAR(exec_mem_limit = 1) */ count(*) FROM t a JOIN t b USING (v)',
  'SELECT /*+ SET_VAR(nonsense = 1) */ k FROM t',
  'EXPLAIN ANALYZE SELECT nonsense FROM t',
  'INSERT INTO counts SELECT v FROM t',
  'CREATE TABLE copy AS SELECT nonsense FROM t',
])('a failed query leaves neither zeros nor the counters of the one before: %s', async (sql) => {
  await expect(cluster.query(sql)).rejects.toThrow();
  await expectIncomplete(/the query failed/);
});

test('so does a query that is killed', async () => {
  const { host, queryPort: port } = cluster;
  const other = await mysql.createConnection({ host, port, user: 'root' });
  const running = cluster.query('SELECT max(a.k + b.k + c.k + e.k + f.k) FROM t a, t b, t c, t e, t f').catch((e) => e);
  const victim = await vi.waitUntil(async () =>
    (await other.query('SHOW PROCESSLIST'))[0].find(({ Info }) => Info?.startsWith('SELECT max')),
  );
  await other.query(`KILL QUERY ${victim.Id}`);
  await other.end();
  expect((await running).errno).toBe(1317);
  await expectIncomplete(/the query failed/);
});

test('a LIMIT that ends a query early, and a failed statement that is no query, leave them whole', async () => {
  await cluster.query('SELECT a.k FROM t a JOIN t b USING (v) LIMIT 1');
  const before = await status();
  expect(before).not.toHaveProperty('Last_query_incomplete');
  await expect(cluster.query('DROP TABLE nonsense')).rejects.toThrow();
  expect(await status()).toEqual(before);
});

test("the console's Query and History say so", async () => {
  const { results } = await askConsole('sql', joinWith('cutAtFinish'));
  expect(results).toMatchObject([
    { warnings: [expect.stringMatching(LOST)], run: { incomplete: expect.stringMatching(LOST) } },
  ]);
  expect((await askConsole('history'))[0].summary.incomplete).toMatch(LOST);
});

test("the console's Compare draws no bars from them", async () => {
  const reply = await askConsole('compare', joinWith('forgetAtFinish').replace(/-\d+/, '-0'));
  expect(reply).toEqual({ error: expect.stringMatching(LOST) });
});

test('colo check fails a budget that it could not measure, and measures no more on the backends that are left', async () => {
  const budget = '-- max-shuffle-bytes: 1 GB';
  const inputs = writeInputs({
    'schema.sql': `${TABLE};`,
    'queries.sql': `${budget}\n${joinWith('dieAtFinish')};\n${budget}\n${joinWith('nothing')};`,
    'data/t.csv': csv('k,v', 100, (k) => [k, `v${k}`]),
  });
  const { status: exitStatus, stdout } = await colo(['check', ...flagsOf({ ...inputs, backends: 2 }), '--json']);
  expect(JSON.parse(stdout).queries.map(({ shuffleBytes, findings }) => [shuffleBytes, findings[0]?.message])).toEqual([
    [undefined, expect.stringMatching(LOST)],
    [undefined, expect.stringMatching(/Backend \d+ is down/)],
  ]);
  expect(exitStatus).toBe(1);
});
