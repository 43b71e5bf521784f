/** Which casts between numbers, times and text Doris allows, and which of them can fail. */
import { asDecimal } from '#shared/functions/definition';
import {
  exactMax,
  integerBits,
  isExact,
  isFloating,
  isInteger,
  isTemporal,
  isText,
  type SqlType,
  scaleOf,
} from '#shared/types';

export function dorisAllowsCast(from: SqlType, to: SqlType, isStrict: boolean): boolean {
  const isToTime = isTemporal(to) || to.kind === 'time';
  if (from.kind === 'boolean') return !isToTime;
  if (!isTemporal(from) && from.kind !== 'time') return true;
  if (isFloating(to)) return !isStrict;
  if (isInteger(to)) return from.kind === 'time' || integerBits(to) >= (from.kind === 'date' ? 32 : 64);
  return to.kind !== 'boolean' && to.kind !== 'decimal' && !(from.kind === 'date' && to.kind === 'time');
}

/** True unless every value is known to convert. */
export function castCanFail(from: SqlType, to: SqlType): boolean {
  if (isText(to) || from.kind === 'null' || (from.kind === 'date' && isTemporal(to))) return false;
  if (from.kind === to.kind && isTemporal(to)) return scaleOf(to) < scaleOf(from);
  if (to.kind === 'double') return !isExact(from) && !isFloating(from);
  if (isInteger(from) && isInteger(to)) return exactMax(from) > exactMax(to);
  if (!(isExact(from) || from.kind === 'boolean') || to.kind !== 'decimal' || from.kind === 'largeint') return true;
  const { precision, scale } = asDecimal(from);
  // Rounding may carry into one more digit.
  return precision - scale + (scale > to.scale ? 1 : 0) > to.precision - to.scale;
}
