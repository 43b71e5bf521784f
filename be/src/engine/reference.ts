import { applyFunction, findFunction } from '#shared/functions/registry';
import type { Call, Literal } from '#shared/plan/expr';
import type { SqlType, Value } from '#shared/types';
import type { Arena } from './memory.ts';
import { readValues, writeValues } from './values.ts';
import type { Vector } from './vector.ts';

/** Runs a function's own definition row by row: for functions without a kernel, and for what a kernel declines. */
export function evaluateByReference(
  arena: Arena,
  name: Call['name'],
  args: readonly (Vector | Literal)[],
  result: SqlType,
  count: number,
): Vector {
  const entry = findFunction(name)!;
  const signature = { args: args.map((arg) => arg.type), result };
  const columns = args.map((arg) => ('value' in arg ? undefined : readValues(arena.memory, arg, count)));
  const row = args.map((arg) => ('value' in arg ? arg.value : null));
  const results = new Array<Value>(count);
  for (let index = 0; index < count; index++) {
    for (let arg = 0; arg < columns.length; arg++) {
      const column = columns[arg];
      if (column) row[arg] = column[index]!;
    }
    results[index] = applyFunction(entry, row, signature);
  }
  return writeValues(arena, result, results);
}
