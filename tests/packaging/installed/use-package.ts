// scripts/check-install compiles this against an installed copy of the package, and runs it there.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { type Cluster, type Counters, startCluster } from 'colodb';

const demo = execFileSync('node_modules/.bin/colo', ['demo', '--rows', '20000', '--json'], { encoding: 'utf8' });
assert.equal(JSON.parse(demo).strategies[0].shuffleBytes, 0);

const internal = 'colodb/dist/client/src/launcher/launcher.js';
await assert.rejects(import(internal), { code: 'ERR_PACKAGE_PATH_NOT_EXPORTED' });

const cluster: Cluster = await startCluster({ backends: 1 });
try {
  const rows: { two: number }[] = await cluster.query<{ two: number }>('SELECT 1 + ? AS two', [1]);
  assert.deepEqual(rows, [{ two: 2 }]);
  const { shuffleBytes }: Counters = await cluster.counters();
  assert.equal(shuffleBytes, 0);
  // @ts-expect-error: the types must be real, not `any`
  assert.equal(cluster.dataDir, undefined);

  const get = async (path: string): Promise<Response> => {
    const response = await fetch(new URL(path, `http://${cluster.host}:${cluster.httpPort}/`));
    assert.equal(response.status, 200, path);
    return response;
  };
  assert.match(await (await get('/api/health')).text(), /"online_backend_num": ?1/);
  const page = await (await get('/')).text();
  const assets = [...page.matchAll(/(?:src|href)="([^":]+\.(?:js|css))"/g)];
  assert.notEqual(assets.length, 0, page);
  for (const [, path] of assets) assert.match((await get(path)).headers.get('content-type') ?? '', /javascript|css/);
} finally {
  await cluster.stop();
}
