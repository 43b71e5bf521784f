import { defineConfig } from 'vitest/config';

/** These check answers alone, so they can share the machine with another file. */
const PAIRED = [
  '*/src/**/*.test.ts',
  'tests/{advise,cases,check,coded-text,dump,fixes,fuzz,incomplete-counters,limits,load-command,load-types,no-skips,random-joins,released-folders,surface,tpch,windows}.test.ts',
];

export default defineConfig({
  ssr: { resolve: { conditions: ['colo-source'] } },
  test: {
    ...(process.env.COLO_REQUIRE_CLIENTS && { reporters: ['default', './tests/support/no-skips.js'] }),
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    projects: [
      { extends: true, test: { name: 'paired', include: PAIRED, maxWorkers: 2, sequence: { groupOrder: 1 } } },
      {
        extends: true,
        test: {
          name: 'alone',
          include: ['tests/**/*.test.ts', 'examples/vitest/*.test.js'],
          exclude: PAIRED,
          // Some wait on heartbeats, and one reads the loopback device's own counter.
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
