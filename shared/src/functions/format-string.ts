/** The format strings of C++'s fmt library, such as `{0:>8.2f}`, which Doris's `format` takes. */
import { refused } from '../errors.ts';
import { absolute } from '../values/decimal.ts';
import { excerpt, formatFixed, formatScientific, formatSignificant } from '../values/format.ts';
import { characterCount, firstCharacters } from './characters.ts';
import { TextBuilder } from './text-limits.ts';

type Printable = bigint | number | string;

const FIELD = /\{\{|\}\}|\{(\d{0,9})(?::([^{}]{0,40}))?\}|[{}]/g;
const SPECIFICATION = /^(?:(.)?([<>^]))?([-+ ])?(#)?(0)?(\d{1,6})?(?:\.(\d\d?))?([a-z])?$/iu;
const BASES: Readonly<Record<string, number>> = { '': 10, d: 10, b: 2, o: 8, x: 16 };
const DEFAULT_PLACES = 6;

function shortest(size: number): string {
  const digits = size.toExponential().replace(/\.|e.*/g, '').length;
  return size === 0 || (size >= 1e-4 && size < 1e16) ? String(size) : formatScientific(size, digits - 1);
}

/** Without a sign. Undefined if the letter or a precision does not suit the value. */
function bodyOf(value: Printable, letter: string, precision: number | undefined): string | undefined {
  if (typeof value === 'string') return /^s?$/.test(letter) ? firstCharacters(value, precision ?? Infinity) : undefined;
  if (typeof value === 'bigint')
    return letter in BASES && precision === undefined ? absolute(value).toString(BASES[letter]) : undefined;
  const [size, places] = [Math.abs(value), precision ?? DEFAULT_PLACES];
  if (letter === '' && precision === undefined) return shortest(size);
  if (letter === '' || letter === 'g') return formatSignificant(size, Math.max(1, places));
  return letter === 'f' ? formatFixed(size, places) : letter === 'e' ? formatScientific(size, places) : undefined;
}

function formatField(value: Printable, specification: string): string | undefined {
  const match = SPECIFICATION.exec(specification);
  if (!match) return undefined;
  const [, fill = ' ', alignment, signs = '-', hasPrefix, hasZeros, width = '0', precision, letter = ''] = match;
  const body = bodyOf(value, letter.toLowerCase(), precision === undefined ? undefined : Number(precision));
  if (body === undefined) return undefined;
  const isText = typeof value === 'string';
  const sign = isText ? '' : value < 0 ? '-' : signs.replace('-', '');
  const head = sign + (hasPrefix && /[box]/i.test(letter) ? `0${letter.replace('o', '')}` : '');
  const digits = /[A-Z]/.test(letter) ? body.toUpperCase() : body;
  const missing = Math.max(0, Number(width) - head.length - characterCount(body));
  if (hasZeros && !alignment) return head + '0'.repeat(missing) + digits;
  const side = alignment ?? (isText ? '<' : '>');
  const left = side === '<' ? 0 : side === '>' ? missing : Math.floor(missing / 2);
  return fill.repeat(left) + head + digits + fill.repeat(missing - left);
}

export function formatByBraces(pattern: string, values: readonly Printable[]): string {
  let next = 0;
  const replacement = ([field, position, specification = '']: RegExpExecArray): string => {
    if (field === '{{' || field === '}}') return field[0]!;
    const value = position === undefined ? undefined : values[position === '' ? next++ : Number(position)];
    const text = value === undefined ? undefined : formatField(value, specification);
    if (text === undefined) throw refused(`format cannot fill ${field} in '${excerpt(pattern)}'`);
    return text;
  };
  return new TextBuilder().addReplaced(pattern, FIELD, replacement).toString();
}
