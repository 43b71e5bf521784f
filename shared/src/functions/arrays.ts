/** Making, cutting, sorting and searching arrays. Here a NULL element equals another, and sorts first. */
import { range } from '../collections.ts';
import { refused } from '../errors.ts';
import {
  arrayType,
  BIGINT,
  BOOLEAN,
  INT,
  isComplex,
  isNested,
  type SqlType,
  STRING,
  textLength,
  type Value,
} from '../types.ts';
import { compareValues, excerpt } from '../values/format.ts';
import { commonTypeOf, type Resolver, type ScalarFunction, takes } from './definition.ts';
import { numberedStruct } from './maps.ts';
import {
  allArrays,
  asArray,
  checkElementCount,
  commonLength,
  elementType,
  type Members,
  nested,
  opened,
  packed,
  SAME_ARRAY,
  takesArray,
  takesArrays,
  takesElement,
} from './nested.ts';
import { reserveResult, TextBuilder } from './text-limits.ts';
import { spend } from './work.ts';

function repeated(value: Value, count: bigint | null): Members {
  const length = checkElementCount(count ?? 0n);
  reserveResult(length * textLength(value));
  return new Array<Value>(length).fill(value);
}

const repeating =
  (valueAt: number): Resolver =>
  (types) =>
    types.length === 2
      ? { args: types.map((type, index) => (index === valueAt ? type : BIGINT)), result: arrayType(types[valueAt]!) }
      : undefined;

function numbersBetween(args: readonly bigint[]): Members | null {
  const [start = 0n, end = 0n, step = 1n] = args.length === 1 ? [0n, ...args] : args;
  if (start < 0n || end < 0n || step <= 0n) return null;
  const count = start < end ? checkElementCount((end - start + step - 1n) / step) : 0;
  return range(count).map((index) => start + BigInt(index) * step);
}

function sliced([items, position, length]: [Members, bigint, bigint?]): Members {
  const start = position > 0n ? Number(position) - 1 : items.length + Number(position);
  if (start < 0) return [];
  return items.slice(start, length === undefined ? undefined : Math.max(0, start + Number(length)));
}

function flattened(items: Members, type: SqlType): Members {
  const element = elementType(type);
  if (element.kind !== 'array') return items;
  return items.flatMap((item) => (item === null ? [] : flattened(opened(item as string, element), element)));
}

const innermost = (type: SqlType): SqlType => (type.kind === 'array' ? innermost(type.element) : type);

function sortedPositions(keys: Members): number[] {
  return range(keys.length).sort((a, b) => {
    spend(1);
    return compareValues(keys[a]!, keys[b]!);
  });
}

const sorted = (items: Members, keys = items): Value[] => sortedPositions(keys).map((position) => items[position]!);
const takesSortable = takesArray((array) => (isComplex(array.element) ? undefined : array));

/** The seed gives the same order each time, though not the one that Doris gives. */
function shuffled([items, seed]: [Members, bigint?]): Members {
  let state = Number(BigInt.asUintN(32, seed ?? 0n));
  const seeded = (): number => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state;
  };
  return sorted(items, items.map(seed === undefined ? Math.random : seeded));
}

function joined([items, separator, forNull = '']: [Members, string, string?]): string {
  const result = new TextBuilder();
  const shown = items.filter((item) => item !== null || forNull !== '');
  for (const [index, item] of shown.entries()) result.add((index > 0 ? separator : '') + (item ?? forNull));
  return result.toString();
}

function containsRun([items, run]: [Members, Members]): boolean {
  return range(Math.max(0, items.length - run.length + 1)).some((start) => {
    spend(run.length);
    return run.every((item, index) => item === items[start + index]);
  });
}

/** How often each element, or each row of elements of several arrays, has occurred so far. */
function occurrences(arrays: readonly Members[]): Members {
  const seen = new Map<string, bigint>();
  return range(commonLength('array_enumerate_uniq', arrays)).map((index) => {
    const key = JSON.stringify(arrays.map((array) => array[index]?.toString()));
    seen.set(key, (seen.get(key) ?? 0n) + 1n);
    return seen.get(key)!;
  });
}

const APPLIED: ReadonlyMap<string, (order: number) => boolean> = new Map([
  ['=', (order: number) => order === 0],
  ['!=', (order: number) => order !== 0],
  ['<', (order: number) => order < 0],
  ['<=', (order: number) => order <= 0],
  ['>', (order: number) => order > 0],
  ['>=', (order: number) => order >= 0],
]);

function applied([items, operator, value]: [Members, string, Value]): Members {
  const holds = APPLIED.get(operator);
  if (!holds) throw refused(`The function array_apply cannot compare by '${excerpt(operator)}'`);
  return items.filter((item) => item !== null && holds(compareValues(item, value)));
}

const distinct = (items: Members): Members => [...new Set(items)];
const whereListed = (items: Members, others: Members, isListed: boolean): Members => {
  const listed = new Set(others);
  return items.filter((item) => listed.has(item) === isListed);
};

const ofArray = (names: string[], resolve: Resolver, compute: (items: Members) => Value | Members): ScalarFunction =>
  nested({ names, resolve, evaluate: ([items]: [Members]) => compute(items) });

const withValue = (
  names: string[],
  resolve: Resolver,
  compute: (items: Members, value: Value) => Value | Members,
): ScalarFunction =>
  nested({ names, resolve, takesNulls: true, evaluate: ([items, value]: [Members, Value]) => compute(items, value) });

const ofArrays = (names: string[], resolve: Resolver, evaluate: (arrays: never) => Value | Members): ScalarFunction =>
  nested({ names, resolve, opens: Infinity, evaluate });

export const ARRAYS: readonly ScalarFunction[] = [
  nested({
    names: ['array'],
    resolve: (types) => {
      const element = commonTypeOf(types);
      return { args: types.map(() => element), result: arrayType(element) };
    },
    opens: 0,
    takesNulls: true,
    evaluate: (items: Members) => items,
  }),
  nested({
    names: ['array_repeat'],
    resolve: repeating(0),
    opens: 0,
    takesNulls: true,
    evaluate: ([value, count]: [Value, bigint | null]) => repeated(value, count),
  }),
  nested({
    names: ['array_with_constant'],
    resolve: repeating(1),
    opens: 0,
    takesNulls: true,
    evaluate: ([count, value]: [bigint | null, Value]) => repeated(value, count),
  }),
  nested({
    names: ['array_range', 'sequence'],
    resolve: takes([INT, INT, INT], arrayType(INT), 2),
    opens: 0,
    evaluate: numbersBetween,
  }),
  nested({ names: ['array_slice'], resolve: takesArray(SAME_ARRAY, [BIGINT, BIGINT], 1), evaluate: sliced }),
  ofArray(['array_popback'], takesArray(SAME_ARRAY), (items) => items.slice(0, -1)),
  ofArray(['array_popfront'], takesArray(SAME_ARRAY), (items) => items.slice(1)),
  withValue(['array_pushback', 'array_append'], takesElement(SAME_ARRAY), (items, value) => [...items, value]),
  withValue(['array_pushfront'], takesElement(SAME_ARRAY), (items, value) => [value, ...items]),
  withValue(['array_remove'], takesElement(SAME_ARRAY), (items, value) => items.filter((item) => item !== value)),
  ofArrays(['array_concat'], takesArrays(SAME_ARRAY, 1), (arrays: Members[]) => arrays.flat()),
  nested({
    names: ['array_flatten'],
    resolve: takesArray((array) => arrayType(innermost(array))),
    evaluate: ([items]: [Members], { args }) => flattened(items, args[0]!),
  }),
  nested({
    names: ['array_zip'],
    resolve: (types) => {
      const args = allArrays(types);
      return args && { args, result: arrayType(numberedStruct(args.map(elementType))) };
    },
    opens: Infinity,
    evaluate: (arrays: Members[], { result }) =>
      range(commonLength('array_zip', arrays)).map((index) =>
        packed(
          arrays.map((array) => array[index]!),
          elementType(result),
        ),
      ),
  }),
  nested({
    names: ['array_join'],
    resolve: (types, constants) =>
      asArray(types[0]) && !isNested(asArray(types[0])!.element)
        ? takes([arrayType(STRING), STRING, STRING], STRING, 1)(types, constants)
        : undefined,
    evaluate: joined,
  }),

  ofArray(['$array_reverse'], takesArray(SAME_ARRAY), (items) => items.toReversed()),
  ofArray(['array_sort'], takesSortable, (items) => sorted(items)),
  ofArray(['array_reverse_sort'], takesSortable, (items) => sorted(items).reverse()),
  nested({
    names: ['array_sortby'],
    resolve: (types) => {
      const args = allArrays(types);
      return args?.length === 2 ? { args, result: args[0]! } : undefined;
    },
    opens: 2,
    takesNulls: true,
    evaluate: ([items, keys]: [Members, Members | null]) =>
      keys && commonLength('array_sortby', [items, keys]) > 0 ? sorted(items, keys) : items,
  }),
  nested({
    names: ['array_shuffle', 'shuffle'],
    resolve: takesArray(SAME_ARRAY, [BIGINT], 1),
    isVolatile: true,
    evaluate: shuffled,
  }),

  withValue(['array_contains'], takesElement(BOOLEAN), (items, value) => items.includes(value)),
  withValue(['array_position'], takesElement(BIGINT), (items, value) => BigInt(items.indexOf(value) + 1)),
  withValue(['countequal'], takesElement(BIGINT), (items, value) =>
    BigInt(items.filter((item) => item === value).length),
  ),
  ofArrays(['array_contains_all', 'hassubstr'], takesArrays(BOOLEAN, 2, 2), containsRun),
  nested({
    names: ['array_apply'],
    resolve: ([first, ...rest]) => {
      const array = asArray(first);
      return array && rest.length === 2 ? { args: [array, STRING, array.element], result: array } : undefined;
    },
    evaluate: applied,
  }),
  ofArray(['array_enumerate'], takesArray(arrayType(BIGINT)), (items) => items.map((_, index) => BigInt(index + 1))),
  ofArrays(
    ['array_enumerate_uniq'],
    (types) => {
      const args = allArrays(types);
      return args && { args, result: arrayType(BIGINT) };
    },
    occurrences,
  ),

  ofArray(['array_distinct'], takesArray(SAME_ARRAY), distinct),
  ofArray(['array_compact'], takesArray(SAME_ARRAY), (items) =>
    items.filter((item, index) => item !== items[index - 1]),
  ),
  ofArrays(['array_union'], takesArrays(SAME_ARRAY, 2), (arrays: Members[]) => distinct(arrays.flat())),
  ofArrays(['array_intersect'], takesArrays(SAME_ARRAY, 2), (arrays: Members[]) =>
    distinct(arrays.reduce((common, array) => whereListed(common, array, true))),
  ),
  ofArrays(['array_except'], takesArrays(SAME_ARRAY, 2, 2), ([a, b]: [Members, Members]) =>
    distinct(whereListed(a, b, false)),
  ),
  ofArrays(
    ['arrays_overlap'],
    takesArrays(BOOLEAN, 2, 2),
    ([a, b]: [Members, Members]) => whereListed(a, b, true).length > 0,
  ),
];
