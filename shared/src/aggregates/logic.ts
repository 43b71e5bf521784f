/** Aggregates of truth values and of bits. */
import { type Resolver, takes } from '../functions/definition.ts';
import { BIGINT, BOOLEAN, isComplex, isInteger, isTemporal, isText } from '../types.ts';
import { type AggregateFunction, defineAggregate, folding } from './definition.ts';

const truth: Resolver = (types, constants) =>
  types.some((type) => isText(type) || isTemporal(type) || isComplex(type))
    ? undefined
    : takes([BOOLEAN], BOOLEAN)(types, constants);

const bits: Resolver = ([type, ...rest]) => {
  const result = type && isInteger(type) ? type : BIGINT;
  return type && rest.length === 0 ? { args: [result], result } : undefined;
};

export const LOGIC: readonly AggregateFunction[] = [
  defineAggregate({ names: ['bool_and', 'booland_agg'], resolve: truth, ...folding<boolean>((a, b) => a && b) }),
  defineAggregate({ names: ['bool_or', 'boolor_agg'], resolve: truth, ...folding<boolean>((a, b) => a || b) }),
  // True when exactly one value is, and not for every odd number of them.
  defineAggregate<{ rows: number; trueRows: number }>({
    names: ['bool_xor', 'boolxor_agg'],
    resolve: truth,
    create: () => ({ rows: 0, trueRows: 0 }),
    add(state, [value]: [boolean]) {
      state.rows++;
      state.trueRows += Number(value);
    },
    merge(state, other) {
      state.rows += other.rows;
      state.trueRows += other.trueRows;
    },
    finish: ({ rows, trueRows }) => (rows === 0 ? null : trueRows === 1),
  }),
  defineAggregate({ names: ['group_bit_and'], resolve: bits, ...folding<bigint>((a, b) => a & b) }),
  defineAggregate({ names: ['group_bit_or'], resolve: bits, ...folding<bigint>((a, b) => a | b) }),
  defineAggregate({ names: ['group_bit_xor'], resolve: bits, ...folding<bigint>((a, b) => a ^ b) }),
];
