/** An Arrow IPC file or stream as a `Source`, read one record batch at a time. */
import { DataType, DateUnit, Precision, RecordBatchReader, type Vector } from 'apache-arrow';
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
  NULL_TYPE,
  type SqlType,
  STRING,
} from '#shared/types';
import { formatDecimal } from '#shared/values/decimal';
import { formatValue } from '#shared/values/format';
import { cellOf, dateText, rowBatches, timestampText, timeText } from './columnar-values.ts';
import type { Input } from './input.ts';
import { type Cell, refusedAt, type Source } from './source.ts';

const FILE_MAGIC = 'ARROW1';
const MS_PER_DAY = 86_400_000;

function sqlTypeOf(type: DataType): SqlType {
  if (DataType.isDictionary(type)) return sqlTypeOf(type.dictionary);
  if (DataType.isInt(type)) {
    const bits = type.bitWidth + Number(!type.isSigned);
    return bits <= 32 ? INT : bits <= 64 ? BIGINT : LARGEINT;
  }
  if (DataType.isFloat(type)) return type.precision === Precision.DOUBLE ? DOUBLE : FLOAT;
  if (DataType.isDecimal(type) && type.precision <= MAX_DECIMAL_DIGITS && type.scale >= 0)
    return decimalType(type.precision, type.scale);
  if (DataType.isDate(type)) return DATE;
  if (DataType.isTimestamp(type)) return DATETIME_MICROS;
  if (DataType.isNull(type)) return NULL_TYPE;
  return DataType.isBool(type) ? BOOLEAN : STRING;
}

/** Decimals and times come from the stored integers: the library's getters round them. */
function presentCells(vector: Vector): (row: number) => Cell {
  const { type } = vector;
  const { values } = vector.data[0]!;
  if (DataType.isDictionary(type)) {
    const parts = vector.data[0]!.dictionary!;
    let start = 0;
    const entries = parts.data.flatMap(({ length }) => {
      const cellAt = cells(parts.slice(start, start + length));
      start += length;
      return Array.from({ length }, (_, index) => cellAt(index));
    });
    return (row) => entries[Number(values[row])];
  }
  if (DataType.isDecimal(type)) {
    const words = type.bitWidth / 32;
    return (row) => {
      let bits = 0n;
      for (let word = words - 1; word >= 0; word--) bits = (bits << 32n) | BigInt(values[row * words + word]);
      const unscaled = BigInt.asIntN(type.bitWidth, bits);
      return { text: type.scale < 0 ? `${unscaled}e${-type.scale}` : formatDecimal(unscaled, type.scale) };
    };
  }
  if (DataType.isTimestamp(type)) return (row) => timestampText(values[row], 1000n ** BigInt(type.unit));
  if (DataType.isTime(type)) return (row) => timeText(BigInt(values[row]), 1000n ** BigInt(type.unit));
  if (DataType.isDate(type))
    return (row) => dateText(type.unit === DateUnit.DAY ? values[row] : Math.floor(Number(values[row]) / MS_PER_DAY));
  if (sqlTypeOf(type) === FLOAT) return (row) => ({ text: formatValue(vector.get(row), FLOAT) });
  return (row) => cellOf(vector.get(row));
}

function cells(vector: Vector): (row: number) => Cell {
  if (vector.length === 0 || DataType.isNull(vector.type)) return () => null;
  const cellAt = presentCells(vector);
  return (row) => (vector.isValid(row) ? cellAt(row) : null);
}

export async function openArrow(input: Input): Promise<Source> {
  const unreadable = (error: unknown): never => {
    throw refusedAt(input.name, undefined, `the Arrow file is cut off or cannot be read (${messageOf(error)})`);
  };
  const isFileFormat = (await input.slice(0, FILE_MAGIC.length)).toString() === FILE_MAGIC;
  if (isFileFormat && (await input.slice(input.size - FILE_MAGIC.length, input.size)).toString() !== FILE_MAGIC)
    unreadable('it has no footer');
  // Given a file as a stream, the library would hold all of it in memory to reach the footer.
  const open = async (): Promise<RecordBatchReader> => {
    const reader = await (isFileFormat
      ? RecordBatchReader.from(input.borrowHandle())
      : RecordBatchReader.from(input.chunks()));
    return reader.open();
  };
  const { schema } = await open().catch(unreadable);
  if (!schema) unreadable('it has no schema');
  return {
    name: input.name,
    kind: 'columnar',
    bytes: input.size,
    description: 'Arrow IPC',
    fields: schema.fields.map(({ name, type }) => ({ name, type: sqlTypeOf(type) })),
    async *read(onBytes) {
      let [rowsBefore, bytesLeft] = [0, input.size];
      try {
        for await (const batch of await open()) {
          const columns = schema.fields.map((_, index) => cells(batch.getChildAt(index)!));
          yield* rowBatches(columns, batch.numRows, rowsBefore);
          rowsBefore += batch.numRows;
          const bytes = Math.min(bytesLeft, batch.data.byteLength);
          bytesLeft -= bytes;
          onBytes(bytes);
        }
        onBytes(bytesLeft);
      } catch (error) {
        unreadable(error);
      }
    },
  };
}
