/** Arithmetic and rounding. Exact types stay exact, and overflow is an error. */
import { ColoError } from '../errors.ts';
import {
  BIGINT,
  DOUBLE,
  decimalType,
  FLOAT,
  fitsExact,
  INT,
  INTEGER_TYPES,
  isExact,
  isFloating,
  isInteger,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  powerOfTen,
  type SqlType,
  scaleOf,
  TINYINT,
  typeName,
  type Value,
} from '../types.ts';
import { floorDivide } from '../values/calendar.ts';
import { absolute, divideRounded, divideToEven, rescale } from '../values/decimal.ts';
import {
  asDecimal,
  asNumeric,
  commonNumeric,
  fittedDecimal,
  type Resolver,
  type ScalarFunction,
  type Signature,
  takes,
  wholeDigits,
} from './definition.ts';

type Num = number | bigint;

/** Doris's `div_precision_increment`. */
const DIVISION_EXTRA_DIGITS = 4;

export function overflow(type: SqlType, operation: string): ColoError {
  return new ColoError(
    'outOfRange',
    `Arithmetic overflow: ${operation} is out of range for ${typeName(type).toUpperCase()}`,
  );
}

export function checked(value: Num, type: SqlType, operation: string): Value {
  if (typeof value === 'bigint' ? !fitsExact(value, type) : !Number.isFinite(value)) {
    throw overflow(type, `the result of ${operation}`);
  }
  return typeof value === 'bigint' ? value : value + 0;
}

/** Integer results take the next wider type, as in Doris, up to BIGINT. */
export function widened(type: SqlType): SqlType {
  const rank = INTEGER_TYPES.findIndex((candidate) => candidate.kind === type.kind);
  return rank < 0 || rank >= INTEGER_TYPES.indexOf(BIGINT) ? type : INTEGER_TYPES[rank + 1]!;
}

function binary(resolve: (a: SqlType, b: SqlType) => Signature | undefined): Resolver {
  return (types) => (types.length === 2 ? resolve(asNumeric(types[0]!), asNumeric(types[1]!)) : undefined);
}

function unary(resultOf: (type: SqlType) => SqlType): Resolver {
  return (types) => {
    if (types.length !== 1) return undefined;
    const result = resultOf(asNumeric(types[0]!));
    return { args: [result], result };
  };
}

const uniform = (type: SqlType): Signature => ({ args: [type, type], result: type });

/** Past 38 digits in all, the fraction gives way to the whole part of the operands. */
function sharedType(a: SqlType, b: SqlType, spareDigits: number): SqlType {
  const common = commonNumeric(a, b, spareDigits);
  if (common.kind !== 'decimal') return common;
  return decimalType(
    common.precision,
    Math.min(common.scale, MAX_DECIMAL_DIGITS - Math.max(wholeDigits(a), wholeDigits(b))),
  );
}

const additive = binary((a, b) => uniform(widened(sharedType(a, b, 1))));

const multiplicative = binary((a, b) => {
  const common = commonNumeric(a, b);
  if (common.kind !== 'decimal') return uniform(widened(common));
  const [x, y] = [asDecimal(a), asDecimal(b)];
  return { args: [x, y], result: fittedDecimal(wholeDigits(x) + wholeDigits(y), x.scale + y.scale) };
});

const dividing = binary((a, b) => {
  if (commonNumeric(a, b).kind !== 'decimal') return uniform(DOUBLE);
  const [x, y] = [asDecimal(a), asDecimal(b)];
  const shift = y.scale + DIVISION_EXTRA_DIGITS;
  const { precision, scale } = fittedDecimal(wholeDigits(x) + shift, x.scale);
  return { args: [x, y], result: decimalType(precision, Math.min(precision, scale + shift) - y.scale) };
});

/** As in Doris, each operand loses its fraction first. */
const truncatedDividing = binary((a, b) =>
  uniform(isInteger(a) && isInteger(b) ? widened(commonNumeric(a, b)) : BIGINT),
);

/** `digits` must be a literal for a DECIMAL, because it decides the result's scale. */
const rounding: Resolver = (types, constants) => {
  if (types.length < 1 || types.length > 2) return undefined;
  const type = asNumeric(types[0]!);
  const args = [type, INT].slice(0, types.length);
  if (type.kind !== 'decimal') return { args, result: isInteger(type) && types.length === 2 ? widened(type) : type };
  const digits = types.length === 1 ? 0n : constants[1];
  const isKnown = typeof digits === 'bigint' && (types.length === 1 || isInteger(types[1]!));
  const scale = isKnown ? Math.max(0, Math.min(Number(digits), type.scale)) : type.scale;
  return { args, result: decimalType(type.precision - type.scale + scale + 1, scale) };
};

/** Beyond this many digits on either side of the point, rounding changes nothing more. */
const MAX_ROUNDING_DIGITS = 400;

const roundAway = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));

/** As in Doris, by way of a product that is itself rounded: 1.005 to two digits is 1. */
export function roundDouble(value: number, digits: number, toWhole = roundAway): number {
  const unit = Number(`1e${Math.abs(digits)}`);
  if (digits < 0) return Number.isFinite(unit) ? toWhole(value / unit) * unit : 0;
  return Number.isFinite(value * unit) ? toWhole(value * unit) / unit : value;
}

function rounder(
  names: readonly string[],
  divide: (value: bigint, unit: bigint) => bigint,
  toWhole: (value: number) => number,
): ScalarFunction {
  return {
    names,
    resolve: rounding,
    evaluate: ([value, digits = 0n]: [Num, bigint?], { args, result }) => {
      if (typeof value === 'number') return checked(roundDouble(value, Number(digits), toWhole), result, names[0]!);
      const scale = scaleOf(args[0]!);
      const unit = powerOfTen(Math.max(0, scale - Math.max(Number(digits), -MAX_ROUNDING_DIGITS)));
      return checked(rescale(divide(value, unit) * unit, scale, scaleOf(result)), result, names[0]!);
    },
  };
}

function divide([a, b]: [Num, Num], { args, result }: Signature): Value {
  if (!b) return null;
  if (isFloating(result)) return checked((a as number) / (b as number), result, 'a division');
  const shift = scaleOf(result) - scaleOf(args[0]!) + scaleOf(args[1]!);
  const quotient = ((a as bigint) * powerOfTen(Math.max(0, shift))) / ((b as bigint) * powerOfTen(Math.max(0, -shift)));
  return checked(quotient, result, 'a division');
}

// The casts to bigint below only satisfy the compiler: both operands are bigints or both are numbers.
export const ARITHMETIC: readonly ScalarFunction[] = [
  {
    names: ['+', 'add'],
    resolve: additive,
    evaluate: ([a, b]: [bigint, bigint], { result }) => checked(a + b, result, 'an addition'),
  },
  {
    names: ['-', 'subtract'],
    resolve: additive,
    evaluate: ([a, b]: [bigint, bigint], { result }) => checked(a - b, result, 'a subtraction'),
  },
  {
    names: ['*', 'multiply'],
    resolve: multiplicative,
    evaluate: ([a, b]: [bigint, bigint], { args, result }) => {
      const product = isExact(result) ? rescale(a * b, scaleOf(args[0]!) + scaleOf(args[1]!), scaleOf(result)) : a * b;
      return checked(product, result, 'a multiplication');
    },
  },
  { names: ['/', 'divide'], resolve: dividing, evaluate: divide },
  {
    names: ['%', 'mod'],
    resolve: binary((a, b) => uniform(sharedType(a, b, 0))),
    evaluate: ([a, b]: [bigint, bigint], { result }) => (b ? checked(a % b, result, 'MOD') : null),
  },
  {
    names: ['pmod'],
    resolve: binary((a, b) => uniform(widened(commonNumeric(a, b)))),
    evaluate: ([a, b]: [bigint, bigint], { result }) => (b ? checked(((a % b) + b) % b, result, 'pmod') : null),
  },
  {
    names: ['$div', 'int_divide'],
    resolve: truncatedDividing,
    evaluate: ([a, b]: [bigint, bigint], { result }) => (b ? checked(a / b, result, 'DIV') : null),
  },
  {
    names: ['negative'],
    resolve: unary(widened),
    evaluate: ([a]: [bigint], { result }) => checked(-a, result, 'a negation'),
  },
  {
    names: ['abs'],
    resolve: (types, constants) =>
      types[0]?.kind === 'float'
        ? takes([FLOAT], FLOAT)(types, constants)
        : unary((type) => (type.kind === 'bigint' ? LARGEINT : widened(type)))(types, constants),
    evaluate: ([a]: [Num], { result }) => checked(typeof a === 'bigint' ? absolute(a) : Math.abs(a), result, 'abs'),
  },
  { names: ['positive'], resolve: unary((type) => type), evaluate: ([a]: [Num]) => a },
  { names: ['sign'], resolve: takes([DOUBLE], TINYINT), evaluate: ([a]: [number]) => BigInt(Math.sign(a)) },
  rounder(['round', 'dround'], divideRounded, roundAway),
  rounder(['round_bankers'], divideToEven, (value) =>
    Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value),
  ),
  rounder(['floor', 'dfloor'], floorDivide, Math.floor),
  rounder(['ceil', 'ceiling', 'dceil'], (value, unit) => -floorDivide(-value, unit), Math.ceil),
  rounder(['truncate'], (value, unit) => value / unit, Math.trunc),
];
