/**
 * Lets a kernel be stopped while it runs. Most kernels are over in a moment, and need none of this. The exceptions take
 * a whole table, or read long text: every row of a batch may point to the same megabytes.
 */

/** Throws, through the kernel, if the query has ended. */
export declare function checkStop(): void;

const LONG_TEXT_BYTES = 4096;
const STEPS_PER_CHECK = 1 << 20;

let steps = 0;

export function checkStopIfLong(textBytes: i32): void {
  if (textBytes > LONG_TEXT_BYTES) checkStop();
}

export function spend(count: i32): void {
  steps += count;
  if (steps < STEPS_PER_CHECK) return;
  steps = 0;
  checkStop();
}
