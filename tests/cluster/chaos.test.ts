// The two programs that inject faults into a cluster of their own.
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { colo, start } from '../support/processes.ts';

test('colo drill shows the group going unstable and recovering', async () => {
  const { status, stdout } = await colo(['drill', '--rows', '20000', '--json']);
  const { timeline } = JSON.parse(stdout);
  const phases = timeline.map(
    ({ isStable, strategy, shuffleBytes }) => `${isStable} ${strategy === 'COLOCATE'} ${shuffleBytes === 0}`,
  );
  expect(status).toBe(0);
  expect(phases.filter((phase, index) => phase !== phases[index - 1])).toEqual([
    'true true true',
    'false false false',
    'true true true',
  ]);
  expect([timeline[0].copiedBytes, timeline.at(-1).copiedBytes > 100_000]).toEqual([0, true]);
});

test('a short chaos run loses nothing', { timeout: 300_000 }, async () => {
  const { status, stdout, stderr } = await start(process.execPath, [
    fileURLToPath(new URL('../../dist/bench/chaos.js', import.meta.url)),
    '--faults',
    '20',
  ]).ended;
  expect({ status, stderr }, stdout).toEqual({ status: 0, stderr: '' });
  const { batches, steps, definitionSteps, answers, injected, violations } = JSON.parse(stdout);
  expect(violations).toEqual([]);
  expect(Object.keys(injected)).toHaveLength(13);
  // Enough for every kind of step.
  expect([batches > 0, steps >= 6, definitionSteps >= 7, answers > 4]).toEqual([true, true, true, true]);
});
