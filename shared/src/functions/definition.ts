/** What a scalar function is, and the rules by which arguments of different types meet. */
import {
  BIGINT,
  DATE,
  type DecimalType,
  DOUBLE,
  DOUBLE_DIGITS,
  decimalType,
  FLOAT,
  integerBits,
  isComplex,
  isExact,
  isFloating,
  isInteger,
  isNested,
  isOpaque,
  isTemporal,
  isText,
  MAX_DECIMAL_DIGITS,
  memberTypes,
  NULL_TYPE,
  type SqlType,
  STRING,
  sameType,
  scaleOf,
  TINYINT,
  type Value,
  withMemberTypes,
} from '../types.ts';
import type { SessionSettings } from '../values/convert.ts';

/** The types that a call's arguments are cast to, and the type of its result. */
export interface Signature {
  readonly args: readonly SqlType[];
  readonly result: SqlType;
  /** Given to a function that `readsSession`, when it runs. */
  readonly settings?: SessionSettings;
}

/** `constants[i]` is argument i's value when it is a literal. Undefined means that the arguments do not fit. */
export type Resolver = (types: readonly SqlType[], constants: readonly (Value | undefined)[]) => Signature | undefined;

export interface ScalarFunction {
  /** The first is the name in plans. Operators have names that SQL cannot call. */
  readonly names: readonly string[];
  readonly resolve: Resolver;
  /** Defines the function for one row. Arguments have the resolved types; the cast to a tuple is the author's. */
  readonly evaluate: (args: never, signature: Signature) => Value;
  /** Of a function of doubles that is NULL where this gives no finite number. The engine calls it on whole columns. */
  readonly ofDoubles?: (...args: number[]) => number;
  /** Set when `evaluate` wants NULL arguments. Otherwise any NULL argument makes the result NULL. */
  readonly seesNulls?: boolean;
  /** Set when two calls with the same arguments may differ. */
  readonly isVolatile?: boolean;
  /** Set when a call on literals must not itself count as a literal. */
  readonly isNeverFolded?: boolean;
  /** Set when the session's time zone or language bears on the result. */
  readonly readsSession?: boolean;
}

/** A fixed parameter list, of which the last `optional` may be left out. */
export function takes(params: readonly SqlType[], result: SqlType, optional = 0): Resolver {
  return (types) =>
    types.length <= params.length && types.length >= params.length - optional
      ? { args: params.slice(0, types.length), result }
      : undefined;
}

/** At least `least` parameters of one type. */
export function takesMany(param: SqlType, result: SqlType, least = 1): Resolver {
  return (types) => (types.length >= least ? { args: types.map(() => param), result } : undefined);
}

export function ofText(names: readonly string[], compute: (text: string) => string): ScalarFunction {
  return { names, resolve: takes([STRING], STRING), evaluate: ([text]: [string]) => compute(text) };
}

const INTEGER_DIGITS: Readonly<Record<number, number>> = { 1: 1, 8: 3, 16: 5, 32: 10, 64: 19, 128: 38 };

export function asDecimal(type: SqlType): DecimalType {
  return type.kind === 'decimal' ? type : decimalType(INTEGER_DIGITS[integerBits(type)]!, 0);
}

export const wholeDigits = (type: SqlType): number => asDecimal(type).precision - scaleOf(type);

/** Doris's `decimal_overflow_scale`. */
const OVERFLOW_SCALE = 6;

/** Past 38 digits in all, the fraction gives way to the whole part, though not below six digits. */
export function fittedDecimal(whole: number, scale: number): DecimalType {
  return decimalType(whole + scale, Math.min(scale, Math.max(MAX_DECIMAL_DIGITS - whole, OVERFLOW_SCALE)));
}

/** The type in which a value takes part in arithmetic. */
export function asNumeric(type: SqlType): SqlType {
  if (isExact(type)) return type;
  if (type.kind === 'boolean' || type.kind === 'null') return TINYINT;
  return isTemporal(type) ? BIGINT : DOUBLE;
}

/** For a function that takes either a BIGINT or text. Doris widens a FLOAT, a DOUBLE or a DATE to text, but not these. */
export const prefersBigintToText = (type: SqlType): boolean =>
  isExact(type) || type.kind === 'boolean' || type.kind === 'datetime';

/** The digits of a second that a value of this type may bring to a DATETIME or TIME. */
export function secondDigits(type: SqlType): number {
  return isText(type) || isFloating(type) ? 6 : Math.min(scaleOf(type), 6);
}

/** Of two types of which one at least is a date or a TIME. */
function commonTimeType(a: SqlType, b: SqlType): SqlType {
  const isDay = (type: SqlType): boolean => ['date', 'tinyint', 'smallint'].includes(type.kind);
  if (isDay(a) && isDay(b)) return DATE;
  return {
    kind: isTemporal(a) || isTemporal(b) ? 'datetime' : 'time',
    scale: Math.max(secondDigits(a), secondDigits(b)),
  };
}

const isTimeLike = (type: SqlType): boolean => isTemporal(type) || type.kind === 'time';

/** The narrowest number type that holds both, with `spareDigits` more for a DECIMAL. */
export function commonNumeric(left: SqlType, right: SqlType, spareDigits = 0): SqlType {
  const [a, b] = [asNumeric(left), asNumeric(right)];
  if (isFloating(a) || isFloating(b)) return DOUBLE;
  if (isInteger(a) && isInteger(b)) return integerBits(a) >= integerBits(b) ? a : b;
  const [x, y] = [asDecimal(a), asDecimal(b)];
  const scale = Math.max(x.scale, y.scale);
  return decimalType(Math.max(x.precision - x.scale, y.precision - y.scale) + scale + spareDigits, scale);
}

/** Where there is none, it is one of the two, and the cast of the other is refused. */
function commonComplexType(a: SqlType, b: SqlType): SqlType {
  if (!isNested(a) || !isNested(b) || a.kind !== b.kind) return isComplex(a) ? a : b;
  const others = memberTypes(b);
  return withMemberTypes(
    a,
    memberTypes(a).map((member, index) => commonType(member, others[index] ?? member)),
  );
}

/** The type of a value that may come from either side, as in CASE or UNION. */
function commonType(a: SqlType, b: SqlType): SqlType {
  if (sameType(a, b) || b.kind === 'null') return a;
  if (a.kind === 'null') return b;
  if (a.kind === 'opaque' || b.kind === 'opaque') return a.kind === 'opaque' ? a : b;
  if (isComplex(a) || isComplex(b)) return commonComplexType(a, b);
  if (isText(a) || isText(b)) return STRING;
  if (isTimeLike(a) || isTimeLike(b)) return commonTimeType(a, b);
  const fitsFloat = (type: SqlType): boolean => ['boolean', 'tinyint', 'smallint', 'float'].includes(type.kind);
  if ((a.kind === 'float' || b.kind === 'float') && fitsFloat(a) && fitsFloat(b)) return FLOAT;
  const common = commonNumeric(a, b);
  if (common.kind !== 'decimal') return common;
  return fittedDecimal(Math.max(wholeDigits(a), wholeDigits(b)), common.scale);
}

export function commonTypeOf(types: readonly SqlType[]): SqlType {
  return types.reduce(commonType, NULL_TYPE);
}

/** The digits after the point that Doris keeps of text that meets an exact number. */
const TEXT_SCALE = 6;

/** Whether a DOUBLE would lose digits of this type, or of text that lies close to one of its values. */
export function isWideNumber(type: SqlType): boolean {
  if (type.kind !== 'decimal') return type.kind === 'largeint';
  return type.precision - type.scale + Math.max(type.scale, TEXT_SCALE) > DOUBLE_DIGITS;
}

/** The type in which two values are compared: text gives way to the other side. */
export function comparisonType(a: SqlType, b: SqlType): SqlType {
  if (a.kind === 'null' || b.kind === 'null' || (isText(a) && isText(b))) return commonType(a, b);
  if (isComplex(a) || isComplex(b)) return commonType(a, b);
  if (isTimeLike(a) || isTimeLike(b)) return commonTimeType(a, b);
  if (!isText(a) && !isText(b))
    return sameType(a, b) || isOpaque(a) || isOpaque(b) ? commonType(a, b) : commonNumeric(a, b);
  const number = isText(a) ? b : a;
  // A DOUBLE would make neighbouring BIGINTs equal.
  if (number.kind === 'bigint') return decimalType(MAX_DECIMAL_DIGITS, 9);
  return isWideNumber(number) ? decimalType(MAX_DECIMAL_DIGITS, Math.max(scaleOf(number), TEXT_SCALE)) : DOUBLE;
}

/** Text comes last, so that it meets the widest of the numbers and not the first. */
export function comparisonTypeOf(types: readonly SqlType[]): SqlType {
  return [...types.filter((type) => !isText(type)), ...types.filter(isText)].reduce(comparisonType, NULL_TYPE);
}

/** Whether text meets a wide number here. They are then compared by `$number_key`, and not in a common type. */
export function needsNumberKeys(types: readonly SqlType[]): boolean {
  return types.some(isText) && isWideNumber(comparisonTypeOf(types.filter((type) => !isText(type))));
}
