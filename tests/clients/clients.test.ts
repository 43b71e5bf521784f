// Real client programs against a cluster with a password. Each is skipped where it is not installed.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import mysql2 from 'mysql2/promise';
import { describe, expect, onTestFinished, test } from 'vitest';
import { table, useCluster } from '../support/cluster.ts';
import { start } from '../support/processes.ts';

const PASSWORD = 'open: sesame';
const JDBC_DRIVER = '/usr/share/java/mariadb-java-client.jar';
process.env.COLO_PASSWORD = PASSWORD;
const cluster = useCluster({ backends: 1 });

/** The first program of this name that prints what is expected, if the files that it needs are there too. */
function find(name, args, expected, ...files) {
  const answers = (path) =>
    [path, ...files].every(existsSync) && expected.test(spawnSync(path, args, { encoding: 'utf8' }).stdout);
  const found = process.env.PATH.split(delimiter)
    .map((dir) => join(dir, name))
    .find(answers);
  if (!found && process.env.COLO_REQUIRE_CLIENTS) throw new Error(`Not installed: ${[name, ...files].join(' with ')}`);
  return found;
}

const SHELLS = {
  'mysql 9': find('mysql', ['--version'], /Ver 9\./),
  mariadb: find('mariadb', ['--version'], /MariaDB/),
};
const python = find('python3', ['-c', 'import pymysql; print("found")'], /found/);
const java = find('java', ['--list-modules'], /jdk\.compiler/, JDBC_DRIVER);
const terminal = find('script', ['--version'], /util-linux/);
const source = (name) => fileURLToPath(new URL(`programs/${name}`, import.meta.url));

async function shop() {
  const db = await cluster.fresh();
  await db.run(
    table(
      'item',
      'k BIGINT, name VARCHAR(20), price DECIMAL(9,2), at DATETIME(3), ok BOOLEAN, day DATE, share DOUBLE',
      {
        clauses: 'UNIQUE KEY(k)',
      },
    ),
    'CREATE VIEW names AS SELECT name FROM item',
  );
  return db;
}

describe.each(Object.entries(SHELLS))('%s', (_, program) => {
  const address = () => ['--no-defaults', '-h127.0.0.1', `-P${cluster.ports.queryPort}`, '-uroot'];
  const run = (args, input, password = PASSWORD) =>
    start(program, [...address(), '--default-character-set=utf8mb4', ...args], { input, env: { MYSQL_PWD: password } })
      .ended;

  test.skipIf(!program)('runs a script, with its comments, warnings and errors', async () => {
    const db = await shop();
    const script = `-- a comment
      use ${db.name};
      BEGIN; INSERT INTO item (k, name, price) VALUES (1, '北京', 1.5); COMMIT;
      /* another */ SELECT k, name, price, at FROM item; SHOW VARIABLES LIKE 'query_timeout';
      SET batch_size = 5;
      SELECT nope;`;
    const { status, stdout, stderr } = await run(['-N', '--show-warnings'], script);
    expect(stdout).toContain(
      '1\t北京\t1.50\tNULL\nquery_timeout\t900\t900\t0\nWarning (Code 1105): batch_size only tunes',
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining('ERROR 1054 (42S22)')]);
  });

  test.skipIf(!program)('sends and receives a packet over 16 MB', async () => {
    const text = 'x'.repeat(2 ** 24 + 10);
    const { stdout } = await run(['-N', '--max-allowed-packet=64M'], `SELECT '${text}' AS v`);
    expect(stdout === `${text}\n`).toBe(true);
  });

  test.skipIf(!program)('is told the limit of a packet', async () => {
    const { stderr } = await run(['--max-allowed-packet=1G', '--skip-reconnect'], `SELECT '${'x'.repeat(90e6)}'`);
    expect(stderr.slice(-200)).toContain("Got a packet bigger than 'max_allowed_packet'");
  });

  test.skipIf(!program).each(['wrong', ''])('is refused with the password "%s"', async (password) => {
    expect((await run(['-e', 'SELECT 1'], '', password)).stderr).toContain('ERROR 1045 (28000)');
  });

  test.skipIf(!program || !terminal)('works at a terminal', async () => {
    const db = await shop();
    const { stdout } = await start(terminal, ['-qec', [program, ...address(), db.name].join(' '), '/dev/null'], {
      input: 'status\nSELECT 6 * 7 AS answer;\nquit\n',
      env: { MYSQL_PWD: PASSWORD, MYSQL_HISTFILE: '/dev/null', TERM: 'dumb' },
    }).ended;
    expect(stdout).toMatch(
      new RegExp(`Reading table information.*Current database:\\s+${db.name}.*\\|\\s+42 \\|`, 's'),
    );
    expect(stdout).not.toContain('ERROR');
  });
});

test.skipIf(!python)('PyMySQL', async () => {
  const db = await shop();
  const { stdout, stderr } = await start(python, [source('with_pymysql.py'), cluster.ports.queryPort, db.name]).ended;
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    wrongPassword: 1045,
    autocommitAfterPing: false,
    inserted: 2,
    rollbackAfterWrite: expect.stringContaining('cannot undo'),
    rollbackAfterCommit: null,
    row: [
      '1',
      `"it's 北京"`,
      "Decimal('1.25')",
      'datetime.datetime(2024, 2, 29, 1, 2, 3, 456000)',
      '1',
      'datetime.date(2024, 3, 1)',
      '0.5',
    ],
    secondResult: [['é']],
    largePacket: true,
    warnings: [['Warning', '1105', expect.stringContaining('batch_size')]],
    tables: [{ table_name: 'item' }, { table_name: 'names' }],
  });
});

test.skipIf(!java)("MariaDB's JDBC driver, preparing statements itself and on the server", async () => {
  const urls = [];
  for (const isOnServer of [false, true]) {
    const options = `allowMultiQueries=true&useServerPrepStmts=${isOnServer}`;
    urls.push(`jdbc:mariadb://127.0.0.1:${cluster.ports.queryPort}/${(await shop()).name}?${options}`);
  }
  const { stdout, stderr } = await start(java, ['-cp', JDBC_DRIVER, source('WithJdbc.java'), ...urls]).ended;
  const expected = `wrong password: 1045 28000
valid: true
batch: [1, 1]
rollback after a write: 1105 HY000
columns before execution: 7
Long: 1
String: it's
BigDecimal: 1.25
Timestamp: 2024-02-29 01:02:03.456
Boolean: true
Date: 2024-03-01
Double: 0.5
executed again: [streamed]
second result: [2]
has a warning: true
tables: [item, TABLE, names, VIEW]
types: [BIGINT, VARCHAR, DECIMALV3, DATETIME, BIT, DATE, DOUBLE]
view: [name, 20]
keys, routines or grants: false
`;
  expect(stdout, stderr).toBe(expected.repeat(2));
});

test('mysql2 changes its user only with the password', async () => {
  const db = await shop();
  const connection = await mysql2.createConnection({
    port: cluster.ports.queryPort,
    host: cluster.host,
    user: 'root',
    password: PASSWORD,
  });
  onTestFinished(() => connection.destroy());
  await connection.query('SET @kept = 1');
  await connection.changeUser({ user: 'admin', password: PASSWORD, database: db.name });
  expect((await connection.query('SELECT user() u, database() d, @kept k'))[0]).toEqual([
    { u: "'admin'@'%'", d: db.name, k: null },
  ]);
  await expect(connection.changeUser({ user: 'root', password: 'wrong' })).rejects.toMatchObject({ errno: 1045 });
});

test('what Connector/J sends on connecting', async () => {
  const db = await cluster.connect();
  const names =
    `character_set_client character_set_connection character_set_results character_set_server collation_server
    collation_connection init_connect interactive_timeout license lower_case_table_names max_allowed_packet
    net_buffer_length net_write_timeout performance_schema query_cache_size query_cache_type have_query_cache sql_mode
    system_time_zone time_zone transaction_isolation tx_isolation wait_timeout`.split(/\s+/);
  const [variables] = await db.query(
    `/* mysql-connector-j */SELECT @@session.auto_increment_increment AS step, ${names.map((name) => `@@${name} AS ${name}`)}`,
  );
  expect(variables).toMatchObject({ step: '1', max_allowed_packet: '67108864', time_zone: 'UTC' });
  await db.run(
    'SET NAMES utf8mb4 COLLATE utf8mb4_general_ci',
    'SET character_set_results = NULL',
    'SET autocommit=1',
    "SET sql_mode='ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES'",
    'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
    'SET SQL_SELECT_LIMIT=DEFAULT',
  );
  expect(await db.lines('SELECT @@session.transaction_read_only, @@session.tx_isolation')).toEqual([
    '0 | READ-COMMITTED',
  ]);
});

test('what DBeaver asks to draw its tree', async () => {
  const db = await shop();
  await db.run(
    table('log', 'day DATE, note STRING, INDEX by_note (note) USING INVERTED', {
      clauses: "PARTITION BY RANGE(day) (PARTITION p1 VALUES LESS THAN ('2025-01-01'))",
    }),
    'CREATE VIEW own_columns AS SELECT column_name FROM information_schema.columns',
    'CREATE VIEW broken AS SELECT * FROM names',
    'DROP VIEW names',
  );
  const from = (name, rest = '') => `SELECT * FROM information_schema.${name} WHERE TABLE_SCHEMA='${db.name}' ${rest}`;
  const answers = [
    ['SHOW ENGINES', [{ Support: 'YES' }]],
    ['SHOW CHARSET', [{ Charset: 'utf8mb4', 'Default collation': 'utf8mb4_0900_bin' }]],
    ['SHOW COLLATION', [{ Collation: 'utf8mb4_0900_bin', Id: '309' }]],
    ['SELECT @@GLOBAL.character_set_server c, @@GLOBAL.collation_server', [{ c: 'utf8mb4' }]],
    ['SHOW PLUGINS', []],
    ["SHOW VARIABLES LIKE 'lower_case_table_names'", [{ Value: '0' }]],
    ["SHOW GLOBAL STATUS LIKE 'threads%'", [{ Variable_name: 'Threads_connected' }]],
    [`SHOW FULL TABLES FROM ${db.name} WHERE Table_type = 'BASE TABLE'`, [{}, { Table_type: 'BASE TABLE' }]],
    ["SHOW FULL TABLES FROM information_schema LIKE 'views'", [{ Table_type: 'SYSTEM VIEW' }]],
    [`SHOW TABLE STATUS FROM ${db.name} LIKE 'item'`, [{ Name: 'item', Engine: 'Doris', Rows: '0', Data_length: '0' }]],
    [`SHOW FULL TRIGGERS FROM ${db.name}`, []],
    ['SHOW INDEX FROM log', [{ Key_name: 'by_note', Column_name: 'note', Index_type: 'INVERTED' }]],
    ['DESC information_schema.schemata', [{ Field: 'CATALOG_NAME' }, {}, {}, {}, {}]],
    [`SELECT * FROM information_schema.SCHEMATA WHERE SCHEMA_NAME='${db.name}'`, [{ CATALOG_NAME: 'internal' }]],
    [from('TABLES', "AND TABLE_NAME='item' AND CREATE_TIME <= now()"), [{ TABLE_TYPE: 'BASE TABLE' }]],
    [from('COLUMNS', "AND TABLE_NAME='item' AND COLUMN_KEY != ''"), [{ COLUMN_NAME: 'k', COLUMN_KEY: 'UNI' }]],
    [from('COLUMNS', "AND TABLE_NAME IN ('own_columns', 'broken')"), [{ COLUMN_NAME: 'column_name' }]],
    [from('VIEWS', "AND TABLE_NAME='broken'"), [{ VIEW_DEFINITION: 'SELECT * FROM names' }]],
    [from('PARTITIONS', "AND TABLE_NAME='log'"), [{ PARTITION_NAME: 'p1', PARTITION_METHOD: 'RANGE' }]],
    [from('KEY_COLUMN_USAGE', 'AND REFERENCED_TABLE_NAME IS NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION'), []],
    [from('STATISTICS', 'ORDER BY TABLE_NAME, INDEX_NAME, SEQ_IN_INDEX'), []],
  ];
  for (const [sql, rows] of answers)
    expect(await db.query(`/* ApplicationName=DBeaver - Metadata */ ${sql}`), sql).toMatchObject(rows);
});
