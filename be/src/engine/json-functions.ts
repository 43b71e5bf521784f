/** The kernels of parsing JSON, and of reading from it by a path that is written out. */

import { ColoError } from '#shared/errors';
import { literal } from '#shared/plan/expr';
import { JSON_TYPE, STRING } from '#shared/types';
import { parseJsonPath, type Step } from '#shared/values/json-path';
import { castVector } from './casts.ts';
import { type FunctionKernel, type KernelCall, type KernelTable, literalArg } from './kernel-call.ts';
import { evaluateByReference } from './reference.ts';
import { writeValues } from './values.ts';
import { invertFlags, type Vector, vectorOf, widthOf, withoutIdleMask } from './vector.ts';

const MAX_INDEX = 2 ** 31 - 1;

const isPlain = (step: Step): boolean =>
  step.kind === 'key' || (step.kind === 'index' && step.index >= 0 && step.index <= MAX_INDEX);

function plainSteps(text: string): readonly Step[] | undefined {
  try {
    const { steps, startsAnywhere } = parseJsonPath(text);
    return !startsAnywhere && steps.every(isPlain) ? steps : undefined;
  } catch (error) {
    // The definition fails only for a row that has a document.
    if (error instanceof ColoError) return undefined;
    throw error;
  }
}

/** What each document has at the path, with a flag for every row that has nothing. */
function atPath(kernelCall: KernelCall): Vector | undefined {
  const { call, arena, count, arg } = kernelCall;
  const path = literalArg(kernelCall, 1);
  const steps = typeof path === 'string' && call.args.length === 2 ? plainSteps(path) : undefined;
  if (!steps) return undefined;
  const keys = writeValues(
    arena,
    STRING,
    steps.map((step) => (step.kind === 'key' ? JSON.stringify(step.key) : '')),
  );
  const indexes = arena.copyInInts(steps.map((step) => (step.kind === 'index' ? step.index : 0)));
  const { values, nulls } = arg(0);
  const found = vectorOf(JSON_TYPE, arena.allocate(count * widthOf(JSON_TYPE)), arena.allocate(count));
  arena.kernels.followJsonPath(values, nulls, count, keys.values, indexes, steps.length, found.values, found.nulls);
  return found;
}

const extract: FunctionKernel = (kernelCall) => {
  const { call, arena, count } = kernelCall;
  const found = atPath(kernelCall);
  return (
    found &&
    castVector(arena, '$cast', withoutIdleMask(arena, found, count), call.type, count, undefined, (rest, rows) =>
      evaluateByReference(arena, call.name, [rest, literal('$', STRING)], call.type, rows),
    )
  );
};

const exists: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const found = atPath(kernelCall);
  return found && vectorOf(call.type, invertFlags(arena, found.nulls, count), arg(0).nulls);
};

const parse: FunctionKernel = ({ call, arena, count, arg }) =>
  castVector(arena, '$cast', arg(0), JSON_TYPE, count, undefined, (rest, rows) =>
    evaluateByReference(arena, call.name, [rest], JSON_TYPE, rows),
  );

export const JSON_KERNELS: KernelTable = [
  ['json_parse', parse],
  ['json_parse_error_to_null', parse],
  ['json_exists_path', exists],
  ...['', '_string', '_int', '_bigint', '_largeint', '_double', '_bool'].map(
    (suffix) => [`json_extract${suffix}`, extract] as const,
  ),
];
