// `colo dump` and `colo restore`, and what the client commands ask of a server.
import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { quoteName, quoteString } from '#shared/values/format';
import { table, useCluster } from '../support/cluster.ts';
import { colo, temporaryDir } from '../support/processes.ts';
import { recordingProxy } from '../support/recording-proxy.ts';

// Without redirects, a load's body passes through the recording proxy too.
const cluster = useCluster({ backends: 2, config: { colo_stream_load_redirect: false } });

const client = (args, { queryPort, httpPort } = cluster.ports) =>
  colo([...args, '--query-port', `${queryPort}`, '--http-port', `${httpPort}`]);

async function succeed(args, ports?) {
  const result = await client(args, ports);
  expect(result.status, result.stderr).toBe(0);
  return result;
}

async function dumped(db) {
  const dir = join(temporaryDir(), 'dump');
  await succeed(['dump', db.name, dir]);
  return dir;
}

/** Every table and view, with its definition and its rows. */
async function contents(db, { withDefinitions = true } = {}) {
  const all = [];
  for (const name of await db.lines('SHOW TABLES')) {
    const columns = (await db.query(`DESC ${quoteName(name)}`)).map(({ Field }) => `${quoteName(Field)} AS c`);
    const rows = (await db.cells(`SELECT ${columns} FROM ${quoteName(name)}`)).map((row) => JSON.stringify(row)).sort();
    all.push({ name, rows, ddl: withDefinitions && (await db.cells(`SHOW CREATE TABLE ${quoteName(name)}`))[0][1] });
  }
  return all;
}

async function smallShop() {
  const db = await cluster.fresh();
  await db.run(table('a', 'k INT, v VARCHAR(9)', { replicas: 2 }), table('b', 'k INT, v VARCHAR(9)', { replicas: 2 }));
  await db.run("INSERT INTO a VALUES (1, 'x'), (2, 'y')", "INSERT INTO b VALUES (3, 'z')");
  return db;
}

test('nested values, JSON and sketches come back whole, by restore and by load', async () => {
  const db = await cluster.fresh();
  const columns = `k INT, a ARRAY<STRING>, m MAP<INT, ARRAY<DOUBLE>>, s STRUCT<\`order\`:DATE, note:STRING>, j JSON,
    b BITMAP, h HLL`;
  const awkward = quoteString('a", "b\\ ]\n');
  await db.run(
    table('t', columns, { clauses: 'DUPLICATE KEY(k)' }),
    `INSERT INTO t VALUES (1, [${awkward}, 'null', NULL, ''], {7: [0.30000000000000004e0, NULL]}, {'2024-02-29', ${awkward}},
      '"text"', bitmap_from_string('1,18446744073709551615'), hll_hash('x')),
      (2, NULL, {}, NULL, '{"n": 9007199254740993}', bitmap_empty(), hll_empty())`,
  );
  const read = (name) =>
    db.lines(`SELECT k, to_json(a), m, to_json(s), j, bitmap_to_string(b), hll_to_base64(h) FROM ${name} ORDER BY k`);
  const dir = await dumped(db);
  await succeed(['restore', `${db.name}_copy`, dir]);
  expect(await read(`${db.name}_copy.t`)).toEqual(await read('t'));
  await db.run('CREATE TABLE loaded LIKE t');
  await succeed(['load', `${db.name}.loaded`, join(dir, 't.jsonl')]);
  expect(await read('loaded')).toEqual(await read('t'));
});

const EXTREMES = {
  BOOLEAN: ['0', '1'],
  TINYINT: ['-128', '127'],
  SMALLINT: ['-32768', '32767'],
  INT: ['-2147483648', '2147483647'],
  BIGINT: ['-9223372036854775808', '9223372036854775807', '9007199254740993'],
  LARGEINT: [`${-(2n ** 127n)}`, `${2n ** 127n - 1n}`],
  FLOAT: ['-3.4028235e38', '1e-45', '0.1', '16777216', '1.234'],
  DOUBLE: ['-1.7976931348623157e308', '5e-324', '0.30000000000000004', '1e21', '2.2250738585072014e-308'],
  'DECIMAL(38,0)': ['9'.repeat(38), `-${'9'.repeat(38)}`],
  'DECIMAL(38,38)': [`0.${'9'.repeat(38)}`, `-0.${'0'.repeat(37)}1`],
  'DECIMAL(9,3)': ['1.234', '-999999.999'],
  DATE: ['0000-01-01', '0099-02-28', '9999-12-31'],
  DATETIME: ['0000-01-01 00:00:00', '9999-12-31 23:59:59'],
  'DATETIME(6)': ['1969-12-31 23:59:59.999999', '9999-12-31 23:59:59.999999'],
  'CHAR(4)': ['', 'a ', ' a'],
};
const PIECES = [
  '\\N',
  '\\',
  '"',
  "'",
  '\n',
  '\r',
  '\0',
  ',',
  '\t',
  ' ',
  'null',
  'NULL',
  '\ufeff',
  '\u2028',
  '\ufffd',
  '北😀',
];
const STRINGS = [
  '',
  'Total',
  '{"a":1}',
  'x'.repeat(1024 * 1024),
  ...PIECES,
  ...fc.sample(fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 6 }), { seed: 7, numRuns: 300 }),
];

async function awkwardDatabase() {
  const db = await cluster.fresh();
  const types = Object.entries(EXTREMES);
  await db.run(table('types', ['k INT', ...types.map(([type], index) => `c${index} ${type}`)].join(', ')));
  for (let row = 0; row < 6; row++)
    await db.run(
      `INSERT INTO types VALUES (${row}, ${types.map(([, all]) => (row in all ? `'${all[row]}'` : 'NULL'))})`,
    );
  await db.run(
    table('strings', `k INT, s STRING DEFAULT "a;\\"b" COMMENT "it's;\\n-- so"`, { group: 'g' }),
    `INSERT INTO strings VALUES (NULL, NULL), ${STRINGS.map((text, index) => `(${index}, ${quoteString(text)})`)}`,
    table('lone', 's VARCHAR(9)'),
    "INSERT INTO lone VALUES (''), (NULL), (' '), (','), ('')",
    table('empty', 'k INT', { group: 'g' }),
    table('sums', 'k INT, n BIGINT SUM', {
      clauses:
        "AGGREGATE KEY(k) PARTITION BY RANGE(k) (PARTITION p1 VALUES LESS THAN ('5'), PARTITION `rest` VALUES LESS THAN MAXVALUE)",
    }),
    'INSERT INTO sums VALUES (1, 2), (1, 3), (9, 4), (NULL, 1)',
  );
  return db;
}

test('every type and awkward string comes back exactly, by restore and by load', async () => {
  const db = await awkwardDatabase();
  const dir = await dumped(db);
  const expected = await contents(db);
  const { stdout } = await succeed(['restore', 'awkward', dir]);
  expect(stdout).toBe(`Restored 5 tables with ${STRINGS.length + 15} rows into awkward\n`);
  const copy = await cluster.connect('awkward');
  expect(await contents(copy)).toEqual(expected);
  expect((await copy.cells('SELECT s FROM strings ORDER BY k')).flat()).toEqual([null, ...STRINGS]);
  expect(await copy.joins('SELECT * FROM strings JOIN empty USING (k)')).toEqual(['COLOCATE']);

  const loaded = await cluster.fresh();
  await succeed(['sql', '-D', loaded.name, '-f', join(dir, 'schema.sql')]);
  await Promise.all(
    expected.map(({ name }) => succeed(['load', `${loaded.name}.${name}`, join(dir, `${name}.jsonl`)])),
  );
  expect(await contents(loaded)).toEqual(expected);
});

test('odd names stay inside the folder, and come back', async () => {
  const db = await cluster.fresh();
  const names = [
    '../up',
    '/abs',
    '..',
    '.',
    'a b',
    'a%20b',
    'a`b;',
    'T',
    't',
    'schema',
    'x?#\\',
    '订单',
    '长'.repeat(200),
  ];
  for (const [index, name] of names.entries())
    await db.run(
      table(quoteName(name), '`a "b"` INT, `__proto__` INT, `é.\\` INT, `1` INT', { by: '`1`', buckets: 1 }),
      `INSERT INTO ${quoteName(name)} VALUES (${index}, 1, 2, 3)`,
    );
  const dir = await dumped(db);
  expect(readdirSync(join(dir, '..'))).toEqual(['dump']);
  expect(readdirSync(dir)).toHaveLength(names.length + 1);
  expect(readdirSync(dir)).toEqual(expect.arrayContaining(['%2E.%2Fup.jsonl', 'a b.jsonl', '订单.jsonl']));
  await succeed(['restore', 'odd/name?', dir]);
  expect(await contents(await cluster.connect('odd/name?'))).toEqual(await contents(db));
});

test('restored views read the restored tables, with another replica count if asked', async () => {
  const db = await smallShop();
  await db.run(`CREATE VIEW z AS SELECT ${db.name}.a.k FROM ${db.name}.a -- why`, 'CREATE VIEW y AS SELECT k FROM z');
  const dir = await dumped(db);
  const expected = await contents(db, { withDefinitions: false });
  await db.run(`DROP DATABASE ${db.name}`);
  await succeed(['restore', 'views', dir, '--replicas', '1']);
  const copy = await cluster.connect('views');
  expect(await contents(copy, { withDefinitions: false })).toEqual(expected);
  expect((await copy.query('SHOW PARTITIONS FROM a'))[0].ReplicationNum).toBe('1');
});

test('a view that was made from another database goes on reading that one', async () => {
  const [db, other] = [await smallShop(), await smallShop()];
  await other.run(
    "INSERT INTO a VALUES (9, 'other')",
    `CREATE VIEW ${db.name}.v AS WITH b AS (SELECT k FROM a) SELECT k FROM b UNION ALL SELECT k FROM ${db.name}.b`,
  );
  const dir = temporaryDir();
  expect((await succeed(['dump', db.name, dir])).stderr).toContain(`View v will read ${db.name}.b wherever`);
  await succeed(['restore', 'across', dir]);
  expect(await db.lines('SELECT k FROM across.v ORDER BY k')).toEqual(['1', '2', '3', '9']);
});

test('a dump keeps every digit of a JSON number, and leaves out a view that could not be made again', async () => {
  const [db, copy] = [await cluster.fresh(), await cluster.fresh()];
  await db.run(
    table('t', 'k INT, old INT, j JSON'),
    `INSERT INTO t VALUES (1, 1, '{"at":1700000000.123456,"whole":1.0,"tiny":1e-30}')`,
    'CREATE VIEW stale AS SELECT old FROM t',
    'ALTER TABLE t RENAME COLUMN old renamed',
  );
  const dir = join(temporaryDir(), 'dump');
  expect((await succeed(['dump', db.name, dir])).stderr).toMatch(/Left out stale: it cannot be read.*old/);
  await succeed(['restore', copy.name, dir]);
  expect(
    await copy.lines(
      "SELECT json_extract_double(j, '$.at'), json_type(j, '$.whole'), json_extract(j, '$.tiny') FROM t",
    ),
  ).toEqual(['1700000000.123456 | double | 1e-30']);
});

test('a dump is input for check', async () => {
  const db = await smallShop();
  await db.run(table('empty', 'k INT'), 'ALTER TABLE b RENAME `b/c`', 'CREATE VIEW v AS SELECT k FROM a');
  const dir = await dumped(db);
  const queries = join(temporaryDir(), 'queries.sql');
  writeFileSync(queries, 'SELECT * FROM v JOIN `b/c` b USING (k) LEFT JOIN empty e ON e.k = b.k;');
  const { status, stdout, stderr } = await colo([
    'check',
    '--json',
    '--schema',
    join(dir, 'schema.sql'),
    '--queries',
    queries,
    '--data',
    dir,
  ]);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).tables.map(({ name, rows }) => `${name} ${rows}`)).toEqual(['a 2', 'b/c 1', 'empty 0']);
});

test('a dump replaces no file, and a failed one leaves none', async () => {
  const db = await smallShop();
  const dir = temporaryDir();
  writeFileSync(join(dir, 'b.jsonl'), 'mine');
  expect(await client(['dump', db.name, dir])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/b\.jsonl already exists/),
  });
  expect(readdirSync(dir)).toEqual(['b.jsonl']);
  await succeed(['dump', db.name, dir, '--tables', 'a']);
  expect(readdirSync(dir).sort()).toEqual(['a.jsonl', 'b.jsonl', 'schema.sql']);
  expect(readFileSync(join(dir, 'b.jsonl'), 'utf8')).toBe('mine');

  await db.run(table('c', 'k INT, s STRING'), `INSERT INTO c SELECT k, repeat('x', 500000) FROM a`);
  const cut = await recordingProxy(cluster.ports.queryPort, { cutAfterBytes: 100_000 });
  const failed = await client(['dump', db.name, join(dir, 'new')], { ...cluster.ports, queryPort: cut.port });
  expect(failed.status).toBe(1);
  expect(failed.stderr).toMatch(/b: 1 row\ncolo: Connection lost/);
  expect(existsSync(join(dir, 'new'))).toBe(false);
});

test('a restore changes no table that exists, and a failed one leaves nothing', async () => {
  const db = await smallShop();
  const dir = await dumped(db);
  await db.run('DROP TABLE a');
  const before = await contents(db);
  const refusal = async (database = 'never') => {
    const { status, stderr } = await client(['restore', database, dir]);
    expect(status).toBe(1);
    expect(await contents(db)).toEqual(before);
    expect(await db.lines('SHOW DATABASES')).not.toContain('never');
    return stderr;
  };
  expect(await refusal(db.name)).toMatch(/already has `b`/);
  appendFileSync(join(dir, 'b.jsonl'), '{"k":4,"v":"cut');
  expect(await refusal()).toMatch(/b\.jsonl: .*\nline 2.*\nNothing was restored/);
  writeFileSync(join(dir, 'b.jsonl'), '{"k":4,"w":"x"}\n');
  expect(await refusal()).toMatch(/no column `w`/);
  rmSync(join(dir, 'b.jsonl'));
  expect(await refusal()).toMatch(/b\.jsonl does not exist/);
  writeFileSync(join(dir, 'b.jsonl'), '');
  expect(await refusal()).toMatch(/b\.jsonl has 0 rows, but its note in schema\.sql says 1/);
  appendFileSync(join(dir, 'schema.sql'), `DROP TABLE ${db.name}.b;`);
  expect(await refusal()).toMatch(/schema\.sql, line \d+: a dump holds only CREATE/);
});

test('dump, restore, sql and load send nothing that only Colo knows', async () => {
  const db = await smallShop();
  const [sql, http] = [await recordingProxy(cluster.ports.queryPort), await recordingProxy(cluster.ports.httpPort)];
  const ports = { queryPort: sql.port, httpPort: http.port };
  const dir = temporaryDir();
  writeFileSync(join(dir, 'more.csv'), 'k,v,extra\n7,"a""b",1\n8,c\\d,2\n9,"\\N",3\n');
  await succeed(['dump', db.name, dir], ports);
  await succeed(['restore', 'plain', dir], ports);
  await succeed(['load', 'plain.a', join(dir, 'more.csv')], ports);
  await succeed(['load', 'plain.c', join(dir, 'more.csv'), '--create', '--colocate-with', 'g'], ports);
  const { stdout } = await succeed(
    ['sql', '-e', 'SELECT v FROM plain.a WHERE k > 6 ORDER BY k', '--format', 'json'],
    ports,
  );
  expect(JSON.parse(stdout)).toEqual([{ v: 'a"b' }, { v: 'c\\d' }, { v: '\\N' }]);

  expect(sql.sent()).toMatch(/SHOW CREATE TABLE `a`.*CREATE DATABASE `plain`.*SHOW BACKENDS.*SELECT v FROM/s);
  // Doris drops a lone backslash under `escape`, and not every release reads a doubled quote.
  expect(http.sent()).toContain('7,"a\\"b",\n8,"c\\\\d",\n9,"\\\\N",\n');
  expect(sql.sent() + http.sent()).not.toMatch(/colo_|Last_query|EXPLAIN/i);
  expect(new Set(http.sent().match(/^[\w-]+(?=: )/gm))).toEqual(
    new Set(
      `format read_json_by_line num_as_string strict_mode max_filter_ratio column_separator enclose escape columns
      trim_double_quotes timezone authorization expect Host Connection Transfer-Encoding`.split(/\s+/),
    ),
  );
});

test('the bad rows of a load that the FE passed on are listed by the FE', async () => {
  const { ErrorURL } = await (await smallShop()).load('a', 'too few fields\n');
  expect(new URL(ErrorURL).port).toBe(`${cluster.ports.httpPort}`);
});

test('a load starts over when the FE takes the body and only then redirects', async () => {
  const db = await smallShop();
  const dir = await dumped(db);
  const front = createServer((request, response) => {
    const location = `http://root:@127.0.0.1:${cluster.ports.httpPort}${request.url}`;
    request.resume().on('end', () => response.writeHead(307, { location }).end());
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  const ports = { ...cluster.ports, httpPort: front.address().port };
  await succeed(['restore', 'late', dir], ports);
  await succeed(['load', 'late.a', join(dir, 'b.jsonl')], ports);
  expect(await db.lines('SELECT k FROM late.a ORDER BY k')).toEqual(['1', '2', '3']);
});

test('a deleted key keeps its sequence in a copy, and its number is not handed out again', async () => {
  const db = await cluster.fresh();
  const sequenced = (name, columns, property) =>
    table(name, columns, { clauses: 'UNIQUE KEY(k)' }).replace('PROPERTIES (', `PROPERTIES (${property}, `);
  await db.run(
    sequenced(
      'named',
      'k BIGINT NOT NULL AUTO_INCREMENT, v INT NOT NULL, lsn INT',
      '"function_column.sequence_col" = "lsn"',
    ),
    sequenced('hidden', 'k INT, tags ARRAY<INT>, users BITMAP NOT NULL', '"function_column.sequence_type" = "int"'),
    'INSERT INTO named VALUES (1, 1, 5), (2, 2, 5), (3, 3, 5)',
    'DELETE FROM named WHERE k > 1',
    'INSERT INTO hidden (k, users, __DORIS_SEQUENCE_COL__) VALUES (1, to_bitmap(1), 5), (2, to_bitmap(2), 5)',
    'DELETE FROM hidden',
  );
  const copy = `${db.name}_copy`;
  expect((await succeed(['restore', copy, await dumped(db)])).stdout).toContain('1 row');
  await db.run(
    `USE ${copy}`,
    'INSERT INTO named VALUES (2, 0, 4), (NULL, 9, 1)',
    'INSERT INTO hidden (k, users, __DORIS_SEQUENCE_COL__) VALUES (1, to_bitmap(1), 4), (2, to_bitmap(2), 6)',
  );
  expect(await db.lines('SELECT * FROM named ORDER BY k')).toEqual(['1 | 1 | 5', '4 | 9 | 1']);
  expect(await db.lines('SELECT k FROM hidden')).toEqual(['2']);
});

test('a copy keeps hidden sequences and goes on numbering, and a large table is restored in several loads', async () => {
  const db = await cluster.fresh();
  await db.run(
    `CREATE TABLE t (k INT, id BIGINT NOT NULL AUTO_INCREMENT, twice INT AS (k * 2), pad STRING) UNIQUE KEY(k)
     DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("replication_num" = "1", "function_column.sequence_type" = "int")`,
    `INSERT INTO t (k, pad, __DORIS_SEQUENCE_COL__) SELECT number, repeat('x', 1000), 5 FROM numbers("number" = "2500")`,
  );
  const copy = `${db.name}_copy`;
  await succeed(['restore', copy, await dumped(db), '--load-size', '1']);
  const changes = join(temporaryDir(), 'changes.csv');
  writeFileSync(changes, 'k,lsn,gone\n0,4,yes\n1,6,yes\n9000,1,no\n');
  expect((await client(['load', `${copy}.t`, changes, '--header', '--columns', 'k,-,-'])).stderr).toMatch(
    /has a hidden sequence/,
  );
  await succeed([
    'load',
    `${copy}.t`,
    changes,
    '--header',
    '--columns',
    'k,__DORIS_SEQUENCE_COL__,__DORIS_DELETE_SIGN__',
  ]);
  expect(
    await db.lines(
      `SELECT count(*), count(DISTINCT id), min(k), max(twice), max(__DORIS_VERSION_COL__) FROM ${copy}.t`,
    ),
  ).toEqual(['2500 | 2500 | 0 | 18000 | 5']);
});
