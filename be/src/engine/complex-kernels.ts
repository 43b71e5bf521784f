/** The kernels of arrays, maps, structs, bitmaps and JSON, as TypeScript sees them. */
import type { Pointer } from './kernels.ts';

export interface ComplexKernels {
  countEntries(views: Pointer, nulls: Pointer, count: number, columns: Pointer, width: number, out: Pointer): void;
  lengthsToOffsets(lengths: Pointer, count: number): number;
  findEntries(
    views: Pointer,
    nulls: Pointer,
    needles: Pointer,
    count: number,
    columns: Pointer,
    width: number,
    out: Pointer,
  ): void;
  pickEntries(
    views: Pointer,
    nulls: Pointer,
    places: Pointer,
    count: number,
    columns: Pointer,
    width: number,
    out: Pointer,
  ): void;
  unpackEntries(
    views: Pointer,
    nulls: Pointer,
    offsets: Pointer,
    count: number,
    columns: Pointer,
    width: number,
    heap: Pointer,
  ): void;
  escapedTextBytes(views: Pointer, nulls: Pointer, count: number): number;
  packEntries(offsets: Pointer, count: number, columns: Pointer, width: number, heap: Pointer, out: Pointer): void;
  listEntries(offsets: Pointer, count: number, keepsEmpty: boolean, rows: Pointer, entries: Pointer): number;
  keepEntries(offsets: Pointer, count: number, flags: Pointer, out: Pointer): void;
  splitPieces(
    views: Pointer,
    nulls: Pointer,
    count: number,
    separator: Pointer,
    counts: Pointer,
    pieces: Pointer,
  ): void;
  joinPieces(
    offsets: Pointer,
    count: number,
    pieces: Pointer,
    nulls: Pointer,
    separator: Pointer,
    heap: Pointer,
    out: Pointer,
  ): void;

  numbersToBitmaps(values: Pointer, nulls: Pointer, count: number, isUnsigned: boolean, out: Pointer): void;
  textsToSketches(views: Pointer, nulls: Pointer, count: number, out: Pointer): void;
  bitmapsToPairs(
    views: Pointer,
    nulls: Pointer,
    ids: Pointer,
    count: number,
    groups: Pointer,
    members: Pointer,
  ): number;
  groupMembers(
    groups: Pointer,
    members: Pointer,
    count: number,
    ends: Pointer,
    groupCount: number,
    shortLength: number,
    out: Pointer,
  ): void;
  distinctPairs(sorted: Pointer, ends: Pointer, groupCount: number, groups: Pointer, members: Pointer): number;
  membersToBitmaps(members: Pointer, first: number, ends: Pointer, count: number, heap: Pointer, out: Pointer): number;

  parseJson(views: Pointer, nulls: Pointer, count: number, heap: Pointer, out: Pointer, undecided: Pointer): number;
  followJsonPath(
    views: Pointer,
    nulls: Pointer,
    count: number,
    keys: Pointer,
    indexes: Pointer,
    stepCount: number,
    out: Pointer,
    missing: Pointer,
  ): void;
  jsonToText(views: Pointer, nulls: Pointer, count: number, out: Pointer, undecided: Pointer): number;
}
