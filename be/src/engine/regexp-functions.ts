/** The kernels of regular expressions, for a literal pattern and text of ordinary length. */
import type { Call } from '#shared/plan/expr';
import {
  type FunctionKernel,
  type KernelCall,
  type KernelTable,
  literalArg,
  produce,
  produceOrNull,
  produceText,
  textBytes,
} from './kernel-call.ts';
import type { Pointer } from './kernels.ts';
import { MAX_GROUP, type RegExpProgram, regExpProgram } from './regexp-program.ts';

/** The kernel cannot be stopped within one attempt at a match. */
const MAX_TEXT_BYTES = 8192;
/** The groups' offsets and the stack, as the kernel lays them out. */
const FIXED_WORK_BYTES = 80 + 8 * 8192;
const MAX_REPLACEMENT_LENGTH = 256;
const EVERY_MATCH = 2 ** 31 - 1;

const programs = new WeakMap<Call, RegExpProgram | undefined>();

interface Search {
  readonly program: Pointer;
  readonly work: Pointer;
  /** The last group that the pattern has and the kernel keeps. */
  readonly lastGroup: number;
}

/** It cannot change whether there is a match, and would have the search try every offset. */
const LEADING_ANYTHING = /^\.\*(?![*+?{]|\(\?)/;

function prepare(kernelCall: KernelCall, isTest = false): Search | undefined {
  const { call, arena, count, arg } = kernelCall;
  const pattern = literalArg(kernelCall, 1);
  if (typeof pattern !== 'string') return undefined;
  if (!programs.has(call)) programs.set(call, regExpProgram(isTest ? pattern.replace(LEADING_ANYTHING, '') : pattern));
  const [compiled, longest] = [programs.get(call), arena.kernels.longestText(arg(0).values, count)];
  if (!compiled || longest > MAX_TEXT_BYTES) return undefined;
  const work = arena.allocate(FIXED_WORK_BYTES + (longest + 1) * 8);
  arena.memory.fill(work + FIXED_WORK_BYTES, (longest + 1) * 8, 0);
  return { program: arena.copyInInts(compiled.words), work, lastGroup: Math.min(compiled.groupCount, MAX_GROUP) };
}

const test: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  const search = prepare(kernelCall, true);
  if (!search) return undefined;
  return produce(kernelCall, [arg(0)], (out) =>
    arena.kernels.testRegExp(search.program, search.work, arg(0).values, count, out),
  );
};

const extract =
  (isNullIfMissing: boolean): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    const [search, group] = [prepare(kernelCall), literalArg(kernelCall, 2)];
    if (!search || typeof group !== 'bigint' || group < 0n || group > search.lastGroup) return undefined;
    return (isNullIfMissing ? produceOrNull : produce)(kernelCall, [arg(0)], (out, missing = arena.allocate(count)) =>
      arena.kernels.extractRegExp(search.program, search.work, arg(0).values, count, Number(group), out, missing),
    );
  };

const replace =
  (most: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg, scalar } = kernelCall;
    const [search, replacement] = [prepare(kernelCall), literalArg(kernelCall, 2)];
    if (!search || call.args.length > 3 || typeof replacement !== 'string') return undefined;
    if (replacement.length > MAX_REPLACEMENT_LENGTH || new RegExp(`\\\\(?![0-${search.lastGroup}])`).test(replacement))
      return undefined;
    // A guess. The kernel declines if it runs out of room.
    const room = 3 * (textBytes(kernelCall, arg(0)) + count * replacement.length);
    const { program, work } = search;
    return produceText(kernelCall, [arg(0)], room, (heap, out) =>
      arena.kernels.replaceRegExp(program, work, arg(0).values, count, scalar(2)!.values, most, heap, room, out),
    );
  };

export const REGEXP_KERNELS: KernelTable = [
  ['regexp', test],
  ['regexp_extract', extract(false)],
  ['regexp_extract_or_null', extract(true)],
  ['regexp_replace', replace(EVERY_MATCH)],
  ['regexp_replace_one', replace(1)],
];
