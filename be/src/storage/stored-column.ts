/** Reads one column of a block from its file: all rows, or only what the selected ones need. */
import type { ColumnLayout } from '#shared/arrow/messages';
import { isNested, LANE_BYTES, Lane, laneOf, type SqlType } from '#shared/types';
import { decodeColumn } from '../engine/arrow-codec.ts';
import type { Pointer } from '../engine/kernels.ts';
import type { Arena } from '../engine/memory.ts';
import { gather, type Selection, type Vector, vectorOf, withoutIdleMask } from '../engine/vector.ts';

export interface ByteSource {
  fetch(arena: Arena, offset: number, length: number): Pointer;
}

export interface FieldFormat {
  readonly type: SqlType;
  /** The bytes of a stored value, if it is an integer or is stored as the engine holds it. */
  readonly width: number | undefined;
}

export function readColumn(arena: Arena, file: ByteSource, { type, width }: FieldFormat, layout: ColumnLayout): Vector {
  const { rows, buffers } = layout;
  if (isNested(type))
    return decodeColumn(arena, type, layout, rows, ({ offset, length }) => file.fetch(arena, offset, length));
  // The buffers follow one another, so one read gets them all.
  const start = buffers[0]!.offset;
  const last = buffers[buffers.length - 1]!;
  const base = file.fetch(arena, start, last.offset + last.length - start);
  return decodeColumn(arena, type, layout, rows, ({ offset }) => base + offset - start, width);
}

/** The selected rows must be in order. */
export function readSelected(
  arena: Arena,
  file: ByteSource,
  format: FieldFormat,
  layout: ColumnLayout,
  selection: Selection,
): Vector {
  const { type, width } = format;
  const lane = laneOf(type);
  const { rows, count } = selection;
  if (count === 0 || isNested(type) || (width === undefined && lane !== Lane.text))
    return gather(arena, readColumn(arena, file, format, layout), selection);

  const { kernels, memory } = arena;
  const validity = layout.buffers[0]!;
  const cells = layout.buffers[1]!;
  // Text has an offset for each row, and one more.
  const cellBytes = width ?? 4;
  const first = memory.intAt(rows);
  const end = memory.intAt(rows + (count - 1) * 4) + (width === undefined ? 2 : 1);
  const start = layout.nullCount > 0 ? validity.offset : cells.offset + first * cellBytes;
  const base = file.fetch(arena, start, cells.offset + end * cellBytes - start);
  // Where row 0 would be. It may lie before the memory's start: addresses wrap round.
  const stored = base + cells.offset - start;

  const nulls = layout.nullCount > 0 ? arena.allocate(count) : 0;
  if (nulls) kernels.gatherNulls(base, rows, count, nulls);
  const values = arena.allocate(count * LANE_BYTES[lane]);
  if (width === undefined) {
    const from = memory.intAt(stored + first * 4);
    const text = file.fetch(arena, layout.buffers[2]!.offset + from, memory.intAt(stored + (end - 1) * 4) - from);
    kernels.gatherTextFromArrow(stored, text - from, rows, count, values);
  } else if (width === LANE_BYTES[lane]) kernels.gather(width, stored, rows, count, values);
  else kernels.gatherIntegers(width, stored, rows, count, lane, values);
  return withoutIdleMask(arena, vectorOf(type, values, nulls), count);
}
