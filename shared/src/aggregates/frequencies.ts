/** Aggregates that count how often each value occurs: the most frequent values, and histograms. */
import { sumOf } from '../collections.ts';
import { refused } from '../errors.ts';
import { type Resolver, takes, takesMany } from '../functions/definition.ts';
import { spend } from '../functions/work.ts';
import { arrayType, BIGINT, DOUBLE, INT, isComplex, type SqlType, STRING, type Value } from '../types.ts';
import { compareValues, formatValue } from '../values/format.ts';
import { packResult } from './collections.ts';
import { type AggregateCall, type AggregateFunction, checkConstant, defineAggregate } from './definition.ts';

type Counts = Map<Value, number>;
type Counted = readonly [value: Value, count: number];

const DEFAULT_BUCKETS = 128;
const MAX_ENUM_COLUMNS = 1024;
const MAX_BUCKETS = 1_000_000;
/** Doris stops its search for a bucket's size after this many halvings, and its buckets show that. */
const SIZE_SEARCH_STEPS = 10;

const count = (counts: Counts, value: Value, times = 1): void =>
  void counts.set(value, (counts.get(value) ?? 0) + times);

function mergeCounts(counts: Counts, others: Counts): void {
  for (const [value, times] of others) count(counts, value, times);
}

const counting = {
  create: (): Counts => new Map(),
  add: (counts: Counts, [value]: [Value]): void => count(counts, value),
  merge: mergeCounts,
};

/** A value of any plain type, then `params`, of which the last may be left out. */
const valueAnd =
  (params: readonly SqlType[], resultOf: (value: SqlType) => SqlType): Resolver =>
  (types, constants) =>
    types[0] && !isComplex(types[0])
      ? takes([types[0], ...params], resultOf(types[0]), 1)(types, constants)
      : undefined;

function inOrder(counts: Counts): Counted[] {
  spend(counts.size);
  return [...counts].sort(([a], [b]) => compareValues(a, b));
}

/** Of equally frequent values, the greater comes first. */
function mostFrequent(counts: Counts, limit: Value | undefined): Counted[] {
  const ranked = inOrder(counts).sort(([, a], [, b]) => a - b);
  return ranked.reverse().slice(0, Math.max(0, Number(limit)));
}

const topValues = (counts: Counts, limit: Value | undefined, call: AggregateCall): Value =>
  counts.size === 0
    ? null
    : packResult(
        mostFrequent(counts, limit).map(([value]) => value),
        call,
      );

const countsAsJson = (counted: readonly Counted[]): string =>
  `{${counted.map(([value, times]) => `${JSON.stringify(value)}:${times}`)}}`;

/** Cuts the values into runs of at most `size` rows, and into shorter ones as soon as `wanted` runs need that. */
function runsOf(values: readonly Counted[], size: number, wanted = 0): Counted[][] {
  const runs: Counted[][] = [];
  let rows = Infinity;
  for (const [index, value] of values.entries()) {
    if (rows + value[1] > size || values.length - index <= wanted - runs.length) {
      runs.push([]);
      rows = 0;
    }
    runs.at(-1)!.push(value);
    rows += value[1];
  }
  return runs;
}

function equalHeightBuckets(values: readonly Counted[], bucketCount: number): Counted[][] {
  if (bucketCount === 1) return runsOf(values, Number.MAX_VALUE);
  const rows = sumOf(values, ([, times]) => times);
  let [tooSmall, enough] = [0, Math.floor((2 * rows) / (bucketCount - 1)) + 1];
  for (let step = 0; step < SIZE_SEARCH_STEPS && enough > tooSmall + 1; step++) {
    const size = Math.floor((tooSmall + enough) / 2);
    // A first value that is over the size by itself costs Doris an empty bucket.
    const needed = runsOf(values, size).length + Number(values[0]![1] > size);
    if (needed <= bucketCount) enough = size;
    else tooSmall = size;
  }
  return runsOf(values, enough, bucketCount);
}

const bucketsAsJson = (buckets: readonly string[]): string =>
  `{"num_buckets":${buckets.length},"buckets":[${buckets}]}`;

function histogram(counts: Counts, { args, constants: [, bucketCount] }: AggregateCall): string {
  let before = 0;
  const buckets = equalHeightBuckets(inOrder(counts), Number(bucketCount ?? DEFAULT_BUCKETS)).map((run) => {
    const [lower, upper] = [run[0]!, run.at(-1)!].map(([value]) => formatValue(value!, args[0]!));
    const rows = sumOf(run, ([, times]) => times);
    before += rows;
    return JSON.stringify({ lower, upper, ndv: run.length, count: rows, pre_sum: before - rows });
  });
  return bucketsAsJson(buckets);
}

const widthAndOffset = ({ constants: [, width, offset] }: AggregateCall): [number, number] => [
  Number(width),
  Number(offset ?? 0),
];

function linearHistogram(counts: Counts, call: AggregateCall): string {
  const [width, offset] = widthAndOffset(call);
  const keys = inOrder(counts).map(([key]) => key as number);
  const [first = 0, last = -1] = [keys[0], keys.at(-1)];
  if (!(last - first < MAX_BUCKETS)) throw refused(`linear_histogram would have more than ${MAX_BUCKETS} buckets`);
  const asDouble = (bound: number): string => (Number.isInteger(bound) ? bound.toFixed(1) : String(bound));
  let [upper, total] = [first * width + offset, 0];
  const buckets = Array.from({ length: last - first + 1 }, (_, index) => {
    const [lower, rows] = [upper, counts.get(first + index) ?? 0];
    upper += width;
    total += rows;
    return `{"lower":${asDouble(lower)},"upper":${asDouble(upper)},"count":${rows},"acc_count":${total}}`;
  });
  return bucketsAsJson(buckets);
}

function enumCounts(counts: Counts): string {
  const present = [...counts].filter(([value]) => value !== null);
  const [values, nulls] = [sumOf(present, ([, times]) => times), counts.get(null) ?? 0];
  return `{"cbe":${countsAsJson(present)},"notnull":${values},"null":${nulls},"all":${values + nulls}}`;
}

export const FREQUENCIES: readonly AggregateFunction[] = [
  // The last argument of these three sizes Doris's sketch. Here the counts are exact.
  defineAggregate<Counts>({
    names: ['topn'],
    resolve: takes([STRING, INT, INT], STRING, 1),
    constantArgs: [1, 2],
    ...counting,
    finish: (counts, { constants }) => (counts.size === 0 ? null : countsAsJson(mostFrequent(counts, constants[1]))),
  }),
  defineAggregate<Counts>({
    names: ['topn_array'],
    resolve: valueAnd([INT, INT], arrayType),
    constantArgs: [1, 2],
    ...counting,
    finish: (counts, call) => topValues(counts, call.constants[1], call),
  }),
  defineAggregate<Counts>({
    names: ['topn_weighted'],
    resolve: valueAnd([BIGINT, INT, INT], arrayType),
    constantArgs: [2, 3],
    ...counting,
    add: (counts, [value, weight]: [Value, bigint]) => count(counts, value, Number(weight)),
    finish: (counts, call) => topValues(counts, call.constants[2], call),
  }),
  defineAggregate<Counts>({
    names: ['histogram', 'hist'],
    resolve: valueAnd([INT], () => STRING),
    constantArgs: [1],
    check(call) {
      const bucketCount = Number(call.constants[1] ?? DEFAULT_BUCKETS);
      checkConstant(call, bucketCount >= 1 && bucketCount <= MAX_BUCKETS, `from 1 to ${MAX_BUCKETS} buckets`);
    },
    ...counting,
    finish: (counts, call) => (counts.size === 0 ? bucketsAsJson([]) : histogram(counts, call)),
  }),
  defineAggregate<Counts>({
    names: ['linear_histogram'],
    resolve: takes([DOUBLE, DOUBLE, DOUBLE], STRING, 1),
    constantArgs: [1, 2],
    check(call) {
      const [width, offset] = widthAndOffset(call);
      checkConstant(call, offset >= 0 && offset < width, 'a width above 0, and an offset from 0 to below the width');
    },
    ...counting,
    add: (counts, [value, width, offset = 0]: [number, number, number?]) =>
      count(counts, Math.floor((value - offset) / width)),
    finish: linearHistogram,
  }),
  defineAggregate<Counts[]>({
    names: ['count_by_enum'],
    resolve: (types, constants) =>
      types.length > MAX_ENUM_COLUMNS ? undefined : takesMany(STRING, STRING)(types, constants),
    seesNulls: true,
    dependsOnOrder: true,
    create: ({ args }) => args.map(() => new Map()),
    add(columns, values: Value[]) {
      for (const [index, counts] of columns.entries()) count(counts, values[index]!);
    },
    merge(columns, others) {
      for (const [index, counts] of columns.entries()) mergeCounts(counts, others[index]!);
    },
    finish: (columns) => `[${columns.filter((counts) => counts.size > 0).map(enumCounts)}]`,
  }),
];
