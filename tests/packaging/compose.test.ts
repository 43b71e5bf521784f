// The Dockerfile and docker-compose.yml without a Docker engine. It needs root, iproute2 and docker-compose.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { buildImage, Network, volumeFor } from '../support/containers.ts';

const BACKENDS = ['be1', 'be2', 'be3'];
const NODES = ['fe', ...BACKENDS];
const SHUFFLED_JOIN = `SET colo_join_strategy = 'shuffle';
  SELECT count(*) AS n FROM demo.click c JOIN demo.user_live u ON c.user_id = u.user_id AND c.city = u.city`;

function readServices(secrets = {}) {
  const env = { PATH: process.env.PATH, ...secrets };
  return JSON.parse(execFileSync('docker-compose', ['config', '--format', 'json'], { env })).services;
}

describe.runIf(process.env.COLO_TEST_COMPOSE)('docker compose up', () => {
  const started = [];
  let dir;
  let image;
  let network;
  let services;

  beforeAll(async () => {
    services = readServices();
    dir = mkdtempSync(join(tmpdir(), 'colo-compose-'));
    image = await buildImage(dir);
    network = await Network.create([...Object.keys(services), 'user'], image);
  }, 300_000);

  async function killAll() {
    for (const { kill } of started) kill();
    await Promise.all(started.splice(0).map(({ ended }) => ended));
  }

  afterAll(async () => {
    await killAll();
    await network?.remove();
    rmSync(dir, { recursive: true, force: true });
  });

  function start(name, command = [...image.entrypoint, ...services[name].command]) {
    const { environment, volumes = [] } = services[name] ?? services.demo;
    const mounts = volumes.map((volume) => volumeFor(image, dir, volume));
    started.push(image.start(command, { host: network.hosts.get(name), environment, mounts }));
    return started.at(-1);
  }

  const isHealthy = async (name) => (await start(name, services[name].healthcheck.test.slice(1)).ended).status === 0;

  async function runDemo() {
    for (const name of Object.keys(services.demo.depends_on)) await expect.poll(() => isHealthy(name)).toBe(true);
    const { status, output } = await start('demo').ended;
    expect(status, output).toBe(0);
    expect(output).toMatch(/COLOCATE .* 0 B\n.*PARTITIONED .* MB.*All four answers are equal: 2,000,000 rows/s);
    return output;
  }

  /** As from the user's machine, which reaches the FE and no BE. */
  function asUser(...command) {
    const blocks = BACKENDS.map((name) => `route add unreachable ${network.hosts.get(name).address}`);
    network.hosts.get('user').ip('route flush type unreachable', ...blocks);
    return start('user', command).ended;
  }

  async function sql(script) {
    const { status, output } = await asUser('colo', 'sql', '--host', 'fe', '--format', 'json', '-e', script);
    return status === 0 ? JSON.parse(output) : [{ error: output }];
  }

  async function expectBackendsAtTheirAddresses() {
    const listed = async () => (await sql('SHOW BACKENDS')).map(({ Host, Alive }) => `${Host} ${Alive}`).sort();
    await expect.poll(listed).toEqual(BACKENDS.map((name) => `${network.hosts.get(name).address} true`).sort());
  }

  test('the file publishes two ports on loopback, and gives each node a volume and a health check', () => {
    const published = Object.values(services).flatMap(({ ports = [] }) => ports);
    expect(published.map((port) => `${port.host_ip}:${port.published}`)).toEqual(['127.0.0.1:9030', '127.0.0.1:8030']);
    expect(NODES.map((name) => services[name].volumes[0].source)).toEqual(NODES);
    expect(NODES.map((name) => services.demo.depends_on[name].condition)).toEqual(NODES.map(() => 'service_healthy'));
    expect(services.demo.restart).toBeUndefined();
  });

  test('the BEs wait for an FE that starts late, and the demo runs, none of it as root', async () => {
    network.assign({ be1: 11, be2: 12, be3: 13, demo: 20, user: 30 });
    for (const backend of BACKENDS.map((name) => start(name)))
      await expect.poll(() => backend.output).toContain('waiting for the FE');
    expect(await isHealthy('be1')).toBe(false);
    network.assign({ fe: 10 });
    start('fe');
    await runDemo();
    await expectBackendsAtTheirAddresses();
    for (const name of NODES) expect(statSync(join(dir, `volume-${name}`, 'colo.json')).uid).toBe(1000);
  });

  test("the FE's ports are enough for a load, its bad rows and the console", async () => {
    writeFileSync(join(image.root, 'tmp/notes.csv'), 'id,note\n1,kept\n2,far too long\n');
    chmodSync(join(image.root, 'tmp/notes.csv'), 0o644);
    const flags = ['--create', '--type', 'note=VARCHAR(4)', '--max-filter-ratio', '0.5'];
    const { output } = await asUser('colo', 'load', '--host', 'fe', 'demo.notes', '/tmp/notes.csv', ...flags);
    expect(output).toMatch(/Skipped .*notes.csv, line 3.*Loaded 1 row/s);
    const page = await asUser('node', '-e', "fetch('http://fe:8030/').then((page) => page.text()).then(console.log)");
    expect(page.output).toMatch(/<title>Colo/);
  });

  test('a second up finds its data, after a kill, with the addresses shuffled and secrets set', async () => {
    await killAll();
    services = readServices({ COLO_PASSWORD: 'p@ss:word', COLO_CLUSTER_TOKEN: 'token' });
    network.assign({ fe: 11, be1: 12, be2: 13, be3: 10 });
    for (const name of NODES) start(name);
    expect(await runDemo()).toMatch(/user_live already has rows.*click already has rows/s);
    await expectBackendsAtTheirAddresses();
    expect(await sql('SELECT note FROM demo.notes')).toEqual([{ note: 'kept' }]);
    const stranger = await asUser('env', 'COLO_PASSWORD=', 'colo', 'sql', '--host', 'fe', '-e', 'SELECT 1');
    expect(stranger.output).toContain('Access denied');
  });

  test.each([
    ['a BE', { be2: 40 }],
    ['the FE', { fe: 41 }],
  ])('the cluster heals when %s gets another address while it runs', async (_, change) => {
    network.assign(change);
    await expectBackendsAtTheirAddresses();
    await expect.poll(() => sql(SHUFFLED_JOIN)).toEqual([{ n: 2_000_000 }]);
  });
});
