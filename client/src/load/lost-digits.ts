/** Whether a number has digits that its column does not keep. */
import { isFloating, powerOfTen, type SqlType } from '#shared/types';
import { parseDecimal } from '#shared/values/decimal';
import { formatValue } from '#shared/values/format';

/** Any number with this many significant digits reads back as it was written. */
const safeDigits = (type: SqlType): number => (type.kind === 'float' ? 6 : 15);
/**
 * A fraction of this many digits in separated text counts as kept. Programs print a DOUBLE with up to 17, and to check
 * those would take every line of such a file off the path that needs no parsing.
 */
const printedDigits = (type: SqlType): number => (type.kind === 'float' ? 6 : 17);
/** The most that `toPrecision` takes. */
const MAX_PRECISION = 100;

const significantDigits = (number: string): string =>
  number
    .replace(/e.*|\D/gi, '')
    .replace(/^0+/, '')
    .replace(/(?<!0)0+$/, '');

function changesAsFloat(number: string, type: SqlType, isLiteral: boolean): boolean {
  const digits = significantDigits(number);
  const stored = type.kind === 'float' ? Math.fround(Number(number)) : Number(number);
  // One that is too large is a bad row.
  if (digits === '' || !Number.isFinite(stored)) return false;
  if (digits.length > MAX_PRECISION) return true;
  if (!isLiteral && digits.length <= printedDigits(type) && /^-?\d{1,15}\.\d+$/.test(number) && stored !== 0)
    return false;
  return ![stored.toPrecision(digits.length), formatValue(stored, type)].map(significantDigits).includes(digits);
}

/** `number` is a result of `readNumber`. A fraction in an integer column is a bad row, and no loss. */
export function losesDigits(number: string, type: SqlType, isLiteral: boolean): boolean {
  const hasExponent = number.includes('e') || number.includes('E');
  if (isFloating(type))
    return (hasExponent || number.length > safeDigits(type)) && changesAsFloat(number, type, isLiteral);
  if (type.kind !== 'decimal') return false;
  const point = number.indexOf('.');
  if (!hasExponent) return point >= 0 && /[1-9]/.test(number.slice(point + 1 + type.scale));
  const { unscaled, scale } = parseDecimal(number) ?? { unscaled: 0n, scale: 0 };
  return scale > type.scale && unscaled % powerOfTen(scale - type.scale) !== 0n;
}

/** A pattern for text of a FLOAT or DOUBLE that `losesDigits` need not see. */
export function plainFloatPattern(type: SqlType, mayHavePoint: boolean): string {
  const [whole, digits] = [`\\d{1,${safeDigits(type)}}`, printedDigits(type)];
  if (!mayHavePoint) return `-?${whole}`;
  return `-?(?:0\\.0{0,9}\\d{1,${digits}}|(?![\\d.]{${digits + 2}})${whole}(?:\\.\\d+)?)`;
}
