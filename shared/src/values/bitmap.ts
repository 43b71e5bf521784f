/**
 * BITMAP values: sets of unsigned 64-bit numbers.
 *
 * A value is the numbers in ascending order, each as its distance from the one before, in groups of 7 bits with the
 * lowest first. All bytes of a number but its last have the high bit set. So equal sets have equal bytes.
 */

export const MAX_BITMAP_MEMBER = 2n ** 64n - 1n;
const MAX_MEMBER_BYTES = 10;
const MORE = 0x80;

export function bitmapSize(value: string): number {
  let size = 0;
  for (let offset = 0; offset < value.length; offset++) if (value.charCodeAt(offset) < MORE) size++;
  return size;
}

/** A distance of up to this many groups is exact as a number, which is much cheaper than a bigint. */
const EXACT_UNIT = MORE ** 7;

export function forEachMember(value: string, visit: (member: bigint) => void): void {
  let member = 0n;
  for (let offset = 0, distance = 0, unit = 1; offset < value.length; offset++) {
    const byte = value.charCodeAt(offset);
    if (unit < EXACT_UNIT) distance += (byte % MORE) * unit;
    else member += BigInt((byte % MORE) * unit);
    unit *= MORE;
    if (byte >= MORE) continue;
    member += BigInt(distance);
    visit(member);
    distance = 0;
    unit = 1;
  }
}

export function decodeBitmap(value: string): BigUint64Array {
  const members = new BigUint64Array(bitmapSize(value));
  let count = 0;
  forEachMember(value, (member) => {
    members[count++] = member;
  });
  return members;
}

/** The members must be distinct and ascending. */
export function encodeBitmap(members: ArrayLike<bigint>): string {
  const bytes = Buffer.allocUnsafe(members.length * MAX_MEMBER_BYTES);
  let length = 0;
  for (let index = 0; index < members.length; index++) {
    let distance = index === 0 ? members[0]! : members[index]! - members[index - 1]!;
    for (; distance >= 0x80000000n; distance >>= 7n) bytes[length++] = MORE | Number(distance & 127n);
    let rest = Number(distance);
    for (; rest >= MORE; rest >>= 7) bytes[length++] = MORE | (rest % MORE);
    bytes[length++] = rest;
  }
  return bytes.toString('latin1', 0, length);
}

/** The members must be ascending. */
export function hasMember(members: BigUint64Array, member: bigint): boolean {
  let [low, high] = [0, members.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (members[middle]! < member) low = middle + 1;
    else high = middle;
  }
  return members[low] === member;
}

/** Sorts in place, and returns the part that then holds each number once. */
export function sortDistinct(numbers: BigUint64Array): BigUint64Array {
  numbers.sort();
  let count = 0;
  for (const number of numbers) if (count === 0 || numbers[count - 1] !== number) numbers[count++] = number;
  return numbers.subarray(0, count);
}

export type SetOperation = (isInLeft: boolean, isInRight: boolean) => boolean;

export const UNION: SetOperation = () => true;
export const INTERSECTION: SetOperation = (left, right) => left && right;
export const DIFFERENCE: SetOperation = (_, right) => !right;
export const SYMMETRIC_DIFFERENCE: SetOperation = (left, right) => left !== right;

/** Both sets, and the result, are ascending. */
export function combineSets(left: ArrayLike<bigint>, right: ArrayLike<bigint>, keeps: SetOperation): BigUint64Array {
  const result = new BigUint64Array(left.length + right.length);
  let [leftAt, rightAt, count] = [0, 0, 0];
  while (leftAt < left.length || rightAt < right.length) {
    const [a, b] = [left[leftAt], right[rightAt]];
    const isInLeft = a !== undefined && (b === undefined || a <= b);
    const isInRight = b !== undefined && (a === undefined || b <= a);
    if (keeps(isInLeft, isInRight)) result[count++] = isInLeft ? a : b!;
    if (isInLeft) leftAt++;
    if (isInRight) rightAt++;
  }
  return result.subarray(0, count);
}
