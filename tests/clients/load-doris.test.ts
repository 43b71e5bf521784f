// The client commands against what only Doris would say, from mocks on loopback.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { mockDoris } from '../support/mock-doris.ts';
import { colo, temporaryDir } from '../support/processes.ts';

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `${server.address().port}`;
}

/** Takes any load, and answers that the rows in `errorLog` were skipped. */
async function mockLoads(errorLog = '') {
  const loads = [];
  const server = createHttpServer(async (request, response) => {
    if (request.method === 'GET') return response.end(errorLog);
    loads.push({ headers: request.headers, body: await text(request) });
    const ErrorURL = errorLog ? `http://${request.headers.host}/api/_load_error_log` : undefined;
    response.end(JSON.stringify({ Status: 'Success', NumberLoadedRows: 1, NumberFilteredRows: 0, ErrorURL }));
  });
  return { loads, flags: ['--http-port', await listening(server)] };
}

function fileWith(content) {
  const path = join(temporaryDir(), 'rows.csv');
  writeFileSync(path, content);
  return path;
}

const column = (Field, Type, more = {}) => ({ Field, Type, Null: 'Yes', Default: null, Extra: '', ...more });
const SHOP = {
  'SHOW DATABASES': [{ Database: 'shop' }],
  'SHOW TABLES': [{ name: 'daily' }, { name: 'orders' }],
  'SHOW CREATE TABLE `shop`.`daily`': 'not support async materialized view, please use `show create materialized view`',
  'SHOW CREATE TABLE': [
    {
      Table: 'orders',
      'Create Table':
        'DISTRIBUTED BY HASH(`id`) BUCKETS 7\n"replication_allocation" = "tag.location.default: 2",\n"colocate_with" = "g"',
    },
  ],
  'SELECT NOW': [{ t: '2024-05-01 08:00:00' }],
  DESC: [
    column('id', 'bigint', { Null: 'No', Extra: 'AUTO_INCREMENT' }),
    column('n', 'tinyint'),
    column('note', 'varchar(4)'),
    column('at', 'datetime'),
    column('loaded', 'datetime', { Default: 'CURRENT_TIMESTAMP' }),
  ],
};

test('a load names its time zone, leaves out AUTO_INCREMENT, and traces bad rows by their text', async () => {
  const log = [
    'Reason: column_name[note], the length of input is too long than schema. first 32 bytes of input str: [longer] schema length: 4; actual length: 6; . src line []; ',
    'Reason: column(n) value is incorrect while strict mode is true, src value is 300. src line [300 a,b NULL]; ',
    'Reason: actual column number in csv file is  more than  schema column number. src line [?,,,,?]; ',
    'Reason: no partition for this tuple. src line []; ',
  ];
  const [server, http] = [await mockDoris(SHOP), await mockLoads(log.join('\n'))];
  const path = fileWith(
    'n,note,at\n1,a,2024-01-01T00:00:00Z\n2,b,2024-01-01T00:00:00+00:00\n300,"a,b",\n4,longer,2024-01-01 00:00:00\nx,c,\n',
  );
  const { status, stderr } = await colo([
    'load',
    'shop.orders',
    path,
    '--max-filter-ratio',
    '1',
    ...server.flags,
    ...http.flags,
  ]);
  expect(status, stderr).toBe(0);
  expect(http.loads.at(-1).headers).toMatchObject({
    timezone: '+00:00',
    columns: "`n`,`note`,`at`,`loaded`='2024-05-01 08:00:00'",
  });
  expect(stderr.split('\n').filter((line) => line.startsWith('Skipped'))).toEqual([
    expect.stringMatching(/rows.csv, line 4: column\(n\) value is incorrect/),
    expect.stringMatching(/rows.csv, line 5: column_name\[note\]/),
    expect.stringMatching(/rows.csv, line 6, column `n`, value "x": not a valid TINYINT/),
    `Skipped ${log[3].trim()}`,
  ]);
});

test('an asynchronous materialized view does not hide the group of a new table', async () => {
  const [server, http] = [await mockDoris({ ...SHOP, 'CREATE TABLE': undefined }), await mockLoads()];
  await colo([
    'load',
    'shop.fresh',
    fileWith('id\n1\n'),
    '--create',
    '--colocate-with',
    'g',
    ...server.flags,
    ...http.flags,
  ]);
  expect(server.statements.find((sql) => sql.startsWith('CREATE TABLE'))).toMatch(
    /BUCKETS 7\n.*"replication_num" = "2"/,
  );
});

test('the password goes unencrypted only with --clear-password', async () => {
  const packet = (sequence, payload) =>
    Buffer.from(`${String.fromCharCode(payload.length, 0, 0, sequence)}${payload}`, 'latin1');
  const greeting = `\n5.7.99\0\x01\0\0\0saltsalt\0\0\x82\x2d\x02\0\x08\0\x15${'\0'.repeat(10)}saltsaltsalt\0mysql_native_password\0`;
  let received = '';
  const server = createServer((socket) => {
    const replies = [packet(2, '\xfemysql_clear_password\0'), packet(4, '\xff\x15\x04#28000LDAP says no')];
    socket.on('error', () => {}).write(packet(0, greeting));
    socket.on('data', (chunk) => {
      received += chunk;
      socket.write(replies.shift() ?? '');
    });
  });
  const args = ['sql', '-e', 'SELECT 1', '--query-port', await listening(server)];
  const env = { COLO_PASSWORD: 'open sesame' };
  expect((await colo(args, { env })).stderr).toMatch(/use --clear-password/);
  expect(received).not.toContain('open sesame');
  expect((await colo([...args, '--clear-password'], { env })).stderr).toMatch(/LDAP says no/);
  expect(received).toContain('open sesame\0');
});
