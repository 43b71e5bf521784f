// `colo load` as a user runs it: a real process, real files and a real cluster.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import iconv from 'iconv-lite';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Db, table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ backends: 1 });
const folder = mkdtempSync(join(tmpdir(), 'colo-load-test-'));
afterAll(() => rmSync(folder, { recursive: true }));

let db: Db;
let tableCount = 0;
beforeAll(async () => {
  db = await cluster.fresh();
});

function colo(args, stdin = '') {
  const ports = ['--query-port', cluster.endpoint.queryPort, '--http-port', cluster.endpoint.httpPort].map(String);
  return new Promise((done) => {
    const command = [resolve('dist/cli/src/main.js'), 'load', ...ports, ...args];
    const child = execFile(process.execPath, command, { cwd: folder }, (error, stdout, stderr) =>
      done({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(stdin);
  });
}

const SALES = 'id INT NOT NULL, full_name VARCHAR(20), amount DECIMAL(12,2), day DATE';

/** Loads files named a.txt, b.txt... into a new table. `columns: null` leaves the table to `--create`. */
async function load(contents, { flags = [], columns = SALES, clauses = '' } = {}) {
  const name = `t${++tableCount}`;
  if (columns) await db.run(table(name, columns, { buckets: 1, clauses }));
  const files = [contents].flat().map((content, index) => {
    writeFileSync(join(folder, `${'abc'[index]}.txt`), content);
    return `${'abc'[index]}.txt`;
  });
  const result = await colo([`${db.name}.${name}`, ...files, ...(columns ? [] : ['--create']), ...flags]);
  if (!(await db.lines('SHOW TABLES')).includes(name)) return result;
  const types = (await db.query(`DESC ${name}`)).map(({ Field, Type }) => `${Field} ${Type}`).join(', ');
  return { ...result, name, types, rows: await db.lines(`SELECT * FROM ${name} ORDER BY 1`) };
}

const HEADER = 'id,full_name,amount,day\n';
const DATA = '1,Ann,1234.50,2022-03-25\n2,Bo,-7.25,2022-04-03\n';
const CLEAN = HEADER + DATA;
const ROWS = ['1 | Ann | 1234.50 | 2022-03-25', '2 | Bo | -7.25 | 2022-04-03'];
const OBJECTS = [
  '{"id":1,"full_name":"Ann","amount":1234.50,"day":"2022-03-25"}',
  '{"day":"2022-04-03","amount":-7.25,"FULL_NAME":"Bo","id":2}',
];
const separated = (separator) => CLEAN.replaceAll(',', separator);
const dated = (first, second) => CLEAN.replace('2022-03-25', first).replace('2022-04-03', second);
const manyRows = (count, row) => Array.from({ length: count }, (_, index) => `${row(index + 1)}\n`).join('');

describe('the same rows as a clean file', () => {
  test.each([
    ['commas', CLEAN],
    ['semicolons', separated(';')],
    ['tabs', separated('\t')],
    ['pipes, trailing, without a header', DATA.replaceAll(',', '|').replaceAll('\n', '|\n')],
    ['a space after each separator', separated(', ').replace('Ann', '"Ann"').replace(' Bo', '"Bo"')],
    ["Excel's sep= line", `sep=;\n${separated(';')}`],
    ['everything quoted', CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ['CRLF and a BOM', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['CR, and no last line end', CLEAN.trim().replaceAll('\n', '\r')],
    ['UTF-16LE', iconv.encode(`\ufeff${separated('\t')}`, 'utf-16le')],
    ['UTF-16BE without a BOM', iconv.encode(CLEAN, 'utf-16be')],
    ['no header', DATA],
    ['other order, case and spacing', 'DAY, Amount ,Full Name,Id\n2022-03-25,1234.50,Ann,1\n2022-04-03,-7.25,Bo,2\n'],
    ['a title', `Sales, first half\nExported,2022-07-01\n,,,\n${CLEAN}`],
    ['empty rows and bare separators', `${CLEAN.replace('\n2', '\n\n,,,\n  \n2')},,,\n\n`],
    ['decimal commas', separated(';').replace('1234.50', '1.234,50').replace('7.25', '7,25')],
    ['thousands commas', CLEAN.replace('1234.50', '"1,234.50"')],
    ['2022/3/25 and 20220403', dated('2022/3/25', '20220403')],
    ['25.03.2022', dated('25.03.2022', '03.04.2022')],
    ['day first', dated('25/03/2022', '03/04/2022')],
    ['month first', dated('3/25/2022', '4/3/2022')],
    ['ISO timestamps', dated('2022-03-25T00:00:00Z', '2022-04-03T00:00:00+08:00')],
    ['gzip', gzipSync(CLEAN)],
    ['JSON Lines', `${OBJECTS.join('\n')}\n`],
    ['a JSON array', `[\n${OBJECTS.join(',\n')}\n]`],
    ['two files of different forms', [`1;Ann;1234,5;25.3.2022`, OBJECTS[1]]],
  ])('%s', async (_, content) => {
    expect(await load(content)).toMatchObject({
      status: 0,
      rows: ROWS,
      stdout: expect.stringMatching(/^Loaded 2 rows/),
    });
  });

  test('gzip on stdin, saying what it detected', async () => {
    await db.run(table('piped', SALES));
    const { stderr } = await colo([`${db.name}.piped`, '-'], gzipSync(dated('25/03/2022', '03/04/2022')));
    expect(stderr).toContain('stdin: gzip, UTF-8, comma-separated, header on line 1');
    expect(stderr).toContain('`day` has the day first');
    expect(await db.lines('SELECT * FROM piped ORDER BY 1')).toEqual(ROWS);
  });
});

describe('values', () => {
  test.each([
    ['gbk', ['张三', '北京市']],
    ['windows-1252', ['Größe “5 €”', 'Conceição']],
  ])('%s', async (encoding, [first, second]) => {
    const { rows } = await load(iconv.encode(CLEAN.replace('Ann', first).replace('Bo', second), encoding));
    expect(rows).toEqual([ROWS[0].replace('Ann', first), ROWS[1].replace('Bo', second)]);
  });

  test('quotes, spaces and NULL', async () => {
    const { rows } = await load(`${HEADER}1,"a,""b""\nc",,\n2,\\N,\\N,\\N\n3,"\\N", ,""\n4, x ,1,\n5,,1,\n`);
    expect(rows).toEqual([
      '1 | a,"b"\nc | NULL | NULL',
      '2 | NULL | NULL | NULL',
      '3 | \\N | NULL | NULL',
      '4 |  x  | 1.00 | NULL',
      '5 |  | 1.00 | NULL',
    ]);
  });

  test('what a file or an object lacks gets the default', async () => {
    const columns = 'id INT, a INT DEFAULT "7", b VARCHAR(9) DEFAULT "none"';
    const { rows } = await load(['id,a\n1,2\n', '{"id":2,"b":"x"}\n{"id":3,"a":null}'], { columns });
    expect(rows).toEqual(['1 | 2 | none', '2 | 7 | x', '3 | NULL | none']);
  });

  test('the last row settles the decimal mark, the date order and the encoding', async () => {
    const early = manyRows(60_000, (id) => `${id},x,1.234,03/04/2022`.replace('03/04/2022', id > 5e4 ? '$&' : ''));
    const { name } = await load(iconv.encode(`${HEADER}${early}0,é,"0,5",12/31/2022\n`, 'windows-1252'));
    expect(await db.lines(`SELECT SUM(amount), MIN(day), MAX(full_name) FROM ${name}`)).toEqual([
      '74040000.50 | 2022-03-04 | é',
    ]);
  });

  test('a label loads once, also where the file has to be read twice', async () => {
    const [content, flags] = [dated('25/03/2022', '03/04/2022'), ['--label', 'march']];
    expect((await load(content, { flags })).rows).toEqual(ROWS);
    expect(await load(content, { flags })).toMatchObject({ status: 1, rows: [] });
  });

  test('flags override the guesses', async () => {
    const flags =
      '--skip-lines 1 --skip-footer 1 --header --columns id,-,amount,day,full_name --separator : --decimal comma --date-order mdy --null n/a --encoding windows-1251 --trim --quote none';
    const text = 'x\na:b:c:d:e\n1:junk:1.234:03/04/2022: "Иван \n2::n/a:n/a:n/a\nend\n';
    const { rows } = await load(iconv.encode(text, 'windows-1251'), { flags: flags.split(' ') });
    expect(rows).toEqual(['1 | "Иван | 1234.00 | 2022-03-04', '2 | NULL | NULL | NULL']);
  });

  test('digits that a column does not keep are reported', async () => {
    const { rows, stderr } = await load(CLEAN.replace('1234.50', '1234.499'));
    expect(rows).toEqual(ROWS);
    expect(stderr).toContain('`amount`: 1 value lost digits');
  });
});

describe('typed formats keep every digit', () => {
  test('JSON', async () => {
    const { rows } = await load('[{"id":9007199254740993,"x":12345678901234567890.123,"o":{"a":[1]}}]', {
      columns: null,
    });
    expect(rows).toEqual(['9007199254740993 | 12345678901234567890.123 | {"a":[1]}']);
  });

  test('Parquet', async () => {
    const path = join(folder, 'exact.parquet');
    const duck = await (await DuckDBInstance.create()).connect();
    await duck.run(`COPY (SELECT 9007199254740993 AS id, -1234567890123456789012.345678::DECIMAL(38,6) AS wide,
      9999999999999999.99::DECIMAL(18,2) AS narrow, DATE '1969-12-31' AS d, TIMESTAMP '2022-03-25 01:02:03.000456' AS t,
      '007' AS code, NULL::INT AS nothing) TO '${path}' (COMPRESSION zstd)`);
    duck.closeSync();
    expect(await colo([`${db.name}.exact`, path, '--create'])).toMatchObject({ status: 0 });
    expect(await db.lines('SELECT * FROM exact')).toEqual([
      '9007199254740993 | -1234567890123456789012.345678 | 9999999999999999.99 | 1969-12-31 | 2022-03-25 01:02:03.000456 | 007 | NULL',
    ]);
  });

  const arrowTable = new arrow.Table({
    id: arrow.vectorFromArray([1n, 9007199254740993n], new arrow.Int64()),
    word: arrow.vectorFromArray(['é', null]),
    price: arrow.makeVector(
      arrow.makeData({
        type: new arrow.Decimal(2, 20, 128),
        length: 2,
        data: Uint32Array.of(150, 0, 0, 0, -1, -1, -1, -1),
      }),
    ),
    at: arrow.makeVector(
      arrow.makeData({ type: new arrow.TimestampMicrosecond(), length: 2, data: BigInt64Array.of(1n, -1n) }),
    ),
  });

  test.each(['file', 'stream'])('an Arrow %s', async (kind) => {
    const bytes = Buffer.from(arrow.tableToIPC(arrowTable, kind));
    expect((await load(bytes, { columns: null })).rows).toEqual([
      '1 | é | 1.50 | 1970-01-01 00:00:00.000001',
      '9007199254740993 | NULL | -0.01 | 1969-12-31 23:59:59.999999',
    ]);
    const cut = await load(bytes.subarray(0, -20), { columns: null });
    expect(cut).toMatchObject({ status: 1, stderr: expect.stringContaining('cut off') });
  });

  test('an Arrow stream without its end marker, and streams that follow each other', async () => {
    const bytes = Buffer.from(arrow.tableToIPC(arrowTable));
    expect((await load(bytes.subarray(0, -8), { columns: null })).rows).toHaveLength(2);
    expect((await load(Buffer.concat([bytes, bytes]), { columns: null })).rows).toHaveLength(4);
    const mixed = await load(Buffer.concat([bytes, arrow.tableToIPC(arrowTable.select(['id']))]), { columns: null });
    expect(mixed).toMatchObject({ status: 1, stderr: expect.stringContaining('different columns') });
  });

  test.each(['lz4', 'zstd'])('Arrow compressed with %s', async (codec) => {
    const bytes = readFileSync(new URL(`../fixtures/stream-load/${codec}.arrow`, import.meta.url));
    const { name } = await load(bytes, { columns: null });
    expect(await db.value(`SELECT COUNT(*) FROM ${name} WHERE d = CONCAT('s', k % 2) AND m * 4 = k`)).toBe('3000');
  });

  test('nested values and times of day load as text', async () => {
    const path = join(folder, 'nested.parquet');
    const duck = await (await DuckDBInstance.create()).connect();
    await duck.run(`COPY (FROM (VALUES (1, [1, 9007199254740993], {'a': 'é'}, TIME '01:02:03', true),
      (2, NULL, NULL, NULL, false)) r(k, l, s, t, b)) TO '${path}'`);
    duck.closeSync();
    const nested = new arrow.Table({
      k: arrow.vectorFromArray([1, 2], new arrow.Int32()),
      l: arrow.vectorFromArray(
        [[1n, 9007199254740993n], null],
        new arrow.List(new arrow.Field('i', new arrow.Int64())),
      ),
      s: arrow.vectorFromArray([{ a: 'é' }, null], new arrow.Struct([new arrow.Field('a', new arrow.Utf8(), true)])),
      t: arrow.vectorFromArray([3723, null], new arrow.TimeSecond()),
      b: arrow.vectorFromArray([true, false]),
    });
    for (const bytes of [readFileSync(path), Buffer.from(arrow.tableToIPC(nested))])
      expect((await load(bytes, { columns: null })).rows).toEqual([
        '1 | [1,9007199254740993] | {"a":"é"} | 01:02:03 | 1',
        '2 | NULL | NULL | NULL | 0',
      ]);
  });
});

describe('refusals load nothing', () => {
  const clauses = 'PARTITION BY RANGE(day) (PARTITION p VALUES LESS THAN ("2023-01-01"))';
  test.each([
    [
      'an ambiguous date',
      dated('03/04/2022', '05/06/2022'),
      /a.txt, line 2, column `day`, value "03\/04\/2022".*--date-order/,
    ],
    ['dates in both orders', dated('25/03/2022', '03/25/2022'), /line 3, column `day`.*line 2.*--date-order/],
    ['an ambiguous number', `${HEADER}1,a,"1,234",\n`, /line 2, column `amount`.*1234 or 1.234.*--decimal/],
    ['text in a number column', CLEAN.replace('-7.25', 'n/a'), /line 3, column `amount`.*--null 'n\/a'/],
    ['a fraction in an INT', CLEAN.replace('\n2', '\n2.5'), /line 3, column `id`.*not a valid INT/],
    [
      'a value too long',
      [CLEAN, `T\n\n${HEADER}3,"a\nb",,\n\n4,${'é'.repeat(11)},1,2022-01-01\n`],
      /b.txt, line 7, column `full_name`.*too long/,
    ],
    ['a row outside every partition', dated('2022-01-01', '2024-01-01'), /a.txt, line 3, column `day`.*no partition/],
    ['NULL in a NOT NULL column', `[\n${OBJECTS[0]},\n\n{"id":\nnull}]`, /a.txt, line 4, column `id`.*NOT NULL/],
    ['a cut-off gzip', [CLEAN, gzipSync(CLEAN).subarray(0, -6)], /b.txt: the gzip data is cut off/],
    ['a cut-off JSON array', `[${OBJECTS[0]},\n`, /array never closes/],
    ['an open quote', `${CLEAN}3,"x,1,\n4,y,1,\n`, /line 4: a quote never closes.*--quote none/],
    ['an unquoted separator', `${CLEAN}3,x,y,1,\n`, /line 4: the row has 5 fields, not 4/],
    ['a misspelt header', CLEAN.replace('amount', 'amuont'), /no column `amuont`.*--columns/],
    ['a row of totals', `${CLEAN},Total,1227.25,\n`, /line 4: .*totals.*--skip-footer 1/],
    ['an unclear encoding', iconv.encode(CLEAN.replace('Bo', 'Иван Петров'), 'windows-1251'), /line 3: .*--encoding/],
    [
      "Doris's delete sign",
      `${HEADER.trim()},__DORIS_DELETE_SIGN__\n1,a,1,2022-01-01,0\n2,b,1,2022-01-01,1\n`,
      /is set in .*a.txt, line 3, but the load does not delete rows/,
    ],
    ['another hidden column', '{"id":1,"__DORIS_SEQUENCE_COL__":1}', /hidden column __DORIS_SEQUENCE_COL__/],
    ['an empty file', '', /the file is empty/],
  ])('%s', async (_, content, message) => {
    const result = await load(content, { clauses });
    expect(result).toMatchObject({ status: 1, stdout: '', rows: [], stderr: expect.stringMatching(message) });
  });

  test('--max-filter-ratio counts and lists bad rows of every kind', async () => {
    const content = `${CLEAN}3,x,many,\n4,${'x'.repeat(21)},1,\n`;
    const skipped = await load(content, { flags: ['--max-filter-ratio', '0.5'] });
    expect(skipped).toMatchObject({ status: 0, rows: ROWS, stdout: expect.stringContaining('skipped 2 bad rows') });
    expect(skipped.stderr).toMatch(
      /a.txt, line 4, column `amount`, value "many".*\n.*a.txt, line 5, column `full_name`/,
    );
    expect(await load(content, { flags: ['--max-filter-ratio', '0.4'] })).toMatchObject({ status: 1, rows: [] });
  });

  test.each([[['t', 'a']], [['d.t']], [['d.t', 'a', '--buckets', '2']], [['d.t', 'a', '--max-filter-ratio', '2']]])(
    'wrong usage: %j',
    async (args) => expect((await colo(args)).status).toBe(2),
  );
});

describe('--create', () => {
  test('chooses types that hold every value, and a first column that can be a key', async () => {
    const early = manyRows(20_000, (id) => `1e-3,${id},1,1,true,20220325,2022-03-25`);
    const text = `Report\nratio,id,zip,price,ok,order_date,seen\n${early}2,0,01234,0.125,false,20220326,2022-03-25T10:00:00.5Z\n`;
    const { types, rows } = await load(text, { columns: null });
    expect(types).toBe(
      'id bigint, ratio double, zip varchar(255), price decimal(18,3), ok boolean, order_date date, seen datetime(3)',
    );
    expect(rows[0]).toBe('0 | 2 | 01234 | 0.125 | 0 | 2022-03-26 | 2022-03-25 10:00:00.500');
  });

  test('names the columns of a file without a header', async () => {
    const { types } = await load('1|a|2,5|\n2|b|3|\n', { columns: null, flags: ['--type', 'column_1=INT'] });
    expect(types).toBe('column_1 int, column_2 varchar(255), column_3 decimal(18,1)');
  });

  test.each(['by_id', '__global__by_id'])('follows the existing group %s', async (group) => {
    await db.run(table(`member${group}`, 'id SMALLINT', { buckets: 7, group }));
    const flags = ['--distributed-by', 'ID', '--colocate-with', group];
    const { name, types } = await load(CLEAN, { columns: null, flags });
    expect(types).toMatch(/^id smallint/);
    expect(await db.joins(`SELECT * FROM ${name} a JOIN member${group} b ON a.id = b.id`)).toEqual(['COLOCATE']);
  });

  test('refuses a row of units, which would make text of the numbers', async () => {
    const { status, stderr } = await load(`${HEADER},,EUR,\n${DATA}`, { columns: null });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/line 2: .*units.*--skip-lines 2/)]);
  });

  test('takes a header whose first name is blank', async () => {
    expect((await load(',a\n0,x\n', { columns: null })).types).toBe('column_1 bigint, a varchar(255)');
  });

  test('starts a group', async () => {
    const { name } = await load(CLEAN, { columns: null, flags: ['--buckets', '3', '--colocate-with', 'fresh'] });
    expect(await db.group(name)).toMatchObject({ BucketsNum: '3', GroupName: expect.stringMatching(/_fresh$/) });
  });

  test('a failed load leaves no table or database, and an existing table alone', async () => {
    expect(await colo(['brand_new.t', '-', '--create'], `${CLEAN}3,x\n`)).toMatchObject({ status: 1 });
    expect(await db.lines('SHOW DATABASES')).not.toContain('brand_new');
    expect(await load(`${CLEAN}3,x\n`, { columns: null })).not.toHaveProperty('rows');
    const { name } = await load(CLEAN);
    expect((await colo([`${db.name}.${name}`, '-', '--create'], CLEAN)).stderr).toContain('already exists');
    expect(await db.lines(`SELECT * FROM ${name} ORDER BY 1`)).toEqual(ROWS);
  });
});
