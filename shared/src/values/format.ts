/** Values as the text that clients see, and their order. */
import {
  DOUBLE_DIGITS,
  isFloating,
  isTemporal,
  isText,
  memberTypes,
  type NestedType,
  powerOfTen,
  type SqlType,
  type Value,
} from '../types.ts';
import { formatDate, formatDateTime, formatTime, zeroPadded } from './calendar.ts';
import { divideToEven, exactDecimal, formatDecimal, rescale } from './decimal.ts';
import { displayJson } from './json.ts';
import { textOfBytes, unpack } from './packed.ts';

/** The shortest digits that read back as the same 32-bit float. */
function formatFloat(value: number): string {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(Number(value.toPrecision(9)));
}

/** Unscaled, to `places` digits after the point, which may be fewer than none. */
function roundedTo(value: number, places: number): bigint {
  const { unscaled, scale } = exactDecimal(value);
  return places >= scale ? rescale(unscaled, scale, places) : divideToEven(unscaled, powerOfTen(scale - places));
}

/** As C's `%f` prints it. */
export const formatFixed = (value: number, places: number): string =>
  (value < 0 ? '-' : '') + formatDecimal(roundedTo(Math.abs(value), places), places);

const exponentOf = (value: number, digits: number): number => Number(value.toExponential(digits - 1).split('e')[1]);

/** As C's `%e` prints it. */
export function formatScientific(value: number, places: number): string {
  const exponent = exponentOf(value, places + 1);
  const mantissa = formatDecimal(roundedTo(value, places - exponent), places);
  return `${mantissa}e${exponent < 0 ? '-' : '+'}${zeroPadded(Math.abs(exponent))}`;
}

/** As C's `%g` prints it. */
export function formatSignificant(value: number, digits: number): string {
  const shortest = String(value);
  // Most values have few digits, and those are the ones that C prints.
  if (shortest.length <= Math.min(digits, DOUBLE_DIGITS) && Math.abs(value) >= 1e-4 && !shortest.includes('e'))
    return shortest;
  // JavaScript rounds as C does, but for an exact half, whose next digit is a 5.
  const size = Math.abs(value);
  if (size >= 1e-4 && size < 10 ** (digits - 2) && !value.toPrecision(digits + 1).endsWith('5'))
    return value.toPrecision(digits).replace(/\.?0*$/, '');
  const exponent = exponentOf(value, digits);
  const isPlain = exponent >= -4 && exponent < digits;
  const text = isPlain ? formatFixed(value, digits - 1 - exponent) : formatScientific(value, digits - 1);
  return text.includes('.') ? text.replace(/\.?0*(?=e)|^([^e]*?)\.?0*$/, '$1') : text;
}

/** What a cast to text gives. It keeps fewer digits of a FLOAT or DOUBLE than it takes to read the value back. */
export function castToText(value: NonNullable<Value>, type: SqlType): string {
  return isFloating(type)
    ? formatSignificant(value as number, type.kind === 'float' ? 7 : 16)
    : formatValue(value, type);
}

function formatMember(value: Value, type: SqlType): string {
  if (value === null) return 'null';
  return isText(type) || isTemporal(type) || type.kind === 'time'
    ? `"${formatValue(value, type)}"`
    : castToText(value, type);
}

/** As in Doris, nothing within quotes is escaped, so this text cannot always be read back. */
function formatNested(value: string, type: NestedType): string {
  const types = memberTypes(type);
  const texts = unpack(value, type).map((member, index) => formatMember(member, types[index % types.length]!));
  if (type.kind === 'array') return `[${texts.join(', ')}]`;
  if (type.kind === 'struct')
    return `{${texts.map((text, index) => `"${type.fields[index]!.name}":${text}`).join(', ')}}`;
  return `{${texts.flatMap((text, index) => (index % 2 === 0 ? `${text}:${texts[index + 1]}` : [])).join(', ')}}`;
}

export function formatValue(value: NonNullable<Value>, type: SqlType): string {
  switch (type.kind) {
    case 'boolean':
      return value ? '1' : '0';
    case 'decimal':
      return formatDecimal(value as bigint, type.scale);
    case 'date':
      return formatDate(value as number);
    case 'datetime':
      return formatDateTime(value as bigint, type.scale);
    case 'time':
      return formatTime(value as bigint, type.scale);
    case 'float':
      return formatFloat(value as number);
    case 'array':
    case 'map':
    case 'struct':
      return formatNested(value as string, type);
    case 'json':
      return displayJson(value as string);
    case 'varbinary':
      return textOfBytes(value as string);
    case 'bitmap':
    case 'hll':
      return 'NULL';
    default:
      return String(value);
  }
}

export function quoteString(text: string, quote = "'"): string {
  const escaped = text.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`).replaceAll('\n', '\\n');
  return quote + escaped + quote;
}

const EXCERPT_LENGTH = 200;

/** The start of a text that may be too long for a message. */
export function excerpt(text: string): string {
  return text.length > EXCERPT_LENGTH ? `${text.slice(0, EXCERPT_LENGTH)}...` : text;
}

export function quoteName(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

/** Undoes `quoteName`, and leaves a bare name as it is. */
export function unquoteName(text: string): string {
  return text[0] === '`' ? text.slice(1, -1).replaceAll('``', '`') : text;
}

/** Orders two values of one type: NULL first, strings by their UTF-8 bytes. */
export function compareValues(a: Value, b: Value): number {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? -1 : 1;
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  return a < b ? -1 : 1;
}

/** Code points sort as UTF-8 does; UTF-16 units do not. */
function compareText(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) < (b.codePointAt(index) ?? -1) ? -1 : 1;
}

export const formatCount = (count: number): string => count.toLocaleString('en-US');
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function formatBytes(bytes: number): string {
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return unit === 0 ? `${bytes} B` : `${(bytes / 1024 ** unit).toFixed(1)} ${units[unit]}`;
}
