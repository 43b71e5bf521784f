/**
 * Compares text with wide numbers exactly.
 *
 * No type holds both every LARGEINT and a fraction, and a DOUBLE makes neighbouring long numbers equal. So both sides
 * become keys: strings that are equal, and sort, as the numbers that they stand for.
 */
import { STRING, type Value } from '../types.ts';
import { zeroPadded } from '../values/calendar.ts';
import { toDecimal } from '../values/convert.ts';
import { absolute, type Decimal } from '../values/decimal.ts';
import type { ScalarFunction } from './definition.ts';

/** Keeps the magnitude of any number that `parseDecimal` reads at four digits. */
const MAGNITUDE_BIAS = 5000;

/**
 * The sign (N, O or P), the magnitude and the significant digits: 120 is `P500312`. A negative number has both
 * inverted, and an end mark that puts it after the longer ones that start like it: -120 is `N499787~`.
 */
function keyOf({ unscaled, scale }: Decimal): string {
  if (unscaled === 0n) return 'O';
  const digits = String(absolute(unscaled));
  const magnitude = digits.length - scale;
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  const significant = digits.slice(0, end);
  if (unscaled > 0n) return `P${zeroPadded(MAGNITUDE_BIAS + magnitude, 4)}${significant}`;
  const inverted = significant.replace(/\d/g, (digit) => String(9 - Number(digit)));
  return `N${zeroPadded(MAGNITUDE_BIAS - magnitude, 4)}${inverted}~`;
}

/** NULL for text that is no number. */
export const NUMBER_KEY: ScalarFunction = {
  names: ['$number_key'],
  resolve: (types) => ({ args: types, result: STRING }),
  evaluate: ([value]: [NonNullable<Value>], { args }) => {
    const decimal = toDecimal(value, args[0]!);
    return decimal ? keyOf(decimal) : null;
  },
};
