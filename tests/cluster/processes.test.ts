// The commands, as a user runs them.
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen } from '#shared/net/listen';
import { useCluster } from '../support/cluster.ts';
import { colo, coloUp, FREE_PORTS, isRunning, start, startColo, temporaryDir } from '../support/processes.ts';

async function takePort(port = 0) {
  const server = createServer();
  onTestFinished(() => server.close());
  return { server, port: await listen(server, '127.0.0.1', port, '') };
}

/** A free port below those that the system hands out, so that no other test takes it while it is closed. */
async function freePortEndingIn(digits, thousands = 20) {
  const taken = await takePort(thousands * 1000 + digits).catch(() => undefined);
  if (!taken) return freePortEndingIn(digits, thousands + 1);
  taken.server.close();
  return taken.port;
}

/** `colo` ends only when the stderr that its children share is closed, so none of them is left either. */
async function expectOneLineFailure(args, pattern) {
  const { status, stdout, stderr } = await colo(args);
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr.split('\n')).toEqual([expect.stringMatching(pattern), '']);
}

describe('colo up', () => {
  test.each(['SIGINT', 'SIGTERM', 'SIGKILL'])('no child outlives it after %s', async (signal) => {
    const dataDir = temporaryDir();
    const { child, info, pids, ended } = await coloUp(['--data-dir', dataDir, '--backends', '2']);
    expect(info).toEqual({
      queryPort: expect.any(Number),
      httpPort: expect.any(Number),
      frontend: { pid: expect.any(Number), rpcPort: expect.any(Number) },
      backends: [1, 2].map((number) => ({
        id: 10000 + number,
        pid: expect.any(Number),
        dataDir: join(dataDir, `be${number}`),
      })),
    });
    expect(new Set([child.pid, ...pids]).size).toBe(4);
    child.kill(signal);
    expect((await ended).status).toBe(signal === 'SIGKILL' ? null : 0);
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
    expect((await coloUp(['--data-dir', dataDir])).info.backends.map(({ id }) => id)).toEqual([10001, 10002]);
  });

  test('a taken port, a locked folder, a failing child and a bad setting each get one line', async () => {
    const [dataDir, broken] = [temporaryDir(), temporaryDir()];
    const { port } = await takePort();
    await expectOneLineFailure(
      ['up', '--data-dir', dataDir, '--query-port', port, '--http-port', '0'],
      new RegExp(`port ${port} .* already in use`),
    );
    await expectOneLineFailure(['up', '--data-dir', dataDir, ...FREE_PORTS, '--config', 'no_such=1'], /no_such/);
    await expectOneLineFailure(['up', '--data-dir', dataDir, ...FREE_PORTS, '--host', '0.0.0.0'], /--insecure/);
    writeFileSync(join(broken, 'be2'), 'a file where a folder should be');
    await expectOneLineFailure(['up', '--data-dir', broken, '--backends', '3', ...FREE_PORTS], /be2 cannot be opened/);
    const { info } = await coloUp(['--data-dir', dataDir, '--backends', '1']);
    await expectOneLineFailure(
      ['up', '--data-dir', dataDir, ...FREE_PORTS],
      new RegExp(`locked by process ${info.frontend.pid}`),
    );
    await expectOneLineFailure(
      ['be', '--fe', `127.0.0.1:${info.frontend.rpcPort}`, '--data-dir', info.backends[0].dataDir],
      /locked/,
    );
  });

  test('wrong usage exits with 2', async () => {
    for (const args of [['up', '--backends', 'many'], ['nonsense'], ['be'], ['sql', '--format', 'xml'], []])
      expect((await colo(args)).status, args.join(' ')).toBe(2);
  });
});

test('colo be waits for colo fe, keeps its id, and is refused by another cluster', async () => {
  const dir = temporaryDir();
  // The error for a closed port ends in its number, which must not pass for the status of a refused token.
  const [rpcPort, queryPort] = [await freePortEndingIn(401), await freePortEndingIn(402)];
  const startBackend = () =>
    startColo(['be', '--fe', `127.0.0.1:${rpcPort}`, '--data-dir', join(dir, 'be'), '--threads', '1']);
  const startFrontend = (name) =>
    startColo([
      'fe',
      '--rpc-port',
      rpcPort,
      '--query-port',
      queryPort,
      '--http-port',
      '0',
      '--data-dir',
      join(dir, name),
    ]);
  const backends = async () => {
    const { stdout } = await colo(['sql', '--query-port', queryPort, '--format', 'json', '-e', 'SHOW BACKENDS']);
    return JSON.parse(stdout || '[]').map(({ BackendId, Alive }) => `${BackendId} ${Alive}`);
  };

  const first = startBackend();
  await expect.poll(() => first.stderr).toContain('waiting for the FE');
  const frontend = startFrontend('fe');
  await expect.poll(backends).toEqual(['10001 true']);
  first.child.kill('SIGKILL');
  await expect.poll(backends).toEqual(['10001 false']);
  const second = startBackend();
  await expect.poll(backends).toEqual(['10001 true']);
  frontend.child.kill();
  await frontend.ended;
  startFrontend('another');
  expect(await second.ended).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('belongs to another cluster'),
  });
});

test("a launcher's backend says why it ends, also long after its start", async () => {
  const launcher = new URL('../../dist/client/src/launcher/launcher.js', import.meta.url);
  const program = `
    import { renameSync } from 'node:fs';
    import { LocalCluster } from '${launcher}';
    const cluster = await new LocalCluster({ backends: 1, dataDir: '.', logLevel: 'error' }).start();
    renameSync('fe', 'moved');
    await cluster.restartFrontend();`;
  const running = start(process.execPath, ['--input-type=module', '-e', program], { cwd: temporaryDir() });
  await expect.poll(() => running.stderr).toContain('belongs to another cluster');
});

test('colo demo shows equal answers and zero shuffle bytes, and cleans up', async () => {
  const temporary = temporaryDir();
  const { status, stdout } = await colo(['demo', '--rows', '20000', '--json'], { env: { TMPDIR: temporary } });
  const { strategies, buckets } = JSON.parse(stdout);
  expect(status).toBe(0);
  expect(buckets).toHaveLength(8);
  expect(strategies.map(({ strategy, shuffleBytes, answer }) => [strategy, shuffleBytes > 0, answer[0][0]])).toEqual([
    ['COLOCATE', false, '20000'],
    ['BUCKET_SHUFFLE', true, '20000'],
    ['BROADCAST', true, '20000'],
    ['PARTITIONED', true, '20000'],
  ]);
  expect(readdirSync(temporary)).toEqual([]);
});

describe('colo sql', () => {
  const cluster = useCluster({ backends: 1 });
  const sql = (args, options) => colo(['sql', '--query-port', cluster.ports.queryPort, ...args], options);
  const QUERY = `SELECT 9007199254740993 AS n, -1.50 AS d, '=1+1' AS f, 'a,"b"' AS q, '' AS e, NULL AS z, '北京' AS n`;

  test('prints a table, CSV that a spreadsheet will not run, and JSON with all digits', async () => {
    expect((await sql(['-e', "SELECT 12 AS number, '北京' AS c, NULL AS z"])).stdout.split('\n').slice(1, 4)).toEqual([
      '| number | c    | z    |',
      '+--------+------+------+',
      '|     12 | 北京 | NULL |',
    ]);
    expect((await sql(['--format', 'csv', '-e', QUERY])).stdout).toBe(
      `n,d,f,q,e,z,n\n9007199254740993,-1.50,'=1+1,"a,""b""","",,北京\n`,
    );
    expect((await sql(['--format', 'json', '-e', QUERY])).stdout).toContain(
      '{"n": 9007199254740993, "d": -1.50, "f": "=1+1", "q": "a,\\"b\\"", "e": "", "z": null, "n_2": "北京"}',
    );
  });

  test('runs scripts in any Unicode form, and stops at the first error with its line', async () => {
    const script = "-- a comment; with a semicolon\r\nSELECT 'a;é' AS x;\r\n/* ; */\r\nSELECT nope;\r\nSELECT 3";
    const path = join(temporaryDir(), 'script.sql');
    for (const bytes of [Buffer.from(`\ufeff${script}`), Buffer.from(`\ufeff${script}`, 'utf16le')]) {
      writeFileSync(path, bytes);
      expect(await sql(['--format', 'csv', '-f', path])).toEqual({
        status: 1,
        stdout: 'x\n"a;é"\n',
        stderr: expect.stringMatching(/ERROR 1054 \(42S22\) at line 4 of /),
      });
    }
    expect(await sql(['--format', 'csv'], { input: 'SELECT 1 AS one' })).toMatchObject({
      status: 0,
      stdout: 'one\n1\n',
    });
  });
});
