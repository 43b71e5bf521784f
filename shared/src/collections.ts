/** Small helpers over arrays and maps that the standard library of Node 20 lacks. */

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

export function sumOf<T>(items: Iterable<T>, measure: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += measure(item);
  return total;
}

export function median(numbers: readonly number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** The first item with the lowest score. */
export function minBy<T>(items: Iterable<T>, score: (item: T) => number): T | undefined {
  let best: { item: T; score: number } | undefined;
  for (const item of items) {
    const itemScore = score(item);
    if (best === undefined || itemScore < best.score) best = { item, score: itemScore };
  }
  return best?.item;
}

export function getOrCreate<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  if (!map.has(key)) map.set(key, create());
  return map.get(key) as V;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) getOrCreate(groups, keyOf(item), () => []).push(item);
  return groups;
}

/** Keeps the first item of each key, in order. */
export function uniqueBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): T[] {
  return [...groupBy(items, keyOf).values()].map((group) => group[0]!);
}

/** The items that pass the test, and those that do not. */
export function split<T>(items: Iterable<T>, test: (item: T) => boolean): [T[], T[]] {
  const passed: T[] = [];
  const failed: T[] = [];
  for (const item of items) (test(item) ? passed : failed).push(item);
  return [passed, failed];
}

/** Merges overlapping sets. */
export function mergeClasses<T>(classes: readonly (readonly T[])[], keyOf: (member: T) => unknown): T[][] {
  let merged: T[][] = [];
  for (const members of classes) {
    const keys = new Set(members.map(keyOf));
    const overlapping = merged.filter((other) => other.some((member) => keys.has(keyOf(member))));
    const union = new Map([...overlapping.flat(), ...members].map((member) => [keyOf(member), member]));
    merged = [...merged.filter((other) => !overlapping.includes(other)), [...union.values()]];
  }
  return merged;
}

export interface Deferred<T> {
  readonly promise: Promise<T>;
  readonly resolve: (value: T) => void;
  readonly reject: (error: unknown) => void;
}

/** A promise settled from outside. Its rejection does not count as unhandled. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  let reject!: (error: unknown) => void;
  const promise = new Promise<T>((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  promise.catch(() => {});
  return { promise, resolve, reject };
}

/** A seeded generator of numbers in [0, 1). */
export function seededRandom(seed: number): () => number {
  let state = seed | 0;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}
