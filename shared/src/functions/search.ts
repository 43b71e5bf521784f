/** Finds text within text in linear time. `indexOf` can take length × length steps, and cannot be stopped. */
import { spend } from './work.ts';

/** Up to this length even the worst case of `indexOf` is quick. */
const SHORT_NEEDLE = 32;

/** Where the needle first occurs in `text` at or after `from`, or -1. */
export type Finder = (text: string, from: number) => number;

/** Knuth, Morris and Pratt: for each prefix, the length of the longest shorter prefix that is also its suffix. */
function bordersOf(needle: string): Int32Array {
  const borders = new Int32Array(needle.length);
  for (let at = 1, matched = 0; at < needle.length; at++) {
    while (matched > 0 && needle.charCodeAt(at) !== needle.charCodeAt(matched)) matched = borders[matched - 1]!;
    if (needle.charCodeAt(at) === needle.charCodeAt(matched)) matched++;
    borders[at] = matched;
  }
  return borders;
}

function findByBorders(text: string, from: number, needle: string, borders: Int32Array): number {
  for (let at = from, matched = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    while (matched > 0 && unit !== needle.charCodeAt(matched)) matched = borders[matched - 1]!;
    if (unit === needle.charCodeAt(matched) && ++matched === needle.length) return at + 1 - matched;
  }
  return -1;
}

export function finderOf(needle: string): Finder {
  let borders: Int32Array | undefined;
  return (text, from) => {
    let found = -1;
    if (needle.length <= SHORT_NEEDLE) found = text.indexOf(needle, from);
    else if (needle.length <= text.length - from) {
      borders ??= bordersOf(needle);
      found = findByBorders(text, from, needle, borders);
    }
    spend(Math.max(0, (found < 0 ? text.length : found) - from) + 1);
    return found;
  };
}

/** Steps over at most `most` separators, which are not empty. Gives how many there were, and the offset after the last. */
export function skipSeparators(text: string, separator: string, most: number): { count: number; offset: number } {
  const find = finderOf(separator);
  let [count, offset] = [0, 0];
  for (; count < most; count++) {
    const found = find(text, offset);
    if (found < 0) break;
    offset = found + separator.length;
  }
  return { count, offset };
}
