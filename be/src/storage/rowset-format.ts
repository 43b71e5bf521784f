/**
 * A rowset is an Arrow IPC file: the columns that the table had when it was written, rows sorted by key, one record batch per block.
 *
 * An integer, or the unscaled value of a DECIMAL of up to 18 digits, is stored as the narrowest Int that holds all of
 * the file's values; every field names its SQL type in the metadata key `colo.type`. The schema's key `colo.zones` holds JSON: for each
 * block, for each column, `[min, max]`, `[]` if all are NULL, or null if not recorded.
 */
import type { DataType, Struct as StructOf, TKeys } from 'apache-arrow/type';
import { requireLibrary } from '#shared/require-library';
import {
  arrayType,
  BIGINT,
  integerBits,
  isExact,
  isText,
  Lane,
  laneOf,
  type SqlType,
  STRING,
  structType,
  typeName,
  type Value,
} from '#shared/types';

const { DateUnit, Precision, TimeUnit }: typeof import('apache-arrow/enum') = requireLibrary('apache-arrow/enum');
const { Field }: typeof import('apache-arrow/schema') = requireLibrary('apache-arrow/schema');
const {
  Binary,
  Bool,
  Date_,
  Decimal,
  Dictionary,
  FixedSizeBinary,
  Float,
  Int,
  List,
  Map_,
  Struct,
  Timestamp,
  Utf8,
}: typeof import('apache-arrow/type') = requireLibrary('apache-arrow/type');
type Field = InstanceType<typeof Field>;
type Int = InstanceType<typeof Int>;
type Entries = StructOf<{ key: DataType; value: DataType }>;

export const MAGIC = Buffer.from('ARROW1');
/** In the metadata of a field that holds a hidden column. Such fields come last. */
export const HIDDEN_KEY = 'colo.hidden';
/** In a field's metadata: the column's id. Format 1 has none, and no column could move then, so the position is the id. */
export const ID_KEY = 'colo.id';
export const ZONES_KEY = 'colo.zones';

export type Zone = readonly [] | readonly [ZoneValue, ZoneValue] | null;
type ZoneValue = string | number | boolean;

export const toZoneValue = (value: NonNullable<Value>): ZoneValue =>
  typeof value === 'bigint' ? String(value) : value;
export const fromZoneValue = (value: ZoneValue, type: SqlType): Value =>
  isExact(type) || type.kind === 'datetime' ? BigInt(value) : value;

const signedInt = (bits: number): Int => new Int(true, bits as Int['bitWidth']);

function arrowType(type: SqlType): DataType {
  if (isText(type)) return new Utf8();
  switch (type.kind) {
    case 'json':
      return new Utf8();
    case 'bitmap':
    case 'hll':
    case 'varbinary':
      return new Binary();
    case 'array':
      return new List(new Field('item', arrowType(type.element), true));
    case 'map': {
      // Arrow has keys declared NOT NULL. Doris allows a NULL key, which is stored as any other NULL is.
      const pair = [new Field('key', arrowType(type.key), false), new Field('value', arrowType(type.value), true)];
      return new Map_(new Field('entries', new Struct(pair) as Entries, false));
    }
    case 'struct':
      return new Struct(type.fields.map((field) => new Field(field.name, arrowType(field.type), true)));
    case 'boolean':
      return new Bool();
    case 'float':
      return new Float(Precision.SINGLE);
    case 'double':
      return new Float(Precision.DOUBLE);
    case 'date':
      return new Date_(DateUnit.DAY);
    case 'datetime':
      return new Timestamp(TimeUnit.MICROSECOND);
    case 'largeint':
      return new FixedSizeBinary(16);
    case 'decimal':
      return laneOf(type) === Lane.int128 ? new Decimal(type.scale, type.precision, 128) : signedInt(64);
    default:
      return signedInt(integerBits(type));
  }
}

/** A type with the same buffers, which is all that it takes to pass over a column. */
export function typeOfShape(type: DataType): SqlType {
  const members = (type.children ?? []).map((child) => ({ name: child.name, type: typeOfShape(child.type) }));
  if (type instanceof Struct) return structType(members);
  if (type instanceof List || type instanceof Map_) return arrayType(members[0]!.type);
  return type instanceof Utf8 || type instanceof Binary ? STRING : BIGINT;
}

/** The bytes of a value that the engine can take as it lies, or as an integer to widen. */
export function fixedWidthOf(type: DataType): number | undefined {
  if (type instanceof Dictionary) return fixedWidthOf(type.indices);
  if (type instanceof Int) return type.bitWidth / 8;
  if (type instanceof Date_) return 4;
  if (type instanceof Timestamp || (type instanceof Float && type.precision === Precision.DOUBLE)) return 8;
  return type instanceof Decimal || type instanceof FixedSizeBinary ? 16 : undefined;
}

/** Text that is stored as integers is dictionary-coded; its dictionary's id is the column's position. */
export function arrowField(name: string, type: SqlType, position: number, storedType: SqlType): Field {
  const cells = arrowType(storedType);
  const stored =
    isText(type) && !isText(storedType) ? new Dictionary(arrowType(type), cells as TKeys, position) : cells;
  return new Field(name, stored, true, new Map([['colo.type', typeName(type)]]));
}
