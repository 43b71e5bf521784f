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
  /** In lower case, as in `variant`, or `array` for an array of such a type. It is `unknown` for the result of a user's own function. */
  readonly family: string;
  /** As Doris's DESC prints it. */
  readonly name: string;
  /** An array's element, a map's key and value, or a struct's fields. */
  readonly members?: readonly { readonly name: string; readonly type: SqlType }[];
}

export interface ArrayType {
  readonly kind: 'array';
  readonly element: SqlType;
}

export interface MapType {
  readonly kind: 'map';
  readonly key: SqlType;
  readonly value: SqlType;
}

export interface StructType {
  readonly kind: 'struct';
  readonly fields: readonly { readonly name: string; readonly type: SqlType }[];
}

export type NestedType = ArrayType | MapType | StructType;

export type SqlType =
  | { readonly kind: 'null' | 'boolean' | IntegerKind | 'float' | 'double' | 'date' | 'string' }
  | { readonly kind: 'datetime' | 'time'; readonly scale: number }
  | { readonly kind: 'char' | 'varchar'; readonly length: number }
  | { readonly kind: 'json' | 'bitmap' | 'hll' | 'varbinary' }
  | DecimalType
  | NestedType
  | OpaqueType;

/**
 * One value outside the engine. Integers are bigints, a DECIMAL is its unscaled bigint, a DATE is a number of
 * days since 1970 and a DATETIME a bigint of microseconds since 1970. A TIME is a bigint of microseconds. JSON is its compact text. The value of a
 * type that `isPacked` is a byte string, with one character from 0 to 255 for each byte.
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
export const TIME: SqlType = { kind: 'time', scale: 0 };
export const TIME_MICROS: SqlType = { kind: 'time', scale: 6 };
export const STRING: SqlType = { kind: 'string' };

export const JSON_TYPE: SqlType = { kind: 'json' };
export const BITMAP: SqlType = { kind: 'bitmap' };
export const HLL: SqlType = { kind: 'hll' };
export const VARBINARY: SqlType = { kind: 'varbinary' };

export const arrayType = (element: SqlType): ArrayType => ({ kind: 'array', element });
export const mapType = (key: SqlType, value: SqlType): MapType => ({ kind: 'map', key, value });
export const structType = (fields: StructType['fields']): StructType => ({ kind: 'struct', fields });

export const opaqueType = (family: string, name = family): OpaqueType => ({ kind: 'opaque', family, name });

export const UNKNOWN_TYPE = opaqueType('unknown');
/** A nested type has the same family whether or not its members are opaque. Numbers, times and text have none. */
export const familyOf = (type: SqlType): string | undefined =>
  type.kind === 'opaque' ? type.family : isComplex(type) ? type.kind : undefined;
export const isOpaque = (type: SqlType): type is OpaqueType => type.kind === 'opaque';

export const MAX_DECIMAL_DIGITS = 38;
/** A DOUBLE tells all numbers of this many digits apart. */
export const DOUBLE_DIGITS = 15;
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
export const isNested = (type: SqlType): type is NestedType =>
  type.kind === 'array' || type.kind === 'map' || type.kind === 'struct';
export const isSketch = (type: SqlType): boolean => type.kind === 'bitmap' || type.kind === 'hll';
/** Whether its values are bytes, and not characters. */
export const isPacked = (type: SqlType): boolean => isNested(type) || isSketch(type) || type.kind === 'varbinary';
/** Whether it is other than a number, a time or text. Such a column has no range, and places no row. */
export const isComplex = (type: SqlType): boolean => isPacked(type) || type.kind === 'json';
/** Whether a column of this type may be in a table's key. */
export const canBeKey = (type: SqlType): boolean => !isFloating(type) && type.kind !== 'string' && !isComplex(type);

/** An array's element, a map's key and value, or a struct's fields. A value's members take these in turn. */
export function memberTypes(type: NestedType): readonly SqlType[] {
  if (type.kind === 'array') return [type.element];
  return type.kind === 'map' ? [type.key, type.value] : type.fields.map((field) => field.type);
}

export function withMemberTypes(type: NestedType, members: readonly SqlType[]): NestedType {
  if (type.kind === 'array') return arrayType(members[0]!);
  if (type.kind === 'map') return mapType(members[0]!, members[1]!);
  return structType(type.fields.map(({ name }, index) => ({ name, type: members[index]! })));
}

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

const INTEGER_MAXIMA: bigint[] = [];
const DECIMAL_MAXIMA: bigint[] = [];

/** The largest integer, or unscaled DECIMAL, of an exact type. */
export function exactMax(type: SqlType): bigint {
  if (type.kind === 'decimal') {
    DECIMAL_MAXIMA[type.precision] ??= powerOfTen(type.precision) - 1n;
    return DECIMAL_MAXIMA[type.precision]!;
  }
  const bits = integerBits(type);
  INTEGER_MAXIMA[bits] ??= (1n << BigInt(bits - 1)) - 1n;
  return INTEGER_MAXIMA[bits];
}

export function exactMin(type: SqlType): bigint {
  return -exactMax(type) - (type.kind === 'decimal' ? 0n : 1n);
}

export function fitsExact(value: bigint, type: SqlType): boolean {
  return value >= 0n ? value <= exactMax(type) : value >= exactMin(type);
}

/** The type as Doris's DESC prints it. */
export function typeName(type: SqlType): string {
  if (type.kind === 'opaque') return type.name;
  if (type.kind === 'struct') return `struct<${type.fields.map((field) => `${field.name}:${typeName(field.type)}`)}>`;
  if (isNested(type)) return `${type.kind}<${memberTypes(type).map(typeName)}>`;
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale})`;
  if ('scale' in type) return type.scale === 0 ? type.kind : `${type.kind}(${type.scale})`;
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
    case 'time':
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
