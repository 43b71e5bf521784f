// Parquet files written by DuckDB, and Arrow written by Apache Arrow.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import { beforeEach, describe, expect, test } from 'vitest';
import { type Db, table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ backends: 1 });
let db: Db;
const rows = () => db.lines('SELECT * FROM t ORDER BY k');
const loaded = (count) => ({ Status: 'Success', Message: 'OK', NumberLoadedRows: count });
const failed = (message) => ({ Status: 'Fail', Message: expect.stringMatching(message) });

/** Written by pyarrow. */
const fixture = (name) => readFileSync(new URL(`../fixtures/stream-load/${name}`, import.meta.url));

beforeEach(async () => {
  db = await cluster.fresh();
});

describe('Parquet', () => {
  const headers = { format: 'parquet', strict_mode: 'true' };
  async function parquet(query, options = '') {
    const file = join(cluster.dataDir, 'body.parquet');
    const duck = await DuckDBInstance.create();
    const connection = await duck.connect();
    await connection.run(`COPY (${query}) TO '${file}' (FORMAT parquet ${options})`);
    connection.closeSync();
    duck.closeSync();
    return readFileSync(file);
  }

  test.each([
    ['BIGINT', 'BIGINT', '-9223372036854775807'],
    ['UBIGINT', 'LARGEINT', '18446744073709551615'],
    ['UINTEGER', 'BIGINT', '4294967295'],
    ['TINYINT', 'TINYINT', '-128'],
    ['BOOLEAN', 'BOOLEAN', '1'],
    ['FLOAT', 'FLOAT', '0.1'],
    ['DOUBLE', 'DOUBLE', '0.30000000000000004'],
    ['DECIMAL(4,2)', 'DECIMAL(4,2)', '-0.05'],
    ['DECIMAL(18,2)', 'DECIMAL(18,2)', '9999999999999999.99'],
    ['DECIMAL(38,10)', 'DECIMAL(38,10)', '-1234567890123456789012345678.0123456789'],
    ['DATE', 'DATE', '1969-12-31'],
    ['TIMESTAMP', 'DATETIME(6)', '1969-12-31 23:59:59.999999'],
    ['TIMESTAMP_MS', 'DATETIME(3)', '2024-02-29 01:02:03.456'],
    ['TIMESTAMP_NS', 'DATETIME(6)', '2024-02-29 01:02:03.456789'],
    ['VARCHAR', 'STRING', '中文 and a longer text'],
    ["ENUM('x', 'y')", 'STRING', 'y'],
    ['UUID', 'STRING', '123e4567-e89b-12d3-a456-426614174000'],
  ])('%s loads exactly', async (from, to, value) => {
    await db.run(table('t', `k INT, v ${to}`));
    const body = await parquet(`SELECT * FROM (VALUES ('${value}'::${from}, 1), (NULL, 2)) rows(V, k)`);
    expect(await db.load('t', body, headers)).toMatchObject(loaded(2));
    expect(await rows()).toEqual([`1 | ${value}`, '2 | NULL']);
  });

  test.each(['snappy', 'zstd', 'gzip', 'lz4_raw', 'snappy, PARQUET_VERSION v2'])(
    'row groups with dictionaries load in %s',
    async (codec) => {
      await db.run(table('t', 'k INT, d DECIMAL(30,2), s STRING, absent INT DEFAULT "7"'));
      const query = "SELECT i k, (i % 5)::DECIMAL(30,2) d, 's' || i % 3 s, [i] unused FROM range(30000) r(i)";
      const body = await parquet(query, `, ROW_GROUP_SIZE 10000, COMPRESSION ${codec}`);
      expect(await db.load('t', body, headers)).toMatchObject(loaded(30_000));
      const check = "SELECT COUNT(DISTINCT k) FROM t WHERE d = k % 5 AND s = CONCAT('s', k % 3) AND absent = 7";
      expect(await db.value(check)).toBe('30000');
    },
  );

  test('every pair of types loads as its text would, which is what a load with a condition reads', async () => {
    const sources = [
      ...['(-128)::TINYINT', '128', '2147483648', '-9223372036854775808', 'true'],
      ...[
        '-0.05::DECIMAL(4,2)',
        '999.99::DECIMAL(12,2)',
        '-7.5::DECIMAL(30,1)',
        '1e20::DECIMAL(30,1)',
        '12::DECIMAL(9,0)',
      ],
      ...['0.1::FLOAT', '16777216::FLOAT', '0.1::DOUBLE', '5e-324::DOUBLE', "'-0'::DOUBLE"],
      ...["DATE '0001-01-01'", "DATE '0001-02-29 (BC)'", "DATE '9999-12-31'", "DATE '10000-01-01'"],
      ...["TIMESTAMP '1969-12-31 23:59:59.9996'", "TIMESTAMP '2020-01-02 03:04:05'", "TIMESTAMP '10000-01-01'"],
      ...["TIMESTAMP_MS '2020-01-02 03:04:05.678'", "TIMESTAMP_NS '1969-12-31 23:59:59.9999996'"],
    ];
    const body = await parquet(
      `SELECT 1 k, ${sources.map((value, at) => `${value} c${at}`)} UNION ALL SELECT 2, ${sources.map(() => 'NULL')}`,
    );
    const numbers = ['TINYINT', 'INT', 'BIGINT', 'LARGEINT', 'DECIMAL(4,2)', 'DECIMAL(9,1)', 'DECIMAL(38,20)'];
    const others = ['FLOAT', 'DOUBLE', 'BOOLEAN', 'DATE', 'DATETIME', 'DATETIME(3)', 'DATETIME(6)', 'STRING'];
    for (const [index, type] of [...numbers, ...others].entries()) {
      await db.run(table(`t${index}`, `k INT, ${sources.map((_, at) => `c${at} ${type}`)}`));
      for (const condition of [{}, { where: 'k > 0' }])
        expect(await db.load(`t${index}`, body, { format: 'parquet', ...condition })).toMatchObject(loaded(2));
      const [one, sameOne, two, sameTwo] = await db.lines(`SELECT * FROM t${index} ORDER BY k`);
      expect([one, two], type).toEqual([sameOne, sameTwo]);
    }
  });

  test.each(['v1', 'v2'])('NULLs keep their rows among plain and coded values, in %s', async (version) => {
    await db.run(table('t', 'k INT, n BIGINT, f BOOLEAN, s STRING, c STRING, twice BIGINT'));
    const values = { n: 'k * 1000003', f: 'k % 5 = 0', s: "repeat(concat('é', k), k % 20)", c: "concat('c', k % 3)" };
    const sparse = Object.entries(values).map(([name, value], at) => [name, `if(k % 7 = ${at}, NULL, ${value})`]);
    const body = await parquet(
      `SELECT k, ${sparse.map(([name, value]) => `${value} ${name}`)} FROM range(20000) r(k)`,
      `, PARQUET_VERSION ${version}`,
    );
    expect(await db.load('t', body, { ...headers, columns: 'k, n, f, s, c, twice = concat(k, k)' })).toMatchObject(
      loaded(20_000),
    );
    const checks = sparse.map(([name, value]) => `${name} <=> ${value}`).join(' AND ');
    expect(await db.value(`SELECT COUNT(DISTINCT k) FROM t WHERE ${checks} AND twice = concat(k, k)`)).toBe('20000');
  });

  test('two values that are UTF-8 only together are both bad', async () => {
    await db.run(table('t', 'k INT, s STRING'));
    const body = await parquet("SELECT * FROM (VALUES (1, '\\xC3'::BLOB), (2, '\\xA9'::BLOB)) r(k, s)");
    expect(await db.load('t', body, headers)).toMatchObject(failed(/line 1, .* not UTF-8; line 2, .* not UTF-8/));
  });

  test('INT96 timestamps load exactly', async () => {
    await db.run(table('t', 'k INT, v DATETIME(6)'));
    await db.load('t', fixture('int96.parquet'), headers);
    expect(await rows()).toEqual(['1 | 1969-12-31 23:59:59.999999', '2 | NULL']);
  });

  test('lists, maps and structs load into nested columns', async () => {
    await db.run(table('t', 'k INT, a ARRAY<STRING>, m MAP<INT, DOUBLE>, s STRUCT<d:DATE, n:ARRAY<BIGINT>>'));
    const columns = `1 k, ['x, y', NULL] a, MAP {7: 0.1::DOUBLE} m, {'n': [9007199254740993], 'd': DATE '2020-01-02'} s`;
    expect(await db.load('t', await parquet(`SELECT ${columns}`), headers)).toMatchObject(loaded(1));
    expect(await rows()).toEqual(['1 | ["x, y", null] | {7:0.1} | {"d":"2020-01-02", "n":[9007199254740993]}']);
  });

  test('bad rows are listed by their position', async () => {
    await db.run(table('t', 'k INT, s STRING, d DATE'));
    const values = "(1, 'a'::BLOB, DATE '2020-01-01'), (2, '\\xFF'::BLOB, NULL), (3, NULL, DATE 'infinity')";
    const reply = await db.load('t', await parquet(`SELECT * FROM (VALUES ${values}) r(k, s, d)`), headers);
    expect(reply).toMatchObject(
      failed(/line 2, column `s`: the text is not UTF-8; line 3, column `d`.*not a valid DATE/),
    );
  });

  test('a damaged length that would hold a thread or exhaust the heap costs only its load', async () => {
    await db.run(table('t', 'k INT, v STRING'));
    const reply = await db.load('t', fixture('endless-run.parquet'), { ...headers, timeout: '1' });
    expect(reply).toMatchObject(failed(/timeout|decoder ended/));
    expect(await db.load('t', await parquet('SELECT 1 k'), { ...headers, timeout: '20' })).toMatchObject(loaded(1));
  });

  test('what cannot be read is refused by name', async () => {
    await db.run(table('t', 'k INT, v STRING'));
    for (const [body, message] of [
      [await parquet("SELECT 1 k, TIME '01:02:03' v"), /type TIME of the column `v`/],
      [await parquet('SELECT 1 k, true __DORIS_DELETE_SIGN__'), /line 1, but the load does not delete rows/],
      [await parquet('SELECT 1 k, 1 __DORIS_SEQUENCE_COL__'), /hidden column __DORIS_SEQUENCE_COL__/],
      [await parquet('SELECT 1 x'), /none of the columns k, v; it has x/],
      [(await parquet('SELECT 1 k')).subarray(0, -9), /cannot be read as parquet/],
      ['', /cannot be read as parquet: it is empty/],
      ['PAR1', /cannot be read as parquet: it is damaged/],
      [gzipSync(await parquet('SELECT 1 k')), /send it with compress_type:gz/],
      [arrow.tableToIPC(arrow.tableFromArrays({ k: [1] })), /send it with format:arrow/],
      [Buffer.concat([await parquet('SELECT 1 k'), await parquet('SELECT 2 k')]), /several files put end to end/],
    ])
      expect(await db.load('t', body, headers)).toMatchObject(failed(message));
  });
});

describe('Arrow', () => {
  const headers = { format: 'arrow', strict_mode: 'true' };
  const ints = (...values) => arrow.vectorFromArray(values, new arrow.Int32());
  /** A value, then NULL. */
  const stored = (type, data) =>
    new arrow.Vector([arrow.makeData({ type, length: 2, nullCount: 1, nullBitmap: Uint8Array.of(1), data })]);
  const built = (type, value) => arrow.vectorFromArray([value, null], type);
  const longs = (...values) => BigInt64Array.from([...values, ...values]);
  const wide = (value) => new Uint32Array(longs(value, value >> 64n).buffer);

  test.each([
    ['BIGINT', built(new arrow.Int64(), 9007199254740993n), '9007199254740993'],
    ['LARGEINT', built(new arrow.Uint64(), 2n ** 64n - 1n), '18446744073709551615'],
    ['BOOLEAN', built(new arrow.Bool(), true), '1'],
    ['FLOAT', built(new arrow.Float16(), 1.5), '1.5'],
    ['FLOAT', built(new arrow.Float32(), 0.1), '0.1'],
    ['DOUBLE', built(new arrow.Float64(), 0.1 + 0.2), '0.30000000000000004'],
    ['DECIMAL(38,4)', stored(new arrow.Decimal(4, 38, 128), wide(-(10n ** 30n) - 1n)), `-1${'0'.repeat(26)}.0001`],
    ['DATE', stored(new arrow.DateDay(), Int32Array.of(-1, 0)), '1969-12-31'],
    ['DATE', stored(new arrow.DateMillisecond(), longs(86_400_000n)), '1970-01-02'],
    ['DATETIME', stored(new arrow.TimestampSecond(), longs(61n)), '1970-01-01 00:01:01'],
    [
      'DATETIME(6)',
      stored(new arrow.TimestampMicrosecond('Asia/Tokyo'), longs(253402300799999999n)),
      '9999-12-31 23:59:59.999999',
    ],
    ['DATETIME(6)', stored(new arrow.TimestampNanosecond(), longs(-1n)), '1969-12-31 23:59:59.999999'],
    ['STRING', built(new arrow.Utf8(), '中文'), '中文'],
    ['STRING', built(new arrow.LargeUtf8(), 'large'), 'large'],
    ['STRING', built(new arrow.Utf8View(), 'a view of more than twelve bytes'), 'a view of more than twelve bytes'],
    ['STRING', built(new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8()), 'entry'), 'entry'],
    ['INT', built(new arrow.Null(), null), 'NULL'],
  ])('%s loads exactly (%#)', async (type, V, expected) => {
    await db.run(table('t', `k INT, v ${type}`));
    for (const form of ['stream', 'file'])
      expect(await db.load('t', arrow.tableToIPC(new arrow.Table({ V, k: ints(1, 2) }), form), headers)).toMatchObject(
        loaded(2),
      );
    expect(await rows()).toEqual([`1 | ${expected}`, `1 | ${expected}`, '2 | NULL', '2 | NULL']);
  });

  test.each(['lz4', 'zstd'])('buffers compressed with %s load', async (codec) => {
    await db.run(table('t', 'k INT, d STRING, m DECIMAL(9,2), v STRING'));
    expect(await db.load('t', fixture(`${codec}.arrow`), headers)).toMatchObject(loaded(3000));
    expect(await db.value("SELECT COUNT(*) FROM t WHERE d = CONCAT('s', k % 2) AND m * 4 = k")).toBe('3000');
    const texts = Array.from({ length: 100 }, (_, k) => `row ${k} `.repeat(300));
    expect(await db.lines('SELECT v FROM t WHERE v IS NOT NULL ORDER BY k')).toEqual(texts);
  });

  test('a damaged LZ4 frame fails the load', async () => {
    await db.run(table('t', 'k INT'));
    const body = fixture('lz4.arrow');
    // The first block's length, after the frame's magic number and its three bytes of settings.
    body[body.indexOf(Buffer.from('04224d18', 'hex')) + 8] ^= 0x40;
    expect((await db.load('t', body, headers)).Message).toContain('an LZ4 frame is damaged');
  });

  test('a damaged length in the metadata fails the load', async () => {
    await db.run(table('t', 'k INT'));
    const body = Buffer.from(arrow.tableToIPC(new arrow.Table({ k: ints(1, 2, 3, 4, 5) })));
    // The list of field nodes: one entry, of five rows.
    const list = body.indexOf(Buffer.from('010000000500000000000000', 'hex'));
    body.writeInt32LE(2 ** 31 - 1, list);
    expect(await db.load('t', body, headers)).toMatchObject(failed(/metadata is damaged/));
  });

  test('a list loads into an array', async () => {
    await db.run(table('t', 'k INT, v ARRAY<DOUBLE>'));
    const body = arrow.tableToIPC(new arrow.Table({ k: ints(1), v: arrow.vectorFromArray([[1.5, 2]]) }));
    expect(await db.load('t', body, headers)).toMatchObject(loaded(1));
    expect(await rows()).toEqual(['1 | [1.5, 2]']);
  });

  test('a negative message length fails the load', async () => {
    await db.run(table('t', 'k INT'));
    const body = Buffer.from(arrow.tableToIPC(new arrow.Table({ k: ints(1) })));
    body.writeInt32LE(-8, 8 + body.readInt32LE(4) + 4);
    expect(await db.load('t', body, headers)).toMatchObject(failed(/cannot be read as arrow/));
  });

  test('a dictionary may grow between batches, and streams may follow each other', async () => {
    await db.run(table('t', 'k INT, v STRING'));
    const builder = arrow.makeBuilder({ type: new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32()) });
    const chunks = [builder.append('a').flush(), builder.append('b').append('a').flush()];
    const first = arrow.tableToIPC(new arrow.Table({ k: ints(1).concat(ints(2, 3)), v: new arrow.Vector(chunks) }));
    const body = gzipSync(Buffer.concat([first, arrow.tableToIPC(new arrow.Table({ k: ints(4) }))]));
    expect(await db.load('t', body, { ...headers, compress_type: 'gz' })).toMatchObject(loaded(4));
    expect(await rows()).toEqual(['1 | a', '2 | b', '3 | a', '4 | NULL']);
  });

  test('what cannot be read is refused by name', async () => {
    await db.run(table('t', 'k INT, v STRING'));
    const whole = new arrow.Table({ k: ints(1) });
    for (const [body, message] of [
      [
        arrow.tableToIPC(new arrow.Table({ v: built(new arrow.TimeSecond(), 1) })),
        /Arrow type Time32<SECOND> of the column `v`/,
      ],
      [arrow.tableToIPC(new arrow.Table({ k: ints(1), K: ints(2) })), /two columns for `k`/],
      [arrow.tableToIPC(new arrow.Table({ k: ints(1), __doris_delete_sign__: ints(1) })), /does not delete rows/],
      [arrow.tableToIPC(whole).subarray(0, -8), /cut short/],
      [arrow.tableToIPC(whole, 'file').subarray(0, -1), /cut short/],
      ['1\ta\n', /cannot be read as arrow/],
      [fixture('int96.parquet'), /send it with format:parquet/],
      [
        Buffer.concat([arrow.tableToIPC(whole, 'file'), arrow.tableToIPC(whole, 'file')]),
        /several files put end to end/,
      ],
    ])
      expect(await db.load('t', body, headers)).toMatchObject(failed(message));
    expect(await rows()).toEqual([]);
  });
});
