/**
 * Each Parquet type as a column and as text.
 *
 * Conversion is taken away from hyparquet, which would round decimals to doubles and times to milliseconds, and make
 * the keys of a map into those of an object. Without its annotations a value comes as it is stored.
 */
import type { ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import { parseFloat16 } from 'hyparquet/src/convert.js';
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
import {
  bytesText,
  type Cell,
  dateText,
  decimalText,
  intervalText,
  timestampText,
  timeText,
  uuidText,
} from './cell-text.ts';
import { decimalOrString, type FileColumn } from './columnar.ts';
import { type Json, listJson, objectJson, scalarJson } from './nested-text.ts';
import type { Meaning } from './stored-column.ts';

/** How a value that is not NULL becomes text. A nested one is a literal, since it is JSON already. */
interface Conversion extends Omit<FileColumn, 'name'> {
  readonly format: (stored: unknown) => Cell;
}

export interface ParquetColumn extends FileColumn, Conversion {
  readonly element: SchemaElement;
  /** Set for a flat column whose stored values can be used as they are. */
  readonly meaning?: Meaning;
}

type Group = Readonly<Record<string, unknown>>;

const UNIT_DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const TEXT_TYPES = ['STRING', 'UTF8', 'ENUM', 'JSON', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'];
const INTEGER_TYPES = /^(INT(EGER|32|64|_\d+)|NULL)$/;
const SHAPE_TYPES = ['GEOMETRY', 'GEOGRAPHY'];

/** For text, which hyparquet decodes once for a whole dictionary, and for INT96. */
export const PARSERS: Partial<ParquetParsers> = {
  stringFromBytes: bytesText,
  timestampFromNanoseconds: (ticks) => timestampText(ticks, UNIT_DIGITS.NANOS),
};

function integerOf(stored: unknown): bigint {
  if (!(stored instanceof Uint8Array)) return BigInt(stored as number | bigint);
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${Buffer.from(stored).toString('hex')}`));
}

function formatInterval(stored: unknown): string {
  const bytes = Buffer.from(stored as Uint8Array);
  return intervalText(bytes.readUInt32LE(0), bytes.readUInt32LE(4), BigInt(bytes.readUInt32LE(8)), UNIT_DIGITS.MILLIS);
}

const typeNameOf = ({ logical_type, converted_type, type }: SchemaElement): string =>
  logical_type?.type ?? converted_type ?? type ?? 'STRUCT';

const literal = (type: SqlType, format: Conversion['format']): Conversion => ({ type, isLiteral: true, format });
const text = (type: SqlType, format: Conversion['format']): Conversion => ({ type, isLiteral: false, format });
const foreign = (foreignType: string, conversion: Conversion): Conversion => ({ ...conversion, foreignType });
const unreadable = (what: string): Conversion => ({ ...foreign(what, text(STRING, String)), isUnreadable: true });

const unitDigitsOf = ({ logical_type: logical }: SchemaElement, name: string): number =>
  UNIT_DIGITS[logical && 'unit' in logical ? logical.unit : name.endsWith('MILLIS') ? 'MILLIS' : 'MICROS'];
const isUnsigned = ({ logical_type: logical }: SchemaElement, name: string): boolean =>
  name.startsWith('UINT_') || (logical?.type === 'INTEGER' && !logical.isSigned);
const decimalOf = (element: SchemaElement): Pick<SchemaElement, 'precision' | 'scale'> =>
  element.logical_type?.type === 'DECIMAL' ? element.logical_type : element;

function meaningOf({ element, children }: SchemaTree): Meaning | undefined {
  const name = typeNameOf(element);
  if (children.length > 0 || element.repetition_type === 'REPEATED' || isUnsigned(element, name)) return undefined;
  if (name.startsWith('TIMESTAMP')) return { kind: 'timestamp', digits: unitDigitsOf(element, name) };
  if (INTEGER_TYPES.test(name) && element.type?.startsWith('INT')) return { kind: 'exact', scale: 0 };
  if (name === 'DECIMAL') return { kind: 'exact', scale: decimalOf(element).scale ?? 0 };
  if (TEXT_TYPES.includes(name)) return { kind: 'text' };
  if (name === 'FLOAT' || name === 'DOUBLE') return { kind: 'floating' };
  return name === 'DATE' ? { kind: 'date' } : name === 'BOOLEAN' ? { kind: 'boolean' } : undefined;
}

function scalarConversion(element: SchemaElement, name: string): Conversion {
  const isLong = element.type === 'INT64';
  const digits = unitDigitsOf(element, name);
  if (name.startsWith('TIMESTAMP')) return text(DATETIME_MICROS, (stored) => timestampText(stored as bigint, digits));
  if (name.startsWith('TIME'))
    return foreign(
      name,
      text(STRING, (stored) => timeText(integerOf(stored), digits)),
    );
  if (isUnsigned(element, name))
    return literal(isLong ? LARGEINT : BIGINT, (stored) => String(BigInt.asUintN(isLong ? 64 : 32, integerOf(stored))));
  if (INTEGER_TYPES.test(name)) return literal(isLong ? BIGINT : INT, String);
  if (TEXT_TYPES.includes(name)) return text(STRING, (stored) => stored as Cell);
  // hyparquet gives GeoJSON, whose coordinates are doubles as the stored ones are.
  if (SHAPE_TYPES.includes(name))
    return foreign(
      name,
      literal(STRING, (stored) => JSON.stringify(stored)),
    );
  switch (name) {
    case 'BOOLEAN':
      return literal(BOOLEAN, (stored) => (stored ? '1' : '0'));
    case 'FLOAT16':
      return literal(FLOAT, (stored) => String(parseFloat16(stored as Uint8Array)));
    case 'FLOAT':
      return literal(FLOAT, (stored) => formatValue(stored as number, FLOAT));
    case 'DOUBLE':
      return literal(DOUBLE, String);
    case 'DECIMAL': {
      const { precision = MAX_DECIMAL_DIGITS, scale = 0 } = decimalOf(element);
      return literal(decimalOrString(precision, scale), (stored) => decimalText(integerOf(stored), scale));
    }
    case 'DATE':
      return text(DATE, (stored) => dateText(stored as number));
    case 'INT96':
      return text(DATETIME_MICROS, String);
    case 'UUID':
      return text(STRING, (stored) => uuidText(stored as Uint8Array));
    case 'INTERVAL':
      return foreign(name, text(STRING, formatInterval));
    default:
      return unreadable(name);
  }
}

function jsonOf(conversion: Conversion, stored: unknown): Json {
  if (stored === undefined) throw new Error('a nested value is damaged');
  return scalarJson(stored === null ? null : conversion.format(stored), conversion);
}

/** A value that holds others can be read only if they all can. */
const container = (name: string, members: readonly Conversion[], format: Conversion['format']): Conversion =>
  members.find((member) => member.isUnreadable) ?? { ...foreign(name, literal(STRING, format)), isNested: true };

const listOf = (item: Conversion): Conversion =>
  container('LIST', [item], (stored) => listJson((stored as unknown[]).map((one) => jsonOf(item, one))));

/** A group that only wraps one member, as those of a list do. */
const unwrapping = ({ element }: SchemaTree, member: Conversion): Conversion => ({
  ...member,
  format: (stored) => member.format((stored as Group)[element.name]),
});

function listConversion(list: SchemaTree, repeated: SchemaTree): Conversion {
  const [only, other] = repeated.children;
  // In the format's older lists the repeated field is itself the item.
  const isItem =
    !only ||
    other ||
    only.element.repetition_type === 'REPEATED' ||
    ['array', `${list.element.name}_tuple`].includes(repeated.element.name);
  if (isItem) return unwrapping(repeated, fieldConversion(repeated));
  const item = fieldConversion(only);
  const format = (stored: unknown): Json =>
    listJson((stored as Group[]).map((wrapper) => jsonOf(item, wrapper[only.element.name])));
  return unwrapping(repeated, container('LIST', [item], format));
}

function mapConversion(pairs: SchemaTree): Conversion {
  const members = pairs.children.map(fieldConversion);
  const member = (pair: Group, index: number): Json =>
    members[index] ? jsonOf(members[index], pair[pairs.children[index]!.element.name]) : 'null';
  const format = (stored: unknown): Json =>
    objectJson((stored as Group[]).map((pair) => [member(pair, 0), member(pair, 1)]));
  return unwrapping(pairs, container('MAP', members, format));
}

function structConversion({ children }: SchemaTree): Conversion {
  const names = children.map(({ element }) => element.name);
  // hyparquet keeps members in an object, by name.
  const lost = names.find((name, index) => name === '__proto__' || names.indexOf(name) !== index);
  if (lost !== undefined) return unreadable(`STRUCT with the member name ${lost}`);
  const members = children.map(fieldConversion);
  return container('STRUCT', members, (stored) =>
    objectJson(names.map((name, index) => [JSON.stringify(name), jsonOf(members[index]!, (stored as Group)[name])])),
  );
}

function groupConversion(tree: SchemaTree, name: string): Conversion {
  if (name === 'STRUCT') return structConversion(tree);
  const [repeated, other] = tree.children;
  if (other || repeated!.element.repetition_type !== 'REPEATED') return unreadable(name);
  if (name === 'LIST') return listConversion(tree, repeated!);
  return name.startsWith('MAP') && repeated!.children.length > 0 ? mapConversion(repeated!) : unreadable(name);
}

/** Removes the annotations that it takes over from hyparquet. */
function fieldConversion(tree: SchemaTree): Conversion {
  const { element, children } = tree;
  const name = typeNameOf(element);
  const conversion = children.length > 0 ? groupConversion(tree, name) : scalarConversion(element, name);
  if (!SHAPE_TYPES.includes(name)) {
    element.converted_type = TEXT_TYPES.includes(name) ? 'UTF8' : undefined;
    element.logical_type = undefined;
  }
  return element.repetition_type === 'REPEATED' ? listOf(conversion) : conversion;
}

/** Changes the schema, so that hyparquet gives the values that the columns' `format` expects. */
export const takeOverColumns = ({ children }: SchemaTree): ParquetColumn[] =>
  children.map((tree) => ({
    name: tree.element.name,
    element: tree.element,
    meaning: meaningOf(tree),
    ...fieldConversion(tree),
  }));
