import type { RunSummary } from '#fe/console/protocol';
import type { JoinStrategy } from '#shared/plan/nodes';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { formatBytes, formatCount } from '#shared/values/format';

export { formatBytes, formatCount } from '#shared/values/format';

const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 });

export const formatCompact = (count: number): string => COMPACT.format(count);
export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
export const formatMs = (ms: number): string =>
  ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
export const formatSent = (run: RunSummary, counter: `${'shuffle' | 'gather' | 'control'}Bytes`): string =>
  run.incomplete ? 'unknown' : formatBytes(run[counter]);
export const formatClock = (atMs: number): string => new Date(atMs).toLocaleTimeString('en-GB');
export const formatSpeed = (mbps: number): string =>
  mbps === 0 ? 'Unlimited' : mbps >= 1000 ? `${mbps / 1000} Gbit/s` : `${mbps} Mbit/s`;
export const nodeName = (id: number): string => (id === 0 ? 'FE' : `BE ${id}`);
export const percent = (part: number, whole: number): string => `${whole > 0 ? (100 * part) / whole : 0}%`;
export const strategyName = (setting: string): string => STRATEGY_NAMES[setting as JoinStrategy] ?? 'Automatic';
export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Such as `a`, or `2 × a`, for each kind of join in a query. */
export function strategyMix(strategies: readonly JoinStrategy[]): [strategy: JoinStrategy, label: string][] {
  return (Object.keys(STRATEGY_NAMES) as JoinStrategy[]).flatMap((strategy) => {
    const count = strategies.filter((own) => own === strategy).length;
    return count === 0 ? [] : [[strategy, `${count > 1 ? `${count} × ` : ''}${STRATEGY_NAMES[strategy]}`]];
  });
}
