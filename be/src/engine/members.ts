/** Arrays, maps and structs as columns of their members, which is how kernels work on them and how Arrow stores them. */
import { sumOf } from '#shared/collections';
import { Lane, memberTypes, type NestedType, type SqlType, STRING } from '#shared/types';
import type { Pointer } from './kernels.ts';
import type { Arena } from './memory.ts';
import {
  allRows,
  gather,
  type Selection,
  selectFlagged,
  type Vector,
  vectorOf,
  widthOf,
  withoutIdleMask,
} from './vector.ts';

/** The entries of a batch of values. An entry is an element, a key with its value, or all the fields of a struct. */
export interface Members {
  /** Each row's first entry, and then `total`. */
  readonly offsets: Pointer;
  readonly total: number;
  /** With a row for each entry. */
  readonly columns: readonly Vector[];
}

/** Up to here a batch is unpacked for a function. Unpacked, it may take 17 times its bytes. */
const MAX_OPENED_BYTES = 2 * 1024 * 1024;

export const isSmall = ({ kernels }: Arena, { values, nulls }: Vector, count: number): boolean =>
  kernels.totalTextBytes(values, nulls, count) <= MAX_OPENED_BYTES;

const describe = (arena: Arena, columns: readonly Vector[]): Pointer =>
  arena.copyInInts(columns.flatMap(({ lane, values, nulls }) => [lane, values, nulls]));

/** What a kernel needs to step over the entries of a type. */
export function shapeOf(arena: Arena, type: SqlType): [columns: Pointer, width: number] {
  const columns = memberTypes(type as NestedType).map((member) => vectorOf(member, 0));
  return [describe(arena, columns), columns.length];
}

/** Each row is one entry. */
export const asEntries = (arena: Arena, columns: readonly Vector[], count: number): Members => ({
  offsets: allRows(arena, count + 1).rows,
  total: count,
  columns,
});

/** As 32-bit numbers, with room for one more. A NULL has no entries. */
export function entryCounts(arena: Arena, { type, values, nulls }: Vector, count: number): Pointer {
  const counts = arena.allocate((count + 1) * 4);
  arena.kernels.countEntries(values, nulls, count, ...shapeOf(arena, type), counts);
  return counts;
}

function unpackInto(
  arena: Arena,
  vector: Vector,
  count: number,
  { offsets, total }: Omit<Members, 'columns'>,
  only?: number,
): Vector[] {
  const { type, values, nulls } = vector;
  const columns = memberTypes(type as NestedType).map((member, index) =>
    index === (only ?? index)
      ? vectorOf(member, arena.filled(total * widthOf(member), 0), arena.filled(total, 0))
      : vectorOf(member, 0),
  );
  const hasText = columns.some((column) => column.values && column.lane === Lane.text);
  const heap = hasText ? arena.allocate(arena.kernels.totalTextBytes(values, nulls, count)) : 0;
  arena.kernels.unpackEntries(values, nulls, offsets, count, describe(arena, columns), columns.length, heap);
  return columns.map((column) => withoutIdleMask(arena, column, total));
}

/** A NULL struct has an entry of NULLs, and any other NULL has none. */
export function unpackMembers(arena: Arena, vector: Vector, count: number): Members {
  const isStruct = vector.type.kind === 'struct';
  const offsets = isStruct ? allRows(arena, count + 1).rows : entryCounts(arena, vector, count);
  const total = isStruct ? count : arena.kernels.lengthsToOffsets(offsets, count);
  return { offsets, total, columns: unpackInto(arena, vector, count, { offsets, total }) };
}

/** One column of each row's first entry; NULL for a row that has none. */
export const firstMember = (arena: Arena, vector: Vector, count: number, column: number): Vector =>
  unpackInto(arena, vector, count, asEntries(arena, [], count), column)[column]!;

/** At least the bytes that `packMembers` makes. */
export const packedBytes = ({ kernels }: Arena, { total, columns }: Members): number =>
  sumOf(columns, ({ type, lane, values, nulls }) =>
    lane === Lane.text ? 2 * total + kernels.escapedTextBytes(values, nulls, total) : total * (1 + widthOf(type)),
  );

export function packMembers(
  arena: Arena,
  type: SqlType,
  members: Members,
  count: number,
  nulls: Pointer,
  bytes = packedBytes(arena, members),
): Vector {
  const { offsets, columns } = members;
  const out = arena.allocate(count * widthOf(type));
  arena.kernels.packEntries(offsets, count, describe(arena, columns), columns.length, arena.allocate(bytes), out);
  return vectorOf(type, out, nulls);
}

/** The row of each entry, and the entry. With `keepsEmpty`, a row without entries is listed once, with entry -1. */
export function listEntries(
  arena: Arena,
  { offsets, total }: Members,
  count: number,
  keepsEmpty = false,
): { owners: Selection; entries: Selection } {
  const [rows, entries] = [arena.allocate((total + count) * 4), arena.allocate((total + count) * 4)];
  const listed = arena.kernels.listEntries(offsets, count, keepsEmpty, rows, entries);
  return { owners: { rows, count: listed }, entries: { rows: entries, count: listed } };
}

export function keepFlagged(
  arena: Arena,
  { offsets, total, columns }: Members,
  count: number,
  flags: Pointer,
): Members {
  const [kept, keptOffsets] = [selectFlagged(arena, flags, total), arena.allocate((count + 1) * 4)];
  arena.kernels.keepEntries(offsets, count, flags, keptOffsets);
  return { offsets: keptOffsets, total: kept.count, columns: columns.map((column) => gather(arena, column, kept)) };
}

/** Whether each row has as many entries in both. */
export const haveSameLengths = ({ memory }: Arena, a: Members, b: Members, count: number): boolean =>
  Buffer.compare(memory.slice(a.offsets, (count + 1) * 4), memory.slice(b.offsets, (count + 1) * 4)) === 0;

/** The pieces of each text. `separator` is one view, and is not empty. */
export function splitMembers(arena: Arena, { values, nulls }: Vector, separator: Pointer, count: number): Members {
  const { kernels } = arena;
  const offsets = arena.allocate((count + 1) * 4);
  kernels.splitPieces(values, nulls, count, separator, offsets, 0);
  const total = kernels.lengthsToOffsets(offsets, count);
  const pieces = vectorOf(STRING, arena.allocate(total * widthOf(STRING)));
  kernels.splitPieces(values, nulls, count, separator, 0, pieces.values);
  return { offsets, total, columns: [pieces] };
}
