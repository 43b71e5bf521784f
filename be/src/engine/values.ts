/** Between vectors and JavaScript values. Row by row, so for literals, statistics and the rarer functions only. */

import { isAscii } from 'node:buffer';
import { Lane, laneOf, type SqlType, textLength, type Value } from '#shared/types';
import { encodingOf } from '#shared/values/packed';
import type { Arena, Memory } from './memory.ts';
import { type Selection, type Vector, vectorOf, widthOf } from './vector.ts';

const INLINE_TEXT_BYTES = 12;
const LONG_TEXT_BYTES = 1024;
const MAX_SHARED_TEXTS = 16;
/** Up to this size a batch's text crosses in one call. A call for each row costs more than most functions do. */
const MAX_BULK_TEXT_BYTES = 1024 * 1024;

function valueReader(memory: Memory, { type, lane, values }: Vector, count: number): (row: number) => Value {
  const { bytes } = memory;
  switch (lane) {
    case Lane.byte:
      return (row) => bytes[values + row] === 1;
    case Lane.int32: {
      const ints = memory.ints(values, count);
      return type.kind === 'date' ? (row) => ints[row]! : (row) => BigInt(ints[row]!);
    }
    case Lane.int64: {
      const longs = memory.longs(values, count);
      return (row) => longs[row]!;
    }
    case Lane.int128: {
      const longs = memory.longs(values, count * 2);
      return (row) => (longs[row * 2 + 1]! << 64n) | BigInt.asUintN(64, longs[row * 2]!);
    }
    case Lane.float64: {
      const doubles = memory.doubles(values, count);
      return (row) => doubles[row]! + 0;
    }
    default: {
      const views = memory.ints(values, count * 4);
      const encoding = encodingOf(type);
      // Rows often share a few long values: a constant, or those of the other side of a join.
      let [latestStart, latestLength, latest] = [0, 0, ''];
      const shared = new Map<number, { readonly length: number; readonly text: string }>();
      return (row) => {
        const length = views[row * 4]!;
        const start = length <= INLINE_TEXT_BYTES ? values + row * 16 + 4 : views[row * 4 + 2]! >>> 0;
        if (start === latestStart && length === latestLength) return latest;
        const known = length >= LONG_TEXT_BYTES ? shared.get(start) : undefined;
        latestStart = start;
        latestLength = length;
        latest = known?.length === length ? known.text : bytes.toString(encoding, start, start + length);
        if (length >= LONG_TEXT_BYTES && shared.size < MAX_SHARED_TEXTS) shared.set(start, { length, text: latest });
        return latest;
      };
    }
  }
}

/** Valid until the next allocation. */
export function rowReader(memory: Memory, vector: Vector, count: number): (row: number) => Value {
  const read = valueReader(memory, vector, count);
  const { nulls } = vector;
  const { bytes } = memory;
  return nulls ? (row) => (bytes[nulls + row] ? null : read(row)) : read;
}

/** Decodes all rows at once, if each byte is a character. A value that it gives keeps all the others alive. */
export function bulkTextReader(arena: Arena, vector: Vector, count: number): ((row: number) => Value) | undefined {
  const { kernels, memory } = arena;
  const { type, lane, values, nulls } = vector;
  const size = lane === Lane.text ? kernels.totalTextBytes(values, nulls, count) : Infinity;
  if (size > MAX_BULK_TEXT_BYTES) return undefined;
  const [offsetsPointer, data] = [arena.allocate((count + 1) * 4), arena.allocate(size)];
  kernels.textToArrow(values, nulls, count, offsetsPointer, data);
  if (encodingOf(type) !== 'latin1' && !isAscii(memory.slice(data, size))) return undefined;
  const all = memory.bytes.toString('latin1', data, data + size);
  const offsets = memory.ints(offsetsPointer, count + 1).slice();
  const flags = nulls ? memory.slice(nulls, count).slice() : undefined;
  return (row) => (flags?.[row] ? null : all.slice(offsets[row], offsets[row + 1]));
}

export function readValues(memory: Memory, vector: Vector, count: number): Value[] {
  const read = rowReader(memory, vector, count);
  const values = new Array<Value>(count);
  for (let row = 0; row < count; row++) values[row] = read(row);
  return values;
}

/** Returns false, having done nothing, unless the text is short and each character is a byte. */
function writeBulkText(arena: Arena, texts: readonly Value[], views: number, encoding: BufferEncoding): boolean {
  let size = 0;
  for (const text of texts) size += textLength(text);
  if (size > 2 * MAX_BULK_TEXT_BYTES) return false;
  const all = texts.join('');
  if (Buffer.byteLength(all, encoding) !== size) return false;
  const [offsetsPointer, data] = [arena.allocate((texts.length + 1) * 4), arena.allocate(size)];
  const offsets = arena.memory.ints(offsetsPointer, texts.length + 1);
  arena.memory.bytes.write(all, data, size, 'latin1');
  offsets[0] = 0;
  for (let row = 0; row < texts.length; row++) offsets[row + 1] = offsets[row]! + textLength(texts[row]!);
  arena.kernels.textFromArrow(offsetsPointer, data, texts.length, views);
  return true;
}

function writeText(arena: Arena, texts: readonly Value[], views: number, encoding: BufferEncoding): void {
  if (writeBulkText(arena, texts, views, encoding)) return;
  let totalBytes = 0;
  for (const text of texts) if (text !== null) totalBytes += Buffer.byteLength(text as string, encoding);
  const [offsetsPointer, data] = [arena.allocate((texts.length + 1) * 4), arena.allocate(totalBytes)];
  const offsets = arena.memory.ints(offsetsPointer, texts.length + 1);
  const { bytes } = arena.memory;
  let used = 0;
  offsets[0] = 0;
  texts.forEach((text, row) => {
    if (text !== null) used += bytes.write(text as string, data + used, totalBytes - used, encoding);
    offsets[row + 1] = used;
  });
  arena.kernels.textFromArrow(offsetsPointer, data, texts.length, views);
}

export function writeValues(arena: Arena, type: SqlType, values: readonly Value[]): Vector {
  const { memory } = arena;
  const count = values.length;
  const vector = vectorOf(
    type,
    arena.allocate(count * widthOf(type)),
    values.includes(null) ? arena.allocate(count) : 0,
  );
  if (vector.nulls) {
    const nulls = memory.slice(vector.nulls, count);
    for (let row = 0; row < count; row++) nulls[row] = values[row] === null ? 1 : 0;
  }
  const lane = laneOf(type);
  // A loop for each kind of array: one that is shared is several times slower.
  if (lane === Lane.text) writeText(arena, values, vector.values, encodingOf(type));
  else if (lane === Lane.byte) {
    const bytes = memory.slice(vector.values, count);
    for (let row = 0; row < count; row++) bytes[row] = values[row] ? 1 : 0;
  } else if (lane === Lane.int32) {
    const ints = memory.ints(vector.values, count);
    for (let row = 0; row < count; row++) ints[row] = Number(values[row]);
  } else if (lane === Lane.float64) {
    const doubles = memory.doubles(vector.values, count);
    for (let row = 0; row < count; row++) doubles[row] = Number(values[row]);
  } else {
    const words = lane === Lane.int128 ? 2 : 1;
    const longs = memory.longs(vector.values, count * words);
    for (let row = 0; row < count; row++) {
      const value = (values[row] ?? 0n) as bigint;
      longs[row * words] = value;
      if (words === 2) longs[row * 2 + 1] = value >> 64n;
    }
  }
  return vector;
}

export function selectionOf(arena: Arena, rows: readonly number[]): Selection {
  const pointer = arena.allocate(rows.length * 4);
  arena.memory.ints(pointer, rows.length).set(rows);
  return { rows: pointer, count: rows.length };
}

/** The least and greatest value other than NULL; both NULL when there is none. */
export function boundsOf(arena: Arena, vector: Vector, count: number): { min: Value; max: Value } {
  const extreme = (order: number): Value => {
    const [state, seen] = [arena.filled(16, 0), arena.filled(1, 0)];
    arena.kernels.keepValues(vector.lane, order, vector.values, vector.nulls, 0, count, state, seen);
    return arena.memory.bytes[seen] ? readValues(arena.memory, vectorOf(vector.type, state), 1)[0]! : null;
  };
  return { min: extreme(-1), max: extreme(1) };
}
