// The load test in its short form, and a benchmark at a toy size. Neither is judged by time.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { withCluster } from '../support/cluster.ts';
import { start, temporaryDir } from '../support/processes.ts';

async function run(script, name, args) {
  const out = temporaryDir();
  const path = fileURLToPath(new URL(`../../dist/bench/${script}`, import.meta.url));
  const ended = await start(process.execPath, [path, ...args, '--out', out]).ended;
  const read = (extension) => readFileSync(join(out, `${name}.${extension}`), 'utf8');
  return { ...ended, read };
}

test('many clients get right answers and leave nothing behind', { timeout: 180_000 }, async () => {
  const { status, stderr, read } = await run('load-test/main.js', 'load-test', [
    '--clients',
    '32',
    '--seconds',
    '12',
    '--rows',
    '50000',
  ]);
  expect([status, stderr]).toEqual([0, expect.not.stringContaining('FAULT')]);
  const { results } = JSON.parse(read('json'));
  expect(results).toHaveLength(7);
  for (const { figures } of results) expect(figures.p50Ms).toBeLessThanOrEqual(figures.p99Ms);
});

test('the load test fails when statements are refused', { timeout: 120_000 }, async () => {
  const limits = ['--config', 'colo_max_running_queries=1', '--config', 'colo_max_queued_queries=0'];
  const { status, stderr } = await run('load-test/main.js', 'load-test', [
    '--clients',
    '4',
    '--seconds',
    '1',
    '--rows',
    '1000',
    ...limits,
  ]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/FAULT: .* queue is full/)]);
});

test("the joins benchmark forces each strategy on another server by Doris's means alone", { timeout: 120_000 }, () =>
  withCluster({}, async (cluster) => {
    const { host, queryPort, httpPort } = cluster.endpoint;
    const address = ['--host', host, '--query-port', String(queryPort), '--http-port', String(httpPort)];
    const { status, stdout, read } = await run('main.js', 'joins', [
      'joins',
      '--rows',
      '20000',
      '--rounds',
      '1',
      '--only',
      'base|link|backends',
      ...address,
    ]);
    expect(status).toBe(0);
    expect(
      JSON.parse(read('json')).results.map(({ contestant, figures }) => [contestant, figures.shuffleBytes > 0]),
    ).toEqual([
      ['COLOCATE', false],
      ['BUCKET_SHUFFLE', true],
      ['BROADCAST', true],
      ['PARTITIONED', true],
    ]);
    expect(read('txt')).toBe(stdout);
    expect(read('svg')).toMatch(/^<svg .*BUCKET_SHUFFLE/s);
    expect(await (await cluster.connect()).lines("SHOW DATABASES LIKE 'bench%'")).toEqual([]);
  }),
);
