// DDL, groups, SHOW output, and what EXPLAIN says.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tableFromIPC } from 'apache-arrow';
import { beforeAll, describe, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';

const cluster = useCluster();
const YEARS = "PARTITION BY RANGE(d) (FROM ('2020-01-01') TO ('2023-01-01') INTERVAL 1 YEAR)";

const DORIS_DDL = `CREATE TABLE \`orders\` (
  \`id\` bigint(20) NOT NULL COMMENT "the order's \\"id\\"",
  \`day\` datev2 NOT NULL,
  \`amount\` decimalv3(10, 2) NULL DEFAULT "0",
  \`seen\` datetime(3) NULL DEFAULT CURRENT_TIMESTAMP(3),
  \`note\` text NULL,
  INDEX idx_note (\`note\`) USING INVERTED PROPERTIES("parser" = "english") COMMENT 'words'
) ENGINE=OLAP
UNIQUE KEY(\`id\`, \`day\`)
COMMENT 'OLAP'
PARTITION BY RANGE(\`day\`)
(PARTITION p2023 VALUES [('0000-01-01'), ('2024-01-01')),
PARTITION rest VALUES [('2024-01-01'), (MAXVALUE)))
DISTRIBUTED BY HASH(\`id\`) BUCKETS 4
PROPERTIES (
"replication_allocation" = "tag.location.default: 1",
"min_load_replica_num" = "-1",
"colocate_with" = "shop",
"storage_format" = "V2",
"enable_unique_key_merge_on_write" = "true",
"binlog.enable" = "false"
);`;

test('DDL as Doris prints it is accepted, noted and shown again', async () => {
  const [db, other] = [await cluster.fresh(), await cluster.fresh()];
  await db.query(DORIS_DDL);
  const warnings = (await db.lines('SHOW WARNINGS')).join('\n');
  for (const clause of ['ENGINE', 'COMMENT', 'idx_note', 'storage_format', 'binlog.enable'])
    expect(warnings).toContain(clause);
  const [[, shown]] = await db.cells('SHOW CREATE TABLE orders');
  for (const line of DORIS_DDL.split('\n').filter((text) => !/bigint\(20|v2 |v3|rest/.test(text)))
    expect(shown).toContain(line);
  await other.query(shown);
  expect(await other.cells('SHOW CREATE TABLE orders')).toEqual([['orders', shown]]);
  expect((await db.lines('DESC orders')).slice(0, 3)).toEqual([
    'id | bigint | No | true | NULL | ',
    'day | date | No | true | NULL | ',
    'amount | decimal(10,2) | Yes | false | 0 | NONE',
  ]);
  await db.query("INSERT INTO orders (id, day) VALUES (1, '2024-05-05')");
  expect(await db.lines('SELECT amount, year(seen) >= 2024 FROM orders')).toEqual(['0.00 | 1']);
});

test.each([
  ['k INT, v INT AUTO_INCREMENT', '', 'AUTO_INCREMENT'],
  ['k INT, v VARIANT', '', 'VARIANT'],
  ['k INT, v DECIMAL(39,0)', '', 'precision'],
  ['k INT, K INT', '', 'Duplicate column'],
  ['k DOUBLE', '', 'first column'],
  ['k INT, v INT', 'DUPLICATE KEY(v)', 'first columns'],
  ['k INT, v INT', 'AGGREGATE KEY(k)', 'needs SUM'],
  ['k INT, v INT', 'UNIQUE KEY(k) DISTRIBUTED BY RANDOM', 'RANDOM'],
  ["k INT DEFAULT 'x'", '', 'not a valid INT'],
  ['k DATE', 'AUTO PARTITION BY RANGE (date_trunc(k, "day")) ()', 'must be NOT NULL'],
  ['k INT', 'PROPERTIES ("function_column.sequence_col" = "k")', 'Only a UNIQUE table'],
  ['k INT', 'PROPERTIES ("dynamic_partition.enable" = "true")', 'need PARTITION BY RANGE'],
  ['k INT', 'DISTRIBUTED BY RANDOM BUCKETS 2 PROPERTIES ("colocate_with" = "g")', 'RANDOM'],
  ['k INT', 'DISTRIBUTED BY HASH(k) BUCKETS 100000', 'limit'],
])('(%s) %s is refused', async (columns, clauses, text) => {
  const db = await cluster.fresh();
  expect((await db.error(`CREATE TABLE t (${columns}) ${clauses}`)).message).toContain(text);
  expect(await db.query('SHOW TABLES')).toEqual([]);
});

test('a table that does not fit its group is refused with expected against actual', async () => {
  const db = await cluster.fresh();
  await db.query(table('first', 'k INT, s VARCHAR(9)', { by: 'k, s', group: 'g' }));
  const before = [await db.groups(), (await db.query('SHOW BACKENDS')).map((backend) => backend.TabletNum)];
  for (const [columns, options, text] of [
    ['k INT, s VARCHAR(9)', { buckets: 5 }, 'expected bucket count 4, actual 5'],
    ['k INT, s VARCHAR(9)', { by: 'k' }, 'expected number of bucket columns 2, actual 1'],
    ['k INT, s CHAR(9)', {}, 'expected bucket column s to have type varchar(9), actual char(9)'],
    [
      'k INT, s VARCHAR(9)',
      { replicas: 2 },
      'expected replica allocation tag.location.default: 1, actual tag.location.default: 2',
    ],
  ]) {
    const error = await db.error(table('second', columns, { by: 'k, s', group: 'g', ...options }));
    expect(error).toMatchObject({ errno: 5063, sqlState: '42000', message: expect.stringContaining(text) });
  }
  expect([await db.groups(), (await db.query('SHOW BACKENDS')).map((backend) => backend.TabletNum)]).toEqual(before);
});

test('a group belongs to its database, unless it is global', async () => {
  const [db, other] = [await cluster.fresh(), await cluster.fresh()];
  for (const each of [db, other])
    await each.run(table('own', 'k INT', { group: 'same' }), table('shared', 'k INT', { group: '__global__all' }));
  expect(await db.joins(`SELECT 1 FROM own a JOIN ${other.name}.own b USING (k)`)).not.toEqual(['COLOCATE']);
  expect(await db.joins(`SELECT 1 FROM shared a JOIN ${other.name}.shared b USING (k)`)).toEqual(['COLOCATE']);
  expect(await db.group('shared')).toMatchObject({
    GroupId: expect.stringMatching(/^0\./),
    GroupName: '__global__all',
  });
});

test('the tablets of every partition follow the sequence, and their files are sorted Arrow', async () => {
  const db = await cluster.fresh();
  await db.query(
    table('t', 'k INT, d DATE, city VARCHAR(20), note STRING, big BIGINT', { group: 'g', replicas: 2, clauses: YEARS }),
  );
  const rows = range(60_000).map(
    (n) =>
      `${(n * 7919) % 60_000}\t${2020 + (n % 2)}-06-01\t${n % 9 ? `city ${n % 5}` : '\\N'}\tnote number ${n}\t9007199254740993\n`,
  );
  await db.load('t', rows.join(''));
  const [sequence, tablets] = [await db.sequence('t'), await db.query('SHOW TABLETS FROM t')];
  expect(tablets.map((row) => Number(row.BackendId))).toEqual(range(3).flatMap(() => sequence.flat()));
  expect(
    (await db.query('SHOW PARTITIONS FROM t')).map(
      (row) => `${row.PartitionName} ${row.VisibleVersion} ${row.RowCount}`,
    ),
  ).toEqual(['p_2020 2 30000', 'p_2021 2 30000', 'p_2022 1 0']);

  const [{ TabletId }] = tablets;
  const files = cluster.backends.flatMap(({ id, dataDir }) =>
    readdirSync(join(dataDir, 'rowsets'))
      .filter((name) => name.startsWith(`${TabletId}.`))
      .map((name) => ({ id, path: join(dataDir, 'rowsets', name) })),
  );
  expect(files.map(({ id }) => id)).toEqual(sequence[0].toSorted());
  const stored = tableFromIPC(readFileSync(files[0].path)).toArray();
  expect(
    stored.map(
      (row) =>
        `${row.k} | ${new Date(row.d).toISOString().slice(0, 10)} | ${row.city ?? 'NULL'} | ${row.note} | ${row.big}`,
    ),
  ).toEqual(await db.lines(`SELECT * FROM t TABLET(${TabletId}) ORDER BY k`));
});

describe('EXPLAIN', () => {
  let db;
  beforeAll(async () => {
    db = await cluster.fresh();
    const columns = 'k INT, j INT, d DATE';
    await db.run(
      ...['a', 'b', 'c'].map((name) => table(name, columns, { by: 'k, j', group: 'g', clauses: YEARS })),
      table('elsewhere', columns, { by: 'k, j', group: 'h' }),
      table('loose', columns),
      `CREATE TABLE dealt (${columns})`,
    );
  });

  test.each([
    ['a JOIN loose USING (k, j)', 'loose is in no colocation group'],
    ['a JOIN dealt USING (k, j)', 'dealt has RANDOM distribution'],
    ['a JOIN elsewhere USING (k, j)', 'different groups'],
    ['a JOIN b USING (k)', 'it lacks a.j = b.j'],
    ['a JOIN b ON a.k = b.j AND a.j = b.k', 'crosswise'],
    ['a JOIN b ON a.k + 0 = b.k AND a.j = b.j', 'a cast or an expression'],
    ['a LEFT JOIN b USING (k, j) LEFT JOIN c ON b.k = c.k AND b.j = c.j', 'an outer join pads k'],
    ['a JOIN (SELECT * FROM b LIMIT 5) x USING (k, j)', 'an earlier exchange'],
    ['a JOIN b ON a.k < b.k', 'no equality'],
    ['a WHERE k NOT IN (SELECT k FROM b)', 'one NULL'],
    ['a JOIN [broadcast] b USING (k, j)', 'the hint [broadcast]'],
  ])('says why %s is not colocated', async (from, reason) => {
    expect(/not colocated: (.*)/.exec(await db.explain(`SELECT 1 FROM ${from}`))[1]).toContain(reason);
  });

  test("Doris's hints and variables keep their meaning", async () => {
    const joinsWith = (variables, join = 'JOIN') =>
      db.joins(`SELECT /*+ SET_VAR(${variables}) */ 1 FROM a ${join} b USING (k, j)`);
    expect(await joinsWith('query_timeout = 9', 'JOIN [shuffle]')).toEqual(['COLOCATE']);
    expect(await joinsWith('disable_colocate_plan = true')).toEqual(['BUCKET_SHUFFLE']);
    expect(
      await joinsWith('disable_colocate_plan = true, enable_bucket_shuffle_join = false', 'JOIN [shuffle]'),
    ).toEqual(['PARTITIONED']);
    expect(await joinsWith('query_timeout = 9', 'RIGHT JOIN [broadcast]')).toEqual(['COLOCATE']);
  });

  test('says when a forced strategy is not valid', async () => {
    expect(
      await db.explain("SELECT /*+ SET_VAR(colo_join_strategy = 'broadcast') */ 1 FROM a FULL JOIN b USING (k, j)"),
    ).toContain("fallback: 'broadcast' was asked for");
  });

  test('shows pruning, and constants that cross a join', async () => {
    const plan = await db.explain(
      "SELECT 1 FROM a JOIN b USING (k, j) WHERE a.k = 1 AND a.j IN (2, 2) AND b.d >= '2021-01-01' AND b.d < '2022-01-01'",
    );
    expect(plan.match(/(partitions|tablets)=\d+\/\d+/g).sort()).toEqual([
      'partitions=1/3',
      'partitions=3/3',
      'tablets=1/4',
      'tablets=3/12',
    ]);
  });
});

test('REPLACE WITH TABLE moves only names: rows, group, statistics and constraints stay with their table', async () => {
  const db = await cluster.fresh();
  await db.run(
    table('t', 'k INT', { group: 'g' }),
    table('u', 'k INT', { buckets: 2 }),
    'CREATE VIEW v AS SELECT k FROM t',
  );
  await db.run(
    'INSERT INTO t VALUES (1)',
    'INSERT INTO u VALUES (2)',
    'ALTER TABLE t ADD CONSTRAINT pk PRIMARY KEY (k)',
  );
  await db.run("ALTER TABLE t SET STATS ('row_count' = '777')", 'ALTER TABLE t REPLACE WITH TABLE u');
  const hasOldTraits = async (name) => [
    (await db.lines(`SHOW CREATE TABLE ${name}`)).join().includes('"colocate_with" = "g"'),
    (await db.lines(`SHOW TABLE STATS ${name}`)).join().includes('| 777 |'),
    (await db.lines(`SHOW CONSTRAINTS FROM ${name}`)).length > 0,
  ];
  expect([await hasOldTraits('t'), await hasOldTraits('u')]).toEqual([
    [false, false, false],
    [true, true, true],
  ]);
  expect([await db.value('SELECT k FROM v'), await db.value('SELECT k FROM u')]).toEqual(['2', '1']);

  for (const [rest, problem] of [
    ['t', 'itself'],
    ['v', 'view'],
    ['w', 'w'],
    ["u PROPERTIES ('swap' = 'ture')", '"true" or "false"'],
    ["u PROPERTIES ('swop' = 'false')", 'only the property'],
  ])
    expect((await db.error(`ALTER TABLE t REPLACE WITH TABLE ${rest}`)).message).toContain(problem);

  await db.run("ALTER TABLE t REPLACE WITH TABLE u PROPERTIES ('swap' = 'false')", 'RECOVER TABLE t AS back');
  expect([await db.value('SELECT k FROM t'), await db.value('SELECT k FROM back')]).toEqual(['1', '2']);
  await db.run("ALTER TABLE t REPLACE WITH TABLE back PROPERTIES ('swap' = 'false') FORCE");
  expect((await db.error('RECOVER TABLE t AS gone')).message).toContain('recycle bin has no');
  expect(await db.lines('SHOW TABLES')).toEqual(['t', 'v']);
});

test('DDL that Doris would refuse runs, with a warning', async () => {
  const db = await cluster.fresh();
  await db.query(table('t', "k INT, role BOOL DEFAULT '0' NOT NULL"));
  expect((await db.lines('SHOW WARNINGS')).filter((line) => line.includes('Doris would refuse'))).toHaveLength(3);
  expect((await db.lines('SHOW CREATE TABLE t')).join()).toContain('`role` boolean NOT NULL DEFAULT "0"');
});

test('a rollup or a materialized view warns that it is not built, and is shown as finished', async () => {
  const db = await cluster.fresh();
  await db.query(table('t', 'k INT NOT NULL, day DATE, n INT', { clauses: 'DUPLICATE KEY(k)' }));
  for (const sql of [
    'CREATE INDEX by_n ON t (n)',
    'ALTER TABLE t ADD ROLLUP by_day (day)',
    'CREATE MATERIALIZED VIEW totals AS SELECT day AS d, sum(n) FROM t WHERE k > 0 GROUP BY day',
  ]) {
    await db.query(sql);
    expect(await db.lines('SHOW WARNINGS'), sql).toEqual([expect.stringContaining('does not build it')]);
  }
  await db.query('ALTER TABLE t RENAME facts');
  const jobs = await db.query("SHOW ALTER TABLE MATERIALIZED VIEW WHERE TableName = 'facts' ORDER BY JobId DESC");
  expect(jobs.map((job) => `${job.RollupIndexName} ${job.State}`)).toEqual(['totals FINISHED', 'by_day FINISHED']);
  expect(await db.query('SHOW ALTER TABLE COLUMN')).toMatchObject([{ TableName: 'facts', State: 'FINISHED' }]);
  expect((await db.cells('DESC facts ALL')).slice(4).map((cells) => cells.join())).toEqual([
    'by_day,DUP_KEYS,day,date,datev2,Yes,true,,,true,,',
    ',,,,,,,,,,,',
    'totals,AGG_KEYS,d,date,datev2,Yes,true,,,true,`day`,k > 0',
    ',,__sum_1,bigint,bigint,Yes,false,,SUM,true,CAST(`n` AS bigint),',
  ]);
  expect((await db.query('SHOW COLUMNS FROM facts')).map((row) => row.Null)).toEqual(['NO', 'YES', 'YES']);
});
