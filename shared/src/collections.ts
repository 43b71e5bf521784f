/** Helpers over arrays and maps that the standard library of Node 20 lacks. */

// One file each: the library's index takes a tenth of a second to load, in every process and thread.
export { chunk } from 'es-toolkit/array/chunk';
export { minBy } from 'es-toolkit/array/minBy';
export { partition as split } from 'es-toolkit/array/partition';
export { uniqBy as uniqueBy } from 'es-toolkit/array/uniqBy';
export { median } from 'es-toolkit/math/median';
export { range } from 'es-toolkit/math/range';
export { sumBy as sumOf } from 'es-toolkit/math/sumBy';

export function getOrCreate<K, V>(
  map: { has(key: K): boolean; get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  create: () => V,
): V {
  if (!map.has(key)) map.set(key, create());
  return map.get(key) as V;
}

/** As `Map.groupBy` of Node 21: the keys may be objects, and they keep their order. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) getOrCreate(groups, keyOf(item), () => []).push(item);
  return groups;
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
