import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Link } from './link.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function arrivals(settings, sizes) {
  const link = Object.assign(new Link(), { settings });
  const [startMs, times] = [performance.now(), []];
  for (const bytes of sizes) link.send(bytes, () => times.push(performance.now() - startMs));
  vi.runAllTimers();
  return times;
}

test('messages take their turn at the rate, and the latency is paid once', () => {
  expect(arrivals({ mbps: 8, latencyMs: 5 }, [10_000, 0, 20_000])).toEqual([15, 15, 35]);
});

test('messages too small for a timer still add up to the rate', () => {
  expect(arrivals({ mbps: 8, latencyMs: 0 }, Array(1000).fill(100)).at(-1)).toBe(100);
});
