import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// With this set, Node reads every root certificate as it starts, which can triple its start-up time. The tests start
// over a thousand processes, and none of them uses TLS.
delete process.env.NODE_EXTRA_CA_CERTS;

/** These read a counter of the whole machine. */
const ALONE = 'tests/cluster/alone/*.test.ts';
/** One more than the cores, since many files spend part of their time waiting for heartbeats and timeouts. */
const SIDE_BY_SIDE = { maxWorkers: Math.min(availableParallelism() + 1, 8), sequence: { groupOrder: 1 } };

/** These need no build. */
const FROM_SOURCE = { ssr: { resolve: { conditions: ['colo-source'] } } };

const project = (name, include, options) => ({
  extends: true,
  test: { name, include, exclude: [ALONE], ...SIDE_BY_SIDE, ...options },
});
const folder = (name, options) => project(name, [`tests/${name}/**/*.test.ts`], options);

export default defineConfig({
  test: {
    ...(process.env.COLO_REQUIRE_CLIENTS && { reporters: ['default', './tests/support/no-skips.js'] }),
    // Node runs the build as it is, which is up to three times as fast as through Vite.
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    projects: [
      { ...project('unit', ['*/src/**/*.test.ts']), ...FROM_SOURCE },
      { ...folder('plans'), ...FROM_SOURCE },
      folder('design'),
      folder('sql', { globalSetup: './tests/support/shared-cluster.js' }),
      folder('cluster'),
      folder('clients'),
      project('packaging', ['tests/packaging/*.test.ts', 'examples/vitest/*.test.js']),
      project('alone', [ALONE], { exclude: [], maxWorkers: 1, sequence: { groupOrder: 2 } }),
    ],
  },
});
