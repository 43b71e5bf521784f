/** Reads a Parquet file a row group at a time. */
import type { FileHandle } from 'node:fs/promises';
import {
  type AsyncBuffer,
  type FileMetaData,
  type ParquetParsers,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DATETIME_MICROS,
  DOUBLE,
  FLOAT,
  INT,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  type SqlType,
  STRING,
} from '../types.ts';
import { formatValue } from '../values/format.ts';
import { bytesText, type Cell, dateText, decimalText, otherText, timestampText, timeText } from './cell-text.ts';
import {
  type CellReader,
  checkColumnBytes,
  decimalOrString,
  type FileColumn,
  type FilePart,
  type PartOptions,
} from './columnar.ts';

interface Conversion extends Omit<FileColumn, 'name'> {
  readonly format: (stored: unknown) => Cell;
}

interface ParquetColumn extends FileColumn, Conversion {
  /** hyparquet converts it, and gives undefined for some of its NULLs. */
  readonly isAssembled?: boolean;
}

const UNIT_DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const TEXT_TYPES = ['STRING', 'UTF8', 'ENUM', 'JSON', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'];

/** For text, INT96 and nested values. hyparquet's own would round times to milliseconds and JSON numbers to doubles. */
const PARSERS: Partial<ParquetParsers> = {
  stringFromBytes: bytesText,
  jsonFromBytes: bytesText,
  dateFromDays: dateText,
  timestampFromMilliseconds: (ticks) => timestampText(ticks, UNIT_DIGITS.MILLIS),
  timestampFromMicroseconds: (ticks) => timestampText(ticks, UNIT_DIGITS.MICROS),
  timestampFromNanoseconds: (ticks) => timestampText(ticks, UNIT_DIGITS.NANOS),
};

const hexOf = (bytes: unknown): string => Buffer.from(bytes as Uint8Array).toString('hex');

function integerOf(stored: unknown): bigint {
  if (!(stored instanceof Uint8Array)) return BigInt(stored as number | bigint);
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${hexOf(stored)}`));
}

const typeNameOf = ({ logical_type, converted_type, type }: SchemaElement): string =>
  logical_type?.type ?? converted_type ?? type ?? 'STRUCT';

const literal = (type: SqlType, format: Conversion['format']): Conversion => ({ type, isLiteral: true, format });
const text = (type: SqlType, format: Conversion['format']): Conversion => ({ type, isLiteral: false, format });

function conversionOf(element: SchemaElement): Conversion | undefined {
  const { logical_type: logical, type } = element;
  const name = typeNameOf(element);
  const isLong = type === 'INT64';
  const digits =
    UNIT_DIGITS[logical && 'unit' in logical ? logical.unit : name.endsWith('MILLIS') ? 'MILLIS' : 'MICROS'];
  if (name.startsWith('TIMESTAMP')) return text(DATETIME_MICROS, (stored) => timestampText(stored as bigint, digits));
  if (name.startsWith('TIME'))
    return { ...text(STRING, (stored) => timeText(integerOf(stored), digits)), foreignType: name };
  if (name.startsWith('UINT_') || (logical?.type === 'INTEGER' && !logical.isSigned))
    return literal(isLong ? LARGEINT : BIGINT, (stored) => String(BigInt.asUintN(isLong ? 64 : 32, integerOf(stored))));
  if (/^(INT(EGER|32|64|_\d+)|NULL)$/.test(name)) return literal(isLong ? BIGINT : INT, String);
  if (TEXT_TYPES.includes(name)) return text(STRING, (stored) => stored as Cell);
  switch (name) {
    case 'BOOLEAN':
      return literal(BOOLEAN, (stored) => (stored ? '1' : '0'));
    case 'FLOAT':
      return literal(FLOAT, (stored) => formatValue(stored as number, FLOAT));
    case 'DOUBLE':
      return literal(DOUBLE, String);
    case 'DECIMAL': {
      const { precision = MAX_DECIMAL_DIGITS, scale = 0 } = logical?.type === 'DECIMAL' ? logical : element;
      return literal(decimalOrString(precision, scale), (stored) => decimalText(integerOf(stored), scale));
    }
    case 'DATE':
      return text(DATE, (stored) => dateText(stored as number));
    case 'INT96':
      return text(DATETIME_MICROS, String);
    case 'UUID':
      return text(STRING, (stored) => hexOf(stored).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));
    default:
      return undefined;
  }
}

/**
 * Takes a column's conversion away from hyparquet, which would round decimals to doubles and times to milliseconds.
 * Without its annotations the column comes as it is stored. Text keeps one, so a dictionary is decoded only once.
 */
function takeOverConversion({ element, children }: SchemaTree): ParquetColumn {
  const { name } = element;
  const isRepeated = element.repetition_type === 'REPEATED';
  const typeName = isRepeated ? 'LIST' : typeNameOf(element);
  const conversion = isRepeated || children.length > 0 ? undefined : conversionOf(element);
  if (!conversion) return { name, ...literal(STRING, otherText), foreignType: typeName, isAssembled: true };
  element.converted_type = TEXT_TYPES.includes(typeName) ? 'UTF8' : undefined;
  element.logical_type = undefined;
  return { name, ...conversion };
}

/** A range outside the file reads as empty, and fails when it is decoded: hyparquet may never await a read ahead. */
async function bufferOf(handle: FileHandle): Promise<AsyncBuffer> {
  const { size } = await handle.stat();
  const slice = async (start: number, end: number = size): Promise<ArrayBuffer> => {
    const bytes = new Uint8Array(start >= 0 && start < end && start < size ? Math.min(end, size) - start : 0);
    for (let filled = 0; filled < bytes.length; ) {
      const { bytesRead } = await handle.read(bytes, filled, bytes.length - filled, start + filled);
      if (bytesRead === 0) return new ArrayBuffer(0);
      filled += bytesRead;
    }
    return bytes.buffer;
  };
  return { byteLength: size, slice };
}

const columnsOf = (metadata: FileMetaData): ParquetColumn[] => parquetSchema(metadata).children.map(takeOverConversion);

export const readColumns = async (handle: FileHandle): Promise<FileColumn[]> =>
  columnsOf(await parquetMetadataAsync(await bufferOf(handle)));

export async function* readParts(handle: FileHandle, { pick }: PartOptions): AsyncGenerator<FilePart> {
  const file = await bufferOf(handle);
  const metadata = await parquetMetadataAsync(file);
  const wanted = pick(columnsOf(metadata));
  const names = new Set(wanted.flatMap((column) => column?.name ?? []));
  for (const { meta_data: chunk } of metadata.row_groups.flatMap((group) => group.columns)) {
    // A run of equal values takes a few bytes in the file, but a slot for each in memory.
    if (chunk && names.has(chunk.path_in_schema[0]!))
      checkColumnBytes(Math.max(Number(chunk.total_uncompressed_size), 8 * Number(chunk.num_values)));
  }
  const scan = await parquetScan({
    file,
    metadata,
    compressors,
    columns: [...names],
    utf8: false,
    useOffsetIndex: false,
    parsers: PARSERS,
  });
  for (const { rowStart, rowEnd } of scan.ranges) {
    const rowCount = rowEnd - rowStart;
    const read = async ({ name: column, format, isAssembled }: ParquetColumn): Promise<CellReader> => {
      const values = await scan.readColumn({ column, rowStart, rowEnd });
      if (values.length !== rowCount) throw new Error(`${column} has ${values.length} values for ${rowCount} rows`);
      return (row) => {
        const stored: unknown = values[row];
        if (stored === undefined && !isAssembled) throw new Error(`a value of ${column} is damaged`);
        return stored === null || stored === undefined ? null : format(stored);
      };
    };
    const bytes = Math.ceil((file.byteLength * rowCount) / Math.max(1, Number(metadata.num_rows)));
    yield { rowCount, bytes, columns: await Promise.all(wanted.map((column) => column && read(column))) };
  }
}
