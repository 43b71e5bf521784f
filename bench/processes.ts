/** What the kernel has counted for a process. Linux only; elsewhere every figure is NaN. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { LocalCluster } from '#client/launcher/launcher';
import { sumOf } from '#shared/collections';

const HAS_PROC = existsSync('/proc/self/schedstat');

export const pidsOf = (cluster: LocalCluster): number[] => [
  cluster.frontendPid,
  ...cluster.backends.map(({ pid }) => pid),
];

function statusBytes(pid: number, field: string): number {
  if (!HAS_PROC) return NaN;
  return 1024 * Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]);
}

export const residentBytes = (pid: number): number => statusBytes(pid, 'VmRSS');
/** Since the process started, or since `forgetPeak`. */
export const peakResidentBytes = (pid: number): number => statusBytes(pid, 'VmHWM');

export function forgetPeak(pid: number): void {
  if (HAS_PROC) writeFileSync(`/proc/${pid}/clear_refs`, '5');
}

/** The time on a processor of all the processes' threads. */
export function cpuMs(pids: readonly number[]): number {
  if (!HAS_PROC) return NaN;
  const threads = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`),
  );
  return sumOf(threads, (thread) => Number.parseFloat(readFileSync(`${thread}/schedstat`, 'utf8'))) / 1e6;
}
