/**
 * LIKE patterns: `%` is any run of characters, `_` is one character, and a backslash makes the next one plain.
 *
 * A pattern is a series of parts with `%` between them. The first must start the text and the last end it. Each of the
 * others is matched as early as it can be, which never rules out a match, so nothing is tried twice.
 */
import { offsetOfLast, widthAt } from './characters.ts';
import { finderOf } from './search.ts';
import { spend } from './work.ts';

const isEscape = (pattern: string, at: number): boolean =>
  pattern[at] === '\\' && at + 1 < pattern.length && '%_\\'.includes(pattern[at + 1]!);

/** The offset of the next `%`, or the end. */
function partEnd(pattern: string, start: number): number {
  let at = start;
  while (at < pattern.length && pattern[at] !== '%') at += isEscape(pattern, at) ? 2 : 1;
  return at;
}

function charactersMatched(part: string): number {
  let count = 0;
  for (let at = 0; at < part.length; at += isEscape(part, at) ? 2 : widthAt(part, at)) count++;
  return count;
}

/** Where the part ends if it matches at `start`, or -1. */
function matchAt(text: string, start: number, part: string): number {
  let [offset, at] = [start, 0];
  for (; at < part.length && offset < text.length; at++) {
    if (part[at] === '_') offset += widthAt(text, offset);
    else if (part.charCodeAt(isEscape(part, at) ? ++at : at) === text.charCodeAt(offset)) offset++;
    else break;
  }
  spend(at + 1);
  return at === part.length ? offset : -1;
}

/** Where the first match of the part at or after `from` ends, or -1. */
function matchFrom(text: string, from: number, part: string): number {
  if (!/[_\\]/.test(part)) {
    const found = finderOf(part)(text, from);
    return found < 0 ? -1 : found + part.length;
  }
  for (let start = from; start < text.length; start += widthAt(text, start)) {
    const end = matchAt(text, start, part);
    if (end >= 0) return end;
  }
  return -1;
}

export function matchesLike(text: string, pattern: string): boolean {
  let end = partEnd(pattern, 0);
  let offset = matchAt(text, 0, pattern.slice(0, end));
  if (end === pattern.length) return offset === text.length;
  while (offset >= 0) {
    const start = end + 1;
    end = partEnd(pattern, start);
    const part = pattern.slice(start, end);
    if (end === pattern.length) {
      const last = offsetOfLast(text, charactersMatched(part));
      return last >= offset && matchAt(text, last, part) >= 0;
    }
    offset = matchFrom(text, offset, part);
  }
  return false;
}

/** The parts without their escapes, of which only the first and last may be empty. Undefined if there is a `_`. */
export function plainParts(pattern: string): string[] | undefined {
  const parts = [''];
  for (let at = 0; at < pattern.length; at++) {
    if (pattern[at] === '_') return undefined;
    if (pattern[at] !== '%') parts[parts.length - 1] += pattern[isEscape(pattern, at) ? ++at : at]!;
    else if (parts.length === 1 || parts.at(-1) !== '') parts.push('');
  }
  return parts;
}
