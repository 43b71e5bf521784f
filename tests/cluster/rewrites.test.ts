// DELETE and compaction: sums that have overflowed, conditions that depend on chance, and waiting for a turn.
import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ config: { tablet_checker_interval_ms: 50 } });

const rowsetCount = async (db, name) =>
  (await db.query(`SHOW TABLETS FROM ${name}`)).reduce((total, tablet) => total + Number(tablet.VersionCount), 0);

const deleted = async (db, sql) => Number((await db.client.connection.query(sql))[0].affectedRows);

const LARGE_VALUES = {
  TINYINT: '100',
  INT: '2000000000',
  BIGINT: '-9000000000000000000',
  LARGEINT: `16${'0'.repeat(37)}`,
  'DECIMAL(5,2)': '900.50',
  'DECIMAL(38,0)': `6${'0'.repeat(37)}`,
  'DECIMAL(38,1)': `${'9'.repeat(37)}.0`,
  FLOAT: '3e38',
  DOUBLE: '1.5e308',
};

test.for(Object.entries(LARGE_VALUES))(
  'a SUM of %s that overflows names its row, which can be removed',
  async ([type, large]) => {
    const db = await cluster.fresh();
    for (const [name, distribution, other] of [
      ['hashed', 'HASH(k) BUCKETS 1', 'REPLACE'],
      ['dealt', 'RANDOM BUCKETS 2', 'MAX'],
    ]) {
      await db.query(`CREATE TABLE ${name} (k INT, city VARCHAR(9), total ${type} SUM, latest INT ${other})
      AGGREGATE KEY(k, city) DISTRIBUTED BY ${distribution} PROPERTIES ("replication_num" = "1")`);
      for (const turn of [1, 2])
        await db.query(
          `INSERT INTO ${name} VALUES (1, 'a', 1, ${turn}), (2, "o'k", ${large}, ${turn}), (3, NULL, 2, ${turn})`,
        );

      const error = await db.error(`SELECT * FROM ${name}`);
      expect(error.errno).toBe(1690);
      const [, condition] = new RegExp(`column total of table ${name}, where (.*), is out of range`).exec(
        error.message,
      );
      expect(await db.lines(`SELECT k, latest FROM ${name} WHERE ${condition}`)).toEqual(['2 | 2']);
      expect(await db.lines(`SELECT k, total = 2 * k, total = 4 FROM ${name} WHERE k <> 2 ORDER BY k`)).toEqual([
        '1 | 1 | 0',
        '3 | 0 | 1',
      ]);

      expect(await deleted(db, `DELETE FROM ${name} WHERE k = 1 AND total = 2`)).toBe(1);
      expect(await db.lines(`SELECT k, latest FROM ${name} ORDER BY k`)).toEqual(['2 | 2', '3 | 2']);
      expect(await deleted(db, `DELETE FROM ${name} WHERE ${condition}`)).toBe(1);
      expect(await db.lines(`SELECT k, city, total = 4, latest FROM ${name}`)).toEqual(['3 | NULL | 1 | 2']);
    }
  },
);

test('compaction goes on around a sum that has overflowed, and a later row can bring it back into range', async () => {
  const db = await cluster.fresh();
  await db.query(table('t', 'k INT, v INT SUM, latest INT REPLACE', { buckets: 1, clauses: 'AGGREGATE KEY(k)' }));
  for (const turn of range(8))
    await db.query(`INSERT INTO t VALUES (1, ${turn < 2 ? 2e9 : 0}, ${turn}), (2, 1, ${turn})`);
  await expect.poll(() => rowsetCount(db, 't')).toBe(1);
  await db.query('INSERT INTO t VALUES (1, -2000000000, 8)');
  expect(await db.lines('SELECT * FROM t ORDER BY k')).toEqual(['1 | 2000000000 | 8', '2 | 8 | 7']);
});

test.for(['DUPLICATE KEY(k)', 'UNIQUE KEY(k)', 'AGGREGATE KEY(k)'])(
  'DELETE reports the rows that it removes: %s',
  async (model) => {
    const db = await cluster.fresh();
    await db.query(table('t', `k INT, v INT ${model.startsWith('AGG') ? 'SUM' : ''}`, { clauses: model }));
    for (const _ of range(2)) await db.query(`INSERT INTO t VALUES ${range(4000).map((k) => `(${k}, 1)`)}`);
    for (const condition of [
      'rand() < 0.5',
      'k % 2 = 0 AND rand() < 0.5',
      'k IN (SELECT k FROM t WHERE rand() < 0.3)',
      'k > 100 AND k % 3 = 1',
      'k % 5 = 1 OR v > 5',
    ]) {
      const count = async () => Number(await db.value('SELECT count(*) FROM t'));
      const before = await count();
      const affectedRows = await deleted(db, `DELETE FROM t WHERE ${condition}`);
      expect([affectedRows, affectedRows > 0], condition).toEqual([before - (await count()), true]);
    }
  },
);

test('a slow DELETE holds up neither the end of one that waits for it nor the compaction of other tables', async () => {
  const db = await cluster.fresh();
  await db.run(table('slow', 'k INT, hot INT', { buckets: 1 }), table('other', 'k INT', { buckets: 1 }));
  await db.load(
    'slow',
    range(200_000)
      .map((k) => `${k}\t7\n`)
      .join(''),
  );
  const [first, second] = [await cluster.connect(db.name), await cluster.connect(db.name)];
  const ids = [await first.value('SELECT connection_id()'), await second.value('SELECT connection_id()')];
  const untilRunning = (id) =>
    expect.poll(() => db.query(`SHOW PROCESSLIST WHERE Id = ${id}`)).toMatchObject([{ Command: 'Query' }]);
  const endless = first.error(
    'DELETE FROM slow WHERE k IN (SELECT a.k FROM slow a JOIN slow b ON a.hot = b.hot AND a.k + b.k < 0)',
  );
  await untilRunning(ids[0]);

  const waiting = second.error('DELETE FROM slow WHERE k = 1');
  await untilRunning(ids[1]);
  await db.query(`KILL QUERY ${ids[1]}`);
  expect((await waiting).errno).toBe(1317);
  await second.query('SET insert_timeout = 1');
  expect((await second.error('DELETE FROM slow WHERE k = 1')).message).toContain('insert_timeout is 1 s');

  // The slow table is due for compaction first, and cannot have it.
  for (const name of ['slow', 'other'])
    for (const k of range(9)) await db.query(`INSERT INTO ${name} (k) VALUES (${-k})`);
  await expect.poll(() => rowsetCount(db, 'other')).toBeLessThan(8);
  await db.query(`KILL QUERY ${ids[0]}`);
  expect((await endless).errno).toBe(1317);
  await expect.poll(() => rowsetCount(db, 'slow')).toBeLessThan(8);
  expect(await deleted(db, 'DELETE FROM slow WHERE k = 1')).toBe(1);
});

test('a load stores one row for each key of an AGGREGATE table, with the values that its rows fold to', async () => {
  const db = await cluster.fresh();
  const columns = `k INT, tag VARCHAR(9), total BIGINT SUM, price DECIMAL(12, 2) SUM, least DOUBLE MIN, most VARCHAR(40) MAX,
    latest VARCHAR(40) REPLACE, known INT REPLACE_IF_NOT_NULL, users BITMAP BITMAP_UNION, visits HLL HLL_UNION`;
  await db.run(
    table('t', columns, { buckets: 2, clauses: 'AGGREGATE KEY(k, tag)' }),
    table('raw', 'k INT, tag VARCHAR(9), n INT, v INT, s VARCHAR(40)'),
  );
  // One key has more rows than a batch, and there are more keys than are folded at once.
  const rows = range(30_000).map((n) => {
    const value = n % 5 === 0 ? '\\N' : (n * 7919) % 1000;
    return `${n % 3 ? 7 : n % 2003}\t${n % 2 ? 'a' : '\\N'}\t${n}\t${value}\t${n % 7 ? `text that is long ${value}` : '\\N'}\n`;
  });
  const mapping =
    'k, tag, n, v, s, total = v, price = v, least = v, most = s, latest = s, known = v, users = to_bitmap(n % 50), visits = hll_hash(n % 50)';
  const folded =
    'SELECT k, tag, total, price, least, most, latest, known, bitmap_count(users), hll_cardinality(visits) FROM t ORDER BY k, tag';
  const expected = `SELECT k, tag, sum(v), CAST(sum(v) AS DECIMAL(12, 2)), min(v), max(s), nullif(max_by(coalesce(s, ''), n), ''), max_by(v, n),
    count(DISTINCT n % 50), hll_union_agg(hll_hash(n % 50)) FROM raw GROUP BY k, tag ORDER BY k, tag`;
  const storedRows = async () =>
    (await db.query('SHOW TABLETS FROM t')).reduce((total, { RowCount }) => total + Number(RowCount), 0);

  for (const [index, part] of [rows.slice(0, 20_000), rows.slice(20_000)].entries()) {
    expect(await db.load('t', part.join(''), { columns: mapping })).toMatchObject({ NumberLoadedRows: part.length });
    await db.load('raw', part.join(''));
    expect(await db.lines(folded)).toEqual(await db.lines(expected));
    if (index === 0) expect(await storedRows()).toBe(Number(await db.value('SELECT count(*) FROM t')));
  }
});

test('a load keeps the rows of a sum that overflows or that rounds, and folding them when read is as before', async () => {
  const db = await cluster.fresh();
  const layout = { buckets: 1, clauses: 'AGGREGATE KEY(k)' };
  await db.run(
    table('t', 'k INT, v TINYINT SUM, latest INT REPLACE', layout),
    table('f', 'k INT, v FLOAT SUM', layout),
  );
  await db.query('INSERT INTO t VALUES (1, 100, 1), (2, 1, 2), (1, 100, 3), (2, 1, 4)');
  expect((await db.error('SELECT * FROM t')).message).toContain('column v of table t, where `k` = 1');
  await db.query('INSERT INTO t VALUES (1, -50, 5), (1, -50, 6)');
  expect(await db.lines('SELECT * FROM t ORDER BY k')).toEqual(['1 | 100 | 6', '2 | 2 | 4']);
  await db.run('INSERT INTO f VALUES (1, 16777216), (1, 1)', 'INSERT INTO f VALUES (1, -16777216)');
  expect(await db.lines('SELECT * FROM f')).toEqual(['1 | 1']);
});
