/**
 * V8 is tuned for pages and long-running servers. A query is over in milliseconds, and its JavaScript runs once a
 * batch, so the optimizing compiler easily takes more processor time than it saves. These flags were chosen by the
 * `tpch` and `peers` benchmarks on Node 20; all are safe to set in a running process.
 */
import { setFlagsFromString } from 'node:v8';

const COMMON = ['--always-sparkplug', '--no-lazy-feedback-allocation'];
/** Later versions lack it, and would complain. */
const V8_11 = ['--interrupt-budget=300000'];

const BY_ROLE = {
  fe: [],
  be: [
    '--no-turbo-inlining',
    // The kernels are small, and their first, unoptimized version would run for several queries.
    '--no-liftoff',
    '--no-wasm-dynamic-tiering',
  ],
  // By the `warehouse` benchmark. Left alone, V8 lets the heap grow to four times what is in use before it collects.
  design: ['--no-turbo-inlining', '--heap-growing-percent=50'],
};

/** Call it before the node starts a thread. */
export function tuneV8(role: keyof typeof BY_ROLE): void {
  for (const flag of [...COMMON, ...(process.versions.v8.startsWith('11.') ? V8_11 : []), ...BY_ROLE[role]])
    setFlagsFromString(flag);
}
