/** Arrow columns, read one value at a time, for the FE's results. */
import { isFloating, isNested, Lane, laneOf, type NestedType, type SqlType, type Value } from '../types.ts';
import { encodingOf, pack } from '../values/packed.ts';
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
