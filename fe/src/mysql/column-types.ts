/** Colo's types as MySQL's, and values in the binary protocol of prepared statements. */

import type { ResultColumn } from '#compiler/bind/environment';
import type { Expression } from '#compiler/syntax/ast';
import { numberLiteral, stringLiteral } from '#compiler/syntax/parse-expression';
import { storedBytes } from '#shared/arrow/messages';
import { ColoError } from '#shared/errors';
import {
  DATE,
  DATETIME,
  DATETIME_MICROS,
  DOUBLE,
  isComplex,
  isFloating,
  isInteger,
  isTemporal,
  isText,
  type SqlType,
  scaleOf,
  TIME,
  TIME_MICROS,
  type Value,
} from '#shared/types';
import {
  civilTime,
  daysOfMicros,
  MAX_TIME,
  MICROS_PER_SECOND,
  microsFromCivil,
  microsOfDays,
} from '#shared/values/calendar';
import { absolute } from '#shared/values/decimal';
import { formatValue } from '#shared/values/format';
import type { PacketWriter, PayloadReader } from './packets.ts';

const Type = {
  tiny: 1,
  short: 2,
  long: 3,
  float: 4,
  double: 5,
  null: 6,
  timestamp: 7,
  longLong: 8,
  int24: 9,
  date: 10,
  time: 11,
  datetime: 12,
  year: 13,
  json: 245,
  newDecimal: 246,
  varString: 253,
  string: 254,
} as const;

export const UTF8MB4_CHARSET = 45;
const BINARY_CHARSET = 63;
const BINARY_FLAG = 128;
const FLOATING_DECIMALS = 31;

/** MySQL's type and display length. A LARGEINT goes out as text, as from Doris. */
function mysqlType(type: SqlType): readonly [number, number] {
  const fixed: Partial<Record<SqlType['kind'], readonly [number, number]>> = {
    null: [Type.null, 0],
    boolean: [Type.tiny, 1],
    tinyint: [Type.tiny, 4],
    smallint: [Type.short, 6],
    int: [Type.long, 11],
    bigint: [Type.longLong, 20],
    largeint: [Type.string, 160],
    float: [Type.float, 12],
    double: [Type.double, 22],
    date: [Type.date, 10],
    time: [Type.time, 10 + (scaleOf(type) && scaleOf(type) + 1)],
    json: [Type.json, 255],
    datetime: [Type.datetime, 19 + (scaleOf(type) && scaleOf(type) + 1)],
  };
  if (type.kind === 'decimal') return [Type.newDecimal, type.precision + (type.scale > 0 ? 2 : 1)];
  return (
    fixed[type.kind] ?? [
      type.kind === 'char' ? Type.string : Type.varString,
      4 * ('length' in type ? type.length : 65_533),
    ]
  );
}

/** Leaves the packet open, because COM_FIELD_LIST adds to it. */
export function writeColumnDefinition(out: PacketWriter, { name, type }: ResultColumn, table = ''): PacketWriter {
  const [code, length] = mysqlType(type);
  const isCharacters = isText(type) || type.kind === 'largeint' || (isComplex(type) && type.kind !== 'varbinary');
  out.begin();
  for (const text of ['def', '', table, table, name, name]) out.lengthPrefixed(text);
  out
    .uint(0x0c, 1)
    .uint(isCharacters ? UTF8MB4_CHARSET : BINARY_CHARSET, 2)
    .uint(length, 4)
    .uint(code, 1);
  return out
    .uint(type.kind === 'varbinary' ? BINARY_FLAG : 0, 2)
    .uint(isFloating(type) ? FLOATING_DECIMALS : scaleOf(type), 1)
    .uint(0, 2);
}

export function writeBinaryValue(out: PacketWriter, value: NonNullable<Value>, type: SqlType): void {
  const scratch = Buffer.allocUnsafe(8);
  if (type.kind === 'boolean' || (isInteger(type) && type.kind !== 'largeint')) {
    scratch.writeBigInt64LE(BigInt(value));
    out.bytes(scratch, 0, Math.max(1, storedBytes(type)));
  } else if (isFloating(type)) {
    out.bytes(
      scratch,
      0,
      type.kind === 'float' ? scratch.writeFloatLE(value as number) : scratch.writeDoubleLE(value as number),
    );
  } else if (isTemporal(type)) {
    const { year, month, day, hour, minute, second, microsecond } = civilTime(
      typeof value === 'number' ? microsOfDays(value) : (value as bigint),
    );
    out
      .uint(type.kind === 'date' ? 4 : microsecond === 0 ? 7 : 11, 1)
      .uint(year, 2)
      .uint(month, 1)
      .uint(day, 1);
    if (type.kind === 'datetime') out.uint(hour, 1).uint(minute, 1).uint(second, 1);
    if (microsecond !== 0) out.uint(microsecond, 4);
  } else if (type.kind === 'time') {
    const size = absolute(value as bigint);
    const { hour, minute, second, microsecond } = civilTime(size);
    out
      .uint(12, 1)
      .uint(size === value ? 0 : 1, 1)
      .uint(daysOfMicros(size), 4);
    out.uint(hour, 1).uint(minute, 1).uint(second, 1).uint(microsecond, 4);
  } else if (type.kind === 'varbinary') {
    const bytes = Buffer.from(value as string, 'latin1');
    out.lengthEncoded(bytes.length).bytes(bytes);
  } else {
    out.lengthPrefixed(formatValue(value, type));
  }
}

const INTEGER_BYTES: Readonly<Record<number, number>> = {
  [Type.tiny]: 1,
  [Type.short]: 2,
  [Type.year]: 2,
  [Type.long]: 4,
  [Type.int24]: 4,
  [Type.longLong]: 8,
};
const UNSIGNED_PARAMETER = 0x8000;

function readMoment(reader: PayloadReader, code: number): Expression {
  const parts = Buffer.concat([reader.lengthPrefixed(), Buffer.alloc(11)]);
  const [month, day, hour, minute, second] = [...parts.subarray(2, 7)] as [number, number, number, number, number];
  const microsecond = parts.readUInt32LE(7);
  const micros =
    microsecond < 1e6
      ? microsFromCivil({ year: parts.readUInt16LE(0), month, day, hour, minute, second, microsecond })
      : undefined;
  if (micros === undefined) throw new ColoError('badValue', 'A parameter is not a valid date');
  if (code === Type.date) return { kind: 'literal', value: daysOfMicros(micros), type: DATE };
  return { kind: 'literal', value: micros, type: microsecond === 0 ? DATETIME : DATETIME_MICROS };
}

function readTime(reader: PayloadReader): Expression {
  const parts = Buffer.concat([reader.lengthPrefixed(), Buffer.alloc(12)]);
  const seconds = ((parts.readUInt32LE(1) * 24 + parts[5]!) * 60 + parts[6]!) * 60 + parts[7]!;
  const microsecond = parts.readUInt32LE(8);
  const size = BigInt(seconds) * MICROS_PER_SECOND + BigInt(microsecond);
  if (size > MAX_TIME) throw new ColoError('badValue', 'A parameter is not a valid TIME');
  return { kind: 'literal', value: parts[0] ? -size : size, type: microsecond === 0 ? TIME : TIME_MICROS };
}

/** `typeAndFlags` is the parameter's two bytes from COM_STMT_EXECUTE. */
export function readParameter(
  reader: PayloadReader,
  typeAndFlags: number,
  decodeText: (bytes: Buffer) => string,
): Expression {
  const code = typeAndFlags & 0xff;
  const width = INTEGER_BYTES[code];
  if (width !== undefined) {
    const bits = Buffer.concat([reader.bytes(width), Buffer.alloc(8)]).readBigUInt64LE();
    return numberLiteral(String(typeAndFlags & UNSIGNED_PARAMETER ? bits : BigInt.asIntN(width * 8, bits)));
  }
  if (code === Type.float || code === Type.double) {
    const value = code === Type.float ? reader.bytes(4).readFloatLE() : reader.bytes(8).readDoubleLE();
    if (!Number.isFinite(value)) throw new ColoError('badValue', `A parameter is ${value}`);
    // JavaScript clients send every number as a double; a whole one should still prune buckets and serve as a LIMIT.
    return Number.isSafeInteger(value) ? numberLiteral(String(value)) : { kind: 'literal', value, type: DOUBLE };
  }
  if (code === Type.date || code === Type.datetime || code === Type.timestamp) return readMoment(reader, code);
  if (code === Type.time) return readTime(reader);
  const text = decodeText(reader.lengthPrefixed());
  return code === Type.newDecimal || code === 0 ? numberLiteral(text) : stringLiteral(text);
}
