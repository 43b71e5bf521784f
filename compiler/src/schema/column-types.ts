/** Where in a table a column of each type may stand, and which types it may be changed to. */
import {
  canBeKey,
  familyOf,
  integerBits,
  isComplex,
  isFloating,
  isInteger,
  isTemporal,
  isText,
  isVariableText,
  type SqlType,
} from '#shared/types';

/** The opaque types that can be sorted and hashed, with the size of a value. */
export const OPAQUE_KEY_BYTES: ReadonlyMap<string, number> = new Map([
  ['ipv4', 4],
  ['ipv6', 16],
  ['timestamptz', 8],
  ['decimal256', 32],
]);

export const isInstant = (type: SqlType): boolean => familyOf(type) === 'timestamptz';
export const canBeKeyType = (type: SqlType): boolean =>
  type.kind === 'opaque' ? OPAQUE_KEY_BYTES.has(type.family) : canBeKey(type);
export const canBeBucketType = (type: SqlType): boolean =>
  type.kind === 'opaque' ? canBeKeyType(type) : !isFloating(type) && !isComplex(type);

const isDecimal = (type: SqlType): boolean => type.kind === 'decimal' || familyOf(type) === 'decimal256';

/** Whether MODIFY COLUMN may give a column of one type the other. */
export function canChangeType(from: SqlType, to: SqlType): boolean {
  if ('length' in from && 'length' in to)
    return to.length >= from.length && (from.kind === 'char' || to.kind === 'varchar');
  if (from.kind === to.kind && familyOf(from) === familyOf(to)) return true;
  if (isText(from)) {
    if (from.kind !== 'char' && familyOf(to) === 'json') return true;
    return from.kind !== 'string' && (isInteger(to) || isFloating(to) || to.kind === 'date' || to.kind === 'string');
  }
  if (isTemporal(from)) return isTemporal(to);
  if (isVariableText(to)) return isInteger(from) || isFloating(from) || isDecimal(from) || familyOf(from) === 'json';
  if (isInteger(from))
    return (
      isFloating(to) ||
      (isInteger(to) && integerBits(to) > integerBits(from)) ||
      (from.kind === 'int' && to.kind === 'date')
    );
  return (from.kind === 'float' && to.kind === 'double') || (isDecimal(from) && isDecimal(to));
}
