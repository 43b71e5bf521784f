// The headers of Stream Load and its reply.
import { deflateSync, gzipSync } from 'node:zlib';
import { beforeEach, describe, expect, test } from 'vitest';
import { type Db, table, useCluster } from '../support/cluster.ts';

const cluster = useCluster({ backends: 2 });
const COMMA = { column_separator: ',' };
const ROWS = ['1 | a', '2 | b'];
let db: Db;
const rows = () => db.lines('SELECT * FROM t ORDER BY k');

beforeEach(async () => {
  db = await cluster.fresh();
  await db.run(table('t', 'k INT, v VARCHAR(8) DEFAULT "none"'));
});

test.each([
  ['tabs by default', '1\ta\n2\tb\n', {}, ROWS],
  ['CRLF, a BOM, blank lines and no last delimiter', '\ufeff1\ta\r\n\r\n2\tb', {}, ROWS],
  ['NULL and the empty string', '1\t\\N\n2\t\n', {}, ['1 | NULL', '2 | ']],
  ['an empty body', '', {}, []],
  ['long separators', '1||a;;2||b;;', { column_separator: '||', line_delimiter: ';;' }, ROWS],
  ['separators in hex', '1\x01a\x02\x032\x01b', { column_separator: '\\x01', line_delimiter: '\\x0203' }, ROWS],
  ['a separator outside ASCII', '1，a\n2，b', { column_separator: '，' }, ROWS],
  ['csv_with_names, which ignores skip_lines', 'k\tv\n1\ta\n2\tb', { format: 'csv_with_names', skip_lines: '2' }, ROWS],
  ['csv_with_names_and_types', 'k\tv\nint\ttext\n1\ta\n2\tb', { format: 'CSV_with_names_and_types' }, ROWS],
  ['skip_lines', 'title\n\nk\tv\n1\ta\n2\tb', { skip_lines: '3' }, ROWS],
  ['columns in another order', 'v\tk\na\t1\nb\t2', { format: 'csv_with_names', columns: 'V, `k`' }, ROWS],
  ['a derived column and an unused field', '0,A,x\n1,B,y', { ...COMMA, columns: 'n,w,x,k=n+1,v=lower(w)' }, ROWS],
  ['a column left out', '1', { columns: 'k' }, ['1 | none']],
  ['enclose and escape', `1,'a,\n\\''\n'2','b''c'`, { ...COMMA, enclose: "'", escape: '\\' }, ["1 | a,\n'", "2 | b'c"]],
  ['trim_double_quotes', '"1"\t"a"\n2\tb', { trim_double_quotes: 'true' }, ROWS],
  ['enclose with trim_double_quotes', '1\t"""a"""', { enclose: '"', trim_double_quotes: 'true' }, ['1 | "a"']],
  ['a failed conversion as NULL without strict_mode', 'x\ta', {}, ['NULL | a']],
  ['gzip in two members', Buffer.concat([gzipSync('1\ta\n'), gzipSync('2\tb\n')]), { compress_type: 'GZ' }, ROWS],
  ['deflate', deflateSync('1\ta\n2\tb\n'), { compress_type: 'deflate' }, ROWS],
  ['one JSON object', '{\n "V": "a",\n "k": 1\n}', { format: 'json' }, ['1 | a']],
  [
    'JSON by line',
    '{"k":1}\n{"k":"2","v":null}\n',
    { format: 'json', read_json_by_line: 'true' },
    ['1 | none', '2 | NULL'],
  ],
  [
    'a JSON array in gzip',
    gzipSync('[{"k":1,"v":"a"},{"k":2,"v":"b"}]'),
    { format: 'json', strip_outer_array: 'true', compress_type: 'gz' },
    ROWS,
  ],
  ['JSON with a derived column', '{"n":1,"v":[1]}', { format: 'json', columns: 'n,v,k=n*2' }, ['2 | [1]']],
])('loads %s', async (_, body, headers, expected) => {
  expect(await db.load('t', body, headers)).toMatchObject({ Status: 'Success', NumberLoadedRows: expected.length });
  expect(await rows()).toEqual(expected);
});

test.each([
  ['1\ta', { format: 'orc' }, /does not support the format 'orc'/],
  ['1\ta', { compress_type: 'bz2' }, /does not support the compress_type 'bz2'/],
  ['{"k":1}', { format: 'json', jsonpaths: '["$.v"]' }, /none of jsonpaths matches/],
  ['{"k":1}', { format: 'json', line_delimiter: ';' }, /does not support a line_delimiter/],
  ['1\ta', { two_phase_commit: 'yes' }, /two_phase_commit must be true or false/],
  ['1\ta', { strict_mode: 'yes' }, /strict_mode must be true or false/],
  ['1\ta', { max_filter_ratio: '2' }, /max_filter_ratio must be a number from 0 to 1/],
  ['1\ta', { enclose: '<>' }, /enclose must be one byte/],
  ['1\ta', { columns: 'k,' }, /columns cannot be read/],
  ['1\ta', { columns: 'x,y' }, /names no column of the table/],
  ['1\ta', { label: 'two words' }, /A label has up to 128/],
  ['1\ta\nx\tb', { strict_mode: 'true' }, /line 2, column `k`, value "x": not a valid INT/],
  ['x\ta', { strict_mode: 'true', where: 'k > 0' }, /not a valid INT/],
  ['1,a', {}, /line 1.*expected 2 columns separated by "\\t", found 1/],
  ['[{"k":1},{"k":2}', { format: 'json', strip_outer_array: 'true', max_filter_ratio: '1' }, /cut short/],
  [gzipSync('1\ta\n2\tb\n').subarray(0, -4), { compress_type: 'gz' }, /unexpected end of file/],
  [Buffer.concat([deflateSync('1\ta\n'), deflateSync('2\tb\n')]), { compress_type: 'deflate' }, /other bytes follow/],
  [gzipSync('1\ta\n'), {}, /set compress_type:gz/],
])('fails and loads nothing (%#)', async (body, headers, message) => {
  const reply = await db.load('t', body, headers);
  expect(reply).toMatchObject({ Status: 'Fail', Message: expect.stringMatching(message), NumberLoadedRows: 0 });
  expect(await rows()).toEqual([]);
});

describe('what a DUPLICATE table cannot take, or Colo lacks', () => {
  const SIGN = '__DORIS_DELETE_SIGN__';
  const json = { format: 'json' };
  const withSign = { columns: `k,v,${SIGN}` };

  test.each([
    ['1\ta\t0\n2\tb\t1', withSign, /__DORIS_DELETE_SIGN__ is set in line 2, but the load does not delete/],
    ['1\ta\ttrue', { columns: `k,v,\`${SIGN.toLowerCase()}\`` }, /does not delete rows/],
    ['1\ta', { columns: `k,v,${SIGN}=1` }, /hidden column __DORIS_DELETE_SIGN__/],
    ['1\ta\t5', { columns: 'k,v,__DORIS_SEQUENCE_COL__' }, /hidden column __DORIS_SEQUENCE_COL__/],
    ['1\ta', { where: `${SIGN} = 0` }, /__DORIS_DELETE_SIGN__/],
    [`{"k":1,"${SIGN}":1}`, { ...json, hidden_columns: SIGN }, /does not delete rows/],
    [`k\t"${SIGN}"\n1\t1`, { format: 'csv_with_names' }, /hidden column __DORIS_DELETE_SIGN__/],
    [`{"k":1}\n{"k":2,"${SIGN}":"1"}`, json, /line 2, but the load does not delete/],
    [`{"k":1,"${SIGN}":1}`, { ...json, ...withSign }, /does not delete rows/],
    ['{"k":1,"__doris_version_col__":1}', json, /hidden column __doris_version_col__/],
    ['1\ta', { time_zone: 'Asia/Nowhere' }, /Asia\/Nowhere/],
    ['1\ta', { unique_key_update_mode: 'UPDATE_FLEXIBLE_COLUMNS' }, /header unique_key_update_mode/],
    ['1\ta', { group_commit: 'always' }, /header group_commit/],
    ['1\ta', { load_to_single_tablet: 'true' }, /load_to_single_tablet needs .* RANDOM/],
  ])('is refused by name, whatever share of bad rows is allowed (%#)', async (body, headers, message) => {
    const reply = await db.load('t', body, { ...headers, max_filter_ratio: '1' });
    expect(reply).toMatchObject({ Status: 'Fail', Message: expect.stringMatching(message) });
    expect(await rows()).toEqual([]);
  });

  test.each([
    ['1\ta\t0', withSign],
    [`{"k":1,"v":"a","${SIGN}":false,"x":{"${SIGN}":1}}`, json],
    [`{"k":1,"v":"a","${SIGN}":1}`, { ...json, columns: 'k,v' }],
    ['1\ta', { time_zone: 'GMT', group_commit: 'sync_mode', partial_columns: '', send_batch_parallelism: '4' }],
    ['1\ta', { timezone: '+00:00', time_zone: 'Asia/Shanghai', load_to_single_tablet: 'false' }],
  ])('is no obstacle where it asks for nothing (%#)', async (body, headers) => {
    expect(await db.load('t', body, headers)).toMatchObject({ Status: 'Success' });
    expect(await rows()).toEqual(['1 | a']);
  });
});

test('load_to_single_tablet fills one tablet of a RANDOM table', async () => {
  await db.run('CREATE TABLE r (k INT) DISTRIBUTED BY RANDOM BUCKETS 4 PROPERTIES ("replication_num" = "1")');
  await db.load('r', '1\n'.repeat(40_000), { load_to_single_tablet: 'true' });
  const counts = (await db.query('SHOW TABLETS FROM r')).map((tablet) => tablet.RowCount);
  expect(counts.sort()).toEqual(['0', '0', '0', '40000']);
});

test('names outside ASCII work in the path and in headers', async () => {
  await db.run(table('`订单`', '`编号` INT, `größe` STRING'));
  const reply = await db.load('订单', 'ü\t1\nö\t2', {
    columns: '`größe`,`编号`',
    where: "`größe` = 'ü'",
    comment: '备注',
  });
  expect(reply).toMatchObject({ Status: 'Success', Comment: '备注' });
  expect(await db.lines('SELECT * FROM `订单`')).toEqual(['1 | ü']);
});

describe('the reply', () => {
  const body = Buffer.from('1\ta\n2\tb\n3\tc\nx\td\n5\tmuch too long\n6\n7\t\xff\n', 'latin1');
  const headers = { strict_mode: 'true', where: 'k <> 3' };

  test("has Doris's fields", async () => {
    const number = expect.any(Number);
    expect(await db.load('t', body, { ...headers, label: 'a:b-1', max_filter_ratio: '0.67' })).toEqual({
      TxnId: number,
      Label: 'a:b-1',
      Comment: '',
      TwoPhaseCommit: 'false',
      Status: 'Success',
      Message: 'OK',
      NumberTotalRows: 7,
      NumberLoadedRows: 2,
      NumberFilteredRows: 4,
      NumberUnselectedRows: 1,
      LoadBytes: body.length,
      LoadTimeMs: number,
      BeginTxnTimeMs: number,
      StreamLoadPutTimeMs: number,
      ReadDataTimeMs: number,
      WriteDataTimeMs: number,
      CommitAndPublishTimeMs: number,
      ErrorURL: expect.stringMatching(/^http:/),
    });
    expect(await rows()).toEqual(ROWS);
  });

  test('lists the bad rows at ErrorURL, in the order of their lines', async () => {
    const reply = await db.load('t', body, { ...headers, max_filter_ratio: '0.66' });
    expect(reply.Status).toBe('Fail');
    expect((await (await fetch(reply.ErrorURL)).text()).trimEnd().split('\n')).toEqual([
      'line 4, column `k`, value "x": not a valid INT',
      'line 5, column `v`, value "much too long": too long for VARCHAR(8), which holds 8 bytes',
      'line 6, value "6": expected 2 columns separated by "\\t", found 1',
      'line 7, value "7\\t\ufffd": the text is not UTF-8',
    ]);
  });
});

test('partitions limits a load to those named', async () => {
  const clauses = 'PARTITION BY RANGE(k) (PARTITION p1 VALUES LESS THAN ("10"), PARTITION p2 VALUES LESS THAN ("20"))';
  await db.run(table('p', 'k INT', { clauses }));
  const reply = await db.load('p', '1\n11\n21', { partitions: 'p2', max_filter_ratio: '1' });
  expect(reply).toMatchObject({ Status: 'Success', NumberFilteredRows: 2 });
  expect(await db.lines('SELECT * FROM p')).toEqual(['11']);
});

test('JSON of many batches and network parts loads whole', async () => {
  const objects = Array.from({ length: 100_000 }, (_, k) => ({ other: [k, { k }], k, v: `é"${k}` }));
  await db.load('t', JSON.stringify(objects), { format: 'json', strip_outer_array: 'true' });
  expect(await db.lines(`SELECT COUNT(*), SUM(k) FROM t WHERE v = CONCAT('é"', k)`)).toEqual(['100000 | 4999950000']);
});
