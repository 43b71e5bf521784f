/** Reads the cells of a result frame. */
import { type CellReader, cellReader } from '#shared/arrow/cells';
import { type ColumnLayout, decodeBatchHeader } from '#shared/arrow/messages';
import { isText, type SqlType } from '#shared/types';

export interface FrameColumn extends CellReader {
  /** For text: where in the frame a row's UTF-8 starts. It ends where the next row's starts. */
  readonly textStart?: (row: number) => number;
}

function frameColumn(frame: Buffer, type: SqlType, layout: ColumnLayout): FrameColumn {
  const cells = cellReader(type, layout, ({ offset, length }) => frame.subarray(offset, offset + length));
  if (!isText(type)) return cells;
  const [, offsets, text] = layout.buffers.map((buffer) => buffer.offset) as [number, number, number];
  return { ...cells, textStart: (row) => text + frame.readInt32LE(offsets + row * 4) };
}

export function readFrame(bytes: Uint8Array, types: readonly SqlType[]): { rows: number; columns: FrameColumn[] } {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const { rows, columns } = decodeBatchHeader(frame, types);
  return { rows, columns: columns.map((layout, index) => frameColumn(frame, types[index]!, layout)) };
}
