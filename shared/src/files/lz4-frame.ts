/** The LZ4 frame format, which Feather files use by default. Parquet's LZ4 has bare blocks, and another decoder. */

const MAGIC = 0x184d2204;
const HAS_BLOCK_CHECKSUMS = 0x10;
const HAS_CONTENT_SIZE = 0x08;
const MIN_MATCH_BYTES = 4;

/** Appends a block to `out` at `start`, and gives the new end. A match may reach back into earlier blocks. */
function decompressBlock(block: Buffer, out: Uint8Array, start: number): number {
  let [position, end] = [0, start];
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let more = nibble === 15 ? 255 : 0; more === 255; length += more) more = block.readUInt8(position++);
    return length;
  };
  while (position < block.length) {
    const token = block[position++]!;
    const literals = lengthFrom(token >> 4);
    if (position + literals > block.length || end + literals > out.length) throw new Error('an LZ4 block is damaged');
    for (const stop = end + literals; end < stop; end++) out[end] = block[position++]!;
    if (position === block.length) break;
    const distance = block.readUInt16LE(position);
    position += 2;
    const stop = end + lengthFrom(token & 15) + MIN_MATCH_BYTES;
    if (distance === 0 || distance > end || stop > out.length) throw new Error('an LZ4 block is damaged');
    for (; end < stop; end++) out[end] = out[end - distance]!;
  }
  return end;
}

export function decompressLz4Frame(bytes: Uint8Array): Uint8Array {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (frame.readUInt32LE(0) !== MAGIC) throw new Error('an LZ4 frame is damaged');
  const flags = frame.readUInt8(4);
  const maxBlockBytes = 1 << (8 + 2 * ((frame.readUInt8(5) >> 4) & 7));
  let position = flags & HAS_CONTENT_SIZE ? 15 : 7;
  let out = new Uint8Array(0);
  let end = 0;
  for (let header = frame.readUInt32LE(position); header !== 0; header = frame.readUInt32LE(position)) {
    const [isStored, length] = [header >>> 31 === 1, header & 0x7fffffff];
    const block = frame.subarray(position + 4, position + 4 + length);
    position += 4 + length + (flags & HAS_BLOCK_CHECKSUMS ? 4 : 0);
    if (end + maxBlockBytes > out.length) {
      const grown = new Uint8Array(end * 2 + maxBlockBytes);
      grown.set(out);
      out = grown;
    }
    if (isStored) out.set(block, end);
    end = isStored ? end + block.length : decompressBlock(block, out, end);
  }
  return out.subarray(0, end);
}
