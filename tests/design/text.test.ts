import { expect, test } from 'vitest';
import { Answer } from '#design/measure/answers';
import { schemaWithLayouts } from '#design/workload/rewrite-schema';
import { Schema } from '#design/workload/schema';
import { readStatements } from '#design/workload/script';
import { tableKey } from '#design/workload/tables';

const parseScript = (name, text) => readStatements({ name, text });
const notesOf = (text) =>
  parseScript('q.sql', text).map(({ line, notes }) => [line, ...notes.map(({ name, value }) => `${name} ${value}`)]);

test('a note belongs to the statement below it, around it, or before it on its line', () => {
  const text = `-- weight: 2\r\nSELECT ';-- weight: 9';  -- expect: colocate\r\n\r\n/* weight: 3 */ SELECT\r\n-- rows: 4\r\n1;
    # Expected: three rows\n-- Rows: one per order\nSELECT 3`;
  expect(notesOf(text)).toEqual([[2, 'weight 2', 'expect 1'], [4, 'weight 3', 'rows 4'], [9]]);
});

test.each([
  ['--EXPECT : Colocated.', 'expect 1'],
  ['-- expect colocate', 'expect 1'],
  ['-- max_shuffle_bytes = 1,000,000', 'max-shuffle-bytes 1000000'],
  ['-- max-shuffle-bytes: 1.5 MiB (for the sample)', 'max-shuffle-bytes 1572864'],
  ['-- max-shuffle-bytes: 0 bytes', 'max-shuffle-bytes 0'],
  ['-- rows: 485 billion', 'rows 485000000000'],
  ['/*\n * rows: 2e6\n */', 'rows 2000000'],
  ['-- weight: 0.5, expect: colocate', 'weight 0.5,expect 1'],
])('reads %j', (comment, notes) => {
  expect(notesOf(`${comment}\nSELECT 1`)[0].slice(1).join()).toBe(notes);
});

test.each([
  'expect: colocat',
  'weight: -1',
  'weight: 1,5',
  'max-shuffle-bytes: lots',
  'rows: 12 dozen',
  'max-shufle-bytes: 0',
  'expcet: colocate',
])('refuses %j, with its line', (note) =>
  expect(() => parseScript('q.sql', `\n-- ${note}\nSELECT 1`)).toThrow(/q\.sql, line 2: the note/),
);

test('a no-break space separates words, as it does for the server', () => {
  const [{ parsed }] = parseScript('q.sql', 'CREATE\u00a0TABLE\u3000é1😀 (k INT)');
  expect(parsed.statement).toMatchObject({ kind: 'createTable', table: { name: 'é1😀' } });
});

test('a comment on a column is no unreadable note', () => {
  expect(notesOf('CREATE TABLE t (\nweight INT -- weight: in grams\n)')).toEqual([[1]]);
});

test('refuses a note that nothing follows', () => {
  expect(() => parseScript('q.sql', 'SELECT 1;\n-- expect: colocate\n')).toThrow('no statement follows');
});

const GROUPED = { columns: ['b'], buckets: 6, group: 'g' };
const rewritten = (text, layout) =>
  schemaWithLayouts(new Schema({ name: 's.sql', text }, 'db'), new Map([[tableKey('db', 't'), layout]])).source.text;

test.each([
  [
    'CREATE TABLE t (a INT, `b` INT) -- no clauses',
    GROUPED,
    'CREATE TABLE t (a INT, `b` INT) DISTRIBUTED BY HASH(`b`) BUCKETS 6 PROPERTIES ("colocate_with" = "g") -- no clauses',
  ],
  [
    "create table t (a int comment 'DISTRIBUTED BY', b int)\r\ndistributed by random buckets auto\r\nproperties (\r\n  'replication_num'='1' -- one\r\n);",
    GROUPED,
    "create table t (a int comment 'DISTRIBUTED BY', b int)\r\ndistributed by HASH(b) buckets 6\r\nproperties (\r\n  'replication_num'='1',\r\n  'colocate_with' = 'g' -- one\r\n);",
  ],
  [
    'CREATE TABLE t (b INT) PARTITION BY RANGE(b) (PARTITION p VALUES [("1"), ("2"))) DISTRIBUTED BY HASH( B ) PROPERTIES ("dynamic_partition.buckets" = "10")',
    { columns: ['b'], buckets: 6 },
    'CREATE TABLE t (b INT) PARTITION BY RANGE(b) (PARTITION p VALUES [("1"), ("2"))) DISTRIBUTED BY HASH( B ) BUCKETS 6 PROPERTIES ("dynamic_partition.buckets" = "6")',
  ],
  [
    'CREATE TABLE t (a INT, b INT) DISTRIBUTED BY HASH(a) BUCKETS 2 PROPERTIES ("colocate_with" = "old");',
    { columns: [], buckets: 2 },
    'CREATE TABLE t (a INT, b INT) DISTRIBUTED BY RANDOM BUCKETS 2;',
  ],
  [
    'CREATE TABLE t (b INT) DISTRIBUTED BY HASH(b) BUCKETS 2 PROPERTIES (\n  "x" = "1", -- why\n  "colocate_with" = "old"\n);',
    { columns: ['b'], buckets: 2 },
    'CREATE TABLE t (b INT) DISTRIBUTED BY HASH(b) BUCKETS 2 PROPERTIES (\n  "x" = "1" -- why\n  \n);',
  ],
  [
    'CREATE TABLE internal.db.t (b INT) DISTRIBUTED BY RANDOM BUCKETS 2',
    { columns: ['b'], buckets: 2 },
    'CREATE TABLE internal.db.t (b INT) DISTRIBUTED BY HASH(b) BUCKETS 2',
  ],
  [
    'CREATE TABLE s (a INT, b INT) DISTRIBUTED BY HASH(a) BUCKETS 2; CREATE TABLE t LIKE s;',
    { columns: ['b'], buckets: 2 },
    'CREATE TABLE s (a INT, b INT) DISTRIBUTED BY HASH(a) BUCKETS 2; CREATE TABLE t (a INT, b INT) DISTRIBUTED BY HASH(b) BUCKETS 2;',
  ],
  [
    `CREATE TABLE u (a INT, b INT) PARTITION BY LIST(a) () DISTRIBUTED BY HASH(a) BUCKETS 2; ALTER TABLE u RENAME t;
    ALTER TABLE db.t SET ("colocate_with" = "old"); ALTER TABLE t ADD PARTITION p VALUES IN (1) DISTRIBUTED BY HASH(a) BUCKETS 2`,
    GROUPED,
    `CREATE TABLE u (a INT, b INT) PARTITION BY LIST(a) () DISTRIBUTED BY HASH(b) BUCKETS 6 PROPERTIES ("colocate_with" = "g"); ALTER TABLE u RENAME t;
    ALTER TABLE db.t SET ("colocate_with" = "g"); ALTER TABLE t ADD PARTITION p VALUES IN (1) DISTRIBUTED BY HASH(\`b\`) BUCKETS 6`,
  ],
])('changes only the layout of %j', (text, layout, expected) => {
  expect(rewritten(text, layout)).toBe(expected);
});

test('answers are equal in any order and up to the rounding of floats, and in no other case', () => {
  const answerOf = (...rows) => {
    const answer = new Answer([false, true]);
    for (const row of rows) answer.add(row.map((cell) => (cell === null ? null : Buffer.from(cell))));
    return answer;
  };
  const answer = answerOf(['a', '0.3'], [null, '7']);
  expect(answer.equals(answerOf([null, '7'], ['a', '0.30000000000000004']))).toBe(true);
  for (const other of [
    answerOf(['a', '7'], [null, '0.3']),
    answerOf(['a', '0.3'], ['', '7']),
    answerOf(['a', '0.3001'], [null, '7']),
    answerOf(['a', null], [null, '7']),
    answerOf(['a', '0.3']),
  ])
    expect(answer.equals(other)).toBe(false);
});
