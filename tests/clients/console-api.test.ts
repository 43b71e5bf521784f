// The console's routes and socket, and /metrics, as a script would call them.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { table, useCluster } from '../support/cluster.ts';
import { flagsOf, writeInputs } from '../support/design.ts';
import { colo, FREE_PORTS, startColo, temporaryDir } from '../support/processes.ts';

const JOIN = 'SELECT count(*) FROM a JOIN b ON a.k = b.k';
const basic = (password) => ({ authorization: `Basic ${btoa(`root:${password}`)}` });

/** Unlike fetch, it sends whatever Host and Upgrade it is given. */
async function send(port, method, path, headers = {}, body = undefined) {
  const [response] = await once(request({ host: '127.0.0.1', port, method, path, headers }).end(body), 'response');
  const text = (await response.setEncoding('utf8').toArray()).join('');
  return { status: response.statusCode, headers: response.headers, text };
}

const post = ({ ports }, name, body, headers) =>
  send(
    ports.httpPort,
    'POST',
    `/api/console/${name}`,
    { 'content-type': 'application/json', ...headers },
    JSON.stringify(body),
  );

/** The socket's first message, or the error that refused it. */
async function firstMessage({ ports }, headers) {
  const socket = new WebSocket(`ws://127.0.0.1:${ports.httpPort}/api/console/live`, { headers });
  return once(socket, 'message')
    .then(
      ([data]) => JSON.parse(data),
      (error) => error.message,
    )
    .finally(() => socket.terminate());
}

describe('without a password', () => {
  const cluster = useCluster();
  let db;
  const call = async (name, body = {}) => JSON.parse((await post(cluster, name, { database: db.name, ...body })).text);
  const lastResult = async (sql, options) => (await call('sql', { sql, ...options })).results.at(-1);

  beforeAll(async () => {
    db = await cluster.fresh();
    await db.run(table('a', 'k INT, v INT', { group: 'g' }), table('b', 'k INT, v INT', { group: 'g' }));
    const csv = Array.from({ length: 3000 }, (_, k) => `${k}\t${k % 7}\n`).join('');
    for (const name of ['a', 'b']) await db.load(name, csv);
  });

  test('a script keeps its session, stops at an error, and gives values as a MySQL client gets them', async () => {
    const values =
      "SELECT @x, CAST(k + 9007199254740993 AS BIGINT), 1.50, DATE '2024-02-29', NULL, 'é' FROM a WHERE k = 0";
    const { results } = await call('sql', { sql: `SET @x = 1; ${values}; SELECT nope FROM a; DROP TABLE a` });
    expect(results[1].rows).toEqual([['1', '9007199254740993', '1.50', '2024-02-29', null, 'é']]);
    expect(results.map(({ error }) => error)).toEqual([undefined, undefined, expect.stringContaining('nope')]);
    expect(await lastResult('SELECT * FROM a')).toMatchObject({ rowCount: 3000, rows: { length: 1000 } });
  });

  test("a plan's exchanges add up to the query's bytes, and a moved join has its reason and fix", async () => {
    const { run } = await lastResult('SELECT count(*) FROM a JOIN b ON a.k = b.v', { strategy: 'shuffle' });
    const flows = run.operators.flatMap(({ sent }) => (sent?.isShuffle ? sent.flows : []));
    expect(run.shuffleBytes).toBeGreaterThan(0);
    expect(flows.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(run.shuffleBytes);
    expect(run.operators.find(({ strategy }) => strategy)).toMatchObject({ strategy: 'shuffle', rows: 3000 });
    expect(run.joins[0].refusal).toMatchObject({
      reason: expect.stringContaining('bucket column'),
      advice: expect.any(String),
    });
  });

  test('a comparison leaves out what is not valid, and repeats no write', async () => {
    const full = await call('compare', { sql: JOIN.replace('JOIN', 'FULL JOIN') });
    expect(full.trials.map(({ strategies }) => strategies.join())).toEqual(['colocate', 'shuffle']);
    expect(full.skipped.map(({ setting }) => setting)).toEqual(['bucket_shuffle', 'broadcast']);
    expect(full).toMatchObject({ areAnswersEqual: true, trials: [{ shuffleBytes: 0, flows: [] }, {}] });
    for (const sql of ['INSERT INTO a VALUES (1, 1)', `DROP TABLE b; ${JOIN}`, ''])
      expect((await call('compare', { sql })).error).toContain('one SELECT');
    expect((await call('compare', { sql: 'SELECT * FROM a' })).error).toContain('no join');
  });

  const offeredFix = async (sql, database) => {
    const { run } = await lastResult(sql, { database });
    return { ...run.context.replay, statements: run.joins[0].refusal.statements };
  };

  test('a fix that is sent twice at once is applied once, and other statements not at all', async () => {
    const own = await cluster.fresh();
    await own.run(table('a', 'k INT', { group: 'g' }), table('b', 'k INT', { buckets: 5 }));
    await own.run('INSERT INTO a VALUES (1), (2), (3)', 'INSERT INTO b VALUES (1), (2)');
    const request = await offeredFix(`SET @least = 1; ${JOIN} WHERE a.k + b.k > 2 * @least`, own.name);
    expect((await call('fix', { ...request, statements: ['DROP TABLE a;'] })).fix.kind).toBe('outdated');
    const replies = await Promise.all([call('fix', request), call('fix', request)]);
    expect(replies.map(({ fix }) => fix.kind).sort()).toEqual(['applied', 'outdated']);
    expect(replies.map(({ results }) => results[0].rows)).toEqual([[['1']], [['1']]]);
    expect(await own.joins(JOIN)).toEqual(['COLOCATE']);
    expect(await own.lines('SHOW TABLES')).toEqual(['a', 'b', 'b_old']);
  });

  test('a fix repeats no write, and no query that has yet to be changed', async () => {
    const own = await cluster.fresh();
    await own.run(table('a', 'k INT, j INT'), table('b', 'k INT'), table('counts', 'n BIGINT'));
    for (const sql of [`INSERT INTO counts ${JOIN}`, 'SELECT 1 FROM a x JOIN a y ON x.k = y.j']) {
      await own.run('INSERT INTO a VALUES (1, 1)', 'INSERT INTO b VALUES (1)');
      expect(await call('fix', await offeredFix(sql, own.name))).toMatchObject({
        fix: { kind: 'applied' },
        results: [],
      });
    }
    expect(await own.lines('SELECT * FROM counts')).toEqual(['1']);
  });

  test("a history entry's replay gives the answer that its parameters and variables gave", async () => {
    const setUp =
      "SET time_zone = '+08:00', @`a b` = CAST(1 AS BIGINT) * 2000000000, @day = DATE '2024-02-29', @price = 1.50, @unused = 1";
    const sql = `SELECT '?', k-?, ?, ?, ?, CAST(? AS STRING), @\`a b\` * 9, CAST(@Day AS STRING), @price, @unset, CAST(from_unixtime(0) AS STRING)
      FROM a WHERE k = ? LIMIT?`;
    const parameters = [-3, "o'k \\ ?\n", 0.1, null, new Date(2024, 1, 29, 1, 2, 3, 4), 5, 1];
    const [row] = await db.prepared(setUp, sql, parameters);
    const [{ replay }] = await call('history');
    expect(replay.sql).not.toContain('unused');
    expect((await lastResult(replay.sql)).rows).toEqual([row.map((cell) => (cell === null ? null : String(cell)))]);
  });

  test('a small broadcast gets no fix, as in `colo check`, and a larger one does', async () => {
    const own = await cluster.fresh();
    const schema = [
      table('sales', 'id BIGINT, shop INT, day INT'),
      table('shops', 'k INT, v INT'),
      table('days', 'k INT, v INT'),
    ];
    await own.run(
      ...schema,
      `INSERT INTO sales SELECT a.k * 100 + b.k, a.k % 4, a.k FROM ${db.name}.a, ${db.name}.b WHERE b.k < 100`,
      `INSERT INTO shops SELECT k, v FROM ${db.name}.a WHERE k < 4`,
      `INSERT INTO days SELECT k, v FROM ${db.name}.a`,
    );
    const joinWith = (name, key) => `SELECT sum(id + v) FROM sales JOIN ${name} ON ${key} = k`;
    const queries = [joinWith('shops', 'shop'), joinWith('days', 'day')];
    const notes = [300_000, 4, 3000].map((rows, index) => `-- rows: ${rows}\n${schema[index]};`);
    const inputs = writeInputs({ 'schema.sql': notes.join('\n'), 'queries.sql': queries.join(';\n') });
    const checked = JSON.parse((await colo(['check', '--json', ...flagsOf(inputs)])).stdout).queries;
    const verdictOf = async (sql) => (await lastResult(sql, { database: own.name, planner: 'doris' })).run.joins[0];
    const [small, large] = [await verdictOf(queries[0]), await verdictOf(queries[1])];

    expect(checked.map(({ joins }) => joins[0].isSmallBroadcast)).toEqual([true, false]);
    expect([small.strategy, large.strategy]).toEqual(['broadcast', 'broadcast']);
    expect(small.refusal).toMatchObject({ advice: expect.stringContaining('none is needed'), statements: [] });
    expect(large.refusal.statements.join()).toContain('CREATE TABLE');
    expect([small.isTrifling, large.isTrifling]).toEqual([true, false]);
    const chain = `SELECT count(*) FROM days d JOIN [shuffle] sales ON day = d.k JOIN shops s ON shop = s.k
      JOIN ${db.name}.a ON a.k = d.k JOIN [shuffle] ${db.name}.b ON b.k = s.v`;
    const { run } = await lastResult(`SET disable_join_reorder = true; ${chain}`, {
      database: own.name,
      planner: 'doris',
    });
    expect(run.joins[0].tables).toBe('shops and 3 others with b');
    expect(run.joins.reduce((sum, { movedBytes }) => sum + movedBytes, 0)).toBe(run.shuffleBytes);
    const compared = await call('compare', { sql: queries[0], database: own.name });
    expect(compared.joins[0].refusal.statements).toEqual([]);

    // What has in fact moved counts for more than statistics that are wrong.
    await own.run("ALTER TABLE days MODIFY COLUMN k SET STATS ('row_count' = '4', 'ndv' = '4')");
    await own.run(`INSERT INTO days SELECT k + 3000, v FROM ${db.name}.a`);
    expect((await verdictOf(queries[1])).refusal.advice).not.toContain('none is needed');
    // Empty tables move nothing under any layout, which says nothing for the one that they have.
    await own.run('TRUNCATE TABLE sales', 'TRUNCATE TABLE shops');
    expect((await verdictOf(queries[0])).refusal.statements).not.toEqual([]);
    await own.run(`DROP DATABASE ${own.name} FORCE`);
  });

  test('the examples join tables that have rows, if there are some', async () => {
    const own = await cluster.fresh();
    await own.run(
      ...['e1', 'e2'].map((name) => table(name, 'k INT', { group: 'empty' })),
      ...['large', 'none', 'small'].map((name) => table(name, 'k INT', { group: 'filled' })),
      'INSERT INTO large VALUES (1), (2)',
      'INSERT INTO small VALUES (1)',
    );
    const { examples } = (await call('state')).databases.find(({ name }) => name === own.name);
    expect(examples.filter(({ title }) => title.endsWith('bucket columns'))).toMatchObject([
      { title: 'Join large and small on their bucket columns', emptyTables: [] },
      { emptyTables: ['e1', 'e2'] },
    ]);
    await own.run(`DROP DATABASE ${own.name} FORCE`);
  });

  test('every example runs, whatever the names', async () => {
    const odd = await cluster.fresh();
    const columns = '`key col` INT, `select` INT';
    await odd.run(
      table('`order`', columns, { by: '`key col`', group: 'g', clauses: 'UNIQUE KEY(`key col`)' }),
      table('`left`', columns, { by: '`key col`', group: 'g' }),
      'INSERT INTO `order` VALUES (1, 2)',
    );
    const { examples } = (await call('state')).databases.find(({ name }) => name === odd.name);

    expect(examples.filter(({ isJoin }) => isJoin)).toHaveLength(3);
    for (const { sql } of examples) expect((await lastResult(sql, { database: odd.name })).error).toBeUndefined();

    await odd.run(`DROP DATABASE ${odd.name}`);
    expect((await call('state')).cluster.groups.at(-1).tables.map(({ isDropped }) => isDropped)).toEqual([true, true]);
  });

  test('the write that a drill offers changes no row, and makes the group unstable', async () => {
    const own = await cluster.fresh();
    await own.run(
      table('u', 'k INT, v INT', { group: 'g', replicas: 3, clauses: 'UNIQUE KEY(k)' }),
      'INSERT INTO u VALUES (1, 2)',
    );
    const group = async () => (await call('state')).cluster.groups.at(-1);
    const { id } = cluster.backends[0];
    // Two at once must not start two processes on one folder.
    const restart = () => call('drill', { action: 'restart', id });
    expect(await Promise.all([restart(), restart()])).toEqual([{ id }, { id }]);
    await call('drill', { action: 'stop', id });
    await expect.poll(group).toMatchObject({ isStable: true, missedWrite: expect.any(String) });
    await own.query((await group()).missedWrite);
    expect(await group()).toMatchObject({ isStable: false });
    await restart();
    await own.waitUntilStable();
    expect(await own.lines('SELECT * FROM u')).toEqual(['1 | 2']);
    expect((await send(cluster.backends[0].httpPort, 'GET', '/metrics')).text).toMatch(/kind="copy",peer="\d+"} [1-9]/);
  });

  test('the history has the queries of MySQL clients, failed ones too', async () => {
    await db.run("SET colo_join_strategy = 'shuffle'", JOIN, 'SELECT 1', "SET colo_join_strategy = 'auto'", JOIN);
    await db.run('DELETE FROM a WHERE k < -5');
    await db.error('SELECT * FROM missing');
    expect((await call('history')).slice(0, 3)).toMatchObject([
      { sql: 'SELECT * FROM missing', error: expect.stringContaining('missing') },
      { sql: JOIN, database: db.name, summary: { strategies: ['colocate'], shuffleBytes: 0 } },
      { sql: JOIN, summary: { strategies: ['shuffle'] } },
    ]);
  });

  test('a query ends when its page stops waiting', async () => {
    const gone = new AbortController();
    const sql = 'SELECT count(*) FROM a, b, a c, b d WHERE a.k + b.k + c.k + d.k < 0';
    fetch(`http://127.0.0.1:${cluster.ports.httpPort}/api/console/sql`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ sql, database: db.name }),
      signal: gone.signal,
    }).catch(() => {});
    await expect.poll(async () => (await db.lines('SHOW FULL PROCESSLIST')).join()).toContain(sql);
    gone.abort();
    await expect.poll(async () => (await call('history'))[0].error).toContain('interrupted');
  });

  test("the metrics are the manual's, and their bytes grow by exactly a query's counters", async () => {
    const ports = [cluster.ports.httpPort, ...cluster.backends.map(({ httpPort }) => httpPort)];
    const scrape = async () =>
      (await Promise.all(ports.map((port) => send(port, 'GET', '/metrics')))).map(({ text }) => text).join('');
    const bytesIn = (text, kind) =>
      [
        ...text.matchAll(new RegExp(`^colo_network_bytes_total{kind="${kind}",peer="(?:fe|\\d+)"} (\\d+)$`, 'gm')),
      ].reduce((sum, match) => sum + Number(match[1]), 0);
    await db.run("SET colo_join_strategy = 'shuffle'");
    const kinds = ['shuffle', 'gather', 'control'];
    const surplus = async () => {
      const before = await scrape();
      await db.query(JOIN);
      const [after, counters] = [await scrape(), await db.counters()];
      expect(counters.shuffle_bytes).toBeGreaterThan(0);
      return kinds.map((kind) => bytesIn(after, kind) - bytesIn(before, kind) - counters[`${kind}_bytes`]);
    };
    // Compaction sends control messages too, so this waits for a moment without any.
    await expect.poll(surplus).toEqual([0, 0, 0]);
    const after = await scrape();
    expect(after).toContain('colo_backends{state="alive"} 3');
    const namesIn = (text, pattern) => new Set([...text.matchAll(pattern)].map(([, name]) => name));
    const manual = readFileSync(new URL('../../docs/console.md', import.meta.url), 'utf8');
    expect(namesIn(after, /^# TYPE (\w+)/gm)).toEqual(namesIn(manual, /^\| `(\w+)` \|/gm));
  });

  test.each([
    ['another origin', { origin: 'http://elsewhere.example' }],
    ['another port', { origin: 'http://127.0.0.1:1' }],
    ['a sandboxed frame', { origin: 'null' }],
    ['a name that points here', { host: 'elsewhere.example', origin: 'http://elsewhere.example' }],
  ])('%s can neither run SQL nor open the socket', async (_, headers) => {
    expect((await post(cluster, 'sql', { sql: 'CREATE DATABASE intruder' }, headers)).status).toBe(403);
    expect((await post(cluster, 'drill', { action: 'add' }, headers)).status).toBe(403);
    expect(await firstMessage(cluster, headers)).toContain('403');
    expect(await db.lines('SHOW DATABASES')).not.toContain('intruder');
  });

  test.each([
    ['sql', { sql: 'SELECT 1' }, { 'content-type': 'text/plain' }, 'application/json'],
    ['sql', null, {}, 'JSON object'],
    ['sql', { sql: 1 }, {}, 'must be a string'],
    ['sql', { sql: 'SELECT 1', strategy: "x'; DROP" }, {}, 'colo_join_strategy'],
    ['sql', { sql: `SELECT '${'x'.repeat(2 ** 20)}'` }, {}, 'limit'],
    ['sql', { sql: 'SELECT 1', planner: 'other' }, {}, 'colo_planner'],
    ['fix', { sql: 'DROP DATABASE x; SELECT 1', statements: ['SELECT 1'] }, {}, 'A fix needs'],
    ['tableMap', { tableId: 'x' }, {}, 'No table'],
    ['drill', { action: 'stop', id: 1 }, {}, 'no backend 1'],
    ['drill', { action: 'erase' }, {}, 'The action must be'],
  ])('bad request %# to %s gets a clear error', async (name, body, headers, message) => {
    const { status, text } = await post(cluster, name, body, headers);
    expect(status).toBe(400);
    expect(text).toContain(message);
  });

  test("a load that offers HTTP/2, as Java's client does, is not taken for the socket", async () => {
    const headers = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };
    const { text } = await send(cluster.ports.httpPort, 'PUT', `/api/${db.name}/a/_stream_load`, headers, '-1\t0\n');
    expect(JSON.parse(text)).toMatchObject({ Status: 'Success', NumberLoadedRows: 1 });
  });
});

describe('with a password', () => {
  beforeAll(() => void vi.stubEnv('COLO_PASSWORD', 'sesame'));
  afterAll(() => void vi.unstubAllEnvs());
  const cluster = useCluster({ backends: 1 });

  test('everything but the health check asks for it', async () => {
    const [fe, be] = [cluster.ports.httpPort, cluster.backends[0].httpPort];
    for (const [headers, status] of [
      [{}, 401],
      [basic('wrong'), 401],
      [basic('sesame'), 200],
    ]) {
      for (const [port, path] of [
        [fe, '/'],
        [fe, '/metrics'],
        [be, '/metrics'],
      ])
        expect((await send(port, 'GET', path, headers)).status).toBe(status);
      expect((await post(cluster, 'sql', { sql: 'SELECT 1' }, headers)).status).toBe(status);
      expect(await firstMessage(cluster, headers)).toEqual(
        status === 200 ? expect.objectContaining({ databases: [] }) : expect.stringContaining('401'),
      );
    }
    for (const port of [fe, be]) expect((await send(port, 'GET', '/api/health')).status).toBe(200);
  });

  test("a browser's saved password does not help another origin", async () => {
    const headers = { ...basic('sesame'), origin: 'http://elsewhere.example' };
    expect((await post(cluster, 'sql', { sql: 'SELECT 1' }, headers)).status).toBe(403);
    expect(await firstMessage(cluster, headers)).toContain('403');
  });
});

test('an FE that no launcher started offers no controls, and says why', async () => {
  const running = startColo(['fe', ...FREE_PORTS, '--rpc-port', '0', '--data-dir', temporaryDir()]);
  await expect.poll(() => running.stderr).toMatch(/"httpPort":\d+,/);
  const fe = { ports: { httpPort: Number(/"httpPort":(\d+)/.exec(running.stderr)[1]) } };
  expect(JSON.parse((await post(fe, 'controls', {})).text)).toEqual({ backendIds: null });
  expect((await post(fe, 'drill', { action: 'add' })).text).toContain('colo up');
});
