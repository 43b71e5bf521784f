import { applyFunction, findFunction } from '#shared/functions/registry';
import { argumentsTooLong, MAX_ARGUMENTS_LENGTH } from '#shared/functions/text-limits';
import { watching } from '#shared/functions/work';
import type { Call, Literal } from '#shared/plan/expr';
import { type SqlType, textLength, type Value } from '#shared/types';
import type { SessionSettings } from '#shared/values/convert';
import type { Arena } from './memory.ts';
import { bulkTextReader, rowReader, writeValues } from './values.ts';
import { nullVector, type Vector, vectorOf, widthOf, withoutIdleMask } from './vector.ts';

/** Results move to the arena, where the query's limit counts them, once they have this many characters. */
export const MAX_PENDING_LENGTH = 1024 * 1024;
export const UNITS_PER_STOP_CHECK = 10_000;

/** Runs a function's own definition row by row: for functions without a kernel, and for what a kernel declines. */
export function evaluateByReference(
  arena: Arena,
  name: Call['name'],
  args: readonly (Vector | Literal)[],
  result: SqlType,
  count: number,
  settings?: SessionSettings,
): Vector {
  const { memory } = arena;
  const entry = findFunction(name)!;
  const signature = { args: args.map((arg) => arg.type), result, settings };
  // Coded text allocates when its values are first asked for, which must not happen while rows are read.
  const vectors = args.map((arg) => ('value' in arg ? undefined : vectorOf(arg.type, arg.values, arg.nulls)));
  const bulkReaders = vectors.map((vector) => vector && bulkTextReader(arena, vector, count));
  const row = args.map((arg) => ('value' in arg ? arg.value : null));

  const resultsFrom = (start: number): Value[] => {
    const readers = vectors.map((vector, arg) => vector && (bulkReaders[arg] ?? rowReader(memory, vector, count)));
    const results: Value[] = [];
    for (let index = start, pendingLength = 0; index < count && pendingLength < MAX_PENDING_LENGTH; index++) {
      let readLength = 0;
      for (let arg = 0; arg < readers.length; arg++) {
        const read = readers[arg];
        if (!read) continue;
        row[arg] = read(index);
        readLength += textLength(row[arg]!);
        if (readLength > MAX_ARGUMENTS_LENGTH) throw argumentsTooLong(name);
      }
      const value = applyFunction(entry, row, signature);
      // A slice keeps all of its argument alive.
      if (typeof value === 'string') pendingLength += value.length + readLength;
      results.push(value);
    }
    return results;
  };

  return writeInParts(arena, result, count, resultsFrom);
}

/** A vector of `count` values, of which `resultsFrom` computes as many at a time as it cares to hold. It can be stopped. */
export function writeInParts(
  arena: Arena,
  result: SqlType,
  count: number,
  resultsFrom: (start: number) => Value[],
): Vector {
  const { memory } = arena;
  let whole: Vector | undefined;
  for (let start = 0; ; ) {
    const results = watching(UNITS_PER_STOP_CHECK, memory.checkStop, () => resultsFrom(start));
    const part = writeValues(arena, result, results);
    if (results.length === count) return part;
    whole ??= nullVector(arena, result, count);
    memory.copy(part.values, results.length * widthOf(result), whole.values + start * widthOf(result));
    if (part.nulls) memory.copy(part.nulls, results.length, whole.nulls + start);
    else memory.fill(whole.nulls + start, results.length, 0);
    start += results.length;
    if (start === count) return withoutIdleMask(arena, whole, count);
  }
}
