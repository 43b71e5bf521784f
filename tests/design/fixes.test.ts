// Each fix that EXPLAIN prints is carried out as printed, and the join must then be colocated with the same answer.
import { expect, test } from 'vitest';
import { table, useCluster } from '../support/cluster.ts';

const cluster = useCluster();
const COLUMNS = 'k INT, j INT';
const grouped = (name, options) => table(name, COLUMNS, { group: 'g', ...options });
const ROWS = Array.from({ length: 40 }, (_, row) => `(${row}, ${row % 7})`).join(', ');
const HALVES =
  "PARTITION BY RANGE(k) (PARTITION low VALUES LESS THAN ('20'), PARTITION high VALUES LESS THAN MAXVALUE)";

async function withTables(...definitions) {
  const db = await cluster.fresh();
  for (const ddl of definitions) await db.run(ddl, `INSERT INTO ${ddl.split(' ')[2]} VALUES ${ROWS}`);
  return db;
}

async function refusalOf(db, sql) {
  const plan = await db.explain(sql);
  const all = (label) => [...plan.matchAll(new RegExp(`\\|  ${label}: (.*)`, 'g'))].map(([, text]) => text);
  return { reason: all('not colocated')[0], advice: all('fix')[0], statements: all('fix sql') };
}

/** `edit` changes the query as the advice says. */
async function expectMended(db, from, reason, edit = (sql) => sql) {
  const sql = `SELECT count(*), sum(a.j) FROM ${from}`;
  const answer = await db.lines(sql);
  const refusal = await refusalOf(db, sql);
  expect(refusal.reason).toMatch(reason);
  await db.run(...refusal.statements);
  await db.waitUntilStable();
  const edited = edit(sql, refusal.advice);
  expect(new Set(await db.joins(edited))).toEqual(new Set(['COLOCATE']));
  expect(await db.lines(edited)).toEqual(answer);
  return refusal;
}

const ON_K = 'a JOIN b ON a.k = b.k';

test.each([
  ['neither is in a group', [table('a', COLUMNS), table('b', COLUMNS)], ON_K, 'no colocation group', 0],
  ['one is in no group', [table('a', COLUMNS), grouped('b')], ON_K, 'a is in no colocation group', 0],
  ['different groups', [grouped('a'), grouped('b', { group: 'h' })], ON_K, 'different groups', 0],
  ['other bucket counts', [grouped('a'), table('b', COLUMNS, { buckets: 5 })], ON_K, 'no colocation group', 1],
  ['other replica counts', [grouped('a', { replicas: 2 }), table('b', COLUMNS)], ON_K, 'no colocation group', 1],
  ['BUCKETS AUTO', [grouped('a'), table('b', COLUMNS, { buckets: 'AUTO' })], ON_K, 'no colocation group', 1],
  ['RANDOM', [`CREATE TABLE a (${COLUMNS})`, `CREATE TABLE b (${COLUMNS})`], ON_K, 'RANDOM', 2],
  ['a missing bucket column', [grouped('a', { by: 'k, j' }), grouped('b', { by: 'k, j' })], ON_K, 'lacks a.j = b.j', 2],
  ['another column', [grouped('a', { clauses: HALVES }), grouped('b')], 'a JOIN b ON a.j = b.k', 'lacks', 1],
  [
    'crosswise pairs',
    [grouped('a', { by: 'k, j' }), grouped('b', { by: 'k, j' })],
    'a JOIN b ON a.k = b.j AND a.j = b.k',
    'crosswise',
    1,
  ],
  ['INT against BIGINT', [grouped('a'), table('b', 'k BIGINT, j INT')], ON_K, /a cast.*is int/, 1],
  ['a number against text', [grouped('a'), table('b', 'k VARCHAR(9), j INT')], ON_K, /a cast.*varchar/, 1],
  ['CHAR against VARCHAR', [table('a', 'k CHAR(4), j INT'), table('b', 'k VARCHAR(9), j INT')], ON_K, 'both types', 1],
  [
    'a UNIQUE table',
    [table('a', COLUMNS, { by: 'j', clauses: 'UNIQUE KEY(k, j)' }), grouped('b')],
    ON_K,
    'no colocation group',
    1,
  ],
  ['a self join over partitions', [table('a', COLUMNS, { clauses: HALVES })], 'a JOIN a b USING (k)', 'no colo', 0],
  ['a self join on another column', [grouped('a')], 'a JOIN a b USING (j)', 'lacks', 1],
])('the printed DDL mends %s', async (_, tables, from, reason, copies) => {
  const { statements } = await expectMended(await withTables(...tables), from, reason);
  expect(statements.filter((sql) => sql.startsWith('INSERT'))).toHaveLength(copies);
});

test('tables of two databases get a global group, which the old group follows into', async () => {
  const other = await withTables(table('b', COLUMNS));
  const db = await withTables(grouped('a'), grouped('c'));
  await expectMended(db, `a JOIN ${other.name}.b ON a.k = b.k`, 'no colocation group');
  expect(await db.joins('SELECT 1 FROM a JOIN c USING (k)')).toEqual(['COLOCATE']);
});

test('a join on some of the bucket columns is first offered the missing equality', async () => {
  const db = await withTables(grouped('a', { by: 'k, j' }), grouped('b', { by: 'k, j' }));
  const sql = `SELECT 1 FROM ${ON_K}`;
  const [, equality] = /^add (.*) to the condition, if .*; otherwise rebuild/.exec((await refusalOf(db, sql)).advice);
  expect(await db.joins(`${sql} AND ${equality}`)).toEqual(['COLOCATE']);
  expect((await refusalOf(db, 'SELECT 1 FROM a JOIN b ON a.k = b.j')).advice).toMatch(/^rebuild/);
});

test("a large table is not rebuilt with a small one's bucket count", async () => {
  const db = await withTables(table('a', COLUMNS, { buckets: 12 }), table('b', COLUMNS, { buckets: 4 }));
  await db.run(`INSERT INTO a VALUES ${ROWS}`);
  const { advice, statements } = await expectMended(db, 'a JOIN b ON a.j = b.k', 'no colocation group');
  expect(statements.join().match(/(?<=\) )BUCKETS \d+/g)).toEqual(['BUCKETS 12', 'BUCKETS 12']);
  expect(advice).toContain('with 12 buckets in place of 4');
});

test('a rebuild by a key with few values comes with a caution', async () => {
  const db = await withTables(grouped('a', { buckets: 8 }), grouped('b', { buckets: 8 }));
  await db.run('INSERT INTO a SELECT a.k * 40 + b.k, a.j FROM a, b');
  const adviceFor = async (on) => (await refusalOf(db, `SELECT 1 FROM a JOIN b ON ${on}`)).advice;
  expect(await adviceFor('a.j = b.k')).toMatch(/too few values in a \(about 7\) for 8 buckets/);
  expect(await adviceFor('a.k = b.j')).not.toContain('too few');
});

test.each([
  [1, /^leave the join as it is: .*too few values in each partition of a \(about 1\)/, false],
  [5, /^rebuild a .*too few values in each partition of a \(about 5\)/, true],
])('a key with %s values in a partition is not proposed without a warning', async (step, expected, hasSql) => {
  const partitions = `PARTITION BY RANGE(j) (FROM (0) TO (10) INTERVAL ${step})`;
  const db = await withTables(grouped('a', { clauses: partitions }), grouped('b'));
  const { advice, statements } = await refusalOf(db, 'SELECT 1 FROM a JOIN b ON a.j = b.k');
  expect([advice, statements.length > 0]).toEqual([expect.stringMatching(expected), hasSql]);
});

test('a large table is copied in runs of partitions, and keeps every row', async () => {
  const thirds = `PARTITION BY RANGE(k) (PARTITION low VALUES LESS THAN (9), FROM (9) TO (40) INTERVAL 16)`;
  const db = await withTables(table('a', COLUMNS, { by: 'j', clauses: thirds }), grouped('b'));
  await db.run('INSERT INTO a VALUES (NULL, 1)', "ALTER TABLE a SET STATS ('row_count' = '1e9')");
  const rows = await db.lines('SELECT * FROM a ORDER BY k');
  const { statements } = await expectMended(db, ON_K, 'no colocation group');
  expect(statements.filter((sql) => sql.startsWith('INSERT'))).toHaveLength(3);
  expect(await db.lines('SELECT * FROM a ORDER BY k')).toEqual(rows);
});

test('whichever statements fail, a client that goes on leaves every row under the name', async () => {
  const definitions = [table('a', COLUMNS, { buckets: 5 }), grouped('b')];
  const rowsOfA = (db) => db.lines('SELECT * FROM a ORDER BY k');
  for (const [failing, runsTwice] of [
    [/^CREATE.*a_new` \(/],
    [/^INSERT/],
    [/assert_true/],
    [/"true"/],
    [undefined, /^INSERT/],
  ]) {
    const db = await withTables(...definitions);
    await db.run(`INSERT INTO b VALUES ${ROWS}`);
    const rows = await rowsOfA(db);
    const { statements } = await refusalOf(db, `SELECT 1 FROM ${ON_K}`);
    const sent = statements.flatMap((sql) => (failing?.test(sql) ? [] : runsTwice?.test(sql) ? [sql, sql] : [sql]));
    expect(sent).not.toHaveLength(statements.length);
    for (const sql of sent) await db.query(sql).catch(() => {});
    expect(await rowsOfA(db)).toEqual(rows);
    expect((await db.lines('SHOW CREATE TABLE a')).join()).toContain('BUCKETS 5');
  }
});

test('a self join on two columns gets a second table', async () => {
  const reason = /^a is joined to itself on different columns, (a.k = b.j|b.j = a.k)/;
  const { advice } = await expectMended(
    await withTables(grouped('a')),
    'a JOIN a b ON a.k = b.j',
    reason,
    (sql, advice) => sql.replace('a b', `${/second table (\w+)/.exec(advice)[1]} b`),
  );
  expect(advice).toContain('until then the statements change nothing');
});

test('a self join on some of the bucket columns is offered an equality between its two sides', async () => {
  const db = await withTables(grouped('a', { by: 'k, j' }));
  const sql = 'SELECT 1 FROM a x JOIN a y ON x.k = y.k';
  const [, equality] = /^add (.*) to the condition/.exec((await refusalOf(db, sql)).advice);
  expect(await db.joins(`${sql} AND ${equality}`)).toEqual(['COLOCATE']);
  const unnamed = await refusalOf(db, 'SELECT 1 FROM (SELECT k FROM a) x JOIN (SELECT k FROM a) y USING (k)');
  expect(unnamed.reason).toContain('a.j (use 1 of the table) = a.j (use 2 of the table)');
});

test('a rebuild that makes numbers of text says so, with a query that lists the values that change', async () => {
  const db = await withTables(grouped('a'), table('b', 'k VARCHAR(9), j INT'));
  await db.query("INSERT INTO b VALUES ('007', 1), ('x', 1), (NULL, 1)");
  const { advice } = await refusalOf(db, `SELECT 1 FROM ${ON_K}`);
  const [, listing] = /'007' becomes 7.* \((SELECT .*) lists those/.exec(advice);
  expect((await db.lines(listing)).sort()).toEqual(['007', 'x']);
});

test('a group that is unstable while all its backends are alive is only waited for', async () => {
  const db = await withTables(grouped('a'), grouped('b'));
  const [databaseId, groupId] = (await db.group('a')).GroupId.split('.');
  const url = `http://127.0.0.1:${cluster.ports.httpPort}/api/colocate/group_stable?db_id=${databaseId}&group_id=${groupId}`;
  await fetch(url, { method: 'POST' });
  expect((await refusalOf(db, `SELECT 1 FROM ${ON_K}`)).advice).toMatch(/^wait until/);
  await fetch(url, { method: 'DELETE' });
});

test.each(['a.k + 0 = b.k', 'CAST(a.k AS STRING) = CAST(b.k AS STRING)'])('%s becomes plain', async (condition) => {
  await expectMended(
    await withTables(grouped('a'), grouped('b')),
    `a JOIN b ON ${condition}`,
    'expression',
    (sql, advice) => sql.replace(condition, /plain columns, (.*?);/.exec(advice)[1]),
  );
});

test('a padded key is joined by the key that the outer join keeps', async () => {
  const db = await withTables(grouped('a'), grouped('b'), grouped('c'));
  await expectMended(
    db,
    'a LEFT JOIN b ON a.k = b.k AND b.j > 2 LEFT JOIN c ON b.k = c.k WHERE c.k IS NULL',
    'an outer join pads k',
    (sql, advice) => sql.replace('WHERE', `AND ${/^add (.*) to the condition/.exec(advice)[1]} WHERE`),
  );
});

test.each([
  ['a JOIN (SELECT * FROM b LIMIT 99) b ON a.k = b.k', /apply the ORDER BY or LIMIT after/, ON_K],
  [
    'a JOIN (SELECT k, max(j) OVER (PARTITION BY j) m FROM b) b ON a.k = b.k AND m > 1',
    /^add k to its PARTITION BY/,
    'a JOIN (SELECT k, max(j) OVER (PARTITION BY j, k) m FROM b) b ON a.k = b.k AND m > 1',
  ],
  [
    'a LEFT JOIN [shuffle] c ON a.j = c.j AND c.k < 7 JOIN b ON a.k = b.k',
    /^make this join the first one of a/,
    'a JOIN b ON a.k = b.k LEFT JOIN c ON a.j = c.j AND c.k < 7',
  ],
  [
    'a LEFT JOIN [shuffle] c ON a.j = c.j JOIN b ON a.k = b.k',
    /write the other as a JOIN \[broadcast\]/,
    'a LEFT JOIN [broadcast] c ON a.j = c.j JOIN b ON a.k = b.k',
  ],
])('an earlier exchange is named and avoided: %s', async (from, advice, mended) => {
  const db = await withTables(grouped('a'), grouped('b'), grouped('c'));
  await db.query('SET disable_join_reorder = true');
  const select = (tables) => `SELECT count(*) FROM ${tables}`;
  expect(await refusalOf(db, select(from))).toMatchObject({
    reason: expect.stringContaining('an earlier exchange'),
    advice: expect.stringMatching(advice),
  });
  expect(await db.joins(select(from))).not.toContain('COLOCATE');
  expect(await db.joins(select(mended))).toContain('COLOCATE');
  expect(await db.lines(select(mended))).toEqual(await db.lines(select(from)));
});

test('settings are reset, all of them', async () => {
  const db = await withTables(grouped('a'), grouped('b'));
  await db.query("SET disable_colocate_plan = true, colo_join_strategy = 'shuffle'");
  await expectMended(db, ON_K, /colo_join_strategy.*disable_colocate_plan/);
  await expectMended(db, 'a JOIN [broadcast] b ON a.k = b.k', 'the hint', (sql, advice) =>
    sql.replace(/^remove the hint (.*)/.exec(advice)[1], ''),
  );
});

test('NOT IN becomes NOT EXISTS', async () => {
  const db = await withTables(grouped('a'), grouped('b'));
  const { advice } = await expectMended(db, 'a WHERE k NOT IN (SELECT k FROM b WHERE j > 2)', 'one NULL', (sql) =>
    sql.replace(/k NOT IN.*/, 'NOT EXISTS (SELECT 1 FROM b WHERE j > 2 AND b.k = a.k)'),
  );
  expect(advice).toContain('NOT EXISTS');
});

test('no DDL is printed where no layout can help', async () => {
  const db = await withTables(grouped('a', { clauses: 'UNIQUE KEY(k)' }), grouped('b'));
  expect(await refusalOf(db, 'SELECT 1 FROM a JOIN b ON a.j = b.k')).toMatchObject({
    advice: expect.stringContaining('only by key columns'),
    statements: [],
  });
});

test('an unstable group is mended by restarting its backend', async () => {
  const db = await withTables(grouped('a', { replicas: 3 }), grouped('b', { replicas: 3 }));
  const [{ id }] = cluster.backends;
  await cluster.stopBackend(id, 'SIGKILL');
  await db.query('INSERT INTO a VALUES (1, 1)');
  const sql = `SELECT count(*) FROM ${ON_K}`;
  expect(await refusalOf(db, sql)).toMatchObject({
    reason: expect.stringContaining('group g is unstable'),
    advice: expect.stringMatching(`^restart backend ${id}, and wait`),
  });
  await cluster.restartBackend(id);
  await db.waitUntilStable();
  expect(await db.joins(sql)).toEqual(['COLOCATE']);
});

test.each([
  ['a column', '"function_column.sequence_col" = "v"', 'k, j, v', (key, sequence) => `${key}, ${key}, ${sequence}`],
  [
    'a hidden column',
    '"function_column.sequence_type" = "int"',
    'k, j, v, __DORIS_SEQUENCE_COL__',
    (key, sequence) => `${key}, ${key}, 0, ${sequence}`,
  ],
])('a key that was deleted stays so after a rebuild, with the sequence in %s', async (_, property, columns, row) => {
  const db = await withTables(grouped('b'));
  await db.run(
    table('a', 'k INT, j INT, v INT', { clauses: 'UNIQUE KEY(k, j)' }).replace(
      'PROPERTIES (',
      `PROPERTIES (${property}, `,
    ),
    `INSERT INTO a (${columns}) VALUES (${row(1, 100)}), (${row(2, 100)})`,
    `INSERT INTO a (${columns}, __DORIS_DELETE_SIGN__) VALUES (${row(1, 200)}, 1)`,
  );
  expect((await expectMended(db, 'a JOIN b ON a.j = b.k', /no colocation group/)).advice).toContain('rebuild a');
  await db.run(`INSERT INTO a (${columns}) VALUES (${row(1, 150)})`);
  expect(await db.lines('SELECT k FROM a')).toEqual(['2']);
});
