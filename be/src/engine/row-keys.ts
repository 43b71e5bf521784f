/** Several columns as one of byte strings, in the layout of `$row_key`, and back. */
import { sumOf } from '#shared/collections';
import { LANE_BYTES, Lane, type SqlType, VARBINARY } from '#shared/types';
import type { Pointer } from './kernels.ts';
import type { Arena } from './memory.ts';
import { eitherFlag, type Vector, vectorOf, widthOf } from './vector.ts';

const layoutOf = (arena: Arena, columns: readonly Vector[]): Pointer =>
  arena.copyInInts(columns.flatMap(({ lane, values }) => [lane, values]));

/** NULL where any column is. */
export function packRows(arena: Arena, columns: readonly Vector[], count: number): Vector {
  const bytes = sumOf(columns, ({ lane, values }) =>
    lane === Lane.text ? count * 4 + arena.kernels.totalTextBytes(values, 0, count) : count * LANE_BYTES[lane],
  );
  const [heap, out] = [arena.allocate(bytes), arena.allocate(count * 16)];
  arena.kernels.packRows(layoutOf(arena, columns), columns.length, count, heap, out);
  return vectorOf(
    VARBINARY,
    out,
    columns.reduce((nulls, column) => eitherFlag(arena, nulls, column.nulls, count), 0),
  );
}

export function unpackRows(
  arena: Arena,
  { values, nulls }: Vector,
  types: readonly SqlType[],
  count: number,
): Vector[] {
  const columns = types.map((type) => vectorOf(type, arena.filled(count * widthOf(type), 0), nulls));
  arena.kernels.unpackRows(values, nulls, count, layoutOf(arena, columns), columns.length);
  return columns;
}
