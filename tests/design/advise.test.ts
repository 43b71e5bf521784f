import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { range, sumOf } from '#shared/collections';
import { adviceFrom } from '../../dist/design/src/advise/advice.js';
import { advise as findAdvice, searchSpaceOf } from '../../dist/design/src/advise/advisor.js';
import { solve } from '../../dist/design/src/advise/search.js';
import { runCheck } from '../../dist/design/src/check/check.js';
import { table, useCluster } from '../support/cluster.ts';
import { csv, flagsOf, inputsOn, randomWorkload, writeInputs } from '../support/design.ts';
import { colo, temporaryDir } from '../support/processes.ts';

const cluster = useCluster();
const example = (path) => fileURLToPath(new URL(`../../examples/${path}`, import.meta.url));

async function adviseOn(options) {
  const [workload, measuring] = inputsOn(cluster, options);
  const outcome = await findAdvice(workload, { cluster: measuring });
  const advice = adviceFrom(outcome);
  const layouts = Object.fromEntries(advice.tables.map(({ name, after }) => [name, after]));
  return { ...advice, layouts, text: outcome.after.workload.schema.source.text };
}
const advise = (files, flags) => adviseOn({ ...writeInputs(files), ...flags });

const COLUMNS = 'id INT, x INT, y INT';
const ROWS = csv('id,x,y', 3000, (row) => [row, (row * 7) % 3000, (row * 11) % 3000]);
const dataFor = (names, rows = ROWS) => Object.fromEntries(names.map((name) => [`data/${name}.csv`, rows]));

test("the shop's mistake fails the check, and the advised schema passes it", async () => {
  const data = temporaryDir();
  execFileSync(process.execPath, [example('shop/make-data.js'), data]);
  const options = { schema: example('shop/schema.sql'), queries: example('shop/queries.sql'), data };
  expect((await runCheck(...inputsOn(cluster, options))).ok).toBe(false);
  const out = join(temporaryDir(), 'advised.sql');
  const { status, stdout } = await colo(['advise', ...flagsOf({ ...options, out })]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/Traded away:\n.*reads every bucket of order_items.*Measured.*% less/s);
  expect(readFileSync(out, 'utf8')).toBe(
    readFileSync(options.schema, 'utf8').replace('HASH(item_id)', 'HASH(order_id)'),
  );
  expect(await runCheck(...inputsOn(cluster, { ...options, schema: out }))).toMatchObject({ ok: true, findings: [] });
});

test("Doris's own DDL is kept to the letter, with what Colo cannot run", async () => {
  const schema = (users, events, group = '') =>
    `\uFEFF-- 用户\nCREATE DATABASE IF NOT EXISTS \`web\`;\nUSE web;\nDROP TABLE IF EXISTS users;\n-- rows: 200M
CREATE TABLE \`users\` (\`uid\` bigint(20) NOT NULL COMMENT "it's; here", \`seen\` datetime) ENGINE=OLAP
UNIQUE KEY(\`uid\`) COMMENT 'OLAP'
DISTRIBUTED BY HASH(\`uid\`) BUCKETS ${users}
PROPERTIES (\n"replication_num" = "5",\n"function_column.sequence_col" = "seen"${group}\n);
-- rows: 900M
CREATE TABLE web.events (\`day\` date, \`uid\` bigint) DUPLICATE KEY(\`day\`)
PARTITION BY RANGE(\`day\`) ()
DISTRIBUTED BY ${events} BUCKETS 48
PROPERTIES (\n"replication_allocation" = "tag.location.default: 5",\n"dynamic_partition.time_unit" = "DAY"${group}\n);`.replaceAll(
      '\n',
      '\r\n',
    );
  const options = writeInputs({
    'schema.sql': schema('AUTO', 'RANDOM'),
    'queries.sql': 'SELECT max(seen) FROM events JOIN users USING (uid)',
  });
  const out = join(temporaryDir(), 'advised.sql');
  const { status, stdout } = await colo(['advise', ...flagsOf({ ...options, out, backends: 2 })]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/has 5 replicas, which 2 backends could not hold.*figures are estimates/s);
  expect(readFileSync(out, 'utf8')).toBe(schema(48, 'HASH(`uid`)', ',\n"colocate_with" = "by_uid"'));

  const { data } = writeInputs({
    'data/users.csv': 'uid,seen\n1,2020-01-01',
    'data/events.csv': 'day,uid\n2020-01-01,1',
  });
  const { findings, queries } = await runCheck(...inputsOn(cluster, { ...options, data }));
  expect(findings.map(({ message }) => message).join()).toMatch(/3 of its 5 replicas.*2 fixed partitions/);
  expect(queries).toMatchObject([{ answersEqual: true }]);
});

test('weights decide between two joins, and the loser is listed as traded away', async () => {
  const files = (weight) => ({
    'schema.sql': [table('a', COLUMNS, { by: 'x', group: 'g' }), table('b', COLUMNS, { group: 'g' })].join(';'),
    'queries.sql': `-- expect: colocate\nSELECT count(*) FROM a JOIN b ON a.x = b.id;
      -- weight: ${weight}\nSELECT count(*) FROM a JOIN b ON a.y = b.id`,
    ...dataFor(['a', 'b']),
  });
  const light = files(0.1);
  expect(await advise(light)).toMatchObject({ changed: false, text: light['schema.sql'], tradedAway: [] });
  const heavy = await advise(files(10));
  expect(heavy.layouts.a).toMatchObject({ columns: ['y'], group: 'g' });
  expect(heavy.queries[1].after.shuffleBytes).toBe(0);
  expect(heavy.tradedAway).toEqual([expect.stringMatching(/:2 moves .* up from 0 B.*does not meet its expect/)]);
});

test('a skewed key and a single bucket are no answer, even where they move nothing', async () => {
  const advice = await advise({
    'schema.sql': ['a', 'b'].map((name) => table(name, COLUMNS, { by: 'x', buckets: 1, group: 'g' })).join(';'),
    'queries.sql': 'SELECT count(*) FROM a JOIN b USING (x) WHERE b.y = 1',
    ...dataFor(
      ['a', 'b'],
      csv('id,x,y', 3000, (row) => [row, row % 2 ? 0 : row, row % 900]),
    ),
  });
  expect(advice.shuffleBytes.before).toBe(0);
  for (const { columns, buckets, largestOverMean } of Object.values(advice.layouts))
    expect([columns, buckets >= 3, largestOverMean < 1.5]).toEqual([['id'], true, true]);
  expect(advice.refusedKeys).toContain('a(x), the present key: skewed (the key 0 has 50% of the rows)');
});

test('a composite key is chosen where no single column spreads, in the same order on both sides', async () => {
  const cellsOf = (row) => [row % 20, Math.floor(row / 20) % 20];
  const { layouts, shuffleBytes } = await advise({
    'schema.sql': 'CREATE TABLE one.a (x INT, y INT); CREATE TABLE two.b (y INT, x INT)',
    'queries.sql': 'SELECT count(*) FROM one.a JOIN two.b ON a.x = b.x AND a.y = b.y',
    ...dataFor(['a', 'b'], csv('x,y', 2000, cellsOf)),
  });
  expect(layouts.a).toMatchObject({ columns: layouts.b.columns, group: expect.stringMatching(/^__global__/) });
  expect([layouts.a.columns.toSorted(), shuffleBytes.after]).toEqual([['x', 'y'], 0]);
});

test('BUCKETS AUTO becomes a count that suits the size, but only in a group', async () => {
  const { layouts, text } = await advise({
    'schema.sql': ['a', 'b', 'c']
      .map((name) => `-- rows: 1 billion\n${table(name, COLUMNS, { buckets: 'AUTO' })};\n`)
      .join(''),
    'queries.sql': 'SELECT count(*) FROM a JOIN b USING (id); SELECT count(*) FROM c',
  });
  expect([layouts.a.buckets, layouts.b.buckets, text.match(/AUTO/g).length]).toEqual([21, 21, 1]);
});

test.each([
  ['a UNIQUE table keeps to its key', table('b', COLUMNS, { clauses: 'UNIQUE KEY(id)' }), ['id']],
  ['a DOUBLE is no bucket column', table('b', 'id INT, x DOUBLE'), ['id']],
  ['two types share no group', table('b', 'id INT, x BIGINT'), expect.anything()],
  ['two replica counts share no group', table('b', COLUMNS, { replicas: 2 }), expect.anything()],
])('%s', async (_, ddl, columns) => {
  const { layouts } = await advise({
    'schema.sql': `${table('a', COLUMNS)}; ${ddl}`,
    'queries.sql': 'SELECT count(*) FROM a JOIN b USING (x)',
  });
  expect(layouts.b).toMatchObject({ columns, group: undefined });
});

test('an empty table says nothing of how many values a key has', async () => {
  const { layouts, refusedKeys } = await advise({
    'schema.sql': Object.entries({ a: '9M', b: '9M', c: 0 })
      .map(([name, rows]) => `-- rows: ${rows}\n${table(name, COLUMNS)};\n`)
      .join(''),
    'queries.sql': 'SELECT count(*) FROM a JOIN b USING (x); SELECT count(*) FROM a JOIN c USING (x)',
  });
  expect([layouts.a.columns, layouts.b.columns, refusedKeys]).toEqual([['x'], ['x'], []]);
});

test('a join that needs another type is named', async () => {
  const { beyondLayout } = await advise({
    'schema.sql': `${table('a', COLUMNS)}; ${table('b', 'id BIGINT')}`,
    'queries.sql': 'SELECT count(*) FROM a JOIN b USING (id)',
  });
  expect(beyondLayout).toEqual([expect.stringMatching(/queries\.sql:1 .*a\.id is int/)]);
});

test('on small random workloads the advice is the optimum of a brute-force search', async () => {
  let searched = 0;
  for (const seed of range(Number(process.env.COLO_ADVISE_WORKLOADS ?? 8))) {
    const options = writeInputs(randomWorkload(seed, 3 + (seed % 3), 3 + (seed % 5)));
    const { problem } = await searchSpaceOf(inputsOn(cluster, options)[0]);
    const { choices, isExact } = await solve(problem);
    const all = problem.choiceCosts.reduce(
      (heads, own) => heads.flatMap((head) => own.map((_, one) => [...head, one])),
      [[]],
    );
    let least = Infinity;
    for (const combination of all) least = Math.min(least, await problem.total(combination));
    expect(isExact).toBe(true);
    expect(await problem.total(choices), `seed ${seed}`).toBeLessThanOrEqual(least * (1 + 1e-11));
    searched += all.length;
  }
  expect(searched).toBeGreaterThan(100);
});

test.each([
  ['colo', 0.5],
  ['doris', 0.65],
])('100 tables and 500 queries take some thousands of plans as %s', async (planner, share) => {
  const { search, shuffleBytes } = await advise(randomWorkload(1, 100, 500), { planner });
  expect(search.plans).toBeLessThan(10_000);
  expect(shuffleBytes.after).toBeLessThan(shuffleBytes.before * share);
});

const tpchDir = process.env.COLO_TPCH_DIR;

test.skipIf(!tpchDir)("from RANDOM, TPC-H gets a layout that moves no more than Doris's own", async () => {
  const options = {
    schema: example('tpch/schema.sql'),
    queries: join(tpchDir, 'queries'),
    data: join(tpchDir, 'data'),
  };
  const random = readFileSync(options.schema, 'utf8')
    .replace(/HASH\(.*?\)/g, 'RANDOM')
    .replace(/, "colocate_with" = "\w+"/g, '');
  const advice = await adviseOn({ ...options, schema: writeInputs({ 'schema.sql': random }).schema });
  const doris = await runCheck(...inputsOn(cluster, options));
  // The standard's query 13 names its columns in a way that Doris refuses.
  const findings = [{ file: expect.stringContaining('q13'), severity: 'warning' }];
  expect([advice, doris]).toMatchObject([{ findings }, { findings }]);
  expect(advice.shuffleBytes.after).toBeLessThanOrEqual(sumOf(doris.queries, (query) => query.shuffleBytes));
});
