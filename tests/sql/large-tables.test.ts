// Sizes at which 32-bit hashes collide, sums leave 64 bits and rowsets count as large.
import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ backends: 1 });

test('unique keys whose hashes collide keep their own rows', async () => {
  // Among 400,000 keys, some 18 pairs share a hash.
  const count = 400_000;
  const db = await cluster.fresh();
  await db.run(table('t', 'k VARCHAR(20), n INT, odd INT', { buckets: 1 }));
  await db.load(
    't',
    range(count)
      .map((n) => `key ${n}\t${n}\t${n % 2 ? n : '\\N'}\n`)
      .join(''),
  );
  const same = 'sum(a.n = b.n), sum(a.odd <=> b.odd)';
  for (const kind of ['INNER', 'FULL'])
    expect(await db.lines(`SELECT count(*), ${same} FROM t a ${kind} JOIN t b ON a.k = b.k`)).toEqual([
      `${count} | ${count} | ${count}`,
    ]);
});

test.each([
  ['INT', (n) => (n - 150_000n) * 2n],
  ['BIGINT', (n) => BigInt.asIntN(64, n * n * 0x5851f42d4c957f2dn + n * 0x2545f4914f6cdd1dn) & ~1n],
  ['BIGINT', (n) => (n % 1000n === 0n ? null : (n / 2n) * 6n + 2n ** 62n)],
])('a large table of evenly spread %s keys finds those that it has, and no others', async (type, keyOf) => {
  const keys = range(300_000).map((n) => keyOf(BigInt(n)));
  const limit = type === 'INT' ? 2n ** 31n : 2n ** 63n;
  // No key is odd, so those miss by a hair.
  const wanted = [...keys.map((key, n) => (key !== null && n % 3 === 0 ? key + 1n : key)), limit - 1n, 1n - limit];
  const db = await cluster.fresh();
  for (const [name, rows] of Object.entries({ build: keys, probe: wanted })) {
    await db.run(table(name, `k ${type}, n INT`, { buckets: 1 }));
    await db.load(name, rows.map((key, n) => `${key ?? '\\N'}\t${n}\n`).join(''));
  }

  const rowsByKey = new Map();
  for (const [n, key] of keys.entries()) rowsByKey.set(key, [...(rowsByKey.get(key) ?? []), n]);
  rowsByKey.delete(null);
  const pairs = wanted.flatMap((key, n) => (rowsByKey.get(key) ?? []).map((row) => [n, row]));
  const answer = (some) => [`${some.length} | ${some.reduce((sum, [n, row]) => sum + (n % 97) * row, 0)}`];
  const sql = 'SELECT count(b.n), sum(p.n % 97 * b.n) FROM probe p LEFT JOIN [broadcast] build b ON p.k = b.k';
  expect(await db.lines(sql)).toEqual(answer(pairs));
  expect(await db.lines(`${sql} AND p.n = b.n`)).toEqual(answer(pairs.filter(([n, row]) => n === row)));
});

test.each([2n ** 20n, 2n ** 49n, 2n ** 50n, 2n ** 62n, 2n ** 100n])(
  'few groups sum values near ±%s exactly',
  async (size) => {
    const db = await cluster.fresh();
    const rows = range(20_003).map((n) => [n % 3, (size - BigInt(n % 5)) * (n % 3 === 1 ? -1n : 1n)]);
    await db.run(table('t', 'g INT, v LARGEINT', { buckets: 1 }));
    await db.load('t', rows.map((row) => `${row.join('\t')}\n`).join(''));
    const expected = range(3).map((group) => {
      const own = rows.filter(([g]) => g === group);
      return `${group} | ${own.length} | ${own.reduce((sum, [, v]) => sum + v, 0n)}`;
    });
    const narrow = size < 2n ** 59n ? ['CAST(v AS DECIMAL(18, 0))'] : [];
    for (const value of ['v', ...narrow])
      expect(await db.lines(`SELECT g, count(*), sum(${value}) FROM t GROUP BY g ORDER BY g`)).toEqual(expected);
  },
);

test('an idle cluster merges large rowsets, but not for the sake of a small one', async () => {
  const db = await cluster.fresh();
  const load = (name, first, count, value) =>
    db.load(
      name,
      range(count)
        .map((n) => `${first + n}\t${value}\n`)
        .join(''),
    );
  for (const name of ['lopsided', 'even'])
    await db.run(table(name, 'k INT, v INT', { buckets: 1, clauses: 'UNIQUE KEY(k)' }));
  await load('lopsided', 0, 100_000, 1);
  await load('lopsided', 0, 10, 2);
  for (const turn of range(3)) await load('even', turn * 20_000, 40_000, turn);
  const rowsets = async (name) => (await db.query(`SHOW TABLETS FROM ${name}`))[0].VersionCount;
  await expect.poll(() => rowsets('even')).toBe('1');
  expect(await rowsets('lopsided')).toBe('2');
  expect(await db.lines('SELECT v, count(*) FROM even GROUP BY v ORDER BY v')).toEqual([
    '0 | 20000',
    '1 | 20000',
    '2 | 40000',
  ]);
});
