/** Reads Arrow IPC, as a stream or as a file, a record batch at a time. */
import type { FileHandle } from 'node:fs/promises';
import { createRequire } from 'node:module';
import {
  type AsyncRecordBatchFileReader,
  Binary,
  BinaryView,
  CompressionType,
  compressionRegistry,
  type Data,
  DataType,
  DateUnit,
  type Field,
  LargeBinary,
  Precision,
  type RecordBatch,
  RecordBatchReader,
  Vector,
} from 'apache-arrow';
import { decompressZstd } from 'hyparquet-compressors';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DATETIME_MICROS,
  DOUBLE,
  FLOAT,
  INT,
  LARGEINT,
  NULL_TYPE,
  type SqlType,
  STRING,
} from '../types.ts';
import { daysOfMicros } from '../values/calendar.ts';
import { formatValue } from '../values/format.ts';
import { bytesText, dateText, decimalText, otherText, timestampText, timeText } from './cell-text.ts';
import {
  type CellReader,
  checkColumnBytes,
  decimalOrString,
  type FileColumn,
  type FilePart,
  type PartOptions,
} from './columnar.ts';
import { decompressLz4Frame } from './lz4-frame.ts';

const FILE_MAGIC = Buffer.from('ARROW1');
const END_OF_STREAM = Buffer.from('ffffffff00000000', 'hex');
const MESSAGE_MARK = END_OF_STREAM.subarray(0, 4);

function registerCodec(type: CompressionType, decompress: (bytes: Uint8Array) => Uint8Array): void {
  const decode = (bytes: Uint8Array): Uint8Array => {
    // The format puts a buffer's decompressed length in the 8 bytes before it.
    checkColumnBytes(Number(new DataView(bytes.buffer).getBigInt64(bytes.byteOffset - 8, true)));
    // Copied, because Arrow lays typed arrays over the result and those must be aligned.
    return decompress(bytes).slice();
  };
  compressionRegistry.set(type, { decode });
}
registerCodec(CompressionType.LZ4_FRAME, decompressLz4Frame);
registerCodec(CompressionType.ZSTD, decompressZstd);

interface FlatBuffer {
  capacity(): number;
  __vector_len(offset: number): number;
}

/**
 * FlatBuffers checks no bounds, so one damaged length in a message's metadata would have Arrow list billions of
 * fields and hold the thread until memory ran out. Arrow has no hook for this, so its copy of the library is wrapped.
 */
function boundMetadataLists(): void {
  const fromArrow = createRequire(createRequire(import.meta.url).resolve('apache-arrow'));
  const prototype: FlatBuffer = fromArrow('flatbuffers').ByteBuffer.prototype;
  const uncheckedLength = prototype.__vector_len;
  prototype.__vector_len = function (this: FlatBuffer, offset: number): number {
    const length = uncheckedLength.call(this, offset);
    if (length < 0 || length > this.capacity()) throw new Error('its metadata is damaged');
    return length;
  };
}
boundMetadataLists();

/** A buffer that is too short for its rows gives undefined, which must not load as text. */
function present<T>(value: T | null | undefined): T {
  if (value === undefined || value === null) throw new Error('a record batch is damaged');
  return value;
}

/** Text is read as bytes, because Arrow's own decoding would hide bytes that are not UTF-8. */
function binaryTypeOf(type: DataType): DataType | undefined {
  if (DataType.isUtf8(type) || DataType.isBinary(type)) return new Binary();
  if (DataType.isLargeUtf8(type) || DataType.isLargeBinary(type)) return new LargeBinary();
  if (DataType.isUtf8View(type) || DataType.isBinaryView(type)) return new BinaryView();
  return DataType.isFixedSizeBinary(type) ? type : undefined;
}

function sqlTypeOf(type: DataType): SqlType | undefined {
  if (DataType.isInt(type)) {
    const bits = type.bitWidth + Number(!type.isSigned);
    return bits <= 32 ? INT : bits <= 64 ? BIGINT : LARGEINT;
  }
  if (DataType.isFloat(type)) return type.precision === Precision.DOUBLE ? DOUBLE : FLOAT;
  if (DataType.isDecimal(type)) return decimalOrString(type.precision, type.scale);
  if (DataType.isDate(type)) return DATE;
  if (DataType.isTimestamp(type)) return DATETIME_MICROS;
  if (DataType.isNull(type)) return NULL_TYPE;
  if (DataType.isBool(type)) return BOOLEAN;
  return binaryTypeOf(type) && STRING;
}

function columnOf({ name, type: declared }: Field): FileColumn {
  const type: DataType = DataType.isDictionary(declared) ? declared.dictionary : declared;
  const sqlType = sqlTypeOf(type);
  const isText = binaryTypeOf(type) || DataType.isTime(type) || sqlType === DATE || sqlType === DATETIME_MICROS;
  return { name, type: sqlType ?? STRING, isLiteral: !isText, foreignType: sqlType ? undefined : String(declared) };
}

function decimalReader(words: Uint32Array, bitWidth: number, scale: number): CellReader {
  const width = bitWidth / 32;
  return (row) => {
    let bits = 0n;
    for (let word = width - 1; word >= 0; word--) bits = (bits << 32n) | BigInt(present(words[row * width + word]));
    return decimalText(BigInt.asIntN(bitWidth, bits), scale);
  };
}

/** Reads the rows that are not NULL. */
function valueReader(data: Data, name: string): CellReader {
  const { type } = data;
  const stored = (row: number): number | bigint => present(data.values[row]);
  if (DataType.isNull(type)) return () => null;
  if (DataType.isInt(type)) return (row) => String(stored(row));
  if (DataType.isDecimal(type)) return decimalReader(data.values, type.bitWidth, type.scale);
  if (DataType.isTimestamp(type)) return (row) => timestampText(BigInt(stored(row)), type.unit * 3);
  if (DataType.isTime(type)) return (row) => timeText(BigInt(stored(row)), type.unit * 3);
  if (DataType.isDate(type))
    return (row) =>
      dateText(type.unit === DateUnit.DAY ? Number(stored(row)) : daysOfMicros(BigInt(stored(row)) * 1000n));
  if (DataType.isDictionary(type)) {
    const entry = cellReader(present(data.dictionary), name);
    return (row) => entry(Number(stored(row)));
  }
  const binaryType = binaryTypeOf(type);
  const vector = new Vector([binaryType ? data.clone(binaryType) : data]);
  if (binaryType) return (row) => bytesText(present(vector.get(row)));
  if (DataType.isBool(type)) return (row) => (vector.get(row) ? '1' : '0');
  if (DataType.isFloat(type))
    return (row) => formatValue(present(vector.get(row)), type.precision === Precision.SINGLE ? FLOAT : DOUBLE);
  return (row) => {
    const value: unknown = vector.get(row);
    return value === null ? null : otherText(present(value));
  };
}

/** Arrow pads a column with NULLs when its batch claims more rows than it holds. A nested one may have no buffer of its own. */
function holdsItsRows({ type, length, values, valueOffsets, children }: Data): boolean {
  if (children.length > 0) return true;
  return DataType.isNull(type) || length <= ((valueOffsets ?? values)?.length ?? 0) * (DataType.isBool(type) ? 8 : 1);
}

/** A vector has several chunks when it is a dictionary that later messages added to. */
function cellReader(vector: Vector, name: string): CellReader {
  const chunks = vector.data.map((data) => ({ data, read: valueReader(data, name) }));
  if (!vector.data.every(holdsItsRows)) throw new Error(`${name} has fewer values than rows`);
  return (position) => {
    let row = position;
    for (const { data, read } of chunks) {
      if (row >= 0 && row < data.length) return data.getValid(row) ? read(row) : null;
      row -= data.length;
    }
    throw new Error(`${name} has no value at position ${position}`);
  };
}

async function hasBytesAt(file: FileHandle, position: number, expected: Buffer): Promise<boolean> {
  if (position < 0) return false;
  const { buffer, bytesRead } = await file.read(Buffer.alloc(expected.length), 0, expected.length, position);
  return expected.equals(buffer.subarray(0, bytesRead));
}

/** A whole body is read about once. A negative length in a damaged one sends Arrow's reader back, round and round. */
function withReadLimit(file: FileHandle, maxBytes: number): FileHandle {
  let readBytes = 0;
  const read = (buffer: Uint8Array, offset: number, length: number, position: number): Promise<unknown> => {
    readBytes += length;
    if (position < 0 || readBytes > maxBytes) throw new Error('the length of a message is damaged');
    return file.read(buffer, offset, length, position);
  };
  return { fd: file.fd, stat: () => file.stat(), close: async () => {}, read } as FileHandle;
}

/** Arrow's reader takes a body that stops between two messages for a whole one, so its end is checked first. */
async function checkedSource(file: FileHandle, needsEndMarker: boolean): Promise<FileHandle> {
  const isFile = await hasBytesAt(file, 0, FILE_MAGIC);
  if (needsEndMarker && !isFile && !(await hasBytesAt(file, 0, MESSAGE_MARK)))
    throw new Error('it is neither an IPC stream nor a file');
  const { size } = await file.stat();
  const ending = isFile ? FILE_MAGIC : END_OF_STREAM;
  if ((isFile || needsEndMarker) && !(await hasBytesAt(file, size - ending.length, ending)))
    throw new Error('it lacks its end marker, so it is cut short or its writer was not closed');
  return withReadLimit(file, size * 2);
}

async function* recordBatches(source: FileHandle): AsyncGenerator<RecordBatch> {
  if (!(await hasBytesAt(source, 0, FILE_MAGIC))) {
    for await (const stream of RecordBatchReader.readAll(source)) yield* stream;
    return;
  }
  // By index, because Arrow's iterator never ends when the footer points at another kind of message.
  const reader = (await (await RecordBatchReader.from(source)).open()) as AsyncRecordBatchFileReader;
  for (let index = 0; index < reader.numRecordBatches; index++) yield present(await reader.readRecordBatch(index));
}

export async function readColumns(file: FileHandle): Promise<FileColumn[]> {
  const { schema } = await (await RecordBatchReader.from(await checkedSource(file, false))).open();
  if (!schema) throw new Error('it has no schema');
  return schema.fields.map(columnOf);
}

export async function* readParts(file: FileHandle, { pick, needsEndMarker }: PartOptions): AsyncGenerator<FilePart> {
  for await (const batch of recordBatches(await checkedSource(file, needsEndMarker))) {
    const { fields } = batch.schema;
    const available = fields.map(columnOf);
    const columns = pick(available).map(
      (column) => column && cellReader(batch.getChildAt(available.indexOf(column))!, column.name),
    );
    yield { rowCount: batch.numRows, bytes: batch.data.byteLength, columns };
  }
}
