import { defineConfig } from 'vitest/config';

export default defineConfig({
  ssr: { resolve: { conditions: ['colo-source'] } },
  test: {
    include: ['{shared,fe,be,cli}/src/**/*.test.ts', 'tests/**/*.test.ts', 'examples/vitest/*.test.js'],
    // One file at a time: each starts a cluster, and one test reads the loopback device's own counter.
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
