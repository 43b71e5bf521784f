// A schema that is only planned with keeps no tablets, and must plan as one that does.
import { expect, test } from 'vitest';
import { bindStatement, planStatement, planTree } from '#compiler/compile';
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import { explainShape } from '#compiler/explain/shape';
import { scannedTabletCount } from '#compiler/logical/prune-tablets';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { sumOf } from '#shared/collections';
import { nodesOf } from '#shared/plan/tree';
import { Schema } from '../workload/schema.ts';

const daily = (name, days, buckets, group = '') => `CREATE TABLE ${name} (d DATE, k INT) PARTITION BY RANGE(d) ()
  DISTRIBUTED BY HASH(k) BUCKETS ${buckets} PROPERTIES ("colocate_with" = "${group}", "dynamic_partition.time_unit" = "DAY",
  "dynamic_partition.start" = "${2 - days}", "dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p");`;
const listed = (name, count, buckets) => `CREATE TABLE ${name} (d INT, k INT)
  PARTITION BY RANGE(d) (FROM (0) TO (${count}) INTERVAL 1) DISTRIBUTED BY HASH(k) BUCKETS ${buckets};`;

const unplaced = (...tables) => new Schema({ name: 'schema.sql', text: tables.join('\n') }, 'db').catalog;
const scansOf = (root) => nodesOf(root).filter(({ kind }) => kind === 'scan');

function plan(planner, schema, sql) {
  const input = { schema, database: 'db', cluster: { backends: 3, threads: 3 }, onGap: () => {} };
  return planner(bindStatement(parseStatements(sql)[0], input), input);
}
const tabletCounts = (schema, sql) =>
  scansOf(plan(planTree, schema, sql)).map((scan) => scannedTabletCount(schema.tables.get(scan.tableId), scan));

test('tables with more tablets than a cluster of Colo may have keep their true counts', () => {
  const schema = unplaced(daily('a', 1100, 400), listed('b', 1000, 400));
  expect(tabletCounts(schema, 'SELECT * FROM a UNION ALL SELECT NULL, k FROM b')).toEqual([440_000, 400_000]);
  expect(tabletCounts(schema, 'SELECT * FROM a WHERE k = 1')).toEqual([1100]);
  expect(tabletCounts(schema, 'SELECT * FROM b WHERE d < 10')).toEqual([4000]);
});

test.each([
  'SELECT count(*) FROM a JOIN b USING (k)',
  "SELECT count(*) FROM a JOIN c USING (k) WHERE a.d = '2026-01-05' AND c.d = 2",
  'SELECT * FROM a JOIN c USING (k) WHERE k IN (1, 2, 3) AND c.d >= 1',
  'INSERT INTO c SELECT 1, k FROM b',
  'DELETE FROM c WHERE k = 4 AND d < 3',
])('%s has the same plan without tablets', (sql) => {
  const tables = [daily('a', 9, 8, 'g'), daily('b', 5, 8, 'g'), listed('c', 4, 6)];
  const placed = new OfflineSchema({ backendCount: 3, database: 'db', onGap: () => {} }).run(tables.join('\n')).state;
  const schema = unplaced(...tables);
  const { root } = plan(planStatement, placed, sql);
  expect(explainShape(plan(planTree, schema, sql), schema)).toEqual(explainShape(root, placed));
  expect(tabletCounts(schema, sql)).toEqual(scansOf(root).map((scan) => sumOf(scan.slotTablets, (ids) => ids.length)));
});
