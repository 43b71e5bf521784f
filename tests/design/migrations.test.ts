// Printed migrations, applied to a schema without a cluster. fixes.test.ts runs them on one.
import { expect, test } from 'vitest';
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import { constraintsOf } from '#compiler/schema/constraints';
import { migrationCautions, migrationStatements, needsRebuild } from '#compiler/schema/migration';
import { effectiveBucketCount, livePartitions } from '#compiler/schema/model';
import { isDynamicOn } from '#compiler/schema/partition-rule';
import { runCheck } from '#design/check/check';
import { readWorkload } from '#design/workload/workload';
import { range } from '#shared/collections';
import { Dice } from '../support/dice.ts';

const schemaOf = (sql) => new OfflineSchema({ backendCount: 3, database: 'db', onGap: () => {} }).run(sql);
const DAILY = `"dynamic_partition.time_unit" = "DAY", "dynamic_partition.end" = "3", "dynamic_partition.prefix" = "p"`;

/** Buckets table `t` by its second column, and applies the statements. */
function migrate(sql, change = {}) {
  const schema = schemaOf(sql);
  const changes = [{ table: schema.table('t'), bucketColumns: [1], bucketCount: 6, group: 'g', rows: 0, ...change }];
  const statements = migrationStatements(schema.state, changes);
  for (const statement of statements) expect(statement).not.toMatch(/[\r\n]/);
  schema.run(statements.join('\n'));
  const inserts = statements.filter((statement) => statement.startsWith('INSERT'));
  return { schema, statements, inserts, cautions: migrationCautions(changes) };
}

const daily = (more = '', partitions = '') =>
  `CREATE TABLE t (d DATE, k INT) PARTITION BY RANGE(d) (${partitions}) DISTRIBUTED BY HASH(d) BUCKETS 4 PROPERTIES (${DAILY}${more})`;

function randomCase(dice) {
  const shapeOf = () => ({ width: dice.between(1, 2), bucketCount: dice.pick([2, 3]) });
  const groups = ['g', 'h', 'g_new', '__global__x'];
  const layoutIn = (shapes) => {
    const group = dice.pick([...groups, undefined]);
    const { width, bucketCount } = shapes.get(group) ?? { ...shapeOf(), width: dice.between(0, 2) };
    return {
      group,
      bucketCount,
      bucketColumns: dice
        .pick([
          [0, 1],
          [0, 1],
          [1, 0],
        ])
        .slice(0, width),
    };
  };
  const before = new Map(groups.map((group) => [group, shapeOf()]));
  const after = new Map(groups.map((group) => [group, dice.chance(0.5) ? before.get(group) : shapeOf()]));
  const names = ['a', 'b', 'c', 'a_new', 'b_old', `${'x'.repeat(62)}_1`, `${'x'.repeat(62)}_2`];
  const definitions = names.map((name) => {
    const { group, bucketCount, bucketColumns } = layoutIn(before);
    const method = bucketColumns.length > 0 ? `HASH(${bucketColumns.map((at) => ['k', 'j'][at])})` : 'RANDOM';
    const [partitions, ...properties] = dice.pick([
      [''],
      ['PARTITION BY RANGE(d) (FROM ("2024-01-01") TO ("2024-01-04") INTERVAL 1 DAY)'],
      [
        'PARTITION BY RANGE(d) ()',
        DAILY,
        `"dynamic_partition.start" = "-2", "dynamic_partition.buckets" = "${bucketCount}"`,
      ],
      ['AUTO PARTITION BY RANGE(date_trunc(d, "month")) ()', '"partition.retention_count" = "2"'],
    ]);
    const buckets = group === undefined && dice.chance(0.3) ? dice.pick(['AUTO', 5]) : bucketCount;
    return `CREATE TABLE ${name} (k INT, j INT, d DATE NOT NULL) ${partitions} DISTRIBUTED BY ${method} BUCKETS ${buckets}
      PROPERTIES (${[...properties, `"colocate_with" = "${group ?? ''}"`]});`;
  });
  const dropped = dice.chance(0.3) ? names.splice(2, 1) : [];
  const schema = schemaOf([...definitions, ...dropped.map((name) => `DROP TABLE ${name};`)].join('\n'));
  const changes = names.flatMap((name) => {
    const table = schema.table(name);
    const group = schema.state.groupOf(table)?.name;
    const mayStay = before.get(group) === after.get(group);
    return mayStay && dice.chance(0.3) ? [] : { table, rows: dice.pick([10, 1e9]), ...layoutIn(after) };
  });
  return { schema, names, changes };
}

test('any set of changes gives exactly those layouts, and keeps every old table', () => {
  for (const seed of range(40)) {
    const { schema, names, changes } = randomCase(new Dice(seed));
    const { state } = schema;
    const layoutOf = (table) => ({
      bucketColumns: table.bucketColumns,
      counts: [
        ...new Set([
          table.bucketCount,
          effectiveBucketCount(table),
          ...livePartitions(table).map(({ tablets }) => tablets.length),
        ]),
      ],
      isAutoBucketed: table.isAutoBucketed,
      group: state.groupOf(table)?.name,
    });
    const wanted = new Map(names.map((name) => [name, layoutOf(schema.table(name))]));
    for (const { table, bucketColumns, bucketCount, group } of changes)
      wanted.set(table.name, { bucketColumns, counts: [bucketCount], isAutoBucketed: false, group });

    schema.run(migrationStatements(state, changes).join('\n'));
    expect(new Map(names.map((name) => [name, layoutOf(schema.table(name))])), `seed ${seed}`).toEqual(wanted);
    for (const change of changes) {
      const old = state.tables.get(change.table.id);
      expect(old.droppedAtMs).toBeUndefined();
      expect(old.name !== change.table.name, `seed ${seed}`).toBe(needsRebuild(change));
      if (!needsRebuild(change)) continue;
      expect([old.groupId, isDynamicOn(old), old.name.length <= 64]).toEqual([undefined, false, true]);
      expect(old.properties.get('partition.retention_count')).not.toBe('2');
      expect(schema.table(change.table.name).partitionRule?.assumedCount).toBe(
        change.table.partitionRule?.assumedCount,
      );
    }
  }
});

test('a group cannot change its shape under a table that stays', () => {
  const grouped = (name) =>
    `CREATE TABLE ${name} (k INT, j INT) DISTRIBUTED BY HASH(k) BUCKETS 4 PROPERTIES ("colocate_with" = "g");`;
  expect(() => migrate(grouped('t') + grouped('u'))).toThrow('while u keeps the present one');
});

test("a table whose rule has the group's bucket count is not copied", () => {
  const { statements, schema } = migrate(daily(', "dynamic_partition.buckets" = "6"'), { bucketColumns: [0] });
  expect(statements).toHaveLength(2);
  expect(schema.state.groupOf(schema.table('t')).sequence).toHaveLength(6);
});

test.each([
  ['a start', ', "dynamic_partition.start" = "-30"', '', 30, []],
  [
    'a start and less history',
    ', "dynamic_partition.start" = "-30", "dynamic_partition.history_partition_num" = "2"',
    '',
    30,
    [],
  ],
  ['no start', '', '', 497, [/last 497 days/]],
  ['more than Doris makes at once', ', "dynamic_partition.start" = "-1095"', '', 1095, [/at least 1098/]],
  [
    'listed partitions',
    '',
    range(1, 7).map((day) => `PARTITION p2024010${day} VALUES LESS THAN ("2024-01-0${day + 1}")`),
    14,
    [],
  ],
  [
    'listed partitions and a distant start',
    ', "dynamic_partition.start" = "-730"',
    range(1, 7).map((day) => `PARTITION p2024010${day} VALUES LESS THAN ("2024-01-0${day + 1}")`),
    14,
    [],
  ],
])('the copy of a dynamic table with %s gets its history', (_, properties, partitions, count, expected) => {
  const { statements, cautions, schema } = migrate(daily(properties, partitions));
  expect(statements[0]).toContain('create_history_partition" = "true"');
  expect(statements[0]).toContain(`history_partition_num" = "${count}"`);
  expect(cautions).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect(schema.table('t').properties.get('dynamic_partition.create_history_partition')).toBe('false');
});

test('a large table is copied in a few runs of partitions, which leave no value out', () => {
  const { inserts } = migrate('CREATE TABLE t (n INT, k INT) PARTITION BY RANGE(n) (FROM (0) TO (1200) INTERVAL 1)', {
    rows: 1e11,
  });
  expect(inserts.map((sql) => sql.split('WHERE ')[1])).toEqual([
    '`n` < 100 OR `n` IS NULL;',
    ...range(1, 11).map((run) => `\`n\` >= ${run}00 AND \`n\` < ${run + 1}00;`),
    '`n` >= 1100;',
  ]);
  const listed = `CREATE TABLE t (s VARCHAR(9) NOT NULL, k INT) PARTITION BY LIST(s) (PARTITION a VALUES IN ("it's"), PARTITION b VALUES IN ("a"))`;
  expect(migrate(listed, { rows: 1e9 }).inserts.map((sql) => sql.split('WHERE ')[1])).toEqual([
    "`s` < 'it\\'s';",
    "`s` >= 'it\\'s';",
  ]);
  const { statements } = migrate(daily(', "dynamic_partition.start" = "-20"'), { rows: 1e8 });
  expect(statements.slice(2, 5)).toEqual([
    "SET @colo_present = date_trunc(now(), 'day');",
    expect.stringContaining('`d` < date_sub(@colo_present, INTERVAL 10 DAY) OR'),
    expect.stringContaining('`d` >= date_sub(@colo_present, INTERVAL 10 DAY);'),
  ]);
});

test('so is one whose partitions are not listed, by its stated bounds or by the clock', () => {
  const conditionsOf = (sql) => migrate(sql, { rows: 1e8 }).inserts.map((insert) => insert.split('WHERE ')[1]);
  const automatic = (type, clause, min, max) =>
    `CREATE TABLE t (p ${type} NOT NULL, k INT) AUTO PARTITION BY ${clause} ();
    ALTER TABLE t MODIFY COLUMN p SET STATS ('row_count' = '1', 'ndv' = '1', 'min_value' = '${min}', 'max_value' = '${max}')`;
  expect(conditionsOf(automatic('INT', 'LIST(p)', 1, 100))).toEqual(['`p` < 51;', '`p` >= 51;']);
  expect(conditionsOf(automatic('DATE', "RANGE(date_trunc(p, 'day'))", '2020-01-01', '2020-01-10'))).toEqual([
    "`p` < '2020-01-06';",
    "`p` >= '2020-01-06';",
  ]);
  expect(conditionsOf(daily(', "dynamic_partition.start" = "-20"').replace('d DATE', 'd INT'))[1]).toBe(
    "`d` >= CAST(date_format(date_sub(@colo_present, INTERVAL 10 DAY), '%Y%m%d') AS BIGINT);",
  );
});

test('a generated column is left to Doris, and a hidden sequence is copied', () => {
  const { inserts } = migrate(
    `CREATE TABLE t (k INT, j INT, g INT AS (k -- twice\n * 2) NOT NULL) UNIQUE KEY(k, j) DISTRIBUTED BY HASH(k) PROPERTIES ("function_column.sequence_type" = "date")`,
  );
  const columns = '`k`, `j`, `__DORIS_SEQUENCE_COL__`';
  expect(inserts).toEqual([
    `INSERT INTO \`db\`.\`t_new\` (${columns}) SELECT ${columns} FROM \`db\`.\`t\`;`,
    expect.stringMatching(/`__DORIS_DELETE_SIGN__` = 1;$/),
  ]);
});

test('AUTO_INCREMENT goes on above the copied ids, also in a second migration', () => {
  const startAfter = (start) => migrate(`CREATE TABLE t (id BIGINT NOT NULL AUTO_INCREMENT(${start}), k INT)`);
  const { schema, statements, cautions } = startAfter(1);
  expect(schema.table('t').columns[0].autoIncrementFrom).toBe(10n ** 12n);
  expect(statements.join()).toMatch(/assert_true\(coalesce\(b.m1, 0\) < 1000000000000,.*max\(`id`\) m1/);
  expect(cautions).toEqual(['new values of t.id will start at 1000000000000']);
  expect(startAfter(10 ** 12).schema.table('t').columns[0].autoIncrementFrom).toBe(2n * 10n ** 12n);
});

test('rollups, views and constraints are on the new table, and foreign keys refer to it', () => {
  const { schema, statements } = migrate(`
    CREATE TABLE t (k INT, j INT, d DATE, users BITMAP) DISTRIBUTED BY HASH(k) BUCKETS AUTO ROLLUP (t_new (j, k)) PROPERTIES ("estimate_partition_size" = "2G");
    CREATE MATERIALIZED VIEW v AS SELECT extract(year FROM d) y, -- by year
      count(k) n FROM t GROUP BY 1;
    CREATE TABLE u (k INT);
    ALTER TABLE t ADD CONSTRAINT pk PRIMARY KEY (k);
    ALTER TABLE u ADD CONSTRAINT fk FOREIGN KEY (k) REFERENCES t (k);
    CREATE DATABASE other; USE other; USE db`);
  const t = schema.table('t');
  expect(t.rollups.map(({ name }) => name)).toEqual(['t_new', 'v']);
  expect([...t.properties.keys()]).toEqual([]);
  expect(t.constraints).toMatchObject([{ name: 'pk' }]);
  expect(constraintsOf(schema.state, schema.table('u'))).toMatchObject([{ name: 'fk', referencedTableId: t.id }]);
  expect(statements.at(-1)).toContain('AS SELECT extract(year FROM d) y, count(k) n FROM `db`.`t` GROUP BY 1;');
});

test('an asynchronous view is replaced by a view', () => {
  const { schema, inserts, cautions } = migrate(
    'CREATE TABLE u (k INT, j INT); CREATE MATERIALIZED VIEW t REFRESH ON COMMIT DISTRIBUTED BY HASH(k) BUCKETS 2 AS SELECT k, j FROM u',
  );
  expect(inserts).toEqual([]);
  expect(schema.table('t')).toMatchObject({ bucketColumns: [1], viewSource: { refresh: { trigger: 'ON COMMIT' } } });
  expect(schema.table('t_old').viewSource.refresh.trigger).toBe('ON MANUAL');
  expect(cautions).toEqual([expect.stringContaining('in the background')]);
});

test.each([
  ['BUCKETS 16', 'BUCKETS 32', /^put b .*; rebuild a .*with 32 buckets in place of 16/],
  ['BUCKETS AUTO', 'BUCKETS 32', /^put b .*; rebuild a .*with 32 buckets in place of BUCKETS AUTO/],
  ['BUCKETS AUTO', 'BUCKETS AUTO', /^rebuild b .*with 24 buckets in place of BUCKETS AUTO.*; rebuild a .*with 24/],
  ['BUCKETS 16', 'BUCKETS 2048', /^leave the join .*2048 buckets would give a 409,600 tablets/],
])(
  'the fix for a partitioned table with %s and a huge one with %s names the count',
  async (first, second, expected) => {
    const text = `-- rows: 1M
    CREATE TABLE a (k INT, n INT) PARTITION BY RANGE(n) (FROM (0) TO (200) INTERVAL 1) DISTRIBUTED BY HASH(k) ${first};
    -- rows: 50 billion
    CREATE TABLE b (k INT) DISTRIBUTED BY HASH(k) ${second};
    -- expect: colocate
    SELECT 1 FROM a JOIN b USING (k)`;
    const { queries } = await runCheck(
      readWorkload({ schema: { name: 's.sql', text }, queries: 'schema', queriesName: 's.sql' }),
    );
    expect(queries[0].joins[0].fix.advice).toMatch(expected);
  },
);
