/** Each Arrow type as a column and as text. Values come from the buffers, since Arrow's getters round some to doubles. */
import {
  Binary,
  BinaryView,
  type Data,
  DataType,
  DateUnit,
  type Field,
  IntervalUnit,
  LargeBinary,
  Precision,
  Vector,
} from 'apache-arrow';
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
import { formatValue } from '../values/format.ts';
import { bytesText, dateText, decimalText, intervalText, timestampText, timeText, uuidText } from './cell-text.ts';
import { type CellReader, decimalOrString, type FileColumn } from './columnar.ts';
import { type Json, listJson, objectJson, scalarJson } from './nested-text.ts';

type JsonReader = (row: number) => Json;

/** By Arrow's `TimeUnit`. */
const UNIT_NAMES = ['seconds', 'milliseconds', 'microseconds', 'nanoseconds'];
const MILLIS_PER_DAY = 86_400_000n;

/** A buffer that is too short for its rows gives undefined, which must not load as text. */
export function present<T>(value: T | null | undefined): T {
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

export function columnOf({ name, type: declared }: Field): FileColumn {
  const type: DataType = DataType.isDictionary(declared) ? declared.dictionary : declared;
  const sqlType = sqlTypeOf(type);
  return {
    name,
    type: sqlType ?? STRING,
    isLiteral: [DataType.isInt, DataType.isFloat, DataType.isDecimal, DataType.isBool].some((is) => is(type)),
    isNested: [DataType.isList, DataType.isFixedSizeList, DataType.isStruct, DataType.isMap].some((is) => is(type)),
    isDuration: DataType.isDuration(type),
    foreignType: sqlType ? undefined : String(declared),
  };
}

/** Reads signed integers that are each `wordCount` words of 32 bits, the lowest first. */
function wideInteger(words: ArrayLike<number>, start: number, wordCount: number): bigint {
  let bits = 0n;
  for (let word = wordCount - 1; word >= 0; word--) bits = (bits << 32n) | BigInt(present(words[start + word]) >>> 0);
  return BigInt.asIntN(wordCount * 32, bits);
}

function intervalReader(words: Int32Array, unit: IntervalUnit): CellReader {
  const word = (index: number): number => present(words[index]);
  if (unit === IntervalUnit.YEAR_MONTH) return (row) => intervalText(word(row), 0, 0n, 0);
  if (unit === IntervalUnit.DAY_TIME) return (row) => intervalText(0, word(2 * row), BigInt(word(2 * row + 1)), 3);
  return (row) => intervalText(word(4 * row), word(4 * row + 1), wideInteger(words, 4 * row + 2, 2), 9);
}

/** Reads the rows that are not NULL. */
function scalarReader(data: Data, field: Field): CellReader {
  const { type, values } = data;
  const stored = (row: number): number | bigint => present(values[row]);
  if (DataType.isNull(type)) return () => null;
  if (DataType.isInt(type)) return (row) => String(stored(row));
  if (DataType.isDecimal(type)) {
    const wordCount = type.bitWidth / 32;
    return (row) => decimalText(wideInteger(values, row * wordCount, wordCount), type.scale);
  }
  if (DataType.isTimestamp(type)) return (row) => timestampText(BigInt(stored(row)), type.unit * 3);
  if (DataType.isTime(type)) return (row) => timeText(BigInt(stored(row)), type.unit * 3);
  if (DataType.isDuration(type)) return (row) => `${stored(row)} ${UNIT_NAMES[type.unit]}`;
  if (DataType.isInterval(type)) return intervalReader(values, type.unit);
  if (DataType.isDate(type)) {
    if (type.unit === DateUnit.DAY) return (row) => dateText(Number(stored(row)));
    return (row) => {
      // The format asks for whole days, but not every writer keeps to that.
      const millis = BigInt(stored(row));
      return millis % MILLIS_PER_DAY === 0n ? dateText(Number(millis / MILLIS_PER_DAY)) : timestampText(millis, 3);
    };
  }
  const binaryType = binaryTypeOf(type);
  const vector = new Vector([binaryType ? data.clone(binaryType) : data]);
  const format = field.metadata.get('ARROW:extension:name') === 'arrow.uuid' ? uuidText : bytesText;
  if (binaryType) return (row) => format(present(vector.get(row)));
  if (DataType.isBool(type)) return (row) => (vector.get(row) ? '1' : '0');
  if (DataType.isFloat(type))
    return (row) => formatValue(present(vector.get(row)), type.precision === Precision.SINGLE ? FLOAT : DOUBLE);
  throw new Error(`the column \`${field.name}\` has the unknown type ${type}`);
}

function childReader(data: Data, index: number): JsonReader {
  const read = chunkReader([present(data.children[index])], present(data.type.children[index]), true);
  return (row) => read(row) ?? 'null';
}

/** Reads the items of a list or the entries of a map. */
function itemsReader<T>({ type, valueOffsets }: Data, readItem: (position: number) => T): (row: number) => T[] {
  const startOf = (row: number): number =>
    DataType.isFixedSizeList(type) ? row * type.listSize : Number(present(valueOffsets[row]));
  return (row) => {
    const items: T[] = [];
    for (let position = startOf(row), end = startOf(row + 1); position < end; position++)
      items.push(readItem(position));
    return items;
  };
}

/** Reads the rows that are not NULL. Undefined for a type that holds no others. */
function containerReader(data: Data): JsonReader | undefined {
  const { type } = data;
  if (DataType.isStruct(type)) {
    const members = type.children.map(({ name }, index) => [JSON.stringify(name), childReader(data, index)] as const);
    return (row) => objectJson(members.map(([key, read]) => [key, read(row)]));
  }
  if (DataType.isMap(type)) {
    const pairs = present(data.children[0]);
    const [key, value] = [childReader(pairs, 0), childReader(pairs, 1)];
    const entries = itemsReader(data, (position) => [key(position), value(position)] as const);
    return (row) => objectJson(entries(row));
  }
  if (data.children.length === 0) return undefined;
  const items = itemsReader(data, childReader(data, 0));
  return (row) => listJson(items(row));
}

/** A dictionary and a union stand for the value that they point at. */
function dataReader(data: Data, field: Field, asJson: boolean): CellReader {
  const { type } = data;
  if (DataType.isUnion(type)) {
    const members = type.children.map((member, index) => chunkReader([present(data.children[index])], member, asJson));
    return (row) => {
      const read = present(members[present(type.typeIdToChildIndex[data.typeIds[row]])]);
      return read(DataType.isDenseUnion(type) ? present(data.valueOffsets[row]) : row);
    };
  }
  let read: CellReader | undefined = containerReader(data);
  if (DataType.isDictionary(type)) {
    const entry = chunkReader(present(data.dictionary).data, field, asJson);
    read = (row) => entry(Number(present(data.values[row])));
  } else if (!read) {
    const [scalar, column] = [scalarReader(data, field), columnOf(field)];
    read = asJson ? (row) => scalarJson(scalar(row), column) : scalar;
  }
  return (row) => (data.getValid(row) ? read(row) : null);
}

/** Arrow pads a column with NULLs when its batch claims more rows than it holds. A nested one may have no buffer of its own. */
function holdsItsRows({ type, length, values, valueOffsets, children }: Data): boolean {
  if (children.length > 0 || DataType.isStruct(type) || DataType.isNull(type)) return true;
  return length <= ((valueOffsets ?? values)?.length ?? 0) * (DataType.isBool(type) ? 8 : 1);
}

/** There are several chunks in a dictionary that later messages added to. `asJson` is for a value inside another. */
export function chunkReader(chunks: readonly Data[], field: Field, asJson = false): CellReader {
  if (!chunks.every(holdsItsRows)) throw new Error(`${field.name} has fewer values than rows`);
  const readers = chunks.map((data) => ({ length: data.length, read: dataReader(data, field, asJson) }));
  return (position) => {
    let row = position;
    for (const { length, read } of readers) {
      if (row >= 0 && row < length) return read(row);
      row -= length;
    }
    throw new Error(`${field.name} has no value at position ${position}`);
  };
}
