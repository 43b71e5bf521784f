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

export function extractMatch(text: string, pattern: string, group: number): string {
  const match = regExp(pattern).matcher(text);
  return match.find() ? groupOf(match, group) : '';
}

const GROUP_REFERENCE = /\\(\d)/g;

/** In `replacement`, `\1` stands for the first group and `\0` for the whole match. */
export function replaceMatches(text: string, pattern: string, replacement: string): string {
  const match = regExp(pattern).matcher(text);
  const result = new TextBuilder();
  let position = 0;
  while (match.find()) {
    result.add(text.slice(position, match.start()));
    result.addReplaced(replacement, GROUP_REFERENCE, ([, group]) => groupOf(match, Number(group)));
    position = match.end();
  }
  result.add(text.slice(position));
  return result.toString();
}
