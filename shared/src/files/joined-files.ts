/**
 * Finds Parquet or Arrow files that were put end to end, as `cat` or `hadoop fs -getmerge` does. A reader would apply the
 * last file's footer to the first file's bytes, and so lose rows or misread them without an error.
 */
import type { FileHandle } from 'node:fs/promises';

const CHUNK_BYTES = 256 * 1024;

/**
 * `seam` is the end of one file and the start of the next. `dataEnd` is where the footer says that the rows end. Any
 * files before the last take at most the bytes that this leaves over, so a single file has little to search.
 */
export async function checkIsOneFile(file: FileHandle, seam: Buffer, dataEnd: number): Promise<void> {
  const spareBytes = (await file.stat()).size - dataEnd;
  for (let start = 0; start < spareBytes; start += CHUNK_BYTES) {
    const length = Math.min(CHUNK_BYTES, spareBytes - start) + seam.length;
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, start);
    if (buffer.includes(seam)) throw new Error('it is several files put end to end; load them as separate files');
  }
}
