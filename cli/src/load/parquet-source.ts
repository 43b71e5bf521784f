/** A Parquet file as a `Source`, read one row group at a time. */
import {
  type AsyncBuffer,
  type ParquetParsers,
  parquetMetadataAsync,
  parquetRead,
  parquetSchema,
  type SchemaElement,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { messageOf } from '#shared/errors';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DATETIME_MICROS,
  DOUBLE,
  decimalType,
  FLOAT,
  INT,
  LARGEINT,
  MAX_DECIMAL_DIGITS,
  type SqlType,
  STRING,
} from '#shared/types';
import { formatDecimal } from '#shared/values/decimal';
import { formatValue } from '#shared/values/format';
import { cellOf, dateText, rowBatches, timestampText, timeText } from './columnar-values.ts';
import type { Input } from './input.ts';
import { type Cell, refusedAt, type Source } from './source.ts';

const UNITS_PER_SECOND = { MILLIS: 1000n, MICROS: 1_000_000n, NANOS: 1_000_000_000n } as const;

/** The library's own would round times to milliseconds and JSON numbers to doubles. */
const PARSERS: Partial<ParquetParsers> = {
  timestampFromMilliseconds: (count) => timestampText(count, UNITS_PER_SECOND.MILLIS),
  timestampFromMicroseconds: (count) => timestampText(count, UNITS_PER_SECOND.MICROS),
  timestampFromNanoseconds: (count) => timestampText(count, UNITS_PER_SECOND.NANOS),
  dateFromDays: dateText,
  jsonFromBytes: (bytes) => bytes && Buffer.from(bytes).toString(),
};

function unscaledOf(value: unknown): bigint {
  if (!(value instanceof Uint8Array)) return BigInt(value as number | bigint);
  return BigInt.asIntN(value.length * 8, BigInt(`0x0${Buffer.from(value).toString('hex')}`));
}

interface ColumnReader {
  readonly type: SqlType;
  readonly cell: (value: unknown) => Cell;
}

/** Takes a DECIMAL's annotation off `element`, so that the library hands over its integers rather than doubles. */
function columnReader(element: SchemaElement): ColumnReader {
  const { type, converted_type: converted = '', logical_type: logical } = element;
  if (converted === 'DECIMAL' || logical?.type === 'DECIMAL') {
    const { precision = MAX_DECIMAL_DIGITS, scale = 0 } = logical?.type === 'DECIMAL' ? logical : element;
    Object.assign(element, { converted_type: undefined, logical_type: undefined });
    return {
      type: precision > MAX_DECIMAL_DIGITS ? STRING : decimalType(precision, scale),
      cell: (value) => ({ text: formatDecimal(unscaledOf(value), scale) }),
    };
  }
  if (logical?.type === 'DATE') element.converted_type = 'DATE';
  if (element.converted_type === 'DATE') return { type: DATE, cell: cellOf };
  if (type === 'INT96' || converted.startsWith('TIMESTAMP') || logical?.type === 'TIMESTAMP')
    return { type: DATETIME_MICROS, cell: cellOf };
  if (logical?.type === 'TIME' || converted.startsWith('TIME_')) {
    const unit = logical?.type === 'TIME' ? logical.unit : converted === 'TIME_MILLIS' ? 'MILLIS' : 'MICROS';
    return { type: STRING, cell: (value) => timeText(BigInt(value as bigint), UNITS_PER_SECOND[unit]) };
  }
  if (type === 'FLOAT') return { type: FLOAT, cell: (value) => ({ text: formatValue(value as number, FLOAT) }) };
  const isUnsigned = converted.startsWith('UINT') || (logical?.type === 'INTEGER' && !logical.isSigned);
  const types: Record<string, SqlType> = {
    BOOLEAN,
    DOUBLE,
    INT32: isUnsigned ? BIGINT : INT,
    INT64: isUnsigned ? LARGEINT : BIGINT,
  };
  return { type: types[type ?? ''] ?? STRING, cell: cellOf };
}

export async function openParquet(input: Input): Promise<Source> {
  const unreadable = (error: unknown): never => {
    throw refusedAt(input.name, undefined, `the Parquet file is cut off or cannot be read (${messageOf(error)})`);
  };
  const file: AsyncBuffer = {
    byteLength: input.size,
    slice: async (start, end = input.size) => (await input.slice(start, end)).buffer,
  };
  const metadata = await parquetMetadataAsync(file).catch(unreadable);
  const elements = parquetSchema(metadata).children.map((child) => child.element);
  const readers = elements.map(columnReader);
  return {
    name: input.name,
    kind: 'columnar',
    bytes: input.size,
    description: 'Parquet',
    fields: elements.map(({ name }, index) => ({ name, type: readers[index]!.type })),
    async *read(onBytes) {
      let rowStart = 0;
      for (const group of metadata.row_groups) {
        const count = Number(group.num_rows);
        let rows: unknown[][] = [];
        const onComplete = (all: unknown[][]): void => {
          rows = all;
        };
        const range = { rowStart, rowEnd: rowStart + count };
        await parquetRead({
          file,
          metadata,
          compressors,
          parsers: PARSERS as ParquetParsers,
          utf8: false,
          ...range,
          onComplete,
        }).catch(unreadable);
        const columns = readers.map(({ cell }, index) => (row: number): Cell => {
          const value = rows[row]![index];
          return value === null || value === undefined ? null : cell(value);
        });
        yield* rowBatches(columns, count, rowStart);
        rowStart += count;
        onBytes(Math.ceil((input.size * count) / Math.max(1, Number(metadata.num_rows))));
      }
    },
  };
}
