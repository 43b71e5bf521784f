// `colo capture` and `colo dump` against answers in the formats of Doris's source.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { AUDIT_TABLE_COLUMNS } from '../support/doris-audit.ts';
import { mockDoris } from '../support/mock-doris.ts';
import { colo, temporaryDir } from '../support/processes.ts';

const PROPERTIES = 'PROPERTIES (\n"replication_allocation" = "tag.location.default: 3",\n"storage_format" = "V2"\n)';
const EVENTS = `CREATE TABLE \`events\` (
  \`day\` date NOT NULL, \`user_id\` bigint NULL, \`city\` varchar(20) NULL, \`score\` double NULL, \`tags\` array<int> NULL
) ENGINE=OLAP
DUPLICATE KEY(\`day\`)
PARTITION BY RANGE(\`day\`)
(PARTITION p1 VALUES [('2026-01-01'), ('2026-01-02')),
PARTITION p2 VALUES [('2026-01-02'), ('2026-01-03')),
PARTITION p3 VALUES [('2026-01-03'), ('2026-01-04')))
DISTRIBUTED BY HASH(\`user_id\`) BUCKETS 16
${PROPERTIES};`;
const USERS = `CREATE TABLE \`users\` (\`id\` bigint NULL) ENGINE=OLAP UNIQUE KEY(\`id\`) DISTRIBUTED BY HASH(\`id\`) BUCKETS 16 ${PROPERTIES};`;
const DAILY = `CREATE MATERIALIZED VIEW daily (day,n)
BUILD IMMEDIATE REFRESH AUTO ON MANUAL
DUPLICATE KEY(\`day\`)
DISTRIBUTED BY RANDOM BUCKETS 2
${PROPERTIES}
AS SELECT \`internal\`.\`shop\`.\`events\`.\`day\`, count(*) AS \`n\` FROM \`internal\`.\`shop\`.\`events\` GROUP BY 1`;

const shown = (name, sql) => [{ Table: name, 'Create Table': sql }];
const partition = (PartitionName, DataSize, RowCount, PartitionKey = 'day') => ({
  ...{ PartitionName, PartitionKey, Buckets: '16', ReplicationNum: '3', DataSize, RowCount },
});
const figures = (column_name, min, max, hot_values = 'null', index_name = 'events') => ({
  ...{ column_name, index_name, count: '2.0E9', ndv: '1.25E7', num_null: '10.0', data_size: '1.6E10' },
  ...{ min, max, method: 'SAMPLE', trigger: 'SYSTEM', hot_values },
});
const run = (stmt, changed_variables = '{}') => ({
  ...{ time: '2026-01-05 10:00:00.000', catalog: 'internal', db: 'shop', state: 'EOF', changed_variables },
  ...{ stmt_type: 'SELECT', is_internal: '0', stmt },
});
const JOIN = 'SELECT count(*) FROM events JOIN users ON id = user_id WHERE day =';

const ANSWERS = {
  'SELECT @@version_comment': [{ product: 'doris version doris-4.0.0' }],
  'SHOW FULL TABLES': ['busy', 'daily', 'events', 'foreign', 'secret\n-- rows: x', 'users'].map((name) => ({
    Tables_in_shop: name,
    Table_type: ['busy', 'foreign'].includes(name) ? 'VIEW' : 'BASE TABLE',
  })),
  'SHOW CREATE TABLE `events`': shown('events', EVENTS),
  'SHOW CREATE TABLE `users`': shown('users', USERS),
  'SHOW CREATE TABLE `daily`': 'not an ordinary table',
  'SHOW CREATE TABLE `secret': 'denied',
  'SHOW CREATE MATERIALIZED VIEW `daily`': shown('daily', DAILY),
  'SHOW CREATE VIEW `busy`': shown('busy', 'CREATE VIEW `busy` AS SELECT `day` FROM `internal`.`shop`.`daily`;'),
  'SHOW CREATE VIEW `foreign`': shown('foreign', 'CREATE VIEW `foreign` AS SELECT * FROM `internal`.`other`.`t`;'),
  'SELECT 1 FROM': [{ 1: '1' }],
  'SHOW PARTITIONS FROM `events`': [
    partition('p1', '1.500 GB', '1000000000'),
    partition('p2', '3,000 GB', '2000000000'),
    partition('p3', '0.000 ', '-1'),
  ],
  'SHOW PARTITIONS FROM `users`': [partition('users', '0.000 ', '-1', '')],
  'SHOW PARTITIONS FROM `daily`': [partition('daily', '3.000 KB', '2', '')],
  'SHOW COLUMN STATS `events`': [
    figures('user_id', '-5', '9007199254740993', '0:0.31;7:0.0'),
    figures('user_id', '1', '2', 'null', 'by_user'),
    figures('day', "'2026-01-01'", "'2026-01-02'", '2026-01-02:0.67'),
    figures('city', "'''s-Hertogenbosch'", "'z\\'", "'a:1;b':0.2;'it's':0.1"),
    figures('score', 'N/A', 'Infinity'),
  ],
  'SHOW COLUMN STATS': [],
  'SHOW TABLE STATS': [{ row_count: '2000000000', user_inject: 'false' }],
  'SHOW CONSTRAINTS FROM `events`': [
    { Name: 'fk', Type: 'FOREIGN KEY', Definition: 'FOREIGN KEY (user_id) REFERENCES shop.users (id)' },
    { Name: 'far', Type: 'FOREIGN KEY', Definition: 'FOREIGN KEY (city) REFERENCES other.cities (name)' },
  ],
  'SHOW CONSTRAINTS FROM `users`': [{ Name: 'pk', Type: 'PRIMARY KEY', Definition: 'PRIMARY KEY (id)' }],
  'DESC __internal_schema.audit_log': AUDIT_TABLE_COLUMNS.map((Field) => ({ Field })),
  'SELECT `time`': [
    run('SELECT * FROM events, busy', '{"disable_join_reorder":"true", "query_timeout":"5"}'),
    run(`-- expect: nonsense\n${JOIN} '2026-01-01'; -- end`),
    run(`${JOIN} '2026-01-02'`),
    run('SELECT * FROM users', '{"disable_join_reorder":"true"}'),
    run('SELECT id FROM users'),
    run('SELECT gone FROM users'),
  ],
};

async function runOn(command, changes = {}, ...flags) {
  const server = await mockDoris({ ...ANSWERS, ...changes });
  const dir = join(temporaryDir(), 'out');
  const result = await colo([command, 'shop', dir, ...server.flags, ...flags]);
  return { ...result, dir, statements: server.statements, textOf: (file) => readFileSync(join(dir, file), 'utf8') };
}

test("a capture has Doris's sizes, statistics, keys and queries, in a form that check takes", async () => {
  const { status, stderr, dir, statements, textOf } = await runOn('capture', {}, '--days', '3');
  expect(status, stderr).toBe(0);
  const schema = textOf('schema.sql');
  expect(schema).toContain(`-- rows: 3000000000
-- bytes: 1610612736
-- partition-size: p1 1000000000 rows 536870912 bytes
-- partition-size: p2 2000000000 rows 1073741824 bytes
CREATE TABLE \`events\``);
  expect(schema).toContain(
    "`user_id` SET STATS ('row_count' = '2000000000', 'ndv' = '12500000', 'num_nulls' = '10', 'min_value' = '-5', 'max_value' = '9007199254740993', 'data_size' = '16000000000', 'hot_values' = '0 :0.31');",
  );
  expect(schema).toContain('\n\nCREATE TABLE `users`');

  const files = { schema: join(dir, 'schema.sql'), queries: join(dir, 'queries.sql') };
  const { workload } = readInputs(files);
  const tableNamed = (name) => workload.schema.tableAt(JSON.stringify(['shop', name]));
  const { injected, columns, constraints } = tableNamed('events');
  const [day, , city, score] = columns.map(({ id }) => injected.columns.get(id));
  expect(injected.rows).toBe(3e9);
  expect(day).toMatchObject({ min: '2026-01-01', hotValues: [{ value: '2026-01-02', share: 0.67 }] });
  expect(city).toMatchObject({
    min: "'s-Hertogenbosch",
    max: 'z\\',
    hotValues: [{ value: 'a:1;b' }, { value: "it's" }],
  });
  expect(score.distinct).toBe(12_500_000);
  expect(constraints).toMatchObject([{ name: 'fk', referencedTableId: tableNamed('users').id }]);
  expect(
    workload.queries.map(({ weight, sql, session }) => [
      weight,
      sql,
      session.variables.system.get('disable_join_reorder'),
    ]),
  ).toEqual([
    [2, `${JOIN} '2026-01-01'`, undefined],
    [1, 'SELECT id FROM users', undefined],
    [1, 'SELECT * FROM events, busy', true],
    [1, 'SELECT * FROM users', true],
  ]);
  const checked = await colo(['check', '--schema', files.schema, '--queries', files.queries]);
  expect(checked.status, checked.stdout + checked.stderr).toBe(0);

  for (const message of [
    /Left out secret.*denied/s,
    /Left out foreign: Colo cannot use it/,
    /events: the server does not know the rows of 1 partition/,
    /users: the server does not know its rows/,
    /ANALYZE TABLE `users` WITH SAMPLE ROWS \d+; -- no statistics\n/,
    /skipped: .*gone.*\(1 run\)/,
  ])
    expect(stderr).toMatch(message);
  expect(stderr).not.toContain('ANALYZE TABLE `events`');
  expect(statements.filter((sql) => !/^(USE|SET query_timeout|SHOW|DESC|SELECT @@)/.test(sql))).toEqual([
    expect.stringMatching(/FROM __internal_schema.audit_log\s+WHERE `time` >= date_sub\(now\(\), INTERVAL 3 DAY\)/),
  ]);
});

test.each([
  [{ 'DESC __internal_schema.audit_log': 'denied' }, /no queries.sql: .* cannot be read: .*denied/],
  [{ 'SELECT `time`': [] }, /no queries.sql: the last 7 days .* enable_audit_plugin/],
])('without a log, a capture has the schema and says why', async (changes, message) => {
  const { status, stderr, dir } = await runOn('capture', changes);
  expect([status, readdirSync(dir)]).toEqual([0, ['schema.sql']]);
  expect(stderr).toMatch(message);
});

test('an older release gives rows by its table status, and stated rows win over stored ones', async () => {
  const older = await runOn('capture', {
    'SHOW PARTITIONS FROM `users`': [
      { PartitionName: 'users', PartitionKey: '', ReplicationNum: '2', DataSize: '8.000 B' },
    ],
    'SHOW TABLE STATUS': [{ Name: 'users', Rows: '77' }],
  });
  expect(older.textOf('schema.sql')).toContain('-- rows: 77\n-- bytes: 4\nCREATE TABLE `users`');
  const stated = await runOn('capture', { 'SHOW TABLE STATS': [{ row_count: '2000000000', user_inject: 'true' }] });
  expect(stated.textOf('schema.sql')).toContain('-- rows: 2000000000\nCREATE TABLE `events`');
});

test('a lost connection is not taken for a refusal, and leaves no folder', async () => {
  const { status, dir } = await runOn('capture', { 'SHOW COLUMN STATS': 'hang up' });
  expect([status, existsSync(dir)]).toEqual([1, false]);
});

test('a dump leaves out a materialized view, its readers and what cannot be shown, and says so', async () => {
  const { status, stdout, stderr, textOf } = await runOn('dump', {}, '--schema-only');
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/^Dumped 2 tables and 1 view .* left out 3 others/);
  expect(textOf('schema.sql').match(/^-- Left out .*/gm)).toEqual([
    '-- Left out secret rows x (errCode 2, detailMessage denied)',
    '-- Left out daily (it is a materialized view)',
    '-- Left out busy (it reads daily)',
  ]);
});
