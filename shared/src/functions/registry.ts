/** The one table of scalar functions. The binder resolves calls with it; both FE and BE evaluate by it. */
import { refused } from '../errors.ts';
import { textLength, type Value } from '../types.ts';
import { ARITHMETIC } from './arithmetic.ts';
import { ARRAY_FLAGS } from './array-flags.ts';
import { ARRAY_MATH } from './array-math.ts';
import { ARRAYS } from './arrays.ts';
import { BITS } from './bits.ts';
import { DATE_ARITHMETIC } from './date-arithmetic.ts';
import { DATE_CONVERSION } from './date-conversion.ts';
import { DATE_PARTS } from './date-parts.ts';
import { DATE_ROUNDING } from './date-rounding.ts';
import type { ScalarFunction, Signature } from './definition.ts';
import { ENCODINGS } from './encodings.ts';
import { HASHES } from './hashes.ts';
import { INSTANTS } from './instants.ts';
import { JSON_READING } from './json.ts';
import { JSON_EDITING } from './json-editing.ts';
import { LOGIC } from './logic.ts';
import { MAPS } from './maps.ts';
import { MATHS } from './maths.ts';
import { NUMBER_TEXT } from './number-text.ts';
import { PARTITION_NAMES } from './partition-names.ts';
import { SKETCHES } from './sketches.ts';
import { SPLITTING } from './splitting.ts';
import { TEXT } from './text.ts';
import { TEXT_EDITING } from './text-editing.ts';
import {
  argumentsTooLong,
  MAX_ARGUMENTS_LENGTH,
  MAX_RESULT_LENGTH,
  ResultTooLong,
  reserveResult,
} from './text-limits.ts';
import { TEXT_MATCHING } from './text-matching.ts';
import { TIMES } from './times.ts';
import { URLS } from './urls.ts';
import { spend } from './work.ts';

export const SCALAR_FUNCTIONS: readonly ScalarFunction[] = [
  ...LOGIC,
  ...ARITHMETIC,
  ...ARRAYS,
  ...ARRAY_FLAGS,
  ...ARRAY_MATH,
  ...MAPS,
  ...SPLITTING,
  ...JSON_READING,
  ...JSON_EDITING,
  ...SKETCHES,
  ...TEXT,
  ...BITS,
  ...MATHS,
  ...NUMBER_TEXT,
  ...TEXT_EDITING,
  ...TEXT_MATCHING,
  ...ENCODINGS,
  ...HASHES,
  ...URLS,
  ...PARTITION_NAMES,
  ...DATE_PARTS,
  ...DATE_ARITHMETIC,
  ...DATE_ROUNDING,
  ...DATE_CONVERSION,
  ...INSTANTS,
  ...TIMES,
];

const BY_NAME = new Map(SCALAR_FUNCTIONS.flatMap((entry) => entry.names.map((name) => [name, entry] as const)));

export function findFunction(name: string): ScalarFunction | undefined {
  return BY_NAME.get(name);
}

const named = (error: unknown, name: string): unknown =>
  error instanceof ResultTooLong
    ? refused(`The result of ${name} would exceed the limit of ${MAX_RESULT_LENGTH} characters`)
    : error;

/** For work on values that is not a function of the registry. */
export function namingTooLong<T>(name: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw named(error, name);
  }
}

/** Holds every function to the limits on text, and charges it for reading its arguments and writing its result. */
export function applyFunction(entry: ScalarFunction, args: readonly Value[], signature: Signature): Value {
  let length = 0;
  for (const arg of args) length += textLength(arg);
  if (length > MAX_ARGUMENTS_LENGTH) throw argumentsTooLong(entry.names[0]!);
  spend(length + 1);
  if (!entry.seesNulls && args.includes(null)) return null;
  try {
    const result = entry.evaluate(args as never, signature);
    if (typeof result === 'string') reserveResult(result.length);
    return result;
  } catch (error) {
    throw named(error, entry.names[0]!);
  }
}
