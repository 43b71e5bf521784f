/**
 * Arrow IPC messages. A rowset file is a sequence of them; an exchange frame is one record batch, after its
 * dictionaries if it has any, and both ends know its schema from the plan. Bodies are laid out by the engine,
 * without copies.
 */
import type { Schema } from 'apache-arrow/schema';
import { requireLibrary } from '../require-library.ts';
import {
  integerBits,
  isInteger,
  isNested,
  LANE_BYTES,
  Lane,
  laneOf,
  memberTypes,
  type NestedType,
  type SqlType,
  structType,
} from '../types.ts';
import { encapsulate, readHeader, writeHeader } from './batch-header.ts';

const { Message }: typeof import('apache-arrow/ipc/metadata/message') = requireLibrary(
  'apache-arrow/ipc/metadata/message',
);

export interface Region {
  readonly offset: number;
  readonly length: number;
}

/**
 * One column of a record batch. Its buffers are validity, then values; or validity, offsets and bytes. An array or a
 * map has validity and offsets, and a struct only validity. Their members are in `children`.
 */
export interface ColumnLayout<Part = Region> {
  readonly rows: number;
  readonly nullCount: number;
  readonly buffers: readonly Part[];
  readonly children?: readonly ColumnLayout<Part>[];
}

export interface BatchLayout {
  readonly rows: number;
  readonly columns: readonly ColumnLayout[];
}

export interface DecodedHeader extends BatchLayout {
  /** Set for a dictionary, which has one column. */
  readonly dictionaryId?: number;
  /** Where the next message starts. */
  readonly end: number;
}

/** The width of a fixed-width value in an Arrow buffer; 0 for a BOOLEAN, which takes one bit. */
export function storedBytes(type: SqlType): number {
  if (type.kind === 'boolean' || type.kind === 'null') return 0;
  if (isInteger(type)) return integerBits(type) / 8;
  return type.kind === 'float' ? 4 : LANE_BYTES[laneOf(type)];
}

/** Arrow stores a map as an array of structs. */
export function childTypes(type: NestedType): readonly SqlType[] {
  if (type.kind !== 'map') return memberTypes(type);
  const fields = [
    { name: 'key', type: type.key },
    { name: 'value', type: type.value },
  ];
  return [structType(fields)];
}

function bufferCount(type: SqlType): number {
  if (isNested(type)) return type.kind === 'struct' ? 1 : 2;
  return laneOf(type) === Lane.text ? 3 : 2;
}

const withDescendants = (column: ColumnLayout): ColumnLayout[] => [
  column,
  ...(column.children ?? []).flatMap(withDescendants),
];

export function encodeSchemaHeader(schema: Schema): Uint8Array {
  return encapsulate(Message.from(schema));
}

/** What goes before a body of `bodyBytes`. Offsets in the layout count from the body's start. */
export function encodeBatchHeader(layout: BatchLayout, bodyBytes: number, dictionaryId?: number): Uint8Array {
  const columns = layout.columns.flatMap(withDescendants);
  const [nodes, buffers]: [number[], number[]] = [[], []];
  for (const column of columns) {
    nodes.push(column.rows, column.nullCount);
    for (const { offset, length } of column.buffers) buffers.push(offset, length);
  }
  return writeHeader({ rows: layout.rows, bodyBytes, dictionaryId, nodes, buffers });
}

/** Reads the header at the start of `bytes`. Offsets in the layout count from `start` bytes before that header. */
export function decodeBatchHeader(bytes: Uint8Array, types: readonly SqlType[], start = 0): DecodedHeader {
  const { headerBytes, rows, bodyBytes, dictionaryId, nodes, buffers } = readHeader(bytes);
  let [nextNode, nextBuffer] = [0, 0];
  const takeColumn = (count: number, children?: readonly SqlType[]): ColumnLayout => {
    const [ownRows, nullCount] = [nodes[nextNode++]!, nodes[nextNode++]!];
    const regions: Region[] = [];
    while (regions.length < count)
      regions.push({ offset: start + headerBytes + buffers[nextBuffer++]!, length: buffers[nextBuffer++]! });
    return { rows: ownRows, nullCount, buffers: regions, children: children?.map(takeColumnOf) };
  };
  const takeColumnOf = (type: SqlType): ColumnLayout =>
    takeColumn(bufferCount(type), isNested(type) ? childTypes(type) : undefined);
  const columns = dictionaryId === undefined ? types.map(takeColumnOf) : [takeColumn(buffers.length / 2)];
  return { rows, columns, dictionaryId, end: start + headerBytes + bodyBytes };
}
