// Queries that do not fit their memory give the answers of those that do, and leave nothing behind.
import { existsSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { STRATEGIES, table, useCluster } from '../support/cluster.ts';
import { mountSmallDisk } from '../support/processes.ts';

const ROWS = 100_000;
const LIMIT = 'exec_mem_limit = 12000000';
const BACKEND_LIMIT_MB = 96;
const HAS_PROC = existsSync('/proc/self/fd');
const cluster = useCluster({
  backends: 2,
  threads: 2,
  memLimitMb: BACKEND_LIMIT_MB,
  config: { heartbeat_interval_second: 0.1, max_backend_heartbeat_failure_tolerance_count: 100 },
});
let db;

const COLUMNS = 'k INT, id INT, some INT, hot INT, tag VARCHAR(10), pad VARCHAR(60), list ARRAY<INT>';
const hinted = (sql, ...settings) => sql.replace('SELECT', `SELECT /*+ SET_VAR(${settings}) */`);
const spillDirs = () => cluster.backends.map(({ dataDir }) => join(dataDir, 'spill'));
const heldBytes = async () =>
  (await db.query('SHOW BACKENDS')).map(({ Status }) => JSON.parse(Status).queryMemoryBytes);

function openSpillFiles() {
  const targetOf = (link) => {
    try {
      return readlinkSync(link);
    } catch {
      return 'closed meanwhile';
    }
  };
  return cluster.backends
    .flatMap(({ pid }) => readdirSync(`/proc/${pid}/fd`).map((fd) => targetOf(`/proc/${pid}/fd/${fd}`)))
    .filter((target) => target.includes('.spill'));
}

/** `operator` is the title of the one that must have spilled. */
async function expectSameAnswer(sql, operator, settings = 'disable_join_reorder = true') {
  const expected = await db.lines(hinted(sql, settings));
  expect(await db.lines(hinted(sql, settings, LIMIT))).toEqual(expected);
  const plan = await db.explain(`ANALYZE ${hinted(sql, settings, LIMIT)}`);
  const nodes = plan.split(/(?=\b\d+:V)/);
  expect(
    nodes.some((node) => node.split('\n')[0].includes(operator) && node.includes('spilled: bytes=')),
    plan,
  ).toBe(true);
  return expected;
}

beforeAll(async () => {
  db = await cluster.fresh();
  // `id` is unique and in no order. `some` has repeats and NULLs, and `hot` is 7 in most rows.
  const rows = (first) => `SELECT n, (n * 7919) % 1000003, if(n % 11 = 0, NULL, n DIV 3), if(n % 10 = 0, n, 7),
    concat('t', n % 5), if(n % 13 = 0, NULL, rpad(n, n % 50, '.')), array(n, NULL)
    FROM (SELECT number + ${first} AS n FROM numbers("number" = "${ROWS}")) t`;
  await db.run(
    table('a', COLUMNS, { buckets: 2, group: 'g' }),
    table('b', COLUMNS, { buckets: 2, group: 'g' }),
    `INSERT INTO a ${rows(0)}`,
    `INSERT INTO b ${rows(ROWS / 2)}`,
  );
});

const LEFT = 'count(*), sum(a.id), sum(crc32(a.pad))';
const RIGHT = 'count(*), sum(b.id), sum(crc32(b.pad))';
const BOTH = `${LEFT}, ${RIGHT}, sum(a.k * b.k)`;
const KINDS = [
  ...['INNER', 'LEFT', 'RIGHT', 'FULL'].map((kind) => [kind, BOTH]),
  ...['LEFT SEMI', 'LEFT ANTI'].map((kind) => [kind, LEFT]),
  ...['RIGHT SEMI', 'RIGHT ANTI'].map((kind) => [kind, RIGHT]),
];

test.each(KINDS)('a %s join, also on a hot key and without keys', async (kind, sums) => {
  const from = (left) => `SELECT ${sums} FROM (SELECT * FROM a WHERE ${left}) a ${kind} JOIN b`;
  await expectSameAnswer(`${from('true')} ON a.some = b.some AND (a.id + b.id) % 3 > 0`, 'JOIN');
  await expectSameAnswer(`${from('k % 9001 = 0')} ON a.hot = b.hot AND b.k BETWEEN a.k AND a.k + 40000`, 'JOIN');
  // Without keys these build their left input, which is small.
  if (kind.startsWith('RIGHT')) return;
  await expectSameAnswer(`${from('k % 901 = 0')} ON a.k = b.k + 1 OR a.k + 1 = b.k`, 'JOIN');
  await expectSameAnswer(`${from('k % 9001 = 0')} ON (b.k - a.k) % 200000 = 0 AND b.id != a.k`, 'JOIN');
});

test.each(STRATEGIES)('a join by %s keeps the rows that its runtime filter has not seen', async (strategy) => {
  const sql = 'SELECT count(*), max(b.pad), sum(b.list[1]) FROM a JOIN b ON a.k = b.k';
  const [line] = await expectSameAnswer(sql, 'JOIN', `disable_join_reorder = true, colo_join_strategy = '${strategy}'`);
  expect(line).toMatch(new RegExp(`^${ROWS / 2} `));
});

test('a join on text and NULL-safe keys', () =>
  expectSameAnswer(
    `SELECT ${BOTH} FROM a JOIN b ON a.some <=> b.some AND a.pad <=> b.pad AND a.id % 97 = b.id % 97`,
    'JOIN',
  ));

test.each([
  ['no NULL', 'k'],
  ['a NULL in its last row', `nullif(k, ${ROWS * 1.5 - 1})`],
  ['a NULL in its first row', `nullif(k, ${ROWS / 2})`],
])('IN and NOT IN over a list with %s', async (_, listed) => {
  const list = `(SELECT ${listed} FROM b)`;
  await expectSameAnswer(`SELECT count(*), sum(id) FROM a WHERE some * 3 NOT IN ${list}`, 'JOIN');
  await expectSameAnswer(`SELECT some * 3 IN ${list} AS mark, count(*), sum(id) FROM a GROUP BY 1 ORDER BY 1`, 'JOIN');
});

const TRIPLED = '(SELECT a.*, a.id * 3 + n AS wide FROM a LATERAL VIEW explode_numbers(3) e AS n) a';

test.each([
  ['plain aggregates', 'wide', 'concat(count(*), sum(k), max(tag), ifnull(min(pad), 0))'],
  ['a text key with NULLs', 'concat(pad, wide % 7), some', 'sum(id)'],
  ['DISTINCT in many groups', 'id', 'count(DISTINCT wide) + sum(DISTINCT some) + count(*)'],
  ['DISTINCT in few groups', 'tag', 'concat(count(DISTINCT wide), count(DISTINCT pad), sum(k))'],
  ['aggregates of the registry', 'id', 'concat(group_concat(wide ORDER BY wide), max_by(tag, wide))'],
])('GROUP BY with %s', (_, keys, value) =>
  expectSameAnswer(
    `SELECT count(*), sum(crc32(v)) FROM (SELECT cast(${value} AS STRING) AS v FROM ${TRIPLED} GROUP BY ${keys}) t`,
    'AGGREGATE',
  ),
);

test('DISTINCT without groups', async () =>
  expect(await expectSameAnswer(`SELECT count(DISTINCT wide) FROM ${TRIPLED}`, 'AGGREGATE')).toEqual([`${ROWS * 3}`]));

test.each([
  'k, list FROM a ORDER BY tag DESC, pad NULLS LAST, id',
  `k FROM ${TRIPLED} ORDER BY some DESC, pad, wide LIMIT 20 OFFSET 250000`,
])('a sort: %s', (rest) => expectSameAnswer(`SELECT ${rest}`, rest.includes('LIMIT') ? 'TOP-N' : 'SORT'));

test.each([
  ['the later row', '', [`${ROWS} | ${ROWS / 2 + ROWS}`]],
  ['the higher sequence', '"function_column.sequence_col" = "seq", ', [`${ROWS} | ${ROWS / 4 + ROWS}`]],
])('the keys of a UNIQUE tablet need not fit together to find %s', async (_, property, expected) => {
  const own = await cluster.fresh();
  const definition = table('u', 'k INT, pad VARCHAR(200), seq INT, v INT', {
    buckets: 1,
    clauses: 'UNIQUE KEY(k, pad)',
  });
  const rows = (count, sequence, v) =>
    `SELECT number, rpad(number, 200, '.'), ${sequence}, ${v} FROM numbers("number" = "${count}")`;
  await own.run(
    definition.replace('PROPERTIES (', `PROPERTIES (${property}"disable_auto_compaction" = "true", `),
    `INSERT INTO u ${rows(ROWS, 1, 1)}`,
    `INSERT INTO u ${rows(ROWS / 2, 'number % 2', 2)}`,
  );
  expect(await own.lines(hinted('SELECT count(*), sum(v) FROM u', LIMIT))).toEqual(expected);
});

test('a shared result waits on disk for each of its readers', async () => {
  const sql = `SELECT count(*), sum(crc32(pad)) FROM (WITH s AS (SELECT wide, max(pad) AS pad, rand() AS r FROM ${TRIPLED} GROUP BY 1)
    SELECT pad FROM s WHERE r >= 0 UNION ALL SELECT upper(pad) FROM s) t`;
  await expectSameAnswer(sql, 'AGGREGATE');
  expect(await db.explain(`ANALYZE ${hinted(sql, LIMIT)}`)).toMatch(/shared result: \d+\s+spilled while waiting/);
});

test('a rebuild spills the frames that wait, and they are no shuffle bytes', async () => {
  await db.run(table('rebuilt', COLUMNS, { by: 'id', buckets: 16 }));
  const rebuild = async (limit) => {
    await db.run('TRUNCATE TABLE rebuilt', `SET ${limit}`);
    const plan = await db.explain('ANALYZE INSERT INTO rebuilt SELECT * FROM a UNION ALL SELECT * FROM b');
    const counters = await db.counters();
    await db.run('SET exec_mem_limit = DEFAULT');
    return { plan, counters, sums: await db.lines(`SELECT ${LEFT} FROM rebuilt a`) };
  };
  const [roomy, tight] = [await rebuild('exec_mem_limit = DEFAULT'), await rebuild(LIMIT)];
  expect(roomy.plan).not.toContain('spilled');
  expect(tight.plan).toMatch(/spilled while waiting: bytes=\d+.*spilled to disk: /s);
  expect(tight.sums).toEqual(roomy.sums);
  expect(tight.counters.shuffle_rows).toBe(roomy.counters.shuffle_rows);
  expect(tight.counters.shuffle_bytes / roomy.counters.shuffle_bytes).toBeLessThan(1.1);
});

test("stalled readers share the backend's limit, and their files go with them", { skip: !HAS_PROC }, async () => {
  // Each sorts about 60 MB in one place.
  const sql = `SELECT wide, concat(pad, space(150)) AS line FROM ${TRIPLED} ORDER BY line`;
  const readers = await Promise.all(range(3).map(() => cluster.connect(db.name)));
  for (const reader of readers) await reader.client.rawRows(sql).next();
  expect(Math.max(...(await heldBytes()))).toBeLessThan(BACKEND_LIMIT_MB * 2 ** 20);
  // They have no names, so a killed process leaves none either.
  expect(openSpillFiles()).toContainEqual(expect.stringMatching(/spill.*\(deleted\)$/));
  expect(
    spillDirs()
      .filter(existsSync)
      .flatMap((dir) => readdirSync(dir)),
  ).toEqual([]);
  expect(await db.value('SELECT count(DISTINCT id) FROM a')).toBe(String(ROWS));

  for (const reader of readers) reader.client.connection.connection.stream.destroy();
  await expect.poll(heldBytes).toEqual([0, 0]);
  await expect.poll(openSpillFiles).toEqual([]);
});

test("what cannot spill ends at the backend's limit", async () => {
  const sql = `SELECT max(line) FROM (SELECT lag(concat(wide, space(500))) OVER (ORDER BY wide) AS line FROM ${TRIPLED}) t`;
  expect((await db.error(sql)).message).toContain('--mem-limit-mb (96.0 MB)');
  await expect.poll(heldBytes).toEqual([0, 0]);
});

test('a full disk fails only the query that spills', async ({ skip }) => {
  for (const dir of spillDirs()) {
    rmSync(dir, { recursive: true, force: true });
    skip(!mountSmallDisk(dir), 'mounting a small disk needs root on Linux');
  }
  const large = [
    `SELECT wide, pad FROM ${TRIPLED} ORDER BY pad LIMIT 1 OFFSET 290000`,
    `INSERT INTO spread SELECT k, id, some, hot, tag, pad, list FROM ${TRIPLED}`,
  ];
  await db.run(table('spread', COLUMNS, { by: 'id', buckets: 16 }), `SET ${LIMIT}`);
  for (const sql of large) expect((await db.error(sql)).message).toMatch(/could not spill to disk: .*no space left/);
  expect(await db.value('SELECT count(*) FROM spread')).toBe('0');
  await db.run('SET exec_mem_limit = DEFAULT');
  await expect.poll(openSpillFiles).toEqual([]);
});
