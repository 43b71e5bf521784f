/** Reads a Parquet file a row group at a time. */
import type { FileHandle } from 'node:fs/promises';
import {
  type AsyncBuffer,
  type ColumnMetaData,
  type FileMetaData,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type RowGroup,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { bytesText } from './cell-text.ts';
import { type CellReader, checkColumnBytes, type FileColumn, type FilePart, type PartOptions } from './columnar.ts';
import { checkIsOneFile } from './joined-files.ts';
import { readChunk } from './parquet-pages.ts';
import { PARSERS, type ParquetColumn, takeOverColumns } from './parquet-values.ts';
import { NULL_CODE, type StoredColumn } from './stored-column.ts';

const SEAM = Buffer.from('PAR1PAR1\x15');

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

const startOf = (chunk: ColumnMetaData): number => Number(chunk.dictionary_page_offset || chunk.data_page_offset);

function dataEndOf({ row_groups }: FileMetaData): number {
  const last = row_groups.at(-1)?.columns.at(-1)?.meta_data;
  return last ? startOf(last) + Number(last.total_compressed_size) : 0;
}

async function readStored(
  file: AsyncBuffer,
  group: RowGroup,
  { name, element, meaning }: ParquetColumn,
): Promise<StoredColumn | undefined> {
  const [chunk, other] = group.columns.filter(({ meta_data }) => meta_data?.path_in_schema[0] === name);
  const metadata = chunk?.meta_data;
  if (!meaning || !metadata || other || chunk.file_path || metadata.num_values !== group.num_rows) return undefined;
  const start = startOf(metadata);
  const bytes = await file.slice(start, start + Number(metadata.total_compressed_size));
  return readChunk(new Uint8Array(bytes), element, metadata, meaning);
}

function storedReader(column: StoredColumn, { format }: ParquetColumn): CellReader {
  return (row) => {
    const code = column.codes[row]!;
    if (code === NULL_CODE) return null;
    if (column.kind !== 'text') return format(column.entries[code]);
    const { bytes, starts, ends } = column.entries;
    return bytesText(bytes.subarray(starts[code], ends[code]));
  };
}

export const readColumns = async (handle: FileHandle): Promise<FileColumn[]> =>
  takeOverColumns(parquetSchema(await parquetMetadataAsync(await bufferOf(handle))));

export async function* readParts(handle: FileHandle, { pick, wantsStored }: PartOptions): AsyncGenerator<FilePart> {
  const file = await bufferOf(handle);
  const metadata = await parquetMetadataAsync(file);
  await checkIsOneFile(handle, SEAM, dataEndOf(metadata));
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
  const groups = metadata.row_groups.filter((group) => group.num_rows > 0);
  for (const [index, { rowStart, rowEnd }] of scan.ranges.entries()) {
    const rowCount = rowEnd - rowStart;
    const group = groups[index];
    const isWholeGroup = groups.length === scan.ranges.length && Number(group?.num_rows) === rowCount;
    const stored = await Promise.all(
      wanted.map((column) => (column && wantsStored && isWholeGroup ? readStored(file, group!, column) : undefined)),
    );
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
      stored,
      columns: await Promise.all(
        wanted.map((column, at) => column && (stored[at] ? storedReader(stored[at], column) : read(column))),
      ),
    };
  }
}
