/** Arrow columns, read and written one value at a time: for the FE's results, and for nested columns everywhere. */
import { isFloating, isNested, Lane, laneOf, type NestedType, type SqlType, type Value } from '../types.ts';
import { encodingOf, pack, unpack } from '../values/packed.ts';
import { type ColumnLayout, childTypes, type Region, storedBytes } from './messages.ts';

export interface CellReader {
  isNull(row: number): boolean;
  /** Of a row that is not NULL. */
  value(row: number): NonNullable<Value>;
}

type ReadValue = CellReader['value'];

const bitAt = (bits: Buffer, row: number): boolean => ((bits[row >> 3]! >> (row & 7)) & 1) === 1;

function fixedReader(type: SqlType, bytes: Buffer): ReadValue {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const width = storedBytes(type);
  if (type.kind === 'date') return (row) => view.getInt32(row * 4, true);
  if (isFloating(type)) return (row) => (width === 4 ? view.getFloat32(row * 4, true) : view.getFloat64(row * 8, true));
  switch (width) {
    case 0:
      return (row) => bitAt(bytes, row);
    case 1:
      return (row) => BigInt(view.getInt8(row));
    case 2:
      return (row) => BigInt(view.getInt16(row * 2, true));
    case 4:
      return (row) => BigInt(view.getInt32(row * 4, true));
    case 8:
      return (row) => view.getBigInt64(row * 8, true);
    default:
      return (row) => (view.getBigInt64(row * 16 + 8, true) << 64n) | view.getBigUint64(row * 16, true);
  }
}

function nestedReader(type: NestedType, layout: ColumnLayout, fetch: (region: Region) => Buffer): ReadValue {
  // A map's entries are read as two columns, of keys and of values.
  const [parent, parentType] =
    type.kind === 'map' ? [layout.children![0]!, childTypes(type)[0] as NestedType] : [layout, type];
  const columns = childTypes(parentType).map((child, index) => cellReader(child, parent.children![index]!, fetch));
  const membersOf = (start: number, end: number): string => {
    const members: Value[] = [];
    for (let row = start; row < end; row++)
      for (const { isNull, value } of columns) members.push(isNull(row) ? null : value(row));
    return pack(members, type);
  };
  if (type.kind === 'struct') return (row) => membersOf(row, row + 1);
  const offsets = fetch(layout.buffers[1]!);
  return (row) => membersOf(offsets.readInt32LE(row * 4), offsets.readInt32LE(row * 4 + 4));
}

/** `fetch` gives one of the column's buffers, which must stay valid. */
export function cellReader(type: SqlType, layout: ColumnLayout, fetch: (region: Region) => Buffer): CellReader {
  const validity = layout.nullCount > 0 ? fetch(layout.buffers[0]!) : undefined;
  const isNull = (row: number): boolean => validity !== undefined && !bitAt(validity, row);
  if (isNested(type)) return { isNull, value: nestedReader(type, layout, fetch) };
  const values = fetch(layout.buffers[1]!);
  if (laneOf(type) !== Lane.text) return { isNull, value: fixedReader(type, values) };
  const [bytes, encoding] = [fetch(layout.buffers[2]!), encodingOf(type)];
  return {
    isNull,
    value: (row) => bytes.toString(encoding, values.readInt32LE(row * 4), values.readInt32LE(row * 4 + 4)),
  };
}

function bitsOf(values: readonly Value[], isSet: (value: Value) => boolean): Uint8Array {
  const bits = new Uint8Array(Math.ceil(values.length / 8));
  for (let row = 0; row < values.length; row++) if (isSet(values[row]!)) bits[row >> 3]! |= 1 << (row & 7);
  return bits;
}

function offsetsOf(lengths: readonly number[]): Uint8Array {
  const offsets = new Int32Array(lengths.length + 1);
  for (let row = 0; row < lengths.length; row++) offsets[row + 1] = offsets[row]! + lengths[row]!;
  return new Uint8Array(offsets.buffer);
}

function fixedBytes(values: readonly Value[], type: SqlType): Uint8Array {
  const width = storedBytes(type);
  if (width === 0) return bitsOf(values, (value) => value === true);
  const bytes = Buffer.alloc(values.length * width);
  for (const [row, value] of values.entries()) {
    const offset = row * width;
    if (value === null) continue;
    if (type.kind === 'float') bytes.writeFloatLE(value as number, offset);
    else if (type.kind === 'double') bytes.writeDoubleLE(value as number, offset);
    else if (width <= 4) bytes.writeIntLE(Number(value), offset, width);
    else bytes.writeBigInt64LE(BigInt.asIntN(64, value as bigint), offset);
    if (width === 16) bytes.writeBigInt64LE((value as bigint) >> 64n, offset + 8);
  }
  return bytes;
}

type Encoded = ColumnLayout<Uint8Array>;

function encodeNested(values: readonly Value[], type: NestedType): Pick<Encoded, 'buffers' | 'children'> {
  const rows = values.map((value) => (value === null ? [] : unpack(value as string, type)));
  if (type.kind === 'struct') {
    const children = type.fields.map((field, index) =>
      encodeCells(
        rows.map((row) => row[index] ?? null),
        field.type,
      ),
    );
    return { buffers: [], children };
  }
  const members = rows.flat();
  if (type.kind === 'array')
    return { buffers: [offsetsOf(rows.map((row) => row.length))], children: [encodeCells(members, type.element)] };
  const pair = [type.key, type.value].map((child, side) =>
    encodeCells(
      members.filter((_, index) => index % 2 === side),
      child,
    ),
  );
  const entries = { rows: members.length / 2, nullCount: 0, buffers: [new Uint8Array()], children: pair };
  return { buffers: [offsetsOf(rows.map((row) => row.length / 2))], children: [entries] };
}

function encodeFlat(values: readonly Value[], type: SqlType): Pick<Encoded, 'buffers' | 'children'> {
  if (laneOf(type) !== Lane.text) return { buffers: [fixedBytes(values, type)] };
  const encoding = encodingOf(type);
  const texts = values.map((value) => (value ?? '') as string);
  return {
    buffers: [offsetsOf(texts.map((text) => Buffer.byteLength(text, encoding))), Buffer.from(texts.join(''), encoding)],
  };
}

export function encodeCells(values: readonly Value[], type: SqlType): Encoded {
  const nullCount = values.filter((value) => value === null).length;
  const validity = nullCount > 0 ? bitsOf(values, (value) => value !== null) : new Uint8Array();
  const { buffers, children } = isNested(type) ? encodeNested(values, type) : encodeFlat(values, type);
  return { rows: values.length, nullCount, buffers: [validity, ...buffers], children };
}
