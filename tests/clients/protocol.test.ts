// The MySQL protocol, through mysql2 as applications use it.
import mysql from 'mysql2/promise';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { table, useCluster } from '../support/cluster.ts';

const cluster = useCluster();
let db;

async function connect(options) {
  const connection = await mysql.createConnection({
    host: '127.0.0.1',
    port: cluster.ports.queryPort,
    user: 'root',
    database: db.name,
    ...options,
  });
  onTestFinished(() => connection.destroy());
  return connection;
}

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(
    table(
      'kinds',
      'i INT, b BOOLEAN, t TINYINT, s SMALLINT, big BIGINT, huge LARGEINT, f FLOAT, d DOUBLE, m DECIMAL(38,10), day DATE, ts DATETIME(6), c CHAR(3), v VARCHAR(9), x STRING',
    ),
    `INSERT INTO kinds VALUES (1, true, -128, -32768, -9223372036854775808, 170141183460469231731687303715884105727, 0.5, 1e300,
      -9999999999999999999999999999.9999999999, '0001-01-01', '9999-12-31 23:59:59.999999', 'é', '北京', 'a\\0b')`,
    'INSERT INTO kinds (i) VALUES (2)',
  );
});

test.each(['query', 'execute'])('%s gives every type with its MySQL type, exactly', async (method) => {
  const connection = await connect({ supportBigNumbers: true, dateStrings: true, rowsAsArray: true });
  const [rows, fields] = await connection[method]('SELECT * FROM kinds WHERE i >= ? ORDER BY i LIMIT ?', [1, 5]);
  expect(fields.map((field) => field.columnType)).toEqual([3, 1, 1, 2, 8, 254, 4, 5, 246, 10, 12, 254, 253, 253]);
  expect(rows).toEqual([
    [
      1,
      1,
      -128,
      -32768,
      '-9223372036854775808',
      '170141183460469231731687303715884105727',
      0.5,
      1e300,
      '-9999999999999999999999999999.9999999999',
      '0001-01-01',
      '9999-12-31 23:59:59.999999',
      'é',
      '北京',
      'a\0b',
    ],
    [2, ...Array(13).fill(null)],
  ]);
});

test('a TIME reads the same in both protocols', async () => {
  const connection = await connect({ rowsAsArray: true });
  const sql = "SELECT sec_to_time(-360061), cast('1:02:03.5' AS TIME(6)), sec_to_time(0)";
  const expected = [['-100:01:01', '01:02:03.500000', '00:00:00']];
  expect((await connection.query(sql))[0]).toEqual(expected);
  expect((await connection.execute(sql))[0]).toEqual(expected);
});

test('parameters of every kind are values, never SQL', async () => {
  const connection = await connect({ dateStrings: true, rowsAsArray: true, timezone: 'Z' });
  const [rows] = await connection.execute('SELECT ?, ?, ?, ?, ?', [
    "'; DROP TABLE kinds; --",
    null,
    1.25,
    true,
    new Date('2024-02-29T01:02:03Z'),
  ]);
  expect(rows).toEqual([["'; DROP TABLE kinds; --", null, 1.25, 1, '2024-02-29 01:02:03']]);
});

test.each([
  ['SELECT 1,\n  FROM kinds', 1064, '42000', "line 2, column 3: expected an expression, found 'FROM'"],
  ['SELECT * FROM kinds GROUP i', 1064, '42000', "line 1, column 27: expected BY, found 'i'"],
  ['CREATE TABLE t (a INT) DISTRIBUTED BY HSAH(a)', 1064, '42000', 'expected HASH or RANDOM'],
  ["SELECT 'open", 1064, '42000', 'column 8: expected a closing'],
  ['select $$', 1064, '42000', 'expected an expression'],
  ['SELECT * FROM nothing', 1146, '42S02', 'nothing'],
  ['USE nowhere', 1049, '42000', 'nowhere'],
  ['SELECT nope FROM kinds', 1054, '42S22', 'nope'],
  ['SELECT i FROM kinds a, kinds b', 1052, '23000', 'ambiguous'],
  ['SELECT b, count(*) FROM kinds GROUP BY i', 1055, '42000', "'b'"],
  ['CREATE TABLE kinds (a INT)', 1050, '42S01', 'kinds'],
  ['INSERT INTO kinds VALUES (1)', 1136, '21S01', 'expected 14, actual 1'],
  ['SET no_such = 1', 1193, 'HY000', 'no_such'],
  ["SET colo_join_strategy = 'fast'", 1231, '42000', 'bucket_shuffle'],
  ['SELECT big - 1 FROM kinds', 1690, '22003', 'overflow'],
  ['SELECT (SELECT i FROM kinds)', 1242, '21000', 'more than 1 row'],
  ['DELETE FROM kinds WHERE t = 1 LIMIT 1', 1235, '42000', 'DELETE'],
  ['SELECT compress(v) FROM kinds', 1305, '42000', 'compress'],
  [`SELECT ${'('.repeat(5000)}1${')'.repeat(5000)}`, 1105, 'HY000', 'nested deeper than the limit'],
])('%.50s fails with %i, and the connection stays usable', async (sql, errno, sqlState, text) => {
  expect(await db.error(sql)).toMatchObject({ errno, sqlState, message: expect.stringContaining(text) });
  expect(await db.value('SELECT count(*) FROM kinds')).toBe('2');
});

test('several statements in one query, ping, and reset', async () => {
  const connection = await connect({ multipleStatements: true, rowsAsArray: true });
  const [results] = await connection.query(
    "SET @x = 2, exec_mem_limit = '1G'; SELECT @x + 1, @@exec_mem_limit; SELECT max(i) FROM kinds",
  );
  expect(results.slice(1)).toEqual([[[3, 2 ** 30]], [[2]]]);
  await connection.query('-- only a comment');
  await connection.ping();
  await connection.reset();
  expect((await connection.query('SELECT @x, @@session.exec_mem_limit'))[0]).toEqual([[null, 2 ** 31]]);
  expect((await db.error('SELECT 1; SELECT 2')).errno).toBe(1064);
});

test('packets over 16 MB go both ways', async () => {
  const text = 'x'.repeat(2 ** 24 - 5);
  for (const value of [text, `${text}and more`])
    expect((await db.value(`SELECT '${value}' AS v`)) === value).toBe(true);
});

test('a ROLLBACK that cannot undo a write says so', async () => {
  await db.run(table('log', 'k INT'), 'BEGIN', 'ROLLBACK', 'BEGIN', 'INSERT INTO log VALUES (1)');
  expect((await db.error('ROLLBACK')).message).toContain('cannot undo');
});

test('SHOW WARNINGS and SHOW ERRORS give the latest error', async () => {
  await db.error('SELECT nope');
  for (const sql of ['SHOW WARNINGS', 'SHOW ERRORS'])
    expect(await db.query(sql)).toMatchObject([{ Level: 'Error', Code: '1054' }]);
  await db.query('SELECT 1');
  expect(await db.query('SHOW WARNINGS')).toEqual([]);
});

test('preparing a query describes its columns, or names what is missing', async () => {
  const connection = await connect();
  const { statement } = await connection.prepare('SELECT i, v AS name FROM kinds WHERE i = ?');
  expect(statement.columns.map(({ name, columnType }) => [name, columnType])).toEqual([
    ['i', 3],
    ['name', 253],
  ]);
  await expect(connection.prepare('SELECT * FROM nothing WHERE i = ?')).rejects.toMatchObject({ errno: 1146 });
  await expect(connection.execute('SELECT * EXCEPT (i) FROM (SELECT ? i) t', [1])).rejects.toThrow('every column');
  expect((await connection.execute('SELECT round(m, ?) IS NULL n FROM kinds WHERE i = ?', [2, 1]))[0]).toEqual([
    { n: 0 },
  ]);
});

test('an idle connection is closed after wait_timeout', async () => {
  const idler = await cluster.connect();
  const id = await idler.value('SELECT connection_id()');
  await idler.query('SET wait_timeout = 1');
  await expect.poll(() => db.query(`SHOW PROCESSLIST WHERE Id = ${id}`)).toEqual([]);
});
