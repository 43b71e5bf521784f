// Who may connect, and what becomes of secrets and of names.
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { expect, onTestFinished, test } from 'vitest';
import { table, withCluster } from '../support/cluster.ts';
import { colo, FREE_PORTS, startColo, temporaryDir } from '../support/processes.ts';

const SECRETS = { COLO_PASSWORD: 'sésame:42', COLO_CLUSTER_TOKEN: 'the-token-of-this-test' };
const WEB_SOCKET = {
  connection: 'upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': Buffer.alloc(16).toString('base64'),
};
const basic = (password) => ({ authorization: `Basic ${Buffer.from(`root:${password}`).toString('base64')}` });
const bearer = (token) => ({ authorization: `Bearer ${Buffer.from(token).toString('base64url')}` });

async function status(port, path, headers, method = 'GET') {
  const sent = request({ host: '127.0.0.1', port, path, method, headers, agent: false }).end();
  const [response] = await Promise.race([once(sent, 'response'), once(sent, 'upgrade')]);
  response.socket.destroy();
  return response.statusCode;
}

/** A cluster of one BE, with the ports of both processes. */
async function up(env) {
  const running = startColo(['up', '--json', ...FREE_PORTS, '--data-dir', temporaryDir(), '--backends', '1'], { env });
  await expect.poll(() => running.stdout).toMatch(/\n/);
  const { queryPort, httpPort, frontend, backends } = JSON.parse(running.stdout);
  const connect = async (password, user = 'root') => {
    const connection = await mysql.createConnection({ host: '127.0.0.1', port: queryPort, user, password });
    onTestFinished(() => connection.destroy());
    return connection;
  };
  const sql = await connect(env.COLO_PASSWORD);
  const [[backend]] = await sql.query('SHOW BACKENDS');
  const [httpPorts, rpcPorts] = [
    [httpPort, Number(backend.HttpPort)],
    [frontend.rpcPort, Number(backend.BrpcPort)],
  ];
  return {
    running,
    queryPort,
    pids: [running.child.pid, frontend.pid, backends[0].pid],
    connect,
    sql,
    httpPorts,
    rpcPorts,
  };
}

test('the secrets guard every port, and show in no log and no argument', async () => {
  const { connect, sql, httpPorts, rpcPorts, pids, running } = await up({ ...SECRETS, COLO_LOG_LEVEL: 'trace' });
  for (const [password, user] of [['wrong'], [undefined], [SECRETS.COLO_PASSWORD, 'nobody']])
    await expect(connect(password, user)).rejects.toMatchObject({ errno: 1045 });

  await sql.query('CREATE DATABASE d');
  await sql.query(table('d.t', 'k INT'));
  const credentials = [{}, basic('wrong'), bearer(SECRETS.COLO_CLUSTER_TOKEN), basic(SECRETS.COLO_PASSWORD)];
  const statuses = (port, path, method) => Promise.all(credentials.map((one) => status(port, path, one, method)));
  expect(await statuses(httpPorts[0], '/api/colocate')).toEqual([401, 401, 401, 200]);
  for (const port of httpPorts)
    expect(await statuses(port, '/api/d/t/_stream_load', 'PUT')).toEqual([401, 401, 401, 200]);
  const foreign = { ...basic(SECRETS.COLO_PASSWORD), host: 'other.test' };
  for (const port of httpPorts) expect(await status(port, '/api/health', foreign)).toBe(403);
  for (const port of rpcPorts) {
    const tried = credentials.map((one) => status(port, '/rpc', { ...WEB_SOCKET, ...one }));
    expect(await Promise.all(tried)).toEqual([401, 401, 101, 401]);
  }

  const stranger = await colo(['be', '--fe', `127.0.0.1:${rpcPorts[0]}`, '--data-dir', temporaryDir()], {
    env: { COLO_CLUSTER_TOKEN: 'another' },
  });
  expect([stranger.status, stranger.stderr]).toEqual([1, expect.stringContaining('COLO_CLUSTER_TOKEN')]);

  const commands = pids.map((pid) => `/proc/${pid}/cmdline`).filter((path) => existsSync(path));
  const shown = [running.stdout, running.stderr, ...commands.map((path) => readFileSync(path, 'utf8'))].join();
  for (const secret of [...Object.values(SECRETS), ...credentials.slice(2).map((one) => one.authorization)])
    expect(shown).not.toContain(secret);
});

test('without secrets, every port is on loopback and refuses the pages of other sites', async () => {
  const { queryPort, httpPorts, rpcPorts } = await up({});
  for (const port of httpPorts) {
    const headers = [{}, { origin: 'http://other.test' }, { origin: 'null' }, { host: `other.test:${port}` }];
    expect(await Promise.all(headers.map((one) => status(port, '/api/health', one)))).toEqual([200, 403, 403, 403]);
  }
  for (const port of rpcPorts)
    expect(await status(port, '/rpc', { ...WEB_SOCKET, ...bearer(''), origin: 'http://other.test' })).toBe(401);

  if (!existsSync('/proc/net/tcp')) return;
  const sockets = readFileSync('/proc/net/tcp', 'utf8');
  for (const port of [queryPort, ...httpPorts, ...rpcPorts])
    expect(sockets).toContain(`0100007F:${port.toString(16).toUpperCase().padStart(4, '0')} 00000000:0000 0A`);
});

test.each([
  [['up', ...FREE_PORTS], {}, 'COLO_PASSWORD and COLO_CLUSTER_TOKEN'],
  [['fe', ...FREE_PORTS, '--rpc-port', '0'], { COLO_PASSWORD: 'set' }, 'set COLO_CLUSTER_TOKEN'],
  [['be', '--fe', '127.0.0.1:1'], {}, 'set COLO_CLUSTER_TOKEN'],
])('colo %s will not listen to the network without its secrets', async (args, env, message) => {
  const dir = temporaryDir();
  const { status, stderr } = await colo([...args, '--host', '0.0.0.0', '--data-dir', dir], { env });
  expect([status, stderr]).toEqual([1, expect.stringMatching(`${message}, or pass --insecure`)]);
  expect(readdirSync(dir)).toEqual([]);
});

test('no name becomes a path, and no text becomes code', async () => {
  const dir = temporaryDir();
  const names = ['../../named', '__proto__', 'constructor', `'); process.exit(1); ('named`];
  await withCluster({ backends: 1, dataDir: join(dir, 'a/b/c') }, async (cluster) => {
    const db = await cluster.connect();
    for (const name of names) {
      const [quoted, text] = [`\`${name}\``, JSON.stringify(name)];
      db.name = name;
      await db.run(
        `CREATE DATABASE ${quoted}`,
        `USE ${quoted}`,
        table(quoted, `${quoted} VARCHAR(99)`, {
          by: quoted,
          group: name,
          clauses: `PARTITION BY LIST(${quoted}) (PARTITION ${quoted} VALUES IN (${text}))`,
        }),
        `INSERT INTO ${quoted} VALUES (${text})`,
      );
      expect(await db.load(name, `${name}\n`)).toMatchObject({ Status: 'Success' });
      expect(
        await db.lines(`SELECT ${quoted} AS v, count(*) FROM ${quoted} WHERE ${quoted} = ${text} GROUP BY 1`),
      ).toEqual([`${name} | 2`]);
      for (const sql of [`SELECT ${quoted}(1)`, `SET ${quoted} = 1`, `SELECT * FROM information_schema.${quoted}`])
        expect((await db.error(sql)).message).not.toContain('Internal error');
    }
    expect(await status(cluster.ports.httpPort, '/api/_load_error_log?file=../fe/manifest.json')).toBe(404);
  });
  expect(readdirSync(dir, { recursive: true }).filter((path) => /named|proto|constructor/.test(path))).toEqual([]);
  expect(readdirSync(dir)).toEqual(['a']);
});
