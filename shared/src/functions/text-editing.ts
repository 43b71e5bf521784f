/** Functions that replace, mask, trim or pad parts of text. */
import { refused } from '../errors.ts';
import { INT, STRING, type Value } from '../types.ts';
import { excerpt } from '../values/format.ts';
import { characterCount, chunksOf, firstCharacters, offsetAfter, offsetOfLast, widthAt } from './characters.ts';
import { ofText, type ScalarFunction, takes } from './definition.ts';
import { finderOf } from './search.ts';
import { reserveResult, TextBuilder } from './text-limits.ts';
import { spend } from './work.ts';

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

function mapCharacters(text: string, change: (character: string) => string): string {
  const result = new TextBuilder();
  for (const character of text) result.add(change(character));
  return result.toString();
}

function distinctCharacters(text: string): Set<string> {
  const found = new Set<string>();
  for (const chunk of chunksOf(text)) {
    spend(chunk.length);
    for (const character of chunk) found.add(character);
  }
  return found;
}

/** A character of `from` that `to` is too short for is dropped. */
function translate([text, from, to]: [string, string, string]): string {
  const [replacements, targets] = [new Map<string, string>(), to[Symbol.iterator]()];
  for (const character of from) {
    spend(1);
    const { value = '' } = targets.next();
    if (!replacements.has(character)) replacements.set(character, value);
  }
  return mapCharacters(text, (character) => replacements.get(character) ?? character);
}

/** Undefined if the text has no character at `start`, which counts from 0. */
function splice(text: string, start: number, length: number, insertion: string): string | undefined {
  const offset = start < 0 ? text.length : offsetAfter(text, start);
  if (offset === text.length) return undefined;
  const rest = text.slice(offset);
  return text.slice(0, offset) + insertion + rest.slice(offsetAfter(rest, length));
}

/** Replaces ASCII letters and digits by the first character of each mark. */
function mask(text: string, upper = '', lower = '', digit = ''): string {
  const [forUpper, forLower, forDigit] = [upper || 'X', lower || 'x', digit || 'n'].map((mark) =>
    firstCharacters(mark, 1),
  );
  return mapCharacters(text, (character) => {
    if (character >= 'A' && character <= 'Z') return forUpper!;
    if (character >= 'a' && character <= 'z') return forLower!;
    return character >= '0' && character <= '9' ? forDigit! : character;
  });
}

/** These count bytes. */
function partialMasker(name: string, isFromEnd: boolean): ScalarFunction {
  return {
    names: [name],
    resolve: takes([STRING, INT], STRING, 1),
    evaluate: ([text, count]: [string, bigint?]) => {
      if (count === undefined) return mask(text);
      if (count < 0n) throw refused(`${name} cannot mask ${count} characters`);
      const bytes = Buffer.from(text).toString('latin1');
      const cut = isFromEnd ? Math.max(0, bytes.length - Number(count)) : Number(count);
      const [head, tail] = [bytes.slice(0, cut), bytes.slice(cut)];
      return Buffer.from(isFromEnd ? head + mask(tail) : mask(head) + tail, 'latin1').toString();
    },
  };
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

/** One that takes off repeats of a whole string, and one, with `_in`, that takes off any of its characters. */
function trimmers(name: string, atStart: boolean, atEnd: boolean): ScalarFunction[] {
  const trimWhole = ([text, unwanted = ' ']: [string, string?]): Value => {
    let [start, end] = [0, text.length];
    if (unwanted === '') return text;
    while (atStart && text.startsWith(unwanted, start)) start += unwanted.length;
    while (atEnd && end - unwanted.length >= start && text.endsWith(unwanted, end)) end -= unwanted.length;
    return text.slice(start, end);
  };
  const trimAny = ([text, characters = ' ']: [string, string?]): Value => {
    const unwanted = distinctCharacters(characters);
    const isUnwanted = (from: number, to: number): boolean => {
      spend(1);
      return unwanted.has(text.slice(from, to));
    };
    let [start, end] = [0, text.length];
    while (atStart && start < end && isUnwanted(start, start + widthAt(text, start))) start += widthAt(text, start);
    while (atEnd && start < end && isUnwanted(end - widthAt(text, end - 2), end)) end -= widthAt(text, end - 2);
    return text.slice(start, end);
  };
  const resolve = takes([STRING, STRING], STRING, 1);
  return [
    { names: [name], resolve, evaluate: trimWhole },
    { names: [`${name}_in`], resolve, evaluate: trimAny },
  ];
}

function normalize([text, form]: [string, string]): string {
  const name = form.trim().toUpperCase();
  if (!/^NFK?[CD]$/.test(name)) throw refused(`unicode_normalize takes NFC, NFD, NFKC or NFKD, not '${excerpt(form)}'`);
  // Marks are sorted in quadratic time, and one character may become eighteen.
  if (/\p{M}{1000}/u.test(text)) throw refused('unicode_normalize takes fewer than 1000 combining marks in a row');
  return new TextBuilder()
    .addReplaced(text, /.{1,1000}[\p{M}\u1160-\u11ff]{0,1000}/gsu, ([part]) => part.normalize(name))
    .toString();
}

export const TEXT_EDITING: readonly ScalarFunction[] = [
  { names: ['replace'], resolve: takes([STRING, STRING, STRING], STRING), evaluate: replace },
  {
    // The empty string is found around every character.
    names: ['replace_empty'],
    resolve: takes([STRING, STRING, STRING], STRING),
    evaluate: ([text, from, to]: [string, string, string]) =>
      from === '' ? to + mapCharacters(text, (character) => character + to) : replace([text, from, to]),
  },
  { names: ['translate'], resolve: takes([STRING, STRING, STRING], STRING), evaluate: translate },
  {
    names: ['overlay', 'insert'],
    resolve: takes([STRING, INT, INT, STRING], STRING),
    evaluate: ([text, position, length, insertion]: [string, bigint, bigint, string]) =>
      splice(text, Number(position) - 1, length < 0n ? Infinity : Number(length), insertion) ?? text,
  },
  {
    names: ['sub_replace'],
    resolve: takes([STRING, STRING, INT, INT], STRING, 1),
    evaluate: ([text, insertion, start, length]: [string, string, bigint, bigint?]) => {
      const count = length === undefined ? characterCount(insertion) : Number(length);
      return count < 0 ? null : (splice(text, Number(start), count, insertion) ?? null);
    },
  },
  {
    names: ['append_trailing_char_if_absent'],
    resolve: takes([STRING, STRING], STRING),
    evaluate: ([text, last]: [string, string]) =>
      characterCount(last) !== 1 ? null : text.endsWith(last) ? text : text + last,
  },
  {
    names: ['mask'],
    resolve: takes([STRING, STRING, STRING, STRING], STRING, 3),
    evaluate: (args: [string, ...string[]]) => mask(...args),
  },
  partialMasker('mask_first_n', false),
  partialMasker('mask_last_n', true),
  ofText(
    ['digital_masking'],
    (text) => `${firstCharacters(text, 3)}****${text.slice(Math.max(0, offsetOfLast(text, 4)))}`,
  ),
  ofText(['quote'], (text) => `'${text}'`),
  { names: ['unicode_normalize'], resolve: takes([STRING, STRING], STRING), evaluate: normalize },
  ...trimmers('trim', true, true),
  ...trimmers('ltrim', true, false),
  ...trimmers('rtrim', false, true),
  padder('lpad'),
  padder('rpad'),
];
