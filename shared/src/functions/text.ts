/** The basic string functions. Positions and lengths count characters, except in `length`. */
import { range, sumOf } from '../collections.ts';
import { BIGINT, BOOLEAN, exactMax, exactMin, INT, LARGEINT, STRING, VARBINARY, type Value } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { encodingOf } from '../values/packed.ts';
import { takesBytes } from './bytes.ts';
import { characterCount, chunksOf, firstCharacters, offsetAfter, offsetOfLast } from './characters.ts';
import { ofText, type ScalarFunction, takes, takesMany } from './definition.ts';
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
  if (from < 1n || (from > 1n && Number(from) > characterCount(text))) return 0n;
  const index = finderOf(needle)(text, offsetAfter(text, Number(from) - 1));
  return index < 0 ? 0n : BigInt(characterCount(text.slice(0, index)) + 1);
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

/** Where the part of this number starts and ends. From the end, separators that overlap are found in another way. */
function partBounds(text: string, separator: string, number: number): { start: number; end: number } | undefined {
  if (number < 0 && separator.length > 1) {
    const mirrored = partBounds(reverse(text), reverse(separator), -number);
    return mirrored && { start: text.length - mirrored.end, end: text.length - mirrored.start };
  }
  const before = number > 0 ? number - 1 : skipSeparators(text, separator, Infinity).count + 1 + number;
  const { count, offset } = skipSeparators(text, separator, before);
  if (count !== before) return undefined;
  const end = finderOf(separator)(text, offset);
  return { start: offset, end: end < 0 ? text.length : end };
}

/** NULL if the text has no separator. */
function splitPart([text, separator, part]: [string, string, bigint]): Value {
  if (part === 0n) return null;
  if (separator === '') return '';
  const bounds = partBounds(text, separator, Number(part));
  return bounds && bounds.end - bounds.start < text.length ? text.slice(bounds.start, bounds.end) : null;
}

function substringIndex([text, separator, parts]: [string, string, bigint]): string {
  if (separator === '' || parts === 0n) return '';
  const bounds = partBounds(text, separator, Number(parts));
  return parts < 0n ? text.slice(bounds?.start) : text.slice(0, bounds?.end);
}

const hasBit = (bits: bigint, position: number): boolean => position < 64 && ((bits >> BigInt(position)) & 1n) === 1n;

function exportSet([value, on, off, separator = ',', count = 64n]: [bigint, string, string, string?, bigint?]): string {
  const bits = value >= 2n ** 64n ? exactMax(BIGINT) : value < exactMin(BIGINT) ? exactMin(BIGINT) : value;
  const positions = range(count < 0n || count > 64n ? 64 : Number(count));
  return joined(
    positions.map((at) => (hasBit(bits, at) ? on : off)),
    separator,
  );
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

function measure(names: readonly string[], compute: (text: string) => number): ScalarFunction {
  return { names, resolve: takes([STRING], INT), evaluate: ([text]: [string]) => BigInt(compute(text)) };
}

export const TEXT: readonly ScalarFunction[] = [
  {
    names: ['length', 'octet_length'],
    resolve: takesBytes(INT),
    evaluate: ([value]: [string], { args }) => BigInt(Buffer.byteLength(value, encodingOf(args[0]!))),
  },
  measure(['char_length', 'character_length'], characterCount),
  measure(['ascii'], (text) => (text < '\x80' ? text.charCodeAt(0) || 0 : Buffer.from(text.slice(0, 2))[0]!)),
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
    names: ['sub_binary'],
    resolve: takes([VARBINARY, INT, INT], VARBINARY, 1),
    evaluate: substring,
  },
  {
    names: ['make_set'],
    resolve: (types) =>
      types.length > 1 ? { args: types.map((_, at) => (at === 0 ? BIGINT : STRING)), result: STRING } : undefined,
    seesNulls: true,
    evaluate: ([bits, ...items]: [bigint | null, ...(string | null)[]]) =>
      bits === null
        ? null
        : joined(
            items.filter((item, at): item is string => item !== null && hasBit(bits, at)),
            ',',
          ),
  },
  { names: ['export_set'], resolve: takes([LARGEINT, STRING, STRING, STRING, INT], STRING, 2), evaluate: exportSet },
];
