/** Reads a Parquet file a row group at a time. */
import {
  type AsyncBuffer,
  asyncBufferFromFile,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { unsupported } from '#shared/errors';
import { FLOAT } from '#shared/types';
import { formatValue } from '#shared/values/format';
import { bytesText, type Cell, dateText, decimalText, timestampText } from './cell-text.ts';
import { type CellReader, type FilePart, matchColumns } from './columnar-reader.ts';

type Formatter = (stored: unknown) => Cell;

const UNIT_DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const TEXT_TYPES = ['STRING', 'UTF8', 'ENUM', 'JSON', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'];

const hexOf = (bytes: unknown): string => Buffer.from(bytes as Uint8Array).toString('hex');

function integerOf(stored: unknown): bigint {
  if (!(stored instanceof Uint8Array)) return BigInt(stored as number | bigint);
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${hexOf(stored)}`));
}

const typeNameOf = ({ logical_type, converted_type, type }: SchemaElement): string =>
  logical_type?.type ?? converted_type ?? type ?? 'STRUCT';

function formatterOf(element: SchemaElement): Formatter | undefined {
  const { logical_type: logical, type } = element;
  const name = typeNameOf(element);
  const timestamps =
    (digits: number): Formatter =>
    (stored) =>
      timestampText(stored as bigint, digits);
  if (logical?.type === 'TIMESTAMP') return timestamps(UNIT_DIGITS[logical.unit]);
  if (name.startsWith('UINT_') || (logical?.type === 'INTEGER' && !logical.isSigned))
    return (stored) => String(BigInt.asUintN(type === 'INT64' ? 64 : 32, integerOf(stored)));
  if (/^(INT(EGER|32|64|_\d+)|DOUBLE|NULL)$/.test(name)) return String;
  if (TEXT_TYPES.includes(name)) return (stored) => stored as Cell;
  switch (name) {
    case 'BOOLEAN':
      return (stored) => (stored ? '1' : '0');
    case 'FLOAT':
      return (stored) => formatValue(stored as number, FLOAT);
    case 'DECIMAL': {
      const scale = logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0);
      return (stored) => decimalText(integerOf(stored), scale);
    }
    case 'DATE':
      return (stored) => dateText(stored as number);
    case 'TIMESTAMP_MILLIS':
      return timestamps(UNIT_DIGITS.MILLIS);
    case 'TIMESTAMP_MICROS':
      return timestamps(UNIT_DIGITS.MICROS);
    case 'INT96':
      return timestamps(UNIT_DIGITS.NANOS);
    case 'UUID':
      return (stored) => hexOf(stored).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    default:
      return undefined;
  }
}

/**
 * Takes a column's conversion away from hyparquet, which would round decimals to doubles and times to milliseconds.
 * Without its annotations the column comes as it is stored. Text keeps one, so a dictionary is decoded only once.
 */
function takeOverConversion({ element, children }: SchemaTree): Formatter {
  const isRepeated = element.repetition_type === 'REPEATED';
  const typeName = isRepeated ? 'LIST' : typeNameOf(element);
  const format = isRepeated || children.length > 0 ? undefined : formatterOf(element);
  if (!format) throw unsupported(`the Parquet type ${typeName} of the column \`${element.name}\``);
  element.converted_type = TEXT_TYPES.includes(typeName) ? 'UTF8' : undefined;
  element.logical_type = undefined;
  return format;
}

/** A range outside the file reads as empty, and fails when it is decoded: hyparquet may never await a read ahead. */
async function openFile(path: string): Promise<AsyncBuffer> {
  const { byteLength, slice } = await asyncBufferFromFile(path);
  return {
    byteLength,
    slice: (start, end = byteLength) =>
      start >= 0 && start < end && start < byteLength ? slice(start, Math.min(end, byteLength)) : new ArrayBuffer(0),
  };
}

export async function* readParts(path: string, names: readonly string[]): AsyncGenerator<FilePart> {
  const file = await openFile(path);
  const metadata = await parquetMetadataAsync(file);
  const available = parquetSchema(metadata).children.map((tree) => ({ name: tree.element.name, tree }));
  const wanted = matchColumns(names, available).map(
    (column) => column && { name: column.name, format: takeOverConversion(column.tree) },
  );
  const scan = await parquetScan({
    file,
    metadata,
    compressors,
    columns: wanted.flatMap((column) => column?.name ?? []),
    utf8: false,
    useOffsetIndex: false,
    parsers: { stringFromBytes: bytesText, timestampFromNanoseconds: (nanos) => nanos },
  });
  for (const { rowStart, rowEnd } of scan.ranges) {
    const rowCount = rowEnd - rowStart;
    const read = async (column: string, format: Formatter): Promise<CellReader> => {
      const values = await scan.readColumn({ column, rowStart, rowEnd });
      if (values.length !== rowCount) throw new Error(`${column} has ${values.length} values for ${rowCount} rows`);
      return (row) => {
        const stored: unknown = values[row];
        if (stored === undefined) throw new Error(`a value of ${column} is damaged`);
        return stored === null ? null : format(stored);
      };
    };
    yield { rowCount, columns: await Promise.all(wanted.map((column) => column && read(column.name, column.format))) };
  }
}
