/** MySQL packets: a 3-byte length, a sequence number and a payload. A payload of 16 MB or more spans several. */
import { ColoError } from '#shared/errors';
import { formatBytes } from '#shared/values/format';

const HEADER_BYTES = 4;
const MAX_PART_BYTES = 0xffffff;
const SHORT_COPY_BYTES = 64;

export interface Packet {
  /** Undefined if it was over the limit. */
  readonly payload: Buffer | undefined;
  /** That of its last part. */
  readonly sequence: number;
}

export const packetTooLarge = (limitBytes: number): ColoError =>
  new ColoError(
    'packetTooLarge',
    `Got a packet bigger than 'max_allowed_packet', the limit of ${formatBytes(limitBytes)}`,
  );

/** Cuts a stream of bytes into packets. It knows nothing of sockets. */
export class PacketSplitter {
  maxPayloadBytes: number;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  #neededBytes = HEADER_BYTES;
  #parts: Buffer[] = [];
  #payloadBytes = 0;

  constructor(maxPayloadBytes: number) {
    this.maxPayloadBytes = maxPayloadBytes;
  }

  push(chunk: Buffer): Packet[] {
    this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;
    if (this.#bufferedBytes < this.#neededBytes) return [];

    const packets: Packet[] = [];
    let bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (this.#neededBytes = HEADER_BYTES; bytes.length >= HEADER_BYTES; this.#neededBytes = HEADER_BYTES) {
      const length = bytes.readUIntLE(0, 3);
      if (length > this.maxPayloadBytes) throw packetTooLarge(this.maxPayloadBytes);
      this.#neededBytes = HEADER_BYTES + length;
      if (bytes.length < this.#neededBytes) break;
      this.#payloadBytes += length;
      // The rest of an oversized packet is read and dropped, because a client only takes a reply that follows its last part.
      const fits = this.#payloadBytes <= this.maxPayloadBytes;
      if (fits) this.#parts.push(bytes.subarray(HEADER_BYTES, this.#neededBytes));
      if (length < MAX_PART_BYTES) {
        packets.push({ payload: fits ? Buffer.concat(this.#parts) : undefined, sequence: bytes[3]! });
        [this.#parts, this.#payloadBytes] = [[], 0];
      }
      bytes = bytes.subarray(this.#neededBytes);
    }
    this.#chunks = bytes.length > 0 ? [bytes] : [];
    this.#bufferedBytes = bytes.length;
    return packets;
  }
}

export class PayloadReader {
  readonly #payload: Buffer;
  #offset = 0;

  constructor(payload: Buffer) {
    this.#payload = payload;
  }

  bytes(length: number): Buffer {
    if (this.#offset + length > this.#payload.length)
      throw new ColoError('unknownCommand', 'Malformed packet: it ends too early');
    this.#offset += length;
    return this.#payload.subarray(this.#offset - length, this.#offset);
  }

  rest(): Buffer {
    return this.bytes(this.#payload.length - this.#offset);
  }

  uint(length: number): number {
    return this.bytes(length).readUIntLE(0, length);
  }

  untilZero(): Buffer {
    const end = this.#payload.indexOf(0, this.#offset);
    return end < 0 ? this.rest() : this.bytes(end + 1 - this.#offset).subarray(0, -1);
  }

  lengthPrefixed(): Buffer {
    const first = this.uint(1);
    return this.bytes(
      first < 0xfc ? first : first === 0xfe ? Number(this.bytes(8).readBigUInt64LE()) : this.uint(first - 0xfa),
    );
  }
}

/** Builds packets one after another in one buffer. */
export class PacketWriter {
  sequence = 0;
  #buffer = Buffer.allocUnsafe(4096);
  #length = 0;
  #packetStart = 0;

  get length(): number {
    return this.#length;
  }

  /** Hands over all finished packets. */
  take(): Buffer {
    const bytes = Buffer.from(this.#buffer.subarray(0, this.#length));
    if (this.#buffer.length > 4 * 1024 * 1024) this.#buffer = Buffer.allocUnsafe(4096);
    this.#length = 0;
    return bytes;
  }

  begin(): this {
    this.#packetStart = this.#claim(HEADER_BYTES);
    return this;
  }

  end(): void {
    const length = this.#length - this.#packetStart - HEADER_BYTES;
    const overflow =
      length >= MAX_PART_BYTES
        ? Buffer.from(this.#buffer.subarray(this.#packetStart + HEADER_BYTES + MAX_PART_BYTES, this.#length))
        : undefined;
    this.#buffer.writeUIntLE(Math.min(length, MAX_PART_BYTES), this.#packetStart, 3);
    this.#buffer[this.#packetStart + 3] = this.sequence++;
    if (!overflow) return;
    this.#length -= overflow.length;
    this.begin().bytes(overflow).end();
  }

  uint(value: number, length: number): this {
    const offset = this.#claim(length);
    if (length === 1) this.#buffer[offset] = value;
    else this.#buffer.writeUIntLE(value, offset, length);
    return this;
  }

  lengthEncoded(value: number): this {
    if (value < 251) return this.uint(value, 1);
    if (value < 2 ** 24) return value < 2 ** 16 ? this.uint(0xfc, 1).uint(value, 2) : this.uint(0xfd, 1).uint(value, 3);
    return this.uint(0xfe, 1).uint(value, 6).uint(0, 2);
  }

  bytes(source: Uint8Array, start = 0, end = source.length): this {
    const offset = this.#claim(end - start);
    const buffer = this.#buffer;
    if (end - start > SHORT_COPY_BYTES) buffer.set(source.subarray(start, end), offset);
    else for (let at = start; at < end; at++) buffer[offset + at - start] = source[at]!;
    return this;
  }

  text(text: string): this {
    return this.bytes(Buffer.from(text));
  }

  lengthPrefixed(text: string): this {
    return this.lengthEncoded(Buffer.byteLength(text)).text(text);
  }

  /** `lengthPrefixed` for a number or a date, without the cost of encoding it. */
  shortAscii(text: string): this {
    const offset = this.#claim(text.length + 1);
    const buffer = this.#buffer;
    buffer[offset] = text.length;
    for (let at = 0; at < text.length; at++) buffer[offset + 1 + at] = text.charCodeAt(at);
    return this;
  }

  #claim(bytes: number): number {
    if (this.#length + bytes > this.#buffer.length) {
      const grown = Buffer.allocUnsafe(Math.max(this.#buffer.length * 2, this.#length + bytes));
      this.#buffer.copy(grown, 0, 0, this.#length);
      this.#buffer = grown;
    }
    this.#length += bytes;
    return this.#length - bytes;
  }
}
