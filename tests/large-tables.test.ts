// Sizes at which 32-bit hashes collide, sums leave 64 bits and rowsets count as large.
import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from './support/cluster.ts';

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
