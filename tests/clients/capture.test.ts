// `colo capture`, `colo dump --schema-only` and `colo dump --sample` against a Colo cluster.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { range, sumOf } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';
import { colo, temporaryDir } from '../support/processes.ts';

const cluster = useCluster({ backends: 2 });
const [USERS, CLICKS, ITEMS] = [101_000, 120_000, 102_000];
let db;

const client = (...args) =>
  colo([...args, '--query-port', `${cluster.ports.queryPort}`, '--http-port', `${cluster.ports.httpPort}`]);

async function written(command, ...flags) {
  const dir = join(temporaryDir(), 'out');
  const result = await client(command, db.name, dir, ...flags);
  expect(result.status, result.stderr).toBe(0);
  return { ...result, dir, schema: readFileSync(join(dir, 'schema.sql'), 'utf8') };
}

async function restored(dir) {
  const copy = await cluster.fresh();
  const { status, stderr } = await client('restore', copy.name, dir);
  expect(status, stderr).toBe(0);
  return copy;
}

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(
    table('users', 'id BIGINT, city VARCHAR(9)', { group: 'g', replicas: 2 }),
    table('clicks', 'user_id BIGINT, item_id INT, n INT', {
      ...{ group: 'g', replicas: 2 },
      clauses:
        "PARTITION BY RANGE(n) (PARTITION low VALUES LESS THAN ('1000'), PARTITION high VALUES LESS THAN MAXVALUE)",
    }).replace('PARTITION BY', 'DUPLICATE KEY(user_id, item_id, n) PARTITION BY'),
    table('items', 'kind INT, id BIGINT'),
    table('cities', 'name VARCHAR(9)'),
    "INSERT INTO cities VALUES ('it''s'), ('a:b')",
    'CREATE VIEW active AS SELECT DISTINCT user_id FROM clicks',
    'ALTER TABLE items ADD CONSTRAINT pk PRIMARY KEY (id)',
    'ALTER TABLE clicks ADD CONSTRAINT fk FOREIGN KEY (item_id) REFERENCES items (id)',
  );
  const load = (name, count, cellsOf) =>
    db.load(
      name,
      range(count)
        .map((row) => cellsOf(row).join('\t'))
        .join('\n'),
    );
  await load('users', USERS, (row) => [row, row % 4 === 0 ? "it's" : 'a:b']);
  // User 7 has a third of the clicks, and each other user who has any has four.
  await load('clicks', CLICKS, (row) => [row % 3 === 0 ? 7 : 10 + Math.floor(row / 6), (row * 7) % ITEMS, row]);
  await load('items', ITEMS, (row) => [row % 5, row]);
});

test("a capture has a Colo's sizes, hot values, keys and history, and check takes it", async () => {
  await db.run('ANALYZE TABLE users', 'ANALYZE TABLE clicks');
  const sql = 'SELECT count(*) FROM clicks JOIN users ON id = user_id WHERE n <';
  await db.run(`${sql} 5`, `${sql} 6`, `${sql} 7`);
  const { dir, schema, stdout, stderr } = await written('capture');
  const tablets = await db.query('SHOW TABLETS FROM clicks');
  const [, bytes] = /-- rows: 120000\n-- bytes: (\d+)\n-- partition-size: low 1000 rows \d+ bytes\n/.exec(schema);
  expect(bytes / (sumOf(tablets, (replica) => Number(replica.LocalDataSize)) / 2)).toBeCloseTo(1, 2);
  expect(schema).toMatch(/`user_id` SET STATS \('row_count' = '120000', 'ndv' = '20001', .*'hot_values' = '7 :0.3333'/);
  expect(schema).toContain(
    String.raw`'max_value' = 'it\'s', 'data_size' = '328250', 'hot_values' = 'a\\:b :0.75 ;it\'s :0.25'`,
  );
  expect(schema).toMatch(/PRIMARY KEY \(`id`\);\n.* FOREIGN KEY \(`item_id`\) REFERENCES `items` \(`id`\);/);
  expect(stderr.match(/(?<=ANALYZE TABLE `)\w+/g)).toEqual(['cities', 'items']);
  expect(stdout).toContain('--backends 2');
  expect(readFileSync(join(dir, 'queries.sql'), 'utf8')).toMatch(/^-- weight: 3\nSELECT count.* n < \d;\n$/);

  const checked = await colo(['check', '--json', '--schema', join(dir, 'schema.sql'), '--queries', dir]);
  expect(JSON.parse(checked.stdout)).toMatchObject({ ok: true, queries: [{ joins: [{ strategy: 'COLOCATE' }] }] });
  expect(await client('capture', db.name, dir)).toMatchObject({ status: 1, stderr: expect.stringMatching(/exists/) });
  expect(readdirSync(dir)).toEqual(['queries.sql', 'schema.sql']);
});

test('partitions that kept an earlier bucket count are noted, so that the migration rebuilds their table', async () => {
  const mixed = await cluster.fresh();
  const clauses = "PARTITION BY RANGE(n) (PARTITION old VALUES LESS THAN ('10'))";
  await mixed.run(
    table('a', 'k INT, n INT', { buckets: 6, clauses }),
    'ALTER TABLE a MODIFY DISTRIBUTION DISTRIBUTED BY HASH(k) BUCKETS 3',
    "ALTER TABLE a ADD PARTITION young VALUES LESS THAN ('20')",
    table('b', 'k INT', { buckets: 3, group: 'g' }),
    'INSERT INTO a VALUES (1, 1), (1, 11)',
    'INSERT INTO b VALUES (1)',
  );
  const [dir, queries] = [join(temporaryDir(), 'out'), join(temporaryDir(), 'queries.sql')];
  await client('capture', mixed.name, dir);
  expect(readFileSync(join(dir, 'schema.sql'), 'utf8')).toMatch(
    /old 1 rows \d+ bytes in 6 buckets\n.* young 1 rows \d+ bytes\n/,
  );
  const sql = 'SELECT count(*) FROM a JOIN b USING (k)';
  writeFileSync(queries, `-- expect: colocate\n${sql}`);
  const { stdout } = await colo(['check', '--json', '--schema', join(dir, 'schema.sql'), '--queries', queries]);
  await mixed.run(...JSON.parse(stdout).queries[0].joins[0].fix.statements);
  await mixed.waitUntilStable();
  expect([await mixed.joins(sql), await mixed.value(sql)]).toEqual([['COLOCATE'], '2']);
});

test('a schema without rows has the sizes, and restores as empty tables', async () => {
  const { dir, schema } = await written('dump', '--schema-only');
  expect(readdirSync(dir)).toEqual(['schema.sql']);
  expect(schema).toContain(`-- rows: ${USERS}\n`);
  expect(await (await restored(dir)).value('SELECT count(*) FROM active')).toBe('0');
});

test('a sample keeps its share, its skew, its joins and all its buckets, and is input for check', async () => {
  const { dir, schema, stderr } = await written('dump', '--sample', '5%');
  const copy = await restored(dir);
  const count = async (from) => Number(await copy.value(`SELECT count(*) FROM ${from}`));
  const clicks = await count('clicks');
  expect(clicks / CLICKS).toBeCloseTo(0.05, 2);
  expect((await count('users')) / USERS).toBeCloseTo(0.05, 2);
  expect((await count('clicks WHERE user_id = 7')) / clicks).toBeCloseTo(1 / 3, 1);
  expect(await copy.lines('SELECT DISTINCT count(*) FROM clicks WHERE user_id <> 7 GROUP BY user_id')).toEqual(['4']);
  expect(await count('clicks JOIN users ON users.id = user_id JOIN items ON items.id = item_id')).toBe(clicks);
  expect(await count('cities')).toBe(2);
  const buckets = (await copy.query('SHOW DATA SKEW FROM users')).map((row) => Number(row.AvgRowCount));
  expect(Math.max(...buckets) / Math.min(...buckets)).toBeLessThan(1.2);

  expect(schema).toMatch(
    /-- rows: 101000\n-- bytes: \d+\n-- sampled-by: id\n-- dumped-rows: \d+\nCREATE TABLE `users`/,
  );
  expect(stderr).toContain(`clicks: ${clicks.toLocaleString('en-US')} rows of 120,000 (`);
  expect(stderr).toContain('clicks(user_id) = users(id)');
  expect(stderr).toContain('clicks(item_id) -> items(id)');

  writeFileSync(join(dir, 'q.sql'), 'SELECT count(*) FROM clicks JOIN users ON id = user_id;');
  const flags = ['--schema', join(dir, 'schema.sql'), '--queries', join(dir, 'q.sql'), '--data', dir];
  const checked = await colo(['check', '--json', '--backends', '2', ...flags]);
  expect(JSON.parse(checked.stdout), checked.stderr).toMatchObject({ ok: true, queries: [{ shuffleBytes: 0 }] });
});

test('keys and foreign keys can be named, and a key with few values is never used', async () => {
  const named = ['--sample-by', 'users.ID', '--foreign-keys', 'items.id=users.id'];
  const { stderr, dir } = await written('dump', '--tables', 'items,users', '--sample', '0.01', ...named);
  expect(stderr).toContain('users(id) = items(id)');
  const copy = await restored(dir);
  expect(await copy.value(`SELECT count(*) FROM items WHERE id < ${USERS}`)).toBe(
    await copy.value('SELECT count(*) FROM items JOIN users USING (id)'),
  );

  const alone = await written('dump', '--tables', 'items', '--sample', '1%');
  expect(alone.stderr).toMatch(/items\(kind\) is no key to sample by.*\n {2}items: .* \((0\.9|1)[\d.]*%\), row by row/);
  expect(alone.schema).not.toContain('sampled-by');
});

test.each([
  [['--sample', '5'], 2, 'write 5%'],
  [['--sample', '0'], 2, 'above 0'],
  [['--sample', '1%', '--schema-only'], 2, 'cannot be used with'],
  [['--sample-by', 'users.id'], 2, 'needs --sample'],
  [['--sample', '1%', '--sample-by', 'users.nope'], 1, 'users.nope'],
  [['--sample', '1%', '--sample-by', 'users.city'], 1, 'only 2 values'],
])('dump refuses %j, and leaves nothing', async (flags, status, message) => {
  const dir = temporaryDir();
  const result = await client('dump', db.name, join(dir, 'out'), ...flags);
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
  expect(readdirSync(dir)).toEqual([]);
});
