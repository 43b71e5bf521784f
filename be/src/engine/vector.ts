/** Columns of values in the kernels' memory, and the operations that every operator needs on them. */
import { getOrCreate } from '#shared/collections';
import { LANE_BYTES, Lane, laneOf, type SqlType } from '#shared/types';
import type { Pointer } from './kernels.ts';
import type { Arena } from './memory.ts';

/** Large enough that JavaScript's share per batch vanishes, small enough for a batch to stay in the L2 cache. */
export const BATCH_ROWS = 8192;

/** The row count is kept by whoever holds the vector. The slot of a NULL holds some valid value of the lane. */
export interface Vector {
  readonly type: SqlType;
  readonly lane: Lane;
  readonly values: Pointer;
  /** One byte per row, 1 for NULL; or 0 when no row is NULL. */
  readonly nulls: Pointer;
  /** Set for text that was stored by dictionary. Whoever can work on the codes should leave `values` alone. */
  readonly coding?: Coding;
}

export interface Coding {
  readonly dictionary: Dictionary;
  /** 32 bits a row. A NULL has the code of a NULL entry. */
  readonly codes: Pointer;
}

/** The distinct values of a stored column, and what has been worked out from them. */
export class Dictionary {
  readonly entries: Vector;
  readonly size: number;
  readonly #arena: Arena;
  /** False for one that a join has made. Frames keep the coding of stored text only. */
  readonly isStored: boolean;
  readonly #derived = new Map<object, Vector | undefined>();

  constructor(arena: Arena, entries: Vector, size: number, isStored = true) {
    this.isStored = isStored;
    this.#arena = arena;
    this.entries = entries;
    this.size = size;
  }

  /** A value for each entry, computed when `key` is first asked for. */
  derive(key: object, compute: (arena: Arena) => Vector | undefined): Vector | undefined {
    return getOrCreate(this.#derived, key, () => compute(this.#arena));
  }
}

/** Looks its values up only if somebody asks for them, which may allocate. */
export class CodedVector implements Vector {
  readonly type: SqlType;
  readonly lane = Lane.text;
  readonly nulls: Pointer;
  readonly coding: Coding;
  readonly #arena: Arena;
  readonly #count: number;
  #values: Pointer = 0;

  constructor(arena: Arena, type: SqlType, coding: Coding, nulls: Pointer, count: number) {
    this.#arena = arena;
    this.type = type;
    this.coding = coding;
    this.nulls = nulls;
    this.#count = count;
  }

  /** The batch of rows that starts at `start`. */
  from(start: number): CodedVector {
    const coding = { dictionary: this.coding.dictionary, codes: this.coding.codes + start * 4 };
    const count = Math.min(BATCH_ROWS, this.#count - start);
    return new CodedVector(this.#arena, this.type, coding, this.nulls && this.nulls + start, count);
  }

  get values(): Pointer {
    const { dictionary, codes } = this.coding;
    this.#values ||= gatherValues(this.#arena, 16, dictionary.entries.values, { rows: codes, count: this.#count });
    return this.#values;
  }
}

/** Some rows of a batch, in order. */
export interface Selection {
  readonly rows: Pointer;
  readonly count: number;
}

export function vectorOf(type: SqlType, values: Pointer, nulls: Pointer = 0): Vector {
  return { type, lane: laneOf(type), values, nulls };
}

export const widthOf = (type: SqlType): number => LANE_BYTES[laneOf(type)];

export function nullVector(arena: Arena, type: SqlType, count: number): Vector {
  return vectorOf(type, arena.filled(count * widthOf(type), 0), arena.filled(count, 1));
}

export function sliceVector(vector: Vector, start: number): Vector {
  return vector instanceof CodedVector
    ? vector.from(start)
    : vectorOf(vector.type, vector.values + start * LANE_BYTES[vector.lane], vector.nulls && vector.nulls + start);
}

export function gatherValues(arena: Arena, width: number, values: Pointer, { rows, count }: Selection): Pointer {
  const out = arena.allocate(count * width);
  arena.kernels.gather(width, values, rows, count, out);
  return out;
}

export function gather(arena: Arena, vector: Vector, selection: Selection): Vector {
  const { type, lane, coding } = vector;
  const nulls = vector.nulls && gatherValues(arena, 1, vector.nulls, selection);
  if (!coding) return vectorOf(type, gatherValues(arena, LANE_BYTES[lane], vector.values, selection), nulls);
  const codes = gatherValues(arena, 4, coding.codes, selection);
  return new CodedVector(arena, type, { dictionary: coding.dictionary, codes }, nulls, selection.count);
}

/** As `gather`, where row -1 gives NULL. */
export function gatherPadded(arena: Arena, vector: Vector, { rows, count }: Selection): Vector {
  const width = LANE_BYTES[vector.lane];
  const out = vectorOf(vector.type, arena.allocate(count * width), arena.allocate(count));
  arena.kernels.gatherPadded(width, vector.values, vector.nulls, rows, count, out.values, out.nulls);
  return out;
}

/** Writes `source` to the selected rows of `target`, which must have a null mask. */
export function scatter(arena: Arena, source: Vector, { rows, count }: Selection, target: Vector): void {
  arena.kernels.scatter(LANE_BYTES[target.lane], source.values, rows, count, target.values);
  arena.kernels.scatter(1, source.nulls || arena.filled(count, 0), rows, count, target.nulls);
}

/** The values of `a` in the flagged rows, and of `b` in the others. */
export function blend(arena: Arena, type: SqlType, flags: Pointer, a: Vector, b: Vector, count: number): Vector {
  const pick = (width: number, first: Pointer, second: Pointer): Pointer => {
    const out = arena.allocate(count * width);
    arena.kernels.blend(width, flags, first, second, count, out);
    return out;
  };
  const nulls = (a.nulls || b.nulls) && pick(1, a.nulls || arena.filled(count, 0), b.nulls || arena.filled(count, 0));
  return withoutIdleMask(arena, vectorOf(type, pick(widthOf(type), a.values, b.values), nulls), count);
}

/** The same vector, without its null mask if that flags nothing: kernels are faster then. */
export function withoutIdleMask(arena: Arena, vector: Vector, count: number): Vector {
  return vector.nulls && arena.kernels.countFlags(vector.nulls, count) === 0
    ? vectorOf(vector.type, vector.values)
    : vector;
}

export function allRows(arena: Arena, count: number): Selection {
  const rows = arena.allocate(count * 4);
  arena.kernels.sequence(0, count, rows);
  return { rows, count };
}

export function selectFlagged(arena: Arena, flags: Pointer, count: number, wanted: 0 | 1 = 1): Selection {
  const rows = arena.allocate(count * 4);
  return { rows, count: arena.kernels.selectFlagged(flags, wanted, count, rows) };
}

/** The rows of the original that `inner`, a selection from `outer`'s result, stands for. */
export function composeSelections(arena: Arena, outer: Selection, inner: Selection): Selection {
  return { rows: gatherValues(arena, 4, outer.rows, inner), count: inner.count };
}

/** Cuts a long selection into batches. */
export function* chunksOf({ rows, count }: Selection, chunkRows = BATCH_ROWS): Generator<Selection> {
  for (let start = 0; start < count; start += chunkRows)
    yield { rows: rows + start * 4, count: Math.min(chunkRows, count - start) };
}

/** a OR b, where 0 stands for no flags. */
export function eitherFlag(arena: Arena, a: Pointer, b: Pointer, count: number): Pointer {
  if (a === 0 || b === 0) return a || b;
  const out = arena.allocate(count);
  arena.kernels.orFlags(a, b, count, out);
  return out;
}

export function bothFlags(arena: Arena, a: Pointer, b: Pointer, count: number): Pointer {
  const out = arena.allocate(count);
  arena.kernels.andFlags(a, b, count, out);
  return out;
}

/** a AND NOT b, where 0 stands for no flags. */
export function flagsExcept(arena: Arena, a: Pointer, b: Pointer, count: number): Pointer {
  if (a === 0 || b === 0) return a;
  const out = arena.allocate(count);
  arena.kernels.clearFlags(a, b, count, out);
  return out;
}

export function invertFlags(arena: Arena, flags: Pointer, count: number): Pointer {
  const out = arena.allocate(count);
  arena.kernels.invertFlags(flags, count, out);
  return out;
}

/** The rows of each destination that has any. */
export function splitByDestination(
  arena: Arena,
  destinations: Pointer,
  count: number,
  destinationCount: number,
): [number, Selection][] {
  const [rows, ends] = [arena.allocate(count * 4), arena.allocate(destinationCount * 16)];
  arena.kernels.splitRows(destinations, count, destinationCount, rows, ends);
  const parts: [number, Selection][] = [];
  let start = 0;
  arena.memory.ints(ends, destinationCount).forEach((end, destination) => {
    if (end > start) parts.push([destination, { rows: rows + start * 4, count: end - start }]);
    start = end;
  });
  return parts;
}
