// Statistics, constraints and the choice of planner on a running cluster, and `colo check --against` it.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../../dist/client/src/index.js';
import { useCluster } from '../support/cluster.ts';
import { flagsOf, writeInputs } from '../support/design.ts';
import { colo } from '../support/processes.ts';

const cluster = useCluster();
const tableIn = (name, group) =>
  `CREATE TABLE ${name} (id INT NOT NULL, city VARCHAR(9) NOT NULL, n INT) DISTRIBUTED BY HASH(id, city) BUCKETS 3
  PROPERTIES ("colocate_with" = "${group}");`;
const JOIN = 'SELECT count(*) FROM a JOIN b USING (id, city)';
let db;

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(tableIn('a', 'g'), tableIn('b', 'g'));
  await db.run("INSERT INTO a VALUES (1, 'x', 5), (2, 'x', NULL), (3, 'yy', 7)", 'INSERT INTO b SELECT * FROM a');
});

test("Colo's EXPLAIN notes a join that Doris would treat differently, and the cluster runs either plan", async () => {
  const filtered = `${JOIN} WHERE a.city = 'x'`;
  expect(await db.explain(JOIN)).not.toContain('in Doris');
  expect(await db.explain(filtered)).toMatch(/COLOCATE.*in Doris: BROADCAST, because a filter fixes \w\.city/s);
  expect([await db.value(filtered), (await db.counters()).shuffle_bytes]).toEqual(['2', 0]);
  await db.run("SET colo_planner = 'doris'");
  expect(await db.value(filtered)).toBe('2');
  expect((await db.counters()).shuffle_bytes).toBeGreaterThan(0);
  expect((await db.lines(`EXPLAIN SHAPE PLAN ${filtered}`)).join('\n')).toMatch(/^-+hashJoin\[INNER_JOIN broadcast]/m);
  await db.run('SET colo_planner = DEFAULT');
});

test('colo check --against passes on the same layout, and fails on another', async () => {
  const against = `127.0.0.1:${cluster.ports.queryPort}`;
  const check = (group, flags) => {
    const inputs = writeInputs({ 'schema.sql': tableIn('a', 'g') + tableIn('b', group), 'queries.sql': JOIN });
    return colo(['check', ...flagsOf({ ...inputs, against, ...flags })]);
  };
  const database = db.name;
  expect(await check('g', { database })).toMatchObject({ status: 0, stdout: expect.stringContaining('plan agrees') });
  expect(await check('h', { database })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('only the server joins a and b in place'),
  });
  expect(await check('g')).toMatchObject({ status: 1, stdout: expect.stringContaining('--database') });
});

test('statistics and constraints outlast a restart, and injected figures win until they are dropped', async () => {
  const figures = async (column) =>
    (await db.query(`SHOW COLUMN STATS a (${column})`)).map((row) =>
      [row.count, row.ndv, row.num_null, row.min, row.max].join(' '),
    );
  await db.run(
    `ANALYZE DATABASE ${db.name} WITH SYNC`,
    "ALTER TABLE a MODIFY COLUMN id SET STATS ('row_count' = '9000', 'ndv' = '800', 'min_value' = '1', 'max_value' = '900')",
    'ALTER TABLE a ADD CONSTRAINT pk PRIMARY KEY (id)',
    'ALTER TABLE b ADD CONSTRAINT fk FOREIGN KEY (id) REFERENCES a (id)',
  );
  // The first start replays the journal, and the second reads what that one has saved.
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    await cluster.restartFrontend(signal);
    db = await cluster.connect(db.name);
    expect([await figures('id'), await figures('n'), await figures('city')].flat()).toEqual([
      '9000.0 800.0 0.0 1 900',
      '3.0 2.0 1.0 5 7',
      "3.0 2.0 0.0 'x' 'yy'",
    ]);
    expect(await db.query('SHOW TABLE STATS a')).toMatchObject([{ row_count: '9000', user_inject: 'true' }]);
    expect(await db.query('SHOW CONSTRAINTS FROM b')).toMatchObject([{ Name: 'fk', Type: 'FOREIGN KEY' }]);
  }
  await db.run('DROP STATS a');
  expect([await figures('id'), (await db.query('SHOW TABLE STATS a'))[0].row_count]).toEqual([[], '3']);
  expect((await db.error("ALTER TABLE a MODIFY COLUMN id SET STATS ('ndv' = '1')")).message).toContain('row_count');
});

test("a cluster can start with Doris's planner as its default", async () => {
  await expect(startCluster({ planner: 'other' })).rejects.toThrow('must be colo or doris');
  const own = await startCluster({ backends: 1, planner: 'doris' });
  onTestFinished(() => own.stop());
  expect(await own.query('SELECT @@colo_planner AS planner')).toEqual([{ planner: 'doris' }]);
});
