/** Counts and sums for DISTINCT over a window's frames, which the kernels do not cover. SQL cannot call them by name. */
import { overflow } from '../functions/arithmetic.ts';
import { BIGINT, fitsExact } from '../types.ts';
import { type AggregateFunction, defineAggregate, folding } from './definition.ts';

const addNumbers = (a: bigint | number, b: bigint | number): bigint | number =>
  typeof a === 'bigint' ? a + (b as bigint) : a + (b as number);

export const TOTALS: readonly AggregateFunction[] = [
  defineAggregate<{ count: number }>({
    names: ['$count'],
    resolve: (args) => ({ args, result: BIGINT }),
    create: () => ({ count: 0 }),
    add: (state) => void state.count++,
    merge(state, other) {
      state.count += other.count;
    },
    finish: ({ count }) => BigInt(count),
  }),
  defineAggregate<{ value: bigint | number | null }>({
    names: ['$sum'],
    resolve: (args) => ({ args, result: args[0]! }),
    ...folding(addNumbers),
    finish({ value }, { result }) {
      if (typeof value === 'bigint' && !fitsExact(value, result)) throw overflow(result, 'a sum');
      return value;
    },
  }),
];
