// What the design tools make of production's facts alone: keys that follow the partitions, hot keys, and replicas.
import { describe, expect, test } from 'vitest';
import { adviceFrom } from '#design/advise/advice';
import { advise } from '#design/advise/advisor';
import { runCheck } from '#design/check/check';
import { readWorkload } from '#design/workload/workload';

/** The last statement is the query. */
function workloadOf(text) {
  const at = text.lastIndexOf(';', text.length - 2) + 1;
  const [schema, query] = [text.slice(0, at), text.slice(at)].map((part) => ({ name: 's.sql', text: part }));
  return readWorkload({ schema, queries: [query], queriesName: 's.sql', backendCount: 20 });
}
const adviceOn = async (text) => adviceFrom(await advise(workloadOf(text)));
const checked = (text) => runCheck(workloadOf(text));
const fixOf = async (text) => (await checked(text)).queries[0].joins[0].fix;
const stated = (table, column, figures) =>
  `ALTER TABLE ${table} MODIFY COLUMN ${column} SET STATS (${Object.entries({ row_count: 2e10, ...figures }).map(([key, value]) => `'${key}' = '${value}'`)});`;

describe('a key beside the partition column', () => {
  const readings = (definition, [min_value, max_value], key) => `-- bytes: 2000 GB
    CREATE TABLE readings (ts DATETIME NOT NULL, device BIGINT, other ${definition}, v DOUBLE) DUPLICATE KEY(ts, device)
    AUTO PARTITION BY RANGE(date_trunc(ts, 'day')) () DISTRIBUTED BY HASH(${key}) BUCKETS 20;
    ${stated('readings', 'ts', { ndv: 9e7, min_value: '2017-01-01', max_value: '2026-12-31' })}
    ${stated('readings', 'device', { ndv: 1e7 })}
    ${stated('readings', 'other', { ndv: 3652, min_value, max_value })}
    -- weight: 100
    SELECT other, v - avg(v) OVER (PARTITION BY other) FROM readings;`;
  const SAME_DAYS = ['2017-01-01', '2026-12-31'];

  test.each([
    ['DATE AS (to_date(ts))', SAME_DAYS, /has a key with too few values: \(other\) has 1 in each partition/],
    ['DATE', SAME_DAYS, /may have a key with too few values.*if other moves with the partition column ts/],
    ['INT', [20170101, 20261231], /may have a key with too few values/],
    ['VARCHAR(10)', SAME_DAYS, /may have a key with too few values/],
  ])('is not advised, and is warned of, if it is %s over the same days', async (definition, bounds, warning) => {
    expect((await adviceOn(readings(definition, bounds, 'device'))).changed).toBe(false);
    const { findings } = await checked(readings(definition, bounds, 'other'));
    expect(findings.map(({ message }) => message)).toEqual([expect.stringMatching(warning)]);
  });

  test('is not given up on that suspicion alone', async () => {
    expect((await adviceOn(readings('DATE', SAME_DAYS, 'other'))).tables[0].after.columns).toEqual(['other']);
  });

  test.each([
    ['DATE', ['1990-01-01', '1999-12-31']],
    ['INT', [1, 3652]],
  ])('is advised if it is %s over other values', async (definition, bounds) => {
    expect((await adviceOn(readings(definition, bounds, 'device'))).tables[0].after.columns).toEqual(['other']);
  });
});

const pair = ({ events = 'HASH(id) BUCKETS 40', users = 'HASH(k) BUCKETS 40', more = '' }) => `-- rows: 20B
  -- bytes: 400 GB
  CREATE TABLE events (id BIGINT, k BIGINT) DISTRIBUTED BY ${events};
  -- rows: 2B
  -- bytes: 100 GB
  CREATE TABLE users (k BIGINT, name STRING) DISTRIBUTED BY ${users};
  ${more}
  -- weight: 1000
  SELECT max(name), max(id) FROM events LEFT JOIN users USING (k);`;

test.each([
  [{ num_nulls: 7e9 }, /^leave the join .*NULL in that key has 35% of the rows of events/, false],
  [{ hot_values: '1 :0.3' }, /^leave the join .*one value in that key has 30% of the rows of events/, false],
  [{ hot_values: '1 :0.02' }, /rebuild events .*has 2% of the rows .*may be better left as it is/, true],
  [{ hot_values: '1 :0.001' }, /rebuild events [^;]*$/, true],
])('the fix for a key with %o says what that does to its buckets', async (figures, advice, hasStatements) => {
  const fix = await fixOf(pair({ more: stated('events', 'k', { ndv: 2e9, ...figures }) }));
  expect([fix.advice, fix.statements.length > 0]).toEqual([expect.stringMatching(advice), hasStatements]);
});

test('replicas that keep two tables apart are named by the advice, and priced by the fix', async () => {
  const text = pair({
    events: 'HASH(k) BUCKETS 40',
    users: 'HASH(k) BUCKETS 40 PROPERTIES ("replication_num" = "2")',
  }).replace('BUCKETS 40;', 'BUCKETS 40 PROPERTIES ("replication_num" = "3");');
  expect((await adviceOn(text)).beyondLayout).toEqual([expect.stringContaining('differ in their replicas (3 and 2)')]);
  expect(await fixOf(text)).toMatchObject({
    advice: expect.stringContaining("the group's replica count of 3 in place of 2"),
    rewrites: { bytes: 3 * 100 * 2 ** 30 },
  });
});

test('a fix says when it moves a table to backends of another tag', async () => {
  const on = (tag) => `HASH(k) BUCKETS 40 PROPERTIES ("replication_allocation" = "tag.location.${tag}: 3")`;
  expect((await fixOf(pair({ events: on('hot'), users: on('cold') }))).advice).toContain(
    '(tag.location.hot: 3) in place of its own (tag.location.cold: 3)',
  );
});

test('advise and check give BUCKETS AUTO the same count', async () => {
  const text = `-- rows: 1B\n-- bytes: 300 GB
    CREATE TABLE t (d DATE NOT NULL, k INT) AUTO PARTITION BY RANGE(date_trunc(d, 'day')) () DISTRIBUTED BY HASH(k) BUCKETS AUTO;
    SELECT max(k) FROM t;`;
  expect([(await adviceOn(text)).tables[0].before.buckets, (await checked(text)).tables[0].size.buckets]).toEqual([
    2, 2,
  ]);
});

test('a DELETE with a subquery is as colocated as the same SELECT, and needs a UNIQUE table in Doris', async () => {
  const text = (model) =>
    ['users', 'erased']
      .map(
        (name) => `-- rows: 1B
    CREATE TABLE ${name} (k BIGINT, v INT) ${model} KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 40 PROPERTIES ("colocate_with" = "g");`,
      )
      .join('\n')
      .concat('\nDELETE FROM users WHERE k IN (SELECT k FROM erased);');
  expect((await checked(text('UNIQUE'))).queries[0].joins).toMatchObject([{ strategy: 'COLOCATE' }]);
  expect((await checked(text('DUPLICATE'))).findings).toContainEqual(
    expect.objectContaining({
      message: expect.stringContaining('only the DELETE of a UNIQUE table can have a subquery'),
    }),
  );
});

test('a rule that makes more partitions at once than Doris allows is a finding', async () => {
  const { findings } =
    await checked(`CREATE TABLE t (d DATE) PARTITION BY RANGE(d) () DISTRIBUTED BY RANDOM PROPERTIES (
    "dynamic_partition.time_unit" = "DAY", "dynamic_partition.prefix" = "p", "dynamic_partition.end" = "3",
    "dynamic_partition.start" = "-1000", "dynamic_partition.create_history_partition" = "true");
    SELECT d FROM t;`);
  expect(findings[0].message).toMatch(/Doris would refuse.*1003 partitions at once/);
});

test.each([
  "date(ts) = '2026-03-05'",
  "date_trunc(ts, 'day') = '2026-03-05'",
  "date_format(ts, '%Y%m%d') = '20260305'",
  "ts > '2026-03-04 23:59:59.5' AND ts < '2026-03-05 23:59:59.5'",
])('a filter by %s reads one day', async (filter) => {
  const bytesOf = async (condition) => {
    const { queries } = await checked(`CREATE TABLE t (ts DATETIME NOT NULL, k BIGINT, v BIGINT)
      PARTITION BY RANGE(ts) (FROM ('2026-01-01') TO ('2027-01-01') INTERVAL 1 DAY) DISTRIBUTED BY HASH(k) BUCKETS 20;
      ${stated('t', 'ts', { ndv: 3e7, min_value: '2026-01-01', max_value: '2027-01-01' })}
      SELECT sum(k) OVER (PARTITION BY v) FROM t WHERE ${condition};`);
    return queries[0].forecast.shuffleBytes;
  };
  expect((await bytesOf(filter)) / (await bytesOf("ts >= '2026-03-05' AND ts < '2026-03-06'"))).toBeCloseTo(1, 3);
});

test('a limit above an outer join, or a top-N of a few groups, is no reason for a rebuild', async () => {
  const tables = pair({ more: stated('events', 'k', { ndv: 200 }) }).replace(/SELECT.*/s, '');
  for (const query of [
    'SELECT name, id FROM events LEFT JOIN users USING (k) ORDER BY id LIMIT 10',
    'SELECT name, id FROM events LEFT JOIN users USING (k) LIMIT 10',
    'SELECT id FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY id) <= 3',
  ])
    expect((await checked(`${tables} ${query};`)).queries[0].forecast.shuffleBytes, query).toBeLessThan(1e6);
});

test.each(['CHAR(1)', 'VARCHAR(2)', 'DECIMAL(1, 0)'])('a %s is not taken for a key of many values', async (type) => {
  expect(
    (
      await adviceOn(
        pair({ users: 'HASH(name) BUCKETS 40' })
          .replaceAll('k BIGINT', `k ${type}`)
          .replace('name STRING', 'name BIGINT'),
      )
    ).changed,
  ).toBe(false);
});

test('a small table that no query reads leaves a group that grows, and the advice says what that costs', async () => {
  const group = 'DISTRIBUTED BY HASH(k) BUCKETS 4 PROPERTIES ("colocate_with" = "g")';
  const { tables, tradedAway } = await adviceOn(`-- rows: 20B\n-- bytes: 2000 GB
    CREATE TABLE large (k BIGINT) ${group};
    -- rows: 1M\n-- bytes: 20 MB
    CREATE TABLE tiny (k BIGINT, d DATE) PARTITION BY RANGE(d) (FROM ('2026-01-01') TO ('2027-01-01') INTERVAL 1 DAY) ${group};
    SELECT max(k) FROM large;`);
  expect(tables.map(({ after }) => [after.buckets > 200, after.group])).toEqual([
    [true, 'g'],
    [false, undefined],
  ]);
  expect(tradedAway).toEqual([expect.stringContaining('group g is split into (large) and (tiny)')]);
});
