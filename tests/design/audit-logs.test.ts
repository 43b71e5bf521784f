// `--queries` with Doris's audit log, and with exports of its table.
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { loadInputs } from '../../dist/cli/src/design/files.js';
import { RESULT_FORMATS } from '../../dist/cli/src/shell/result-formats.js';
import { writeInputs } from '../support/design.ts';
import { AUDIT_TABLE_COLUMNS, auditLine, auditRow } from '../support/doris-audit.ts';
import { colo } from '../support/processes.ts';

const SCHEMA = `CREATE TABLE users (id BIGINT, name VARCHAR(20)) DISTRIBUTED BY HASH(id) BUCKETS 8;
CREATE TABLE orders (id BIGINT, user_id BIGINT, note STRING) DISTRIBUTED BY HASH(id) BUCKETS 8;`;
const joinSql = (id) => `SELECT o.id, name || '|Stmt=;' FROM orders o -- expect: nothing, it's "mine"
\tJOIN users u ON u.id = o.user_id\r\nWHERE note = 'a\\'b\\n' AND o.id IN (${id})`;
const JOIN =
  "SELECT o.id, name || '|Stmt=;' FROM orders o JOIN users u ON u.id = o.user_id WHERE note = 'a\\'b\\n' AND o.id IN (1)";
const ENTRIES = [
  { stmt: joinSql('1') },
  { stmt: 'SHOW TABLES', stmt_type: 'SHOW' },
  { stmt: '-- weight: heavy\nselect count(*) from users;' },
  { stmt: joinSql('2, -3') },
  { stmt: 'SELECT * FROM users', db: 'staging' },
  { stmt: 'SELECT nothing FROM users', state: 'ERR', error_message: 'a, b|Db=x' },
  { stmt: 'SELECT ndv(id) FROM users', is_internal: 1 },
];

function inputsWith(files, name = '') {
  const entries = Object.entries(files).map(([path, content]) => [`queries/${path}`, content]);
  const options = writeInputs({ 'schema.sql': SCHEMA, ...Object.fromEntries(entries) });
  return { ...options, queries: join(options.queries, name) };
}

async function read(content, name = 'fe.audit.log') {
  const { workload } = await loadInputs(inputsWith({ [name]: content }, name));
  return {
    queries: workload.queries.map(({ weight, sql }) => `${weight} x ${sql.replace(/\s+/g, ' ')}`),
    summary: workload.warnings[0].message,
    workload,
  };
}

const logOf = (entries) => entries.map((entry) => auditLine(entry)).join('');
const rows = ENTRIES.map((entry) => AUDIT_TABLE_COLUMNS.map((column) => auditRow(entry)[column]));
const joined = (all, separator) => all.map((cells) => `${cells.join(separator)}\n`).join('');
const batch = (all) =>
  joined(
    all.map((cells) =>
      cells.map((cell) => cell.replaceAll('\\', '\\\\').replaceAll('\n', '\\n').replaceAll('\t', '\\t')),
    ),
    '\t',
  );
function printed(format) {
  const writer = RESULT_FORMATS[format](AUDIT_TABLE_COLUMNS.map((name) => ({ name, isNumber: false })));
  return rows.map((cells) => writer.row(cells)).join('') + writer.end();
}

test.each([
  ['the log', logOf(ENTRIES)],
  ['a packed log', gzipSync(logOf(ENTRIES))],
  ['a log saved on Windows', Buffer.from(`\ufeff${logOf(ENTRIES).replaceAll('\n', '\r\n')}`, 'utf16le')],
  ["mysql's batch mode", batch([AUDIT_TABLE_COLUMNS, ...rows])],
  ["mysql's batch mode without names", batch(rows)],
  ['INTO OUTFILE', joined(rows, '\t')],
  ['INTO OUTFILE with names and commas', joined([AUDIT_TABLE_COLUMNS, ...rows], ',')],
  ['CSV', printed('csv')],
  [
    'quoted fields between tabs',
    joined(
      [AUDIT_TABLE_COLUMNS, ...rows].map((cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`)),
      '\t',
    ),
  ],
  ['a JSON array', printed('json')],
  ['JSON Lines', ENTRIES.map((entry) => JSON.stringify(auditRow(entry))).join('\n')],
])('%s gives each query once, with its count', async (_, content) => {
  const { queries, summary } = await read(content, 'export');
  expect(queries).toEqual([`2 x ${JOIN}`, '1 x select count(*) from users']);
  expect(summary).toBe(
    "the log has 3 runs of 2 distinct queries. Entries passed over: 1 that read no table; 1 of other databases or catalogs; 1 of Doris's own; 1 that failed",
  );
});

test('an export may have any columns, in any order', async () => {
  expect((await read('stmt\nSELECT 1\\nFROM users\nSELECT 2 FROM users\n', 'a.tsv')).queries).toEqual([
    '2 x SELECT 1 FROM users',
  ]);
  const reordered = 'STMT\tdb\nSELECT 1\tFROM users\tshop\nSELECT * FROM orders\tshop\nSELECT 1 FROM users\tNULL\n';
  expect((await read(reordered, 'a.tsv')).queries).toHaveLength(3);
});

test('of two databases with the same tables, the one that the schema uses counts, or else a warning says which', async () => {
  const { workload } = await read(logOf(ENTRIES));
  expect(workload.warnings[1].message).toMatch(/taken to be of shop, though staging/);
  const named = await loadInputs(writeInputs({ 'schema.sql': `USE staging; ${SCHEMA}`, 'queries/a': logOf(ENTRIES) }));
  expect(named.workload.queries.map(({ sql }) => sql)).toEqual(['SELECT * FROM users']);
  expect(named.workload.warnings).toHaveLength(1);
});

test('a slow query counts once, and so does one in a log of slow queries alone', async () => {
  const entry = { stmt: 'SELECT * FROM users' };
  const load = '2026-01-05 10:00:00,123 [stream_load] |Label=a|Db=shop|Table=users\n';
  expect((await read(auditLine(entry) + load + auditLine(entry, 'slow_query'))).summary).toBe(
    'the log has 1 run of 1 distinct query',
  );
  expect((await read(auditLine(entry, 'slow_query').repeat(2))).queries).toEqual(['2 x SELECT * FROM users']);
});

test('the fields that an older release writes after the statement are not part of it', async () => {
  const line =
    '2023-05-01 10:00:00,1 [query] |Client=c|Db=default_cluster:shop|State=EOF|Stmt=SELECT id | 1\\tFROM users|CpuTimeMS=3|SqlHash=ab\n';
  expect((await read(line)).queries).toEqual(['1 x SELECT id | 1 FROM users']);
});

test('what is cut off, prepared or garbled is counted, and a prepared run gets its values', async () => {
  const prepared = 'SELECT * FROM users WHERE name = ? AND id > ?';
  const { queries, summary } = await read(
    `${logOf([
      { stmt: 'SELECT * FROM users u ... /* truncated. audit_plugin_max_sql_length=21 */' },
      {
        stmt: "INSERT INTO users VALUES (1, 'a ... /* total 9 rows, truncated. audit_plugin_max_insert_stmt_length=9 */",
      },
      { stmt: prepared, stmt_type: 'PREPARE' },
      { stmt: `EXECUTE \`7\` USING 'a, ?', -5 /*originalSql = ${prepared}*/`, stmt_type: 'EXECUTE' },
      { stmt: 'SELECT * FROM gone' },
      { stmt: 'SELECT * FROM users', catalog: 'hive' },
      { stmt: "SELECT 'open FROM users" },
    ])}half a line\n`,
  );
  expect(queries).toEqual(["1 x SELECT * FROM users WHERE name = 'a, ?' AND id > -5"]);
  expect(summary.split(/[:;] /).slice(1)).toEqual([
    '1 that read no table',
    '1 of other databases or catalogs',
    '1 on tables that the schema lacks',
    '1 prepared, whose runs are logged only with enable_prepared_stmt_audit_log',
    '1 cut off by audit_plugin_max_sql_length',
    '2 that cannot be read',
  ]);
});

test("a query is planned with its session's variables, and its example is from its latest day", async () => {
  const { workload } = await read(
    logOf([
      { stmt: 'SELECT * FROM users WHERE id = 1', time: '2026-01-04 10:00:00.000' },
      { stmt: 'SELECT * FROM users WHERE id = 2', changed_variables: '{"query_timeout":"5"}' },
      { stmt: 'SELECT * FROM users WHERE id = 3', changed_variables: '{"disable_colocate_plan":"true"}' },
      { stmt: 'CREATE TABLE copy AS SELECT * FROM shop.orders', db: 'scratch' },
    ]),
  );
  expect(workload.queries.map(({ line, weight, sql, session }) => [line, weight, sql, session.settings])).toEqual([
    [2, 2, 'SELECT * FROM users WHERE id = 2', []],
    [3, 1, 'SELECT * FROM users WHERE id = 3', ["SET disable_colocate_plan = 'true'"]],
    [4, 1, 'SELECT * FROM shop.orders', []],
  ]);
  expect(workload.queries.map(({ session }) => session.database)).toEqual(['shop', 'shop', 'shop']);
});

test("check reads an FE's log folder, names each query's line, and only warns of one that it cannot plan", async () => {
  const rolled = logOf([{ stmt: JOIN }]);
  const { schema, queries } = inputsWith({
    'fe.log': '2026-01-05 10:00:00,123 INFO started\n',
    'fe.audit.log': logOf([{ stmt: 'SELECT gone FROM users' }, { stmt: 'SELECT FROM users WHERE' }]),
    'fe.audit.log.20260104-1': rolled,
    'fe.audit.log.20260104-1.gz': gzipSync(rolled),
    'fe.audit.log.20260103-1.gz': gzipSync(rolled),
  });
  const { status, stdout, stderr } = await colo(['check', '--json', '--schema', schema, '--queries', queries]);
  expect(status, stderr).toBe(0);
  const result = JSON.parse(stdout);
  expect(result.queries[0]).toMatchObject({ file: join(queries, 'fe.audit.log.20260103-1.gz'), line: 1, joins: [{}] });
  expect(result.findings[0].message).toBe(
    'the log has 2 runs of 1 distinct query. Entries passed over: 2 that Colo cannot plan',
  );
  const skipped = result.findings.filter(({ message }) => message.startsWith('the logged query is skipped'));
  expect(skipped.map(({ severity, file, line }) => [severity, file, line])).toEqual(
    [1, 2].map((line) => ['warning', join(queries, 'fe.audit.log'), line]),
  );
});

test.each([
  ['a.csv', 'id,name\n1,a\n', 'is no export of audit_log'],
  ['a.gz', gzipSync(logOf(ENTRIES)).subarray(0, 99), 'the gzip data is cut off'],
  ['a.tsv', 'ab-cd\t2026-01-05 10:00:00\tshop\tSELECT 1\n', 'export it with a header'],
  ['a.log', logOf([{ stmt: 'SHOW TABLES' }]), "no queries on the schema's tables"],
])('%s is refused with its cause', async (name, content, message) => {
  await expect(read(content, name)).rejects.toThrow(message);
});

test('a file of SQL may still have any name', async () => {
  const { workload } = await loadInputs(inputsWith({ 'q.txt': 'SELECT id AS\nstmt\nFROM users;' }, 'q.txt'));
  expect(workload.queries.map(({ isLogged, failure }) => [isLogged, failure])).toEqual([[undefined, undefined]]);
});
