/** Functions that match text: by pattern, by regular expression, by sound and by likeness. */
import { refused } from '../errors.ts';
import { BIGINT, BOOLEAN, DOUBLE, INT, isText, STRING } from '../types.ts';
import { offsetAfter } from './characters.ts';
import { ofText, type ScalarFunction, takes } from './definition.ts';
import { matchesLike } from './like.ts';
import { countMatches, extractAllMatches, extractMatch, regExp, replaceMatches } from './regexp.ts';
import { skipSeparators } from './search.ts';
import { spend } from './work.ts';

function test(names: readonly string[], holds: (text: string, other: string) => boolean): ScalarFunction {
  return { names, resolve: takes([STRING, STRING], BOOLEAN), evaluate: ([a, b]: [string, string]) => holds(a, b) };
}

function replacer(name: string, most: number): ScalarFunction {
  return {
    names: [name],
    resolve: (types, constants) =>
      types[3] && !isText(types[3]) ? undefined : takes([STRING, STRING, STRING, STRING], STRING, 1)(types, constants),
    evaluate: ([text, pattern, replacement, options = '']: [string, string, string, string?]) =>
      replaceMatches(text, pattern, replacement, most, /ignore_invalid_escape/i.test(options)),
  };
}

/** For A to Z. A vowel, as 0, parts two letters of one code; H and W do not. */
const SOUNDEX_CODES = '0123012-02245501262301-202';

function soundex(text: string): string {
  let [result, previous] = ['', ''];
  for (const [letter] of text.matchAll(/[A-Za-z\x80-\uffff]/g)) {
    spend(1);
    if (letter > 'z') throw refused('soundex takes only ASCII text');
    const code = SOUNDEX_CODES[letter.toUpperCase().charCodeAt(0) - 'A'.charCodeAt(0)]!;
    if (result === '') result = letter.toUpperCase();
    else if (code > '0' && code !== previous) result += code;
    if (result.length === 4) break;
    if (code !== '-') previous = code;
  }
  return result === '' ? '' : result.padEnd(4, '0');
}

const MAX_GRAMS = 200_000;

function gramsOf(text: string, size: number): Set<string> {
  const [bytes, grams] = [Buffer.from(text).toString('latin1'), new Set<string>()];
  for (let at = 0; at + size <= bytes.length; at++) {
    spend(size);
    if (grams.add(bytes.slice(at, at + size)).size > MAX_GRAMS)
      throw refused(`ngram_search exceeds the limit of ${MAX_GRAMS} distinct n-grams`);
  }
  return grams;
}

/** Dice's coefficient, over the runs of `size` bytes. */
function likeness([text, pattern, size]: [string, string, bigint]): number {
  if (size < 1n) throw refused(`ngram_search needs a positive length, not ${size}`);
  const [own, wanted] = [gramsOf(text, Number(size)), gramsOf(pattern, Number(size))];
  const shared = [...own].filter((gram) => wanted.has(gram)).length;
  return shared === 0 ? 0 : (2 * shared) / (own.size + wanted.size);
}

export const TEXT_MATCHING: readonly ScalarFunction[] = [
  test(['like'], matchesLike),
  test(['regexp'], (text, pattern) => regExp(pattern).test(text)),
  test(['starts_with'], (text, prefix) => text.startsWith(prefix)),
  test(['ends_with'], (text, suffix) => text.endsWith(suffix)),
  {
    names: ['count_substrings'],
    resolve: takes([STRING, STRING, INT], INT, 1),
    evaluate: ([text, needle, from = 1n]: [string, string, bigint?]) =>
      needle === '' || from < 1n
        ? 0n
        : BigInt(skipSeparators(text.slice(offsetAfter(text, Number(from) - 1)), needle, Infinity).count),
  },
  {
    names: ['regexp_extract'],
    resolve: takes([STRING, STRING, BIGINT], STRING),
    evaluate: ([text, pattern, group]: [string, string, bigint]) => extractMatch(text, pattern, Number(group)) ?? '',
  },
  {
    names: ['regexp_extract_or_null'],
    resolve: takes([STRING, STRING, BIGINT], STRING),
    evaluate: ([text, pattern, group]: [string, string, bigint]) => extractMatch(text, pattern, Number(group)) ?? null,
  },
  {
    names: ['regexp_extract_all'],
    resolve: takes([STRING, STRING], STRING),
    evaluate: (args: [string, string]) => extractAllMatches(...args),
  },
  {
    names: ['regexp_count'],
    resolve: takes([STRING, STRING], INT),
    evaluate: (args: [string, string]) => BigInt(countMatches(...args)),
  },
  replacer('regexp_replace', Infinity),
  replacer('regexp_replace_one', 1),
  ofText(['soundex'], soundex),
  { names: ['ngram_search'], resolve: takes([STRING, STRING, INT], DOUBLE), evaluate: likeness },
];
