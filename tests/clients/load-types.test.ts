// Each type of Parquet and Arrow is read exactly or refused by its column's name. `types.*` were written by pyarrow.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import { beforeEach, describe, expect, test } from 'vitest';
import { loadFiles } from '../../dist/client/src/load/job.js';
import { type Db, table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ backends: 1 });
let db: Db;
beforeEach(async () => {
  db = await cluster.fresh();
});

const fixture = (name) => fileURLToPath(new URL(`../fixtures/files/${name}`, import.meta.url));
const rows = () => db.lines('SELECT * FROM t ORDER BY 1');

function written(content) {
  const path = join(cluster.dataDir, 'file');
  writeFileSync(path, content);
  return path;
}

async function parquet(query) {
  const duck = await (await DuckDBInstance.create()).connect();
  const path = join(cluster.dataDir, 'file.parquet');
  await duck.run(`COPY (${query}) TO '${path}'`);
  duck.closeSync();
  return path;
}

/** Does the work of `colo load`, and gives its notes. */
async function load(path, options = { create: true }) {
  const notes = [];
  const all = { ...cluster.endpoint, maxFilterRatio: 0, ...options };
  await loadFiles(db.client, { database: db.name, table: 't' }, [path], all, { note: (text) => notes.push(text) });
  return notes.join('\n');
}

/** Each column's value, and its JSON where that is not the same. */
const VALUES = {
  bool: ['1', 'true'],
  int64: ['9007199254740993'],
  uint32: ['4294967295'],
  uint64: ['18446744073709551615'],
  float16: ['0.099975586', '0.0999755859375'],
  float32: ['0.1'],
  decimal32: ['-1.50'],
  decimal128: ['-1234567890123456789012345678.0123456789'],
  decimal256: [`${'1'.repeat(58)}.25`],
  date32: ['0001-01-01', '"0001-01-01"'],
  date64: ['1969-12-31', '"1969-12-31"'],
  time64: ['01:02:03.000000001', '"01:02:03.000000001"'],
  timestamp_us: ['9999-12-31 23:59:59.999999', '"9999-12-31 23:59:59.999999"'],
  timestamp_ns: ['1969-12-31 23:59:59.999999', '"1969-12-31 23:59:59.999999999"'],
  string: ['é"\\\n', '"é\\"\\\\\\n"'],
  fixed_binary: ['ab', '"ab"'],
  nothing: [null, 'null'],
  uuid: ['00000000-0000-0000-0000-000000000005', '"00000000-0000-0000-0000-000000000005"'],
};
const ARROW_VALUES = {
  duration: ['1500 milliseconds', '"1500 milliseconds"'],
  month_day_nano: ['1 month -2 days -0.000000003 seconds', '"1 month -2 days -0.000000003 seconds"'],
};

test.each([
  ['types.parquet', VALUES, {}],
  ['types.arrows', { ...VALUES, ...ARROW_VALUES }, { dictionary: '[-1.50,null,null]', choice: '[-1.50,7,null]' }],
])('every value of %s is exact, alone and in a list of structs of maps', async (name, values, others) => {
  const notes = await load(fixture(name));
  const expected = Object.entries(values).flatMap(([column, [value, json = value]]) => [
    [column, value],
    [`in_${column}`, `[{"m":{"2":${json},"1":null}}]`],
  ]);
  expect(await db.query('SELECT * FROM t')).toEqual([{ k: '1', ...Object.fromEntries(expected), ...others }]);
  expect(notes.match(/.*lost digits/g)).toEqual(['`timestamp_ns`: 1 value lost digits']);
});

test.each([
  ['nested_bigint.parquet', 'refs', ['[7,9007199254740993]']],
  ['nested_decimal.parquet', 'total', ['{"amount":12345678901234567.89}']],
  ['interval_columns.arrow', 'term, wait', ['14 months | 2 days 0.500 seconds', '3 months | 60 seconds']],
  ['interval_column.parquet', 'wait', ['3 days']],
  ['half_float.parquet', 'max(weight)', ['10']],
  ['only_floats.parquet', 'x, y', ['0.5 | 1.25', '1e-12 | -3.5']],
  ['legacy_stream.arrows', '*', ['1 | 0.3', '2 | -7.7']],
])('%s', async (name, outputs, expected) => {
  await load(fixture(name));
  expect((await db.lines(`SELECT ${outputs} FROM t`)).sort()).toEqual(expected);
});

test('what JSON and a clock lack keeps its meaning', async () => {
  await load(await parquet("SELECT 1 k, ['nan'::DOUBLE] l, MAP {1.50: 1} m, TIME '24:00:00' t"));
  expect(await rows()).toEqual(['1 | ["NaN"] | {"1.50":1} | 24:00:00']);
});

test('a duration loads into a number column as its count', async () => {
  await db.run(table('t', 'k INT, duration BIGINT'));
  await load(fixture('types.arrows'), {});
  expect(await rows()).toEqual(['1 | 1500']);
});

test.each([
  ['binary', async () => fixture('binary_column.parquet'), /row 1, column `digest`: the text is not UTF-8/, ['1', '2']],
  ['VARIANT', () => parquet('SELECT 1 id, 1.10::VARIANT v'), /type VARIANT of the column `v`/, ['1']],
])('a %s column is refused by name, and can be left out', async (_, make, message, expected) => {
  const path = await make();
  await expect(load(path)).rejects.toThrow(message);
  await load(path, { create: true, columns: ['id', '-'] });
  expect(await rows()).toEqual(expected);
});

describe('by both paths', () => {
  const streamed = (name, headers) =>
    db.load('t', readFileSync(fixture(name)), { format: name.endsWith('parquet') ? 'parquet' : 'arrow', ...headers });

  test.each([
    ['big_endian.arrows', /byte order is big-endian/],
    ['run_ends.arrows', /column `r`.*RunEndEncoded/],
    ['old_union.arrows', /column `u`: a union from before/],
    ['nan_readings.parquet', /2, column `reading`, value "NaN": Colo stores neither NaN nor Infinity/],
  ])('%s is refused', async (name, message) => {
    await db.run(table('t', 'probe INT, reading DOUBLE'));
    await expect(load(fixture(name), {})).rejects.toThrow(message);
    expect(await streamed(name)).toMatchObject({ Status: 'Fail', Message: expect.stringMatching(message) });
    expect(await rows()).toEqual([]);
  });

  test('NaN and Infinity in text are bad rows, where other words become NULL', async () => {
    await db.run(table('t', 'id INT, reading FLOAT'));
    const reply = await db.load('t', '1\tnan\n2\t-Inf\n3\tx\n4\t1.5', { max_filter_ratio: '1' });
    expect(reply).toMatchObject({ Status: 'Success', NumberFilteredRows: 2 });
    expect(await rows()).toEqual(['3 | NULL', '4 | 1.5']);
  });

  test.each([
    ['legacy_stream.arrows', 'id INT, score DOUBLE', ['1 | 0.3', '2 | -7.7']],
    ['half_float.parquet', 'id INT, weight FLOAT', ['1 | 9', '2 | 10']],
    ['binary_column.parquet', 'id INT', ['1', '2']],
  ])('%s loads', async (name, columns, expected) => {
    await db.run(table('t', columns));
    await load(fixture(name), {});
    expect(await streamed(name)).toMatchObject({ Status: 'Success' });
    expect(await rows()).toEqual(expected.flatMap((row) => [row, row]));
  });
});

test('a Stream Load of Arrow is not taken for whole because its last values look like the end marker', async () => {
  await db.run(table('t', 'k INT'));
  const body = arrow.tableToIPC(arrow.tableFromArrays({ k: Int32Array.of(-1, 0) })).subarray(0, -8);
  expect((await db.load('t', body, { format: 'arrow' })).Message).toMatch(/cut short/);
});

test.each([
  ['DECIMAL(10,2)', ['1e-5', '1.25E-1'], ['1.2345e2', '1200e-4']],
  ['DOUBLE', ['9007199254740993', '1e-400', '0.1234567890123456789012'], ['0.10000000000000001', '9007199254740992']],
  ['FLOAT', ['16777217', '1234567.89'], ['0.1', '1234.567', '3e38', '0.000']],
])('a note counts the numbers that lose digits in a %s', async (type, losing, kept) => {
  await db.run(table('t', `k INT, x ${type}`));
  const notes = await load(written(`k,x\n${[...losing, ...kept].map((value) => `1,${value}\n`).join('')}`), {});
  expect(notes).toContain(`\`x\`: ${losing.length} values lost digits`);
});

test('a table without keys takes loads, deletes and its own definition', async () => {
  await load(fixture('only_floats.parquet'));
  await load(fixture('only_floats.parquet'), {});
  await db.run('DELETE FROM t WHERE y > 0');
  const [{ 'Create Table': definition }] = await db.query('SHOW CREATE TABLE t');
  await db.run(definition.replace('`t`', 'copy'), 'INSERT INTO copy SELECT * FROM t');
  expect(await db.lines('SELECT * FROM copy')).toEqual(['1e-12 | -3.5', '1e-12 | -3.5']);
});
