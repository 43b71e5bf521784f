/**
 * Some rows of a file's column, laid out as the engine holds them.
 *
 * A load means what the text of its values would. So a column is packed only where every one of those rows converts
 * without loss; otherwise it goes as text, and the sink rounds or rejects it as it would that of a CSV file.
 */
import { isUtf8 } from 'node:buffer';
import { NULL_CODE, type NumberEntries, type StoredColumn, type TextEntries } from '#shared/files/stored-column';
import {
  BIGINT,
  decimalType,
  exactMax,
  exactMin,
  INT,
  isExact,
  powerOfTen,
  type SqlType,
  STRING,
  scaleOf,
} from '#shared/types';
import { daysFromCivil, floorDivide, MAX_DAY, microsOfDays } from '#shared/values/calendar';

export interface PackedColumn {
  readonly type: SqlType;
  /** In the lane of `type`, with zero for a NULL. For text, the bytes of one value after another. */
  readonly values: Uint8Array;
  /** For text: where each value starts, and then where the last one ends. */
  readonly offsets?: Int32Array;
  /** 1 for NULL; left out when no row is. */
  readonly nulls?: Uint8Array;
}

type Values = Omit<PackedColumn, 'nulls'>;

const MAX_LONG_DIGITS = 18;
/** The year 0 has a day that Doris lacks. */
const FIRST_PLAIN_DAY = daysFromCivil(1, 1, 1);
/** Below this, a loop copies faster than a call that needs a view of its own. */
const SHORT_TEXT_BYTES = 64;

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

function packText({ bytes, starts, ends }: TextEntries, codes: Int32Array, maxBytes: number): Values | undefined {
  const offsets = new Int32Array(codes.length + 1);
  for (let row = 0, total = 0; row < codes.length; row++) {
    const code = codes[row]!;
    if (code !== NULL_CODE) {
      const start = starts[code]!;
      const end = ends[code]!;
      total += end - start;
      if (start < 0 || end < start || end > bytes.length || total > maxBytes) return undefined;
      // Values that are valid together are valid apart, unless one starts within a character.
      if (end > start && (bytes[start]! & 0xc0) === 0x80) return undefined;
    }
    offsets[row + 1] = total;
  }
  const values = new Uint8Array(offsets[codes.length]!);
  const [from, to] = [new DataView(bytes.buffer, bytes.byteOffset, bytes.length), new DataView(values.buffer)];
  for (let row = 0; row < codes.length; row++) {
    const offset = offsets[row]!;
    const length = offsets[row + 1]! - offset;
    if (length === 0) continue;
    const start = starts[codes[row]!]!;
    if (length > SHORT_TEXT_BYTES) values.set(bytes.subarray(start, start + length), offset);
    else {
      let at = 0;
      for (; at + 4 <= length; at += 4) to.setInt32(offset + at, from.getInt32(start + at, true), true);
      for (; at < length; at++) to.setUint8(offset + at, from.getUint8(start + at));
    }
  }
  return isUtf8(values) ? { type: STRING, values, offsets } : undefined;
}

/** Copies words, so that one loop serves every type. */
function gathered(entries: NumberEntries, codes: Int32Array): NumberEntries {
  const words = new Int32Array(entries.buffer, entries.byteOffset, entries.byteLength / 4);
  const width = entries.BYTES_PER_ELEMENT / 4;
  const out = new Int32Array(codes.length * width);
  for (let row = 0; row < codes.length; row++) {
    const code = codes[row]!;
    if (code === NULL_CODE) continue;
    out[row * width] = words[code * width]!;
    if (width === 2) out[row * 2 + 1] = words[code * 2 + 1]!;
  }
  return new (entries.constructor as new (buffer: ArrayBuffer) => NumberEntries)(out.buffer);
}

function intsWithin(ints: Int32Array, least: number, most: number): boolean {
  for (let row = 0; row < ints.length; row++) if (ints[row]! < least || ints[row]! > most) return false;
  return true;
}

function longsWithin(longs: BigInt64Array, least: bigint, most: bigint): boolean {
  if (least <= exactMin(BIGINT) && most >= exactMax(BIGINT)) return true;
  for (let row = 0; row < longs.length; row++) if (longs[row]! < least || longs[row]! > most) return false;
  return true;
}

/** In a type of their own, which the sink widens or narrows. */
function packExact(numbers: NumberEntries, scale: number, target: SqlType): Values | undefined {
  if (!isExact(target) || scale < 0 || scale > Math.min(scaleOf(target), MAX_LONG_DIGITS)) return undefined;
  const factor = powerOfTen(scaleOf(target) - scale);
  const [least, most] = [exactMin(target) / factor, exactMax(target) / factor];
  const decimal = scale > 0 ? decimalType(MAX_LONG_DIGITS, scale) : undefined;
  if (numbers instanceof Int32Array) {
    if (!intsWithin(numbers, Number(least), Number(most))) return undefined;
    if (!decimal) return { type: INT, values: bytesOf(numbers) };
    const words = new Int32Array(numbers.length * 2);
    for (let row = 0; row < numbers.length; row++) {
      words[row * 2] = numbers[row]!;
      words[row * 2 + 1] = numbers[row]! >> 31;
    }
    return { type: decimal, values: bytesOf(words) };
  }
  const type = decimal ?? BIGINT;
  const fits =
    numbers instanceof BigInt64Array &&
    longsWithin(numbers, least, most) &&
    longsWithin(numbers, exactMin(type), exactMax(type));
  return fits ? { type, values: bytesOf(numbers) } : undefined;
}

/** Nanoseconds are cut off, as in Doris. */
function packTimestamps(ticks: BigInt64Array, digits: number, target: SqlType): Values | undefined {
  const factor = powerOfTen(Math.abs(digits - 6));
  const [least, most] = [microsOfDays(FIRST_PLAIN_DAY), microsOfDays(MAX_DAY + 1) - 1n];
  if (digits <= 6 && !longsWithin(ticks, least / factor, most / factor)) return undefined;
  const micros = digits === 6 ? ticks : ticks.map((one) => (digits < 6 ? one * factor : floorDivide(one, factor)));
  const step = powerOfTen(6 - scaleOf(target));
  const needsRounding = digits > scaleOf(target) && step > 1n && micros.some((one) => one % step !== 0n);
  return needsRounding ? undefined : { type: target, values: bytesOf(micros) };
}

function packFloating(numbers: NumberEntries, target: SqlType): Values | undefined {
  const isSameType =
    numbers instanceof Float32Array
      ? target.kind === 'float'
      : numbers instanceof Float64Array && target.kind === 'double';
  if (!isSameType) return undefined;
  const doubles = numbers instanceof Float32Array ? new Float64Array(numbers) : (numbers as Float64Array);
  for (let row = 0; row < doubles.length; row++)
    if (!Number.isFinite(doubles[row]) || Object.is(doubles[row], -0)) return undefined;
  return { type: target, values: bytesOf(doubles) };
}

function packNumbers(
  column: Exclude<StoredColumn, { kind: 'text' }>,
  codes: Int32Array,
  target: SqlType,
): Values | undefined {
  const numbers = gathered(column.entries, codes);
  switch (column.kind) {
    case 'exact':
      return packExact(numbers, column.scale, target);
    case 'timestamp':
      return target.kind === 'datetime' && numbers instanceof BigInt64Array
        ? packTimestamps(numbers, column.digits, target)
        : undefined;
    case 'floating':
      return packFloating(numbers, target);
    case 'date':
      return target.kind === 'date' && numbers instanceof Int32Array && intsWithin(numbers, FIRST_PLAIN_DAY, MAX_DAY)
        ? { type: target, values: bytesOf(numbers) }
        : undefined;
    case 'boolean':
      return target.kind === 'boolean' ? { type: target, values: new Uint8Array(numbers as Int32Array) } : undefined;
  }
}

/** `target` is the type that the values are stored in; without it only text is packed, up to `maxTextBytes` of it. */
export function packColumn(
  column: StoredColumn,
  [start, end]: readonly [number, number],
  target: SqlType | undefined,
  maxTextBytes: number,
): PackedColumn | undefined {
  const codes = column.codes.subarray(start, end);
  const packed =
    column.kind === 'text'
      ? packText(column.entries, codes, maxTextBytes)
      : target && packNumbers(column, codes, target);
  if (!packed || !codes.includes(NULL_CODE)) return packed;
  const nulls = new Uint8Array(codes.length);
  for (let row = 0; row < codes.length; row++) if (codes[row] === NULL_CODE) nulls[row] = 1;
  return { ...packed, nulls };
}
