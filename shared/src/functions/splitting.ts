/** Functions that cut text into an array or a map. An empty separator stands between all characters. */
import { refused } from '../errors.ts';
import { arrayType, INT, mapType, STRING, type Value } from '../types.ts';
import { withoutRepeatedKeys } from '../values/packed.ts';
import { widthAt } from './characters.ts';
import { type ScalarFunction, takes } from './definition.ts';
import { checkElementCount, type Members, nested } from './nested.ts';
import { regExp } from './regexp.ts';
import { finderOf } from './search.ts';

const TEXTS = arrayType(STRING);

/** The start and end of the next separator at or after an offset. */
type NextSeparator = (from: number) => readonly [number, number] | undefined;

function piecesOf(text: string, next: NextSeparator, most = Infinity): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (let found = next(0); found && pieces.length + 1 < most; found = next(start)) {
    checkElementCount(pieces.push(text.slice(start, found[0])));
    start = found[1];
  }
  pieces.push(text.slice(start));
  return pieces;
}

function plain(text: string, separator: string): NextSeparator {
  const find = finderOf(separator);
  return (from) => {
    const start = separator === '' ? from + widthAt(text, from) : find(text, from);
    return start < 0 || start >= text.length ? undefined : [start, start + separator.length];
  };
}

export const splitBy = (text: string, separator: string): string[] =>
  text === '' ? [] : piecesOf(text, plain(text, separator));

function splitByRegexp([text, pattern, limit = -1n]: [string, string, bigint?]): Members {
  if (limit <= 0n && limit !== -1n) throw refused('The limit of split_by_regexp must be positive');
  const most = limit < 0n ? Infinity : Number(limit);
  if (pattern === '') return text === '' ? [] : piecesOf(text, plain(text, ''), most);
  const match = regExp(pattern).matcher(text);
  // A match of no characters ends the splitting.
  return piecesOf(
    text,
    (from) => (match.find(from) && match.end() > match.start() ? [match.start(), match.end()] : undefined),
    most,
  );
}

function toMap([text, pairSeparator = ',', keySeparator = ':']: [string, string?, string?]): Members {
  const pairs = piecesOf(text, plain(text, pairSeparator));
  if (pairs.length > 1 && pairs.at(-1) === '') pairs.pop();
  const members = pairs.flatMap((pair): Value[] => {
    const [key, value] = piecesOf(pair, plain(pair, keySeparator), 2);
    return [key!, value ?? (keySeparator === '' && pair !== '' ? '' : null)];
  });
  return withoutRepeatedKeys(members);
}

export const SPLITTING: readonly ScalarFunction[] = [
  nested({
    names: ['split_by_string', 'split', 'split_by_char'],
    resolve: takes([STRING, STRING], TEXTS),
    opens: 0,
    evaluate: ([text, separator]: [string, string]) => splitBy(text, separator),
  }),
  nested({
    names: ['split_by_regexp', 'regexp_split_to_array'],
    resolve: takes([STRING, STRING, INT], TEXTS, 1),
    opens: 0,
    evaluate: splitByRegexp,
  }),
  nested({
    names: ['str_to_map'],
    resolve: takes([STRING, STRING, STRING], mapType(STRING, STRING), 2),
    opens: 0,
    evaluate: toMap,
  }),
];
