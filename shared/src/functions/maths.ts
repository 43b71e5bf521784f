/** Powers, logarithms, trigonometry, number theory and random numbers. */
import { refused } from '../errors.ts';
import { BIGINT, BOOLEAN, DOUBLE, INT, isInteger, LARGEINT, type SqlType, type Value } from '../types.ts';
import { absolute } from '../values/decimal.ts';
import { checked, widened } from './arithmetic.ts';
import { takesIntegers } from './bits.ts';
import { type ScalarFunction, takes, takesMany } from './definition.ts';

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
    ofDoubles: compute,
    evaluate: (args: number[]) => {
      const result = compute(...args);
      return Number.isFinite(result) ? result + 0 : null;
    },
  };
}

const PLAIN = [
  'cbrt',
  'log2',
  'sin',
  'cos',
  'tan',
  'asin',
  'acos',
  'sinh',
  'cosh',
  'tanh',
  'asinh',
  'acosh',
  'atanh',
] as const;

function logarithm(first: number, second?: number): number {
  if (second === undefined) return Math.log(first);
  return first > 0 ? Math.log(second) / Math.log(first) : NaN;
}

/** Beyond this many standard deviations, a double cannot tell the probability from 0 or 1. */
const MAX_DEVIATIONS = 8.3;

/** By Marsaglia's series, whose terms all have one sign. */
function normalProbability(mean: number, deviation: number, value: number): number {
  const z = (value - mean) / deviation;
  if (deviation <= 0) return NaN;
  if (Math.abs(z) > MAX_DEVIATIONS) return z < 0 ? 0 : 1;
  let sum = 0;
  for (let term = z, divisor = 3; sum + term !== sum; term *= (z * z) / divisor, divisor += 2) sum += term;
  return Math.min(1, Math.max(0, 0.5 + (sum * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI)));
}

const gcd = (a: bigint, b: bigint): bigint => (b === 0n ? absolute(a) : gcd(b, a % b));
const factorial = (n: bigint): bigint => (n === 0n ? 1n : n * factorial(n - 1n));
const MAX_FACTORIAL = 20n;

function widthBucket([value, least, most, count]: [number, number, number, bigint], isWhole: boolean): Value {
  if (count < 1n) throw refused(`width_bucket needs a positive number of buckets, not ${count}`);
  if (value < least || value >= most) return value < least ? 0n : checked(count + 1n, BIGINT, 'width_bucket');
  const width = (most - least) / Number(count);
  // Doris puts whole numbers in no bucket that is narrower than 1.
  if (isWhole ? width < 1 : width === 0) return 0n;
  const position = 1 + (value - least) / width;
  return Number.isFinite(position) ? checked(BigInt(Math.trunc(position)), BIGINT, 'width_bucket') : null;
}

function random([least, most]: [bigint?, bigint?]): Value {
  if (least === undefined || most === undefined) return Math.random();
  if (least >= most) throw refused('The lower bound of random must be less than its upper bound');
  const fraction = BigInt(Math.floor(Math.random() * 2 ** 53));
  return least + (((most - least + 1n) * fraction) >> 53n);
}

export const MATHS: readonly ScalarFunction[] = [
  ...PLAIN.map((name) => real([name], 1, Math[name])),
  real(['pow', 'power', 'dpow', 'fpow'], 2, Math.pow),
  real(['sqrt', 'dsqrt'], 1, Math.sqrt),
  real(['exp', 'dexp'], 1, Math.exp),
  real(['ln', 'dlog1'], 1, Math.log),
  real(['log'], 2, logarithm, 1),
  real(['log10', 'dlog10'], 1, Math.log10),
  real(['cot'], 1, (angle) => 1 / Math.tan(angle)),
  real(['sec'], 1, (angle) => 1 / Math.cos(angle)),
  real(['csc'], 1, (angle) => 1 / Math.sin(angle)),
  real(['atan'], 2, (y, x?: number) => (x === undefined ? Math.atan(y) : Math.atan2(y, x)), 1),
  real(['atan2'], 2, Math.atan2),
  real(['degrees'], 1, (radians) => (radians * 180) / Math.PI),
  real(['radians'], 1, (degrees) => (degrees * Math.PI) / 180),
  real(['e'], 0, () => Math.E),
  real(['pi'], 0, () => Math.PI),
  real(['fmod'], 2, (a, b) => a % b),
  real(['even'], 1, (value) => Math.sign(value) * 2 * Math.ceil(Math.abs(value) / 2)),
  real(['normal_cdf'], 3, normalProbability),
  { names: ['signbit'], resolve: takes([DOUBLE], BOOLEAN), evaluate: ([value]: [number]) => value < 0 },
  { names: ['isnan'], resolve: takes([DOUBLE], BOOLEAN), evaluate: ([value]: [number]) => Number.isNaN(value) },
  {
    names: ['isinf'],
    resolve: takes([DOUBLE], BOOLEAN),
    evaluate: ([value]: [number]) => Math.abs(value) === Infinity,
  },
  {
    names: ['gcd'],
    resolve: takesIntegers(2, 2, (type) => type),
    evaluate: ([a, b]: [bigint, bigint], { result }) => checked(gcd(a, b), result, 'gcd'),
  },
  {
    names: ['lcm'],
    resolve: takesIntegers(2, 2, (type) => (type.kind === 'bigint' ? LARGEINT : widened(type))),
    evaluate: ([a, b]: [bigint, bigint], { result }) =>
      a * b === 0n ? 0n : checked(absolute(a * b) / gcd(a, b), result, 'lcm'),
  },
  {
    names: ['factorial'],
    resolve: takes([BIGINT], BIGINT),
    evaluate: ([n]: [bigint]) => (n < 0n || n > MAX_FACTORIAL ? null : factorial(n)),
  },
  {
    names: ['width_bucket'],
    resolve: (types, constants) => {
      const type = types.every(isInteger) ? LARGEINT : DOUBLE;
      return takes([type, type, type, BIGINT], BIGINT)(types, constants);
    },
    evaluate: ([value, least, most, count]: [number | bigint, number | bigint, number | bigint, bigint]) =>
      widthBucket([Number(value), Number(least), Number(most), count], typeof value === 'bigint'),
  },
  {
    // How many of the bounds, which ascend, the value has reached.
    names: ['interval'],
    resolve: takesMany(BIGINT, INT, 2),
    seesNulls: true,
    evaluate: ([value, ...bounds]: [bigint | null, ...(bigint | null)[]]) =>
      value === null ? -1n : BigInt(bounds.findLastIndex((bound) => (bound ?? 0n) <= value) + 1),
  },
  {
    names: ['rand', 'random'],
    resolve: (types, constants) =>
      (types.length === 0 ? takes([], DOUBLE) : takes([BIGINT, BIGINT], BIGINT))(types, constants),
    isVolatile: true,
    evaluate: random,
  },
];
