/** Numbers as text for people, in other bases, and by a format string. */
import { refused } from '../errors.ts';
import {
  BIGINT,
  DOUBLE,
  fitsExact,
  INT,
  isExact,
  isFloating,
  isInteger,
  LARGEINT,
  powerOfTen,
  type SqlType,
  STRING,
  scaleOf,
  TINYINT,
  type Value,
} from '../types.ts';
import { absolute, formatDecimal, parseDecimal, rescale } from '../values/decimal.ts';
import { excerpt, formatFixed } from '../values/format.ts';
import { overflow, roundDouble } from './arithmetic.ts';
import { type Resolver, type ScalarFunction, type Signature, takes } from './definition.ts';
import { formatByBraces } from './format-string.ts';

const MAX_PLACES = 1024n;

const takesNumber =
  (...others: SqlType[]): Resolver =>
  (types, constants) =>
    takes([types[0] && isExact(types[0]) ? types[0] : DOUBLE, ...others], STRING)(types, constants);

/** With commas between the thousands. */
function grouped(value: bigint | number, { args }: Signature, places: number): string {
  const digits =
    typeof value === 'number'
      ? formatFixed(Math.abs(roundDouble(value, places)), places)
      : formatDecimal(rescale(absolute(value), scaleOf(args[0]!), places), places);
  return (value < 0 ? '-' : '') + digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

const MAGNITUDES = ['', 'K', 'M', 'B', 'T', 'Q'];

function abbreviated([value]: [number]): string {
  let [size, magnitude] = [Math.abs(value), 0];
  for (; size >= 1000 && magnitude < MAGNITUDES.length - 1; magnitude++) size /= 1000;
  const places = size === 1 || size >= 100 ? 0 : size >= 10 ? 1 : 2;
  return (value < 0 ? '-' : '') + formatFixed(size, places) + MAGNITUDES[magnitude];
}

const SIZE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB', 'ZB', 'YB'];

function parseDataSize([text]: [string]): bigint {
  const [, digits = '', unit = ''] = /^([\d.]{1,100})(\w?B)$/.exec(text) ?? [];
  const [amount, power] = [parseDecimal(digits), SIZE_UNITS.indexOf(unit)];
  if (!amount || power < 0) throw refused(`'${excerpt(text)}' is not a size in one of ${SIZE_UNITS.join(', ')}`);
  const bytes = (amount.unscaled * 1024n ** BigInt(power)) / powerOfTen(amount.scale);
  if (!fitsExact(bytes, LARGEINT)) throw overflow(LARGEINT, text);
  return bytes;
}

const MAX_UNSIGNED = 2n ** 64n - 1n;

/** Reads the digits of the base that the text starts with, as 64 bits. A negative base means a signed number. */
function changeBase([text, from, to]: [string, bigint, bigint]): Value {
  if ([from, to].some((base) => absolute(base) < 2n || absolute(base) > 36n)) return null;
  const [, sign, digits = ''] = /^\s*([+-]?)0*([\da-z]{0,65})/i.exec(text) ?? [];
  let size = 0n;
  for (const digit of digits) {
    const value = Number.parseInt(digit, Number(absolute(from)));
    if (Number.isNaN(value)) break;
    size = size * absolute(from) + BigInt(value);
  }
  const number = BigInt.asIntN(64, size > MAX_UNSIGNED ? -1n : sign === '-' ? -size : size);
  if (from < 0n && number >= 0n) return null;
  return (to < 0n ? number : BigInt.asUintN(64, number)).toString(Number(absolute(to))).toUpperCase();
}

export const NUMBER_TEXT: readonly ScalarFunction[] = [
  {
    names: ['money_format'],
    resolve: takesNumber(),
    evaluate: ([value]: [bigint | number], signature) => grouped(value, signature, 2),
  },
  {
    names: ['format_round'],
    resolve: takesNumber(INT),
    evaluate: ([value, places]: [bigint | number, bigint], signature) => {
      if (places < 0n || places > MAX_PLACES)
        throw refused(`format_round takes 0 to ${MAX_PLACES} digits, not ${places}`);
      return grouped(value, signature, Number(places));
    },
  },
  { names: ['format_number'], resolve: takes([DOUBLE], STRING), evaluate: abbreviated },
  { names: ['parse_data_size'], resolve: takes([STRING], LARGEINT), evaluate: parseDataSize },
  {
    names: ['bin'],
    resolve: takes([BIGINT], STRING),
    evaluate: ([value]: [bigint]) => BigInt.asUintN(64, value).toString(2),
  },
  { names: ['conv'], resolve: takes([STRING, TINYINT, TINYINT], STRING), evaluate: changeBase },
  {
    // All the values take one type.
    names: ['format'],
    resolve: ([pattern, ...values]) => {
      if (!pattern || values.length === 0) return undefined;
      const isNumber = (type: SqlType): boolean => isExact(type) || isFloating(type);
      const type = values.every(isInteger) ? LARGEINT : values.every(isNumber) ? DOUBLE : STRING;
      return { args: [STRING, ...values.map(() => type)], result: STRING };
    },
    evaluate: ([pattern, ...values]: [string, ...(bigint | number | string)[]]) => formatByBraces(pattern, values),
  },
];
