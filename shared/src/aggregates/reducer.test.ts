import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BIGINT, BOOLEAN, DATETIME_MICROS, DOUBLE, STRING, type Value } from '../types.ts';
import type { AggregateCall } from './definition.ts';
import { decodeState, encodeState } from './plain-states.ts';
import { Reducer } from './reducer.ts';
import { findAggregate } from './registry.ts';

test('a state comes back from its bytes as it was', () => {
  const { state } = fc.letrec((tie) => ({
    state: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(
        fc.bigInt(),
        fc.string({ unit: 'grapheme' }),
        fc.double().map((value) => value + 0),
        fc.constantFrom(null, true, false),
      ),
      fc.array(tie('state'), { maxLength: 4 }),
      fc.array(fc.string()).map((members) => new Set(members)),
      fc.array(fc.tuple(fc.bigInt(), tie('state')), { maxLength: 3 }).map((entries) => new Map(entries)),
      fc.record({ first: tie('state'), second: fc.constant(undefined) }, { noNullPrototype: true }),
    ),
  }));
  const throughBytes = (data: unknown): unknown =>
    decodeState(Buffer.from(encodeState(data), 'latin1').toString('latin1'));
  fc.assert(
    fc.property(state, (data) => void expect(throughBytes(data)).toEqual(data)),
    { seed: 1 },
  );
});

const TWO_NUMBERS = { args: [DOUBLE, DOUBLE], constants: [], rowOf: (x: number, y: number): Value[] => [x, y] };
const ONE_NUMBER = { args: [DOUBLE], constants: [], rowOf: (x: number): Value[] => [x] };
const EVENTS = {
  args: [STRING, DATETIME_MICROS, BOOLEAN, BOOLEAN],
  constants: ['(?1)(?t<=3)(?2)'],
  rowOf: (x: number, y: number, index: number): Value[] => ['', BigInt(index * 1_000_000), x > 0, y > 0],
};

test.each([
  ...['corr', 'covar_samp', 'regr_intercept', 'avg_weighted'].map((name) => ({ name, ...TWO_NUMBERS })),
  ...['skew', 'kurt', 'sem', 'median', 'histogram'].map((name) => ({ name, ...ONE_NUMBER })),
  { name: 'sequence_count', ...EVENTS },
  { name: 'group_bit_xor', args: [BIGINT], constants: [], rowOf: (x: number): Value[] => [BigInt(x)] },
])('$name gives one answer however its rows are split between states', ({ name, args, constants, rowOf }) => {
  const call: AggregateCall = { ...findAggregate(name)!.resolve(args, constants)!, name, constants };
  const small = fc.integer({ min: -5, max: 9 });
  const property = fc.property(fc.array(fc.tuple(small, small, fc.nat(2))), fc.boolean(), (rows, isDistinct) => {
    const reducer = new Reducer({ ...call, isDistinct });
    const [whole, merged, ...parts] = Array.from({ length: 5 }, () => reducer.create());
    for (const [index, [x, y, part]] of rows.entries())
      for (const state of [whole, parts[part]]) reducer.add(state, rowOf(x, y, index));
    for (const part of parts) reducer.merge(merged, reducer.encode(part));
    const expected = reducer.finish(whole);
    expect(reducer.finish(merged)).toEqual(typeof expected === 'number' ? expect.closeTo(expected, 8) : expected);
  });
  fc.assert(property, { seed: 1 });
});
