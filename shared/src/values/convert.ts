/** Conversion of one value between SQL types. The cast kernels are fast paths for what is defined here. */
import {
  fitsExact,
  isComplex,
  isExact,
  isFloating,
  isTemporal,
  isText,
  powerOfTen,
  type SqlType,
  scaleOf,
  type Value,
} from '../types.ts';
import { daysOfMicros, floorDivide, microsOfDays, parseDateTime, withinCalendar } from './calendar.ts';
import { convertComplex } from './convert-complex.ts';
import { type Decimal, parseDecimal, rescale } from './decimal.ts';
import { formatValue } from './format.ts';

type Present = NonNullable<Value>;

/**
 * Undefined when the target type cannot hold the value. An integer drops a fraction, unless `keepFraction` makes
 * that a failure for text: a file's `1.5` must not load as 1.
 */
export function convertValue(value: Present, from: SqlType, to: SqlType, keepFraction = false): Present | undefined {
  if (isText(to)) return formatValue(value, from);
  if (isComplex(from) || isComplex(to))
    return convertComplex(value, from, to, (member, a, b) => convertValue(member, a, b, keepFraction));
  if (isTemporal(to)) return toTemporal(value, from, to);
  if (to.kind === 'boolean') return toBoolean(value, from);
  if (isFloating(to)) return toFloating(value, from, to);
  if (!isExact(to)) return undefined;

  const decimal = toDecimal(value, from);
  if (decimal === undefined) return undefined;
  if (to.kind === 'decimal') return ifFits(rescale(decimal.unscaled, decimal.scale, to.scale), to);
  const unit = powerOfTen(decimal.scale);
  if (keepFraction && isText(from) && decimal.unscaled % unit !== 0n) return undefined;
  return ifFits(decimal.unscaled / unit, to);
}

const ifFits = (value: bigint, type: SqlType): bigint | undefined => (fitsExact(value, type) ? value : undefined);

export function toDecimal(value: Present, from: SqlType): Decimal | undefined {
  if (typeof value === 'boolean') return { unscaled: value ? 1n : 0n, scale: 0 };
  if (isExact(from)) return { unscaled: value as bigint, scale: scaleOf(from) };
  if (isTemporal(from)) return parseDecimal(formatValue(value, from).replace(/[- :]/g, ''));
  if (typeof value === 'number' && Number.isInteger(value) && Math.abs(value) < 2 ** 64) {
    return { unscaled: BigInt(value), scale: 0 };
  }
  return parseDecimal(formatValue(value, from));
}

function toFloating(value: Present, from: SqlType, to: SqlType): number | undefined {
  let number = value as number;
  if (!isFloating(from)) {
    const decimal = toDecimal(value, from);
    if (decimal === undefined) return undefined;
    number = Number(`${decimal.unscaled}e-${decimal.scale}`);
  }
  const rounded = to.kind === 'float' ? Math.fround(number) : number;
  // Adding zero turns -0 into 0, so that equal numbers have equal bits.
  return Number.isFinite(rounded) ? rounded + 0 : undefined;
}

function toBoolean(value: Present, from: SqlType): boolean | undefined {
  if (typeof value === 'string') {
    const word = value.trim().toLowerCase();
    if (word === 'true' || word === '1') return true;
    return word === 'false' || word === '0' ? false : undefined;
  }
  return isTemporal(from) || Boolean(value);
}

function toTemporal(value: Present, from: SqlType, to: SqlType): number | bigint | undefined {
  let micros: bigint | undefined;
  if (from.kind === 'date') micros = microsOfDays(value as number);
  else micros = from.kind === 'datetime' ? (value as bigint) : parseDateTime(formatValue(value, from));
  if (micros === undefined) return undefined;
  if (to.kind === 'date') return daysOfMicros(micros);
  const unit = powerOfTen(6 - scaleOf(to));
  return withinCalendar(floorDivide(micros + unit / 2n, unit) * unit);
}
