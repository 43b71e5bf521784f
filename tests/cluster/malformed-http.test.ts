// No HTTP request ends a node. COLO_FUZZ_SCALE multiplies the random requests, and COLO_FUZZ_SEED picks others.
import { once } from 'node:events';
import { connect } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { mutatedBytes } from '../fuzz/inputs.js';
import { type Db, table, useCluster } from '../support/cluster.ts';
import { Dice } from '../support/dice.ts';

const SEED = Number(process.env.COLO_FUZZ_SEED ?? 1);
const SCALE = Number(process.env.COLO_FUZZ_SCALE ?? 1);
const LOAD = '/api/db1/t/_stream_load';

const cluster = useCluster({ backends: 1 });
let db: Db;
beforeAll(async () => {
  db = await cluster.fresh();
  await db.run(table('t', 'k INT, v STRING'));
});

const message = (line, headers, body = '') => Buffer.from([line, ...headers, '', body].join('\r\n'), 'latin1');
const chunked = (body, trailer = '') => `${body.length.toString(16)}\r\n${body}\r\n0\r\n${trailer}\r\n`;

/** Sends bytes, and gives what came back once a JSON reply is whole, the server has closed or `patienceMs` is over. */
async function exchange(port, bytes, patienceMs = 10_000, leave = 'destroy') {
  const socket = connect(port, cluster.host).on('error', () => {});
  let reply = '';
  await once(socket, 'connect');
  await new Promise((done) => {
    socket.on('close', done).setTimeout(patienceMs, done).write(bytes);
    socket.on('data', (chunk) => {
      reply += chunk;
      if (reply.includes('}\n')) done();
    });
  });
  socket[leave]();
  return reply;
}

test.each([
  [['Content-Length: 4', 'Trailer: X-Sum'], '1\ta\n'],
  [['Transfer-Encoding: chunked', 'Trailer: X-Sum'], chunked('1\ta\n', 'X-Sum: 1\r\n')],
  [['Content-Length: 4', 'Connection: Upgrade, TE', 'Upgrade: websocket', 'TE: trailers'], '1\ta\n'],
  [['Content-Length: 4', 'Keep-Alive: timeout=0', 'Proxy-Connection: close', 'Connection: close'], '1\ta\n'],
])('the FE passes on a load with %j', async (headers, body) => {
  const bytes = message(`PUT ${LOAD} HTTP/1.1`, ['Host: localhost', ...headers], body);
  expect(await exchange(cluster.ports.httpPort, bytes)).toContain('"NumberLoadedRows": 1');
});

test('a client of HTTP/1.0 gets a reply without chunks', async () => {
  const reply = await exchange(
    cluster.ports.httpPort,
    message(`PUT ${LOAD} HTTP/1.0`, ['Content-Length: 4'], '1\ta\n'),
  );
  expect(JSON.parse(reply.split('\r\n\r\n')[1]).Status).toBe('Success');
});

test.each([
  ['PUT /api/db1/%ff%/_stream_load', [], /200 OK.*doesn't exist/s],
  ['GET //[', [], /400 Bad Request/],
  [`PUT ${LOAD}`, [...range(2100).map(() => 'a:b'), 'merge_type: UPSERT'], /merge_type must be one of/],
])('a backend says what is wrong with %s', async (line, headers, expected) => {
  const bytes = message(`${line} HTTP/1.1`, ['Host: localhost', 'Content-Length: 0', ...headers]);
  expect(await exchange(cluster.backends[0].httpPort, bytes)).toMatch(expected);
});

const ODD_TEXTS = [
  ...['', '0', '-1', '1', '1e99', '9007199254740991', 'true', 'NaN', 'k', 'v', ',', '"', '`', '\\', '\\x0a', '\\x00'],
  ...['%', '%ff', '%00', '\xff\xfe', 'a\tb', '__proto__', '[', 'http://[', 'Basic /w==', 'chunked', 'gzip, chunked'],
  ...['gz', 'deflate', 'json', 'arrow', 'parquet', 'csv_with_names', '100-continue', 'websocket', 'upgrade', 'close'],
  ...['('.repeat(3000), `k${'+k'.repeat(3000)}`, `${'!'.repeat(3000)}k`, '(select 1)', 'sum(k)', 'k,v=x', 'k=@@a'],
];
const HEADER_NAMES = `Host Origin Authorization Expect Connection Upgrade Trailer TE Keep-Alive Transfer-Encoding
  Content-Length Content-Type Content-Encoding Set-Cookie X-Forwarded-Host __proto__ Sec-WebSocket-Key
  Sec-WebSocket-Version Sec-WebSocket-Protocol Sec-WebSocket-Extensions label format compress_type columns where partitions
  column_separator line_delimiter enclose escape skip_lines timeout exec_mem_limit max_filter_ratio strip_outer_array`.split(
  /\s+/,
);
const UPGRADE = [
  'Connection: Upgrade',
  'Upgrade: websocket',
  'Sec-WebSocket-Version: 13',
  `Sec-WebSocket-Key: ${Buffer.alloc(16).toString('base64')}`,
];
const READ_PATHS = ['/', '/assets/', '/metrics', '/api/health', '/api/_load_error_log?file=', '/api/colocate', '*'];
const POST_PATHS = [
  ...['state', 'history', 'sql', 'compare', 'probe', 'controls', 'drill'].map((name) => `/api/console/${name}`),
  ...['group_stable', 'bucketseq'].map((name) => `/api/colocate/${name}?db_id=1&group_id=`),
];

function randomJson(dice) {
  const odd = (usual) => (dice.chance(0.8) ? usual : dice.pick([null, -1, 0, 0.5, 1e12, 'x', [], [1e9], {}]));
  const sql = 'SELECT count(*) FROM db1.t a JOIN db1.t b USING (k)';
  return JSON.stringify(
    odd({ sql: odd(sql), database: odd('db1'), strategy: odd('shuffle'), action: odd('none'), id: odd(1) }),
  );
}

/** A request that is nearly right, so that it gets past Node's parser more often than not. */
function randomRequest(dice) {
  const load = ['PUT', LOAD, [], dice.pick(['1\ta\n', '{"k":1}', 'PAR1', '\x1f\x8b'])];
  const [method, path, headers, body] = dice.pick([
    load,
    load,
    ['GET', dice.pick(READ_PATHS), [], ''],
    ['GET', dice.pick(['/api/console/live', '/rpc']), UPGRADE, dice.pick(['', '\x81\xff\xff\xff', '\x88\x80abcd'])],
    ['POST', dice.pick(POST_PATHS), ['Content-Type: application/json'], randomJson(dice)],
  ]);
  const mostly = (usual, ...others) => (dice.chance(0.85) ? usual : dice.pick(others));
  const at = dice.between(0, path.length);
  const line = [
    mostly(method, 'CONNECT', 'HEAD', 'TRACE', 'OPTIONS', 'DELETE', 'GET', 'PUT', 'POST'),
    mostly(path, path.slice(0, at) + dice.pick(ODD_TEXTS) + path.slice(at), `http://localhost${path}`),
    mostly('HTTP/1.1', 'HTTP/1.0'),
  ].join(' ');
  const isChunked = dice.chance(0.3);
  const framing = isChunked ? 'Transfer-Encoding: chunked' : `Content-Length: ${mostly(body.length, 0, 2, 2 ** 40)}`;
  const odd = dice.times(0, 3, () => `${dice.pick(HEADER_NAMES)}: ${dice.pick(ODD_TEXTS)}`);
  const all = [...odd, 'Host: localhost', framing, ...headers, ...mostly([], ['Expect: 100-continue'], UPGRADE)];
  const bytes = message(line, all, isChunked ? chunked(body) : body);
  return mostly(bytes, bytes.subarray(0, -dice.between(1, 8)), mutatedBytes(dice.next, bytes));
}

test('malformed, pipelined and abandoned requests end no node', { timeout: 120_000 * SCALE }, async () => {
  const dice = new Dice(SEED);
  const [backend] = cluster.backends;
  const { httpPort, rpcPort } = cluster.ports;
  const ports = [httpPort, httpPort, httpPort, httpPort, backend.httpPort, backend.httpPort, rpcPort, backend.rpcPort];
  const statuses = new Set();
  const wanted = ['101', '200', '400', '404'];
  // On a busy machine fewer replies come before the client leaves, so it may take more rounds to see each kind.
  for (let round = 0; round < (wanted.every((status) => statuses.has(status)) ? 40 : 400) * SCALE; round++) {
    const sent = range(20).map(() => {
      const bytes = Buffer.concat(dice.times(1, dice.pick([1, 1, 3]), () => randomRequest(dice)));
      return exchange(dice.pick(ports), bytes, dice.pick([1, 40, 40]), dice.pick(['destroy', 'resetAndDestroy']));
    });
    for (const reply of await Promise.all(sent)) statuses.add(reply.split(' ')[1]);
  }
  expect([...statuses]).toEqual(expect.arrayContaining(wanted));
  expect(await db.load('t', '2\tb\n')).toMatchObject({ Status: 'Success' });
  expect(await db.value('SELECT v FROM t WHERE k = 2 LIMIT 1')).toBe('b');
  // A load whose client has left must not wait for its body.
  const metrics = async () => (await fetch(`http://${cluster.host}:${backend.httpPort}/metrics`)).text();
  await expect.poll(metrics, { timeout: 10_000 }).toContain('\ncolo_running_queries 0');
});
