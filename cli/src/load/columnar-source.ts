/** A Parquet or Arrow file as a `Source`, read one row group or record batch at a time. */
import { range } from '#shared/collections';
import { messageOf } from '#shared/errors';
import { NOT_UTF8 } from '#shared/files/cell-text';
import { columnarReader, type FileColumn, type FilePart, type PartOptions } from '#shared/files/columnar';
import { BOOLEAN } from '#shared/types';
import type { Input } from './input.ts';
import { type Cell, type Row, refusedAt, type Source } from './source.ts';

const BATCH_ROWS = 1024;

function rowOf(part: FilePart, fields: readonly FileColumn[], row: number, line: number): Row {
  const cells: Cell[] = [];
  for (const { type, isLiteral } of fields) {
    const text = part.columns[cells.length]!(row);
    if (text === NOT_UTF8) return { line, cells: [], fault: 'a binary value is not UTF-8 text' };
    if (text === null || !isLiteral) cells.push(text);
    else cells.push({ text: type === BOOLEAN ? String(text === '1') : text });
  }
  return { line, cells };
}

export async function openColumnar(input: Input, format: 'parquet' | 'arrow'): Promise<Source> {
  const title = format === 'parquet' ? 'Parquet' : 'Arrow';
  const unreadable = (error: unknown): never => {
    throw refusedAt(input.name, undefined, `the ${title} file is cut off or cannot be read (${messageOf(error)})`);
  };
  const reader = await columnarReader(format);
  const fields = await reader.readColumns(input.borrowHandle()).catch(unreadable);
  const pick: PartOptions['pick'] = (columns) => {
    if (JSON.stringify(columns) !== JSON.stringify(fields)) throw new Error('its streams have different columns');
    return columns;
  };
  return {
    name: input.name,
    kind: 'columnar',
    bytes: input.size,
    description: format === 'parquet' ? title : 'Arrow IPC',
    fields,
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
