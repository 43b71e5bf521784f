// Stream Load as a protocol: redirects, credentials, labels and connections that end early.
import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { afterAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { type Db, table, useCluster } from '../support/cluster.ts';

const PASSWORD = 'p@ss:wörd/1';
vi.stubEnv('COLO_PASSWORD', PASSWORD);
afterAll(() => vi.unstubAllEnvs());

const cluster = useCluster({ backends: 2 });
const basic = (credentials) => `Basic ${Buffer.from(credentials).toString('base64')}`;
const authorization = basic(`root:${PASSWORD}`);
const PORTS = { FE: () => cluster.ports.httpPort, BE: () => cluster.backends[0].httpPort };
const manyRows = (count) => Array.from({ length: count }, (_, k) => `${k}\tvalue number ${k}\n`).join('');
/** With this limit, rowsets are written while the body still arrives. */
const SMALL_BUFFERS = { exec_mem_limit: String(32 * 1024 * 1024) };
let db: Db;

const path = () => `/api/${db.name}/t/_stream_load`;
const count = async () => Number(await db.value('SELECT COUNT(*) FROM t'));
const files = () =>
  cluster.backends.flatMap(({ dataDir }) =>
    readdirSync(dataDir, { recursive: true }).map((name) => join(dataDir, name)),
  );

function open(node, headers = {}) {
  const outgoing = request({
    host: cluster.host,
    port: PORTS[node](),
    path: path(),
    method: 'PUT',
    headers: { authorization, ...headers },
    agent: false,
  });
  return outgoing.on('error', () => {});
}

async function replyTo(outgoing) {
  const [response] = await once(outgoing, 'response');
  const reply = {
    statusCode: response.statusCode,
    headers: response.headers,
    ...JSON.parse((await text(response)) || '{}'),
  };
  outgoing.destroy();
  return reply;
}

beforeEach(async () => {
  db = await cluster.fresh();
  await db.run(table('t', 'k INT, v STRING', { replicas: 2 }));
});

describe.skipIf(spawnSync('curl', ['--version']).status !== 0)('curl', () => {
  async function curl(body, ...args) {
    const file = join(cluster.dataDir, 'body');
    writeFileSync(file, body);
    const url = `http://${cluster.host}:${PORTS.FE()}${path()}`;
    const options = ['-sS', '--noproxy', '*', '--location-trusted', '-u', `root:${PASSWORD}`, '-T', file];
    return JSON.parse((await promisify(execFile)('curl', [...options, ...args, url])).stdout);
  }

  test.each([
    ['a plain body', ['-H', 'Expect:100-continue']],
    ['a chunked body', ['-H', 'Expect:100-continue', '-H', 'Transfer-Encoding:chunked']],
    ['a body without Expect', ['-H', 'Expect:']],
  ])('loads %s', async (_, args) => {
    const reply = await curl('é；1\nb；2\n', '-H', 'column_separator:；', '-H', 'columns:v,k', ...args);
    expect(reply).toMatchObject({ Status: 'Success', LoadBytes: 13 });
    expect(await db.lines('SELECT * FROM t ORDER BY k')).toEqual(['1 | é', '2 | b']);
  });

  test.each(['Expect:100-continue', 'Expect:'])(
    'gets a failure in the middle of a large body with %s',
    async (header) => {
      expect((await curl(Buffer.alloc(30e6, 'x'), '-H', header, '-H', 'format:json')).Message).toMatch(/line 1/);
    },
  );
});

test('the FE redirects to a backend, with the credentials', async () => {
  const { statusCode, headers } = await replyTo(open('FE', { expect: '100-continue' }));
  const location = new URL(headers.location);
  expect([statusCode, location.username, decodeURIComponent(location.password), location.pathname]).toEqual([
    307,
    'root',
    PASSWORD,
    path(),
  ]);
  expect(cluster.backends.map((backend) => backend.httpPort)).toContain(Number(location.port));
});

describe.each(['FE', 'BE'])('sent to the %s without Expect', (node) => {
  test('plain and chunked bodies load', async () => {
    expect((await replyTo(open(node, { 'content-length': 4 }).end('1\ta\n'))).Status).toBe('Success');
    const chunked = open(node);
    chunked.write('2\t');
    expect((await replyTo(chunked.end('b\n'))).Status).toBe('Success');
    expect(await db.lines('SELECT * FROM t ORDER BY k')).toEqual(['1 | a', '2 | b']);
  });

  test('wrong or missing credentials are refused', async () => {
    for (const credentials of ['root:', 'root:wrong', `nobody:${PASSWORD}`, undefined]) {
      const outgoing = open(node);
      if (credentials) outgoing.setHeader('authorization', basic(credentials));
      else outgoing.removeHeader('authorization');
      expect((await replyTo(outgoing.end('1\ta\n'))).statusCode).toBe(401);
    }
    expect(await count()).toBe(0);
  });

  test.each([
    ['format: json', authorization, /expected a JSON object/],
    ['format: orc', authorization, /does not support/],
    ['format: csv', basic('root:wrong'), /Access denied/],
  ])(
    'a client that reads only after sending everything gets the failure (%s)',
    async (header, credentials, message) => {
      const body = Buffer.alloc(30e6, 'x');
      const socket = connect(PORTS[node](), cluster.host).on('error', () => {});
      const head = [
        `PUT ${path()} HTTP/1.1`,
        `host: ${cluster.host}`,
        'connection: close',
        `authorization: ${credentials}`,
        `content-length: ${body.length}`,
        header,
      ];
      socket.write(`${head.join('\r\n')}\r\n\r\n`);
      await promisify(socket.write.bind(socket))(body);
      let received = '';
      socket.on('data', (chunk) => {
        received += chunk;
      });
      await expect.poll(() => received).toMatch(message);
      socket.destroy();
    },
  );

  test.each(['csv', 'parquet'])(
    'a broken connection loads no %s, leaves no files and frees the label',
    async (format) => {
      const before = new Set(files());
      const added = () => files().filter((file) => !before.has(file));
      const outgoing = open(node, { format, label: 'cut', ...SMALL_BUFFERS });
      outgoing.write(manyRows(300_000));
      await expect.poll(added).not.toEqual([]);
      outgoing.destroy();
      await expect.poll(added).toEqual([]);
      expect(await count()).toBe(0);
      await expect.poll(async () => (await db.load('t', '1\ta', { label: 'cut' })).Status).toBe('Success');
    },
  );
});

test('the client gets a failure while it is still sending', async () => {
  function* endless() {
    for (;;) yield Buffer.alloc(1024 * 1024, 'x');
  }
  expect((await db.load('t', endless(), { format: 'json' })).Message).toMatch(/expected a JSON object/);
});

test('a load that stalls ends at its timeout', async () => {
  const outgoing = open('BE', { timeout: '1' });
  outgoing.write('1\ta\n');
  const reply = await replyTo(outgoing);
  expect(reply).toMatchObject({ Status: 'Fail', Message: expect.stringMatching(/timeout/), CommitAndPublishTimeMs: 0 });
  // The second that it waited is in its times, each of which is rounded.
  expect(reply.WriteDataTimeMs).toBeGreaterThan(900);
  expect(reply.ReadDataTimeMs).toBeGreaterThan(0);
  const phasesMs = reply.BeginTxnTimeMs + reply.StreamLoadPutTimeMs + reply.WriteDataTimeMs;
  expect(Math.abs(reply.LoadTimeMs - phasesMs)).toBeLessThanOrEqual(2);
  expect(await count()).toBe(0);
});

test('no tablet shows a row before the load ends, or after a bad last row', async () => {
  for (const [lastRow, status, expected] of [
    ['bad', 'Fail', 0],
    ['-1\tgood', 'Success', 300_001],
  ]) {
    const before = new Set(files());
    const outgoing = open('BE', SMALL_BUFFERS);
    outgoing.write(manyRows(300_000));
    await expect.poll(() => files().some((file) => !before.has(file))).toBe(true);
    expect(await count()).toBe(0);
    expect((await replyTo(outgoing.end(lastRow))).Status).toBe(status);
    expect(await count()).toBe(expected);
  }
});

test.each([
  ['true', 'Success', '1'],
  ['false', 'Fail', undefined],
])('a load stays with its table when another replaces that, with swap = %s', async (swap, status, rowsInOld) => {
  await db.run('CREATE TABLE u LIKE t');
  const outgoing = open('BE', { expect: '100-continue' });
  await once(outgoing, 'continue');
  await db.run(`ALTER TABLE t REPLACE WITH TABLE u PROPERTIES ('swap' = '${swap}')`);
  expect((await replyTo(outgoing.end('1\ta'))).Status).toBe(status);
  expect(await count()).toBe(0);
  expect(await db.value('SELECT count(*) FROM u').catch(() => undefined)).toBe(rowsInOld);
});

describe('a label', () => {
  const label = { label: 'day-1' };
  const taken = (ExistingJobStatus) => ({ Status: 'Label Already Exists', ExistingJobStatus, NumberLoadedRows: 0 });

  test('is taken while its load runs, and after it', async () => {
    const outgoing = open('BE', { ...label, expect: '100-continue' });
    await once(outgoing, 'continue');
    expect(await db.load('t', '2\tb', label)).toMatchObject(taken('RUNNING'));
    expect((await replyTo(outgoing.end('1\ta'))).Status).toBe('Success');
    expect(await db.load('t', '2\tb', label)).toMatchObject(taken('FINISHED'));
    expect(await count()).toBe(1);
  });

  test('is free again after a failure', async () => {
    expect((await db.load('t', 'bad', label)).Status).toBe('Fail');
    expect((await db.load('t', '1\ta', label)).Status).toBe('Success');
  });

  test('that was generated is kept too', async () => {
    const { Label } = await db.load('t', '1\ta');
    expect(await db.load('t', '1\ta', { label: Label })).toMatchObject(taken('FINISHED'));
  });

  test('survives a crash of the FE', async () => {
    await db.load('t', '1\ta', label);
    await cluster.restartFrontend('SIGKILL');
    db = await cluster.connect(db.name);
    await expect.poll(() => db.load('t', '1\ta', label)).toMatchObject(taken('FINISHED'));
    await expect.poll(count).toBe(1);
  });
});
