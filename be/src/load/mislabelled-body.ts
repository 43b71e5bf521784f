/** Says which header is wrong when a body is plainly not the Parquet or Arrow that its load announces. */
import type { FileHandle } from 'node:fs/promises';
import { ARROW_START, type ColumnarFormat, PARQUET_START } from '#shared/files/columnar';

/** By a body's first bytes, in hex. Gzip comes before Arrow, because its header can look like the start of an old stream. */
const KINDS: readonly { readonly start: RegExp; readonly format?: ColumnarFormat; readonly cause: string }[] = [
  { start: /^$/, cause: 'it is empty' },
  { start: /^1f8b08/, cause: 'it is gzipped, so send it with compress_type:gz' },
  { start: PARQUET_START, format: 'parquet', cause: 'it is Parquet, so send it with format:parquet' },
  { start: ARROW_START, format: 'arrow', cause: 'it is Arrow, so send it with format:arrow' },
];

export async function checkHeadersFit(body: FileHandle, format: ColumnarFormat): Promise<void> {
  const { buffer, bytesRead } = await body.read(Buffer.alloc(8), 0, 8, 0);
  const kind = KINDS.find(({ start }) => start.test(buffer.toString('hex', 0, bytesRead)));
  if (kind && kind.format !== format) throw new Error(kind.cause);
}
