/** Turns a cell into the one spelling that Stream Load reads. Ranges, lengths and NOT NULL are the server's to check. */
import { NOT_FINITE, NOT_FINITE_CAUSE, withoutNanoseconds } from '#shared/files/cell-text';
import { isFloating, isInteger, isNumeric, isTemporal, type SqlType, STRING, scaleOf, typeName } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import type { Convention } from './conventions.ts';
import { fractionDigits, orderShownBy, readDate } from './dates.ts';
import { losesDigits, plainFloatPattern } from './lost-digits.ts';
import { markShownBy, readNumber } from './numbers.ts';
import { type Literal, textOf } from './source.ts';

export const NULL_FIELD = '\\N';

/** Thrown for a value that cannot be read until its whole file has been surveyed. */
export class NeedsSurvey extends Error {}

export interface BadValue {
  readonly cause: string;
}

/** Gives a field of the body, quoted if need be. */
export type CellWriter = (cell: string | Literal) => string | BadValue;

const BOOLEANS: ReadonlyMap<string, string> = new Map([
  ...['1', 'true', 't', 'yes', 'y'].map((word) => [word, '1'] as const),
  ...['0', 'false', 'f', 'no', 'n'].map((word) => [word, '0'] as const),
]);
export const NULL_LIKE = /^(?:null|none|nil|n\/?a|#n\/a|nan|-+|\?|0000-00-00.*)$/i;

/** As part of a regular expression, or of a Stream Load header. */
export const hexEscape = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;

function invalid(text: string, type: SqlType, hint = ''): BadValue {
  const advice = NULL_LIKE.test(text) ? `; if it means NULL, use --null '${text}'` : hint;
  return { cause: `not a valid ${typeName(type).toUpperCase()}${advice}` };
}

function writeNumber(text: string, type: SqlType, { decimal }: Convention): string | BadValue {
  const number = readNumber(text, decimal ?? 'point');
  if (decimal === undefined && (number !== text || (isInteger(type) && text.includes('.')))) {
    const shown = markShownBy(text);
    if (shown !== undefined && shown !== 'any') throw new NeedsSurvey();
  }
  if (number === undefined) {
    if (isFloating(type) && NOT_FINITE.test(text))
      return { cause: `${NOT_FINITE_CAUSE}; to load it as NULL, use --null '${text}'` };
    const other = decimal === 'comma' ? 'point' : 'comma';
    return invalid(text, type, readNumber(text, other) ? ` with a decimal ${decimal}; see --decimal ${other}` : '');
  }
  // The server would cut the fraction off.
  const isFraction = isInteger(type) && /[.e]/i.test(number) && convertValue(number, STRING, type, true) === undefined;
  return isFraction ? invalid(text, type) : number;
}

function writeDate(text: string, type: SqlType, { dateOrder }: Convention, onRounded: () => void): string | BadValue {
  if (dateOrder === undefined && (orderShownBy(text) ?? 'any') !== 'any') throw new NeedsSurvey();
  const date = readDate(text, dateOrder ?? 'dmy');
  if (date === undefined) {
    const other = dateOrder === 'mdy' ? 'dmy' : 'mdy';
    if (readDate(text, other)) return invalid(text, type, ` in the order ${dateOrder}; see --date-order ${other}`);
    if (/^\d{5}(?:\.\d+)?$/.test(text))
      return invalid(text, type, "; if it is a spreadsheet's day number, export it as a date");
    return invalid(text, type, /^\d\d?[-/.]\d\d?[-/.]\d\d(?!\d)/.test(text) ? '; a year needs four digits' : '');
  }
  if (date.length === 10) return date;
  if (type.kind === 'date' ? /^[ 0:.]*[1-9]/.test(date.slice(10)) : fractionDigits(date) > scaleOf(type)) onRounded();
  // An offset must not move a date to the day before.
  return type.kind === 'date' ? date.slice(0, 10) : date;
}

/** `onRounded` is called for each value with more digits than its column keeps. */
export function cellWriter(
  type: SqlType,
  convention: Convention,
  separator: string,
  onRounded: () => void,
): CellWriter {
  const needsQuotes = new RegExp(`^$|^\\ufeff|["\\\\\\r\\n${hexEscape(separator)}]`);
  if (!isNumeric(type) && !isTemporal(type) && type.kind !== 'boolean') {
    return (cell) => {
      const text = textOf(cell);
      // Not by doubling: older Doris releases do not read "" as a quote, and Doris takes even a quoted \N for NULL.
      return needsQuotes.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
    };
  }
  const literal: Convention = { decimal: 'point' };
  return (cell) => {
    const text = textOf(cell).trim();
    if (text === '' || text === NULL_FIELD) return NULL_FIELD;
    if (type.kind === 'boolean') return BOOLEANS.get(text.toLowerCase()) ?? invalid(text, type);
    const isLiteral = typeof cell !== 'string';
    if (isTemporal(type)) {
      const date = writeDate(text, type, convention, onRounded);
      return isLiteral && typeof date === 'string' ? withoutNanoseconds(date) : date;
    }
    const number = isLiteral ? writeNumber(cell.number ?? text, type, literal) : writeNumber(text, type, convention);
    if (typeof number === 'string' && losesDigits(number, type, isLiteral)) onRounded();
    return number;
  };
}

/** A pattern for fields that the server reads just as it would read what `cellWriter` makes of them. */
export function plainFieldPattern(type: SqlType, { decimal }: Convention, separator: string): string {
  const fraction = (most: number): string => (most === 0 ? '' : `(?:\\.\\d{1,${most}})?`);
  const date = '\\d\\d\\d\\d-\\d\\d-\\d\\d';
  let value: string;
  if (isFloating(type)) value = plainFloatPattern(type, decimal !== 'comma');
  else if (isNumeric(type)) value = `-?\\d+${decimal === 'comma' ? '' : fraction(scaleOf(type))}`;
  else if (type.kind === 'date') value = date;
  else if (type.kind === 'datetime') value = `${date}[ T]\\d\\d:\\d\\d:\\d\\d${fraction(scaleOf(type))}`;
  else if (type.kind === 'boolean') value = '[01]|true|false';
  else return `(?:[^"\\\\\\r\\n${hexEscape(separator)}]+|"[^"\\\\\\r\\n]*"|\\\\N|)`;
  return `(?:${value}|"(?:${value})"|\\\\N)`;
}
