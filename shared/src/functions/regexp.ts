/** Regular expressions, by RE2 as in Doris. It never backtracks, but a match takes the text's length times the pattern's. */
import type { RE2JS } from 're2js';
import { compileRegExp } from './compile-regexp.ts';
import { TextBuilder } from './text-limits.ts';
import { spend } from './work.ts';

/** Charged even for the pattern at hand, so that a call's cost does not depend on the one before. */
const COMPILE_UNITS = 5000;
const COMPILE_UNITS_PER_CHARACTER = 1000;

let latest: { readonly pattern: string; readonly compiled: RE2JS } | undefined;

export function regExp(pattern: string): RE2JS {
  spend(COMPILE_UNITS + COMPILE_UNITS_PER_CHARACTER * pattern.length);
  if (latest?.pattern !== pattern) latest = { pattern, compiled: compileRegExp(pattern) };
  return latest.compiled;
}

type Match = ReturnType<RE2JS['matcher']>;

const groupOf = (match: Match, group: number): string =>
  (group >= 0 && group <= match.groupCount() && match.group(group)) || '';

/** Undefined if there is no match, or no such group. */
export function extractMatch(text: string, pattern: string, group: number): string | undefined {
  const match = regExp(pattern).matcher(text);
  return group >= 0 && group <= match.groupCount() && match.find() ? groupOf(match, group) : undefined;
}

/** The first group of every match, written as `['a','b']`; empty text if there is none. */
export function extractAllMatches(text: string, pattern: string): string {
  const [match, result] = [regExp(pattern).matcher(text), new TextBuilder()];
  let count = 0;
  while (match.groupCount() > 0 && match.find())
    if (groupOf(match, 1) !== '') result.add(`${count++ === 0 ? '[' : ','}'${groupOf(match, 1)}'`);
  return count === 0 ? '' : `${result}]`;
}

/** Of those that are not empty. */
export function countMatches(text: string, pattern: string): number {
  const match = regExp(pattern).matcher(text);
  let count = 0;
  while (match.find()) if (match.end() > match.start()) count++;
  return count;
}

const ESCAPE = /\\(.?)/gs;

/**
 * In `replacement`, `\1` stands for the first group, `\0` for the whole match and `\\` for a backslash. As in RE2, a
 * group that the pattern lacks leaves the text as it is, and any other escape ends the replacement.
 */
export function replaceMatches(
  text: string,
  pattern: string,
  replacement: string,
  most: number,
  ignoresBadEscapes: boolean,
): string {
  const match = regExp(pattern).matcher(text);
  let usable = replacement;
  for (const { 1: escaped, index } of replacement.matchAll(ESCAPE)) {
    spend(1);
    if (Number(escaped) > match.groupCount()) return text;
    if (!ignoresBadEscapes && !/[\d\\]/.test(escaped!)) usable = usable.slice(0, index);
  }
  if (most === 1 && usable !== replacement) return text;
  const result = new TextBuilder();
  let [position, count] = [0, 0];
  while (count < most && match.find()) {
    // Nothing does not match again where a match has just ended.
    if (count > 0 && match.end() === position) continue;
    result.add(text.slice(position, match.start()));
    result.addReplaced(usable, ESCAPE, ([, escaped]) =>
      /\d/.test(escaped!) ? groupOf(match, Number(escaped)) : escaped!,
    );
    position = match.end();
    count++;
  }
  result.add(text.slice(position));
  return result.toString();
}
