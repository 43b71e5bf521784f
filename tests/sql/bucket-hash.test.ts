// Doris's bucket hash, in the planner, in the kernel, and in where rows really end up.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { crcRows } from '#be/engine/hashing';
import { Arena, Memory, Scope } from '#be/engine/memory';
import { MemoryBudget } from '#be/engine/memory-budget';
import { writeValues } from '#be/engine/values';
import { parseFragment } from '#compiler/syntax/parse-statement';
import { parseType } from '#compiler/syntax/parse-type';
import { STRING } from '#shared/types';
import { bucketHash } from '#shared/values/bucket-hash';
import { convertValue } from '#shared/values/convert';
import { table, useSharedCluster } from '../support/cluster.ts';

const file = JSON.parse(readFileSync(new URL('../fixtures/bucket-hash-vectors.json', import.meta.url), 'utf8'));
const isSupported = (type) => !/V1$|^DECIMALV2/.test(type) && !(Number(/^DECIMAL\((\d+)/.exec(type)?.[1]) > 38);
const vectors = [...file.vectors, ...file.published].filter((vector) => vector.types.every(isSupported));
const cluster = useSharedCluster();

test('the planner and the kernel compute every vector', () => {
  const arena = new Arena(new Scope(new Memory(), new MemoryBudget(2 ** 30)));
  expect(vectors.length).toBeGreaterThan(80);
  for (const vector of vectors) {
    const types = vector.types.map((type) => parseFragment(type, parseType));
    const values = vector.values.map((value, index) =>
      value === null ? null : convertValue(String(value), STRING, types[index]),
    );
    const crcs = crcRows(
      arena,
      values.map((value, index) => writeValues(arena, types[index], [value])),
      1,
    );
    expect([bucketHash(values, types), arena.memory.ints(crcs, 1)[0] >>> 0], JSON.stringify(vector)).toEqual([
      vector.crc32,
      vector.crc32,
    ]);
  }
});

test('each vector lands in its bucket, and a lookup reads only that bucket', async () => {
  const db = await cluster.fresh();
  for (const [index, { types, values, bucket10 }] of vectors.entries()) {
    const names = types.map((_, column) => `c${column}`);
    const literals = values.map((value) => (value === null ? 'NULL' : db.client.connection.escape(String(value))));
    await db.run(
      table(`t${index}`, `id INT, ${names.map((name, column) => `${name} ${types[column]}`)}`, {
        by: names,
        buckets: 10,
      }),
      `INSERT INTO t${index} VALUES (1, ${literals})`,
    );
    const filled = (await db.query(`SHOW DATA SKEW FROM t${index}`)).filter((row) => row.AvgRowCount !== '0');
    expect(
      filled.map((row) => Number(row.BucketIdx)),
      `${types} ${values}`,
    ).toEqual([bucket10]);
    const lookup = `SELECT id FROM t${index} WHERE ${names.map((name, column) => `${name} <=> CAST(${literals[column]} AS ${types[column]})`).join(' AND ')}`;
    expect(await db.lines(lookup), lookup).toEqual(['1']);
    expect(await db.explain(lookup), lookup).toContain('tablets=1/10');
  }
});

test('SMALLINT 0 to 511 fills only 256 of 512 buckets, as in Doris', async () => {
  const db = await cluster.fresh();
  await db.query(table('t', 'k SMALLINT', { buckets: 512 }));
  await db.load('t', Array.from({ length: 512 }, (_, key) => `${key}\n`).join(''));
  expect(await db.query('SHOW DATA SKEW FROM t WHERE AvgRowCount > 0')).toHaveLength(256);
});
