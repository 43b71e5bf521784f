/** Reads Arrow IPC, as a stream or as a file, a record batch at a time. */
import type { FileHandle } from 'node:fs/promises';
import { createRequire } from 'node:module';
import {
  type AsyncRecordBatchFileReader,
  CompressionType,
  compressionRegistry,
  DataType,
  Field,
  MetadataVersion,
  type RecordBatch,
  RecordBatchReader,
  Schema,
} from 'apache-arrow';
import { Endianness } from 'apache-arrow/fb/endianness';
import { decompressZstd } from 'hyparquet-compressors';
import { messageOf } from '../errors.ts';
import { requireLibrary } from '../require-library.ts';
import { storedColumn } from './arrow-stored.ts';
import { chunkReader, columnOf, present } from './arrow-values.ts';
import { ARROW_START, checkColumnBytes, type FileColumn, type FilePart, type PartOptions } from './columnar.ts';
import { checkIsOneFile } from './joined-files.ts';

const FILE_MAGIC = Buffer.from('ARROW1');
const SEAM = Buffer.from('ARROW1ARROW1\0\0');
const ZERO_LENGTH = Buffer.alloc(4);
const NO_END_MARKER = 'it lacks its end marker, so it is cut short or its writer was not closed';

/** The library is a prebuilt binary, loaded late so that a platform without one still reads every other file. */
function decompressLz4Frame(bytes: Uint8Array): Uint8Array {
  const { decompressFrameSync }: typeof import('lz4-napi') = requireLibrary('lz4-napi');
  try {
    return decompressFrameSync(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  } catch (error) {
    throw new Error(`an LZ4 frame is damaged (${messageOf(error)})`);
  }
}

function registerCodec(type: CompressionType, decompress: (bytes: Uint8Array) => Uint8Array): void {
  const decode = (bytes: Uint8Array): Uint8Array => {
    // The format puts a buffer's decompressed length in the 8 bytes before it.
    checkColumnBytes(Number(new DataView(bytes.buffer).getBigInt64(bytes.byteOffset - 8, true)));
    // Copied, because Arrow lays typed arrays over the result and those must be aligned.
    return new Uint8Array(decompress(bytes));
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

const holdsUnion = ({ type }: Field): boolean => DataType.isUnion(type) || (type.children ?? []).some(holdsUnion);

/** Arrow ignores a schema's byte order, and does not say which column has a type that it lacks. It has no hook here either. */
function checkSchemas(): void {
  const uncheckedDecode = Schema.decode;
  Schema.decode = (schema, dictionaries, version = MetadataVersion.V5) => {
    if (schema.endianness() === Endianness.Big)
      throw new Error('its byte order is big-endian, and Colo reads only little-endian');
    for (let index = 0; index < schema.fieldsLength(); index++) {
      const field = present(schema.fields(index));
      try {
        // Arrow takes the buffers of such a union, and of every later column, from the wrong places.
        if (holdsUnion(Field.decode(field)) && version < MetadataVersion.V5)
          throw new Error('a union from before Arrow 1.0');
      } catch (error) {
        throw new Error(`the column \`${field.name()}\`: ${messageOf(error)}`);
      }
    }
    return uncheckedDecode(schema, dictionaries, version);
  };
}
checkSchemas();

async function hasBytesAt(file: FileHandle, position: number, expected: Buffer): Promise<boolean> {
  if (position < 0) return false;
  const { buffer, bytesRead } = await file.read(Buffer.alloc(expected.length), 0, expected.length, position);
  return expected.equals(buffer.subarray(0, bytesRead));
}

/** The file as Arrow's reader sees it, which takes a body that stops between two messages for a whole one. */
class WatchedFile {
  /** Whether the last four bytes were read as the length of a message, which in an end marker is zero. */
  hasMetEndMarker = false;
  readonly handle: FileHandle;

  constructor(file: FileHandle, size: number) {
    let readBytes = 0;
    const read = (buffer: Uint8Array, offset: number, length: number, position: number): Promise<unknown> => {
      readBytes += length;
      // A whole body is read about once. A negative length in a damaged one sends the reader back, round and round.
      if (position < 0 || readBytes > 2 * size) throw new Error('the length of a message is damaged');
      this.hasMetEndMarker ||= length === ZERO_LENGTH.length && position + length === size;
      return file.read(buffer, offset, length, position);
    };
    this.handle = { fd: file.fd, stat: () => file.stat(), close: async () => {}, read } as FileHandle;
  }
}

async function checkedSource(file: FileHandle, needsEndMarker: boolean): Promise<WatchedFile> {
  const isFile = await hasBytesAt(file, 0, FILE_MAGIC);
  const { buffer: start } = await file.read(Buffer.alloc(8), 0, 8, 0);
  if (needsEndMarker && !ARROW_START.test(start.toString('hex')))
    throw new Error('it is neither an IPC stream nor a file');
  const { size } = await file.stat();
  const ending = isFile ? FILE_MAGIC : ZERO_LENGTH;
  if ((isFile || needsEndMarker) && !(await hasBytesAt(file, size - ending.length, ending)))
    throw new Error(NO_END_MARKER);
  return new WatchedFile(file, size);
}

async function* recordBatches(file: FileHandle, needsEndMarker: boolean): AsyncGenerator<RecordBatch> {
  const source = await checkedSource(file, needsEndMarker);
  if (!(await hasBytesAt(file, 0, FILE_MAGIC))) {
    for await (const stream of RecordBatchReader.readAll(source.handle)) yield* stream;
    // A batch's own last bytes may look like the marker.
    if (needsEndMarker && !source.hasMetEndMarker) throw new Error(NO_END_MARKER);
    return;
  }
  // By index, because Arrow's iterator never ends when the footer points at another kind of message.
  const reader = (await (await RecordBatchReader.from(source.handle)).open()) as AsyncRecordBatchFileReader;
  const last = reader.footer?.getRecordBatch(reader.numRecordBatches - 1);
  await checkIsOneFile(file, SEAM, last ? last.offset + last.metaDataLength + last.bodyLength : 0);
  for (let index = 0; index < reader.numRecordBatches; index++) yield present(await reader.readRecordBatch(index));
}

export async function readColumns(file: FileHandle): Promise<FileColumn[]> {
  const { schema } = await (await RecordBatchReader.from((await checkedSource(file, false)).handle)).open();
  if (!schema) throw new Error('it has no schema');
  return schema.fields.map(columnOf);
}

export async function* readParts(file: FileHandle, options: PartOptions): AsyncGenerator<FilePart> {
  const { pick, needsEndMarker, wantsStored } = options;
  for await (const batch of recordBatches(file, needsEndMarker)) {
    // Not those of the batch's schema, which mixes up columns of one name.
    const fields = batch.data.type.children;
    const available = fields.map(columnOf);
    const picked = pick(available);
    const columns = picked.map((column) => {
      const index = column ? available.indexOf(column) : -1;
      return column && chunkReader([present(batch.data.children[index])], fields[index]!);
    });
    const stored = picked.map((column) => {
      const index = column && wantsStored ? available.indexOf(column) : -1;
      return index < 0 ? undefined : storedColumn(batch.data.children[index]!, fields[index]!, batch.numRows);
    });
    yield { rowCount: batch.numRows, bytes: batch.data.byteLength, picked, columns, stored };
  }
}
