/** String functions. Positions and lengths count characters, except in `length`. */
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { sumOf } from '../collections.ts';
import { refused } from '../errors.ts';
import { BIGINT, BOOLEAN, INT, isInteger, STRING, type Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { characterCount, chunksOf, firstCharacters, offsetAfter, offsetOfLast } from './characters.ts';
import { type ScalarFunction, takes, takesMany } from './definition.ts';
import { matchesLike } from './like.ts';
import { extractMatch, regExp, replaceMatches } from './regexp.ts';
import { finderOf, skipSeparators } from './search.ts';
import { reserveResult, TextBuilder } from './text-limits.ts';

function substring([text, position, length]: [string, bigint, bigint?]): string {
  const start = position > 0n ? offsetAfter(text, Number(position) - 1) : offsetOfLast(text, -Number(position));
  if (position === 0n || start < 0 || (length !== undefined && length <= 0n)) return '';
  return length === undefined ? text.slice(start) : firstCharacters(text.slice(start), Number(length));
}

function repeat([text, count]: [string, bigint]): string {
  const times = Math.max(0, Number(count));
  reserveResult(text.length * times);
  return text.repeat(times);
}

function joined(parts: readonly string[], separator: string): string {
  reserveResult(sumOf(parts, (part) => part.length) + separator.length * Math.max(0, parts.length - 1));
  return parts.join(separator);
}

function locate(needle: string, text: string, from: bigint): bigint {
  if (from < 1n || (from > 1n && Number(from) > characterCount(text) + 1)) return 0n;
  const index = finderOf(needle)(text, offsetAfter(text, Number(from) - 1));
  return index < 0 ? 0n : BigInt(characterCount(text.slice(0, index)) + 1);
}

function replace([text, from, to]: [string, string, string]): string {
  if (from === '') return text;
  const [find, result] = [finderOf(from), new TextBuilder()];
  let position = 0;
  for (let found = find(text, 0); found >= 0; found = find(text, position)) {
    result.add(text.slice(position, found) + to);
    position = found + from.length;
  }
  result.add(text.slice(position));
  return result.toString();
}

function findInSet([item, list]: [string, string]): bigint {
  const findComma = finderOf(',');
  for (let start = 0, position = 1; start <= list.length; position++) {
    const comma = findComma(list, start);
    const end = comma < 0 ? list.length : comma;
    if (end - start === item.length && list.startsWith(item, start)) return BigInt(position);
    start = end + 1;
  }
  return 0n;
}

/** How many parts lie before the last `-fromEnd`. */
const partsBefore = (text: string, separator: string, fromEnd: bigint): number =>
  skipSeparators(text, separator, Infinity).count + 1 + Number(fromEnd);

function splitPart([text, separator, part]: [string, string, bigint]): Value {
  if (part === 0n) return null;
  if (separator === '') return '';
  const before = part > 0n ? Number(part) - 1 : partsBefore(text, separator, part);
  const { count, offset } = skipSeparators(text, separator, before);
  if (count !== before) return null;
  const end = finderOf(separator)(text, offset);
  if (end >= 0) return text.slice(offset, end);
  return before === 0 ? null : text.slice(offset);
}

function substringIndex([text, separator, parts]: [string, string, bigint]): string {
  if (separator === '' || parts === 0n) return '';
  if (parts < 0n) return text.slice(skipSeparators(text, separator, partsBefore(text, separator, parts)).offset);
  const { count, offset } = skipSeparators(text, separator, Number(parts));
  return count < parts ? text : text.slice(0, offset - separator.length);
}

/** By chunks, because one character may become three. */
function upper(text: string): string {
  const result = new TextBuilder();
  for (const chunk of chunksOf(text)) result.add(chunk.toUpperCase());
  return result.toString();
}

function reverse(text: string): string {
  const result = new TextBuilder();
  for (const chunk of chunksOf(text).reverse()) result.add([...chunk].reverse().join(''));
  return result.toString();
}

const FIRST_LETTER = /(?<![\p{L}\p{N}])\p{L}/gu;

const initcap = (text: string): string =>
  new TextBuilder().addReplaced(text.toLowerCase(), FIRST_LETTER, ([first]) => first.toUpperCase()).toString();

function encoded(text: string, encoding: 'hex' | 'base64'): string {
  const bytes = Buffer.byteLength(text);
  reserveResult(encoding === 'hex' ? 2 * bytes : 4 * Math.ceil(bytes / 3));
  return Buffer.from(text).toString(encoding);
}

function padder(name: 'lpad' | 'rpad'): ScalarFunction {
  return {
    names: [name],
    resolve: takes([STRING, INT, STRING], STRING),
    evaluate: ([text, length, pad]: [string, bigint, string]) => {
      if (length < 0n) return null;
      reserveResult(Number(length));
      const missing = Number(length) - characterCount(text);
      if (missing <= 0) return firstCharacters(text, Number(length));
      if (pad === '') return '';
      const padCount = characterCount(pad);
      const filler = pad.repeat(Math.floor(missing / padCount)) + firstCharacters(pad, missing % padCount);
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

function digest(algorithm: string, parts: readonly string[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest('hex');
}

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
  measure(['char_length', 'character_length'], characterCount),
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
  ofText(['upper', 'ucase'], upper),
  ofText(['initcap'], initcap),
  ofText(['reverse'], reverse),
  ofText(['md5'], (text) => digest('md5', [text])),
  {
    names: ['md5sum'],
    resolve: takesMany(STRING, STRING),
    evaluate: (parts: string[]) => digest('md5', parts),
  },
  {
    names: ['sha2'],
    resolve: takes([STRING, INT], STRING),
    evaluate: ([text, bits]: [string, bigint]) => {
      if (![224n, 256n, 384n, 512n].includes(bits)) throw refused(`sha2 takes 224, 256, 384 or 512 bits, not ${bits}`);
      return digest(`sha${bits}`, [text]);
    },
  },
  ofText(['to_base64'], (text) => encoded(text, 'base64')),
  ofText(['sha1'], (text) => digest('sha1', [text])),
  trimmer('trim', true, true),
  trimmer('ltrim', true, false),
  trimmer('rtrim', false, true),
  padder('lpad'),
  padder('rpad'),
  { names: ['concat'], resolve: takesMany(STRING, STRING), evaluate: (parts: string[]) => joined(parts, '') },
  {
    names: ['concat_ws'],
    resolve: takesMany(STRING, STRING, 2),
    seesNulls: true,
    evaluate: ([separator, ...parts]: [string | null, ...(string | null)[]]) =>
      separator === null
        ? null
        : joined(
            parts.filter((part) => part !== null),
            separator,
          ),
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
      count > 0n ? text.slice(Math.max(0, offsetOfLast(text, Number(count)))) : substring([text, -count]),
  },
  { names: ['replace'], resolve: takes([STRING, STRING, STRING], STRING), evaluate: replace },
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
  { names: ['find_in_set'], resolve: takes([STRING, STRING], INT), evaluate: findInSet },
  { names: ['split_part'], resolve: takes([STRING, STRING, INT], STRING), evaluate: splitPart },
  { names: ['substring_index'], resolve: takes([STRING, STRING, INT], STRING), evaluate: substringIndex },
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
      (typeof value === 'string' ? encoded(value, 'hex') : BigInt.asUintN(64, value).toString(16)).toUpperCase(),
  },
  { names: ['crc32'], resolve: takes([STRING], BIGINT), evaluate: ([text]: [string]) => BigInt(crc32(text)) },
];
