// How the commands behave at a terminal and in a pipe.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { table, useCluster } from '../support/cluster.ts';
import { COLO, colo, findProgram, startColo, temporaryDir } from '../support/processes.ts';

const cluster = useCluster({ backends: 1 });
const ports = () => ['--query-port', cluster.ports.queryPort, '--http-port', cluster.ports.httpPort];
const [ESCAPE, UP, CTRL_C, CTRL_D] = ['\x1b', '\x1b[A', '\x03', '\x04'];

/** 10^10 pairs: it runs until it is stopped. */
async function endlessQuery() {
  const db = await cluster.fresh();
  await db.run(table('t', 'k INT'));
  await db.load('t', Array.from({ length: 100_000 }, (_, k) => `${k}\n`).join(''));
  return { db, sql: `SELECT a.k, b.k FROM ${db.name}.t a, ${db.name}.t b` };
}

test('every command has --help with an example, and --version is the package version', async () => {
  const overview = await colo(['--help']);
  expect(overview).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('Examples:\n  colo ') });
  const commands = overview.stdout.split('Commands:')[1].match(/(?<=^ {2})(?!help|colo)\w+/gm);
  expect(commands).toEqual(expect.arrayContaining(['up', 'sql', 'restore']));
  for (const command of commands) {
    const { status, stdout } = await colo([command, '--help']);
    const [flags, examples] = stdout.split(/^Examples?:$/m);
    expect(status).toBe(0);
    expect(examples).toContain(`colo ${command}`);
    for (const flag of examples.match(/(?<= )--?[a-z][\w-]*/gi) ?? []) expect(flags).toContain(flag);
  }
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await colo(['--version'])).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});

test('a pipe gets no escape codes, and a reader that stops early is no failure', async () => {
  const { db, sql } = await endlessQuery();
  const head = async (script) => {
    const { child, ended } = startColo(['sql', ...ports(), '--format', 'csv', '-e', script]);
    child.stdout.once('data', () => child.stdout.destroy());
    const { status, stderr } = await ended;
    return { status, stderr };
  };
  expect(await head(sql)).toEqual({ status: 0, stderr: '' });
  expect(await head(`${sql};\nDROP TABLE t`)).toEqual({
    status: 1,
    stderr: 'colo: The output was closed, so the script stopped at line 2\n',
  });

  const path = join(temporaryDir(), 'k.csv');
  writeFileSync(path, 'k\n-1\n');
  const load = ['load', ...ports(), `${db.name}.t`, path];
  const piped = await colo(load);
  expect(piped.stdout + piped.stderr).not.toContain(ESCAPE);
  const { child, ended } = startColo(load);
  for (const stream of [child.stdout, child.stderr]) stream.destroy();
  expect((await ended).status).toBe(0);
  expect(await db.value('SELECT count(*) FROM t WHERE k = -1')).toBe('2');
});

// util-linux's `script` gives a program a real pseudo-terminal.
describe.runIf(process.platform === 'linux' && findProgram('script'))('at a terminal', () => {
  function terminal(args, env) {
    const command = ['exec', process.execPath, COLO, ...args].map((word) => `'${word}'`).join(' ');
    const child = spawn('script', ['-qec', command, '/dev/null'], { env: { ...process.env, TERM: 'xterm', ...env } });
    const ended = once(child, 'close').then(([status]) => status);
    onTestFinished(() => void child.kill());
    let [screen, seen] = ['', 0];
    child.stdout.setEncoding('utf8').on('data', (text) => {
      screen += text;
    });
    /** Types, then waits for each text in turn. */
    const type = async (keys, ...expected) => {
      child.stdin.write(keys);
      for (const text of expected) {
        await expect.poll(() => screen.slice(seen)).toContain(text);
        seen = screen.indexOf(text, seen) + text.length;
      }
    };
    return { type, ended, screen: () => screen };
  }

  async function shell(home) {
    const opened = terminal(['sql', ...ports()], { HOME: home });
    await opened.type('', 'colo> ');
    return opened;
  }

  test('a statement spans lines, and comes back whole from the history, also in the next shell', async () => {
    const home = temporaryDir();
    const first = await shell(home);
    await first.type('SELECT -- a comment;\r', '   -> ');
    await first.type("length('a;\r", '   -> ');
    await first.type("b') * 111 AS n; SELECT nope;\r", '| 444 |', 'ERROR 1054', 'colo> ');
    await first.type(`${UP}${UP}\r`, '| 444 |', 'colo> ');
    await first.type("SET PASSWORD = 'secret';\r", 'ERROR', 'colo> ');
    await first.type(CTRL_D);
    expect(await first.ended).toBe(0);
    const path = join(home, '.colo_history');
    expect(readFileSync(path, 'utf8')).toBe("SELECT length('a;\\nb') * 111 AS n;\nSELECT nope;");
    expect(statSync(path).mode & 0o777).toBe(0o600);

    const second = await shell(home);
    await second.type(`${UP}\r`, '| 444 |', 'colo> ');
    await second.type('exit\r');
    expect(await second.ended).toBe(0);
  });

  test('Ctrl-C drops what is typed or running, and a lost server ends the shell', async () => {
    const { db, sql } = await endlessQuery();
    const { type, ended } = await shell(temporaryDir());
    await type('SELECT (\r', '   -> ');
    await type(`half${CTRL_C}`, 'colo> ');
    await type(`${sql} WHERE a.k + b.k < 0; DROP TABLE ${db.name}.t;\r`);
    await expect.poll(async () => (await db.lines('SHOW PROCESSLIST')).join()).toContain('b.k < 0');
    await type(CTRL_C, 'ERROR', 'colo> ');
    await type(`SELECT count(*) FROM ${db.name}.t;\r`, '100000', 'colo> ');
    await cluster.restartFrontend();
    await type('', 'colo: Connection lost');
    expect(await ended).toBe(1);
  });

  test('with NO_COLOR nothing is coloured', async () => {
    const db = await cluster.fresh();
    const path = join(temporaryDir(), 'k.csv');
    writeFileSync(path, 'k\n1\n');
    const { ended, screen } = terminal(['load', ...ports(), `${db.name}.t`, path, '--create'], { NO_COLOR: '1' });
    expect(await ended).toBe(0);
    expect(screen()).toContain('Loaded 1 row');
    expect(screen()).not.toMatch(new RegExp(`${ESCAPE}\\[[\\d;]*m`));
  });
});
