// What the `colo` command offers: its flags, exit statuses, environment variables and JSON.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { expect } from 'vitest';
import { FREE_PORTS, temporaryDir } from '../../support/processes.ts';
import { RELEASE_DIR, runBin, shapeOf, startBin } from './facts.ts';

/** Each item of a help text's lists, with its wrapped lines joined. */
const entriesOf = (help) => [...help.matchAll(/^ {2}\S.*(?:\n {3,}.*)*/gm)].map(([text]) => text.trim());

function flagFacts(command, entry) {
  const [, short, long, value] = /^(?:(-\w), )?(--[\w-]+)(?: ([<[]))?/.exec(entry) ?? [];
  if (!long) return [];
  const name = `${command} ${long}`;
  const text = entry.replace(/\s+/g, ' ');
  const [, initial] = /default: ("[^"]*"|\d+)\)$/.exec(text) ?? [];
  const [, choices = ''] = /\(choices: ((?:"[^"]*"(?:, )?)+)/.exec(text) ?? [];
  const isCoreCount = long === '--threads' && Number(initial) === availableParallelism();
  return [
    `${name} takes ${value ? 'a value' : 'no value'}`,
    ...(short ? [`${name} is also ${short}`] : []),
    ...(initial ? [`${name} defaults to ${isCoreCount ? 'the number of cores' : initial}`] : []),
    ...(choices.match(/"[^"]*"/g) ?? []).map((choice) => `${name} may be ${choice}`),
  ];
}

async function helpFacts(...words) {
  const command = ['colo', ...words].join(' ');
  const { status, stdout } = await runBin([...words, '--help']);
  const required = stdout.split('\n')[0].match(/<[^>]+>/g) ?? [];
  return [
    `${command} --help exits with ${status}`,
    `${command} needs ${required.length} arguments`,
    ...required.flatMap((name, index) => (name.endsWith('...>') ? `${command} repeats argument ${index + 1}` : [])),
    ...entriesOf(stdout).flatMap((entry) => flagFacts(command, entry)),
  ];
}

export async function flags() {
  const { stdout } = await runBin(['--help']);
  const commands = [...stdout.matchAll(/^ {2}(\w+) \[options\]/gm)].map(([, name]) => name);
  const misuses = ['nonsense', 'up --nonsense', 'up --backends 0', 'be', 'load', 'dump', 'restore', 'check', 'advise'];
  const statusOf = async (line) => `colo ${line} exits with ${(await runBin(line.split(' '))).status}`;
  const facts = await Promise.all([
    helpFacts(),
    ...commands.map((command) => helpFacts(command)),
    ...['--version', 'help up', ...misuses].map(statusOf),
  ]);
  return facts.flat();
}

async function jsonFacts(name, args) {
  const { status, stdout, stderr } = await runBin([...args, '--json']);
  expect(stdout, stderr).toMatch(/^\{.*\}\n$/);
  return [`${name} exits with ${status}`, ...shapeOf(name, JSON.parse(stdout))];
}

/** Skewed enough for the design tools to fill in every optional field. */
const SAMPLE_ROWS = {
  users: (n) => `${n},u${n}`,
  orders: (n) => `${n},${n % 600},${n % 2 ? n % 7 : '\\N'}`,
  visits: (n) => `${n},${n % 600}`,
  // These fall in the even buckets only, so another bucket count is suggested.
  codes: (n) => `${crc32(Int32Array.of(n)) % 2 === 0 ? n : ''}`,
};

/** The commands that run on a throwaway cluster. */
export async function reports() {
  const dir = temporaryDir();
  const data = join(dir, 'data');
  mkdirSync(data);
  for (const [table, row] of Object.entries(SAMPLE_ROWS))
    writeFileSync(join(data, `${table}.csv`), Array.from({ length: 3000 }, (_, n) => `${row(n)}\n`).join(''));
  const inputs = ['schema', 'queries'].flatMap((name) => [`--${name}`, join(RELEASE_DIR, 'inputs', `${name}.sql`)]);
  const [junit, out] = [join(dir, 'check.xml'), join(dir, 'advised.sql')];
  const facts = await Promise.all([
    ...['demo', 'drill'].map((name) => jsonFacts(`colo ${name} --json`, [name, '--rows', '2000'])),
    jsonFacts('colo check --json', ['check', ...inputs, '--data', data, '--junit', junit]),
    jsonFacts('colo advise --json', ['advise', ...inputs, '--data', data, '--out', out]),
  ]);
  return [
    ...facts.flat(),
    `colo check --junit writes its file: ${existsSync(junit)}`,
    `colo advise --out writes its file: ${existsSync(out)}`,
  ];
}

async function clientFacts({ queryPort, httpPort }, env) {
  const dir = temporaryDir();
  const [rows, dump] = [join(dir, 'rows.csv'), join(dir, 'dump')];
  const facts = [];
  const run = async (what, args, options = { env }) => {
    const ended = await runBin([...args, '--query-port', `${queryPort}`, '--http-port', `${httpPort}`], options);
    facts.push(`colo ${args[0]} exits with ${ended.status} ${what}`);
    return ended.stdout;
  };
  writeFileSync(rows, 'k,v\n1,one\n2,\n');
  await run('without COLO_PASSWORD', ['sql', '-e', 'SELECT 1'], { env: { COLO_PASSWORD: '' } });
  await run('on a failed statement', ['sql', '-e', 'SELECT nonsense']);
  await run('on a script from stdin', ['sql'], { env, input: 'CREATE DATABASE d;' });
  await run('on a missing table', ['load', 'd.t', rows]);
  await run('on success', ['load', 'd.t', rows, '--create']);
  await run('on a missing database', ['dump', 'missing', dump]);
  await run('on success', ['dump', 'd', dump]);
  await run('on success', ['restore', 'copy', dump]);
  await run('on a table that exists', ['restore', 'copy', dump]);
  facts.push(...readdirSync(dump).map((name) => `colo dump writes ${name}`));
  const ddl = await run('on success', ['sql', '-e', 'SHOW CREATE TABLE d.t']);
  const defaults = ddl.match(/HASH\(\S+\)|BUCKETS \d+|tag\.location\.default: \d+/g);
  facts.push(...defaults.map((clause) => `colo load --create defaults to ${clause}`));
  for (const format of ['csv', 'json']) {
    const text = await run('on success', ['sql', '-D', 'copy', '-e', 'SELECT * FROM t ORDER BY k', '--format', format]);
    facts.push(`colo sql --format ${format} prints ${JSON.stringify(text)}`);
  }
  return facts;
}

/** `colo up`, the commands that connect to it, and nodes started one by one. */
export async function servers() {
  const dir = temporaryDir();
  const env = { COLO_PASSWORD: 'secret', COLO_CLUSTER_TOKEN: 'token', COLO_LOG_LEVEL: 'info' };
  const up = startBin(['up', '--json', ...FREE_PORTS, '--data-dir', join(dir, 'up')], { env });
  const fe = startBin(['fe', ...FREE_PORTS, '--rpc-port', '0', '--data-dir', join(dir, 'fe')], { env });
  await expect.poll(() => up.stdout).toMatch(/\n/);
  const info = JSON.parse(up.stdout);
  const facts = [
    ...shapeOf('colo up --json', info),
    `colo up starts ${info.backends.length} backends`,
    ...readdirSync(join(dir, 'up')).map((name) => `colo up makes the folder ${name}`),
    ...(await clientFacts(info, env)),
  ];

  const beArgs = ['be', '--fe', `127.0.0.1:${info.frontend.rpcPort}`, '--data-dir', join(dir, 'be')];
  const refused = await runBin(beArgs, { env: { COLO_CLUSTER_TOKEN: 'wrong', COLO_LOG_LEVEL: 'silent' } });
  const be = startBin(beArgs, { env });
  await expect.poll(() => be.stderr).toMatch(/\n/);
  await expect.poll(() => fe.stderr).toMatch(/\n/);
  const { level, time, msg } = JSON.parse(be.stderr.split('\n')[0]);
  facts.push(
    `colo be exits with ${refused.status} on a wrong COLO_CLUSTER_TOKEN`,
    `COLO_LOG_LEVEL=silent logs nothing: ${!refused.stderr.includes('{')}`,
    `COLO_LOG_LEVEL=info makes colo up log: ${up.stderr.startsWith('{')}`,
    ...shapeOf('a line of the log', { level, time, msg }),
  );
  for (const [name, { child, ended }] of Object.entries({ be, fe, up })) {
    child.kill();
    facts.push(`colo ${name} exits with ${(await ended).status} on SIGTERM`);
  }
  return facts;
}
