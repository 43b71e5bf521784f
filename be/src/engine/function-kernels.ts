/** The table of the scalar functions that have a kernel, and the kernels of those that compare values of any type. */
import { LANE_BYTES } from '#shared/types';
import { DATE_KERNELS } from './date-functions.ts';
import { HASH_KERNELS } from './hash-functions.ts';
import { JSON_KERNELS } from './json-functions.ts';
import { type FunctionKernel, type KernelCall, ORDERS, produce } from './kernel-call.ts';
import type { Pointer } from './kernels.ts';
import { NESTED_KERNELS } from './nested-functions.ts';
import { NUMBER_KERNELS } from './number-functions.ts';
import { REGEXP_KERNELS } from './regexp-functions.ts';
import { packRows } from './row-keys.ts';
import { TEXT_KERNELS } from './text-functions.ts';
import { bothFlags, eitherFlag, flagsExcept, type Vector, vectorOf, withoutIdleMask } from './vector.ts';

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

/** The rows whose two arguments are equal, and not NULL. */
function flagEqualRows({ arena, count, arg }: KernelCall): Pointer {
  const [a, b, flags] = [arg(0), arg(1), arena.allocate(count)];
  arena.kernels.compare(a.lane, ORDERS.equal, a.values, b.values, LANE_BYTES[b.lane], count, flags);
  return flagsExcept(arena, flags, eitherFlag(arena, a.nulls, b.nulls, count), count);
}

const nullSafeEquality: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const bothNull = arg(0).nulls && arg(1).nulls && bothFlags(arena, arg(0).nulls, arg(1).nulls, count);
  return vectorOf(call.type, eitherFlag(arena, flagEqualRows(kernelCall), bothNull, count));
};

const nullIf: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const nulls = eitherFlag(arena, arg(0).nulls, flagEqualRows(kernelCall), count);
  return withoutIdleMask(arena, vectorOf(call.type, arg(0).values, nulls), count);
};

const extreme =
  (order: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const pick = (a: Vector, b: Vector): Vector =>
      produce(kernelCall, [a, b], (out) => arena.kernels.pickOfPairs(a.lane, order, a.values, b.values, count, out))!;
    return call.args.map((_, index) => arg(index)).reduce(pick);
  };

const rowKey: FunctionKernel = ({ call, arena, count, arg }) =>
  packRows(
    arena,
    call.args.map((_, index) => arg(index)),
    count,
  );

export const FUNCTION_KERNELS: ReadonlyMap<string, FunctionKernel> = new Map<string, FunctionKernel>([
  ['=', comparison(ORDERS.equal)],
  ['!=', comparison(ORDERS.less | ORDERS.greater)],
  ['<', comparison(ORDERS.less)],
  ['<=', comparison(ORDERS.less | ORDERS.equal)],
  ['>', comparison(ORDERS.greater)],
  ['>=', comparison(ORDERS.greater | ORDERS.equal)],
  ['<=>', nullSafeEquality],
  ['nullif', nullIf],
  ['greatest', extreme(1)],
  ['least', extreme(-1)],
  ['$row_key', rowKey],
  ...NUMBER_KERNELS,
  ...DATE_KERNELS,
  ...TEXT_KERNELS,
  ...HASH_KERNELS,
  ...REGEXP_KERNELS,
  ...NESTED_KERNELS,
  ...JSON_KERNELS,
]);
