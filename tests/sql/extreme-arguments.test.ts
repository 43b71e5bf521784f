// No call ends or freezes a node, however large its arguments. COLO_FUZZ_SCALE multiplies the seeded calls.
import { beforeAll, describe, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';
import { Dice } from '../support/dice.ts';
import { extremeStatements } from '../support/extreme-calls.ts';

const SEED = Number(process.env.COLO_FUZZ_SEED ?? 1);
const SCALE = Number(process.env.COLO_FUZZ_SCALE ?? 1);
const ROWS = 8192;
/** Generous, for a busy machine: what ignores its timeout here runs for minutes. */
const STOP_BOUND_MS = 10_000;
const TIMED_OUT = 3024;
// For every process that this file starts.
process.env.NODE_OPTIONS = '--max-old-space-size=256';

const cluster = useCluster({
  backends: 2,
  threads: 1,
  config: { heartbeat_interval_second: 0.1, max_backend_heartbeat_failure_tolerance_count: 300 },
});
let db;

const activity = async () => (await db.query('SHOW BACKENDS')).map((backend) => JSON.parse(backend.Status));
const untilIdle = () =>
  expect
    .poll(activity, { timeout: STOP_BOUND_MS })
    .toMatchObject(range(2).map(() => ({ runningQueries: 0, queryMemoryBytes: 0 })));

async function limitedConnection() {
  const connection = await cluster.connect(db.name);
  await connection.run('SET query_timeout = 1, insert_timeout = 1, exec_mem_limit = 268435456');
  return connection;
}

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(
    table('extreme', 'k INT, s VARCHAR(9)', { buckets: 1 }),
    table('one', 'k INT', { buckets: 1 }),
    table('sink', 'k INT, v DECIMAL(38,9)'),
    `INSERT INTO extreme VALUES ${range(ROWS).map((k) => `(${k}, '${'ab'[k % 2]}')`)}`,
    'INSERT INTO one VALUES (0)',
  );
});

describe('a value is bounded', () => {
  const COMMAS = range(9).map(() => "repeat(',', 16000000)");
  const BIG = "repeat('a', 9000000 + k)";

  test.each([
    ['concat', `find_in_set('a', concat(${COMMAS}))`, ''],
    ['concat', `find_in_set('a', concat(k, ${COMMAS}))`, 'FROM one'],
    ...[
      ['concat', `concat(${BIG}, ${BIG})`],
      ['concat_ws', `concat_ws(${BIG}, 'a', 'b', 'c')`],
      ['replace', `replace(${BIG}, 'a', ${BIG})`],
      ['regexp_replace', `regexp_replace(${BIG}, 'a+', repeat('\\\\0', 1000))`],
      ['hex', `hex(${BIG})`],
      ['to_base64', "to_base64(repeat('🙂', 4000000 + k))"],
      ['upper', "upper(repeat('ΐ', 6000000 + k))"],
      ['lower', "lower(repeat('İ', 9000000 + k))"],
      ['lpad', "lpad('', 9000000 + k, '🙂')"],
      ['date_format', "date_format('2020-01-01', repeat('%W', 8000000 + k))"],
      ['regular expression', "'a' REGEXP repeat('a{1000}', 1300 + k)"],
    ].map(([name, call]) => [name, call, 'FROM one']),
  ])('%s: %s', async (name, call, from) => {
    expect((await db.error(`SELECT ${call} ${from}`)).message).toMatch(new RegExp(`\\b${name}\\b.*limit`));
  });

  test.each(["repeat('a', 100000 + k)", "upper(concat(k, repeat('a', 100000)))", 'lpad(k, 100000, s)'])(
    'a batch of %s counts against exec_mem_limit',
    async (call) => {
      const sql = `SELECT /*+ SET_VAR(exec_mem_limit = 32000000) */ max(${call}) FROM extreme`;
      expect((await db.error(sql)).message).toContain('exec_mem_limit');
    },
  );

  test('a large constant, or a value of a dictionary, is made once and not once a row', async () => {
    const hint = '/*+ SET_VAR(exec_mem_limit = 32000000) */';
    const sum = `sum(length(repeat(s, 1000000))), count_if(s < repeat('a', 2000000))`;
    expect(await db.lines(`SELECT ${hint} ${sum} FROM extreme`)).toEqual([`${ROWS * 1e6} | ${ROWS / 2}`]);
  });

  test('results that leave the heap in several parts keep their rows and NULLs', async () => {
    const made = "repeat('é', if(k % 3 = 0, NULL, k))";
    expect(await db.lines(`SELECT count(${made}), count_if(char_length(${made}) = k) FROM extreme`)).toEqual([
      '5461 | 5461',
    ]);
  });

  test('a batch of long rows is sent in pieces, whole and in order', async () => {
    const sql = 'SELECT k, concat(k, space(20000)) FROM extreme WHERE k < 1000 ORDER BY k';
    expect((await db.cells(sql)).map(([k, text]) => text === k + ' '.repeat(20_000) && Number(k))).toEqual(range(1000));
    expect((await db.error('SELECT space(16000000) FROM extreme')).message).toContain('1 GB can be sent');
  });

  test('the FE holds a bounded amount of text for a statement or a connection', async () => {
    const own = await limitedConnection();
    const many = range(500).map((index) => `upper(repeat('a', ${8_000_000 + index}))`);
    await own.query("SET @big = repeat('a', 16000000)");
    for (const sql of [
      `INSERT INTO sink VALUES ${many.map((call) => `(1, ${call})`)}`,
      `SET ${many.map((call, index) => `@v${index} = ${call}`)}`,
      `SELECT ${range(2000).map(() => '@big')}`,
      `SELECT k FROM extreme WHERE @big IN (${range(2000).map((index) => `concat(s, ${index})`)})`,
      'SET @b = @big, @c = @big, @d = @big',
    ])
      expect((await own.error(sql)).message, sql.slice(0, 50)).toContain('limit');
    expect((await own.error(`SELECT ${many}`)).message).toMatch(/exec_mem_limit|query_timeout/);
  });
});

describe('everything stops', () => {
  const SHARED = "if(k >= 0, repeat('a', 16000000), NULL)";
  const SLOW_LIKE = "repeat('a', 400000) LIKE concat('%', repeat('a_', 100000), 'b%')";
  const count = (test) => `SELECT count(*) FROM extreme WHERE ${test}`;

  test('searches take linear time', async () => {
    const [text, part] = ["repeat('a', 4000000)", "concat(repeat('a', 1000000), 'b', repeat('a', 1000000))"];
    const calls = [
      "repeat('a', 400000) LIKE concat('%', repeat('a', 200000), 'b')",
      `${text} LIKE concat('%', ${part}, '%')`,
      `locate(${part}, ${text})`,
      `length(replace(${text}, ${part}, ''))`,
      `split_part(${text}, ${part}, 1)`,
    ];
    expect(await db.lines(`SELECT ${calls}`)).toEqual(['0 | 0 | 0 | 4000000 | NULL']);
  });

  test.each([
    ['one LIKE', `SELECT ${SLOW_LIKE}`],
    ['one regular expression', "SELECT regexp_extract(repeat('a', 16000000), '((?:a?){900})[bc]', 1)"],
    ['many rows of a function', count(`md5(${SHARED}) = ''`)],
    ['a kernel that counts', count(`char_length(${SHARED}) = 0`)],
    ['a kernel that compares', count(`${SHARED} > repeat('a', 16000001)`)],
    ['a kernel that searches', count(`${SHARED} LIKE '%${'a'.repeat(100)}b${'a'.repeat(100)}%'`)],
    ['hashing', count(`if(k % 2 = 0, ${SHARED}, space(16000000)) IN ('a', 'b')`)],
    ['a nested loop', 'SELECT count(*) FROM extreme a, extreme b, extreme c WHERE a.k + b.k + c.k < 0'],
    [
      'windows',
      `SELECT max(v) FROM (SELECT greatest(${range(200).map((n) => `min(a.k + b.k) OVER (ORDER BY a.k ROWS ${n + 1} PRECEDING)`)}) v
       FROM extreme a, extreme b WHERE b.k < 200) t`,
    ],
  ])('KILL QUERY stops %s', async (_, sql) => {
    const victim = await cluster.connect(db.name);
    const [id, failure] = [await victim.value('SELECT connection_id()'), victim.error(sql)];
    await expect.poll(async () => (await activity()).some((status) => status.queryMemoryBytes > 1e5)).toBe(true);
    await db.query(`KILL QUERY ${id}`);
    await untilIdle();
    expect((await failure).errno).toBe(1317);
  });

  test('other queries go on while calls hold every thread', async () => {
    await db.run(
      table('both_sides', 'k INT', { buckets: 8 }),
      `INSERT INTO both_sides VALUES ${range(64).map((k) => `(${k})`)}`,
    );
    const hog = await cluster.connect(db.name);
    hog.query(`SELECT count(*) FROM both_sides WHERE ${SLOW_LIKE}`).catch(() => {});
    await expect.poll(async () => (await activity()).every((status) => status.queryMemoryBytes > 1e5)).toBe(true);
    // One that starts before the threads are seen to be held waits behind them, until its own timeout.
    const other = await limitedConnection();
    await expect.poll(() => other.value('SELECT sum(k) FROM both_sides').catch((error) => error.errno)).toBe('2016');
    hog.client.close();
    await untilIdle();
  });

  test.each([
    `SET @v = ${SLOW_LIKE}`,
    `INSERT INTO sink VALUES (1, ${SLOW_LIKE})`,
    `SHOW VARIABLES WHERE ${SLOW_LIKE}`,
  ])('the FE gives up on %s', async (sql) => expect((await db.error(sql)).message).toContain('limit of 1 s'));
});

test('every function on extreme arguments ends no node and honours its timeout', {
  timeout: 180_000 * SCALE,
}, async () => {
  const dice = new Dice(SEED);
  const statements = range(SCALE).flatMap(() => extremeStatements(dice));
  const tally = { statements: statements.length, answered: 0, refused: 0, timedOut: 0, slowestMs: 0, slowest: '' };
  const reached = new Set();
  const work = async (connection) => {
    for (let next = statements.pop(); next; next = statements.pop()) {
      const { name, sql } = next;
      const startMs = performance.now();
      const error = await connection.cells(sql).then(
        () => undefined,
        (error) => error,
      );
      const elapsedMs = Math.round(performance.now() - startMs);
      expect(error?.fatal, sql).toBeFalsy();
      expect.soft(error?.message ?? '', sql).not.toMatch(/Internal error|was lost|syntax/i);
      expect.soft(elapsedMs, sql).toBeLessThan(STOP_BOUND_MS);
      tally[error ? (error.errno === TIMED_OUT ? 'timedOut' : 'refused') : 'answered']++;
      if (elapsedMs > tally.slowestMs) Object.assign(tally, { slowestMs: elapsedMs, slowest: sql });
      if (!/cannot take \(|not support the function/.test(error?.message ?? '')) reached.add(name);
    }
  };
  const names = new Set(statements.map(({ name }) => name));
  await Promise.all(range(2).map(async () => work(await limitedConnection())));
  if (SCALE > 1) console.log(tally);

  expect([...names].filter((name) => !reached.has(name))).toEqual([]);
  expect(tally.answered).toBeGreaterThan(tally.statements / 2);
  expect((await db.query('SHOW BACKENDS')).map((backend) => backend.Alive)).toEqual(['true', 'true']);
  await untilIdle();
});
