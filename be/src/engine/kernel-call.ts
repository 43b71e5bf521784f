/** What the kernel of a scalar function is given, and how it makes its result. */
import { MAX_RESULT_LENGTH } from '#shared/functions/text-limits';
import type { Call } from '#shared/plan/expr';
import type { Value } from '#shared/types';
import type { Pointer } from './kernels.ts';
import type { Arena } from './memory.ts';
import { eitherFlag, type Vector, vectorOf, widthOf, withoutIdleMask } from './vector.ts';

export interface KernelCall {
  readonly call: Call;
  readonly arena: Arena;
  readonly count: number;
  /** An argument's value for every row. */
  readonly arg: (index: number) => Vector;
  /** A literal argument as a vector of one row; undefined for any other. */
  readonly scalar: (index: number) => Vector | undefined;
  /** Runs the function's definition, with this in place of its first argument. */
  readonly byDefinition: (first: Vector) => Vector;
}

/** It declines with undefined, and the function's definition then takes the batch. */
export type FunctionKernel = (call: KernelCall) => Vector | undefined;
export type KernelTable = readonly (readonly [name: string, kernel: FunctionKernel])[];

export const ORDERS = { less: 1, equal: 2, greater: 4 } as const;

export function literalArg({ call }: KernelCall, index: number): Value | undefined {
  const arg = call.args[index];
  return arg?.kind === 'literal' ? arg.value : undefined;
}

/** Allocates the result, NULL where an input is, and lets `fill` write it. A truthy return declines. */
export function produce(
  { call, arena, count }: KernelCall,
  inputs: readonly Vector[],
  fill: (out: Pointer) => unknown,
): Vector | undefined {
  const out = arena.allocate(count * widthOf(call.type));
  if (fill(out)) return undefined;
  return vectorOf(
    call.type,
    out,
    inputs.reduce((nulls, input) => eitherFlag(arena, nulls, input.nulls, count), 0),
  );
}

/** As `produce`, where the rows that `fill` flags become NULL too. */
export function produceOrNull(
  kernelCall: KernelCall,
  inputs: readonly Vector[],
  fill: (out: Pointer, flags: Pointer) => unknown,
): Vector | undefined {
  const { arena, count, call } = kernelCall;
  const flags = arena.allocate(count);
  const result = produce(kernelCall, [...inputs, vectorOf(call.type, 0, flags)], (out) => fill(out, flags));
  return result && withoutIdleMask(arena, result, count);
}

/** As `produce`, for text of at most `bytes` in all. It declines before any row could pass the limit on results. */
export function produceText(
  kernelCall: KernelCall,
  inputs: readonly Vector[],
  bytes: number,
  fill: (heap: Pointer, out: Pointer) => unknown,
): Vector | undefined {
  if (bytes > MAX_RESULT_LENGTH) return undefined;
  const heap = kernelCall.arena.allocate(bytes);
  return produce(kernelCall, inputs, (out) => fill(heap, out));
}

export const textBytes = ({ arena, count }: KernelCall, text: Vector): number =>
  arena.kernels.totalTextBytes(text.values, 0, count);
