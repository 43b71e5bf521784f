/** The kernels of the functions of text. */
import { plainParts } from '#shared/functions/like';
import { MAX_RESULT_LENGTH } from '#shared/functions/text-limits';
import { Lane, STRING } from '#shared/types';
import {
  type FunctionKernel,
  type KernelCall,
  type KernelTable,
  literalArg,
  ORDERS,
  produce,
  produceOrNull,
  produceText,
  textBytes,
} from './kernel-call.ts';
import { writeValues } from './values.ts';
import { bothFlags, type Vector, vectorOf } from './vector.ts';

const MD5_HEX_BYTES = 32;
/** `concat_ws` copies its first argument once for each of the others. */
const MAX_JOINED_ARGS = 16;

const textLength =
  (inCharacters: boolean): FunctionKernel =>
  (kernelCall) => {
    const text = kernelCall.arg(0);
    return produce(kernelCall, [text], (out) =>
      kernelCall.arena.kernels.textLengths(text.values, kernelCall.count, inCharacters, out),
    );
  };

const substring: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const inputs = call.args.map((_, index) => arg(index));
  return produce(kernelCall, inputs, (out) =>
    arena.kernels.substrings(arg(0).values, arg(1).values, inputs[2]?.values ?? 0, count, out),
  );
};

const left: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  const ones = arena.allocate(count * 4);
  arena.memory.ints(ones, count).fill(1);
  return produce(kernelCall, [arg(0), arg(1)], (out) =>
    arena.kernels.substrings(arg(0).values, ones, arg(1).values, count, out),
  );
};

/** A literal that is at least 1, or undefined. */
function positiveArg(kernelCall: KernelCall, index: number): number | undefined {
  const value = literalArg(kernelCall, index);
  return typeof value === 'bigint' && value > 0n ? Number(value) : undefined;
}

const right: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  const kept = positiveArg(kernelCall, 1);
  if (!kept) return undefined;
  return produce(kernelCall, [arg(0)], (out) => arena.kernels.lastCharacters(arg(0).values, count, kept, out));
};

/** The kernel's search can take the text's length times the pattern's. */
const MAX_KERNEL_PATTERN_LENGTH = 1024;

const MAX_WILDCARD_TEXT_BYTES = 64 * 1024;

const likeWithWildcards: FunctionKernel = (kernelCall) => {
  const { arena, count, arg, scalar } = kernelCall;
  if (arena.kernels.longestText(arg(0).values, count) > MAX_WILDCARD_TEXT_BYTES) return undefined;
  return produce(kernelCall, [arg(0)], (out) =>
    arena.kernels.matchWildcards(arg(0).values, count, scalar(1)!.values, out),
  );
};

const like: FunctionKernel = (kernelCall) => {
  const { arena, count } = kernelCall;
  const pattern = literalArg(kernelCall, 1);
  if (typeof pattern !== 'string' || pattern.length > MAX_KERNEL_PATTERN_LENGTH) return undefined;
  const parts = plainParts(pattern);
  if (!parts) return pattern.includes('\\') ? undefined : likeWithWildcards(kernelCall);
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

const concatWithSeparator: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  if (call.args.length < 3 || call.args.length > MAX_JOINED_ARGS) return undefined;
  const separator = arg(0);
  let joined = arg(1);
  for (let index = 2; index < call.args.length; index++) {
    const [a, b] = [joined, arg(index)];
    const bytes = textBytes(kernelCall, separator) + textBytes(kernelCall, a) + textBytes(kernelCall, b);
    const next = produceText(kernelCall, [], bytes, (heap, out) =>
      arena.kernels.joinPresent(separator.values, a.values, a.nulls, b.values, b.nulls, count, heap, out),
    );
    if (!next) return undefined;
    joined = vectorOf(call.type, next.values, a.nulls && b.nulls && bothFlags(arena, a.nulls, b.nulls, count));
  }
  return vectorOf(call.type, joined.values, separator.nulls);
};

const changeCase =
  (toUpper: boolean): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    return produceText(kernelCall, [arg(0)], textBytes(kernelCall, arg(0)), (heap, out) =>
      arena.kernels.changeCase(arg(0).values, count, toUpper, heap, out),
    );
  };

const reverse: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  return produceText(kernelCall, [arg(0)], textBytes(kernelCall, arg(0)), (heap, out) =>
    arena.kernels.reverseText(arg(0).values, count, heap, out),
  );
};

const trim =
  (atStart: boolean, atEnd: boolean): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    if (call.args.length > 1) return undefined;
    return produce(kernelCall, [arg(0)], (out) => arena.kernels.trimSpaces(arg(0).values, count, atStart, atEnd, out));
  };

const pad =
  (atStart: boolean): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    const [width, filler] = [positiveArg(kernelCall, 1), literalArg(kernelCall, 2)];
    if (!width || typeof filler !== 'string' || Buffer.byteLength(filler) !== 1) return undefined;
    return produceText(kernelCall, [arg(0)], textBytes(kernelCall, arg(0)) + count * width, (heap, out) =>
      arena.kernels.padText(arg(0).values, count, width, filler.charCodeAt(0), atStart, heap, out),
    );
  };

const affixTest =
  (atEnd: boolean): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg } = kernelCall;
    return produce(kernelCall, [arg(0), arg(1)], (out) =>
      arena.kernels.hasAffix(arg(0).values, arg(1).values, count, atEnd, out),
    );
  };

const locate =
  (textIndex: number): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count, arg } = kernelCall;
    const [text, needle] = [arg(textIndex), arg(1 - textIndex)];
    if (call.args.length > 2 || arena.kernels.longestText(needle.values, count) > MAX_KERNEL_PATTERN_LENGTH)
      return undefined;
    return produce(kernelCall, [text, needle], (out) =>
      arena.kernels.locateText(text.values, needle.values, count, out),
    );
  };

/** The bytes of a literal that the kernels can search for, or 0. */
export function needleBytes(kernelCall: KernelCall, index: number): number {
  const needle = literalArg(kernelCall, index);
  return typeof needle === 'string' && needle.length <= MAX_KERNEL_PATTERN_LENGTH ? Buffer.byteLength(needle) : 0;
}

const replace: FunctionKernel = (kernelCall) => {
  const { arena, count, arg, scalar } = kernelCall;
  const [fromBytes, to] = [needleBytes(kernelCall, 1), literalArg(kernelCall, 2)];
  if (fromBytes === 0 || typeof to !== 'string') return undefined;
  const bytes = Math.ceil(textBytes(kernelCall, arg(0)) * Math.max(1, Buffer.byteLength(to) / fromBytes));
  return produceText(kernelCall, [arg(0)], bytes, (heap, out) =>
    arena.kernels.replaceText(arg(0).values, count, scalar(1)!.values, scalar(2)!.values, heap, out),
  );
};

const split =
  (keepsEarlierParts: boolean): FunctionKernel =>
  (kernelCall) => {
    const { arena, count, arg, scalar } = kernelCall;
    const part = positiveArg(kernelCall, 2);
    if (!part || needleBytes(kernelCall, 1) === 0) return undefined;
    return (keepsEarlierParts ? produce : produceOrNull)(kernelCall, [arg(0)], (out, missing = 0) =>
      arena.kernels.splitText(arg(0).values, count, scalar(1)!.values, part, out, missing),
    );
  };

const md5: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  return produceText(kernelCall, [arg(0)], count * MD5_HEX_BYTES, (heap, out) =>
    arena.kernels.md5(arg(0).values, count, heap, out),
  );
};

export const TEXT_KERNELS: KernelTable = [
  ['length', textLength(false)],
  ['char_length', textLength(true)],
  ['substring', substring],
  ['left', left],
  ['right', right],
  ['like', like],
  ['concat', concat],
  ['concat_ws', concatWithSeparator],
  ['lower', changeCase(false)],
  ['upper', changeCase(true)],
  ['reverse', reverse],
  ['trim', trim(true, true)],
  ['ltrim', trim(true, false)],
  ['rtrim', trim(false, true)],
  ['lpad', pad(true)],
  ['rpad', pad(false)],
  ['starts_with', affixTest(false)],
  ['ends_with', affixTest(true)],
  ['instr', locate(0)],
  ['locate', locate(1)],
  ['replace', replace],
  ['split_part', split(false)],
  ['substring_index', split(true)],
  ['md5', md5],
];
