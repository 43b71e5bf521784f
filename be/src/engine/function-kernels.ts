/** The scalar functions that have a kernel. Each gives NULL for a NULL argument, and may decline with undefined. */
import { plainParts } from '#shared/functions/like';
import { MAX_RESULT_LENGTH } from '#shared/functions/text-limits';
import type { Call } from '#shared/plan/expr';
import { DATE, exactMax, LANE_BYTES, Lane, laneOf, powerOfTen, STRING, scaleOf, type Value } from '#shared/types';
import { castVector, within64Bits } from './casts.ts';
import type { Pointer } from './kernels.ts';
import type { Arena } from './memory.ts';
import { writeValues } from './values.ts';
import { eitherFlag, type Vector, vectorOf, widthOf, withoutIdleMask } from './vector.ts';

export interface KernelCall {
  readonly call: Call;
  readonly arena: Arena;
  readonly count: number;
  /** An argument's value for every row. */
  readonly arg: (index: number) => Vector;
  /** A literal argument as a vector of one row; undefined for any other. */
  readonly scalar: (index: number) => Vector | undefined;
}

type FunctionKernel = (call: KernelCall) => Vector | undefined;

export const ORDERS = { less: 1, equal: 2, greater: 4 } as const;
const OPERATIONS = { add: 0, subtract: 1, multiply: 2, divide: 3 } as const;

function literalArg({ call }: KernelCall, index: number): Value | undefined {
  const arg = call.args[index];
  return arg?.kind === 'literal' ? arg.value : undefined;
}

/** Allocates the result, NULL where an input is, and lets `fill` write it. A truthy return declines. */
function produce(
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

/** As `produce`, for a division: rows that `fill` flags have a zero divisor and become NULL. */
function produceQuotient(
  kernelCall: KernelCall,
  fill: (a: Vector, b: Vector, out: Pointer, zeros: Pointer) => unknown,
): Vector | undefined {
  const { arena, count, arg } = kernelCall;
  const [a, b, zeros] = [arg(0), arg(1), arena.allocate(count)];
  const result = produce(kernelCall, [a, b, { ...b, nulls: zeros }], (out) => fill(a, b, out, zeros));
  return result && withoutIdleMask(arena, result, count);
}

const comparison =
  (accepted: number): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg, scalar } = kernelCall;
    const [a, constant] = [arg(0), scalar(1)];
    const b = constant?.nulls === 0 ? constant : arg(1);
    const step = b === constant ? 0 : LANE_BYTES[b.lane];
    return produce(kernelCall, [a, b], (out) =>
      arena.kernels.compare(a.lane, accepted, a.values, b.values, step, count, out),
    );
  };

const arithmetic =
  (operation: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const { kernels } = arena;
    const [a, b, lane] = [arg(0), arg(1), laneOf(call.type)];
    const isProduct = operation === OPERATIONS.multiply;
    if (isProduct && scaleOf(call.type) !== scaleOf(a.type) + scaleOf(b.type)) return undefined;
    return produce(kernelCall, [a, b], (out) => {
      if (lane === Lane.int32) return kernels.calculateInt32(operation, a.values, b.values, count, out);
      if (lane === Lane.int64) return kernels.calculateInt64(operation, a.values, b.values, count, out);
      if (lane === Lane.float64) return kernels.calculateFloat64(operation, a.values, b.values, count, out, 0);
      if (isProduct) return kernels.multiplyWide(a.lane, a.values, b.lane, b.values, count, out);
      return kernels.calculateInt128(operation, a.values, b.values, count, out);
    });
  };

const division: FunctionKernel = (kernelCall) =>
  produceQuotient(kernelCall, (a, b, out, zeros) => {
    const { call, arena, count } = kernelCall;
    if (call.type.kind === 'double')
      return arena.kernels.calculateFloat64(OPERATIONS.divide, a.values, b.values, count, out, zeros);
    const shift = scaleOf(call.type) - scaleOf(a.type) + scaleOf(b.type);
    if (shift < 0) return true;
    const factor = powerOfTen(shift);
    const most = within64Bits(exactMax(call.type));
    return (
      factor > most ||
      arena.kernels.divideDecimal(
        a.lane,
        a.values,
        b.lane,
        b.values,
        factor,
        most / factor,
        count,
        laneOf(call.type),
        out,
        zeros,
      )
    );
  });

const remainder: FunctionKernel = (kernelCall) =>
  produceQuotient(
    kernelCall,
    (a, b, out, zeros) =>
      a.lane === Lane.float64 ||
      kernelCall.arena.kernels.remainder(a.lane, a.values, b.values, kernelCall.count, out, zeros),
  );

const datePart =
  (shift: number, mask: number): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    const days = castVector(arena, '$cast', arg(0), DATE, count);
    return produce(kernelCall, [days], (out) => arena.kernels.datePart(days.values, count, shift, mask, out));
  };

const textLength =
  (inCharacters: boolean): FunctionKernel =>
  (kernelCall) => {
    const text = kernelCall.arg(0);
    return produce(kernelCall, [text], (out) =>
      kernelCall.arena.kernels.textLengths(text.values, kernelCall.count, inCharacters, out),
    );
  };

function slice(kernelCall: KernelCall, position: Value | undefined, length: Value | undefined): Vector | undefined {
  if (typeof position !== 'bigint' || position < 1n || typeof length !== 'bigint') return undefined;
  const text = kernelCall.arg(0);
  return produce(kernelCall, [text], (out) =>
    kernelCall.arena.kernels.sliceText(text.values, kernelCall.count, Number(position) - 1, Number(length), out),
  );
}

/** The kernel's search can take the text's length times the pattern's. */
const MAX_KERNEL_PATTERN_LENGTH = 1024;

const like: FunctionKernel = (kernelCall) => {
  const { arena, count } = kernelCall;
  const pattern = literalArg(kernelCall, 1);
  const parts = typeof pattern === 'string' && pattern.length <= MAX_KERNEL_PATTERN_LENGTH && plainParts(pattern);
  if (!parts) return undefined;
  const [text, views] = [kernelCall.arg(0), writeValues(arena, STRING, parts).values];
  return produce(kernelCall, [text], (out) =>
    parts.length === 1
      ? arena.kernels.compare(Lane.text, ORDERS.equal, text.values, views, 0, count, out)
      : arena.kernels.matchParts(text.values, count, views, parts.length, out),
  );
};

const concat: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const { kernels } = arena;
  // By halves, so that a byte is copied a few times and not once for every argument after it.
  const joined = (first: number, end: number): Vector | undefined => {
    if (end - first === 1) return arg(first);
    const middle = (first + end) >> 1;
    const a = joined(first, middle);
    const b = a && joined(middle, end);
    if (!a || !b) return undefined;
    const bytes = kernels.totalTextBytes(a.values, 0, count) + kernels.totalTextBytes(b.values, 0, count);
    const mayBeTooLong =
      bytes > MAX_RESULT_LENGTH &&
      kernels.longestText(a.values, count) + kernels.longestText(b.values, count) > MAX_RESULT_LENGTH;
    if (mayBeTooLong) return undefined;
    const heap = arena.allocate(bytes);
    return produce(kernelCall, [a, b], (out) => kernels.concatenate(a.values, b.values, count, heap, out));
  };
  return joined(0, call.args.length);
};

export const FUNCTION_KERNELS: ReadonlyMap<string, FunctionKernel> = new Map<string, FunctionKernel>([
  ['=', comparison(ORDERS.equal)],
  ['!=', comparison(ORDERS.less | ORDERS.greater)],
  ['<', comparison(ORDERS.less)],
  ['<=', comparison(ORDERS.less | ORDERS.equal)],
  ['>', comparison(ORDERS.greater)],
  ['>=', comparison(ORDERS.greater | ORDERS.equal)],
  ['+', arithmetic(OPERATIONS.add)],
  ['-', arithmetic(OPERATIONS.subtract)],
  ['*', arithmetic(OPERATIONS.multiply)],
  ['/', division],
  ['%', remainder],
  ['year', datePart(9, 0x3fff)],
  ['month', datePart(5, 0xf)],
  ['day', datePart(0, 0x1f)],
  ['date', ({ arg }) => arg(0)],
  ['length', textLength(false)],
  ['char_length', textLength(true)],
  [
    'substring',
    (call) => slice(call, literalArg(call, 1), call.call.args.length === 2 ? 2n ** 31n - 1n : literalArg(call, 2)),
  ],
  ['left', (call) => slice(call, 1n, literalArg(call, 1))],
  ['like', like],
  ['concat', concat],
]);
