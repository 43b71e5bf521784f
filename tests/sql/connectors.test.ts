// The requests of Doris's Flink and Spark sinks, of DataX and of dbt-doris, as their sources make them.
// The tools themselves do not run here.
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { table, useSharedCluster } from '../support/cluster.ts';
import { api, secondPhase } from '../support/connectors.ts';

const cluster = useSharedCluster();

const JSON_LINES = { format: 'json', read_json_by_line: 'true' };
const jsonLines = (...rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const counts = (reply) => [reply.Message, reply.NumberTotalRows, reply.NumberLoadedRows, reply.NumberFilteredRows];

async function withOrders(properties = '') {
  const db = await cluster.fresh();
  const sql = table('orders', 'id INT NOT NULL, total DECIMAL(30,2), at DATETIME', { clauses: 'UNIQUE KEY(id)' });
  await db.query(sql.replace('PROPERTIES (', `PROPERTIES (${properties}`));
  return db;
}

test("Flink's sink: schema, backends, checkpoints with deletes, and recovery", async () => {
  const db = await withOrders();
  const { code, data: schema } = await api(db, `${db.name}/orders/_schema`);
  expect([code, schema.status, schema.keysType]).toEqual([0, 200, 'UNIQUE_KEYS']);
  expect(schema.properties).toMatchObject([
    { name: 'id', type: 'INT', is_key: 'Yes', is_nullable: 'No', aggregation_type: '' },
    { name: 'total', type: 'DECIMAL128', precision: '30', scale: '2', aggregation_type: 'NONE' },
    { name: 'at', type: 'DATETIMEV2', comment: '' },
  ]);
  expect(await api(db, `${db.name}/none/_schema`)).toMatchObject({ code: 1, data: /doesn't exist/ });
  const { backends } = (await api(db, 'backends?is_alive=true')).data;
  expect(backends.map((backend) => backend.is_alive)).toEqual([true, true, true]);
  const backend = `${backends[0].ip}:${backends[0].http_port}`;

  const headers = { ...JSON_LINES, two_phase_commit: 'true', hidden_columns: '__DORIS_DELETE_SIGN__' };
  const row = (id, total, sign) => ({ id, total, __DORIS_DELETE_SIGN__: sign });
  const first = await db.load('orders', jsonLines(row(1, 5, '0'), row(2, 6, '0')), { ...headers, label: 'job_0_1' });
  expect(first).toMatchObject({ Status: 'Success', TwoPhaseCommit: 'true', NumberLoadedRows: 2 });
  expect(await db.lines('SELECT id FROM orders')).toEqual([]);
  expect((await secondPhase(db, 'commit', { txn_id: first.TxnId }, backend)).status).toBe('Success');
  // A restored job commits its last checkpoint again, and knows the answer by these words.
  expect((await secondPhase(db, 'commit', { txn_id: first.TxnId })).msg).toBe(
    `transaction [${first.TxnId}] is already visible, not pre-committed.`,
  );

  // It then probes the next labels with empty loads, and aborts what it finds.
  const lost = await db.load('orders', jsonLines(row(9, 9, '0')), { ...headers, label: 'job_0_2' });
  expect(await db.load('orders', '', { ...headers, label: 'job_0_2' })).toMatchObject({
    Status: 'Label Already Exists',
    ExistingJobStatus: 'PRECOMMITTED',
    TwoPhaseCommit: 'true',
    Message: `Label [job_0_2] has already been used, relate to txn [${lost.TxnId}], status [PRECOMMITTED]`,
  });
  expect((await secondPhase(db, 'abort', { txn_id: lost.TxnId })).status).toBe('Success');
  expect((await secondPhase(db, 'abort', { txn_id: lost.TxnId })).msg).toMatch(/^transaction \[\d+\] is already/);
  const probe = await db.load('orders', '', { ...headers, label: 'job_0_3' });
  expect((await secondPhase(db, 'abort', { txn_id: probe.TxnId }, backend)).status).toBe('Success');

  const changes = gzipSync(jsonLines(row(1, 5, '1'), row(2, 6, '1'), row(2, 7, '0')));
  const compressed = { ...headers, label: 'job_0_2', compress_type: 'gz', 'content-encoding': 'gzip' };
  expect((await db.load('orders', changes, compressed)).Message).toBe('OK');
  expect((await secondPhase(db, 'commit', { label: 'job_0_2' })).status).toBe('Success');
  expect(await db.lines('SELECT id, total FROM orders')).toEqual(['2 | 7.00']);
  expect((await secondPhase(db, 'abort', { label: 'job_0_2' })).msg).toMatch(/already VISIBLE/);
});

test("Flink's sink: a change of schema over HTTP", async () => {
  const db = await withOrders();
  const run = (stmt) => api(db, `query/default_cluster/${db.name}`, { method: 'POST', body: JSON.stringify({ stmt }) });
  expect((await api(db, `enable_light_schema_change/${db.name}/orders`)).code).toBe(0);
  expect((await run('ALTER TABLE orders ADD COLUMN note VARCHAR(9)')).data.type).toBe('exec_status');
  const found = await run(
    `SELECT COLUMN_NAME, ORDINAL_POSITION FROM information_schema.\`COLUMNS\` WHERE TABLE_SCHEMA = '${db.name}' AND COLUMN_NAME = 'note'`,
  );
  expect(found.data.data).toEqual([['note', 4]]);
  expect(await run('SELECT 1; SELECT 2')).toMatchObject({ code: 1, data: expect.stringMatching(/one statement/) });
});

test("Spark's sink: a partial update in two phases, which is merged when it commits", async () => {
  const db = await withOrders();
  const headers = { columns: '`id`,`total`', partial_columns: 'true', two_phase_commit: 'true' };
  const { TxnId } = await db.load('orders', '1\t10\n2\t20', headers);
  await db.query("INSERT INTO orders VALUES (1, 1, '2024-01-01')");
  expect((await secondPhase(db, 'commit', { txn_id: TxnId })).status).toBe('Success');
  expect(await db.lines('SELECT * FROM orders ORDER BY id')).toEqual([
    '1 | 10.00 | 2024-01-01 00:00:00',
    '2 | 20.00 | NULL',
  ]);

  const orphan = await db.load('orders', '3\t30', headers);
  await db.query('TRUNCATE TABLE orders');
  expect((await secondPhase(db, 'commit', { txn_id: orphan.TxnId })).msg).toMatch(/dropped or replaced meanwhile/);
});

test('loads that wait for their commit outlast a change of type, and get the versions of their commits', async () => {
  const db = await cluster.fresh();
  await db.run(
    table('t', 'k INT NOT NULL, n INT NOT NULL, note VARCHAR(9)', { clauses: 'UNIQUE KEY(k)', buckets: 1 }),
    "INSERT INTO t VALUES (1, 1, 'old'), (2, 2, 'old'), (3, 3, 'old')",
    "INSERT INTO t VALUES (4, 4, 'old')",
  );
  const prepare = async (body, headers) => (await db.load('t', body, { two_phase_commit: 'true', ...headers })).TxnId;
  const whole = await prepare('1\t10\tnew\t0\n2\t\\N\t\\N\t1\n', { hidden_columns: '__DORIS_DELETE_SIGN__' });
  const partial = await prepare('3\tpartial\n', { columns: 'k,note', partial_columns: 'true' });
  await db.run(
    'ALTER TABLE t MODIFY COLUMN n BIGINT NOT NULL',
    "INSERT INTO t VALUES (1, 5000000000, 'between'), (5, 5000000000, 'between')",
  );
  const rows = () => db.lines('SELECT *, __DORIS_VERSION_COL__ FROM t ORDER BY k');
  const untouched = ['4 | 4 | old | 3', '5 | 5000000000 | between | 4'];
  expect(await rows()).toEqual(['1 | 5000000000 | between | 4', '2 | 2 | old | 2', '3 | 3 | old | 2', ...untouched]);
  for (const id of [whole, partial]) expect((await secondPhase(db, 'commit', { txn_id: id })).status).toBe('Success');
  expect(await rows()).toEqual(['1 | 10 | new | 5', '3 | 3 | partial | 6', ...untouched]);
});

test('DataX: a retry asks for the state of its label', async () => {
  const db = await withOrders();
  const load = (label, body) =>
    db.load('orders', body, {
      label,
      format: 'json',
      strip_outer_array: 'true',
      columns: '`id`',
      two_phase_commit: 'false',
    });
  const stateOf = async (label) => (await api(db, `${db.name}/get_load_state?label=${label}`)).data;
  await load('datax_1', '[{"id": 1}]');
  await load('datax_2', '[{"id": null}]');
  expect((await load('datax_1', '[{"id": 1}]')).Status).toBe('Label Already Exists');
  expect(await Promise.all(['datax_1', 'datax_2', 'datax_3'].map(stateOf))).toEqual(['VISIBLE', 'ABORTED', 'UNKNOWN']);
  await load('datax_2', '[{"id": 2}]');
  await db.query(`CLEAN LABEL datax_1 FROM ${db.name}`);
  expect(await Promise.all(['datax_1', 'datax_2'].map(stateOf))).toEqual(['UNKNOWN', 'VISIBLE']);
});

test('dbt-doris: a seed, a table, a view, an incremental run and the catalog', async () => {
  const db = await cluster.fresh();
  const name = (table) => `\`${db.name}\`.\`${table}\``;
  const tail = 'DISTRIBUTED BY HASH ( id ) BUCKETS 10 PROPERTIES ( "replication_num" = "1" )';
  await db.run(
    `/* {"app": "dbt"} */ create database if not exists \`${db.name}\``,
    `create table ${name('seed')} ( \`id\` integer, \`city\` text ) ENGINE = OLAP ${tail}`,
    `insert into ${name('seed')} (\`id\`, \`city\`) values (1, 'Oslo'), (2, 'Rome')`,
    `create table ${name('model__dbt_tmp')} UNIQUE KEY ( id ) COMMENT '' ${tail} as select * from ${name('seed')} where id = 1`,
    `alter table ${name('model__dbt_tmp')} rename model`,
    `create table ${name('model__dbt_tmp')} UNIQUE KEY ( id ) COMMENT '' ${tail} as select * from ${name('seed')}`,
    `ALTER TABLE ${name('model')} REPLACE WITH TABLE \`model__dbt_tmp\` PROPERTIES('swap' = 'False')`,
    `drop table if exists ${name('model__dbt_tmp')}`,
    `create View ${name('cities')} as select city from ${name('model')}`,
    `create table ${name('model__dbt_tmp')} COMMENT '' ${tail} as select 2 as id, 'Bern' as city`,
    `insert into ${name('model')} (\`id\`, \`city\`) ( select \`id\`, \`city\` from ${name('model__dbt_tmp')} )`,
    `insert into ${name('model')} ( id, \`__DORIS_DELETE_SIGN__\`) select id, 1 as \`__DORIS_DELETE_SIGN__\` from seed where id = 1`,
    `drop table if exists ${name('model__dbt_tmp')}`,
  );
  expect((await db.query(`show create table ${name('model')}`))[0]['Create Table']).toContain('\nUNIQUE KEY(');
  expect(await db.lines('SELECT * FROM cities')).toEqual(['Bern']);
  expect(
    await db.lines(`with tables as (select null as "table_database", table_schema, table_name,
        case when table_type = 'BASE TABLE' then 'table' when table_type = 'VIEW' then 'view' else table_type end as table_type
        from information_schema.tables),
      columns as (select table_schema as "table_schema", table_name as "table_name", column_name as "column_name",
        ordinal_position as "column_index", data_type as 'dtype' from information_schema.columns)
      select columns.table_name, tables.table_type, columns.column_name from tables join columns using (table_schema, table_name)
      where upper(tables.table_schema) = upper('${db.name}') and columns.table_name <> 'seed' order by 1, column_index`),
  ).toEqual(['cities | view | city', 'model | table | id', 'model | table | city']);
});

test('merge_type, and a sequence that a field gives', async () => {
  const db = await withOrders('"function_column.sequence_type" = "bigint", ');
  const headers = { column_separator: ',', columns: 'id,total,op,lsn', 'function_column.sequence_col': 'lsn' };
  const merge = { ...headers, merge_type: 'MERGE', delete: "op = 'D'" };
  expect((await db.load('orders', '1,1,I,5\n2,2,I,5\n3,3,I,5\n1,0,U,4\n', merge)).Message).toBe('OK');
  expect((await db.load('orders', '1,0,D,4\n2,0,D,6\n', merge)).Message).toBe('OK');
  expect((await db.load('orders', '3,0,-,5\n', { ...headers, merge_type: 'DELETE' })).Message).toBe('OK');
  expect(await db.lines('SELECT id, total FROM orders')).toEqual(['1 | 1.00']);

  await db.query(table('log', 'id INT, total INT'));
  for (const [name, wrong, message] of [
    ['orders', { columns: 'id' }, /has a sequence column.*function_column.sequence_col/],
    ['orders', { ...headers, delete: 'op = 1' }, /go together/],
    ['orders', { ...headers, 'function_column.sequence_col': 'none' }, /Unknown column 'none'/],
    ['orders', { ...headers, columns: 'id,total,__DORIS_DELETE_SIGN__,lsn' }, /column `__DORIS_DELETE_SIGN__`/],
    ['log', { merge_type: 'DELETE' }, /Only a load into a UNIQUE table/],
    ['log', { partial_columns: 'true' }, /needs a UNIQUE table with merge-on-write/],
    ['log', headers, /has no sequence column/],
  ])
    expect((await db.load(name, '1,1,maybe,9\n', wrong)).Message).toMatch(message);
});

test('jsonpaths, json_root and timezone', async () => {
  const db = await withOrders();
  const byPaths = {
    ...JSON_LINES,
    columns: 'id, cents, at, exact = cast(cents as decimal(30,0)), total = exact / 100',
    jsonpaths: '["$.order.id", "$.lines[1].cents", "$.at"]',
    timezone: 'Asia/Shanghai',
    max_filter_ratio: '0.5',
  };
  const body = `{"order": {"id": 1}, "lines": [0, {"cents": 12345678901234567890123}], "at": "2024-01-01T00:00:00Z"}
    {"order": {"id": 2}}\n{"other": 1}\n{"order": \n`;
  expect(counts(await db.load('orders', body, byPaths))).toEqual(['OK', 4, 2, 2]);
  const byRoot = { format: 'json', json_root: '$.data.rows', strip_outer_array: 'true', max_filter_ratio: '0.5' };
  const pages = '{"data": {"rows": [{"ID": 3, "total": 1.5}, {"id": 4}, 5]}} {"data": {"rows": []}} {"data": 1}';
  expect(counts(await db.load('orders', pages, byRoot))).toEqual(['OK', 4, 2, 2]);
  expect(await db.lines('SELECT * FROM orders ORDER BY id')).toEqual([
    '1 | 123456789012345678901.23 | 2024-01-01 08:00:00',
    '2 | NULL | NULL',
    '3 | 1.50 | NULL',
    '4 | NULL | NULL',
  ]);
  for (const [wrong, message] of [
    [{ jsonpaths: '$.id' }, /must be a JSON array of paths/],
    [{ jsonpaths: '["id"]' }, /not a valid JSON path/],
    [{ timezone: 'Mars/Olympus' }, /Mars\/Olympus/],
    [{ json_root: '$.data' }, /__DORIS_DELETE_SIGN__ is set in line 1/],
  ]) {
    const reply = await db.load('orders', '{"data": {"id": 1, "__DORIS_DELETE_SIGN__": 1}}', {
      ...JSON_LINES,
      ...wrong,
    });
    expect(reply.Message).toMatch(message);
  }
});

test('negative, empty_field_as_null, and what a load that is not strict makes fit', async () => {
  const db = await cluster.fresh();
  await db.query(table('sums', 'k CHAR(3), n INT SUM', { clauses: 'AGGREGATE KEY(k)' }));
  await db.load('sums', 'abcde\t10.9\n\t5\n', { empty_field_as_null: 'true' });
  await db.load('sums', 'abc\t3\n', { negative: 'true' });
  expect(await db.lines('SELECT * FROM sums ORDER BY k')).toEqual(['NULL | 5', 'abc | 7']);
});
