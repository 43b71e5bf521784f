import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';

export const COLO = fileURLToPath(new URL('../../dist/cli/src/main.js', import.meta.url));
export const FREE_PORTS = ['--query-port', '0', '--http-port', '0'];

export function temporaryDir() {
  const dir = mkdtempSync(join(tmpdir(), 'colo-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 10 }));
  return dir;
}

/** A new folder that holds 2 MB, until the test ends. False without root's rights on Linux. */
export function mountSmallDisk(dir) {
  try {
    mkdirSync(dir);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=2m', 'tmpfs', dir], { stdio: 'ignore' });
    onTestFinished(() => execFileSync('umount', ['--lazy', dir]));
    return true;
  } catch {
    return false;
  }
}

export const contentsOf = (dir) =>
  readdirSync(dir, { recursive: true })
    .filter((name) => statSync(join(dir, name)).isFile())
    .sort()
    .map((name) => [name, readFileSync(join(dir, name), 'hex')]);

export function findProgram(...names) {
  const paths = names.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)));
  return paths.find((path) => existsSync(path));
}

/** Starts a program that is stopped, at the latest, when the test ends. */
export function start(program, args, { input, env, cwd } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const running = { child, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      running[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  running.ended = once(child, 'close').then(([status]) => ({ status, stdout: running.stdout, stderr: running.stderr }));
  onTestFinished(async () => {
    child.kill();
    await running.ended;
  });
  return running;
}

export const startColo = (args, options) => start(process.execPath, [COLO, ...args], options);
export const colo = (args, options) => startColo(args, options).ended;

export async function coloUp(args, options) {
  const running = startColo(['up', '--json', ...FREE_PORTS, ...args], options);
  await expect.poll(() => running.stdout || running.stderr).toMatch(/\n/);
  const info = JSON.parse(running.stdout);
  return { ...running, info, pids: [info.frontend.pid, ...info.backends.map((backend) => backend.pid)] };
}

/** An orphan that has exited but has not been reaped does not count. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self/stat') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
