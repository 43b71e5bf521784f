/** Vectors to Arrow record batches and back. */

import { alignTo8 } from '#shared/arrow/batch-header';
import { type ColumnLayout, encodeBatchHeader, type Region, storedBytes } from '#shared/arrow/messages';
import { isNested, LANE_BYTES, Lane, laneOf, memberTypes, type SqlType } from '#shared/types';
import type { Pointer } from './kernels.ts';
import { asEntries, packMembers, unpackMembers } from './members.ts';
import type { Arena } from './memory.ts';
import { type Vector, vectorOf, widthOf } from './vector.ts';

interface Piece {
  readonly pointer: Pointer;
  readonly length: number;
}

function packed(arena: Arena, flags: Pointer, wanted: number, count: number): Piece {
  const length = Math.ceil(count / 8);
  const pointer = arena.allocate(length);
  arena.kernels.packFlags(flags, wanted, count, pointer);
  return { pointer, length };
}

function valuePieces(arena: Arena, { type, lane, values, nulls }: Vector, count: number): Piece[] {
  const { kernels } = arena;
  if (lane === Lane.byte) return [packed(arena, values, 1, count)];
  if (lane === Lane.text) {
    const length = kernels.totalTextBytes(values, nulls, count);
    const offsets = { pointer: arena.allocate((count + 1) * 4), length: (count + 1) * 4 };
    const data = { pointer: arena.allocate(length), length };
    kernels.textToArrow(values, nulls, count, offsets.pointer, data.pointer);
    return [offsets, data];
  }
  const width = storedBytes(type);
  if (width === LANE_BYTES[lane]) return [{ pointer: values, length: count * width }];
  const pointer = arena.allocate(count * width);
  kernels.narrow(width, values, count, pointer);
  return [{ pointer, length: count * width }];
}

const NO_PIECE: Piece = { pointer: 0, length: 0 };

function nestedPieces(arena: Arena, vector: Vector, count: number): Pick<ColumnLayout<Piece>, 'buffers' | 'children'> {
  const { offsets, total, columns } = unpackMembers(arena, vector, count);
  const children = columns.map((column) => piecesOf(arena, column, total));
  if (vector.type.kind === 'struct') return { buffers: [], children };
  const buffers = [{ pointer: offsets, length: (count + 1) * 4 }];
  if (vector.type.kind === 'array') return { buffers, children };
  return { buffers, children: [{ rows: total, nullCount: 0, buffers: [NO_PIECE], children }] };
}

function piecesOf(arena: Arena, vector: Vector, count: number): ColumnLayout<Piece> {
  const nullCount = vector.nulls && arena.kernels.countFlags(vector.nulls, count);
  const validity = nullCount > 0 ? packed(arena, vector.nulls, 0, count) : NO_PIECE;
  if (!isNested(vector.type))
    return { rows: count, nullCount, buffers: [validity, ...valuePieces(arena, vector, count)] };
  const { buffers, children } = nestedPieces(arena, vector, count);
  return { rows: count, nullCount, buffers: [validity, ...buffers], children };
}

export interface EncodedBatch {
  /** The whole message, in a buffer of its own that may be transferred. */
  readonly bytes: Uint8Array;
  readonly headerBytes: number;
}

/** `after` are messages that go before it in the same buffer. */
export function encodeBatch(
  arena: Arena,
  vectors: readonly Vector[],
  count: number,
  { dictionaryId, after = [] }: { dictionaryId?: number; after?: readonly Uint8Array[] } = {},
): EncodedBatch {
  const placed: (Piece & Region)[] = [];
  let bodyBytes = 0;
  const place = ({ rows, nullCount, buffers: pieces, children }: ColumnLayout<Piece>): ColumnLayout => {
    const buffers = pieces.map(({ pointer, length }) => {
      const offset = bodyBytes;
      bodyBytes += alignTo8(length);
      return { pointer, length, offset };
    });
    placed.push(...buffers);
    return { rows, nullCount, buffers, children: children?.map(place) };
  };
  const columns = vectors.map((vector) => place(piecesOf(arena, vector, count)));

  const header = encodeBatchHeader({ rows: count, columns }, bodyBytes, dictionaryId);
  const leading = Buffer.concat([...after, header]);
  const bytes = Buffer.allocUnsafeSlow(leading.length + bodyBytes);
  bytes.set(leading);
  for (const { pointer, length, offset } of placed) {
    const start = leading.length + offset;
    bytes.set(arena.memory.slice(pointer, length), start);
    bytes.fill(0, start + length, start + alignTo8(length));
  }
  return { bytes, headerBytes: header.length };
}

/** `fetch` brings one of the column's buffers into memory. */
export function decodeColumn(
  arena: Arena,
  type: SqlType,
  layout: ColumnLayout,
  count: number,
  fetch: (region: Region) => Pointer,
  /** The bytes of a stored value, which for integers may be fewer than the type's. */
  storedWidth?: number,
): Vector {
  const { kernels } = arena;
  const buffer = (index: number): Pointer => fetch(layout.buffers[index]!);
  const nulls = layout.nullCount > 0 ? arena.allocate(count) : 0;
  if (nulls) kernels.unpackFlags(buffer(0), 0, count, nulls);

  if (isNested(type)) {
    // Arrow has a map's keys and values below one more column, of entries.
    const children = (type.kind === 'map' ? layout.children![0]! : layout).children!;
    const total = children[0]?.rows ?? count;
    const columns = memberTypes(type).map((member, index) =>
      decodeColumn(arena, member, children[index]!, total, fetch),
    );
    const members = type.kind === 'struct' ? asEntries(arena, columns, count) : { offsets: buffer(1), total, columns };
    return packMembers(arena, type, members, count, nulls);
  }
  const lane = laneOf(type);
  const width = lane === Lane.text ? 0 : (storedWidth ?? storedBytes(type));
  if (width === widthOf(type)) return vectorOf(type, buffer(1), nulls);
  const values = arena.allocate(count * widthOf(type));
  if (lane === Lane.text) kernels.textFromArrow(buffer(1), buffer(2), count, values);
  else if (lane === Lane.byte) kernels.unpackFlags(buffer(1), 1, count, values);
  else if (lane === Lane.int64) kernels.widenToLongs(width, buffer(1), count, values);
  else kernels.widen(width, buffer(1), count, values);
  return vectorOf(type, values, nulls);
}
