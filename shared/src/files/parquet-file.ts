/** Reads a Parquet file a row group at a time. */
import type { FileHandle } from 'node:fs/promises';
import { type AsyncBuffer, parquetMetadataAsync, parquetScan, parquetSchema } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { type CellReader, checkColumnBytes, type FileColumn, type FilePart, type PartOptions } from './columnar.ts';
import { PARSERS, type ParquetColumn, takeOverColumns } from './parquet-values.ts';

/** A range outside the file reads as empty, and fails when it is decoded: hyparquet may never await a read ahead. */
async function bufferOf(handle: FileHandle): Promise<AsyncBuffer> {
  const { size } = await handle.stat();
  const slice = async (start: number, end: number = size): Promise<ArrayBuffer> => {
    const bytes = new Uint8Array(start >= 0 && start < end && start < size ? Math.min(end, size) - start : 0);
    for (let filled = 0; filled < bytes.length; ) {
      const { bytesRead } = await handle.read(bytes, filled, bytes.length - filled, start + filled);
      if (bytesRead === 0) return new ArrayBuffer(0);
      filled += bytesRead;
    }
    return bytes.buffer;
  };
  return { byteLength: size, slice };
}

export const readColumns = async (handle: FileHandle): Promise<FileColumn[]> =>
  takeOverColumns(parquetSchema(await parquetMetadataAsync(await bufferOf(handle))));

export async function* readParts(handle: FileHandle, { pick }: PartOptions): AsyncGenerator<FilePart> {
  const file = await bufferOf(handle);
  const metadata = await parquetMetadataAsync(file);
  const available = takeOverColumns(parquetSchema(metadata));
  const wanted = pick(available);
  const names = new Set(wanted.flatMap((column) => column?.name ?? []));
  // hyparquet finds a column by its name.
  const twice = [...names].find((name) => available.filter((column) => column.name === name).length > 1);
  if (twice !== undefined) throw new Error(`two columns are named \`${twice}\``);
  for (const { meta_data: chunk } of metadata.row_groups.flatMap((group) => group.columns)) {
    // A run of equal values takes a few bytes in the file, but a slot for each in memory.
    if (chunk && names.has(chunk.path_in_schema[0]!))
      checkColumnBytes(Math.max(Number(chunk.total_uncompressed_size), 8 * Number(chunk.num_values)));
  }
  const scan = await parquetScan({
    file,
    metadata,
    compressors,
    columns: [...names],
    utf8: false,
    useOffsetIndex: false,
    parsers: PARSERS,
  });
  for (const { rowStart, rowEnd } of scan.ranges) {
    const rowCount = rowEnd - rowStart;
    const read = async ({ name: column, format }: ParquetColumn): Promise<CellReader> => {
      const values = await scan.readColumn({ column, rowStart, rowEnd });
      if (values.length !== rowCount) throw new Error(`${column} has ${values.length} values for ${rowCount} rows`);
      return (row) => {
        const stored: unknown = values[row];
        if (stored === undefined) throw new Error(`a value of ${column} is damaged`);
        return stored === null ? null : format(stored);
      };
    };
    const bytes = Math.ceil((file.byteLength * rowCount) / Math.max(1, Number(metadata.num_rows)));
    yield {
      rowCount,
      bytes,
      picked: wanted,
      columns: await Promise.all(wanted.map((column) => column && read(column))),
    };
  }
}
