/** Where in a table a column of each type may stand, and which types it may be changed to. */
import {
  canBeKey,
  exactMin,
  familyOf,
  integerBits,
  isComplex,
  isFloating,
  isInteger,
  isNested,
  isNumeric,
  isTemporal,
  isText,
  isVariableText,
  memberTypes,
  type SqlType,
  sameType,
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

/** Whether the files that hold one type hold the other too, so that changing a column's type rewrites nothing. */
export function isStoredAlike(from: SqlType, to: SqlType): boolean {
  if (!isNested(from) || !isNested(to)) return sameType(from, to) || (isText(from) && isText(to));
  const [old, fresh] = [memberTypes(from), memberTypes(to)];
  return old.length === fresh.length && old.every((member, index) => isStoredAlike(member, fresh[index]!));
}

/** Within an ARRAY, a MAP or a STRUCT a VARCHAR may grow, and a STRUCT may get more fields. */
function canChangeMember(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'varchar' && to.kind === 'varchar') return to.length >= from.length;
  if (!isNested(from) || !isNested(to) || from.kind !== to.kind) return sameType(from, to);
  if (
    from.kind === 'struct' &&
    to.kind === 'struct' &&
    from.fields.some(({ name }, index) => name !== to.fields[index]?.name)
  )
    return false;
  return memberTypes(from).every((member, index) => canChangeMember(member, memberTypes(to)[index]!));
}

/** The room that Doris asks of a VARCHAR for any number of this type, with its sign and its point. */
function longestText(type: SqlType): number {
  if (isFloating(type)) return type.kind === 'float' ? 24 : 32;
  return type.kind === 'decimal' ? type.precision + 2 : String(exactMin(type)).length;
}

/** Whether MODIFY COLUMN may give a column of one type the other. */
export function canChangeType(from: SqlType, to: SqlType): boolean {
  if ('length' in from && 'length' in to)
    return to.length >= from.length && (from.kind === 'char' || to.kind === 'varchar');
  if (isNested(from)) return canChangeMember(from, to);
  if (from.kind === to.kind && familyOf(from) === familyOf(to)) return true;
  if (isText(from)) {
    if (from.kind !== 'char' && familyOf(to) === 'json') return true;
    return from.kind !== 'string' && (isInteger(to) || isFloating(to) || to.kind === 'date' || to.kind === 'string');
  }
  if (isTemporal(from)) return isTemporal(to);
  if (to.kind === 'varchar' && isNumeric(from)) return to.length >= longestText(from);
  if (isVariableText(to)) return isInteger(from) || isFloating(from) || isDecimal(from) || familyOf(from) === 'json';
  if (isInteger(from))
    return (
      isFloating(to) ||
      (isInteger(to) && integerBits(to) > integerBits(from)) ||
      (from.kind === 'int' && to.kind === 'date')
    );
  return (from.kind === 'float' && to.kind === 'double') || (isDecimal(from) && isDecimal(to));
}

type Typed = { readonly id: number; readonly type: SqlType };

/** Those of the present columns whose values were stored in another way before. */
export function retypedColumns<Column extends Typed>(
  before: { readonly columns: readonly Typed[] },
  now: { readonly columns: readonly Column[] },
): Column[] {
  const oldTypes = new Map(before.columns.map(({ id, type }) => [id, type]));
  return now.columns.filter(({ id, type }) => !isStoredAlike(oldTypes.get(id) ?? type, type));
}
