import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { runCheck } from '../../dist/design/src/check/check.js';
import { table, useCluster } from '../support/cluster.ts';
import { csv, flagsOf, inputsOn, writeInputs } from '../support/design.ts';
import { colo, temporaryDir } from '../support/processes.ts';

const cluster = useCluster();
const check = async (files) => runCheck(...inputsOn(cluster, writeInputs(files)));
const messagesOf = ({ findings }) => findings.map(({ severity, line, message }) => `${line} ${severity}: ${message}`);

const SCHEMA = ['a', 'b'].map((name) => `${table(name, 'k INT, j INT', { group: 'g' })};\n`).join('');
const ROWS = csv('k,j', 2000, (row) => [row, row % 500]);
const DATA = { 'data/a.csv': ROWS, 'data/b.csv.gz': gzipSync(ROWS) };

test('failed notes and bad queries give status 1, with file and line, as text and as JUnit', async () => {
  const options = writeInputs({
    'schema.sql': SCHEMA,
    'queries/good.sql': '-- expect: colocate\n-- max-shuffle-bytes: 0\nSELECT count(*) FROM a JOIN b USING (k)',
    'queries/more/bad.sql': `-- expect: colocate\nSELECT count(*) FROM a JOIN b USING (j);
      -- max-shuffle-bytes: 10\nSELECT count(*) FROM a JOIN b ON a.j = b.k AND a.k < b.j + 9;\nSELECT 1\nFROM a JOIN;`,
    ...DATA,
  });
  const junit = join(temporaryDir(), 'reports', 'colo.xml');
  const { status, stdout } = await colo(['check', ...flagsOf({ ...options, junit })]);
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /good\.sql:3 {2}ok\n {2}COLOCATE.*\n {2}moved 0 B; with every join shuffled, [1-9].* the same/,
  );
  expect(stdout).toMatch(/bad\.sql:2: error: expect: colocate.*lacks/);
  expect(stdout).toMatch(/bad\.sql:4: error: max-shuffle-bytes is 10, but the query moved [1-9]/);
  expect(stdout).toMatch(/bad\.sql:6: error: Syntax error/);
  expect(stdout).toContain('DISTRIBUTED BY HASH(`j`)');
  const xml = readFileSync(junit, 'utf8');
  expect(xml).toContain('tests="4" failures="3"');
  expect(xml.match(/<failure /g)).toHaveLength(3);
  expect(xml).toContain('(&#34;replication_allocation&#34;');
});

test('a dump is valid input, and --json prints one line', async () => {
  await check({ 'schema.sql': `${SCHEMA}${table('`e/f`', 'k INT')}`, 'queries.sql': 'SELECT 1', ...DATA });
  const dir = temporaryDir();
  const { queryPort, httpPort } = cluster.ports;
  await colo(['dump', 'colo_design', dir, ...flagsOf({ 'query-port': queryPort, 'http-port': httpPort })]);
  const { queries } = writeInputs({ 'queries.sql': '-- expect: colocate\nSELECT 1 FROM shop.a JOIN shop.b USING (k)' });
  const flags = flagsOf({ schema: join(dir, 'schema.sql'), data: dir, queries, backends: 2 });
  const { status, stdout } = await colo(['check', '--json', ...flags]);
  expect([status, stdout.trimEnd().includes('\n')]).toEqual([0, false]);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: true,
    backends: 2,
    findings: [],
    queries: [{ line: 2, joins: [{ strategy: 'COLOCATE' }], shuffleBytes: 0, answersEqual: true }],
    tables: [{ rows: 2000 }, { rows: 2000 }, { name: 'e/f', rows: 0 }],
  });
});

test('wrong usage is status 2, and a missing file is named', async () => {
  expect((await colo(['check', '--schema', 'x.sql'])).status).toBe(2);
  const junit = join(temporaryDir(), 'colo.xml');
  const schema = join(dirname(junit), 'none.sql');
  const { status, stderr } = await colo(['check', ...flagsOf({ schema, queries: schema, junit })]);
  expect([status, stderr]).toEqual([1, `colo: ${schema} does not exist\n`]);
  expect(readFileSync(junit, 'utf8')).toContain('failures="1"');
});

test('USE and SET last to the end of their file, and views and INSERT ... SELECT are planned', async () => {
  const result = await check({
    'schema.sql': `CREATE DATABASE one; USE one; ${SCHEMA} USE two; ${table('a', 'k INT')}; ${table('b', 'k INT')}`,
    'queries/1.sql': `USE one; CREATE VIEW v AS SELECT k FROM b; INSERT INTO a SELECT k, j FROM a JOIN v USING (k);
      SET disable_colocate_plan = true; SELECT 1 FROM a JOIN b USING (k); DROP VIEW v; DELETE FROM a WHERE k = 1`,
    'queries/2.sql': '-- max-shuffle-bytes: 0\nEXPLAIN SELECT 1 FROM a JOIN b USING (k);',
  });
  expect(result.queries.map(({ joins }) => joins.map(({ strategy, cause }) => cause ?? strategy))).toEqual([
    ['COLOCATE'],
    ['setting'],
    [],
    ['no-group'],
  ]);
  expect(result.queries.map(({ writes }) => writes)).toEqual(['a', undefined, 'a', undefined]);
  expect(messagesOf(result)).toEqual(['2 warning: max-shuffle-bytes was not checked, because that needs --data']);
});

test('printed fixes can be added to the schema, and a copy keeps what the table lacks here', async () => {
  const queries = { 'queries.sql': '-- expect: colocate\nSELECT 1 FROM a JOIN b USING (j)' };
  const fixFor = async (schema) => (await check({ 'schema.sql': schema, ...queries })).queries[0].joins[0].fix;
  const statements = (await fixFor(SCHEMA)).statements.join('\n');
  expect(statements).toContain('CREATE TABLE `a_new`');
  expect(await check({ 'schema.sql': SCHEMA + statements, ...queries })).toMatchObject({ ok: true, findings: [] });
  const real = SCHEMA.replaceAll('"1"', '"7"').replaceAll('j INT', 'j INT, doc JSON -- why\n');
  const copies = (await fixFor(real)).statements;
  expect(copies[0]).toMatch(/^CREATE TABLE `a_new` \(`k` int.*`j` int.*`doc` json.*HASH\(`j`\).*default: 7".*"by_j"/);
  expect(await check({ 'schema.sql': real + copies.join('\n'), ...queries })).toMatchObject({ ok: true });
  const retyped = (await fixFor(real.replace('j INT', 'j SMALLINT'))).statements;
  expect(retyped).toContainEqual(expect.stringMatching(/^CREATE TABLE `a_new` .*`j` int.*`doc` json/));
});

test('a query may select a column that Colo lacks, and one that computes with it is unmeasured', async () => {
  const schema = `CREATE TABLE a (k BIGINT NOT NULL, ip IPV4, serial BIGINT NOT NULL AUTO_INCREMENT(5), m MAP<TEXT, ARRAY<DECIMAL(9, 2)>> NOT NULL,
      doc VARIANT, twice INT AS (inet_aton(k)), seen DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP)
      UNIQUE KEY(k, ip) CLUSTER BY (seen) DISTRIBUTED BY HASH(k);
    CREATE TABLE b (k BIGINT, half BIGINT AS (k DIV 2), users BITMAP BITMAP_UNION DEFAULT BITMAP_EMPTY) AGGREGATE KEY(k, half) ROLLUP (r(k));
    CREATE VIEW v AS SELECT * FROM a; GRANT ALL ON a TO someone; CREATE INDEX i ON a (doc);`;
  const misreadings = [
    "SELECT k FROM v WHERE ip > '10.0.0.9'",
    'SELECT DISTINCT doc FROM a',
    'SELECT 1 FROM a JOIN b ON twice = b.k',
    "SELECT x FROM (SELECT ip AS x FROM a UNION ALL SELECT '') t ORDER BY 1",
  ];
  const files = {
    'schema.sql': schema,
    'queries.sql': ["SELECT v.*, m['x'], bitmap_count(users), half FROM v JOIN b USING (k)", ...misreadings].join(';'),
    'data/a.jsonl': '{"k": 1, "serial": 5, "ip": "10.0.0.10", "m": {"x": [1.5]}, "doc": [1]}',
    'data/b.csv': 'k\n1',
  };
  const { ok, queries } = await check(files);
  const [selecting, ...others] = queries;
  expect([ok, selecting]).toMatchObject([true, { findings: [], answersEqual: true }]);
  expect(others.map(({ unmeasured }) => /with the (\w+) column/.exec(unmeasured)[1]).join()).toBe(
    'IPV4,VARIANT,generated,IPV4',
  );
  await expect(check({ ...files, 'data/a.jsonl': '{"serial": 5, "ip": "10.0.0.1"}' })).rejects.toThrow('lacks `k`');
  const byAddress = await check({ ...files, 'schema.sql': schema.replace('HASH(k)', 'HASH(ip)') });
  expect(byAddress.queries[0]).toMatchObject({ unmeasured: expect.stringContaining('IPV4 column ip'), joins: [{}] });
  const copied = await check({
    ...files,
    'schema.sql': `${schema} INSERT INTO a (k, serial, ip, m) VALUES (2, 6, '10.0.0.2', map()); CREATE TABLE c AS SELECT k, ip FROM v`,
    'queries.sql': 'SELECT k FROM c',
  });
  expect(copied.queries[0].unmeasured).toMatch(/^c lacks its rows here/);
});

test('query files may repeat a view, but not give its name to another', async () => {
  const files = (source) => ({
    'schema.sql': SCHEMA,
    'queries/1.sql': 'CREATE VIEW v AS SELECT k FROM a; SELECT * FROM v; DROP VIEW v',
    'queries/2.sql': `CREATE OR REPLACE VIEW v AS SELECT k FROM ${source}; SELECT * FROM v`,
  });
  expect((await check(files('a'))).ok).toBe(true);
  await expect(check(files('b'))).rejects.toThrow(/2\.sql, line 1: .*1\.sql:1 has another view v/);
});

test.each([
  ['check', 'junit'],
  ['advise', 'out'],
])('%s --%s does not overwrite the queries', async (command, flag) => {
  const options = writeInputs({ 'schema.sql': SCHEMA, 'queries.sql': 'SELECT 1' });
  const { stderr } = await colo([command, ...flagsOf({ ...options, [flag]: options.queries })]);
  expect([stderr, readFileSync(options.queries, 'utf8')]).toEqual([
    expect.stringContaining('one of the inputs'),
    'SELECT 1',
  ]);
});

test('an answer that may vary only warns', async () => {
  const result = await check({
    'schema.sql': SCHEMA,
    'queries.sql': 'SELECT rand() FROM a; SELECT now(6) FROM a',
    ...DATA,
  });
  expect(result).toMatchObject({ ok: true, queries: [{ answersEqual: false }, { answersEqual: false }] });
  expect(messagesOf(result)).toEqual(Array(2).fill(expect.stringContaining('warning: the answer differs')));
});

test('an error in the schema or the data has its file and line', async () => {
  const queries = { 'queries.sql': 'SELECT 1' };
  const misfit = table('c', 'k BIGINT', { group: 'g' });
  await expect(check({ 'schema.sql': SCHEMA + misfit, ...queries })).rejects.toThrow(
    /schema\.sql, line 5: .*does not fit/,
  );
  const files = { 'schema.sql': SCHEMA, ...queries };
  await expect(check({ ...files, 'data/a.csv': 'k,j\n1,2\nx,3' })).rejects.toThrow(/a\.csv, line 3/);
  await expect(check({ ...files, 'data/c.csv': ROWS })).rejects.toThrow('is named after a table');
});

test('data may come in parts and folders, and what is left over is reported', async () => {
  const result = await check({
    'schema.sql': `${SCHEMA}${table('a_b', 'k INT, j INT')}; ${table('c', 'k INT')}`,
    'queries.sql': 'SELECT 1',
    'data/A-1.csv': ROWS,
    'data/a.part2.tsv': ROWS.replaceAll(',', '\t'),
    'data/b/x.jsonl': '{"k": 1, "j": 2}',
    'data/a_b.csv': 'k,j\n1,1\n2,2',
    'data/stray.csv': ROWS,
  });
  expect(result.tables.map(({ rows }) => rows)).toEqual([4000, 1, 2, 0]);
  expect(result.findings).toMatchObject([
    { file: expect.stringContaining('stray.csv') },
    { message: expect.stringContaining('c has no file') },
  ]);
});

test('skew, NULLs, few values, few buckets and the patterns of CRC32 are found', async () => {
  const days = 'PARTITION BY RANGE(k) (FROM (0) TO (40) INTERVAL 1)';
  const tables = {
    even: [table('even', 'k INT', { buckets: 8 }), (row) => row],
    hot: [table('hot', 'k INT', { buckets: 8 }), (row) => (row % 4 === 0 ? '\\N' : row % 4 === 1 ? 7 : row)],
    few: [table('few', 'k INT', { buckets: 8 }), (row) => row % 3],
    one: [table('one', 'k INT', { buckets: 1 }), (row) => row],
    daily: [table('daily', 'k INT', { buckets: 4, clauses: days }), (row) => row % 40],
    pattern: [table('pattern', 'k SMALLINT', { buckets: 512 }), (row) => row, 512],
  };
  const entries = Object.entries(tables);
  const result = await check({
    'schema.sql': entries.map(([, [ddl]]) => ddl).join(';'),
    'queries.sql': 'SELECT 1',
    ...Object.fromEntries(
      entries.map(([name, [, keyOf, rows = 4000]]) => [`data/${name}.csv`, csv('k', rows, (row) => [keyOf(row)])]),
    ),
  });
  const { even, hot, few, one, daily, pattern } = Object.fromEntries(result.tables.map((entry) => [entry.name, entry]));
  expect(result.ok).toBe(true);
  expect(even).toMatchObject({ histogram: Array(8).fill(500), largestOverMean: 1, emptyBuckets: 0, warnings: [] });
  expect(hot).toMatchObject({ nullShare: 0.25, warnings: [expect.stringMatching(/skewed.*the key 7 has 25%/)] });
  expect(hot.hottestKeys.slice(0, 2)).toEqual([
    { values: ['7'], rows: 1001 },
    { values: [null], rows: 1000 },
  ]);
  expect(few.warnings).toEqual([expect.stringContaining('too few values: (k) has 3 for 8 buckets')]);
  expect(daily.warnings).toEqual([expect.stringContaining('has 1 in each partition')]);
  expect(one.warnings).toEqual([expect.stringContaining('1 bucket for 3 backends')]);
  expect(pattern).toMatchObject({ emptyBuckets: 256, warnings: [expect.stringContaining('fill only 256 of 512')] });

  const mended = await check({
    'schema.sql': table('pattern', 'k SMALLINT', { buckets: pattern.suggestedBuckets }),
    'queries.sql': 'SELECT 1',
    'data/pattern.csv': csv('k', 512, (row) => [row]),
  });
  expect(mended.tables).toMatchObject([{ emptyBuckets: 0, warnings: [] }]);
});

test('a query that has a plan but cannot run is unmeasured, which fails only a budget', async () => {
  const result = await check({
    'schema.sql': SCHEMA,
    'queries.sql': `-- expect: colocate\nSELECT our_score(a.j) FROM a JOIN b USING (k);
      -- max-shuffle-bytes: 0\nSELECT our_score(j) FROM a; DELETE FROM a WHERE k = 2;
      INSERT INTO a SELECT k, b.j FROM a JOIN b USING (k)`,
    ...DATA,
  });
  expect(result.queries).toMatchObject([
    { unmeasured: expect.stringContaining('our_score'), findings: [{ severity: 'warning' }] },
    { unmeasured: expect.stringContaining('our_score'), findings: [{ severity: 'error' }] },
    { unmeasured: expect.stringContaining('writes rows') },
    { shuffleBytes: 0, answersEqual: true },
  ]);
  expect(result.tables.map(({ rows }) => rows)).toEqual([2000, 2000]);
});

test.each([
  ['that the cluster runs as it is', SCHEMA],
  ['that the cluster cannot run as it is', SCHEMA.replaceAll('"1"', '"5"')],
])('rows count as data when they are inserted by a schema %s', async (_, schema) => {
  const { queries, tables } = await check({
    'schema.sql': `${schema} INSERT INTO a VALUES (1, 1), (2, 2); INSERT INTO b SELECT * FROM a WHERE k = 1;
      CREATE TABLE c PROPERTIES ("replication_num" = "1") AS SELECT k FROM a; CREATE VIEW v (n) AS SELECT k FROM c`,
    'queries.sql': 'SELECT count(*) FROM v JOIN b ON n = k',
    'data/README': '',
  });
  expect([tables.map(({ rows }) => rows), queries[0].answersEqual]).toEqual([[2, 1, 2], true]);
});

test('the cluster runs the plan that SET STATS leads to, also for a schema that it cannot run as it is', async () => {
  const sized = (name) => `CREATE TABLE ${name} (k INT, v INT, doc JSON) DISTRIBUTED BY HASH(k) BUCKETS 32;
    ALTER TABLE ${name} MODIFY COLUMN k SET STATS ('row_count' = '2000000000', 'ndv' = '2000000000');`;
  const { queries } = await check({
    'schema.sql': sized('a') + sized('b'),
    'queries.sql': 'SELECT count(*) FROM a JOIN b ON a.v = b.k',
    'data/a.csv': 'k,v\n1,2',
    'data/b.csv': 'k,v\n2,3',
  });
  expect(queries).toMatchObject([{ joins: [{ strategy: 'BUCKET_SHUFFLE' }], answersEqual: true, findings: [] }]);
});
