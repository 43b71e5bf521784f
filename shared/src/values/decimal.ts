/** Exact decimal numbers as an unscaled bigint and a scale. */
import { powerOfTen } from '../types.ts';

export interface Decimal {
  readonly unscaled: bigint;
  readonly scale: number;
}

export const absolute = (value: bigint): bigint => (value < 0n ? -value : value);

/** Rounds halves away from zero. */
export function divideRounded(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  if (absolute(dividend % divisor) * 2n < absolute(divisor)) return quotient;
  return quotient + (dividend < 0n === divisor < 0n ? 1n : -1n);
}

/** Rounds halves to the even neighbour. */
export function divideToEven(dividend: bigint, divisor: bigint): bigint {
  const isHalf = absolute(dividend % divisor) * 2n === absolute(divisor);
  return isHalf && (dividend / divisor) % 2n === 0n ? dividend / divisor : divideRounded(dividend, divisor);
}

/** Every digit of a double, and not only those that tell it from its neighbours. */
export function exactDecimal(value: number): Decimal {
  let [whole, scale] = [value, 0];
  for (; !Number.isInteger(whole); scale++) whole *= 2;
  return { unscaled: BigInt(whole) * 5n ** BigInt(scale), scale };
}

export function rescale(unscaled: bigint, from: number, to: number): bigint {
  return to >= from ? unscaled * powerOfTen(to - from) : divideRounded(unscaled, powerOfTen(from - to));
}

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$/;
/** Longer text is no number of any type, and would be slow to read. */
const MAX_NUMBER_LENGTH = 1100;

export function parseDecimal(text: string): Decimal | undefined {
  const match = text.length > MAX_NUMBER_LENGTH ? null : NUMBER.exec(text.trim());
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = match;
  if (whole === '' && fraction === '') return undefined;
  const unscaled = BigInt(whole + fraction) * (sign === '-' ? -1n : 1n);
  const scale = fraction.length - Number(exponent);
  return scale >= 0 ? { unscaled, scale } : { unscaled: unscaled * powerOfTen(-scale), scale: 0 };
}

export function formatDecimal(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(absolute(unscaled)).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export function digitCount(value: bigint): number {
  return String(absolute(value)).length;
}
