// Every limit of docs/limits.md: its refusal gives the figure that the page does. Large inputs below them just work.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import mysql from 'mysql2/promise';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';
import { colo } from '../support/processes.ts';

const cluster = useCluster({ backends: 1 });
let db;

const list = (count, make, separator = ', ') => range(count).map(make).join(separator);
const nest = (depth, core, wrap) => range(depth).reduce(wrap, core);
const chain = (count) => `t t0 ${list(count - 1, (n) => `JOIN t t${n + 1} ON t${n}.k = t${n + 1}.k`, ' ')}`;
const ranges = (count) => `PARTITION BY RANGE(k) (FROM (0) TO (${count}) INTERVAL 1)`;
const refusal = async (sql) => (await (await cluster.connect(db.name)).error(sql)).message;
const loadRefusal = async (body, headers) => (await db.load('t', body, headers)).Message;

async function commandRefusal(name, text) {
  const { queryPort, httpPort } = cluster.ports;
  writeFileSync(join(cluster.dataDir, name), text);
  const ports = ['--query-port', queryPort, '--http-port', httpPort];
  return (await colo(['load', `${db.name}.t`, join(cluster.dataDir, name), ...ports])).stderr;
}

async function connection() {
  const { host, queryPort: port, user } = cluster.endpoint;
  const opened = await mysql.createConnection({ host, port, user, maxPreparedStatements: 20_000 });
  onTestFinished(() => opened.destroy());
  return opened;
}

/** A compressed Arrow file whose first buffer declares 2 GB, in the 8 bytes before its zstd frame. */
function oversizedArrow() {
  const file = readFileSync(new URL('../fixtures/stream-load/zstd.arrow', import.meta.url));
  file.writeBigInt64LE(2n ** 31n, file.indexOf(Buffer.from('28b52ffd', 'hex')) - 8);
  return file;
}

/** A bitmap in Doris's bytes, of containers that are each one run of 65,536 numbers. */
function roaringOfRuns(count) {
  const words = (...values) => Buffer.from(Uint16Array.from(values).buffer);
  const descriptions = range(count).map((key) => words(key, 0xffff));
  const header = [Buffer.of(2), words(12_347, count - 1), Buffer.alloc(Math.ceil(count / 8), 0xff), ...descriptions];
  return Buffer.concat([...header, Buffer.alloc(4 * count), ...range(count).map(() => words(1, 0, 0xffff))]);
}

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(table('t', 'k INT, v STRING'), "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')");
});

/** By the first words of the limit's row. */
const REFUSALS = {
  Size: () => refusal(`SELECT '${'x'.repeat(2 ** 26)}'`),
  Tokens: () => refusal(`SELECT ${nest(30, 'k', (inner) => `(${inner} BETWEEN 0 AND 1)`)} FROM t`),
  Levels: () => refusal(`SELECT ${nest(400, '1', (inner) => `(${inner} + 1)`)}`),
  Queries: () =>
    refusal(`WITH c0 AS (SELECT 1), ${list(512, (n) => `c${n + 1} AS (SELECT * FROM c${n})`)} SELECT * FROM c512`),
  'Tables joined': () => refusal(`SELECT 1 FROM ${chain(257)}`),
  'Tables read': () =>
    refusal(
      `WITH c0 AS (SELECT 1), ${list(40, (n) => `c${n + 1} AS (SELECT 1 FROM c${n} a, c${n} b)`)} SELECT * FROM c40`,
    ),
  'Columns of': () => refusal(`SELECT ${list(8193, () => '*')} FROM t`),
  Parameters: async () => (await connection()).prepare(`SELECT 1 IN (${list(65_536, () => '?')})`).catch(String),
  Prepared: async () => {
    const preparer = await connection();
    return Promise.all(range(16_383).map((n) => preparer.prepare(`SELECT ${n}`))).catch(String);
  },
  'Characters of a function': () => refusal("SELECT repeat('xy', 10000000)"),
  'Characters of one call': () => refusal(`SELECT md5sum(${list(5, () => 'space(16000000)')})`),
  Elements: () => refusal('SELECT array_range(1000001)'),
  Members: () => refusal(`SELECT array_concat(${list(3, () => 'array_repeat(NULL, 1000000)')})`),
  'Characters of a JSON': () => refusal('SELECT json_parse(space(2097153))'),
  Numbers: () => refusal(`SELECT bitmap_from_base64('${roaringOfRuns(65).toString('base64')}')`),
  'Distinct n-grams': () => refusal("SELECT ngram_search('a', array_join(array_range(100000), ','), 9)"),
  'Characters of a date': () => refusal('SELECT from_unixtime(0, space(65537))'),
  'Characters of a regular': () => refusal("SELECT 'a' REGEXP repeat('(ab){1000}', 100)"),
  Instructions: () => refusal("SELECT 'a' REGEXP repeat('(a)', 2000)"),
  Columns: () => refusal(table('u', `k INT, ${list(2048, (n) => `c${n} INT`)}`)),
  Buckets: () => refusal(table('u', 'k INT', { buckets: 4097 })),
  Partitions: () => refusal(table('u', 'k INT', { clauses: ranges(1e9) })),
  Tablets: () => refusal(table('u', 'k INT', { buckets: 4096, clauses: ranges(4096) })),
  'Characters of a name': () => refusal(table('u'.repeat(257), 'k INT')),
  Bytes: () => refusal("INSERT INTO t VALUES (4, repeat('x', 1048577))"),
  Line: () => loadRefusal(gzipSync(Buffer.alloc(2 ** 26 + 2 ** 21, 'x'), { level: 1 }), { compress_type: 'gz' }),
  'Characters of a line': () => commandRefusal('long.csv', `k,v\n1,a\n2,"${'x'.repeat(2 ** 25 + 2 ** 21)}`),
  Different: () =>
    commandRefusal(
      'keys.json',
      list(10_001, (n) => `{"k": 1, "key${n}": 1}`, '\n'),
    ),
  'One column': () => loadRefusal(oversizedArrow(), { format: 'arrow' }),
};

const PAGE = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8');
const LIMITS = [...PAGE.matchAll(/^\| (.+) \| (\d.*) \|$/gm)].map(([, what, figure]) => [what, figure]);

test.each(LIMITS)('%s: %s', async (what, figure) => {
  const [, refuse] = Object.entries(REFUSALS).find(([start]) => what.startsWith(start));
  expect(await refuse()).toMatch(new RegExp(`(limit of|holds) ${figure.replaceAll(',', '').replace(' ', '.0 ')}\\b`));
  expect(await db.lines('SHOW TABLES')).toEqual(['t']);
  expect(await db.value('SELECT count(*) FROM t')).toBe('3');
});

test('a body is limited by its decompressed size', async () => {
  await db.query('ADMIN SET FRONTEND CONFIG ("streaming_load_max_mb" = "1")');
  for (const format of ['csv', 'parquet']) {
    expect(await loadRefusal(gzipSync('4\td\n'.repeat(2 ** 19)), { compress_type: 'gz', format })).toContain(
      'limit of 1.0 MB, set by streaming_load_max_mb',
    );
  }
  await db.query('ADMIN SET FRONTEND CONFIG ("streaming_load_max_mb" = "102400")');
});

test('connections are limited, and one that leaves makes room', async () => {
  const leaver = await cluster.connect();
  const open = (await db.query('SHOW PROCESSLIST')).length;
  await db.query(`ADMIN SET FRONTEND CONFIG ("qe_max_connection" = "${open}")`);
  await expect(cluster.connect()).rejects.toThrow(`the limit, qe_max_connection, is ${open}`);
  leaver.client.close();
  await expect.poll(() => cluster.connect()).toBeDefined();
  await db.query('ADMIN SET FRONTEND CONFIG ("qe_max_connection" = "1024")');
});

test.each([
  ['5,000 ORs', `t WHERE ${list(5000, (n) => `(k = ${n * 2} AND v != 'v${n}')`, ' OR ')}`, 1],
  ['2,000 UNIONs', `(${list(2000, (n) => `SELECT ${n >> 1}`, ' UNION ')}) u`, 1000],
  ['a long list within parentheses', `((SELECT k FROM t WHERE k IN (${range(50_000)})) UNION ALL (SELECT 2)) u`, 4],
  ['100 joined tables', chain(100), 3],
  [
    'a filter over 50 doubling projections',
    `${nest(50, 't', (inner) => `(SELECT k + k AS k FROM ${inner}) u`)} WHERE k > pow(2, 50)`,
    2,
  ],
])('%s', async (_, from, count) => {
  expect(await db.value(`SELECT count(*) FROM ${from}`)).toBe(String(count));
});

test('a join of 60 tables is colocated wherever it can be', async () => {
  await db.run(table('fact', 'k INT, j INT', { group: 'g' }), table('member', 'k INT', { group: 'g' }));
  const tables = list(59, (n) => `${n % 2 ? 'member' : 't'} d${n}`);
  const conditions = list(59, (n) => `d${n}.k = f.${n % 2 ? 'k' : `j + ${n}`}`, ' AND ');
  const joins = await db.joins(`SELECT count(*) FROM ${tables}, fact f WHERE ${conditions}`);
  expect(joins.filter((strategy) => strategy === 'COLOCATE')).toHaveLength(29);
});

test('a table may have as many columns and partitions as the limits say', async () => {
  const partitions = list(4096, (n) => `PARTITION p${n} VALUES IN (${n}, ${-1 - n})`);
  const columns = `k INT, ${list(2047, (n) => `c${n} INT DEFAULT ${n}`)}`;
  await db.run(
    table('most', columns, { buckets: 1, clauses: `PARTITION BY LIST(k) (${partitions})` }),
    'INSERT INTO most (k) VALUES (-4096)',
  );
  expect(await db.cells('SELECT * FROM most PARTITION (p4095)')).toEqual([[-4096, ...range(2047)].map(String)]);
});
