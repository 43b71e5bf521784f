/** The demo's output as text. */
import { formatBytes, formatCount } from '#shared/values/format';
import type { StrategyResult } from './strategies.ts';

const BAR_WIDTH = 22;

export interface Bucket {
  readonly bucket: number;
  readonly backends: readonly number[];
  readonly clickRows: number;
  readonly userRows: number;
}

function bar(value: number, most: number): string {
  return '█'.repeat(value === 0 ? 0 : Math.max(1, Math.round((BAR_WIDTH * value) / most))).padEnd(BAR_WIDTH);
}

export function bucketMap(buckets: readonly Bucket[]): string[] {
  const backendIds = [...new Set(buckets.flatMap((bucket) => bucket.backends))].sort((a, b) => a - b);
  const line = (first: string, marks: readonly string[], ...counts: string[]): string =>
    `  ${first.padEnd(8)}${marks.map((mark) => mark.padEnd(10)).join('')}${counts.map((count) => count.padStart(12)).join('')}`;
  return [
    line(
      'bucket',
      backendIds.map((id) => `BE ${id}`),
      'click',
      'user_live',
    ),
    ...buckets.map(({ bucket, backends, clickRows, userRows }) =>
      line(
        String(bucket),
        backendIds.map((id) => (backends.includes(id) ? '   ●' : '   ·')),
        formatCount(clickRows),
        formatCount(userRows),
      ),
    ),
  ];
}

export function strategyBars(results: readonly StrategyResult[]): string[] {
  const [mostMs, mostBytes] = [
    Math.max(...results.map((result) => result.timeMs)),
    Math.max(...results.map((result) => result.shuffleBytes)),
  ];
  const line = (name: string, time: string, timeBar: string, bytes: string, bytesBar: string): string =>
    `  ${name.padEnd(15)}${time.padStart(8)} ${timeBar.padEnd(BAR_WIDTH)}${bytes.padStart(15)} ${bytesBar}`.trimEnd();
  return [
    line('strategy', 'time', '', 'shuffle bytes', ''),
    ...results.map(({ strategy, timeMs, shuffleBytes }) =>
      line(
        strategy,
        `${Math.round(timeMs)} ms`,
        bar(timeMs, mostMs),
        formatBytes(shuffleBytes),
        bar(shuffleBytes, mostBytes),
      ),
    ),
  ];
}
