import fc from 'fast-check';
import { expect, test } from 'vitest';
import { range } from '../collections.ts';
import { decodeBitmap, encodeBitmap, sortDistinct } from './bitmap.ts';
import { readDorisBitmap, writeDorisBitmap } from './doris-bitmap.ts';
import { HyperLogLog, hllHash, isHll } from './hll.ts';

const SEEDED = { seed: 17, numRuns: 30 };

/** Runs of numbers, so that lists, bit sets and several containers all occur. */
const sets = fc
  .array(
    fc.tuple(fc.oneof(fc.bigInt(0n, 200_000n), fc.bigInt(0n, 2n ** 64n - 6000n)), fc.constantFrom(1, 2, 40, 5000)),
    { maxLength: 4 },
  )
  .map((runs) => runs.flatMap(([start, length]) => range(length).map((index) => start + BigInt(index))));

test('a bitmap keeps its numbers, in its own bytes and in those of Doris', () => {
  fc.assert(
    fc.property(sets, (numbers) => {
      const value = encodeBitmap(sortDistinct(BigUint64Array.from(numbers)));
      expect(decodeBitmap(value).join()).toBe([...new Set(numbers)].sort((a, b) => (a < b ? -1 : 1)).join());
      const bytes = writeDorisBitmap(value);
      expect(readDorisBitmap(bytes)).toBe(value);
      expect(readDorisBitmap(bytes.subarray(0, -1))).toBeUndefined();
    }),
    SEEDED,
  );
});

test('reads a Roaring bitmap with runs', () => {
  // The cookie for one container, its run flag, key 1 with 3 numbers, and one run of 5 and 2 more.
  const bytes = Buffer.from('02' + '3b300000' + '01' + '01000200' + '0100' + '05000200', 'hex');
  expect([...decodeBitmap(readDorisBitmap(bytes))]).toEqual([65_541n, 65_542n, 65_543n]);
});

test.each([0, 160, 161, 3000, 50_000])('halves of a sketch of %i values merge into the whole', (count) => {
  const hashes = range(count).map((index) => hllHash(Buffer.from(`user ${index}`)));
  const sketchOf = (part) => part.reduce((sketch, hash) => sketch.add(hash), new HyperLogLog()).encode();
  const merged = HyperLogLog.of(sketchOf(hashes.slice(0, count / 2))).merge(sketchOf(hashes.slice(count / 3)));
  expect(merged.encode()).toBe(sketchOf(hashes));
  expect(isHll(Buffer.from(merged.encode() || '\0', 'latin1'))).toBe(true);
  expect(Math.abs(merged.estimate() - count)).toBeLessThanOrEqual(count <= 160 ? 0 : count * 0.03);
});
