/**
 * States made of plain objects, arrays, maps and sets: their size, and their form as a VARBINARY value.
 *
 * Each part is a letter for its kind, a number and a semicolon; text or members follow where the number is a length.
 * So `[1n, 'ab']` is `A2;I1;T2;ab`. A long array of numbers has their eight bytes each.
 * A partial step may send a state for nearly every row, and `v8.serialize` and
 * msgpackr each took several microseconds to start on one, which was most of such a query's time.
 */
import { assert } from '../errors.ts';
import { bytesOfText, textOfBytes } from '../values/packed.ts';

const SLOT_BYTES = 12;
const OBJECT_BYTES = 48;
const ENTRY_BYTES = 40;

/** About what V8 needs for plain data. */
export function heapBytes(data: unknown): number {
  if (typeof data === 'string') return 24 + data.length;
  if (typeof data === 'bigint') return 24;
  if (typeof data !== 'object' || data === null) return 0;
  let bytes = OBJECT_BYTES;
  if (data instanceof Map) for (const [key, value] of data) bytes += ENTRY_BYTES + heapBytes(key) + heapBytes(value);
  else if (data instanceof Set) for (const member of data) bytes += ENTRY_BYTES + heapBytes(member);
  else for (const member of Array.isArray(data) ? data : Object.values(data)) bytes += SLOT_BYTES + heapBytes(member);
  return bytes;
}

const CONSTANTS: readonly unknown[] = [undefined, null, false, true];
/** Joining in steps keeps a large state from becoming millions of small strings at once. */
const MEMBERS_PER_JOIN = 4096;
const FEW_MEMBERS = 16;

function encodeMembers(kind: string, members: readonly unknown[]): string {
  let bytes = `${kind}${members.length};`;
  if (members.length <= FEW_MEMBERS) {
    for (const member of members) bytes += encodeState(member);
    return bytes;
  }
  for (let start = 0; start < members.length; start += MEMBERS_PER_JOIN)
    bytes += members
      .slice(start, start + MEMBERS_PER_JOIN)
      .map(encodeState)
      .join('');
  return bytes;
}

function encodeNumbers(numbers: readonly number[]): string {
  return `D${numbers.length};${Buffer.from(new Float64Array(numbers).buffer).toString('latin1')}`;
}

function decodeNumbers(bytes: string): number[] {
  const buffer = Buffer.from(bytes, 'latin1');
  const numbers: number[] = [];
  for (let offset = 0; offset < buffer.length; offset += 8) numbers.push(buffer.readDoubleLE(offset));
  return numbers;
}

function inTurn(entries: Iterable<readonly [unknown, unknown]>): unknown[] {
  const members: unknown[] = [];
  for (const [key, value] of entries) members.push(key, value);
  return members;
}

export function encodeState(data: unknown): string {
  if (typeof data === 'number') return `N${data};`;
  if (typeof data === 'bigint') return `I${data};`;
  if (typeof data === 'string') {
    const bytes = bytesOfText(data);
    return `T${bytes.length};${bytes}`;
  }
  if (typeof data !== 'object' || data === null) return `C${CONSTANTS.indexOf(data)};`;
  if (Array.isArray(data))
    return data.length > FEW_MEMBERS && data.every((member) => typeof member === 'number')
      ? encodeNumbers(data)
      : encodeMembers('A', data);
  if (data instanceof Set) return encodeMembers('S', [...data]);
  if (data instanceof Map) return encodeMembers('M', inTurn(data));
  assert(data.constructor === Object, 'a state that is not plain data has an encoding of its own');
  return encodeMembers('O', inTurn(Object.entries(data)));
}

export function decodeState(bytes: string): unknown {
  let offset = 0;
  const next = (): unknown => {
    const kind = bytes[offset];
    const end = bytes.indexOf(';', offset);
    const digits = bytes.slice(offset + 1, end);
    offset = end + 1;
    if (kind === 'I') return BigInt(digits);
    const number = Number(digits);
    if (kind === 'N') return number;
    if (kind === 'C') return CONSTANTS[number];
    if (kind === 'T') {
      offset += number;
      return textOfBytes(bytes.slice(offset - number, offset));
    }
    if (kind === 'D') {
      offset += number * 8;
      return decodeNumbers(bytes.slice(offset - number * 8, offset));
    }
    if (kind === 'O') {
      const object: Record<string, unknown> = {};
      for (let left = number; left > 0; left -= 2) object[next() as string] = next();
      return object;
    }
    if (kind === 'M') {
      const map = new Map<unknown, unknown>();
      for (let left = number; left > 0; left -= 2) map.set(next(), next());
      return map;
    }
    const members: unknown[] = [];
    for (let left = number; left > 0; left--) members.push(next());
    return kind === 'S' ? new Set(members) : members;
  };
  return next();
}
