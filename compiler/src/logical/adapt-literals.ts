/** Gives a literal the type of what it meets, so that the other side needs no cast and no digit is lost. */
import { isWrittenDate } from '#shared/functions/dates';
import { asDecimal, comparisonType, comparisonTypeOf, isWideNumber } from '#shared/functions/definition';
import { type Expr, type Literal, literal } from '#shared/plan/expr';
import {
  DATE,
  DATETIME_MICROS,
  decimalType,
  fitsExact,
  INTEGER_TYPES,
  integerBits,
  isComplex,
  isExact,
  isInteger,
  isNumeric,
  isTemporal,
  isText,
  MAX_DECIMAL_DIGITS,
  powerOfTen,
  type SqlType,
  scaleOf,
  TIME_MICROS,
} from '#shared/types';
import { convertValue, type SessionSettings } from '#shared/values/convert';
import { parseDecimal, rescale } from '#shared/values/decimal';
import { writtenScale } from '#shared/values/parse-time';
import { numberLiteral } from '../syntax/parse-expression.ts';

const BIGINT_WITH_FRACTION = decimalType(MAX_DECIMAL_DIGITS, 19);

const isTextLiteral = (expr: Expr): expr is Literal & { readonly value: string } =>
  expr.kind === 'literal' && typeof expr.value === 'string';

/** The number that `text` spells, if `type` holds every digit of it. */
function exactly(text: string, type: SqlType): Literal | undefined {
  const decimal = isExact(type) ? parseDecimal(text) : undefined;
  if (!decimal || decimal.unscaled % powerOfTen(Math.max(0, decimal.scale - scaleOf(type))) !== 0n) return undefined;
  const value = rescale(decimal.unscaled, decimal.scale, scaleOf(type));
  return fitsExact(value, type) ? literal(value, type) : undefined;
}

/** Whether one exact type holds every value of both. */
function haveExactCommonType(a: SqlType, b: SqlType): boolean {
  if (!isExact(a) || !isExact(b)) return false;
  const [x, y] = [asDecimal(a), asDecimal(b)];
  return Math.max(x.precision - x.scale, y.precision - y.scale) + Math.max(x.scale, y.scale) <= MAX_DECIMAL_DIGITS;
}

/** For a comparison: the literal as a value of `type`, if that loses nothing. */
export function adapted(constant: Literal, type: SqlType, settings?: SessionSettings): Literal {
  let { value, type: from } = constant;
  if (value === null) return literal(null, type);
  if (typeof value === 'string' && isText(from) && (isTemporal(type) || type.kind === 'time')) {
    const precise = type.kind === 'time' ? TIME_MICROS : DATETIME_MICROS;
    [value, from] = [convertValue(value, from, precise, false, settings) ?? null, precise];
    if (value === null) return constant;
  } else if (typeof value === 'string' && isNumeric(type) && parseDecimal(value)) {
    const exact = exactly(value, type);
    if (exact) return exact;
    ({ value, type: from } = numberLiteral(value.trim()) as Literal & { value: bigint });
    // Text is compared with these exactly, which a DOUBLE would not be.
    if (isWideNumber(type) && !haveExactCommonType(type, from)) return constant;
    if (type.kind === 'bigint' && !isExact(from))
      return exactly(String(constant.value), BIGINT_WITH_FRACTION) ?? literal(value, from);
  }
  if (isText(type) || isComplex(type) || isComplex(from)) return constant;
  const common = comparisonType(type, from);
  const converted = convertValue(value, from, type);
  const original = convertValue(value, from, common);
  const isLossless =
    converted !== undefined && original !== undefined && convertValue(converted, type, common) === original;
  return isLossless ? literal(converted, type) : literal(value, from);
}

/** For arithmetic, GREATEST and LEAST: as in Doris, a number in quotes takes the exact type of the other operands. */
export function withQuotedNumbers(args: readonly Expr[]): readonly Expr[] {
  if (!args.some(isTextLiteral)) return args;
  const type = comparisonTypeOf(args.filter((arg) => !isTextLiteral(arg)).map((arg) => arg.type));
  const asNumber = (text: string): Literal | undefined => {
    if (!isInteger(type)) return exactly(text, type);
    if (/[.e]/i.test(text)) return undefined;
    return INTEGER_TYPES.filter((wider) => integerBits(wider) >= integerBits(type))
      .map((wider) => exactly(text, wider))
      .find((number) => number !== undefined);
  };
  return args.map((arg) => (isTextLiteral(arg) && asNumber(arg.value)) || arg);
}

/** For GREATEST and LEAST: beside dates, a date in quotes is a DATE, and a time has the digits that it is written with. */
export function withQuotedTimes(args: readonly Expr[], settings?: SessionSettings): readonly Expr[] {
  if (!args.some((arg) => isTemporal(arg.type))) return args;
  return args.map((arg) => {
    if (!isTextLiteral(arg)) return arg;
    const type: SqlType = isWrittenDate(arg.value) ? DATE : { kind: 'datetime', scale: writtenScale(arg.value) };
    const value = convertValue(arg.value, arg.type, type, false, settings);
    return value === undefined ? arg : literal(value, type);
  });
}
