/** A Parquet or Arrow file as a `Source`, read one row group or record batch at a time. */
import { range } from '#shared/collections';
import { NOT_UTF8, NOT_UTF8_CAUSE } from '#shared/files/cell-text';
import {
  type CellReader,
  type ColumnarFormat,
  columnarReader,
  describeReadError,
  type FileColumn,
  type FilePart,
  foreignTypeError,
  formatTitle,
  type PartOptions,
} from '#shared/files/columnar';
import { BOOLEAN } from '#shared/types';
import type { Input } from './input.ts';
import { type Cell, type Row, refusedAt, type Source } from './source.ts';

const BATCH_ROWS = 1024;

function cellOf(text: ReturnType<CellReader>, { type, isLiteral, isDuration }: FileColumn): Cell {
  if (text === null) return null;
  if (text === NOT_UTF8) return { text: '', fault: `${NOT_UTF8_CAUSE}; to leave the column out, use --columns` };
  if (isDuration) return { text, number: text.split(' ')[0] };
  if (type === BOOLEAN) return { text: String(text === '1') };
  return isLiteral || type.kind === 'datetime' ? { text } : text;
}

const rowOf = ({ columns }: FilePart, fields: readonly FileColumn[], row: number, line: number): Row => ({
  line,
  cells: fields.map((field, index) => cellOf(columns[index]?.(row) ?? null, field)),
});

export async function openColumnar(input: Input, format: ColumnarFormat): Promise<Source> {
  const title = formatTitle(format);
  const unreadable = (error: unknown): never => {
    throw refusedAt(
      input.name,
      undefined,
      `the ${title} file is cut off or cannot be read (${describeReadError(error)})`,
    );
  };
  const reader = await columnarReader(format);
  const fields = await reader.readColumns(input.borrowHandle()).catch(unreadable);
  const pick: PartOptions['pick'] = (columns) => {
    if (JSON.stringify(columns) !== JSON.stringify(fields)) throw new Error('its streams have different columns');
    return columns.map((column) => (column.isUnreadable ? undefined : column));
  };
  return {
    name: input.name,
    kind: 'columnar',
    bytes: input.size,
    description: format === 'parquet' ? title : 'Arrow IPC',
    fields: fields.map((field) =>
      field.isUnreadable ? { ...field, refusal: foreignTypeError(format, field) } : field,
    ),
    stored: { format, chunks: () => input.chunks() },
    async *read(onBytes) {
      let [line, bytesLeft] = [1, input.size];
      try {
        for await (const part of reader.readParts(input.borrowHandle(), { pick, needsEndMarker: false })) {
          for (let start = 0; start < part.rowCount; start += BATCH_ROWS)
            yield range(Math.min(BATCH_ROWS, part.rowCount - start)).map((at) =>
              rowOf(part, fields, start + at, line++),
            );
          const bytes = Math.min(bytesLeft, part.bytes);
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
