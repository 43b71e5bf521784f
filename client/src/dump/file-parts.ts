/** Cuts a file of lines into parts, each for one load. */
import { createReadStream, statSync } from 'node:fs';

export interface FilePart {
  readonly start: number;
  /** The offset after its last byte. */
  readonly end: number;
}

async function nextLineStart(path: string, from: number): Promise<number> {
  let offset = from;
  for await (const chunk of createReadStream(path, { start: from }) as AsyncIterable<Buffer>) {
    const at = chunk.indexOf('\n');
    if (at >= 0) return offset + at + 1;
    offset += chunk.length;
  }
  return offset;
}

/** A part ends with the line that brings it to `partBytes`. */
export async function* partsOf(path: string, partBytes: number): AsyncGenerator<FilePart> {
  const { size } = statSync(path);
  for (let start = 0; start < size; ) {
    const end = start + partBytes >= size ? size : await nextLineStart(path, start + partBytes - 1);
    yield { start, end };
    start = end;
  }
}
