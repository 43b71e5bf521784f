/** SQL types, and the lane (machine representation) in which each is computed. */

export type IntegerKind = 'tinyint' | 'smallint' | 'int' | 'bigint' | 'largeint';

export interface DecimalType {
  readonly kind: 'decimal';
  readonly precision: number;
  readonly scale: number;
}

/** A type of Doris's that the engine has no values of. Statements that use one can be planned, and never run. */
export interface OpaqueType {
  readonly kind: 'opaque';
  /** In lower case, as in `array` or `bitmap`. It is `unknown` for the result of a user's own function. */
  readonly family: string;
  /** As Doris's DESC prints it. */
  readonly name: string;
  /** An array's element, a map's key and value, or a struct's fields. */
  readonly members?: readonly { readonly name: string; readonly type: SqlType }[];
}

export type SqlType =
  | { readonly kind: 'null' | 'boolean' | IntegerKind | 'float' | 'double' | 'date' | 'string' }
  | { readonly kind: 'datetime'; readonly scale: number }
  | { readonly kind: 'char' | 'varchar'; readonly length: number }
  | DecimalType
  | OpaqueType;

/**
 * One value outside the engine. Integers are bigints, a DECIMAL is its unscaled bigint, a DATE is a number of
 * days since 1970 and a DATETIME a bigint of microseconds since 1970.
 */
export type Value = null | boolean | number | bigint | string;

/** In UTF-16 units; 0 for anything but text. */
export const textLength = (value: Value): number => (typeof value === 'string' ? value.length : 0);

export const NULL_TYPE: SqlType = { kind: 'null' };
export const BOOLEAN: SqlType = { kind: 'boolean' };
export const TINYINT: SqlType = { kind: 'tinyint' };
export const SMALLINT: SqlType = { kind: 'smallint' };
export const INT: SqlType = { kind: 'int' };
export const BIGINT: SqlType = { kind: 'bigint' };
export const LARGEINT: SqlType = { kind: 'largeint' };
export const FLOAT: SqlType = { kind: 'float' };
export const DOUBLE: SqlType = { kind: 'double' };
export const DATE: SqlType = { kind: 'date' };
export const DATETIME: SqlType = { kind: 'datetime', scale: 0 };
export const DATETIME_MICROS: SqlType = { kind: 'datetime', scale: 6 };
export const STRING: SqlType = { kind: 'string' };

export const opaqueType = (family: string, name = family): OpaqueType => ({ kind: 'opaque', family, name });

export const UNKNOWN_TYPE = opaqueType('unknown');
export const isOpaque = (type: SqlType): type is OpaqueType => type.kind === 'opaque';

export const MAX_DECIMAL_DIGITS = 38;
export const MAX_VARCHAR_BYTES = 65_533;

/** Narrowest first. */
export const INTEGER_TYPES: readonly SqlType[] = [TINYINT, SMALLINT, INT, BIGINT, LARGEINT];
const INTEGER_BITS: Partial<Record<SqlType['kind'], number>> = {
  tinyint: 8,
  smallint: 16,
  int: 32,
  bigint: 64,
  largeint: 128,
};

export function decimalType(precision: number, scale: number): DecimalType {
  return { kind: 'decimal', precision: Math.max(1, Math.min(precision, MAX_DECIMAL_DIGITS)), scale };
}

export const isInteger = (type: SqlType): boolean => type.kind in INTEGER_BITS;
export const isFloating = (type: SqlType): boolean => type.kind === 'float' || type.kind === 'double';
export const isExact = (type: SqlType): boolean => isInteger(type) || type.kind === 'decimal';
export const isNumeric = (type: SqlType): boolean => isExact(type) || isFloating(type);
export const isTemporal = (type: SqlType): boolean => type.kind === 'date' || type.kind === 'datetime';
export const isVariableText = (type: SqlType): boolean => type.kind === 'string' || type.kind === 'varchar';
export const isText = (type: SqlType): boolean => isVariableText(type) || type.kind === 'char';
/** Whether a column of this type may be in a table's key. */
export const canBeKey = (type: SqlType): boolean => !isFloating(type) && type.kind !== 'string';

/** Digits after the point: of a DECIMAL's value or of a DATETIME's seconds. */
export const scaleOf = (type: SqlType): number => ('scale' in type ? type.scale : 0);

export function integerBits(type: SqlType): number {
  return INTEGER_BITS[type.kind] ?? 1;
}

const POWERS_OF_TEN: bigint[] = [];

export function powerOfTen(exponent: number): bigint {
  POWERS_OF_TEN[exponent] ??= 10n ** BigInt(exponent);
  return POWERS_OF_TEN[exponent];
}

/** The largest integer, or unscaled DECIMAL, of an exact type. */
export function exactMax(type: SqlType): bigint {
  return type.kind === 'decimal' ? powerOfTen(type.precision) - 1n : (1n << BigInt(integerBits(type) - 1)) - 1n;
}

export function exactMin(type: SqlType): bigint {
  return -exactMax(type) - (type.kind === 'decimal' ? 0n : 1n);
}

export function fitsExact(value: bigint, type: SqlType): boolean {
  return value <= exactMax(type) && value >= exactMin(type);
}

/** The type as Doris's DESC prints it. */
export function typeName(type: SqlType): string {
  if (type.kind === 'opaque') return type.name;
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale})`;
  if (type.kind === 'datetime') return type.scale === 0 ? 'datetime' : `datetime(${type.scale})`;
  if ('length' in type) return `${type.kind}(${type.length})`;
  return type.kind === 'string' ? 'text' : type.kind;
}

export function sameType(a: SqlType, b: SqlType): boolean {
  return a === b || typeName(a) === typeName(b);
}

/** The numbers are shared with the kernels. */
export const Lane = { byte: 0, int32: 1, int64: 2, int128: 3, float64: 4, text: 5 } as const;
export type Lane = (typeof Lane)[keyof typeof Lane];

export const LANE_BYTES: Readonly<Record<Lane, number>> = [1, 4, 8, 16, 8, 16] as const;

export function laneOf(type: SqlType): Lane {
  switch (type.kind) {
    case 'null':
    case 'boolean':
      return Lane.byte;
    case 'tinyint':
    case 'smallint':
    case 'int':
    case 'date':
      return Lane.int32;
    case 'bigint':
    case 'datetime':
      return Lane.int64;
    case 'largeint':
      return Lane.int128;
    case 'decimal':
      return type.precision <= 18 ? Lane.int64 : Lane.int128;
    case 'float':
    case 'double':
      return Lane.float64;
    default:
      return Lane.text;
  }
}
