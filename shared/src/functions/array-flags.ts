/** Functions that take an array of flags. The binder makes one from a lambda, as in `array_filter(x -> x > 0, a)`. */
import { arrayType, BIGINT, BOOLEAN, type SqlType, type Value } from '../types.ts';
import type { Resolver, ScalarFunction } from './definition.ts';
import {
  asArray,
  commonLength,
  elementType,
  type Members,
  nested,
  opened,
  packed,
  SAME_ARRAY,
  takesArray,
} from './nested.ts';

const FLAGS = arrayType(BOOLEAN);

const takesFlags =
  (result: SqlType): Resolver =>
  (types) =>
    types.length === 1 && asArray(types[0]) ? { args: [FLAGS], result } : undefined;

/** A NULL array counts as an empty one. */
function counting(name: string, count: (flags: Members) => number): ScalarFunction {
  return {
    names: [name],
    resolve: takesFlags(BIGINT),
    seesNulls: true,
    evaluate: ([flags]: [string | null]) => BigInt(count(opened(flags ?? '', FLAGS))),
  };
}

/** As AND or OR over the flags. */
function matching(name: string, decisive: boolean): ScalarFunction {
  return nested({
    names: [name],
    resolve: takesFlags(BOOLEAN),
    evaluate: ([flags]: [Members]) => (flags.includes(decisive) ? decisive : flags.includes(null) ? null : !decisive),
  });
}

/** A part starts at each flagged element, or with a `shift` of 1 after it. */
function splitting(name: string, shift: 0 | 1): ScalarFunction {
  return nested({
    names: [name],
    resolve: takesArray(arrayType, [FLAGS]),
    opens: 2,
    evaluate: ([items, flags]: [Members, Members], { result }) => {
      commonLength(name, [items, flags]);
      const parts: Value[][] = [];
      for (const [index, item] of items.entries()) {
        if (index === 0 || flags[index - shift]) parts.push([]);
        parts.at(-1)!.push(item);
      }
      return parts.map((part) => packed(part, elementType(result)));
    },
  });
}

export const ARRAY_FLAGS: readonly ScalarFunction[] = [
  nested({
    names: ['array_filter'],
    resolve: takesArray(SAME_ARRAY, [FLAGS]),
    opens: 2,
    evaluate: ([items, flags]: [Members, Members]) => items.filter((_, index) => flags[index]),
  }),
  { names: ['array_exists'], resolve: takesFlags(FLAGS), evaluate: ([flags]: [string]) => flags },
  counting('array_count', (flags) => flags.filter(Boolean).length),
  counting('array_first_index', (flags) => flags.indexOf(true) + 1),
  counting('array_last_index', (flags) => flags.lastIndexOf(true) + 1),
  matching('array_match_all', false),
  matching('array_match_any', true),
  splitting('array_split', 0),
  splitting('array_reverse_split', 1),
];
