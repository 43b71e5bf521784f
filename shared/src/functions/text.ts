/** String functions. Positions and lengths count characters, except in `length`. */
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { refused } from '../errors.ts';
import { BIGINT, BOOLEAN, INT, isInteger, STRING, type Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { type ScalarFunction, takes, takesMany } from './definition.ts';
import { matchesLike } from './like.ts';
import { extractMatch, regExp, replaceMatches } from './regexp.ts';

/** The longest string that a function may make, in UTF-16 units. */
const MAX_RESULT_LENGTH = 16 * 1024 * 1024;

function checkLength(length: number, name: string): void {
  if (length > MAX_RESULT_LENGTH)
    throw refused(`The result of ${name} would exceed the limit of ${MAX_RESULT_LENGTH} characters`);
}

function substring([text, position, length]: [string, bigint, bigint?]): string {
  const characters = [...text];
  const start = position > 0n ? Number(position) - 1 : characters.length + Number(position);
  if (position === 0n || start < 0 || (length !== undefined && length <= 0n)) return '';
  return characters.slice(start, length === undefined ? undefined : start + Number(length)).join('');
}

function repeat([text, count]: [string, bigint]): string {
  checkLength(text.length * Number(count), 'repeat');
  return text.repeat(Math.max(0, Number(count)));
}

function locate(needle: string, text: string, from: bigint): bigint {
  const characters = [...text];
  if (from < 1n || Number(from) > characters.length + 1) return 0n;
  const index = text.indexOf(needle, characters.slice(0, Number(from) - 1).join('').length);
  return index < 0 ? 0n : BigInt([...text.slice(0, index)].length + 1);
}

function padder(name: 'lpad' | 'rpad'): ScalarFunction {
  return {
    names: [name],
    resolve: takes([STRING, INT, STRING], STRING),
    evaluate: ([text, length, pad]: [string, bigint, string]) => {
      if (length < 0n) return null;
      checkLength(Number(length), name);
      const characters = [...text];
      const missing = Number(length) - characters.length;
      if (missing <= 0) return characters.slice(0, Number(length)).join('');
      if (pad === '') return '';
      const filler = [...pad.repeat(Math.ceil(missing / [...pad].length))].slice(0, missing).join('');
      return name === 'lpad' ? filler + text : text + filler;
    },
  };
}

function trimmer(name: string, atStart: boolean, atEnd: boolean): ScalarFunction {
  return {
    names: [name],
    resolve: takes([STRING, STRING], STRING, 1),
    evaluate: ([text, unwanted = ' ']: [string, string?]) => {
      let [start, end] = [0, text.length];
      if (unwanted === '') return text;
      while (atStart && text.startsWith(unwanted, start)) start += unwanted.length;
      while (atEnd && end - unwanted.length >= start && text.endsWith(unwanted, end)) end -= unwanted.length;
      return text.slice(start, end);
    },
  };
}

const digest = (algorithm: string, text: string): string => createHash(algorithm).update(text).digest('hex');

function ofText(names: readonly string[], compute: (text: string) => string): ScalarFunction {
  return { names, resolve: takes([STRING], STRING), evaluate: ([text]: [string]) => compute(text) };
}

function measure(names: readonly string[], compute: (text: string) => number): ScalarFunction {
  return { names, resolve: takes([STRING], INT), evaluate: ([text]: [string]) => BigInt(compute(text)) };
}

function test(names: readonly string[], holds: (text: string, other: string) => boolean): ScalarFunction {
  return { names, resolve: takes([STRING, STRING], BOOLEAN), evaluate: ([a, b]: [string, string]) => holds(a, b) };
}

export const TEXT: readonly ScalarFunction[] = [
  test(['like'], matchesLike),
  test(['regexp'], (text, pattern) => regExp(pattern).test(text)),
  test(['starts_with'], (text, prefix) => text.startsWith(prefix)),
  test(['ends_with'], (text, suffix) => text.endsWith(suffix)),
  measure(['length', 'octet_length'], (text) => Buffer.byteLength(text)),
  measure(['char_length', 'character_length'], (text) => [...text].length),
  measure(['ascii'], (text) => Buffer.from(text.slice(0, 2))[0] ?? 0),
  measure(['bit_length'], (text) => 8 * Buffer.byteLength(text)),
  {
    names: ['null_or_empty'],
    resolve: takes([STRING], BOOLEAN),
    seesNulls: true,
    evaluate: ([text]: [string | null]) => !text,
  },
  {
    names: ['not_null_or_empty'],
    resolve: takes([STRING], BOOLEAN),
    seesNulls: true,
    evaluate: ([text]: [string | null]) => Boolean(text),
  },
  { names: ['space'], resolve: takes([INT], STRING), evaluate: ([count]: [bigint]) => repeat([' ', count]) },
  ofText(['lower', 'lcase'], (text) => text.toLowerCase()),
  ofText(['upper', 'ucase'], (text) => text.toUpperCase()),
  ofText(['initcap'], (text) => text.toLowerCase().replace(/(?<![\p{L}\p{N}])\p{L}/gu, (first) => first.toUpperCase())),
  ofText(['reverse'], (text) => [...text].reverse().join('')),
  ofText(['md5'], (text) => digest('md5', text)),
  {
    names: ['md5sum'],
    resolve: takesMany(STRING, STRING),
    evaluate: (parts: string[]) => digest('md5', parts.join('')),
  },
  {
    names: ['sha2'],
    resolve: takes([STRING, INT], STRING),
    evaluate: ([text, bits]: [string, bigint]) => {
      if (![224n, 256n, 384n, 512n].includes(bits)) throw refused(`sha2 takes 224, 256, 384 or 512 bits, not ${bits}`);
      return digest(`sha${bits}`, text);
    },
  },
  ofText(['to_base64'], (text) => Buffer.from(text).toString('base64')),
  ofText(['sha1'], (text) => digest('sha1', text)),
  trimmer('trim', true, true),
  trimmer('ltrim', true, false),
  trimmer('rtrim', false, true),
  padder('lpad'),
  padder('rpad'),
  { names: ['concat'], resolve: takesMany(STRING, STRING), evaluate: (parts: string[]) => parts.join('') },
  {
    names: ['concat_ws'],
    resolve: takesMany(STRING, STRING, 2),
    seesNulls: true,
    evaluate: ([separator, ...parts]: [string | null, ...Value[]]) =>
      separator === null ? null : parts.filter((part) => part !== null).join(separator),
  },
  { names: ['substring', 'substr', 'mid'], resolve: takes([STRING, INT, INT], STRING, 1), evaluate: substring },
  {
    names: ['left', 'strleft'],
    resolve: takes([STRING, INT], STRING),
    evaluate: ([text, count]: [string, bigint]) => substring([text, 1n, count]),
  },
  {
    names: ['right', 'strright'],
    resolve: takes([STRING, INT], STRING),
    evaluate: ([text, count]: [string, bigint]) =>
      count > 0n ? [...text].slice(-Number(count)).join('') : substring([text, -count]),
  },
  {
    names: ['replace'],
    resolve: takes([STRING, STRING, STRING], STRING),
    evaluate: ([text, from, to]: [string, string, string]) => (from === '' ? text : text.split(from).join(to)),
  },
  { names: ['repeat'], resolve: takes([STRING, INT], STRING), evaluate: repeat },
  {
    names: ['instr'],
    resolve: takes([STRING, STRING], INT),
    evaluate: ([text, needle]: [string, string]) => locate(needle, text, 1n),
  },
  {
    names: ['locate'],
    resolve: takes([STRING, STRING, INT], INT, 1),
    evaluate: ([needle, text, from = 1n]: [string, string, bigint?]) => locate(needle, text, from),
  },
  {
    names: ['strcmp'],
    resolve: takes([STRING, STRING], INT),
    evaluate: ([a, b]: [string, string]) => BigInt(compareValues(a, b)),
  },
  {
    names: ['elt'],
    resolve: (types) =>
      types.length > 1 ? { args: types.map((_, at) => (at === 0 ? INT : STRING)), result: STRING } : undefined,
    seesNulls: true,
    evaluate: ([position, ...items]: [bigint | null, ...Value[]]) => items[Number(position) - 1] ?? null,
  },
  {
    names: ['find_in_set'],
    resolve: takes([STRING, STRING], INT),
    evaluate: ([item, list]: [string, string]) => BigInt(list.split(',').indexOf(item) + 1),
  },
  {
    names: ['split_part'],
    resolve: takes([STRING, STRING, INT], STRING),
    evaluate: ([text, separator, part]: [string, string, bigint]) => {
      if (part === 0n) return null;
      if (separator === '') return '';
      const parts = text.split(separator);
      return parts.length === 1 ? null : (parts.at(Number(part > 0n ? part - 1n : part)) ?? null);
    },
  },
  {
    names: ['substring_index'],
    resolve: takes([STRING, STRING, INT], STRING),
    evaluate: ([text, separator, count]: [string, string, bigint]) => {
      if (separator === '') return '';
      const parts = text.split(separator);
      return (count >= 0n ? parts.slice(0, Number(count)) : parts.slice(Number(count))).join(separator);
    },
  },
  {
    names: ['regexp_extract'],
    resolve: takes([STRING, STRING, INT], STRING),
    evaluate: ([text, pattern, group]: [string, string, bigint]) => extractMatch(text, pattern, Number(group)),
  },
  {
    names: ['regexp_replace'],
    resolve: takes([STRING, STRING, STRING], STRING),
    evaluate: ([text, pattern, replacement]: [string, string, string]) => replaceMatches(text, pattern, replacement),
  },
  {
    names: ['hex'],
    resolve: (types) =>
      types.length === 1 ? { args: [isInteger(types[0]!) ? BIGINT : STRING], result: STRING } : undefined,
    evaluate: ([value]: [string | bigint]) =>
      (typeof value === 'string'
        ? Buffer.from(value).toString('hex')
        : BigInt.asUintN(64, value).toString(16)
      ).toUpperCase(),
  },
  { names: ['crc32'], resolve: takes([STRING], BIGINT), evaluate: ([text]: [string]) => BigInt(crc32(text)) },
];
