/** Arithmetic over the elements of an array. NULL elements are passed over, as an aggregate passes over NULL rows. */
import { sumOf } from '../collections.ts';
import { refused } from '../errors.ts';
import {
  arrayType,
  BIGINT,
  DOUBLE,
  decimalType,
  FLOAT,
  fitsExact,
  INT,
  INTEGER_TYPES,
  integerBits,
  isComplex,
  isFloating,
  isInteger,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  powerOfTen,
  type SqlType,
  scaleOf,
} from '../types.ts';
import { divideRounded } from '../values/decimal.ts';
import { compareValues } from '../values/format.ts';
import { overflow } from './arithmetic.ts';
import { asNumeric, type Resolver, type ScalarFunction } from './definition.ts';
import { allArrays, asArray, commonLength, elementType, type Members, nested, takesArray } from './nested.ts';

type Numeric = bigint | number;

/** The digits after the point that an average of DECIMALs has at least. */
const AVERAGE_SCALE = 4;

const widest = (scale: number): SqlType => decimalType(MAX_DECIMAL_DIGITS, scale);

function sumType(type: SqlType): SqlType {
  if (isFloating(type)) return DOUBLE;
  return type.kind === 'decimal' ? widest(type.scale) : type.kind === 'largeint' ? LARGEINT : BIGINT;
}

const averageType = (type: SqlType): SqlType =>
  type.kind === 'decimal' ? widest(Math.max(type.scale, AVERAGE_SCALE)) : DOUBLE;
const productType = (type: SqlType): SqlType => (isInteger(type) && integerBits(type) <= 32 ? INT : sumType(type));
const differenceType = (type: SqlType): SqlType =>
  isInteger(type) ? (INTEGER_TYPES.find((wider) => integerBits(wider) > integerBits(type)) ?? LARGEINT) : sumType(type);

/** The elements are cast to the type of the result, or of the result's elements. */
function computedIn(typeFor: (element: SqlType) => SqlType, givesArray = false): Resolver {
  return (types) => {
    const element = asArray(types[0])?.element;
    if (types.length !== 1 || !element || isComplex(element)) return undefined;
    const type = typeFor(asNumeric(element));
    return { args: [arrayType(type)], result: givesArray ? arrayType(type) : type };
  };
}

function checked(name: string, value: Numeric, type: SqlType): Numeric {
  if (typeof value === 'bigint' ? !fitsExact(value, type) : !Number.isFinite(value)) throw overflow(type, name);
  return value;
}

// Both operands are of one kind, which TypeScript cannot be told.
const plus = (a: Numeric, b: Numeric): Numeric => (a as number) + (b as number);
const minus = (a: Numeric, b: Numeric): Numeric => (a as number) - (b as number);

function folding(
  name: string,
  typeFor: (element: SqlType) => SqlType,
  fold: (numbers: readonly Numeric[], type: SqlType) => Numeric,
): ScalarFunction {
  return nested({
    names: [name],
    resolve: computedIn(typeFor),
    evaluate: ([items]: [(Numeric | null)[]], { result }) => {
      const numbers = items.filter((item) => item !== null);
      return numbers.length === 0 ? null : checked(name, fold(numbers, result), result);
    },
  });
}

function averageOf(numbers: readonly Numeric[]): Numeric {
  const sum = numbers.reduce(plus);
  return typeof sum === 'bigint' ? sum / BigInt(numbers.length) : sum / numbers.length;
}

const productOf = (numbers: readonly Numeric[], type: SqlType): Numeric =>
  numbers.reduce((a, b) =>
    typeof a === 'bigint'
      ? checked('array_product', divideRounded(a * (b as bigint), powerOfTen(scaleOf(type))), type)
      : a * (b as number) + 0,
  );

function extreme(name: string, direction: number): ScalarFunction {
  return nested({
    names: [name],
    resolve: takesArray(({ element }) => (isComplex(element) ? undefined : element)),
    evaluate: ([items]: [Members]) =>
      items.reduce(
        (best, item) => (item !== null && (best === null || compareValues(item, best) * direction > 0) ? item : best),
        null,
      ),
  });
}

type Vector = readonly number[];

const dot = (a: Vector, b: Vector): number => a.reduce((sum, x, index) => sum + x * b[index]!, 0);
const differences = (a: Vector, b: Vector): Vector => a.map((x, index) => x - b[index]!);
const norm = (a: Vector): number => Math.sqrt(dot(a, a));

function distance(names: string[], measure: (a: Vector, b: Vector) => number): ScalarFunction {
  return nested({
    names,
    resolve: (types) =>
      allArrays(types)?.length === 2 ? { args: types.map(() => arrayType(FLOAT)), result: FLOAT } : undefined,
    opens: 2,
    evaluate: ([a, b]: [Members, Members]) => {
      commonLength(names[0]!, [a, b]);
      if (a.includes(null) || b.includes(null)) throw refused(`The arrays of ${names[0]} cannot hold NULL`);
      return checked(names[0]!, Math.fround(measure(a as Vector, b as Vector)), FLOAT);
    },
  });
}

export const ARRAY_MATH: readonly ScalarFunction[] = [
  extreme('array_min', -1),
  extreme('array_max', 1),
  folding('array_sum', sumType, (numbers) => numbers.reduce(plus)),
  folding('array_avg', averageType, averageOf),
  folding('array_product', productType, productOf),
  nested({
    names: ['array_cum_sum'],
    resolve: computedIn(sumType, true),
    evaluate: ([items]: [(Numeric | null)[]], { result }) => {
      let sum: Numeric | null = null;
      return items.map((item) => {
        if (item !== null) sum = sum === null ? item : checked('array_cum_sum', plus(sum, item), elementType(result));
        return sum;
      });
    },
  }),
  nested({
    names: ['array_difference'],
    resolve: computedIn(differenceType, true),
    evaluate: ([items]: [(Numeric | null)[]], { result }) =>
      items.map((item, index) => {
        const previous = items[Math.max(index - 1, 0)]!;
        if (item === null || previous === null) return null;
        return checked('array_difference', minus(item, previous), elementType(result));
      }),
  }),
  distance(['l1_distance'], (a, b) => sumOf(differences(a, b), Math.abs)),
  distance(['l2_distance', 'l2_distance_approximate'], (a, b) => norm(differences(a, b))),
  distance(['inner_product', 'inner_product_approximate'], dot),
  // A vector of zeros has no direction, and is given the greatest distance.
  distance(['cosine_distance'], (a, b) => (norm(a) * norm(b) === 0 ? 2 : 1 - dot(a, b) / (norm(a) * norm(b)))),
];
