// A schema as a folder of migrations, and the schema that `colo advise --out` writes.
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { migrationStatements } from '#compiler/schema/migration';
import { livePartitions } from '#compiler/schema/model';
import { tableScript } from '#compiler/schema/table-sql';
import { inMigrationOrder } from '#design/workload/migration-files';
import { schemaWithLayouts } from '#design/workload/rewrite-schema';
import { Schema } from '#design/workload/schema';
import { layoutOf, tableKey } from '#design/workload/tables';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { writeInputs } from '../support/design.ts';

const schemaOf = (text) => new Schema({ name: 's.sql', text }, 'db');
const T = tableKey('db', 't');
const table = (name, rest = 'DISTRIBUTED BY HASH(a) BUCKETS 2') => `CREATE TABLE ${name} (a INT, b INT) ${rest};\n`;

function readFolder(files, schema = '.', queries = 'queries.sql', output = undefined) {
  const dir = dirname(writeInputs(files).schema);
  return readInputs({ schema: join(dir, schema), queries: join(dir, queries) }, output && join(dir, output)).workload;
}

test.each([
  [
    ['schema.sql', 'V1__a.sql', 'V1.1__b.sql', 'x/V1_2__c.sql', 'V1.10__d.sql', 'V2__e.sql', 'V10__f.sql', 'R__a.sql'],
    ['U2__e.sql'],
  ],
  [
    ['1_a.up.sql', '2_scale_down.up.sql', '10_c.up.sql'],
    ['1_a.down.sql', 'rollback/1.sql'],
  ],
  [['20231231_a/up.sql', '20240101_b/up.sql'], ['20240101_b/down.sql']],
  [
    ['B2__all.sql', 'V3__c.sql'],
    ['V1__a.sql', 'V2__b.sql'],
  ],
])('applies %j in this order, and not %j', (applied, skipped) => {
  expect(inMigrationOrder([...skipped, ...applied.toReversed()])).toEqual(applied);
});

test('two migrations of one version are refused', () => {
  expect(() => inMigrationOrder(['V1__a.sql', 'V1.0__b.sql'])).toThrow('have the same version');
});

const FOLDER = {
  'V1__t.sql': `-- +goose Up\n${table('t')}-- +goose Down\nDROP TABLE t;`,
  'V2__u.sql': '\r\n\r\nCREATE TABLE u (a INT, b INT)\r\n-- no semicolon',
  'V10__v.sql': 'ALTER TABLE u RENAME v;\nGRANT x;',
  'queries.sql': 'SELECT 1 FROM t JOIN v USING (b); UPDATE nonsense',
};

test.each(['queries.sql', '.'])('a folder with --queries %s gives each finding its own file and line', (queries) => {
  const workload = readFolder(FOLDER, '.', queries);
  expect(workload.schema.tables.map(({ id }) => workload.schema.sourceOf(id))).toMatchObject([
    { file: expect.stringMatching(/V1__t.sql$/), line: 2 },
    { file: expect.stringMatching(/V2__u.sql$/), line: 3 },
  ]);
  expect(workload.schema.warnings).toMatchObject([{ file: expect.stringMatching(/V10__v.sql$/), line: 2 }]);
  expect(workload.queries.map(({ file }) => file.endsWith('queries.sql'))).toEqual([true, true]);
});

test('a folder may lie among the queries, and its mistakes are named', () => {
  const files = { 'ddl/1.sql': table('t'), 'q.sql': 'SELECT 1 FROM t' };
  expect(readFolder(files, 'ddl', '.').queries).toHaveLength(1);
  expect(() => readFolder({ ...files, 'ddl/2.sql': `\n${table('t')}` }, 'ddl', '.')).toThrow(
    /2\.sql, line 2: Table 't' already/,
  );
  expect(() => readFolder(files, 'ddl', '.', 'ddl/1.sql')).toThrow('one more migration');
  expect(() => readFolder({ 'queries.sql': 'SELECT 1' })).toThrow('has no file');
});

test('the schema of a folder with other layouts is one script', () => {
  const workload = readFolder(FOLDER);
  const layout = { columns: ['b'], buckets: 4, group: 'g' };
  const { schema } = workload.withLayouts(new Map(workload.schema.tables.map(({ id }) => [id, layout])));
  expect(schemaOf(schema.source.text).tables.map((one) => [one.name, layoutOf(one)])).toEqual([
    ['t', layout],
    ['v', layout],
  ]);
});

test('sizes and statistics pass to the copy that takes the name', () => {
  const original = `-- rows: 9M\n-- bytes: 1 GB
    CREATE TABLE t (a BIGINT NOT NULL AUTO_INCREMENT, d DATE NOT NULL, g BIGINT AS (d + 1) NOT NULL) UNIQUE KEY(a, d) PARTITION BY RANGE(d) () DISTRIBUTED BY HASH(a) BUCKETS 2
    PROPERTIES ("function_column.sequence_type" = "int", "dynamic_partition.time_unit" = "WEEK", "dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p");
    ALTER TABLE t MODIFY COLUMN d SET STATS ('row_count' = '7e8', 'ndv' = '50', 'min_value' = '2020-01-01');`;
  const before = schemaOf(original);
  const migration = (schema, bucketCount) =>
    migrationStatements(schema.catalog, [
      { table: schema.tableAt(T), bucketColumns: [0], bucketCount, rows: 7e8 },
    ]).join('\n');
  const once = original + migration(before, 4);
  const after = schemaOf(once + migration(schemaOf(once), 8));
  expect(after.warnings).toEqual([]);
  expect(after.tables.find(({ id }) => id === T)).toMatchObject({
    bucketCount: 8,
    notedRows: 7e8,
    noted: { rows: 9e6, bytes: 2 ** 30 },
  });
  expect([...after.tableAt(T).injected.columns]).toMatchObject([[1, { distinct: 50, min: '2020-01-01' }]]);
});

test.each([
  [5, `${table('n')}INSERT INTO n SELECT * FROM t; ALTER TABLE t RENAME o; ALTER TABLE n RENAME t`],
  [5, `ALTER TABLE t RENAME o; ${table('t')}INSERT INTO t SELECT * FROM o`],
  [5, `CREATE TABLE n AS SELECT * FROM t; ALTER TABLE t REPLACE WITH TABLE n PROPERTIES ('swap' = 'false') FORCE`],
  [7, `-- rows: 7\n${table('n')}INSERT INTO n SELECT * FROM t; ALTER TABLE t REPLACE WITH TABLE n`],
  [undefined, `${table('n')}INSERT INTO n SELECT a, max(b) FROM t GROUP BY a; ALTER TABLE t REPLACE WITH TABLE n`],
  [undefined, `${table('n')}ALTER TABLE t REPLACE WITH TABLE n`],
])('a table of 5 rows has %s after %j', (rows, migration) => {
  expect(schemaOf(`-- rows: 5\n${table('t')}${migration}`).tables.find(({ id }) => id === T).notedRows).toBe(rows);
});

const LISTED = 'PARTITION BY LIST(a) (PARTITION p VALUES IN (0)) DISTRIBUTED BY HASH(a) BUCKETS 2';
const inGroup = (name) => `DISTRIBUTED BY HASH(a) BUCKETS 2 PROPERTIES ("colocate_with" = "${name}")`;
const DYNAMIC = `PARTITION BY RANGE(a) () DISTRIBUTED BY HASH(a) PROPERTIES ("dynamic_partition.time_unit" = "DAY",
  "dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p", "dynamic_partition.buckets" = "32")`;

test.each([
  ['in place', table('t', 'DISTRIBUTED BY HASH(a) BUCKETS AUTO PROPERTIES ("estimate_partition_size" = "9G")')],
  ['in place', `${table('t', 'DISTRIBUTED BY HASH(a) BUCKETS AUTO')}CREATE TABLE u LIKE t`],
  ['in place', `${table('t', DYNAMIC)}${table('v', DYNAMIC)}CREATE TABLE u LIKE t`],
  ['in place', `${table('s')}CREATE TABLE t LIKE s; CREATE TABLE u LIKE t`],
  [
    'in place',
    `${table('s', LISTED)}ALTER TABLE s ADD COLUMN c INT; ALTER TABLE s ADD PARTITION q VALUES IN (1); CREATE TABLE t LIKE s`,
  ],
  ['in place', `${table('t', LISTED)}ALTER TABLE t SET ("colocate_with" = "h"); CREATE TABLE u LIKE t`],
  ['in place', `${table('t', LISTED)}ALTER TABLE t ADD PARTITION q VALUES IN (1) DISTRIBUTED BY HASH(a) BUCKETS 9`],
  [
    'in place',
    `CREATE TABLE t (a INT, c INT) ${LISTED}; ALTER TABLE t ADD PARTITION q VALUES IN (1) DISTRIBUTED BY HASH(a); ALTER TABLE t RENAME COLUMN c b`,
  ],
  ['in place', `${table('t', inGroup('h'))}${table('n', inGroup('h'))}ALTER TABLE t REPLACE WITH TABLE n`],
  [
    'in place',
    'CREATE TABLE t (a INT, b INT)\rPROPERTIES ( -- why\r"colocate_with" = "", -- not\r"_auto_bucket" = "false")',
  ],
  ['by a migration', `${table('t', LISTED)}ALTER TABLE t MODIFY DISTRIBUTION DISTRIBUTED BY HASH(a) BUCKETS 9`],
  ['by a migration', `${table('t')}ALTER TABLE t SET ("replication_num" = "1")`],
  ['by a migration', `${table('t')}ALTER TABLE t SET ("distribution_type" = "random") -- last`],
  [
    'by a migration',
    `${table('t', inGroup('h'))}${table('u', inGroup('h'))}ALTER COLOCATE GROUP h SET ("replication_num" = "2")`,
  ],
  ['by a migration', `${table('t', inGroup('g'))}${table('n', inGroup('g'))}DROP TABLE n`],
])('one layout changes, %s, and nothing else: %j', (way, text) => {
  const layout = { columns: ['b'], buckets: 6, group: 'g' };
  const before = schemaOf(text);
  const written = schemaWithLayouts(before, new Map([[T, layout]])).source.text;
  const after = schemaOf(written);
  expect(written.includes('assert_true') ? 'by a migration' : 'in place').toBe(way);
  expect(written.includes('\n')).toBe(text.includes('\n'));

  const counts = (one) => livePartitions(one).map(({ tablets }) => tablets.length);
  const whole = (schema, key) => [tableScript(schema.catalog, schema.tableAt(key)), counts(schema.tableAt(key))];
  for (const { id } of before.tables) if (id !== T) expect(whole(after, id)).toEqual(whole(before, id));
  const [old, changed] = [before.tableAt(T), after.tableAt(T)];
  expect(layoutOf(after.tables.find(({ id }) => id === T))).toEqual(layout);
  expect(counts(changed)).toEqual(counts(old).map(() => 6));
  expect(changed).toMatchObject({ columns: old.columns, replicaCount: old.replicaCount, isAutoBucketed: false });
  expect(changed.properties.has('estimate_partition_size')).toBe(false);
});
