/** Functions on the bits of integers, in two's complement. */
import { BIGINT, integerBits, isInteger, LARGEINT, SMALLINT, type SqlType, TINYINT } from '../types.ts';
import { asNumeric, commonNumeric, type Resolver, type ScalarFunction, takes } from './definition.ts';

const asInteger = (type: SqlType): SqlType => (isInteger(asNumeric(type)) ? asNumeric(type) : BIGINT);

/** From `least` to `most` arguments, all as the widest integer among them. */
export const takesIntegers =
  (least: number, most: number, resultOf: (type: SqlType) => SqlType): Resolver =>
  (types) => {
    if (types.length < least || types.length > most) return undefined;
    const type = types.map(asInteger).reduce((a, b) => commonNumeric(a, b));
    return { args: types.map(() => type), result: resultOf(type) };
  };

const bitwise: Resolver = (types, constants) => {
  const type = types.some(({ kind }) => kind === 'largeint') ? LARGEINT : BIGINT;
  return takes([type, type], type)(types, constants);
};

/** Zeros come in at either end. */
function shifter(name: string, shift: (bits: bigint, count: bigint) => bigint): ScalarFunction {
  return {
    names: [name],
    resolve: takes([BIGINT, TINYINT], BIGINT),
    evaluate: ([value, count]: [bigint, bigint]) =>
      count < 0n ? 0n : BigInt.asIntN(64, shift(BigInt.asUintN(64, value), count)),
  };
}

export const BITS: readonly ScalarFunction[] = [
  { names: ['&', 'bitand'], resolve: bitwise, evaluate: ([a, b]: [bigint, bigint]) => a & b },
  { names: ['|', 'bitor'], resolve: bitwise, evaluate: ([a, b]: [bigint, bigint]) => a | b },
  { names: ['^', 'bitxor'], resolve: bitwise, evaluate: ([a, b]: [bigint, bigint]) => a ^ b },
  { names: ['bitnot'], resolve: takesIntegers(1, 1, (type) => type), evaluate: ([a]: [bigint]) => ~a },
  shifter('bit_shift_left', (bits, count) => bits << count),
  shifter('bit_shift_right', (bits, count) => bits >> count),
  {
    names: ['bit_count'],
    resolve: takesIntegers(1, 1, (type) => (type.kind === 'largeint' ? SMALLINT : TINYINT)),
    evaluate: ([value]: [bigint], { args }) =>
      BigInt(BigInt.asUintN(integerBits(args[0]!), value).toString(2).replaceAll('0', '').length),
  },
  {
    names: ['bit_test', 'bit_test_all'],
    resolve: takesIntegers(2, Infinity, () => TINYINT),
    evaluate: ([value, ...positions]: [bigint, ...bigint[]], { args }) =>
      BigInt(positions.every((at) => at >= 0n && at < integerBits(args[0]!) && (value >> at) & 1n)),
  },
];
