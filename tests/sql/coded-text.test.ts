// Text stored by dictionary, through every exchange, against the same rows in plain JavaScript.
import { beforeAll, expect, test } from 'vitest';
import { groupBy, range, sumOf } from '#shared/collections';
import { STRATEGIES, table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ config: { disable_auto_compaction: true } });
const tagOf = (load, n) => (n % 11 === 0 ? null : `a tag longer than a view ${load.first + (n % load.tags)}`);
// Few values, then other values, then so many that a sender must give up its dictionary, then few again.
const LOADS = [
  { first: 0, tags: 7, rows: 20_000 },
  { first: 5, tags: 300, rows: 20_000 },
  { first: 0, tags: 9000, rows: 60_000 },
  { first: 3, tags: 2, rows: 10_000 },
];
const facts = LOADS.flatMap((load) => range(load.rows).map((n) => ({ load, k: (n * 7) % 5000, tag: tagOf(load, n) })));
let db;

beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(table('fact', 'k INT, tag VARCHAR(64)', { buckets: 2 }), table('dim', 'v INT, k INT', { buckets: 3 }));
  for (const [, rows] of groupBy(facts, (row) => row.load))
    await db.load('fact', rows.map(({ k, tag }) => `${k}\t${tag ?? '\\N'}\n`).join(''));
  await db.load(
    'dim',
    range(5000)
      .map((k) => `${k % 13}\t${k}\n`)
      .join(''),
  );
});

test.each(STRATEGIES)('by %s, each tag keeps its rows', async (strategy) => {
  await db.run(`SET colo_join_strategy = '${strategy}'`, 'SET disable_join_reorder = true');
  const expected = [...groupBy(facts, (row) => row.tag)].map(
    ([tag, rows]) => `${tag ?? 'NULL'} | ${sumOf(rows, ({ k }) => k % 13)}`,
  );
  for (const from of ['fact f JOIN dim d', 'dim d JOIN fact f'])
    expect((await db.lines(`SELECT tag, sum(v) FROM ${from} ON f.k = d.k GROUP BY tag`)).sort()).toEqual(
      expected.sort(),
    );
});

test('predicates on a dictionary treat NULL as unknown', async () => {
  const count = (test) => String(facts.filter(({ tag }) => test(tag)).length);
  expect(await db.value("SELECT count(*) FROM fact WHERE tag NOT LIKE '%5'")).toBe(
    count((tag) => tag && !tag.endsWith('5')),
  );
  expect(await db.value("SELECT count(*) FROM fact WHERE coalesce(tag, '5') LIKE '%5'")).toBe(
    count((tag) => !tag || tag.endsWith('5')),
  );
});
