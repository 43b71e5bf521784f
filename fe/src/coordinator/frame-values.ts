/** Reads the cells of a result frame. */
import { bufferCount, type ColumnLayout, decodeBatchHeader, storedBytes } from '#shared/arrow/messages';
import { isFloating, isText, type SqlType, type Value } from '#shared/types';

export interface FrameColumn {
  isNull(row: number): boolean;
  /** Of a row that is not NULL. */
  value(row: number): NonNullable<Value>;
  /** For text: where in the frame a row's UTF-8 starts. It ends where the next row's starts. */
  readonly textStart?: (row: number) => number;
}

function fixedReader(view: DataView, type: SqlType, start: number): FrameColumn['value'] {
  const width = storedBytes(type);
  if (type.kind === 'date') return (row) => view.getInt32(start + row * 4, true);
  if (isFloating(type))
    return (row) => (width === 4 ? view.getFloat32(start + row * 4, true) : view.getFloat64(start + row * 8, true));
  switch (width) {
    case 0:
      return (row) => ((view.getUint8(start + (row >> 3)) >> (row & 7)) & 1) === 1;
    case 1:
      return (row) => BigInt(view.getInt8(start + row));
    case 2:
      return (row) => BigInt(view.getInt16(start + row * 2, true));
    case 4:
      return (row) => BigInt(view.getInt32(start + row * 4, true));
    case 8:
      return (row) => view.getBigInt64(start + row * 8, true);
    default:
      return (row) => (view.getBigInt64(start + row * 16 + 8, true) << 64n) | view.getBigUint64(start + row * 16, true);
  }
}

function frameColumn(frame: Buffer, type: SqlType, { nullCount, buffers }: ColumnLayout): FrameColumn {
  const view = new DataView(frame.buffer, frame.byteOffset, frame.length);
  const [validity, values, text] = buffers.map((buffer) => buffer.offset) as [number, number, number];
  const isNull = (row: number): boolean => nullCount > 0 && ((frame[validity + (row >> 3)]! >> (row & 7)) & 1) === 0;
  if (!isText(type)) return { isNull, value: fixedReader(view, type, values) };
  const textStart = (row: number): number => text + view.getInt32(values + row * 4, true);
  return { isNull, textStart, value: (row) => frame.toString('utf8', textStart(row), textStart(row + 1)) };
}

export function readFrame(bytes: Uint8Array, types: readonly SqlType[]): { rows: number; columns: FrameColumn[] } {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const { rows, columns } = decodeBatchHeader(frame, types.map(bufferCount));
  return { rows, columns: columns.map((layout, index) => frameColumn(frame, types[index]!, layout)) };
}
