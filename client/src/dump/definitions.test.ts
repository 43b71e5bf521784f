import { expect, test } from 'vitest';
import { definitionOf, detachView, portableViews } from './definitions.ts';

test.each([
  [
    "CREATE VIEW `v` (`k`) COMMENT 'shop.t.k' AS SELECT `internal`.`shop`.`u`.`k` FROM `internal`.`shop`.`t` `u`",
    "CREATE VIEW `v` (`k`) COMMENT 'shop.t.k' AS SELECT `u`.`k` FROM `t` `u`",
  ],
  ['SELECT shop.id, shop.shop.id, shop.t.* FROM shop.shop, shop.t', 'SELECT shop.id, shop.id, t.* FROM shop, t'],
  [
    'SELECT 1 FROM (shop.a JOIN [shuffle] shop.b ON f(shop.x, shop.y)), (SELECT 1, shop.z FROM shop.c) s, shop.d',
    'SELECT 1 FROM (a JOIN [shuffle] b ON f(shop.x, shop.y)), (SELECT 1, shop.z FROM c) s, d',
  ],
  [
    'WITH t (a, b) AS (SELECT * FROM shop.t), u AS (SELECT * FROM shop.t, shop.u) SELECT * FROM shop.u, shop.b',
    'WITH t (a, b) AS (SELECT * FROM t), u AS (SELECT * FROM shop.t, u) SELECT * FROM shop.u, b',
  ],
  ['SELECT other.t.k FROM other.t, hive.shop.t', 'SELECT other.t.k FROM other.t, hive.shop.t'],
])('a view loses the name of its own database only: %s', (given, expected) => {
  expect(detachView(given, 'shop').sql).toBe(expected);
});

test('a view comes after those it reads, whatever its columns are called', () => {
  const views = Object.entries({ a: 'SELECT k, c FROM b', b: 'SELECT k, a, c FROM t', c: 'SELECT k FROM t, shop.a' });
  const ordered = portableViews(
    views.map(([name, sql]) => ({ kind: 'VIEW', name, sql })),
    'shop',
    expect.unreachable,
  );
  expect(ordered.map(({ name }) => name)).toEqual(['b', 'a', 'c']);
});

test.each([
  ['create table if not exists `a``b.c` (k INT)', 'a`b.c'],
  ['CREATE /* c */ TABLE t(k INT)', 't'],
  ['CREATE TABLE other.t (k INT)', undefined],
  ['CREATE OR REPLACE VIEW v AS SELECT 1', undefined],
  ['DROP TABLE t', undefined],
])('the name that %s defines', (sql, name) => {
  expect(definitionOf(sql)?.name).toBe(name);
});
