/** Regular expressions, by RE2 as in Doris. It never backtracks, so no pattern can hold a thread for good. */
import type { RE2JS } from 're2js';
import { messageOf, refused } from '../errors.ts';
import { requireLibrary } from '../process/require-library.ts';

let latest: { readonly pattern: string; readonly compiled: RE2JS } | undefined;

export function regExp(pattern: string): RE2JS {
  if (latest?.pattern === pattern) return latest.compiled;
  // Loaded at its first use, because every thread of every process imports the functions.
  const library: typeof import('re2js') = requireLibrary('re2js');
  try {
    latest = { pattern, compiled: library.RE2JS.compile(pattern) };
    return latest.compiled;
  } catch (error) {
    throw refused(`Bad regular expression '${pattern}': ${messageOf(error)}`);
  }
}

type Match = ReturnType<RE2JS['matcher']>;

const groupOf = (match: Match, group: number): string =>
  (group >= 0 && group <= match.groupCount() && match.group(group)) || '';

export function extractMatch(text: string, pattern: string, group: number): string {
  const match = regExp(pattern).matcher(text);
  return match.find() ? groupOf(match, group) : '';
}

/** In `replacement`, `\1` stands for the first group and `\0` for the whole match. */
export function replaceMatches(text: string, pattern: string, replacement: string): string {
  const match = regExp(pattern).matcher(text);
  let [result, position] = ['', 0];
  while (match.find()) {
    result += text.slice(position, match.start());
    result += replacement.replace(/\\(\d)/g, (_, group) => groupOf(match, Number(group)));
    position = match.end();
  }
  return result + text.slice(position);
}
