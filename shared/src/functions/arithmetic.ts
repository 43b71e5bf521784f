/** Arithmetic and maths functions. Exact types stay exact, and overflow is an error. */
import { ColoError } from '../errors.ts';
import {
  BIGINT,
  DOUBLE,
  decimalType,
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
import { absolute, divideRounded, parseDecimal, rescale } from '../values/decimal.ts';
import {
  asDecimal,
  asNumeric,
  commonNumeric,
  type Resolver,
  type ScalarFunction,
  type Signature,
  takes,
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

function checked(value: Num, type: SqlType, operation: string): Value {
  if (typeof value === 'bigint' ? !fitsExact(value, type) : !Number.isFinite(value)) {
    throw overflow(type, `the result of ${operation}`);
  }
  return typeof value === 'bigint' ? value : value + 0;
}

/** Integer results take the next wider type, as in Doris, up to BIGINT. */
function widened(type: SqlType): SqlType {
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
const additive = binary((a, b) => uniform(widened(commonNumeric(a, b, 1))));
const integral = binary((a, b) => uniform(a.kind === 'largeint' || b.kind === 'largeint' ? LARGEINT : BIGINT));

const multiplicative = binary((a, b) => {
  const common = commonNumeric(a, b);
  if (common.kind !== 'decimal') return uniform(widened(common));
  const [x, y] = [asDecimal(a), asDecimal(b)];
  return {
    args: [x, y],
    result: decimalType(x.precision + y.precision, Math.min(x.scale + y.scale, MAX_DECIMAL_DIGITS)),
  };
});

const dividing = binary((a, b) => {
  if (commonNumeric(a, b).kind !== 'decimal') return uniform(DOUBLE);
  const [x, y] = [asDecimal(a), asDecimal(b)];
  const scale = Math.min(x.scale + DIVISION_EXTRA_DIGITS, MAX_DECIMAL_DIGITS);
  return { args: [x, y], result: decimalType(x.precision + y.scale + DIVISION_EXTRA_DIGITS, scale) };
});

const truncatedDividing = binary((a, b) => {
  const common = commonNumeric(a, b);
  if (isInteger(common)) return uniform(widened(common));
  return { args: [common, common], result: BIGINT };
});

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

function rounder(names: readonly string[], divide: (value: bigint, unit: bigint) => bigint): ScalarFunction {
  const round = (unscaled: bigint, scale: number, digits: number): bigint => {
    if (digits >= scale) return unscaled;
    const unit = powerOfTen(scale - Math.max(digits, -MAX_ROUNDING_DIGITS));
    return divide(unscaled, unit) * unit;
  };
  return {
    names,
    resolve: rounding,
    evaluate: ([value, digits = 0n]: [Num, bigint?], { args, result }) => {
      if (typeof value === 'bigint') {
        const scale = scaleOf(args[0]!);
        return checked(rescale(round(value, scale, Number(digits)), scale, scaleOf(result)), result, names[0]!);
      }
      const { unscaled, scale } = parseDecimal(String(value))!;
      return checked(Number(`${round(unscaled, scale, Number(digits))}e-${scale}`), result, names[0]!);
    },
  };
}

/** A function of doubles that is NULL outside its domain. */
function real(
  names: readonly string[],
  arity: number,
  compute: (...args: number[]) => number,
  optional = 0,
): ScalarFunction {
  return {
    names,
    resolve: takes(Array<SqlType>(arity).fill(DOUBLE), DOUBLE, optional),
    evaluate: (args: number[]) => {
      const result = compute(...args);
      return Number.isFinite(result) ? result + 0 : null;
    },
  };
}

function divide([a, b]: [Num, Num], { args, result }: Signature): Value {
  if (!b) return null;
  if (isFloating(result)) return checked((a as number) / (b as number), result, 'a division');
  const shift = scaleOf(result) - scaleOf(args[0]!) + scaleOf(args[1]!);
  return checked(divideRounded((a as bigint) * powerOfTen(shift), b as bigint), result, 'a division');
}

// The casts to bigint below only satisfy the compiler: both operands are bigints or both are numbers.
export const ARITHMETIC: readonly ScalarFunction[] = [
  {
    names: ['+'],
    resolve: additive,
    evaluate: ([a, b]: [bigint, bigint], { result }) => checked(a + b, result, 'an addition'),
  },
  {
    names: ['-'],
    resolve: additive,
    evaluate: ([a, b]: [bigint, bigint], { result }) => checked(a - b, result, 'a subtraction'),
  },
  {
    names: ['*'],
    resolve: multiplicative,
    evaluate: ([a, b]: [bigint, bigint], { args, result }) => {
      const product = isExact(result) ? rescale(a * b, scaleOf(args[0]!) + scaleOf(args[1]!), scaleOf(result)) : a * b;
      return checked(product, result, 'a multiplication');
    },
  },
  { names: ['/'], resolve: dividing, evaluate: divide },
  {
    names: ['%', 'mod'],
    resolve: binary((a, b) => uniform(commonNumeric(a, b))),
    evaluate: ([a, b]: [bigint, bigint], { result }) => (b ? checked(a % b, result, 'MOD') : null),
  },
  {
    names: ['pmod'],
    resolve: binary((a, b) => uniform(widened(commonNumeric(a, b)))),
    evaluate: ([a, b]: [bigint, bigint], { result }) => (b ? checked(((a % b) + b) % b, result, 'pmod') : null),
  },
  {
    names: ['$div'],
    resolve: truncatedDividing,
    evaluate: ([a, b]: [bigint, bigint], { result }) => {
      if (!b) return null;
      const quotient: Num = a / b;
      checked(quotient, typeof quotient === 'bigint' ? result : DOUBLE, 'DIV');
      return checked(typeof quotient === 'bigint' ? quotient : BigInt(Math.trunc(quotient)), result, 'DIV');
    },
  },
  {
    names: ['negative'],
    resolve: unary(widened),
    evaluate: ([a]: [bigint], { result }) => checked(-a, result, 'a negation'),
  },
  {
    names: ['abs'],
    resolve: unary((type) => (type.kind === 'bigint' ? LARGEINT : widened(type))),
    evaluate: ([a]: [Num], { result }) => checked(typeof a === 'bigint' ? absolute(a) : Math.abs(a), result, 'abs'),
  },
  { names: ['&', 'bitand'], resolve: integral, evaluate: ([a, b]: [bigint, bigint]) => a & b },
  { names: ['|', 'bitor'], resolve: integral, evaluate: ([a, b]: [bigint, bigint]) => a | b },
  { names: ['^', 'bitxor'], resolve: integral, evaluate: ([a, b]: [bigint, bigint]) => a ^ b },
  { names: ['bitnot'], resolve: unary((type) => (isInteger(type) ? type : BIGINT)), evaluate: ([a]: [bigint]) => ~a },
  { names: ['sign'], resolve: takes([DOUBLE], TINYINT), evaluate: ([a]: [number]) => BigInt(Math.sign(a)) },
  rounder(['round'], divideRounded),
  rounder(['floor'], floorDivide),
  rounder(['ceil', 'ceiling'], (value, unit) => -floorDivide(-value, unit)),
  rounder(['truncate'], (value, unit) => value / unit),
  real(['pow', 'power'], 2, Math.pow),
  real(['sqrt'], 1, Math.sqrt),
  real(['cbrt'], 1, Math.cbrt),
  real(['exp'], 1, Math.exp),
  real(['ln'], 1, Math.log),
  real(
    ['log'],
    2,
    (first, second?: number) =>
      second === undefined ? Math.log(first) : first > 0 ? Math.log(second) / Math.log(first) : NaN,
    1,
  ),
  real(['log2'], 1, Math.log2),
  real(['log10'], 1, Math.log10),
  real(['sin'], 1, Math.sin),
  real(['cos'], 1, Math.cos),
  real(['tan'], 1, Math.tan),
  real(['asin'], 1, Math.asin),
  real(['acos'], 1, Math.acos),
  real(['atan'], 1, Math.atan),
  real(['atan2'], 2, Math.atan2),
  real(['degrees'], 1, (radians) => (radians * 180) / Math.PI),
  real(['radians'], 1, (degrees) => (degrees * Math.PI) / 180),
  real(['e'], 0, () => Math.E),
  real(['pi'], 0, () => Math.PI),
  { ...real(['rand', 'random'], 0, Math.random), isVolatile: true },
];
