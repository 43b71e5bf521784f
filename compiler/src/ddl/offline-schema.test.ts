import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { OfflineSchema } from './offline-schema.ts';

const newSchema = (backendCount = 3): OfflineSchema => new OfflineSchema({ backendCount, database: 'db' });

test('a script defines databases, tables and views without a cluster', () => {
  const schema = newSchema().run(`
    CREATE DATABASE shop; USE shop;
    CREATE TABLE a (k INT, v INT) DISTRIBUTED BY HASH(k) BUCKETS 4 PROPERTIES ("colocate_with" = "g");
    CREATE TABLE b LIKE a;
    INSERT INTO a VALUES (1, 2);
    CREATE VIEW v AS SELECT k, v + 1 AS w FROM a;
    CREATE TABLE c AS SELECT * FROM v;
    ALTER TABLE b RENAME d`);
  expect(schema.table('d').groupId).toBe(schema.table('a').groupId);
  expect(schema.table('c').columns.map(({ name }) => name)).toEqual(['k', 'w']);
  expect(() => schema.table('b')).toThrow("doesn't exist");
});

test('a name is free while its table is in the recycle bin', () => {
  const schema = newSchema().run('CREATE TABLE t (a INT); DROP TABLE t; CREATE TABLE t (b INT); RECOVER TABLE t AS u');
  expect([schema.table('t'), schema.table('u')].map(({ columns }) => columns[0]!.name)).toEqual(['b', 'a']);
});

test('the loads of backends follow every change', () => {
  const schema = newSchema().run(`
    CREATE TABLE a (k INT) DISTRIBUTED BY HASH(k) BUCKETS 3;
    CREATE TABLE b (k INT) DISTRIBUTED BY HASH(k) BUCKETS 6 PROPERTIES ("colocate_with" = "g");
    CREATE TABLE c LIKE b`);
  expect([...schema.state.bucketLoads().values()]).toEqual([9, 9, 9]);
  expect([...schema.run('DROP TABLE a FORCE').state.bucketLoads().values()]).toEqual([6, 6, 6]);
});

test('thousands of tables and partitions on a thousand backends are spread evenly', () => {
  const schema = newSchema(1000).run(`
    CREATE TABLE days (d DATE, k INT) PARTITION BY RANGE(d) (FROM ('2021-01-01') TO ('2024-01-01') INTERVAL 1 DAY)
    DISTRIBUTED BY HASH(k) BUCKETS 32;
    ${range(2000)
      .map((n) => `CREATE TABLE t${n} (k INT) DISTRIBUTED BY HASH(k) BUCKETS 8`)
      .join(';')}`);
  const loads = [...schema.state.bucketLoads().values()];
  expect(schema.table('days').partitions).toHaveLength(1095);
  expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(1);
});
