/** The kernels of arithmetic, rounding and the functions of doubles. */
import { MATHS } from '#shared/functions/maths';
import { exactMax, Lane, laneOf, powerOfTen, scaleOf } from '#shared/types';
import { ROUNDING, roundExact, within64Bits } from './casts.ts';
import {
  type FunctionKernel,
  type KernelCall,
  type KernelTable,
  literalArg,
  produce,
  produceOrNull,
} from './kernel-call.ts';
import type { Pointer } from './kernels.ts';
import { type Vector, widthOf } from './vector.ts';

export const OPERATIONS = { add: 0, subtract: 1, multiply: 2, divide: 3 } as const;
const BIT_OPERATIONS = ['&', '|', '^'];
/** Any more, and the unit is no double. */
const MAX_DIGITS = 300;

/** For a division: rows that `fill` flags have a zero divisor and become NULL. */
function produceQuotient(
  kernelCall: KernelCall,
  fill: (a: Vector, b: Vector, out: Pointer, zeros: Pointer) => unknown,
): Vector | undefined {
  const [a, b] = [kernelCall.arg(0), kernelCall.arg(1)];
  return produceOrNull(kernelCall, [a, b], (out, zeros) => fill(a, b, out, zeros));
}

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
  produceQuotient(kernelCall, (a, b, out, zeros) => {
    const { arena, count } = kernelCall;
    if (a.lane === Lane.float64) return arena.kernels.remainderOfDoubles(a.values, b.values, count, out, zeros);
    return arena.kernels.remainder(a.lane, a.values, b.values, count, out, zeros);
  });

const quotient: FunctionKernel = (kernelCall) =>
  produceQuotient(kernelCall, (a, b, out, zeros) =>
    kernelCall.arena.kernels.quotient(a.lane, a.values, b.values, kernelCall.count, out, zeros),
  );

const negation =
  (onlyNegative: boolean): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    const { lane, values } = arg(0);
    return produce(kernelCall, [arg(0)], (out) => arena.kernels.negate(lane, values, count, onlyNegative, out));
  };

const sign: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  return produce(kernelCall, [arg(0)], (out) => arena.kernels.signs(arg(0).values, count, out));
};

const rounding =
  (mode: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const digits = call.args.length === 1 ? 0 : Number(literalArg(kernelCall, 1) ?? Infinity);
    if (Math.abs(digits) > MAX_DIGITS) return undefined;
    const number = arg(0);
    if (number.lane !== Lane.float64) return roundExact(arena, mode, number, digits, call.type, count);
    const unit = Number(`1e${Math.abs(digits)}`);
    return produce(kernelCall, [number], (out) =>
      arena.kernels.roundDoubles(mode, number.values, count, unit, digits < 0, out),
    );
  };

const bitwise =
  (operation: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const [a, b] = [arg(0), arg(1)];
    return produce(kernelCall, [a, b], (out) =>
      arena.kernels.combineBits(operation, a.values, b.values, count * widthOf(call.type), out),
    );
  };

/** A loop over typed arrays, in JavaScript so that every digit is the definition's. */
const real =
  (compute: (...args: number[]) => number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const inputs = call.args.map((_, index) => arg(index));
    return produceOrNull(kernelCall, inputs, (out, flags) => {
      const [a, b, c] = inputs.map(({ values }) => arena.memory.doubles(values, count));
      if (!a || c) return true;
      const [results, invalid] = [arena.memory.doubles(out, count), arena.memory.slice(flags, count)];
      for (let row = 0; row < count; row++) {
        const result = b ? compute(a[row]! + 0, b[row]! + 0) : compute(a[row]! + 0);
        invalid[row] = Number.isFinite(result) ? 0 : 1;
        results[row] = Number.isFinite(result) ? result + 0 : 0;
      }
      return false;
    });
  };

const toBitmap: FunctionKernel = (kernelCall) => {
  const { lane, values, nulls } = kernelCall.arg(0);
  if (lane !== Lane.int64) return undefined;
  return produce(kernelCall, [], (out) =>
    kernelCall.arena.kernels.numbersToBitmaps(values, nulls, kernelCall.count, false, out),
  );
};

export const NUMBER_KERNELS: KernelTable = [
  ['to_bitmap', toBitmap],
  ['+', arithmetic(OPERATIONS.add)],
  ['-', arithmetic(OPERATIONS.subtract)],
  ['*', arithmetic(OPERATIONS.multiply)],
  ['/', division],
  ['%', remainder],
  ['$div', quotient],
  ['abs', negation(true)],
  ['sign', sign],
  ['negative', negation(false)],
  ['floor', rounding(ROUNDING.down)],
  ['ceil', rounding(ROUNDING.up)],
  ['truncate', rounding(ROUNDING.towardZero)],
  ['round', rounding(ROUNDING.halfAway)],
  ['round_bankers', rounding(ROUNDING.halfToEven)],
  ...BIT_OPERATIONS.map((name, operation) => [name, bitwise(operation)] as const),
  ...MATHS.flatMap(({ names, resolve, ofDoubles }) =>
    ofDoubles && !resolve([], []) ? [[names[0]!, real(ofDoubles)] as const] : [],
  ),
];
