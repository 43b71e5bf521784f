// SQL that Colo accepts and Doris refuses: it gets a warning, and Colo prints none of it where it can be helped.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createTableSql } from '#compiler/schema/table-sql';
import { Schema } from '#design/workload/schema';
import { readWorkload } from '#design/workload/workload';

const schemaOf = (text) => new Schema({ name: 's.sql', text }, 'db');
const refusalsIn = ({ warnings }) =>
  warnings
    .filter(({ message }) => message.startsWith('Doris would refuse'))
    .map(({ line, message }) => `${line} ${message}`);
const T = 'CREATE TABLE t (k INT, v INT);\n';

function expectMendedInPrint(sql, problem) {
  const schema = schemaOf(sql);
  expect(refusalsIn(schema)).toEqual([expect.stringMatching(new RegExp(`^2 .*${problem}`))]);
  expect(refusalsIn(schemaOf(createTableSql(schema.tableAt(schema.tables[0].id))))).toEqual([]);
}

test.each([
  ["k INT DEFAULT '0' NOT NULL", 'NULL or NOT NULL must come before DEFAULT'],
  ['k INT, v INT NOT NULL SUM', 'the aggregation must come before NULL'],
  ["k INT COMMENT 'c' DEFAULT '1'", 'DEFAULT must come before COMMENT'],
  ['k INT NULL NULL', 'only once'],
  ['k INT, v INT NONE', 'NONE'],
  ['k BOOLEAN DEFAULT TRUE', 'TRUE needs quotes'],
  ['k BOOL', 'BOOLEAN in place of BOOL'],
  ['k NUMERIC(5, 2)', 'DECIMAL in place of NUMERIC'],
  ['k DATE DEFAULT CURRENT_TIMESTAMP', 'needs CURRENT_DATE'],
  ['k DATETIME DEFAULT CURRENT_TIMESTAMP()', 'empty brackets'],
  ['k DATETIME DEFAULT CURRENT_TIMESTAMP(3)', '3 digits'],
  ['role INT', 'role is a reserved word'],
  ['k INT NOT NULL DEFAULT NULL', 'DEFAULT NULL'],
  ['k INT, INDEX i (k) USING BITMAP', 'USING INVERTED'],
  ['`role` INT, INDEX i (role)', 'reserved word'],
  ['k INT, INDEX i (k), v INT', 'after all the columns'],
])('the columns %j are reported on their line, and printed as Doris takes them', (columns, problem) => {
  expectMendedInPrint(`CREATE TABLE t (\n${columns})`, problem);
});

test.each([
  ['(k INT, v INT REPLACE_IF_NOT_NULL NOT NULL) DISTRIBUTED BY HASH(k)', 'needs REPLACE'],
  ['(k INT) PROPERTIES ("enable_unique_key_merge_on_write" = "false")', 'needs a UNIQUE table'],
  ['(k INT) DISTRIBUTED BY HASH(k) BUCKETS 2 PROPERTIES ("estimate_partition_size" = "1G")', 'needs BUCKETS AUTO'],
  ['(k INT, v INT SUM) PROPERTIES ("store_row_column" = "true")', 'DUPLICATE or UNIQUE'],
  ['(k INT) DUPLICATE KEY(k) PROPERTIES ("enable_duplicate_without_keys_by_default" = "true")', 'without a key'],
  ['(k INT, v INT SUM, INDEX i (v))', 'not a key column'],
  ['(k INT, INDEX i (k), INDEX I (k))', 'two indexes'],
  ['(k INT) ENGINE olap', 'needs an ='],
  ['(k INT) PROPERTIES ()', 'cannot be empty'],
  ['(k INT) PARTITION BY RANGE(k) (PARTITION p VALUES LESS THAN 5)', 'needs brackets'],
  ['(k INT) PARTITION BY RANGE(k) (FROM (5) TO (1) INTERVAL 1)', 'less than TO'],
])('the table %j is reported, and printed as Doris takes it', (clauses, problem) => {
  expectMendedInPrint(`\nCREATE TABLE t ${clauses}`, problem);
});

test.each([
  ['ALTER TABLE t RENAME TO u', 'without TO'],
  ['RENAME TABLE t TO u', 'ALTER TABLE'],
  ['TRUNCATE t', 'TRUNCATE TABLE'],
  ['ALTER TABLE t SET ("replication_num" = "1", "compression" = "lz4")', 'of its own'],
  [`ALTER TABLE t RENAME ${'u'.repeat(65)}`, 'more than 64'],
  ['CREATE DATABASE 1st', 'start with a letter'],
  ['CREATE TABLE u (__doris_x INT)', '__DORIS_'],
  ['CREATE TABLE u (k INT) PARTITION BY LIST(k) (PARTITION 1st VALUES IN (1))', 'start with a letter'],
  ['CREATE TABLE u (k VARCHAR(3)) PARTITION BY RANGE(k) ()', 'cannot have RANGE'],
  ['CREATE TABLE u (k DECIMAL(3)) PARTITION BY LIST(k) ()', 'cannot have LIST'],
  ['CREATE TABLE u (k DATE) PARTITION BY RANGE(k) () PROPERTIES ("dynamic_partition.time_unit" = "DAY")', 'prefix'],
])('%j is reported', (sql, problem) => {
  expect(refusalsIn(schemaOf(T + sql))).toEqual([expect.stringMatching(new RegExp(`^2 .*${problem}`))]);
});

test.each([
  ['(SELECT max(v) FROM t b WHERE b.k < a.k)', 'only by ='],
  ['(SELECT v FROM t b WHERE b.k = a.k LIMIT 2)', 'no LIMIT but'],
  ['(SELECT max(v) + a.v FROM t b WHERE b.k = a.k)', 'select list'],
  ['v IN (SELECT v FROM t b WHERE b.k = a.k LIMIT 3)', 'cannot have a LIMIT'],
  ['v IN (SELECT max(v) FROM t b WHERE b.k = a.k)', 'below an aggregate'],
  ['EXISTS (SELECT 1 FROM t b WHERE b.k = a.k LIMIT 1, 1)', 'OFFSET'],
  ['(SELECT v FROM t b WHERE b.k = a.k LIMIT 1) + (SELECT max(v) FROM t b WHERE b.k = a.k AND b.v > 1)', undefined],
  [
    'v IN (SELECT DISTINCT v FROM t b WHERE b.k < a.k) OR EXISTS (SELECT 1 FROM t b WHERE b.k < a.k LIMIT 1)',
    undefined,
  ],
])('the subquery %j has the problem %j', (expression, problem) => {
  const queries = [{ name: 'q.sql', text: `SELECT ${expression} FROM t a` }];
  const workload = readWorkload({ schema: { name: 's.sql', text: T }, queries, queriesName: 'q.sql' });
  expect(refusalsIn(workload)).toEqual(problem ? [expect.stringContaining(problem)] : []);
});

test.each([
  ['SELECT k FROM (SELECT k FROM t)', 'needs an alias'],
  ['SELECT a FROM (SELECT k FROM t) d (a)', 'in its select list'],
  ['SELECT 1 FROM t a CROSS JOIN t b ON a.k = b.k', 'takes no ON'],
  ['SELECT k IS DISTINCT FROM v FROM t', 'write <=>'],
  ['SELECT curdate() - INTERVAL k DAYS FROM t', 'write DAY in place of DAYS'],
  ['SELECT array_max([k]) FROM t', 'write array(...)'],
  ['SELECT avg(DISTINCT v) OVER () FROM t', 'take DISTINCT'],
  ['SELECT [-1, 2], count(DISTINCT v) OVER (), now() + INTERVAL 1 DAY FROM t CROSS JOIN (SELECT 1) d', undefined],
])('the query %j has the problem %j', (text, problem) => {
  const queries = [{ name: 'q.sql', text }];
  const workload = readWorkload({ schema: { name: 's.sql', text: T }, queries, queriesName: 'q.sql' });
  expect(refusalsIn(workload)).toEqual(problem ? [expect.stringContaining(problem)] : []);
});

test("the examples' schemas have none of it", () => {
  const examples = join(import.meta.dirname, '../../examples');
  const schemas = readdirSync(examples, { recursive: true }).filter((path) => path.endsWith('schema.sql'));
  expect(schemas.length).toBeGreaterThan(1);
  for (const path of schemas) expect(refusalsIn(schemaOf(readFileSync(join(examples, path), 'utf8')))).toEqual([]);
});
