/** Percentiles. All keep every value, so the two that Doris estimates from a sketch or a sample do not vary here. */
import { sumOf } from '../collections.ts';
import { takes } from '../functions/definition.ts';
import { spend } from '../functions/work.ts';
import { arrayType, DOUBLE, type Value } from '../types.ts';
import { unpack } from '../values/packed.ts';
import { packResult } from './collections.ts';
import {
  type AggregateCall,
  type AggregateFunction,
  checkConstant,
  defineAggregate,
  keeping,
  numbersOnly,
} from './definition.ts';
import { copyOf, KEEPING_NUMBERS, type NumberList } from './number-list.ts';
import { selectRank } from './select-rank.ts';

const DOUBLES = arrayType(DOUBLE);

/** Interpolates between the two values around the rank. It reorders the values. */
function percentileOf(values: Float64Array, level: number): number | null {
  if (values.length === 0) return null;
  const rank = (values.length - 1) * level;
  const below = Math.floor(rank);
  const low = selectRank(values, below);
  return rank === below ? low : low + (rank - below) * (selectRank(values.subarray(below + 1), 0) - low);
}

type Weighted = readonly [value: number, weight: number];

/**
 * What a t-digest answers while it is too small to merge any values: each value stands at the middle of its weight.
 * Doris's digest computes in FLOAT, which shows in the digits of its results.
 */
function digestPercentile(values: ArrayLike<number>, level: number, weights?: readonly number[]): number | null {
  const { fround } = Math;
  const rank = fround(fround(level) * (weights ? sumOf(weights, (weight) => weight) : values.length));
  let before = 0;
  let previous: { readonly value: number; readonly middle: number } | undefined;
  for (let index = 0; index < values.length; index++) {
    const [exact, weight] = [values[index]!, weights?.[index] ?? 1];
    const [value, middle] = [fround(exact), before + weight / 2];
    if (rank <= middle) {
      if (!previous) return value;
      const [past, short] = [fround(rank - previous.middle), fround(middle - rank)];
      const between = fround(fround(fround(previous.value * short) + fround(value * past)) / fround(past + short));
      return Math.max(previous.value, Math.min(between, value));
    }
    previous = { value, middle };
    before += weight;
  }
  return previous?.value ?? null;
}

const isLevel = (level: Value | undefined): boolean => typeof level === 'number' && level >= 0 && level <= 1;

const checkLevelAt =
  (position: number) =>
  (call: AggregateCall): void =>
    checkConstant(call, call.constants[position] === null || isLevel(call.constants[position]), 'a level from 0 to 1');

const levelsOf = ({ constants: [, levels] }: AggregateCall): Value[] =>
  typeof levels === 'string' ? unpack(levels, DOUBLES) : [];

export const PERCENTILES: readonly AggregateFunction[] = [
  defineAggregate<NumberList>({
    names: ['median'],
    resolve: numbersOnly(takes([DOUBLE], DOUBLE)),
    ...KEEPING_NUMBERS,
    finish: (values) => percentileOf(copyOf(values), 0.5),
  }),
  defineAggregate<NumberList>({
    names: ['percentile', 'percentile_cont', 'percentile_reservoir'],
    resolve: takes([DOUBLE, DOUBLE], DOUBLE),
    constantArgs: [1],
    check: checkLevelAt(1),
    ...KEEPING_NUMBERS,
    finish: (values, { constants }) => percentileOf(copyOf(values), constants[1] as number),
  }),
  defineAggregate<NumberList>({
    names: ['percentile_array'],
    resolve: takes([DOUBLE, DOUBLES], DOUBLES),
    constantArgs: [1],
    check: (call) => checkConstant(call, levelsOf(call).every(isLevel), 'levels from 0 to 1'),
    ...KEEPING_NUMBERS,
    finish(values, call) {
      const all = copyOf(values);
      const levels = all.length === 0 ? [] : levelsOf(call);
      return packResult(
        levels.map((level) => percentileOf(all, level as number)),
        call,
      );
    },
  }),
  defineAggregate<NumberList>({
    names: ['percentile_approx'],
    resolve: takes([DOUBLE, DOUBLE, DOUBLE], DOUBLE, 1),
    constantArgs: [1, 2],
    check: checkLevelAt(1),
    ...KEEPING_NUMBERS,
    finish: (values, { constants }) => digestPercentile(copyOf(values).sort(), constants[1] as number),
  }),
  defineAggregate<Weighted[]>({
    names: ['percentile_approx_weighted'],
    resolve: takes([DOUBLE, DOUBLE, DOUBLE, DOUBLE], DOUBLE, 1),
    constantArgs: [2, 3],
    check: checkLevelAt(2),
    ...keeping(([value, weight]: Weighted): Weighted => [value, weight]),
    finish(points, { constants }) {
      spend(points.length);
      const inOrder = points.filter(([, weight]) => weight > 0).sort(([a], [b]) => a - b);
      return digestPercentile(
        inOrder.map(([value]) => value),
        constants[2] as number,
        inOrder.map(([, weight]) => weight),
      );
    },
  }),
];
