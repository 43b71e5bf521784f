/**
 * Arrow IPC messages. A rowset file is a sequence of them; an exchange frame is one record batch, after its
 * dictionaries if it has any, and both ends know its schema from the plan. The library encodes the metadata; bodies are laid out by the engine, without copies.
 */
import type { Schema } from 'apache-arrow/schema';
import { assert } from '../errors.ts';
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

const {
  BufferRegion,
  DictionaryBatch,
  FieldNode,
  Message,
  RecordBatch,
}: typeof import('apache-arrow/ipc/metadata/message') = requireLibrary('apache-arrow/ipc/metadata/message');
type Message = InstanceType<typeof Message>;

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

const CONTINUATION = 0xffffffff;
const PREFIX_BYTES = 8;

export const alignTo8 = (bytes: number): number => Math.ceil(bytes / 8) * 8;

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

function encapsulate(message: Message): Uint8Array {
  const metadata = Message.encode(message);
  const header = Buffer.alloc(PREFIX_BYTES + alignTo8(metadata.length));
  header.writeUInt32LE(CONTINUATION, 0);
  header.writeUInt32LE(header.length - PREFIX_BYTES, 4);
  header.set(metadata, PREFIX_BYTES);
  return header;
}

export function encodeSchemaHeader(schema: Schema): Uint8Array {
  return encapsulate(Message.from(schema));
}

/** What goes before a body of `bodyBytes`. Offsets in the layout count from the body's start. */
export function encodeBatchHeader(layout: BatchLayout, bodyBytes: number, dictionaryId?: number): Uint8Array {
  const columns = layout.columns.flatMap(withDescendants);
  const batch = new RecordBatch(
    layout.rows,
    columns.map((column) => new FieldNode(column.rows, column.nullCount)),
    columns.flatMap((column) => column.buffers.map((buffer) => new BufferRegion(buffer.offset, buffer.length))),
    null,
  );
  return encapsulate(
    Message.from(dictionaryId === undefined ? batch : new DictionaryBatch(batch, dictionaryId), bodyBytes),
  );
}

/** Reads the header at the start of `bytes`. Offsets in the layout count from `start` bytes before that header. */
export function decodeBatchHeader(bytes: Uint8Array, types: readonly SqlType[], start = 0): DecodedHeader {
  const headerBytes = PREFIX_BYTES + new DataView(bytes.buffer, bytes.byteOffset).getUint32(4, true);
  const message = Message.decode(bytes.subarray(PREFIX_BYTES, headerBytes));
  assert(message.isRecordBatch() || message.isDictionaryBatch(), 'an Arrow message is a batch');
  const { length, nodes, buffers } = message.header();
  const dictionaryId = message.isDictionaryBatch() ? message.header().id : undefined;
  let [nextNode, nextBuffer] = [0, 0];
  const takeColumn = (count: number, children?: readonly SqlType[]): ColumnLayout => {
    const { length: rows, nullCount } = nodes[nextNode++]!;
    nextBuffer += count;
    const regions = buffers
      .slice(nextBuffer - count, nextBuffer)
      .map((buffer) => ({ offset: start + headerBytes + buffer.offset, length: buffer.length }));
    return { rows, nullCount, buffers: regions, children: children?.map(takeColumnOf) };
  };
  const takeColumnOf = (type: SqlType): ColumnLayout =>
    takeColumn(bufferCount(type), isNested(type) ? childTypes(type) : undefined);
  const columns = dictionaryId === undefined ? types.map(takeColumnOf) : [takeColumn(buffers.length)];
  return { rows: length, columns, dictionaryId, end: start + headerBytes + message.bodyLength };
}
