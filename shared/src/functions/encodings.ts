/** Bytes as text and back: hexadecimal, Base64, character codes and UUIDs. */
import { isUtf8 } from 'node:buffer';
import { randomBytes, randomUUID } from 'node:crypto';
import { refused } from '../errors.ts';
import {
  BIGINT,
  BOOLEAN,
  INT,
  integerBits,
  isInteger,
  LARGEINT,
  SMALLINT,
  type SqlType,
  STRING,
  VARBINARY,
  type Value,
} from '../types.ts';
import { excerpt } from '../values/format.ts';
import { encodingOf } from '../values/packed.ts';
import { bytesOf, decodedText, textOrBinary } from './bytes.ts';
import { prefersBigintToText, type ScalarFunction, takes } from './definition.ts';
import { reserveResult } from './text-limits.ts';

type Encoding = 'hex' | 'base64';

function encode(value: string, type: SqlType, encoding: Encoding): string {
  const size = Buffer.byteLength(value, encodingOf(type));
  reserveResult(encoding === 'hex' ? 2 * size : 4 * Math.ceil(size / 3));
  const text = bytesOf(value, type).toString(encoding);
  return encoding === 'hex' ? text.toUpperCase() : text;
}

/** Undefined for text that is not in the encoding, of which Node would read what it can. */
function decode(text: string, encoding: Encoding): Buffer | undefined {
  const isValid =
    encoding === 'hex'
      ? text.length % 2 === 0 && !/[^\da-f]/i.test(text)
      : text.length % 4 === 0 && !/[^A-Za-z\d+/=]|=[^=]|===/.test(text);
  return isValid ? Buffer.from(text, encoding) : undefined;
}

function encoder(names: readonly string[], param: SqlType, encoding: Encoding): ScalarFunction {
  return { names, resolve: takes([param], STRING), evaluate: ([value]: [string]) => encode(value, param, encoding) };
}

function decoder(
  names: readonly string[],
  result: SqlType,
  encoding: Encoding,
  ifEmpty: Value,
  ifInvalid: Value = null,
): ScalarFunction {
  return {
    names,
    resolve: takes([STRING], result),
    evaluate: ([text]: [string]) => {
      const bytes = decode(text, encoding);
      if (!bytes || bytes.length === 0) return bytes ? ifEmpty : ifInvalid;
      return result.kind === 'varbinary' ? bytes.toString('latin1') : decodedText(bytes, names[0]!);
    },
  };
}

const hexOf = (value: bigint, bytes: number): string =>
  BigInt.asUintN(8 * bytes, value)
    .toString(16)
    .padStart(2 * bytes, '0');

/** Each code gives its bytes from the first that is not zero. */
function textOfCodes(codes: readonly (bigint | null)[]): Value {
  const digits = codes.map((code) => (code === null ? '' : hexOf(code, 4).replace(/^(00){1,3}/, '')));
  const bytes = Buffer.from(digits.join(''), 'hex');
  return isUtf8(bytes) ? bytes.toString() : null;
}

function checkCharset(charset: string, name: string): void {
  if (charset.toLowerCase() !== 'utf8')
    throw refused(`Colo does not support the character set '${excerpt(charset)}' in ${name}`);
}

const UUID = /^[\da-f]{8}(-?)(?:[\da-f]{4}\1){3}[\da-f]{12}$/i;

/** The number has the UUID's first byte as its lowest. */
const numberOfUuid = (text: string): bigint =>
  BigInt.asIntN(128, BigInt(`0x${Buffer.from(text.replaceAll('-', ''), 'hex').reverse().toString('hex')}`));

const uuidOfNumber = (number: bigint): string =>
  Buffer.from(hexOf(number, 16), 'hex')
    .reverse()
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** Short text as a number that sorts as it does: its bytes and then twice its length, all shifted right by one bit. */
function shortTextEncoder(result: SqlType): ScalarFunction {
  const [name, room] = [`encode_as_${result.kind}`, integerBits(result) / 8 - 1];
  return {
    names: [name],
    resolve: takes([STRING], result),
    evaluate: ([text]: [string]) => {
      const size = Buffer.byteLength(text);
      if (size > room) throw refused(`${name} takes at most ${room} bytes, not ${size}`);
      return (
        (BigInt(
          `0x${Buffer.from(text)
            .toString('hex')
            .padEnd(2 * room, '0')}`,
        ) <<
          7n) |
        BigInt(size)
      );
    },
  };
}

export const ENCODINGS: readonly ScalarFunction[] = [
  {
    names: ['hex'],
    resolve: (types) =>
      types.length === 1
        ? { args: [prefersBigintToText(types[0]!) ? BIGINT : textOrBinary(types[0])], result: STRING }
        : undefined,
    evaluate: ([value]: [string | bigint], { args }) =>
      typeof value === 'string' ? encode(value, args[0]!, 'hex') : BigInt.asUintN(64, value).toString(16).toUpperCase(),
  },
  encoder(['to_base64'], STRING, 'base64'),
  encoder(['to_base64_binary'], VARBINARY, 'base64'),
  encoder(['from_binary', 'from_hex'], VARBINARY, 'hex'),
  decoder(['unhex'], STRING, 'hex', '', ''),
  decoder(['unhex_null'], STRING, 'hex', null),
  decoder(['to_binary', 'to_hex'], VARBINARY, 'hex', null),
  decoder(['from_base64'], STRING, 'base64', ''),
  decoder(['from_base64_binary'], VARBINARY, 'base64', ''),
  {
    // The parser puts the character set first.
    names: ['char'],
    resolve: (types) =>
      types.length > 1 ? { args: types.map((_, at) => (at === 0 ? STRING : INT)), result: STRING } : undefined,
    seesNulls: true,
    evaluate: ([charset, ...codes]: [string, ...(bigint | null)[]]) => {
      checkCharset(charset, 'char');
      return textOfCodes(codes);
    },
  },
  {
    names: ['random_bytes'],
    resolve: takes([INT], STRING),
    isVolatile: true,
    evaluate: ([count]: [bigint]) => {
      if (count < 0n) throw refused(`random_bytes cannot make ${count} bytes`);
      reserveResult(2 * Number(count));
      return `0x${randomBytes(Number(count)).toString('hex')}`;
    },
  },
  { names: ['uuid'], resolve: takes([], STRING), isVolatile: true, evaluate: () => randomUUID() },
  {
    names: ['uuid_numeric'],
    resolve: takes([], LARGEINT),
    isVolatile: true,
    evaluate: () => numberOfUuid(randomUUID()),
  },
  {
    names: ['is_uuid'],
    resolve: takes([STRING], BOOLEAN),
    evaluate: ([text]: [string]) => UUID.test(text.replace(/^\{(.{36})\}$/, '$1')),
  },
  {
    names: ['uuid_to_int'],
    resolve: takes([STRING], LARGEINT),
    evaluate: ([text]: [string]) => (UUID.test(text) ? numberOfUuid(text) : null),
  },
  {
    names: ['int_to_uuid'],
    resolve: takes([LARGEINT], STRING),
    evaluate: ([number]: [bigint]) => uuidOfNumber(number),
  },
  ...[SMALLINT, INT, BIGINT, LARGEINT].map(shortTextEncoder),
  {
    names: ['decode_as_varchar'],
    resolve: (types) =>
      types.length === 1 ? { args: [isInteger(types[0]!) ? types[0]! : LARGEINT], result: STRING } : undefined,
    evaluate: ([number]: [bigint], { args }) => {
      const bytes = Buffer.from(hexOf(number << 1n, integerBits(args[0]!) / 8), 'hex');
      const size = Number(number & 127n);
      if (size >= bytes.length) throw refused(`${number} is not encoded text`);
      return decodedText(bytes.subarray(0, size), 'decode_as_varchar');
    },
  },
];
