import { defineConfig } from 'vitest/config';

const ALONE = 'tests/cluster/alone/*.test.ts';

const project = (name, include, options) => ({
  extends: true,
  test: { name, include, exclude: [ALONE], maxWorkers: 2, sequence: { groupOrder: 1 }, ...options },
});
const folder = (name, options) => project(name, [`tests/${name}/**/*.test.ts`], options);
const oneAtATime = { maxWorkers: 1, sequence: { groupOrder: 2 } };

export default defineConfig({
  ssr: { resolve: { conditions: ['colo-source'] } },
  test: {
    ...(process.env.COLO_REQUIRE_CLIENTS && { reporters: ['default', './tests/support/no-skips.js'] }),
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    projects: [
      project('unit', ['*/src/**/*.test.ts']),
      folder('plans'),
      folder('design'),
      folder('sql'),
      folder('clients'),
      project('packaging', ['tests/packaging/*.test.ts', 'examples/vitest/*.test.js']),
      folder('cluster', oneAtATime),
      // These read a counter of the whole machine.
      project('alone', [ALONE], { ...oneAtATime, exclude: [] }),
    ],
  },
});
