/** The kernels of the functions that hash one text: into a number, a BITMAP or an HLL. */
import { type FunctionKernel, type KernelTable, produce } from './kernel-call.ts';
import { widthOf } from './vector.ts';

const ALGORITHMS = { crc32: 0, murmur32: 1, murmur64: 2 };

const toNumber =
  (algorithm: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    if (call.args.length > 1) return undefined;
    return produce(kernelCall, [arg(0)], (out) =>
      arena.kernels.hashTexts(algorithm, arg(0).values, count, widthOf(call.type), out),
    );
  };

const toBitmap =
  (algorithm: number): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    const hashes = arena.allocate(count * 8);
    arena.kernels.hashTexts(algorithm, arg(0).values, count, 8, hashes);
    return produce(kernelCall, [], (out) => arena.kernels.numbersToBitmaps(hashes, arg(0).nulls, count, true, out));
  };

const toSketch: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  return produce(kernelCall, [], (out) => arena.kernels.textsToSketches(arg(0).values, arg(0).nulls, count, out));
};

export const HASH_KERNELS: KernelTable = [
  ['crc32', toNumber(ALGORITHMS.crc32)],
  ['murmur_hash3_32', toNumber(ALGORITHMS.murmur32)],
  ['murmur_hash3_64', toNumber(ALGORITHMS.murmur64)],
  ['bitmap_hash', toBitmap(ALGORITHMS.murmur32)],
  ['bitmap_hash64', toBitmap(ALGORITHMS.murmur64)],
  ['hll_hash', toSketch],
];
