/**
 * Decodes the commonest kinds of Parquet column into typed arrays, where hyparquet would make an object of each value.
 * Whatever is rare or looks damaged is left to hyparquet, which reads it or says what is wrong.
 */
import type { ColumnMetaData, PageHeader, SchemaElement } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { decompressPage } from 'hyparquet/src/datapage.js';
import { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import { readPlain } from 'hyparquet/src/plain.js';
import { compressors } from 'hyparquet-compressors';
import { sumOf } from '../collections.ts';
import { type Meaning, NULL_CODE, type NumberEntries, type StoredColumn, type TextEntries } from './stored-column.ts';

type Entries = NumberEntries | TextEntries;

interface DataPage {
  readonly rowCount: number;
  /** 1 for each row that is not NULL. Left out for a required column. */
  readonly levels?: Uint8Array;
  readonly encoding: string;
  readonly body: Uint8Array;
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const readerOf = (bytes: Uint8Array): { view: DataView; offset: number } => ({ view: viewOf(bytes), offset: 0 });
const countOf = (entries: Entries): number => ('starts' in entries ? entries.starts.length : entries.length);

function need(condition: unknown): asserts condition {
  if (!condition) throw new Error('the column is left to hyparquet');
}

/** Each value follows its length. */
function plainTexts(bytes: Uint8Array, count: number): TextEntries {
  need(count * 4 <= bytes.length);
  const [view, starts, ends] = [viewOf(bytes), new Int32Array(count), new Int32Array(count)];
  for (let index = 0, end = 0; index < count; index++) {
    starts[index] = end + 4;
    end += 4 + view.getUint32(end, true);
    need(end <= bytes.length);
    ends[index] = end;
  }
  return { bytes, starts, ends };
}

/** Big-endian integers, such as wide decimals are, if they all fit 64 bits. */
function narrowedIntegers(bytes: Uint8Array, count: number, width: number): BigInt64Array {
  need(width > 0 && count * width <= bytes.length);
  const out = new Uint8Array(count * 8);
  const kept = Math.min(width, 8);
  for (let index = 0; index < count; index++) {
    const last = (index + 1) * width - 1;
    const sign = bytes[last + 1 - kept]! < 0x80 ? 0 : 0xff;
    for (let byte = 0; byte < 8; byte++) out[index * 8 + byte] = byte < kept ? bytes[last - byte]! : sign;
    for (let byte = kept; byte < width; byte++) need(bytes[last - byte] === sign);
  }
  return new BigInt64Array(out.buffer);
}

function plainEntries({ type, type_length: width = 0 }: SchemaElement, bytes: Uint8Array, count: number): Entries {
  if (type === 'BYTE_ARRAY') return plainTexts(bytes, count);
  if (type === 'FIXED_LEN_BYTE_ARRAY') return narrowedIntegers(bytes, count, width);
  if (type === 'BOOLEAN') {
    need(count <= bytes.length * 8);
    return new Int32Array(count).map((_, index) => (bytes[index >> 3]! >> (index & 7)) & 1);
  }
  const reader = readerOf(bytes);
  const numbers = readPlain(reader, type!, count, undefined);
  need(reader.offset <= bytes.length);
  return numbers as NumberEntries;
}

function pageEntries(element: SchemaElement, { encoding, body }: DataPage, count: number): Entries {
  if (encoding === 'PLAIN') return plainEntries(element, body, count);
  need(encoding === 'DELTA_BINARY_PACKED' && (element.type === 'INT32' || element.type === 'INT64'));
  const numbers = element.type === 'INT32' ? new Int32Array(count) : new BigInt64Array(count);
  deltaBinaryUnpack(readerOf(body), count, numbers);
  return numbers;
}

function dataPage(
  header: PageHeader,
  stored: Uint8Array,
  { codec }: ColumnMetaData,
  isOptional: boolean,
  rowsLeft: number,
): DataPage {
  const { data_page_header: v1, data_page_header_v2: v2, uncompressed_page_size: size } = header;
  const own = header.type === 'DATA_PAGE' ? v1 : header.type === 'DATA_PAGE_V2' ? v2 : undefined;
  need(own && own.num_values > 0 && own.num_values <= rowsLeft);
  const { num_values: rowCount, encoding } = own;
  const levels = isOptional ? new Uint8Array(rowCount) : undefined;
  if (own === v1) {
    const page = decompressPage(stored, size, codec, compressors);
    const reader = readerOf(page);
    if (levels) readRleBitPackedHybrid(reader, 1, levels);
    return { rowCount, levels, encoding, body: page.subarray(reader.offset) };
  }
  // In the second version the levels are not compressed.
  const { definition_levels_byte_length: levelBytes, repetition_levels_byte_length: repetitionBytes } = v2!;
  need(repetitionBytes === 0 && (isOptional ? levelBytes > 0 : levelBytes === 0));
  if (levels) readRleBitPackedHybrid(readerOf(stored), 1, levels, levelBytes);
  need(v2!.num_nulls === rowCount - (levels ? presentCount(levels) : rowCount));
  const rest = stored.subarray(levelBytes);
  const isCompressed = v2!.is_compressed !== false && size > levelBytes;
  const body = isCompressed ? decompressPage(rest, size - levelBytes, codec, compressors) : rest;
  return { rowCount, levels, encoding, body };
}

function presentCount(levels: Uint8Array): number {
  let [count, seenBits] = [0, 0];
  for (let row = 0; row < levels.length; row++) {
    count += levels[row]!;
    seenBits |= levels[row]!;
  }
  need(seenBits <= 1);
  return count;
}

function readDictionaryCodes(body: Uint8Array, size: number, codes: Int32Array): void {
  const reader = readerOf(body);
  const bitWidth = reader.view.getUint8(reader.offset++);
  if (bitWidth > 0) readRleBitPackedHybrid(reader, bitWidth, codes, body.length - 1);
  for (let index = 0; index < codes.length; index++) need(codes[index]! >>> 0 < size);
}

/** Moves the first `count` codes to the rows that are not NULL. */
function spread(codes: Int32Array, count: number, levels: Uint8Array): void {
  for (let row = codes.length - 1, next = count - 1; row > next; row--)
    codes[row] = levels[row] ? codes[next--]! : NULL_CODE;
}

function joinedTexts(parts: readonly TextEntries[]): TextEntries {
  const count = sumOf(parts, countOf);
  const [starts, ends] = [new Int32Array(count), new Int32Array(count)];
  let [next, base] = [0, 0];
  for (const part of parts) {
    for (let index = 0; index < part.starts.length; index++, next++) {
      starts[next] = base + part.starts[index]!;
      ends[next] = base + part.ends[index]!;
    }
    base += part.bytes.length;
  }
  need(base < 2 ** 31);
  return { bytes: Buffer.concat(parts.map(({ bytes }) => bytes)), starts, ends };
}

function joined(parts: readonly Entries[]): Entries {
  const [first] = parts;
  need(first);
  if (parts.length === 1) return first;
  if ('starts' in first) return joinedTexts(parts as TextEntries[]);
  const all = new (first.constructor as new (length: number) => NumberEntries)(sumOf(parts, countOf));
  let offset = 0;
  for (const { buffer, byteOffset, byteLength } of parts as NumberEntries[]) {
    new Uint8Array(all.buffer).set(new Uint8Array(buffer, byteOffset, byteLength), offset);
    offset += byteLength;
  }
  return all;
}

/** The entries are those of the dictionary, and then the values of the pages that do without it. */
function readPages(chunk: Uint8Array, element: SchemaElement, metadata: ColumnMetaData): [Entries, Int32Array] {
  const codes = new Int32Array(Number(metadata.num_values));
  const isOptional = element.repetition_type !== 'REQUIRED';
  const parts: Entries[] = [];
  const reader = readerOf(chunk);
  let [dictionarySize, entryCount] = [0, 0];
  for (let row = 0; row < codes.length; ) {
    const header = parquetHeader(reader);
    const stored = chunk.subarray(reader.offset, reader.offset + header.compressed_page_size);
    need(stored.length === header.compressed_page_size);
    reader.offset += stored.length;
    if (header.type === 'DICTIONARY_PAGE') {
      need(parts.length === 0);
      const body = decompressPage(stored, header.uncompressed_page_size, metadata.codec, compressors);
      dictionarySize = entryCount = header.dictionary_page_header!.num_values;
      need(dictionarySize > 0);
      parts.push(plainEntries(element, body, dictionarySize));
      continue;
    }
    const page = dataPage(header, stored, metadata, isOptional, codes.length - row);
    const count = page.levels ? presentCount(page.levels) : page.rowCount;
    const own = codes.subarray(row, row + page.rowCount);
    if (page.encoding.endsWith('_DICTIONARY')) readDictionaryCodes(page.body, dictionarySize, own.subarray(0, count));
    else if (count > 0) {
      parts.push(pageEntries(element, page, count));
      for (let index = 0; index < count; index++) own[index] = entryCount++;
    }
    if (page.levels) spread(own, count, page.levels);
    row += page.rowCount;
  }
  return [joined(parts), codes];
}

const PHYSICAL_TYPES: Readonly<Record<Meaning['kind'], readonly string[]>> = {
  exact: ['INT32', 'INT64', 'FIXED_LEN_BYTE_ARRAY'],
  timestamp: ['INT64'],
  date: ['INT32'],
  boolean: ['BOOLEAN'],
  floating: ['FLOAT', 'DOUBLE'],
  text: ['BYTE_ARRAY'],
};

/** One flat column of one row group, from its bytes in the file; undefined if it is left to hyparquet. */
export function readChunk(
  chunk: Uint8Array,
  element: SchemaElement,
  metadata: ColumnMetaData,
  meaning: Meaning,
): StoredColumn | undefined {
  if (metadata.type !== element.type || !PHYSICAL_TYPES[meaning.kind].includes(metadata.type)) return undefined;
  try {
    const [entries, codes] = readPages(chunk, element, metadata);
    return { ...meaning, entries, codes } as StoredColumn;
  } catch {
    return undefined;
  }
}
