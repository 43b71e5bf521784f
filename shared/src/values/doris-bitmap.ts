/**
 * Bitmaps in the bytes that Doris exchanges as base64: a code for the kind, and then a short list of numbers or the
 * portable format of Roaring bitmaps (github.com/RoaringBitmap/RoaringFormatSpec).
 */
import { groupBy } from '../collections.ts';
import { refused } from '../errors.ts';
import { bitmapSize, decodeBitmap, encodeBitmap, sortDistinct } from './bitmap.ts';

const Kind = { empty: 0, single32: 1, roaring32: 2, single64: 3, roaring64: 4, list: 5, longList: 10 } as const;
const MAX_LISTED = 32;
/** Here each number is an object on the heap. */
const MAX_MEMBERS = 2 ** 22;
const [COOKIE, COOKIE_WITH_RUNS] = [12_346, 12_347];
/** A container holds the numbers that share their upper 16 bits: as a list up to this many, and else as bits. */
const MAX_ARRAY_CONTAINER = 4096;
const BITSET_BYTES = 8192;
/** A bitmap with runs has no table of offsets unless it has this many containers. */
const LEAST_WITH_OFFSETS = 4;

function checkSize(size: number): void {
  if (size > MAX_MEMBERS) throw refused(`A bitmap in base64 cannot exceed the limit of ${MAX_MEMBERS} numbers`);
}

function littleEndian(numbers: readonly (number | bigint)[], width: 1 | 2 | 4 | 8): Buffer {
  const bytes = Buffer.alloc(numbers.length * width);
  for (const [index, number] of numbers.entries()) {
    if (width === 8) bytes.writeBigUInt64LE(BigInt(number), index * width);
    else bytes.writeUIntLE(Number(number), index * width, width);
  }
  return bytes;
}

function writeContainer(lows: readonly number[]): Buffer {
  if (lows.length <= MAX_ARRAY_CONTAINER) return littleEndian(lows, 2);
  const bits = Buffer.alloc(BITSET_BYTES);
  for (const low of lows) bits[low >> 3]! |= 1 << (low & 7);
  return bits;
}

function writeRoaring(members: readonly bigint[]): Buffer {
  const numbers = members.map((member) => Number(BigInt.asUintN(32, member)));
  const groups = [...groupBy(numbers, (number) => number >>> 16)];
  const containers = groups.map(([, group]) => writeContainer(group.map((number) => number & 0xffff)));
  const offsets = [8 + 8 * groups.length];
  for (const { length } of containers.slice(0, -1)) offsets.push(offsets.at(-1)! + length);
  const descriptions = groups.flatMap(([key, group]) => [key, group.length - 1]);
  const headers = [littleEndian([COOKIE, groups.length], 4), littleEndian(descriptions, 2), littleEndian(offsets, 4)];
  return Buffer.concat([...headers, ...containers]);
}

export function writeDorisBitmap(value: string): Buffer {
  checkSize(bitmapSize(value));
  const members = [...decodeBitmap(value)];
  const is32 = (members.at(-1) ?? 0n) < 2n ** 32n;
  if (members.length === 0) return Buffer.of(Kind.empty);
  if (members.length === 1)
    return Buffer.concat([Buffer.of(is32 ? Kind.single32 : Kind.single64), littleEndian(members, is32 ? 4 : 8)]);
  if (members.length <= MAX_LISTED)
    return Buffer.concat([Buffer.of(Kind.list, members.length), littleEndian(members, 8)]);
  if (is32) return Buffer.concat([Buffer.of(Kind.roaring32), writeRoaring(members)]);
  const groups = [...groupBy(members, (member) => member >> 32n)];
  // A set of one number is that number in groups of 7 bits, which is how the count is written.
  const count = Buffer.from(encodeBitmap([BigInt(groups.length)]), 'latin1');
  const parts = groups.flatMap(([high, group]) => [littleEndian([high], 4), writeRoaring(group)]);
  return Buffer.concat([Buffer.of(Kind.roaring64), count, ...parts]);
}

/** Reading past the end is a RangeError. */
class BitmapReader {
  readonly members: bigint[] = [];
  readonly #bytes: Buffer;
  #offset = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.#offset === this.#bytes.length;
  }

  number(width: 1 | 2 | 4): number {
    this.#offset += width;
    return this.#bytes.readUIntLE(this.#offset - width, width);
  }

  list(count: number, width: 4 | 8): void {
    for (let index = 0; index < count; index++)
      this.members.push(BigInt(this.number(4)) + (width === 8 ? BigInt(this.number(4)) << 32n : 0n));
  }

  #container(base: bigint, size: number, hasRuns: boolean): void {
    const add = (low: number): void => checkSize(this.members.push(base + BigInt(low)));
    if (hasRuns) {
      for (let runs = this.number(2); runs > 0; runs--) {
        const [start, extra] = [this.number(2), this.number(2)];
        for (let low = start; low <= start + extra; low++) add(low);
      }
    } else if (size <= MAX_ARRAY_CONTAINER) {
      for (let index = 0; index < size; index++) add(this.number(2));
    } else {
      for (let index = 0; index < BITSET_BYTES; index++)
        for (let [byte, bit] = [this.number(1), 0]; byte > 0; byte >>= 1, bit++) if (byte & 1) add(index * 8 + bit);
    }
  }

  roaring(high: bigint): void {
    const cookie = this.number(4);
    const mayHaveRuns = (cookie & 0xffff) === COOKIE_WITH_RUNS;
    const count = mayHaveRuns ? (cookie >>> 16) + 1 : this.number(4);
    if ((!mayHaveRuns && cookie !== COOKIE) || count > 2 ** 16) throw new RangeError('not a Roaring bitmap');
    const runFlags = Array.from({ length: mayHaveRuns ? Math.ceil(count / 8) : 0 }, () => this.number(1));
    const containers = Array.from({ length: count }, () => ({ key: this.number(2), size: this.number(2) + 1 }));
    if (!mayHaveRuns || count >= LEAST_WITH_OFFSETS) this.#offset += 4 * count;
    for (const [index, { key, size }] of containers.entries())
      this.#container(high + (BigInt(key) << 16n), size, (((runFlags[index >> 3] ?? 0) >> (index & 7)) & 1) === 1);
  }

  roaring64(): void {
    let count = 0;
    for (let [byte, unit] = [0x80, 1]; byte >= 0x80; unit *= 0x80) {
      byte = this.number(1);
      count += (byte & 0x7f) * unit;
    }
    for (; count > 0; count--) this.roaring(BigInt(this.number(4)) << 32n);
  }
}

/** Undefined if the bytes are no bitmap. */
export function readDorisBitmap(bytes: Buffer): string | undefined {
  const reader = new BitmapReader(bytes);
  try {
    const kind = reader.number(1);
    if (kind === Kind.single32 || kind === Kind.single64) reader.list(1, kind === Kind.single32 ? 4 : 8);
    else if (kind === Kind.list || kind === Kind.longList) reader.list(reader.number(kind === Kind.list ? 1 : 4), 8);
    else if (kind === Kind.roaring32) reader.roaring(0n);
    else if (kind === Kind.roaring64) reader.roaring64();
    else if (kind !== Kind.empty) return undefined;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  return reader.isAtEnd ? encodeBitmap(sortDistinct(BigUint64Array.from(reader.members))) : undefined;
}
