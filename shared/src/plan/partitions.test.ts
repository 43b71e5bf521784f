import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareBounds, PartitionIndex } from './partitions.ts';

const value = fc.option(fc.bigInt(0n, 5n));
const key = fc.tuple(value, value);
const position = (found) => (found < 0 ? undefined : found);

test('the index finds what a visit to every range finds', () => {
  const end = fc.oneof(key, fc.tuple(value), fc.constant([{ isMax: true }]));
  const property = fc.property(fc.array(fc.tuple(end, end), { minLength: 8 }), fc.array(key), (ends, keys) => {
    const [index, ranges] = [new PartitionIndex(), []];
    for (const [lower, upper] of ends.filter(([a, b]) => compareBounds(a, b) < 0)) {
      const range = { kind: 'range', lower, upper };
      const overlaps = ranges.some(
        (other) => compareBounds(lower, other.upper) < 0 && compareBounds(other.lower, upper) < 0,
      );
      expect(index.overlapping(range) !== undefined).toBe(overlaps);
      if (overlaps) continue;
      index.add(range);
      ranges.push(range);
    }
    for (const one of keys) {
      const holds = ({ lower, upper }) => compareBounds(lower, one) <= 0 && compareBounds(one, upper) < 0;
      expect(index.find(one)).toBe(position(ranges.findIndex(holds)));
    }
  });
  fc.assert(property, { seed: 9, numRuns: 300 });
});

test('a listed NULL is not the text of its name', () => {
  const index = new PartitionIndex([[null], ['null'], ['']].map((one) => ({ kind: 'list', keys: [one] })));
  expect([[''], ['null'], [null], ['NULL']].map((one) => index.find(one))).toEqual([2, 1, 0, undefined]);
});
