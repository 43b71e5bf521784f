import { setFlagsFromString } from 'node:v8';

/** Call it before a backend compiles its kernels or starts a thread. Each flag was measured with `npm run bench`. */
export function tuneV8(): void {
  // V8 counts buffers towards the heap's limit. Beside a heap of some 10 MB, a few frames would start a major collection.
  setFlagsFromString('--heap-growing-percent=900');
  // The kernels are small, and their first, unoptimized version would run for several queries.
  setFlagsFromString('--no-liftoff');
  setFlagsFromString('--no-wasm-dynamic-tiering');
  // JavaScript runs once a batch. Inlining it costs more processor time in the compiler than it ever saves.
  setFlagsFromString('--no-turbo-inlining');
}
