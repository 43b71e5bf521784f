import { expect, test } from 'vitest';
import { fingerprintOf } from './fingerprint.ts';

test.each([
  ["select a from t where k = 1 and s = 'x'", 'SELECT  a /* c */ FROM t\nWHERE k = -2.5 AND s = "y;"; -- d'],
  ['SELECT a FROM t WHERE k IN (1)', 'SELECT a FROM t WHERE k IN (1, -2, 3)'],
  [
    "SELECT a FROM t WHERE d IN (DATE '2026-01-01')",
    "SELECT a FROM t WHERE d IN (DATE '2026-01-02', DATE '2026-01-03')",
  ],
  [
    'SELECT a FROM t ORDER BY substr(s, 1), a + 1 LIMIT 10, 5',
    'SELECT a FROM t ORDER BY substr(s, 2), a + 2 LIMIT 20, 6',
  ],
  ['SELECT (SELECT 1 FROM t GROUP BY 1), 2', 'SELECT (SELECT 3 FROM t GROUP BY 1), 4'],
  ['INSERT INTO t WITH LABEL run_1 SELECT a FROM u', 'INSERT INTO t WITH LABEL `run-2` SELECT a FROM u'],
  ['UPDATE t SET a = 1 WHERE k = 2', 'UPDATE t SET a = 3 WHERE k = 4'],
])('%s is the same query as %s', (one, other) => {
  expect(fingerprintOf(one).kind).toBe('planned');
  expect(fingerprintOf(other)).toEqual(fingerprintOf(one));
});

test.each([
  ['SELECT a, b FROM t GROUP BY @', '1', '2'],
  ['SELECT a, b FROM t ORDER BY a DESC, @', '1', '2'],
  ['SELECT /*+ SET_VAR(parallel_pipeline_task_num = @) */ a FROM t', '1', '2'],
  ['SELECT * FROM t JOIN [@] u USING (k)', 'shuffle', 'broadcast'],
  ['SELECT * FROM t JOIN u ON t.k = CAST(u.k AS DECIMAL(9, @))', '0', '2'],
  ["SELECT date_trunc(d, '@') FROM t GROUP BY 1", 'day', 'month'],
  ['SELECT a FROM t WHERE @ AND k = 5', '1 = 0', '1 = 1'],
  ['SELECT a FROM t WHERE @', '0 = 1', '1 = 1'],
  ['SELECT a FROM t LIMIT @', '0', '10'],
  ['SELECT a FROM t WHERE k = @', '1', "'1'"],
  ['SELECT a FROM t WHERE k NOT IN (@)', '1, 2', '1, NULL'],
  ['SELECT a FROM u, @', 't', 'T'],
  ['SELECT a @ 1 FROM t', '-', '+'],
])('%s differs with %s and with %s', (sql, one, other) => {
  expect(fingerprintOf(sql.replace('@', one))).not.toEqual(fingerprintOf(sql.replace('@', other)));
});

test.each([
  ['SET a = 1', 'other'],
  ['EXPLAIN SELECT * FROM t', 'other'],
  ['INSERT INTO t (a) VALUES (1)', 'other'],
  ['CREATE TABLE t (k INT)', 'other'],
  ['CREATE VIEW v AS SELECT * FROM t', 'other'],
  ['INSERT INTO t SELECT * FROM u', 'planned'],
  ['SELECT * FROM t WHERE k = ?', 'parameters'],
  ['SELECT 1; SELECT 2', 'garbled'],
  ['"SELECT 1"', 'garbled'],
])('%s is of the kind %s', (sql, kind) => {
  expect(fingerprintOf(sql).kind).toBe(kind);
});
