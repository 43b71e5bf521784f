/** The kernels of the functions of arrays, maps and structs. */

import { range } from '#shared/collections';
import { fieldIndex } from '#shared/functions/maps';
import { MAX_MADE_ELEMENTS } from '#shared/functions/nested';
import { MAX_RESULT_LENGTH } from '#shared/functions/text-limits';
import { BIGINT, exactMax, INT, Lane, laneOf, STRING } from '#shared/types';
import { castVector, within64Bits } from './casts.ts';
import {
  type FunctionKernel,
  type KernelCall,
  type KernelTable,
  literalArg,
  produceText,
  textBytes,
} from './kernel-call.ts';
import type { Pointer } from './kernels.ts';
import {
  asEntries,
  entryCounts,
  firstMember,
  haveSameLengths,
  isSmall,
  keepFlagged,
  listEntries,
  type Members,
  packedBytes,
  packMembers,
  shapeOf,
  splitMembers,
  unpackMembers,
} from './members.ts';
import { needleBytes } from './text-functions.ts';
import {
  eitherFlag,
  flagsExcept,
  invertFlags,
  type Selection,
  type Vector,
  vectorOf,
  widthOf,
  withoutIdleMask,
} from './vector.ts';

/** Undefined before any row could pass the limit on results. */
function packed({ call, arena, count }: KernelCall, members: Members, nulls: Pointer): Vector | undefined {
  const bytes = packedBytes(arena, members);
  return bytes > MAX_RESULT_LENGTH ? undefined : packMembers(arena, call.type, members, count, nulls, bytes);
}

function opened({ arena, count, arg }: KernelCall, index: number): Members | undefined {
  return isSmall(arena, arg(index), count) ? unpackMembers(arena, arg(index), count) : undefined;
}

/** The members are the arguments at these positions. */
function made(kernelCall: KernelCall, positions: readonly number[]): Vector | undefined {
  const { arena, count, arg } = kernelCall;
  return packed(kernelCall, asEntries(arena, positions.map(arg), count), 0);
}

const ofArguments: FunctionKernel = (kernelCall) => made(kernelCall, range(kernelCall.call.args.length));

const namedStruct: FunctionKernel = (kernelCall) =>
  made(
    kernelCall,
    range(kernelCall.call.args.length / 2).map((field) => 2 * field + 1),
  );

/** Of keys that may be equal, the definition keeps the last. */
const map: FunctionKernel = (kernelCall) => {
  const keys = range(kernelCall.call.args.length / 2).map((pair) => literalArg(kernelCall, 2 * pair));
  const areDistinct = keys.length === 1 || (!keys.includes(undefined) && new Set(keys).size === keys.length);
  return areDistinct ? ofArguments(kernelCall) : undefined;
};

const size: FunctionKernel = ({ arena, count, arg }) =>
  castVector(arena, '$cast', vectorOf(INT, entryCounts(arena, arg(0), count), arg(0).nulls), BIGINT, count);

/** The place of the second argument among the elements or keys of the first, from 1; else 0. NULL is found too. */
const position: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  const needle = asEntries(arena, [arg(1)], count);
  const bytes = packedBytes(arena, needle);
  if (bytes > MAX_RESULT_LENGTH) return undefined;
  const needles = packMembers(arena, STRING, needle, count, 0, bytes).values;
  const { type, values, nulls } = arg(0);
  const places = vectorOf(BIGINT, arena.allocate(count * 8), nulls);
  arena.kernels.findEntries(values, nulls, needles, count, ...shapeOf(arena, type), places.values);
  return places;
};

const contains: FunctionKernel = (kernelCall) => {
  const { call, arena, count } = kernelCall;
  const places = position(kernelCall);
  return places && castVector(arena, '$cast', places, call.type, count);
};

const elementAt: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg } = kernelCall;
  const { type, values, nulls } = arg(0);
  if (type.kind === 'struct') {
    const key = literalArg(kernelCall, 1);
    if (
      key === undefined ||
      key === null ||
      (laneOf(call.type) === Lane.text && textBytes(kernelCall, arg(0)) > MAX_RESULT_LENGTH)
    )
      return undefined;
    return firstMember(arena, arg(0), count, fieldIndex(type, key));
  }
  const places = type.kind === 'map' ? position(kernelCall) : arg(1);
  if (!places) return undefined;
  const picked = vectorOf(type, arena.allocate(count * widthOf(type)));
  const skipped = eitherFlag(arena, nulls, places.nulls, count);
  arena.kernels.pickEntries(values, skipped, places.values, count, ...shapeOf(arena, type), picked.values);
  if (textBytes(kernelCall, picked) > MAX_RESULT_LENGTH) return undefined;
  return firstMember(arena, picked, count, type.kind === 'map' ? 1 : 0);
};

const mapColumn =
  (column: number): FunctionKernel =>
  (kernelCall) => {
    const members = opened(kernelCall, 0);
    return members && packed(kernelCall, { ...members, columns: [members.columns[column]!] }, kernelCall.arg(0).nulls);
  };

const filter: FunctionKernel = (kernelCall) => {
  const { arena, count, arg } = kernelCall;
  const [members, tests] = [opened(kernelCall, 0), opened(kernelCall, 1)];
  if (!members || !tests || !haveSameLengths(arena, members, tests, count)) return undefined;
  const { values, nulls } = tests.columns[0]!;
  const kept = keepFlagged(arena, members, count, flagsExcept(arena, values, nulls, tests.total));
  return packed(kernelCall, kept, eitherFlag(arena, arg(0).nulls, arg(1).nulls, count));
};

/** Folds the elements as an aggregate would, with each row as a group. It flags in `seen` the rows that have a value. */
type Fold = (kernelCall: KernelCall, elements: Vector, owners: Selection, seen: Pointer) => Vector | undefined;

const folding =
  (fold: Fold): FunctionKernel =>
  (kernelCall) => {
    const { call, arena, count } = kernelCall;
    const members = opened(kernelCall, 0);
    if (!members) return undefined;
    const seen = arena.filled(count, 0);
    const folded = fold(kernelCall, members.columns[0]!, listEntries(arena, members, count).owners, seen);
    return folded && withoutIdleMask(arena, vectorOf(call.type, folded.values, invertFlags(arena, seen, count)), count);
  };

const extreme = (order: number): FunctionKernel =>
  folding(({ arena, count }, { type, lane, values, nulls }, owners, seen) => {
    const states = arena.filled(count * widthOf(type), 0);
    arena.kernels.keepValues(lane, order, values, nulls, owners.rows, owners.count, states, seen);
    return vectorOf(type, states);
  });

/** An overflow is left to the definition, which names the function. */
const sum = folding(({ call, arena, count }, { lane, values, nulls }, owners, seen) => {
  const { kernels } = arena;
  const sums = vectorOf(call.type, arena.filled(count * 16, 0));
  if (lane === Lane.float64)
    return kernels.sumFloat(values, nulls, owners.rows, owners.count, sums.values, seen) ? undefined : sums;
  const most = within64Bits(exactMax(call.type));
  const out = vectorOf(call.type, arena.allocate(count * widthOf(call.type)));
  const declines =
    kernels.sumExact(lane, values, nulls, owners.rows, owners.count, count, sums.values, seen) ||
    kernels.scaleExact(Lane.int128, sums.values, count, -most, most, 1n, out.lane, out.values);
  return declines ? undefined : out;
});

const split: FunctionKernel = (kernelCall) => {
  const { arena, count, arg, scalar } = kernelCall;
  const text = arg(0);
  const mayHaveTooMany = arena.kernels.longestText(text.values, count) >= MAX_MADE_ELEMENTS;
  if (needleBytes(kernelCall, 1) === 0 || mayHaveTooMany || !isSmall(arena, text, count)) return undefined;
  return packed(kernelCall, splitMembers(arena, text, scalar(1)!.values, count), text.nulls);
};

const join: FunctionKernel = (kernelCall) => {
  const { call, arena, count, arg, scalar } = kernelCall;
  const separator = literalArg(kernelCall, 1);
  const members = typeof separator === 'string' && call.args.length === 2 ? opened(kernelCall, 0) : undefined;
  if (!members) return undefined;
  const { values, nulls } = members.columns[0]!;
  const bytes = textBytes(kernelCall, arg(0)) + members.total * Buffer.byteLength(separator as string);
  return produceText(kernelCall, [arg(0)], bytes, (heap, out) =>
    arena.kernels.joinPieces(members.offsets, count, values, nulls, scalar(1)!.values, heap, out),
  );
};

export const NESTED_KERNELS: KernelTable = [
  ['array', ofArguments],
  ['struct', ofArguments],
  ['named_struct', namedStruct],
  ['map', map],
  ['size', size],
  ['array_position', position],
  ['array_contains', contains],
  ['map_contains_key', contains],
  ['element_at', elementAt],
  ['struct_element', elementAt],
  ['map_keys', mapColumn(0)],
  ['map_values', mapColumn(1)],
  ['array_filter', filter],
  ['array_min', extreme(-1)],
  ['array_max', extreme(1)],
  ['array_sum', sum],
  ['split_by_string', split],
  ['array_join', join],
];
