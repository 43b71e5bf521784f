/** Doris's rules for groups, and its bucket hash for single keys, as pruning needs it. Columns are hashed by a kernel. */
import { crc32 } from 'node:zlib';
import { integerBits, isText, isVariableText, type SqlType, sameType, type Value } from '../types.ts';
import { civilDate, civilTime } from './calendar.ts';

/** A group with this prefix may have tables of any database. */
export const GLOBAL_GROUP_PREFIX = '__global__';
export const isGlobalGroupName = (name: string): boolean => name.startsWith(GLOBAL_GROUP_PREFIX);

/** Whether two tables of one colocation group may have these types in the same bucket column. */
export const canShareGroup = (a: SqlType, b: SqlType): boolean =>
  sameType(a, b) || (isVariableText(a) && isVariableText(b));

/** How many bytes of a fixed-width value are hashed. */
export function hashedBytes(type: SqlType): number {
  if (type.kind === 'decimal') return type.precision <= 9 ? 4 : type.precision <= 18 ? 8 : 16;
  if (type.kind === 'date') return 4;
  if (type.kind === 'datetime') return 8;
  return Math.ceil(integerBits(type) / 8);
}

function packedNumber(value: NonNullable<Value>, type: SqlType): bigint {
  if (type.kind === 'date') {
    const { year, month, day } = civilDate(value as number);
    return BigInt((year << 9) | (month << 5) | day);
  }
  if (type.kind === 'datetime') {
    const { year, month, day, hour, minute, second, microsecond } = civilTime(value as bigint);
    const high = (year << 14) | (month << 10) | (day << 5) | hour;
    return (BigInt(high) << 32n) | BigInt(minute * 2 ** 26 + second * 2 ** 20 + microsecond);
  }
  return BigInt(value);
}

function bytesToHash(value: Value, type: SqlType): Uint8Array {
  if (value === null) return new Uint8Array(4);
  if (isText(type)) return Buffer.from(value as string);
  const number = packedNumber(value, type);
  return Uint8Array.from({ length: hashedBytes(type) }, (_, byte) => Number((number >> BigInt(8 * byte)) & 0xffn));
}

/** A row's bucket is this number modulo the bucket count. */
export function bucketHash(values: readonly Value[], types: readonly SqlType[]): number {
  return crc32(Buffer.concat(values.map((value, index) => bytesToHash(value, types[index]!))));
}
