/**
 * Lets a function call be stopped while it runs.
 *
 * A call holds its thread, so no timer or message can reach it. Instead every loop that may run long reports its work
 * with `spend`, and whoever made the call gets a turn every so often, in which it may throw. A unit is about the work
 * of reading or writing one character.
 */

interface Watcher {
  readonly everyUnits: number;
  readonly check: () => void;
  unitsLeft: number;
}

let watcher: Watcher = { everyUnits: Infinity, check: () => {}, unitsLeft: Infinity };

export function spend(units: number): void {
  watcher.unitsLeft -= units;
  if (watcher.unitsLeft >= 0) return;
  watcher.unitsLeft = watcher.everyUnits;
  watcher.check();
}

/** Calls `check` whenever `run`, which must not await, has spent another `everyUnits`. */
export function watching<T>(everyUnits: number, check: () => void, run: () => T): T {
  const outer = watcher;
  watcher = { everyUnits, check, unitsLeft: everyUnits };
  try {
    return run();
  } finally {
    watcher = outer;
  }
}
