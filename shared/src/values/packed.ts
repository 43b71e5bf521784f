/**
 * ARRAY, MAP and STRUCT values as byte strings. Equal values have equal bytes, and the bytes sort as the values do, so
 * the engine hashes, compares and moves them as it does text. Files and frames hold them as nested Arrow columns.
 *
 * The members follow one another; those of a map are key, value, key, value. Each is the byte 1 for NULL, or the byte 2
 * and its value. A number is big-endian with its sign bit flipped. Text, and a member that is itself packed, end with
 * the byte 0, and have the byte 255 after each 0 of their own.
 */
import { refused } from '../errors.ts';
import {
  isPacked,
  LANE_BYTES,
  Lane,
  laneOf,
  memberTypes,
  type NestedType,
  type SqlType,
  type Value,
} from '../types.ts';

const [NULL_MARK, VALUE_MARK, END_MARK, ESCAPED_ZERO] = ['\x01', '\x02', '\0', '\0\xff'];
/** Of the values that one call works on. Unpacked, each takes many times its bytes. */
const MAX_MEMBERS = 2 ** 21;
const NOT_ASCII = /[\u0080-\uffff]/;
/** Marked pure so that the console's bundle, which has no Buffer, leaves it out. */
const scratch = /* @__PURE__ */ Buffer.alloc(16);

/** How a value of the text lane is written as bytes. */
export const encodingOf = (type: SqlType): BufferEncoding => (isPacked(type) ? 'latin1' : 'utf8');

export const bytesOfText = (text: string): string =>
  NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
export const textOfBytes = (bytes: string): string =>
  NOT_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;

function invertScratch(): void {
  for (let index = 0; index < 8; index++) scratch[index]! ^= 0xff;
}

const fourBytes = (start: number): string =>
  String.fromCharCode(scratch[start]!, scratch[start + 1]!, scratch[start + 2]!, scratch[start + 3]!);

function packNumber(value: boolean | number | bigint, lane: Lane): string {
  if (lane === Lane.byte) scratch[0] = Number(value);
  else if (lane === Lane.int32) scratch.writeInt32BE(Number(value));
  else if (lane === Lane.int64) scratch.writeBigInt64BE(value as bigint);
  else if (lane === Lane.float64) scratch.writeDoubleBE((value as number) + 0);
  else {
    scratch.writeBigInt64BE((value as bigint) >> 64n);
    scratch.writeBigUInt64BE(BigInt.asUintN(64, value as bigint), 8);
  }
  if (lane === Lane.float64 && scratch[0]! >= 0x80) invertScratch();
  else scratch[0]! ^= 0x80;
  // For so few bytes this is several times faster than the buffer's own toString.
  let bytes = lane === Lane.byte ? String.fromCharCode(scratch[0]!) : fourBytes(0);
  for (let start = 4; start < LANE_BYTES[lane]; start += 4) bytes += fourBytes(start);
  return bytes;
}

function unpackNumber(packed: string, start: number, type: SqlType, lane: Lane): Value {
  for (let index = 0; index < LANE_BYTES[lane]; index++) scratch[index] = packed.charCodeAt(start + index);
  if (lane === Lane.float64 && scratch[0]! < 0x80) invertScratch();
  else scratch[0]! ^= 0x80;
  if (lane === Lane.byte) return scratch[0] === 1;
  if (lane === Lane.int32) return type.kind === 'date' ? scratch.readInt32BE() : BigInt(scratch.readInt32BE());
  if (lane === Lane.int64) return scratch.readBigInt64BE();
  return lane === Lane.float64
    ? scratch.readDoubleBE()
    : (scratch.readBigInt64BE() << 64n) | scratch.readBigUInt64BE(8);
}

/** A member of a nested type is given packed. */
export function pack(members: readonly Value[], type: NestedType): string {
  const types = memberTypes(type);
  checkMemberCount(members.length);
  const parts = members.map((member, index) => {
    if (member === null) return NULL_MARK;
    const memberType = types[index % types.length]!;
    if (typeof member !== 'string') return VALUE_MARK + packNumber(member, laneOf(memberType));
    const bytes = isPacked(memberType) ? member : bytesOfText(member);
    return VALUE_MARK + (bytes.includes(END_MARK) ? bytes.replaceAll(END_MARK, ESCAPED_ZERO) : bytes) + END_MARK;
  });
  return parts.join('');
}

export function checkMemberCount(count: number): void {
  if (count > MAX_MEMBERS) throw refused(`Arrays and maps cannot exceed the limit of ${MAX_MEMBERS} members`);
}

/** A member of a nested type comes out packed. */
export function unpack(packed: string, type: NestedType): Value[] {
  const types = memberTypes(type);
  const members: Value[] = [];
  for (let offset = 0; offset < packed.length; ) {
    checkMemberCount(members.length + 1);
    const memberType = types[members.length % types.length]!;
    const lane = laneOf(memberType);
    if (packed[offset++] === NULL_MARK) {
      members.push(null);
    } else if (lane !== Lane.text) {
      members.push(unpackNumber(packed, offset, memberType, lane));
      offset += LANE_BYTES[lane];
    } else {
      const firstZero = packed.indexOf(END_MARK, offset);
      let end = firstZero;
      while (packed.charCodeAt(end + 1) === 0xff) end = packed.indexOf(END_MARK, end + 1);
      const escaped = packed.slice(offset, end);
      const bytes = end === firstZero ? escaped : escaped.replaceAll(ESCAPED_ZERO, END_MARK);
      members.push(isPacked(memberType) ? bytes : textOfBytes(bytes));
      offset = end + 1;
    }
  }
  return members;
}

/** The members of a map, with the last value of each key, in the place where the key last stood. */
export function withoutRepeatedKeys(members: readonly Value[]): Value[] {
  const entries = new Map<Value, Value>();
  for (let index = 0; index < members.length; index += 2) {
    entries.delete(members[index]!);
    entries.set(members[index]!, members[index + 1]!);
  }
  return entries.size * 2 === members.length ? [...members] : [...entries].flat();
}
